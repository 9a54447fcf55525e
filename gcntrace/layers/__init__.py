"""The layers. Each owns its formula, parameters, description, remarks and mistakes."""

from __future__ import annotations

from gcntrace.layers.activations import ACTIVATIONS
from gcntrace.layers.base import Layer
from gcntrace.layers.batchnorm import BatchNorm
from gcntrace.layers.cheb import Chebyshev
from gcntrace.layers.formula.layer import Formula
from gcntrace.layers.gat import Gat
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.gin import Gin
from gcntrace.layers.laplacian.classifier import LaplacianClassifier
from gcntrace.layers.linear import Linear
from gcntrace.layers.pagerank import PageRank
from gcntrace.layers.residual import Residual
from gcntrace.layers.ridge.layer import Ridge
from gcntrace.layers.sage import Sage
from gcntrace.layers.sgc import Sgc

_LAYERS: list[type[Layer]] = [
    Gcn,
    Sage,
    Gat,
    Gin,
    Chebyshev,
    Sgc,
    PageRank,
    Linear,
    BatchNorm,
    Residual,
    *ACTIVATIONS.values(),
    LaplacianClassifier,
    Ridge,
    Formula,
]
LAYERS = {layer.name: layer for layer in _LAYERS}
