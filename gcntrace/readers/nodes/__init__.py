"""A table of the nodes, in each form that it comes in. `forms` lists them."""
