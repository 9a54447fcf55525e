"""The graph isomorphism network's aggregation (Xu et al., 2019)."""

from __future__ import annotations

from dataclasses import dataclass

from gcntrace.algebra.steps import Step
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer
from gcntrace.layers.operators import unweighted
from gcntrace.layers.scope import Scope


@dataclass(frozen=True)
class Gin(Layer):
    """(1 + ε) H + C H. Its network is the layers that are listed after it."""

    eps: float = 0.0

    name = "gin"
    title = "add the node itself"

    def __call__(self, H: Step, at: Scope) -> Step:
        CH = at.show(at.graph.C @ H, "CH", "sum the neighbours")
        return (1 + self.eps) * H + CH if self.eps else H + CH

    def notes(self, graph: Graph) -> list[str]:
        return unweighted(self.name, graph)
