"""Why someone's GCN gives other numbers: the known mistakes, and the search through them."""
