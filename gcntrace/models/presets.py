"""A preset turns options into layers, and says how those are trained and described.

Those of `forward` are here. Each that only `fit` has is in classifiers/, beside its layer.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from gcntrace.algebra.axes import Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.steps import Step, with_role
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, counted
from gcntrace.graph.graph import Graph
from gcntrace.layers.activations import ReluLayer
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.gcn import Gcn
from gcntrace.models import scaling
from gcntrace.models.headline import Layout
from gcntrace.models.model import Model
from gcntrace.models.options import ModelOptions, with_widths
from gcntrace.system import imported

TRACED_WIDTH, TRAINED_WIDTH = 3, 16  # the tutorial's, and Kipf and Welling's
FEATURES_ALONE = "features alone"
Kind = TypeVar("Kind", bound=Layer)


class Recipe(NamedTuple):
    """How Adam trains a model. Each function is asked about one named step."""

    epochs: int
    rate: float
    is_solved: bool = False  # in closed form, in place of all this
    init: str | float = "glorot"
    stated: Mapping[str, Array] = {}  # the first weights that --let gives, in the training's order
    rate_factor: Callable[[Step], float] = lambda _: 1.0
    decay: Callable[[Step], float] = lambda _: 0.0
    dropout: Callable[[Step], bool] | None = None  # whether it loses half its entries
    node_dropout: Callable[[Step], bool] = lambda _: False  # or half its rows
    consistency: float = 0.0  # how hard every node is pulled towards its own sharpened prediction


class Basis:
    """The coordinates in which a model is trained. These are the formula's own, as for most."""

    def __init__(self) -> None:
        self.inputs: dict[str, Array] = {}

    def formula(self, output: Step) -> Step:
        """Return what is trained in the formula's place."""
        return output

    def start(self, weights: dict[str, Array]) -> dict[str, Array]:
        return weights

    def notes_on_start(self) -> list[str]:
        """Say where the starting weights come from, if that is not plain."""
        return []

    def from_formula(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        return dict(weights)

    def to_formula(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        return dict(weights)

    def compare_scores(self, traced: Array, trained: Array) -> list[str]:
        """Return notes on how far the formula is from the trained model, or raise if too far."""
        return []

    def digits(self, steps: Mapping[str, Step], values: Values, decimals: int) -> int | None:
        """Return how many significant digits the weights need, if a few decimals would not do."""
        return None


class Request(NamedTuple):
    """Everything that a model is built from. With no classes, it is only traced."""

    options: ModelOptions
    graph: Graph
    loaded: tuple[Layer, ...] = ()  # the layers that a weights file holds
    classes: tuple[str, ...] = ()
    scaling: str = "none"

    def completed(self, layers: Sequence[Layer]) -> tuple[Layer, ...]:
        """Return the layers repeated as asked, with every width, and with a bias if they learn."""
        if self.classes:
            layers = [replace(x, bias=True) if isinstance(x, Weighted) else x for x in layers]
        usual = TRAINED_WIDTH if self.classes else TRACED_WIDTH
        return with_widths(
            [*layers] * self.options.copies,
            len(self.graph.feature_names),
            usual=None if self.options.init == "identity" else usual,
            last=len(self.classes) or None,
        )

    def require_classes(self, widths: Sequence[int]) -> None:
        """Refuse widths that do not end in a column for each class."""
        count = len(self.classes)
        if count and widths[-1] != count:
            fix = "" if self.loaded else f" Try --dims {','.join(map(str, [*widths, count]))}."
            raise GcntraceError(
                f"shapes do not fit: the last layer has {widths[-1]} columns, but there are "
                f"{count} classes.{fix}"
            )


class Preset:
    name = ""
    title = "Forward pass"
    takes: tuple[str, ...] = ()  # the options that it has
    takes_all_evidence = False  # text columns, repeats and a spare column of the edges, unasked
    shows_features = True  # before the first step, since its own steps come to X late
    hop = "hop"  # what one mixing of neighbours is called
    row_scaling = "row-sums"  # what --scale rows means
    auto_limit = 0.0  # auto tries it up to this many stored numbers in A and X
    passes = 0  # times that an epoch mixes a column for each class over the whole graph
    auto_options: Mapping[str, Any] = {}
    takes_negatives = False  # whether auto gives it edges of negative weight

    def layers(self, request: Request) -> tuple[Layer, ...]:
        raise NotImplementedError

    def build(self, request: Request) -> Model:
        return Model(
            preset=self,
            features=request.graph.feature_names,
            layers=self.layers(request),
            nodes=len(request.graph.nodes),
            classes=request.classes,
            scaling=request.scaling,
            convention=request.options.convention or "paper",
        )

    def accepts(self, other: Preset) -> bool:
        """Return whether it can use bare weights that look like the other preset's."""
        return other is self

    def usual_scaling(self, X: Value, options: ModelOptions) -> str:
        """Return what --scale auto means."""
        return scaling.choose(X, "auto", self.row_scaling)

    def notes(self, request: Request) -> list[str]:
        return []

    def recipe(self, model: Model) -> Recipe:
        """Return Kipf and Welling's: dropout on what enters each layer, and decay on the first."""
        last = len(model.blocks) - 1
        return Recipe(
            epochs=200,
            rate=0.01,
            decay=lambda step: 5e-4 if step.layer == 0 else 0.0,
            dropout=lambda step: (
                step.role is Role.FEATURES or (step.role is Role.HIDDEN and step.layer != last)
            ),
        )

    def basis(self, model: Model, graph: Graph) -> Basis:
        return Basis()

    def resembles(self, model: Model) -> tuple[str, ...]:
        """Return the parts of ridge that draw on the same evidence."""
        return "near", "far", "spread"

    def label(self, model: Model) -> str:
        """Return its name among the models that are compared."""
        return self.name

    def flags(self, model: Model) -> str:
        """Return the options that select it."""
        return f"--model {self.label(model)}"

    def describe(self, model: Model) -> str:
        return ", ".join(layer.describe() for layer in model.layers)

    def legend(self, model: Model) -> Sequence[str]:
        """Return what each symbol was taken to be, where users chose the symbols."""
        return ()

    def layout(self, model: Model) -> Layout | None:
        """Return how its headline formula is laid out, if it has one."""
        first, *others = model.blocks
        return Layout(is_repeated=bool(others) and all(block == first for block in others))

    def settings(self, model: Model) -> dict[str, Any]:
        """Return what a saved model holds besides its layers."""
        return {"dims": model.widths}

    def own_layer(self, model: Model, kind: type[Kind]) -> Kind:
        """Return the layer that is the whole model. A damaged file may hold another."""
        if not isinstance(model.layers[-1], kind):
            raise GcntraceError(f"its layers are not those of {self.name}")
        return model.layers[-1]


class ListPreset(Preset):
    """The model that `--layers` lists."""

    name = "layers"
    takes: tuple[str, ...] = "layers", "repeat", "init", "last_activation", "convention"

    def layers(self, request: Request) -> tuple[Layer, ...]:
        options = request.options
        return options.ended(request.loaded or request.completed(options.layer_list() or ()))

    def describe(self, model: Model) -> str:
        names = [layer.describe() for layer in model.layers]
        period = next(k for k in range(1, len(names) + 1) if names[:k] * (len(names) // k) == names)
        text = ", ".join(names[:period])
        if period < len(names):
            text = f"{len(names) // period} times ({text})"
        bias = "with" if any(x.bias for x in model.layers if isinstance(x, Weighted)) else "no"
        return f"{text}; {bias} bias, {model.convention} convention"


class FormulaPreset(ListPreset):
    """The model that `--formula` spells out."""

    name = "formula"
    takes = *ListPreset.takes, "formula", "dims", "activation"

    def layout(self, model: Model) -> None:
        """Return no layout, since its description is the formula."""

    def legend(self, model: Model) -> Sequence[str]:
        from gcntrace.formula import messages
        from gcntrace.formula.layer import Formula

        formula = model.layers[0]
        if not isinstance(formula, Formula):
            return ()
        others = {} if model.convention == "paper" else messages.BY_CONVENTION
        return [others.get(line, line) for line in formula.tree.legend]

    def notes(self, request: Request) -> list[str]:
        if not isinstance(self.layers(request)[-1], ReluLayer):
            return []
        return [
            "The last ReLU comes before fit's softmax, where a score that it zeroes stops "
            "learning. --last-activation softmax replaces it."
        ]

    def recipe(self, model: Model) -> Recipe:
        """Return the GCN's, though one formula may spell out all its layers: W1 and b1 are one."""
        weights = with_role(model.parameters.values(), Role.WEIGHT)
        first = weights[0].key[1:] if weights else None
        results = with_role(model.formula_without_graph(), Role.HIDDEN)
        dropped = {step.key for step in results[:-1]}
        usual = super().recipe(model)
        return usual._replace(
            decay=lambda step: 5e-4 if step.key[1:] == first else 0.0,
            dropout=lambda step: step.role is Role.FEATURES or step.key in dropped,
        )

    def describe(self, model: Model) -> str:
        from gcntrace.formula.layer import Formula
        from gcntrace.formula.vocabulary import SIGMA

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
    """The GCN layers that `--dims` gives the widths of."""

    name = "gcn"
    title = "GCN forward pass"
    takes = "dims", "repeat", "init", "activation", "last_activation", "convention"
    hop = "layer"
    auto_limit = math.inf

    def layers(self, request: Request) -> tuple[Layer, ...]:
        options, classes = request.options, len(request.classes)
        widths = options.widths() or ([TRAINED_WIDTH, classes] if classes else [0])
        layers = request.loaded or request.completed([Gcn(width) for width in widths])
        request.require_classes([x.width for x in layers if isinstance(x, Weighted)])
        return options.activated(layers, "softmax" if classes else options.activation or "relu")

    def describe(self, model: Model) -> str:
        names = [x.name for x in (model.activation, model.layers[-1]) if x]
        names = ["no activation" if name == "none" else name for name in names]
        activations = " then ".join(dict.fromkeys(names))
        bias = "with" if with_role(model.parameters.values(), Role.BIAS) else "no"
        layers = counted(len(model.blocks), "layer")
        return f"GCN, {layers}, {activations}, {bias} bias, {model.convention} convention"

    def layout(self, model: Model) -> Layout:
        written_out = ("A_hat",) if model.convention == "paper" else ()
        return Layout(written_out=written_out, is_general=True)


LIST, FORMULA, GCN = ListPreset(), FormulaPreset(), GcnPreset()
MODELS = "ridge", "laplacian", "gcn", "appnp"  # what --model names, simplest first


def preset_named(name: str) -> Preset:
    """Return a preset by its name, importing it if it is a classifier's."""
    own = {preset.name: preset for preset in (LIST, FORMULA, GCN)}
    if name in own or name not in MODELS:
        return own[name]
    preset: Preset = imported(f"classifiers.{name}.PRESET")
    return preset


def preset_for(layers: Sequence[Layer]) -> Preset:
    """Return the preset of layers that were listed or typed as a formula."""
    return FORMULA if layers[0].name == "formula" else LIST
