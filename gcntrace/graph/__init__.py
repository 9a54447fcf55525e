"""Nodes, their names, and the matrices A and X."""
