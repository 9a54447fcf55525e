"""A formula with its values, and what there is to say of it."""
