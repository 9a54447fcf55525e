"""A model is a list of layers, with its features, its classes and how it is trained."""
