"""The mistakes that belong to one kind of layer, each made by a variant of that layer."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.operations.edges import EdgeSoftmax, NeighbourMax
from gcntrace.algebra.operations.entrywise import Nonzero, Same
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Value, edgewise
from gcntrace.checking.a_hat_mistakes import A_HAT_MISTAKES, NO_SELF_LOOPS
from gcntrace.checking.mistake import Mistake
from gcntrace.layers.base import becoming
from gcntrace.layers.gat import Gat
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.operators import Operators
from gcntrace.layers.sage import Sage
from gcntrace.layers.scope import Scope


class _BiasFirst(Gcn):
    def __call__(self, H: Step, at: Scope) -> Step:
        W = at.weight("W", H.columns, at.columns(self.width))
        at.show(at.graph.A_hat @ H, "ÂH", "mix neighbours")  # unused, but it may have been exported
        return at.graph.A_hat @ self.biased(H @ W, at)


_GCN = (
    *A_HAT_MISTAKES,
    Mistake(
        id="bias-before-aggregation",
        role=Role.SCORE,
        variants=(becoming(_BiasFirst),),
        what="the bias is added before the neighbours are mixed: Â(HW + b)",
        fix="use Linear(bias=False), and add b after multiplying by Â",
    ),
)


class _SwappedHalves(Gat):
    def scores(self, C: Step, G: Step, a_dst: Step, a_src: Step, at: Scope) -> Step:
        return super().scores(C, G, a_src, a_dst, at)


class _ByColumns(Gat):
    def attend(self, C: Step, E: Step, G: Step, at: Scope) -> Step:
        by_columns = C.T.apply(Nonzero()).apply(EdgeSoftmax(), E.T).T
        return at.show(by_columns, "α", "attention", Role.MIXER) @ G


class _Unmasked(Gat):
    """A row's non-edges all get the same share, so the result needs no N×N dense matrix."""

    def attend(self, C: Step, E: Step, G: Step, at: Scope) -> Step:
        share = C.apply(_ShareOfANonEdge(), E)
        non_edges = C.rows.size - C.apply(Total(1))
        on_edges = C.apply(EdgeSoftmax(), E) * (1 - share * non_edges)
        at.show(on_edges + share * (1 - C), "α", "attention", Role.MIXER)  # only to be compared
        return on_edges @ G + share * (G.apply(Total(0)) - C @ G)


class _ShareOfANonEdge(Operation):
    """In the softmax of each whole row of E, the share of a cell that holds 0."""

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return operands[0].rows, SINGLE

    def value(self, *operands: Value) -> Value:
        C, E = operands
        totals = C.shape[1] + edgewise.reduce_rows(C, np.add, np.expm1(edgewise.gather(C, E)))
        return 1 / totals[:, None]


_GAT = (
    NO_SELF_LOOPS,
    Mistake(
        id="source-and-target-swapped",
        role=Role.MIXED,
        variants=(becoming(_SwappedHalves),),
        what="the two halves of the attention vector are exchanged",
        fix="score the node that gathers with att_dst, and its neighbour with att_src",
    ),
    Mistake(
        id="default-slope",
        role=Role.MIXED,
        variants=(lambda layer: replace(layer, slope=0.01),),
        what="the scores' LeakyReLU has PyTorch's default slope, 0.01",
        fix="give it the layer's negative_slope, which is 0.2 in the paper",
    ),
    Mistake(
        id="softmax-wrong-axis",
        role=Role.MIXED,
        variants=(becoming(_ByColumns),),
        what="the attention sums to 1 down each column, not along each row",
        fix="take the softmax over the edges into each node: dim=1 of a dense matrix",
        is_local=False,
    ),
    Mistake(
        id="no-mask",
        role=Role.MIXED,
        variants=(becoming(_Unmasked),),
        what="pairs with no edge score 0, not -∞, so every node attends to all",
        fix="set them to -inf before the softmax; multiplying by A is not enough",
        is_local=False,
    ),
)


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


class _SwappedWeights(Sage):
    def combine(self, gathered: Step, W: Step, H: Step, V: Step) -> Step:
        return super().combine(gathered, V, H, W)


_SAGE = (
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
        variants=(becoming(_SwappedWeights),),
        what="W multiplies the node itself, and V its neighbours",
        fix="exchange them; in SAGEConv, lin_l takes the neighbours and lin_r the node",
    ),
)


LAYER_MISTAKES: dict[str, tuple[Mistake, ...]] = {
    "gcn": _GCN,
    "sage": _SAGE,
    "gat": _GAT,
    "sgc": A_HAT_MISTAKES,
    "pagerank": A_HAT_MISTAKES,
}
