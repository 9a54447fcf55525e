"""Build formulas over matrices, and find their values, gradients, terms and exact numbers."""
