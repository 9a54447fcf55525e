"""Powers of the graph Laplacian, and the classifier built on them."""
