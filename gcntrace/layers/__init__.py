"""The layers. Each owns its formula, parameters, description, remarks and mistakes."""

from gcntrace.layers.activations import ACTIVATIONS
from gcntrace.layers.base import Layer
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.laplacian.classifier import LaplacianClassifier
from gcntrace.layers.linear import Linear
from gcntrace.layers.pagerank import PageRank

_LAYERS: list[type[Layer]] = [Gcn, PageRank, Linear, LaplacianClassifier, *ACTIVATIONS.values()]
LAYERS = {layer.name: layer for layer in _LAYERS}
