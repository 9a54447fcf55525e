"""What `--model` names: options turned into layers, and how those are trained and told."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from gcntrace.algebra.axes import Axis, Role
from gcntrace.algebra.steps import Step, rewrite, superscript, with_role
from gcntrace.algebra.storage import Value
from gcntrace.classifiers.laplacian import LaplacianClassifier
from gcntrace.classifiers.powers import Powers, default_k
from gcntrace.classifiers.ridge import Ridge
from gcntrace.errors import GcntraceError, counted
from gcntrace.formula.layer import Formula
from gcntrace.formula.vocabulary import SIGMA
from gcntrace.graph.graph import Graph
from gcntrace.layers.activations import ReluLayer
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.linear import Linear
from gcntrace.layers.pagerank import PageRank
from gcntrace.models import scaling
from gcntrace.models.model import Model
from gcntrace.models.options import ModelOptions, with_widths

if TYPE_CHECKING:
    from gcntrace.models.model import Model
    from gcntrace.models.options import ModelOptions

_MOST_FORMULAS = 6


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Adam on the model's loss. Each function is asked about one named step."""

    epochs: int
    rate: float
    is_solved: bool = False  # in closed form, in place of all this
    init: str | float = "glorot"
    pace: Callable[[Step], float] = lambda _: 1.0  # a parameter's share of the rate
    decay: Callable[[Step], float] = lambda _: 0.0
    dropout: Callable[[Step], bool] | None = None  # whether it loses half its entries
    node_dropout: Callable[[Step], bool] = lambda _: False  # or half its rows
    consistency: float = 0.0  # how hard every node is pulled towards its own sharpened prediction


class Request(NamedTuple):
    """What `fit` knows when it builds a model."""

    options: ModelOptions
    graph: Graph
    classes: int
    scaling: str
    held: tuple[Layer, ...]  # the layers that a weights file holds


class Preset:
    name = ""
    title = "Forward pass"
    takes: tuple[str, ...] = ()  # the options that it has
    takes_categories = False  # whether text columns become its features unasked
    shows_features = True  # before the first step, since its own steps come to X late
    hop = "hop"  # what one mixing of neighbours is called
    row_scaling = "row-sums"  # what --scale rows means
    auto_limit = 0.0  # auto tries it up to this many stored numbers in A and X
    passes = 0  # times that an epoch mixes a column for each class over the whole graph
    auto_options: Mapping[str, Any] = {}

    def layers(self, request: Request) -> tuple[Layer, ...]:
        raise NotImplementedError

    def accepts(self, held: Preset) -> bool:
        """Whether it can use bare weights that look like another preset's."""
        return held is self

    def usual_scaling(self, X: Value, options: ModelOptions) -> str:
        """What --scale auto means."""
        return scaling.chosen(X, "auto", self.row_scaling)

    def notes(self, request: Request) -> list[str]:
        return []

    def recipe(self, model: Model) -> Recipe:
        """Kipf and Welling's: dropout on what enters each layer, and decay on the first."""
        last = len(model.blocks) - 1
        return Recipe(
            epochs=200,
            rate=0.01,
            decay=lambda step: 5e-4 if step.layer == 0 else 0.0,
            dropout=lambda step: (
                step.role is Role.FEATURES or (step.role is Role.HIDDEN and step.layer != last)
            ),
        )

    def label(self, model: Model) -> str:
        """Its name among the models that are compared."""
        return self.name

    def flags(self, model: Model) -> str:
        """The options that select it."""
        return f"--model {self.label(model)}"

    def describe(self, model: Model) -> str:
        return ", ".join(layer.describe() for layer in model.layers)

    def formulas(self, model: Model) -> list[str]:
        """The whole model in a few lines of maths."""
        if len(model.blocks) > 1 and all(block == model.blocks[0] for block in model.blocks):
            return [_written(model.blocks[0], "⁽ˡ⁾", "⁽ˡ⁺¹⁾")]
        blocks = enumerate(model.blocks[:_MOST_FORMULAS])
        lines = [_written(block, superscript(k), superscript(k + 1)) for k, block in blocks]
        return lines if len(lines) == len(model.blocks) else [*lines, "…"]

    def renamed(self, formula: list[Step], model: Model) -> list[Step]:
        """The formula under the keys and titles that this model is known by."""
        return formula

    def settings(self, model: Model) -> dict[str, Any]:
        """What a saved model tells other programs besides its layers."""
        return {
            "dims": model.widths,
            "bias": [layer.bias for layer in model.layers if hasattr(layer, "bias")],
            "activation": model.activation.name if model.activation else "relu",
            "last_activation": model.ending,
            "k": 0,
            "normalized": False,
        }


