"""The interactive page: its markup, its drawing of the graph, and its template, style and script."""
