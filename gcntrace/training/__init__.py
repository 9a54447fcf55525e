"""Learning from labels: the loop, the recipes, and choosing and judging a model."""
