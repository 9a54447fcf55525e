"""See every matrix of a graph neural network.

>>> forward()["A_hat"].exact[0]
['1/3', '1/√6', '1/√6']
"""

from gcntrace.api import check, fit, forward, laplacian
from gcntrace.checking.result import Check
from gcntrace.errors import GcntraceError
from gcntrace.graph import Graph
from gcntrace.readers.graphs import load
from gcntrace.trace import Matrix, Trace
from gcntrace.training.result import Fit

__version__ = "0.1.0"
__all__ = [
    "Check",
    "Fit",
    "GcntraceError",
    "Graph",
    "Matrix",
    "Trace",
    "check",
    "fit",
    "forward",
    "laplacian",
    "load",
]
