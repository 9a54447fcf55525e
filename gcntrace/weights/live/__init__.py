"""A running PyTorch model and its PyG `Data`. PyTorch is imported only once a caller brings it."""
