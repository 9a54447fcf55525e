"""The interactive page: its markup, its drawing, and its template, style and script."""
