"""The mistakes that `check` knows. Each is a small change to the one GCN formula."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from gcntrace.algebra.operations.arithmetic import Operation, Sum
from gcntrace.algebra.operations.functions import Degrees, Inverse, InverseRoot, Same
from gcntrace.algebra.steps import Step, given, rewrite

Change = Callable[[Step, Mapping[str, Step], Operation], Step]
"""Gets a step, the steps before it by key, and the activation σ. Gives what is computed instead."""


class Mistake(NamedTuple):
    id: str
    keys: str  # a pattern for the steps that it changes; "last" is the final H
    changes: tuple[Change, ...]  # each is one way of making it
    what: str
    fix: str
    renames: bool = True  # whether the wrong matrix takes the step's place under its key
    may_skip_ending: bool = False  # whether the last activation may be missing too


def _ends(A_hat: Step) -> tuple[Step, Step]:
    """The left factor of Â, and Ã the way round that the convention has it."""
    left, right = A_hat.operands
    return (left, right) if left.key else (left.operands[0], left.operands[1])


def _looped(A_hat: Step) -> Step:
    return _ends(A_hat)[1]


def _without_loops(step: Step) -> Step:
    """The step as it would be with no I added. Its operands lose their keys: they are not shown."""

    def change(x: Step) -> Step:
        return 0 * x if x.key == "I" else x.named("") if x.key == "A_tilde" else x

    return rewrite([step], change)[step]


def _inverse_degrees(steps: Mapping[str, Step]) -> Step:
    return steps["D_tilde"].apply(Inverse())


def _elementwise(A_hat: Step, steps: Mapping[str, Step], _: Operation) -> Step:
    left, looped = _ends(A_hat)
    right = A_hat.operands[1]
    return left * looped if right is looped else left * looped * right


def _normalised_laplacian(A_hat: Step, steps: Mapping[str, Step], _: Operation) -> Step:
    A = _without_loops(_looped(A_hat))
    root = A.apply(Degrees()).apply(InverseRoot())
    return _identity(A) - root @ A @ root


def _identity(like: Step) -> Step:
    return given("I", like.rows, like.rows).named("")


def _listed(A: Step) -> Step:
    return given("A as listed", A.rows, A.columns).named("")


def _reordered(A: Step, steps: Mapping[str, Step], _: Operation) -> Step:
    P = given("edge order", A.rows, A.columns).named("")
    return P @ A.named("") @ P.T


def _bias_inside(Z: Step, steps: Mapping[str, Step], _: Operation) -> Step:
    if not isinstance(Z.operation, Sum):
        return Z
    AHW, b = Z.operands
    (A_hat, H), W = AHW.operands[0].operands, AHW.operands[1]
    return A_hat @ (H @ W + b)


def _transposed(W: Step, steps: Mapping[str, Step], _: Operation) -> Step:
    return W.T if W.shape[0] == W.shape[1] else W


# Two mistakes are applied in this order, so those that keep Â's form come before those that don't.
MISTAKES = (
    Mistake(
        "one-direction", "A",
        (lambda A, *_: _listed(A), lambda A, *_: _listed(A).T),
        "each edge is used in one direction only",
        "add the reverse of every edge: A = max(A, A.T), or to_undirected(edge_index)",
    ),
    Mistake(
        "rows-in-edge-order", "A", (_reordered,),
        "A's nodes are numbered as the edges first name them, while X's are not",
        "build A with X's row order: nx.adjacency_matrix(G, nodelist=ids)",
    ),
    Mistake(
        "edges-doubled", "A", (lambda A, *_: 2 * A,),
        "every edge counts twice: Ã = 2A + I",
        "symmetrise with max(A, A.T), not A + A.T, and list each direction once",
        renames=False,
    ),
    Mistake(
        "no-self-loops", "I", (lambda I, *_: 0 * I,),
        "no self-loops are added: Â = D^-1/2 A D^-1/2",
        "normalise A + I, not A",
        renames=False,
    ),
    Mistake(
        "double-self-loops", "I", (lambda I, *_: 2 * I,),
        "self-loops are added twice: Ã = A + 2I",
        "add I once; GCNConv adds it for you, and improved=True adds 2I",
        renames=False,
    ),
    Mistake(
        "degree-from-a", "D_tilde|D_out", (lambda D, *_: _without_loops(D),),
        "the degrees are taken from A instead of Ã",
        "d = (A + I).sum(1)",
    ),
    Mistake(
        "row-normalized", "A_hat", (lambda A, steps, _: _inverse_degrees(steps) @ _looped(A),),
        "rows are normalised: Â = D̃^-1 Ã",
        "scale both sides by the inverse root: d[:, None]**-0.5 * (A + I) * d**-0.5",
    ),
    Mistake(
        "column-normalized", "A_hat", (lambda A, steps, _: _looped(A) @ _inverse_degrees(steps),),
        "columns are normalised: Â = Ã D̃^-1",
        "scale both sides by the inverse root; (A + I) / d divides only the columns",
    ),
    Mistake(
        "not-normalized", "A_hat", (lambda A, *_: _looped(A).apply(Same()),),
        "nothing is normalised: Â = Ã",
        "multiply Ã by D̃^-1/2 on both sides; in GCNConv, normalize=True",
    ),
    Mistake(
        "inverse-degree-both-sides", "A_hat",
        (lambda A, steps, _: _inverse_degrees(steps) @ _looped(A) @ _inverse_degrees(steps),),
        "the square root is missing: Â = D̃^-1 Ã D̃^-1",
        "use d**-0.5, not 1/d",
    ),
    Mistake(
        "elementwise-product", "A_hat", (_elementwise,),
        "the factors of Â are multiplied entry by entry",
        "use @, not *, between the matrices",
    ),
    Mistake(
        "laplacian-for-a-hat", "A_hat",
        (lambda A, *_: _identity(A) - A.named(""), _normalised_laplacian),
        "a normalised Laplacian stands in for Â",
        "use D̃^-1/2 Ã D̃^-1/2 itself, not I minus it",
    ),
    Mistake(
        "transposed-weights", r"W\d+", (_transposed,),
        "each square W is transposed",
        "multiply H @ W with W in×out; a Linear's weight is out×in",
        renames=False,
    ),
    Mistake(
        "bias-before-aggregation", r"Z\d+", (_bias_inside,),
        "the bias is added before the neighbours are mixed: Â(HW + b)",
        "use Linear(bias=False), and add b after multiplying by Â",
    ),
    Mistake(
        "no-bias", r"b\d+", (lambda b, *_: 0 * b,),
        "the bias is left out",
        "add b after multiplying by Â",
        renames=False,
    ),
    Mistake(
        "no-activation", r"H[1-9]\d*", (lambda H, *_: H.operands[0].apply(Same()),),
        "no layer has an activation",
        "apply it between the layers: H = relu(Z)",
        may_skip_ending=True,
    ),
    Mistake(
        "activation-on-last-layer", "last", (lambda H, _, sigma: H.operands[0].apply(sigma),),
        "the last layer has the activation too",
        "apply the activation to every layer but the last",
        may_skip_ending=True,
    ),
)  # fmt: skip

CONVENTIONS = {
    "paper": "the paper's convention: D̃^-1/2 Ã D̃^-1/2 with row sums, and a loop w becomes w + 1",
    "pyg": "PyG's convention: messages follow the arrows, and an existing loop keeps its weight",
    "dgl": "DGL's convention: degrees count edges, in on the left and out on the right",
    "pygcn": "pygcn's convention: each row of max(A, Aᵀ) + I is divided by its sum",
}


def commit(
    steps: Mapping[str, Step], mistake: Mistake, change: Change, last: str, sigma: Operation
) -> dict[str, Step]:
    """The named steps of a formula once a mistake is made in it."""
    pattern = re.compile(last if mistake.keys == "last" else mistake.keys)
    seen: dict[str, Step] = {}

    def visit(step: Step) -> Step:
        if not step.key:
            return step
        seen[step.key] = step
        if not pattern.fullmatch(step.key):
            return step
        wrong = change(step, seen, sigma)
        if mistake.renames:
            wrong = seen[step.key] = wrong.named(step.key, step.symbol, step.title)
        return wrong

    rewrite(steps.values(), visit)
    return {key: seen[key] for key in steps}
