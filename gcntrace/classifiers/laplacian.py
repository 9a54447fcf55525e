"""The classifier on powers of the Laplacian: y = sigmoid(W Sᵀ)."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from math import comb
from types import MappingProxyType

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations.activations import Sigmoid, Softmax
from gcntrace.algebra.operations.learning import Combination
from gcntrace.algebra.steps import Step, given, substitute
from gcntrace.algebra.storage import Array, Value
from gcntrace.classifiers.powers import Powers, default_k, fills_in
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer
from gcntrace.layers.scope import Scope, model_parameter
from gcntrace.models.headline import Layout
from gcntrace.models.model import Model
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import FEATURES_ALONE, Basis, Preset, Recipe, Request

_CELLS_OF_POWERS = 5_000_000


@dataclass(frozen=True)
class LaplacianClassifier(Powers):
    """S = Σ hₖ x⁽ᵏ⁾ and Z = W Sᵀ + b, with a column for each node.

    Two classes share one row of W, which scores the second; more have a row each.
    """

    bias: bool = False

    name = "laplacian"
    is_selectable = False

    def __call__(self, H: Step, at: Scope) -> Step:
        classes = at.require_classes(self.name)
        outputs = SINGLE if classes.size == 2 else classes
        powers = Axis("power", self.k + 1)
        h = model_parameter("h", SINGLE, powers, "Weight of each power", Role.COEFFICIENT)
        W = model_parameter("W", outputs, H.columns, "Weight of each feature", Role.WEIGHT)
        b = model_parameter("b", outputs, SINGLE, "Bias", Role.BIAS)

        scores = self.scores(H, h, W, at)
        Z = at.show_named((scores + b if self.bias else scores).named("Z", title="Score each node"))
        y = Z.apply(Sigmoid() if outputs is SINGLE else Softmax(axis=0))
        return at.show_named(y.named("y", title="Predict"))

    def scores(self, X: Step, h: Step, W: Step, at: Scope) -> Step:
        S = h.apply(Combination(), *self.powers(X, at, "x"))
        return W @ at.show_named(S.named("S", title="Combine the powers")).T

    def shapes(self, output: Step) -> str:
        size = output.columns.size
        return f"y has a column for each of the N = {size} nodes, and as many rows as W has."

    def for_tracing(self, graph: Graph) -> Layer:
        cells = math.prod(graph.features.shape) * self.k
        if self.k and (fills_in(graph) or cells > _CELLS_OF_POWERS):
            return _WeightsFirst(self.k, self.normalized, self.bias)
        return self


class _WeightsFirst(LaplacianClassifier):
    """The same Z from narrower powers: u⁽ᵏ⁾ = x⁽ᵏ⁾ Wᵀ."""

    def scores(self, X: Step, h: Step, W: Step, at: Scope) -> Step:
        u = at.show_named((X @ W.T).named("U0", "u⁽⁰⁾", "Weigh the features"))
        U = h.apply(Combination(), *self.powers(u, at, "u"))
        return at.show_named(U.named("U", title="Combine the powers")).T

    def notes(self, graph: Graph) -> list[str]:
        return [
            "S is not shown, since the powers of L would take too much memory. W is applied "
            "first, which gives the same Z: u⁽ᵏ⁾ = x⁽ᵏ⁾ Wᵀ."
        ]


class LaplacianPreset(Preset):
    name = "laplacian"
    title = "Powers of the Laplacian"
    takes = "k", "normalized"
    hop = "step"
    row_scaling = "row-lengths"
    auto_limit = 3_000_000
    passes = 10
    shows_features = False
    auto_options = MappingProxyType({"normalized": True})

    def layers(self, request: Request) -> tuple[Layer, ...]:
        options, normalized = request.options, bool(request.options.normalized)
        # Centring puts the boundary through the mean node, unless a bias can move it.
        bias = normalized and request.scaling == "standardise"
        k = default_k(request.graph, whole_powers=False)[0]
        for layer in request.loaded:
            if isinstance(layer, LaplacianClassifier):
                k, bias = layer.k, layer.bias
        return (LaplacianClassifier(k if options.k is None else options.k, normalized, bias),)

    def usual_scaling(self, X: Value, options: ModelOptions) -> str:
        """Return none for the plain model, which scales inside its basis instead."""
        return super().usual_scaling(X, options) if options.normalized else "none"

    def notes(self, request: Request) -> list[str]:
        if request.options.k is not None or request.loaded:
            return []
        return default_k(request.graph, whole_powers=False)[1]

    def recipe(self, model: Model) -> Recipe:
        layer = self.own_layer(model, Powers)
        if not layer.normalized:
            return Recipe(epochs=300, rate=0.05)
        return Recipe(
            epochs=300 if layer.k else 150,
            rate=0.05,
            rate_factor=lambda step: 0.2 if step.role is Role.COEFFICIENT else 1.0,
            decay=lambda step: 5e-4 if step.role is Role.WEIGHT else 0.0,
            dropout=lambda step: step.role is Role.FEATURES,
        )

    def basis(self, model: Model, graph: Graph) -> Basis:
        layer, is_scaled = self.own_layer(model, Powers), model.scaling != "none"
        return Smoothing(graph, layer.k, normalized=layer.normalized, is_scaled=is_scaled)

    def layout(self, model: Model) -> Layout:
        return Layout(defined=("S", "U*", "X[1-9]*", "L"), is_general=True)

    def resembles(self, model: Model) -> tuple[str, ...]:
        return ("own", *super().resembles(model)) if self.own_layer(model, Powers).k else ("own",)

    def label(self, model: Model) -> str:
        return self._option(model) if self.own_layer(model, Powers).k else FEATURES_ALONE

    def flags(self, model: Model) -> str:
        flags = f"--model {self._option(model)}"
        return flags if self.own_layer(model, Powers).k else f"{flags} -k 0"

    def _option(self, model: Model) -> str:
        is_normalized = self.own_layer(model, Powers).normalized
        return f"{self.name} --normalized" if is_normalized else self.name


PRESET = LaplacianPreset()
LARGEST_K = 100  # the way back to h has lost every digit well before this


class Smoothing(Basis):
    """Trains on powers of P = I - L/λ, which stay the size of X, where those of L grow."""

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
        """Start from the node's own features, or in the tutorial from the mean smoothing."""
        count = self.K + 1
        h = np.eye(1, count) if self.normalized else np.full((1, count), 1 / count)
        return weights | {"h": h}

    def notes_on_start(self) -> list[str]:
        if self.normalized or not self.K:
            return []
        return [
            f"The first h makes S the mean of X smoothed 0 to {self.K} times by I - "
            f"L/{self.bound:g}. Multiplied out in powers of L, that mean gives these numbers."
        ]

    def from_formula(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        c = (weights["h"] * self.stretch) @ self.pascal
        return {**weights, "h": c, "W": weights["W"] * self.scale}

    def to_formula(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        h = weights["h"] @ self.pascal / self.stretch
        return {**weights, "h": h, "W": weights["W"] / self.scale}

    def compare_scores(self, traced: Array, trained: Array) -> list[str]:
        """Report the precision that is lost, since the formula's own h cancels at a high K."""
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
        """Return how many digits of h and W give y back.

        The terms of Z cancel, so it may be many.
        """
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
        "would not give the trained model's y. Use a smaller -k."
    )
