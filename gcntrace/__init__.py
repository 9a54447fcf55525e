"""See every matrix of a graph neural network.

>>> import gcntrace
>>> gcntrace.forward()["A_hat"].exact[0]
['1/3', '1/√6', '1/√6']
"""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"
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

if TYPE_CHECKING:
    from gcntrace.api import check, fit, forward, laplacian
    from gcntrace.checking.result import Check
    from gcntrace.data.loading import load
    from gcntrace.errors import GcntraceError
    from gcntrace.graph.graph import Graph
    from gcntrace.tracing.trace import Matrix, Trace
    from gcntrace.training.result import Fit
else:
    # Each name is imported when first used, so that a command loads only what it runs.
    _HOMES = {"Check": "checking.result", "Fit": "training.result", "GcntraceError": "errors"}
    _HOMES |= {"Graph": "graph.graph", "load": "data.loading"}
    _HOMES |= {"Matrix": "tracing.trace", "Trace": "tracing.trace"}

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'gcntrace' has no attribute {name!r}")
        return getattr(import_module(f"gcntrace.{_HOMES.get(name, 'api')}"), name)

    def __dir__() -> list[str]:
        return __all__
