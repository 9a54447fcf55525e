"""One linear formula over several views of a node, solved by ridge regression."""
