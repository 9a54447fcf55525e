"""The graph convolutional network of Kipf and Welling: H⁽ˡ⁺¹⁾ = σ(Â H⁽ˡ⁾ W⁽ˡ⁾ + b⁽ˡ⁾)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations.functions import (
    ACTIVATIONS,
    Degrees,
    Inverse,
    InverseRoot,
    Larger,
    Nonzero,
)
from gcntrace.algebra.steps import Step, given, superscript


class Layer(NamedTuple):
    columns: Axis
    bias: bool
    activation: str


def layers(A_hat: Step, H: Step, stack: Sequence[Layer]) -> Step:
    """The last H, from N×N Â and N×D₀ H⁽⁰⁾."""
    for k, layer in enumerate(stack):
        this, following, title = superscript(k), superscript(k + 1), f"Layer {k + 1}"
        W = given(f"W{k}", H.columns, layer.columns, f"W{this}", f"{title}: weights")
        b = given(f"b{k}", SINGLE, layer.columns, f"b{this}", f"{title}: bias")

        AH = (A_hat @ H).named(f"AH{k}", f"ÂH{this}", f"{title}: mix neighbours")
        Z = AH @ W + b if layer.bias else AH @ W
        Z = Z.named(f"Z{k + 1}", f"Z{following}", f"{title}: mix features")
        H = Z.apply(ACTIVATIONS[layer.activation])
        H = H.named(f"H{k + 1}", f"H{following}", f"{title}: activate")
    return H


def propagation(nodes: Axis, convention: str = "paper") -> Step:
    """Â, as the paper or a library computes it. A[s,t] is the weight of the edge s→t."""
    A = given("A", nodes, nodes, title="Adjacency")
    I = given("I", nodes, nodes, title="Identity")
    return CONVENTIONS[convention](A, I).named("A_hat", "Â", "Normalise")


def _paper(A: Step, I: Step) -> Step:
    A_tilde = _with_loops(A + I)
    D_inv_sqrt = _inverse_root(_degrees(A_tilde))
    return D_inv_sqrt @ A_tilde @ D_inv_sqrt


def _pyg(A: Step, I: Step) -> Step:
    """Messages follow the arrows, and a node that has a loop gets no second one."""
    A_tilde = _with_loops(A + (I - I * A.apply(Nonzero())))  # (w + 1) - 1 would lose a small w
    D_inv_sqrt = _inverse_root(_degrees(A_tilde.T))
    return D_inv_sqrt @ A_tilde.T @ D_inv_sqrt


def _dgl(A: Step, I: Step) -> Step:
    """Degrees count edges, whatever they weigh: those in on the left, those out on the right."""
    A_tilde = _with_loops(A + I)
    counts = A.apply(Nonzero()) + I
    D_in = _degrees(counts.T)
    D_out = counts.apply(Degrees()).named("D_out", "D̃out", "Out-degrees")
    return _inverse_root(D_in) @ A_tilde.T @ _inverse_root(D_out, "D_out_inv_sqrt")


def _pygcn(A: Step, I: Step) -> Step:
    """Each node takes the mean of itself and its neighbours."""
    A_tilde = _with_loops(A.apply(Larger(), A.T) + I)
    D_inv = _degrees(A_tilde).apply(Inverse()).named("D_inv", "D̃^-1", "Invert the diagonal")
    return D_inv @ A_tilde


CONVENTIONS = {"paper": _paper, "pyg": _pyg, "dgl": _dgl, "pygcn": _pygcn}


def _with_loops(A: Step) -> Step:
    return A.named("A_tilde", "Ã", "Add self-loops")


def _degrees(A: Step) -> Step:
    return A.apply(Degrees()).named("D_tilde", "D̃", "Degrees")


def _inverse_root(D: Step, key: str = "D_inv_sqrt") -> Step:
    return D.apply(InverseRoot()).named(key, f"{D.symbol}^-1/2", "Inverse root of the diagonal")
