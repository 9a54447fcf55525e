"""The classifier on powers of the Laplacian: y = sigmoid(W Sᵀ)."""

from __future__ import annotations

import math
from dataclasses import dataclass

from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations.activations import Sigmoid, Softmax
from gcntrace.algebra.operations.learning import Combination
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer
from gcntrace.layers.basis import Basis
from gcntrace.layers.laplacian.powers import Powers, fills_in
from gcntrace.layers.laplacian.smoothing import Smoothing
from gcntrace.layers.scope import Scope, unnumbered_parameter

_CELLS_OF_POWERS = 5_000_000


@dataclass(frozen=True)
class LaplacianClassifier(Powers):
    """S = Σ hₖ x⁽ᵏ⁾ and Z = W Sᵀ + b, with a column for each node.

    Two classes share one row of W, which scores the second; more have a row each.
    """

    bias: bool = False

    name = "laplacian"
    is_listed = False

    def __call__(self, H: Step, at: Scope) -> Step:
        if at.classes is None:
            raise GcntraceError("the laplacian layer needs classes. Use: fit --model laplacian")
        outputs = SINGLE if at.classes.size == 2 else at.classes
        powers = Axis("power", self.k + 1)
        h = unnumbered_parameter("h", SINGLE, powers, "Weight of each power", Role.COEFFICIENT)
        W = unnumbered_parameter("W", outputs, H.columns, "Weight of each feature", Role.WEIGHT)
        b = unnumbered_parameter("b", outputs, SINGLE, "Bias", Role.BIAS)

        scores = self.scores(H, h, W, at)
        Z = at.tell((scores + b if self.bias else scores).named("Z", title="Score each node"))
        y = Z.apply(Sigmoid() if outputs is SINGLE else Softmax(axis=0))
        return at.tell(y.named("y", title="Predict"))

    def scores(self, X: Step, h: Step, W: Step, at: Scope) -> Step:
        S = h.apply(Combination(), *self.powers(X, at, "x"))
        return W @ at.tell(S.named("S", title="Combine the powers")).T

    def summary(self, classes: int) -> str:
        function, bias = "sigmoid" if classes == 2 else "softmax", " + b" if self.bias else ""
        return f"y = {function}(W Sᵀ{bias}), S = Σ hₖ x⁽ᵏ⁾, {super().summary(classes)}"

    def shapes(self, output: Step) -> str:
        size = output.columns.size
        return f"y has a column for each of the N = {size} nodes, and as many rows as W has."

    def basis(self, graph: Graph, *, is_scaled: bool) -> Basis:
        return Smoothing(graph, self.k, normalized=self.normalized, is_scaled=is_scaled)

    def for_tracing(self, graph: Graph) -> Layer:
        cells = math.prod(graph.features.shape) * self.k
        if self.k and (fills_in(graph) or cells > _CELLS_OF_POWERS):
            return _WeightsFirst(self.k, self.normalized, self.bias)
        return self


class _WeightsFirst(LaplacianClassifier):
    """The same Z from narrower powers: u⁽ᵏ⁾ = x⁽ᵏ⁾ Wᵀ."""

    def scores(self, X: Step, h: Step, W: Step, at: Scope) -> Step:
        u = at.tell((X @ W.T).named("U0", "u⁽⁰⁾", "Weigh the features"))
        U = h.apply(Combination(), *self.powers(u, at, "u"))
        return at.tell(U.named("U", title="Combine the powers")).T

    def notes(self, graph: Graph) -> list[str]:
        return [
            "S is not formed, since the powers of L would fill in. W is applied first, which gives "
            "the same Z: u⁽ᵏ⁾ = x⁽ᵏ⁾ Wᵀ."
        ]
