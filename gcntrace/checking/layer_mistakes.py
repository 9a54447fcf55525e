"""The mistakes that only some layers can have: in building Â, or by a variant of the layer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.operations.edges import EdgeSoftmax, NeighbourMax
from gcntrace.algebra.operations.entrywise import Degrees, Inverse, InverseRoot, Nonzero, Same
from gcntrace.algebra.steps import Step, given, rewrite
from gcntrace.algebra.storage import Value, edgewise
from gcntrace.checking.mistakes import Change, Context, Mistake, Variant
from gcntrace.layers.base import Layer, becoming
from gcntrace.layers.gat import Gat
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.operators import Operators
from gcntrace.layers.sage import Sage
from gcntrace.layers.scope import Scope


def _find_a_tilde(A_hat: Step) -> Step:
    """Return the Ã in this Â, transposed if the convention has it so."""
    left, right = A_hat.operands
    return right if left.key else left.operands[1]


def _drop_loops(step: Step) -> Step:
    """Return the step as it is with no I added. Its Ã loses its key, since it is not shown."""

    def change(x: Step) -> Step:
        if x.role is Role.IDENTITY:
            return 0 * x
        return x.unnamed() if x.role is Role.LINKS else x

    return rewrite([step], change)[step]


def _invert_degrees(context: Context) -> Step:
    return context.steps["D_tilde"].apply(Inverse())


def _normalise_rows(A_hat: Step, context: Context) -> Step:
    return _invert_degrees(context) @ _find_a_tilde(A_hat)


def _normalise_columns(A_hat: Step, context: Context) -> Step:
    return _find_a_tilde(A_hat) @ _invert_degrees(context)


def _normalise_without_root(A_hat: Step, context: Context) -> Step:
    return _normalise_rows(A_hat, context) @ _invert_degrees(context)


def _multiply_entrywise(A_hat: Step, _: Context) -> Step:
    left, right = A_hat.operands
    return left * right if left.key else left.operands[0] * left.operands[1] * right


def _subtract_from_identity(A: Step) -> Step:
    return given("I", A.rows, A.rows).unnamed() - A.unnamed()


def _build_laplacian(A_hat: Step, _: Context) -> Step:
    A = _drop_loops(_find_a_tilde(A_hat))
    root = A.apply(Degrees()).apply(InverseRoot())
    return _subtract_from_identity(root @ A @ root)


def _in_a_hat(id: str, change: Change, what: str, fix: str) -> Mistake:
    return Mistake(id=id, role=Role.MIXER, keys=("A_hat",), changes=(change,), what=what, fix=fix)


NO_SELF_LOOPS = Mistake(
    id="no-self-loops",
    role=Role.IDENTITY,
    changes=(lambda I, _: 0 * I,),
    what="no self-loops are added",
    fix="use A + I, not A; in PyG's layers, add_self_loops=True",
    renames=False,
)
DOUBLE_SELF_LOOPS = Mistake(
    id="double-self-loops",
    role=Role.IDENTITY,
    changes=(lambda I, _: 2 * I,),
    what="self-loops are added twice: Ã = A + 2I",
    fix="add I once; GCNConv adds it for you, and improved=True adds 2I",
    renames=False,
)
A_HAT_MISTAKES = (
    NO_SELF_LOOPS,
    DOUBLE_SELF_LOOPS,
    Mistake(
        id="degree-from-a",
        role=Role.DEGREES,
        keys=("D_tilde", "D_out"),
        changes=(lambda D, _: _drop_loops(D),),
        what="the degrees are taken from A instead of Ã",
        fix="d = (A + I).sum(1)",
    ),
    _in_a_hat(
        "row-normalized",
        _normalise_rows,
        what="rows are normalised: Â = D̃^-1 Ã",
        fix="scale both sides by the inverse root: d[:, None]**-0.5 * (A + I) * d**-0.5",
    ),
    _in_a_hat(
        "column-normalized",
        _normalise_columns,
        what="columns are normalised: Â = Ã D̃^-1",
        fix="scale both sides by the inverse root; (A + I) / d divides only the columns",
    ),
    _in_a_hat(
        "not-normalized",
        lambda A_hat, _: _find_a_tilde(A_hat).apply(Same()),
        what="nothing is normalised: Â = Ã",
        fix="multiply Ã by D̃^-1/2 on both sides; in GCNConv, normalize=True",
    ),
    _in_a_hat(
        "inverse-degree-both-sides",
        _normalise_without_root,
        what="the square root is missing: Â = D̃^-1 Ã D̃^-1",
        fix="use d**-0.5, not 1/d",
    ),
    _in_a_hat(
        "elementwise-product",
        _multiply_entrywise,
        what="the factors of Â are multiplied entry by entry",
        fix="use @, not *, between the matrices",
    ),
    Mistake(
        id="laplacian-for-a-hat",
        role=Role.MIXER,
        keys=("A_hat",),
        changes=(lambda A_hat, _: _subtract_from_identity(A_hat), _build_laplacian),
        what="a normalised Laplacian stands in for Â",
        fix="use D̃^-1/2 Ã D̃^-1/2 itself, not I minus it",
        builds_on=True,
    ),
)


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
    """It gives the share of a cell that holds 0, in the softmax of each whole row of E."""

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
        fix="use att_dst for the node that receives, and att_src for the neighbour that sends",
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
        fix='in SAGEConv, aggr="mean"; if you meant the largest, add :aggr=max to sage in --layers',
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


def vary_layers(layers: Sequence[Layer], mistake: Mistake, variant: Variant) -> tuple[Layer, ...]:
    """Return the layers once a mistake is made in each that can have it."""
    return tuple(variant(x) if mistake in LAYER_MISTAKES.get(x.name, ()) else x for x in layers)
