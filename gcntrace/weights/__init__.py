"""Weights from anywhere, given to a model's parameters.

`files` gives named arrays, and `libraries` translates other libraries' names. `reading` finds the
parameter of each array: by `matching` a list of layers, by `formulas`, or by `guessing` the layers.
`binding` then fits the arrays to the model.
"""