def _written(block: Sequence[Layer], this: str, following: str) -> str:
    H = f"H{this}"
    for layer in block:
        H = layer.written(H, this)
    return f"H{following} = {H}"


FEATURES_ALONE = "features alone"


class ListPreset(Preset):
    """Whatever `--layers` lists."""

    name = "layers"
    takes: tuple[str, ...] = "layers", "repeat", "init", "last_activation", "convention"

    def layers(self, request: Request) -> tuple[Layer, ...]:
        options, layers = request.options, request.held
        if not layers:
            listed = (options.listed() or ()) * options.copies
            layers = tuple(replace(x, bias=True) if isinstance(x, Weighted) else x for x in listed)
        usual = None if options.init == "identity" else 16
        features = len(request.graph.feature_names)
        layers = with_widths(layers, features, usual=usual, last=request.classes)
        return options.ended(layers)

    def describe(self, model: Model) -> str:
        names = [layer.describe() for layer in model.layers]
        period = next(k for k in range(1, len(names) + 1) if names[:k] * (len(names) // k) == names)
        listed = ", ".join(names[:period])
        if period < len(names):
            listed = f"{len(names) // period} times ({listed})"
        bias = "with" if any(x.bias for x in model.layers if isinstance(x, Weighted)) else "no"
        return f"{listed}; {bias} bias, {model.convention} convention"


class FormulaPreset(ListPreset):
    """Whatever `--formula` says."""

    name = "formula"
    takes = *ListPreset.takes, "formula", "dims", "activation"

    def formulas(self, model: Model) -> list[str]:
        return []  # its description is the formula

    def notes(self, request: Request) -> list[str]:
        if not isinstance(self.layers(request)[-1], ReluLayer):
            return []
        return [
            "The last ReLU comes before fit's softmax, where a score that it zeroes stops "
            "learning. --last-activation softmax replaces it."
        ]

    def recipe(self, model: Model) -> Recipe:
        """The GCN's, though one formula may spell out all its layers."""
        weights = with_role(model.parameters.values(), Role.WEIGHT)
        first = Formula.number_of(weights[0]) if weights else None
        results = with_role(model.formula(Axis("node", model.nodes)), Role.HIDDEN)
        dropped = {step.key for step in results[:-1]}
        return replace(
            super().recipe(model),
            decay=lambda step: 5e-4 if Formula.number_of(step) == first else 0.0,
            dropout=lambda step: step.role is Role.FEATURES or step.key in dropped,
        )

    def describe(self, model: Model) -> str:
        formula = model.layers[0]
        if not isinstance(formula, Formula):
            return super().describe(model)
        parts = [formula.describe()]
        if len(model.blocks) > 1:
            parts.append(f"{len(model.blocks)} times")
        if SIGMA in formula.tree.functions:
            parts.append(f"σ is {formula.activation}")
        if model.ending != (formula.ending or "none"):
            parts.append(f"the last activation is {model.ending}")
        if {"A_tilde", "D_tilde", "A_hat"} & set(formula.tree.given):
            parts.append(f"{model.convention} convention")
        return ", ".join(parts)

    def settings(self, model: Model) -> dict[str, Any]:
        return super().settings(model) | {"nodes": model.nodes}


class GcnPreset(Preset):
    name = "gcn"
    title = "GCN forward pass"
    takes = "dims", "repeat", "init", "activation", "last_activation", "convention"
    hop = "layer"
    auto_limit = math.inf

    def layers(self, request: Request) -> tuple[Layer, ...]:
        widths = [*_widths(request, hidden=16)] * request.options.copies
        layers = request.held or [Gcn(width, bias=True) for width in widths]
        _require_classes(layers, request)
        return request.options.activated(layers, ending="softmax")

    def describe(self, model: Model) -> str:
        names = [x.name for x in (model.activation, model.layers[-1]) if x]
        names = ["no activation" if name == "none" else name for name in names]
        activations = " then ".join(dict.fromkeys(names))
        bias = "with" if with_role(model.parameters.values(), Role.BIAS) else "no"
        layers = counted(len(model.blocks), "layer")
        return f"GCN, {layers}, {activations}, {bias} bias, {model.convention} convention"

    def formulas(self, model: Model) -> list[str]:
        A_hat = "D̃^-1/2 Ã D̃^-1/2" if model.convention == "paper" else "Â"
        bias = " + b⁽ˡ⁾" if with_role(model.parameters.values(), Role.BIAS) else ""
        return [f"H⁽ˡ⁺¹⁾ = σ({A_hat} H⁽ˡ⁾ W⁽ˡ⁾{bias})"]


class AppnpPreset(Preset):
    """Gasteiger et al. (2019): score each node alone, then spread the scores by PageRank."""

    name = "appnp"
    title = "APPNP forward pass"
    takes = "k", "dims", "init", "convention"
    hop = "step"
    row_scaling = "row-lengths"
    auto_limit = 1_000_000
    passes = 8

    def layers(self, request: Request) -> tuple[Layer, ...]:
        held = [layer for layer in request.held if isinstance(layer, Weighted)]
        widths = [layer.width for layer in held] or _widths(request, hidden=32)
        _require_classes([Linear(width) for width in widths], request)
        if len(widths) != 2 or any(layer.bias for layer in held):
            raise GcntraceError(
                f"appnp has two layers and no bias, as in --dims 32,{request.classes}."
            )
        k = request.options.k
        return self.of(widths, PageRank() if k is None else PageRank(k))

    @staticmethod
    def of(widths: Sequence[int], spread: PageRank) -> tuple[Layer, ...]:
        hidden, classes = widths
        return Linear(hidden), ReluLayer(), Linear(classes), spread

    def accepts(self, held: Preset) -> bool:
        return held in (self, GCN)

    def recipe(self, model: Model) -> Recipe:
        def is_result(step: Step, layer: int) -> bool:
            return step.role is Role.HIDDEN and step.layer == layer

        return Recipe(
            epochs=300,
            rate=0.04,
            decay=lambda _: 1e-3,
            dropout=lambda step: step.role is Role.FEATURES or is_result(step, 0),
            node_dropout=lambda step: is_result(step, 1),
            consistency=1.5,
        )

    def describe(self, model: Model) -> str:
        steps = counted(_last(model, PageRank).k, "PageRank step")
        return f"APPNP, {model.widths[0]} hidden units, {steps}"

    def formulas(self, model: Model) -> list[str]:
        spread = _last(model, PageRank)
        return [
            "P⁽⁰⁾ = ReLU(H⁽⁰⁾ W⁽⁰⁾) W⁽¹⁾",
            f"P⁽ᵏ⁾ = {1 - spread.alpha:g} Â P⁽ᵏ⁻¹⁾ + {spread.alpha:g} P⁽⁰⁾",
            f"y = softmax(P{superscript(spread.k)})",
        ]

    def renamed(self, formula: list[Step], model: Model) -> list[Step]:
        titles = {
            "W0": "Hidden weights",
            "Z1": "Mix features",
            "H1": "Activate",
            "W1": "Output weights",
        }
        K = _last(model, PageRank).k
        numbers = {"H2": 0, **{f"P2_{k}": k for k in range(1, K)}, "H3": K}

        def rename(step: Step) -> Step:
            if step.key not in numbers:
                return replace(step, title=titles[step.key]) if step.key in titles else step
            k = numbers[step.key]
            title = "Spread" if k else "Score each node alone"
            return replace(step, key=f"P{k}", symbol=f"P{superscript(k)}", title=title)

        new = rewrite(formula, rename)
        return [new[step] for step in formula]

    def settings(self, model: Model) -> dict[str, Any]:
        own = {"bias": [], "last_activation": "softmax", "k": _last(model, PageRank).k}
        return super().settings(model) | own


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
        for held in request.held:
            if isinstance(held, LaplacianClassifier):
                k, bias = held.k, held.bias
        return (LaplacianClassifier(k if options.k is None else options.k, normalized, bias),)

    def usual_scaling(self, X: Value, options: ModelOptions) -> str:
        """The plain model scales inside its basis instead."""
        return super().usual_scaling(X, options) if options.normalized else "none"

    def notes(self, request: Request) -> list[str]:
        if request.options.k is not None or request.held:
            return []
        return default_k(request.graph, whole_powers=False)[1]

    def recipe(self, model: Model) -> Recipe:
        layer = _last(model, Powers)
        if not layer.normalized:
            return Recipe(epochs=300, rate=0.05)
        return Recipe(
            epochs=300 if layer.k else 150,
            rate=0.05,
            pace=lambda step: 0.2 if step.role is Role.COEFFICIENT else 1.0,
            decay=lambda step: 5e-4 if step.role is Role.WEIGHT else 0.0,
            dropout=lambda step: step.role is Role.FEATURES,
        )

    def formulas(self, model: Model) -> list[str]:
        return [_last(model, Powers).summary(len(model.classes))]

    def label(self, model: Model) -> str:
        return self._typed(model) if _last(model, Powers).k else FEATURES_ALONE

    def flags(self, model: Model) -> str:
        flags = f"--model {self._typed(model)}"
        return flags if _last(model, Powers).k else f"{flags} -k 0"

    def _typed(self, model: Model) -> str:
        return f"{self.name} --normalized" if _last(model, Powers).normalized else self.name

    def settings(self, model: Model) -> dict[str, Any]:
        layer = _last(model, Powers)
        own = {"last_activation": "softmax", "k": layer.k, "normalized": layer.normalized}
        return super().settings(model) | own


class RidgePreset(Preset):
    name = "ridge"
    takes_categories = True
    row_scaling = "row-lengths"
    auto_limit = 3_000_000

    def layers(self, request: Request) -> tuple[Layer, ...]:
        return (Ridge("degree"),)  # solving chooses the parts

    def usual_scaling(self, X: Value, options: ModelOptions) -> str:
        return scaling.by_column_kind(X)

    def recipe(self, model: Model) -> Recipe:
        return Recipe(epochs=0, rate=0.01, is_solved=True)

    def formulas(self, model: Model) -> list[str]:
        terms = [kind.formula for kind in _last(model, Ridge).kinds]
        return [f"y = softmax({' + '.join(terms)} + b)"]


Kind = TypeVar("Kind", bound=Layer)


def _last(model: Model, kind: type[Kind]) -> Kind:
    layer = model.layers[-1]
    if not isinstance(layer, kind):
        raise GcntraceError(f"its layers are not those of {model.preset.name}")
    return layer


def _widths(request: Request, hidden: int) -> Sequence[int]:
    return request.options.widths() or (hidden, request.classes)


def _require_classes(layers: Sequence[Layer], request: Request) -> None:
    widths = [layer.width for layer in layers if isinstance(layer, Weighted)]
    if widths[-1] != request.classes:
        longer = ",".join(map(str, [*widths, request.classes]))
        fix = "" if request.held else f" Try --dims {longer}."
        raise GcntraceError(
            f"shapes do not fit: the last layer has {widths[-1]} columns, but there are "
            f"{request.classes} classes.{fix}"
        )


LIST, LAPLACIAN, GCN, APPNP = ListPreset(), LaplacianPreset(), GcnPreset(), AppnpPreset()
FORMULA = FormulaPreset()
RIDGE = RidgePreset()
PRESETS: dict[str, Preset] = {x.name: x for x in (RIDGE, LAPLACIAN, GCN, APPNP)}  # simplest first
MODELS = ("auto", *PRESETS)


def of_listed(layers: Sequence[Layer]) -> Preset:
    return FORMULA if isinstance(layers[0], Formula) else LIST
