"""The matrices that the ridge model takes from the graph. Edges count in both directions."""

from __future__ import annotations

from gcntrace.algebra.operations.activations import Relu
from gcntrace.algebra.operations.entrywise import Larger, Soften
from gcntrace.algebra.operations.normalising import Degrees
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step
from gcntrace.layers.degrees import inverse_of, inverse_root_of
from gcntrace.layers.operators import Operators


def links(graph: Operators) -> Step:
    def build() -> Step:
        B = graph.A.apply(Larger(), graph.A.T).apply(Relu()).apply(Soften())
        return B.named("B", title="Soften the weights", role=Role.LINKS)

    return graph.once("B", build)


def degrees(graph: Operators) -> Step:
    D = links(graph).apply(Degrees())
    return graph.once("D_B", lambda: D.named("D", title="Degrees", role=Role.DEGREES))


def symmetric(graph: Operators) -> Step:
    """S = D^-1/2 B D^-1/2."""

    def build() -> Step:
        root = inverse_root_of(degrees(graph))
        return (root @ links(graph) @ root).named("S", title="Normalise", role=Role.MIXER)

    return graph.once("S", build)


def lazy(graph: Operators) -> Step:
    """P = (I + S)/2: a walk that stays where it is half of the time."""
    P = 0.5 * (graph.I + symmetric(graph))
    return graph.once("P", lambda: P.named("P", title="One step of a walk", role=Role.MIXER))


def mean(graph: Operators) -> Step:
    """Q = D^-1 B."""

    def build() -> Step:
        inverse = inverse_of(degrees(graph))
        return (inverse @ links(graph)).named("Q", title="Mean of neighbours", role=Role.MIXER)

    return graph.once("Q", build)
