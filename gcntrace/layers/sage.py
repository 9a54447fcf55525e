"""GraphSAGE (Hamilton, Ying and Leskovec, 2017)."""

from __future__ import annotations

from dataclasses import dataclass

from gcntrace.algebra.operations.edges import NeighbourMax
from gcntrace.algebra.operations.entrywise import Nonzero, Same
from gcntrace.algebra.operations.normalising import Degrees, InverseLength
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step
from gcntrace.errors import require_choice
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Weighted
from gcntrace.layers.degrees import inverse_of
from gcntrace.layers.filled import Arrays, Filled, has_exactly
from gcntrace.layers.mistake import Mistake, becoming
from gcntrace.layers.operators import Operators, unweighted
from gcntrace.layers.scope import Scope

AGGREGATIONS = ("mean", "sum", "max")
_LIBRARY_KEYS = (  # of W, V and b
    ("lin_l.weight", "lin_r.weight", "lin_l.bias"),  # PyG
    ("fc_neigh.weight", "fc_self.weight", "fc_self.bias"),  # DGL
    ("fc_neigh.weight", "fc_self.weight", "bias"),  # DGL before 1.0
)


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

    def written(self, H: str, l: str) -> str:
        gathered = {"mean": f"P {H}", "sum": f"C {H}", "max": f"max({H} over C)"}[self.aggr]
        Z = self.plus_bias(f"{gathered} W{l} + {H} V{l}", l)
        return f"normalize({Z})" if self.normalize else Z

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

    def letters(self) -> list[str]:
        return ["W", "V"]

    def from_library(self, group: Arrays) -> Filled | None:
        for W, V, b in _LIBRARY_KEYS:
            if has_exactly(group, {W: 2, V: 2}, b):
                return self.filled({"W": group[W].T, "V": group[V].T}, group.get(b))
        return None

    def notes(self, graph: Graph) -> list[str]:
        return unweighted(self.name, graph)


class _AnotherLoop(Sage):
    def neighbours(self, graph: Operators) -> Step:
        return graph.C + graph.I


class _OneLoop(Sage):
    def neighbours(self, graph: Operators) -> Step:
        return (graph.C + graph.I).apply(Nonzero())


class _Undivided(Sage):
    def mean(self, C: Step) -> Step:
        return C.apply(Same()).named_like(super().mean(C))


class _Largest(Sage):
    def aggregate(self, H: Step, at: Scope) -> Step:
        if self.aggr != "mean":
            return super().aggregate(H, at)
        return at.show(self.neighbours(at.graph).apply(NeighbourMax(), H), "PH", "the largest")


class _NeighboursOnly(Sage):
    def combine(self, gathered: Step, W: Step, H: Step, V: Step) -> Step:
        return gathered @ W


class _Swapped(Sage):
    def combine(self, gathered: Step, W: Step, H: Step, V: Step) -> Step:
        return super().combine(gathered, V, H, W)


Sage.mistakes = (
    Mistake(
        id="self-in-mean",
        role=Role.LINKS,
        variants=(becoming(_AnotherLoop), becoming(_OneLoop)),
        what="each node is counted among its own neighbours",
        fix="add no self-loops before a sage layer: the node has its own weights, V",
    ),
    Mistake(
        id="sum-for-mean",
        role=Role.MIXER,
        variants=(becoming(_Undivided),),
        what="the neighbours are summed, not averaged",
        fix='divide by the number of neighbours; in SAGEConv, aggr="mean"',
    ),
    Mistake(
        id="max-for-mean",
        role=Role.MIXED,
        variants=(becoming(_Largest),),
        what="the neighbours' largest value is taken, not their mean",
        fix='in SAGEConv, aggr="mean"; if the largest is meant, check against sage:aggr=max',
    ),
    Mistake(
        id="no-self-weight",
        role=Role.SCORE,
        variants=(becoming(_NeighboursOnly),),
        what="the node's own term, H V, is left out",
        fix="add H @ V; in SAGEConv, root_weight=True",
    ),
    Mistake(
        id="self-and-neighbours-swapped",
        role=Role.SCORE,
        variants=(becoming(_Swapped),),
        what="W multiplies the node itself, and V its neighbours",
        fix="exchange them; in SAGEConv, lin_l takes the neighbours and lin_r the node",
    ),
)
