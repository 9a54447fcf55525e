"""The forms in which a graph's edges are saved."""
