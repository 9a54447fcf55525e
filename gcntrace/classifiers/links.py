"""The graph's matrices as the ridge model uses them, each built once for all its parts."""

from __future__ import annotations

from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations.activations import Relu
from gcntrace.algebra.operations.entrywise import Absolute, Degrees, Larger, Soften
from gcntrace.algebra.steps import Step
from gcntrace.layers.operators import Operators, inverse_of, inverse_root_of


def links(graph: Operators) -> Step:
    def build() -> Step:
        B = graph.A.apply(Larger(), graph.A.T).apply(Relu()).apply(Soften())
        return B.named("B", title="Soften the weights", role=Role.LINKS)

    return graph.once("B", build)


def degrees(graph: Operators) -> Step:
    D = links(graph).apply(Degrees())
    return graph.once("D_B", lambda: D.named("D", title="Degrees", role=Role.DEGREES))


def symmetric(graph: Operators) -> Step:
    """Return S = D^-1/2 B D^-1/2."""

    def build() -> Step:
        root = inverse_root_of(degrees(graph))
        return (root @ links(graph) @ root).named("S", title="Normalise", role=Role.MIXER)

    return graph.once("S", build)


def lazy(graph: Operators) -> Step:
    """Return P = (I + S)/2: a walk that stays where it is half of the time."""
    P = 0.5 * (graph.I + symmetric(graph))
    return graph.once("P", lambda: P.named("P", title="One step of a walk", role=Role.MIXER))


def mean(graph: Operators) -> Step:
    """Return Q = D^-1 B."""

    def build() -> Step:
        inverse = inverse_of(degrees(graph))
        return (inverse @ links(graph)).named("Q", title="Mean of neighbours", role=Role.MIXER)

    return graph.once("Q", build)


def arrows(graph: Operators) -> Step:
    """Return each edge's size, in its own direction and whatever its sign."""
    E = graph.A.apply(Absolute()).apply(Soften())
    return graph.once("E", lambda: E.named("E", title="The edges' sizes", role=Role.LINKS))
