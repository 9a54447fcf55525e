"""The models that are not stacks of layers: powers of the Laplacian, and ridge regression."""
