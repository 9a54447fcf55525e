"""Â, as the paper and each library compute it."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from gcntrace.algebra.operations.entrywise import Larger, Nonzero
from gcntrace.algebra.operations.normalising import Degrees
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step
from gcntrace.errors import counted
from gcntrace.graph.graph import Graph
from gcntrace.layers.degrees import inverse_of, inverse_root_of


def normalised(A: Step, I: Step, convention: str) -> Step:
    return CONVENTIONS[convention].formula(A, I).named("A_hat", "Â", "Normalise", role=Role.MIXER)


def _paper(A: Step, I: Step) -> Step:
    A_tilde = _with_loops(A + I)
    D_inv_sqrt = inverse_root_of(_degrees(A_tilde))
    return D_inv_sqrt @ A_tilde @ D_inv_sqrt


def _pyg(A: Step, I: Step) -> Step:
    """Messages follow the arrows, and a node that has a loop gets no second one."""
    A_tilde = _with_loops(A + (I - I * A.apply(Nonzero())))  # (w + 1) - 1 would lose a small w
    D_inv_sqrt = inverse_root_of(_degrees(A_tilde.T))
    return D_inv_sqrt @ A_tilde.T @ D_inv_sqrt


def _dgl(A: Step, I: Step) -> Step:
    """Degrees count edges, whatever they weigh: those in on the left, those out on the right."""
    A_tilde = _with_loops(A + I)
    counts = A.apply(Nonzero()) + I
    D_in = _degrees(counts.T)
    D_out = counts.apply(Degrees()).named("D_out", "D̃out", "Out-degrees", role=Role.DEGREES)
    return inverse_root_of(D_in) @ A_tilde.T @ inverse_root_of(D_out, "D_out_inv_sqrt")


def _pygcn(A: Step, I: Step) -> Step:
    """Each node takes the mean of itself and its neighbours."""
    A_tilde = _with_loops(A.apply(Larger(), A.T) + I)
    return inverse_of(_degrees(A_tilde)) @ A_tilde


class Convention(NamedTuple):
    formula: Callable[[Step, Step], Step]
    oriented: Callable[[Step], Step]  # for the layers that do not use Â
    summary: str


CONVENTIONS = {
    "paper": Convention(
        _paper,
        lambda A: A,
        "the paper's convention: D̃^-1/2 Ã D̃^-1/2 with row sums, and a loop w becomes w + 1",
    ),
    "pyg": Convention(
        _pyg,
        lambda A: A.T,
        "PyG's convention: messages follow the arrows, and an existing loop keeps its weight",
    ),
    "dgl": Convention(
        _dgl,
        lambda A: A.T,
        "DGL's convention: degrees count edges, in on the left and out on the right",
    ),
    "pygcn": Convention(
        _pygcn,
        lambda A: A.apply(Larger(), A.T),
        "pygcn's convention: each row of max(A, Aᵀ) + I is divided by its sum",
    ),
}
OPTIONAL_KEYS = ("D_inv", "D_inv_sqrt", "D_out", "D_out_inv_sqrt")  # that only some of them have


def _with_loops(A: Step) -> Step:
    return A.named("A_tilde", "Ã", "Add self-loops", role=Role.LINKS)


def _degrees(A: Step) -> Step:
    return A.apply(Degrees()).named("D_tilde", "D̃", "Degrees", role=Role.DEGREES)


def remarks(step: Step, graph: Graph, convention: str) -> list[str]:
    if step.key != "A_tilde" or not graph.self_loops:
        return []
    rule = "becomes w + 1 (with --convention pyg it stays w)"
    if convention == "pyg":
        rule = "stays w, as in PyG (the paper makes it w + 1)"
    return [f"A already has {counted(graph.self_loops, 'self-loop')}: a loop of weight w {rule}."]
