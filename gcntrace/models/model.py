"""A model's settings, and the formula that they select."""

from __future__ import annotations

from dataclasses import dataclass

from gcntrace.algebra.axes import Axis
from gcntrace.algebra.operations.functions import ACTIVATIONS, Softmax
from gcntrace.algebra.steps import Step, walk
from gcntrace.errors import GcntraceError, require_choice
from gcntrace.models import appnp, gcn, laplacian, scaling
from gcntrace.system import limits

KINDS = ("laplacian", "gcn", "appnp")
MODELS = ("auto", *KINDS)
_GIVEN_BY_DATA = ("A", "I", "X", "mask", "target")
SCALING_KEYS = ("mean", "s")


@dataclass(frozen=True)
class Model:
    """Everything about a model but its weights. With no classes it is a plain forward pass."""

    kind: str
    features: tuple[str, ...]
    classes: tuple[str, ...] = ()
    scaling: str = "none"
    dims: tuple[int, ...] = ()  # the width of each layer
    bias: tuple[bool, ...] = ()  # whether each layer has one
    activation: str = "relu"
    last_activation: str = "softmax"
    convention: str = "paper"
    k: int = 0  # powers of L, or PageRank steps
    normalized: bool = False

    def __post_init__(self) -> None:
        require_choice("--model", self.kind, KINDS)
        require_choice("--scale", self.scaling, scaling.SCALINGS)
        require_choice("--activation", self.activation, ACTIVATIONS)
        require_choice("--last-activation", self.last_activation, ACTIVATIONS)
        require_choice("--convention", self.convention, gcn.CONVENTIONS)
        if self.k < 0:
            raise GcntraceError(f"-k must be 0 or more, not {self.k}.")
        if min(self.dims, default=self.kind == "laplacian") < 1:
            raise GcntraceError("--dims needs a width of 1 or more for each layer, such as 16,7.")
        limits.require("K", self.k, limits.DEPTH, "Use a smaller -k.")
        limits.require("layers", len(self.dims), limits.DEPTH, "List fewer in --dims.")
        limits.require("a layer's width", max((0, *self.dims)), limits.WIDTH, "Lower --dims.")
        inputs = (len(self.features), *self.dims)
        weights = sum(rows * columns for rows, columns in zip(inputs, self.dims, strict=False))
        limits.require("weights", weights, limits.CELLS, "Lower --dims.")

    def formula(self, nodes: Axis) -> list[Step]:
        """The model's landmarks, in the order in which they are told. The last is its output."""
        features, classes = Axis("feature", self.features), Axis("class", self.classes)
        if self.kind == "laplacian":
            L = laplacian.laplacian(nodes, self.normalized)
            X0 = scaling.features(nodes, features, self.scaling, "X0", "x⁽⁰⁾")
            x = laplacian.powers(L, X0, self.k)
            ending = laplacian.classifier(x, classes, any(self.bias)) if self.classes else ()
            return [L, *x, *ending]

        A_hat = gcn.propagation(nodes, self.convention)
        H0 = scaling.features(nodes, features, self.scaling, "H0", "H⁽⁰⁾")
        widths = [Axis("column", width) for width in self.dims]
        widths[-1] = classes if self.classes else widths[-1]
        if self.kind == "appnp":
            return [A_hat, appnp.classifier(A_hat, H0, widths[0], classes, self.k)]
        activations = [self.activation] * (len(widths) - 1) + [self.last_activation]
        H = gcn.layers(A_hat, H0, list(map(gcn.Layer, widths, self.bias, activations)))
        if self.classes and self.last_activation != "softmax":
            return [A_hat, H.apply(Softmax()).named("y", title="Predict")]
        return [A_hat, H]

    def weights(self) -> dict[str, Step]:
        """The inputs that belong to the model: its weights, and its scaling if it stores any."""
        steps = walk(self.formula(Axis("node", 0)))
        inputs = {step.key: step for step in steps if step.is_given}
        return {key: x for key, x in inputs.items() if key not in (*_GIVEN_BY_DATA, "H0", "X0")}
