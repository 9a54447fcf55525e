"""The Laplacian model in a basis in which it can be trained.

Powers of L grow so fast that the sigmoid saturates and descent stalls. Powers of P = I - L/λ span
the same models and stay bounded, so training runs the same formula with P for L (and X/s for X),
and its weights are then rewritten as the h and W of the formula itself.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import comb

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.steps import Step, given, substitute
from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.models.model import Model

LARGEST_K = 100  # the way back to h has lost every digit well before this


class Basis:
    """The formula's own, in which the other models train."""

    def __init__(self) -> None:
        self.inputs: dict[str, Array] = {}

    def formula(self, output: Step) -> Step:
        return output

    def start(self, weights: dict[str, Array]) -> dict[str, Array]:
        return weights

    def into(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        return dict(weights)

    def back(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        return dict(weights)


class Smoothing(Basis):
    def __init__(self, graph: Graph, model: Model) -> None:
        if model.k > LARGEST_K:
            raise too_deep(model.k)
        self.normalized = model.normalized
        self.bound, self.scale = 1.0, np.ones((1, len(model.features)))
        if not model.normalized:
            degrees = storage.total(storage.entrywise(np.abs, graph.adjacency), 1)
            self.bound = 2 * float(degrees.max()) or 1.0
        if not model.normalized and model.scaling == "none":
            size = storage.largest_by_column(graph.features)
            self.scale = np.where(size > 1e-300, size, 1)
        self.inputs = {"1/s": 1 / self.scale}
        # Both ways the change of basis is Pascal's triangle, since L = λ(I - P).
        powers = np.arange(model.k + 1)
        self.pascal = (
            np.array([[float(comb(k, j)) for j in powers] for k in powers]) * (-1) ** powers
        )
        with np.errstate(all="ignore"):
            self.stretch = self.bound**powers
        if not (np.isfinite(self.stretch).all() and self.stretch.min() > 1e-300):
            raise too_deep(model.k)

    def formula(self, output: Step) -> Step:
        changes = {"L": lambda L: given("I", L.rows, L.columns) - (1 / self.bound) * L}
        if (self.scale != 1).any():
            changes["X0"] = lambda X: X * given("1/s", SINGLE, X.columns)
        return substitute(output, changes)

    def start(self, weights: dict[str, Array]) -> dict[str, Array]:
        """The node's own features alone, or for the tutorial the mean of all the smoothings."""
        count = len(self.pascal)
        return weights | {
            "h": np.eye(1, count) if self.normalized else np.full((1, count), 1 / count)
        }

    def into(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        c = (weights["h"] * self.stretch) @ self.pascal
        return {**weights, "h": c, "W": weights["W"] * self.scale}

    def back(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        h = weights["h"] @ self.pascal / self.stretch
        return {**weights, "h": h, "W": weights["W"] / self.scale}


def too_deep(K: int) -> GcntraceError:
    return GcntraceError(
        f"at K = {K} the terms of S overflow or cancel past what float64 can hold, so the formula "
        "would not give the trained model's y. Use a smaller K, or --normalized."
    )


def basis_for(graph: Graph, model: Model) -> Basis:
    return Smoothing(graph, model) if model.kind == "laplacian" else Basis()
