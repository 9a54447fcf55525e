"""APPNP (Gasteiger et al., 2019): score each node alone, then spread the scores by PageRank."""

from __future__ import annotations

from gcntrace.algebra.axes import Axis
from gcntrace.algebra.operations.functions import Relu, Softmax
from gcntrace.algebra.steps import Step, given, superscript

ALPHA = 0.1  # the share of its own score that a node gets back at each step


def classifier(A_hat: Step, H0: Step, hidden: Axis, classes: Axis, K: int) -> Step:
    """y = softmax(P⁽ᴷ⁾), where P⁽⁰⁾ = ReLU(H⁽⁰⁾ W⁽⁰⁾) W⁽¹⁾."""
    W0 = given("W0", H0.columns, hidden, "W⁽⁰⁾", "Hidden weights")
    W1 = given("W1", hidden, classes, "W⁽¹⁾", "Output weights")

    Z1 = (H0 @ W0).named("Z1", "Z⁽¹⁾", "Mix features")
    H1 = Z1.apply(Relu()).named("H1", "H⁽¹⁾", "Activate")
    P0 = (H1 @ W1).named("P0", "P⁽⁰⁾", "Score each node alone")
    return pagerank(A_hat, P0, K).apply(Softmax()).named("y", title="Predict")


def pagerank(A_hat: Step, P0: Step, K: int) -> Step:
    """P⁽ᵏ⁾ = (1 - α) Â P⁽ᵏ⁻¹⁾ + α P⁽⁰⁾. Started from the labels, it is label propagation."""
    P, own = P0, ALPHA * P0
    for k in range(1, K + 1):
        P = ((1 - ALPHA) * (A_hat @ P) + own).named(f"P{k}", f"P{superscript(k)}", "Spread")
    return P
