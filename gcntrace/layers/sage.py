"""GraphSAGE (Hamilton, Ying and Leskovec, 2017)."""

from __future__ import annotations

from dataclasses import dataclass

from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations.edges import NeighbourMax
from gcntrace.algebra.operations.entrywise import Degrees, InverseLength
from gcntrace.algebra.steps import Step
from gcntrace.errors import require_choice
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Weighted
from gcntrace.layers.operators import Operators, inverse_of, unweighted
from gcntrace.layers.scope import Scope

AGGREGATIONS = ("mean", "sum", "max")


@dataclass(frozen=True)
class Sage(Weighted):
    """Z = aggr(C, H) W + H V + b. No loops are added, and a node with no neighbours gathers 0."""

    aggr: str = "mean"
    normalize: bool = False  # whether the rows of Z are scaled to length 1

    name = "sage"
    title = "combine neighbours and self"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("sage's aggr", self.aggr, AGGREGATIONS)

    def __call__(self, H: Step, at: Scope) -> Step:
        columns = at.columns(self.width)
        W = at.weight("W", H.columns, columns, "weights of the neighbours")
        V = at.weight("V", H.columns, columns, "weights of the node itself")
        Z = self.biased(self.combine(self.aggregate(H, at), W, H, V), at)
        if not self.normalize:
            return Z
        U = at.show(Z, "U", "combine, before scaling")
        return U * at.show(U.apply(InverseLength()), "r", "row scales", Role.SCALE)

    def aggregate(self, H: Step, at: Scope) -> Step:
        C = self.neighbours(at.graph)
        if self.aggr == "sum":
            return at.show(C @ H, "CH", "sum the neighbours")
        if self.aggr == "max":
            return at.show(C.apply(NeighbourMax(), H), "M", "take the largest neighbour")
        P = at.graph.once("P", lambda: self.mean(C))
        return at.show(P @ H, "PH", "average the neighbours")

    def combine(self, gathered: Step, W: Step, H: Step, V: Step) -> Step:
        return gathered @ W + H @ V

    def neighbours(self, graph: Operators) -> Step:
        return graph.C

    def mean(self, C: Step) -> Step:
        counts = C.apply(Degrees()).named("K", title="Count the neighbours", role=Role.DEGREES)
        inverse = inverse_of(counts, "K_inv")
        return (inverse @ C).named("P", title="Mean over the neighbours", role=Role.MIXER)

    def notes(self, graph: Graph) -> list[str]:
        return unweighted(self.name, graph)
