"""`--formula`: text becomes tokens, tokens a tree, and the tree steps. Nothing is run as Python."""
