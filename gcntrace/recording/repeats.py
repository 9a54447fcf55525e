"""PyG's layers that ignore weights count an edge as often as it is listed, even at weight 0."""

from __future__ import annotations

from collections.abc import Callable

from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.operations.edges import EdgeSoftmax
from gcntrace.algebra.operations.entrywise import Inverse, Nonzero
from gcntrace.algebra.steps import Step, given
from gcntrace.algebra.storage import Value
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer, becoming
from gcntrace.layers.gat import Gat
from gcntrace.layers.gin import Gin
from gcntrace.layers.operators import Operators
from gcntrace.layers.sage import Sage
from gcntrace.layers.scope import Scope
from gcntrace.weights.binding import Weights

KEY = "R"


def counting(layer: Layer) -> Layer:
    """Return the layer with a C that adds the repeats to its 1 for each edge of A."""
    return _COUNTING[type(layer)](layer) if type(layer) in _COUNTING else layer


def with_counts(weights: Weights, repeats: Value) -> Weights:
    layers, arrays = tuple(map(counting, weights.layers)), {**weights.arrays, KEY: repeats}
    others = tuple(with_counts(other, repeats) for other in weights.others)
    return weights._replace(layers=layers, arrays=arrays, others=others)


def _counts(graph: Operators) -> Step:
    title = "Edges that A does not count: repeats, and those of weight 0"
    R = given(KEY, graph.nodes, graph.nodes, title=title, role=Role.ADJACENCY)
    C = graph.oriented(graph.A).apply(Nonzero()) + graph.oriented(R)
    return C.named("C", title="Neighbours, as often as they are listed", role=Role.LINKS)


class _Counting(Layer):
    def __call__(self, H: Step, at: Scope) -> Step:
        at.graph.once("C", lambda: _counts(at.graph))
        return super().__call__(H, at)

    def notes(self, graph: Graph) -> list[str]:
        return [
            f"The {self.name} layer ignores weights, and counts an edge as often as it is listed."
        ]


class _CountingGat(_Counting, Gat):
    def attend(self, C: Step, E: Step, G: Step, at: Scope) -> Step:
        edges, I = at.graph.C, at.graph.I
        counts = edges - I * edges + I
        counts = counts.named(
            "C_listed", title="How often each edge is listed, with one loop per node"
        )
        shares = C.apply(EdgeSoftmax(), E) * at.graph.once("C_listed", lambda: counts)
        shares = at.show(shares, "U", "attention, times how often the edge is listed")
        alpha = shares * shares.apply(Total(1)).apply(Inverse())
        return at.show(alpha, "α", "attention", Role.MIXER) @ G


_COUNTING: dict[type, Callable[[Layer], Layer]] = {
    Sage: becoming(_Counting),
    Gin: becoming(_Counting),
    Gat: becoming(_CountingGat),
}
