"""Formulas over matrices, and the ways of reading one: values, gradients, terms, exact numbers."""
