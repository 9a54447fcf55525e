"""Powers of the graph Laplacian, and the classifier built on them: y = sigmoid(W Sᵀ)."""

from __future__ import annotations

from collections.abc import Sequence

from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations.functions import Degrees, InverseRoot, Nonzero, Sigmoid, Softmax
from gcntrace.algebra.operations.learning import Combination
from gcntrace.algebra.steps import Step, given, superscript


def laplacian(nodes: Axis, normalized: bool) -> Step:
    """L = D - A, or L = I - D^-1/2 A D^-1/2 with a row of zeros for an isolated node."""
    A = given("A", nodes, nodes, title="Adjacency")
    D = A.apply(Degrees()).named("D", title="Degrees")
    if not normalized:
        return (D - A).named("L", title="Laplacian")
    I = D.apply(Nonzero()).named("I", title="Identity, less isolated nodes")
    D_inv_sqrt = D.apply(InverseRoot()).named(
        "D_inv_sqrt", "D^-1/2", "Inverse root of the diagonal"
    )
    return (I - D_inv_sqrt @ A @ D_inv_sqrt).named("L", title="Normalised Laplacian")


def powers(L: Step, X: Step, K: int, letter: str = "x") -> list[Step]:
    """x⁽⁰⁾ = X and x⁽ᵏ⁾ = L x⁽ᵏ⁻¹⁾ up to k = K, all N×F."""
    x = [X]
    for k in range(1, K + 1):
        key, symbol = f"{letter.upper()}{k}", letter + superscript(k)
        x.append((L @ x[-1]).named(key, symbol, "Differences from neighbours"))
    return x


def classifier(x: Sequence[Step], classes: Axis, bias: bool) -> tuple[Step, Step]:
    """S and y. Two classes share one row of W, which scores the second; more have a row each."""
    outputs = SINGLE if classes.size == 2 else classes
    h = given("h", SINGLE, Axis("power", len(x)), title="Weight of each power")
    W = given("W", outputs, x[0].columns, title="Weight of each feature")
    b = given("b", outputs, SINGLE, title="Bias")

    S = h.apply(Combination(), *x).named("S", title="Combine the powers")
    Z = (W @ S.T + b if bias else W @ S.T).named("Z", title="Score each node")
    y = Z.apply(Sigmoid() if outputs is SINGLE else Softmax(axis=0)).named("y", title="Predict")
    return S, y
