"""The graph's matrices, each built once however many layers ask for it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.operations.entrywise import Nonzero
from gcntrace.algebra.operations.normalising import Degrees
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step, by_key, given
from gcntrace.graph.graph import Graph
from gcntrace.layers.conventions import CONVENTIONS, normalised


class Operators:
    """A[s,t] is the weight of the edge s→t."""

    def __init__(self, nodes: Axis, convention: str = "paper") -> None:
        self.nodes, self.convention = nodes, convention
        self.A = given("A", nodes, nodes, title="Adjacency", role=Role.ADJACENCY)
        self.I = given("I", nodes, nodes, title="Identity", role=Role.IDENTITY)
        self.built: dict[str, Step] = {}  # a trace shows these first

    def once(self, key: str, build: Callable[[], Step]) -> Step:
        if key not in self.built:
            self.built[key] = build()
        return self.built[key]

    @cached_property
    def _normalising(self) -> dict[str, Step]:
        return by_key([normalised(self.A, self.I, self.convention)])

    @property
    def A_tilde(self) -> Step:
        return self.once("A_tilde", lambda: self._normalising["A_tilde"])

    @property
    def D_tilde(self) -> Step:
        return self.once("D_tilde", lambda: self._normalising["D_tilde"])

    @property
    def A_hat(self) -> Step:
        return self.once("A_hat", lambda: self._normalising["A_hat"])

    @property
    def D(self) -> Step:
        degrees = self.A.apply(Degrees())
        return self.once("D", lambda: degrees.named("D", title="Degrees", role=Role.DEGREES))

    def oriented(self, m: Step) -> Step:
        """A matrix of edges, turned so that row i holds those along which node i gathers."""
        return CONVENTIONS[self.convention].oriented(m)

    @property
    def C(self) -> Step:
        """1 for each edge, whatever it weighs."""
        edges = self.oriented(self.A).apply(Nonzero())
        return self.once("C", lambda: edges.named("C", title="Neighbours", role=Role.LINKS))


def unweighted(name: str, graph: Graph) -> list[str]:
    """The note of a layer that uses C."""
    if storage.is_binary(graph.adjacency):
        return []
    return [f"The {name} layer ignores the edges' weights: C has a 1 for each edge."]
