"""The Laplacian model in a basis in which it can be trained.

Powers of L grow so fast that the sigmoid saturates and descent stalls. Powers of P = I - L/λ span
the same models and stay bounded, so training runs the same formula with P for L (and X/s for X),
and its weights are then rewritten as the h and W of the formula itself.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from math import comb

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.steps import Step, given, substitute
from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.layers.basis import Basis

LARGEST_K = 100  # the way back to h has lost every digit well before this


class Smoothing(Basis):
    def __init__(self, graph: Graph, K: int, *, normalized: bool, is_scaled: bool) -> None:
        if K > LARGEST_K:
            raise _too_deep(K)
        self.K, self.normalized = K, normalized
        self.bound, self.scale = 1.0, np.ones((1, len(graph.feature_names)))
        if not normalized:
            degrees = storage.total(storage.entrywise(np.abs, graph.adjacency), 1)
            self.bound = 2 * float(degrees.max()) or 1.0
        if not (normalized or is_scaled):
            size = storage.largest_by_column(graph.features)
            self.scale = np.where(size > 1e-300, size, 1)
        self.inputs = {"1/s": 1 / self.scale}
        # Both ways the change of basis is Pascal's triangle, since L = λ(I - P).
        powers = np.arange(K + 1)
        triangle = np.array([[float(comb(k, j)) for j in powers] for k in powers])
        self.pascal = triangle * (-1) ** powers
        with np.errstate(all="ignore"):
            self.stretch = self.bound**powers
        if not (np.isfinite(self.stretch).all() and self.stretch.min() > 1e-300):
            raise _too_deep(K)

    def formula(self, output: Step) -> Step:
        changes = {"L": lambda L: given("I", L.rows, L.columns) - (1 / self.bound) * L}
        if (self.scale != 1).any():
            changes["X0"] = lambda X: X * given("1/s", SINGLE, X.columns)
        return substitute(output, changes)

    def start(self, weights: dict[str, Array]) -> dict[str, Array]:
        """The node's own features alone, or for the tutorial the mean of all the smoothings."""
        count = self.K + 1
        h = np.eye(1, count) if self.normalized else np.full((1, count), 1 / count)
        return weights | {"h": h}

    def on_start(self) -> list[str]:
        if self.normalized or not self.K:
            return []
        return [
            f"The first h makes S the mean of X smoothed 0 to {self.K} times by I - "
            f"L/{self.bound:g}. Multiplied out in powers of L, that mean gives these numbers."
        ]

    def into(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        c = (weights["h"] * self.stretch) @ self.pascal
        return {**weights, "h": c, "W": weights["W"] * self.scale}

    def back(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        h = weights["h"] @ self.pascal / self.stretch
        return {**weights, "h": h, "W": weights["W"] / self.scale}

    def confirm(self, traced: Array, trained: Array) -> list[str]:
        """The formula's own h cancels heavily at a high K."""
        drift = storage.largest(traced - trained)
        if drift > max(0.01, 1e-4 * storage.largest(trained)):
            raise _too_deep(self.K)
        if drift <= 1e-6:
            return []
        return [
            f"Precision is lost at K = {self.K}: the terms of S cancel, so Z is only within "
            f"{drift:.0e} of the trained model's."
        ]

    def digits(self, steps: Mapping[str, Step], values: Values, decimals: int) -> int:
        """How many digits of h and W give y back. The terms of Z cancel, so it may be many."""
        h, *powers = (steps.get("S") or steps["U"]).operands
        reach = 0.0
        for factor, power in zip(values[h][0], powers, strict=True):
            sizes = storage.entrywise(np.abs, values[power])
            if "S" in steps:
                sizes = sizes @ np.abs(values[steps["W"]]).T
            reach += abs(factor) * storage.largest(sizes)
        return min(17, max(6, math.ceil(math.log10(min(reach, 1e20) + 1)) + decimals + 2))


def _too_deep(K: int) -> GcntraceError:
    return GcntraceError(
        f"at K = {K} the terms of S overflow or cancel past what float64 can hold, so the formula "
        "would not give the trained model's y. Use a smaller K, or --normalized."
    )
