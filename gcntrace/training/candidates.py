"""From `fit`'s options to the models that will be tried."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.steps import walk, with_role
from gcntrace.errors import GcntraceError, require_choice
from gcntrace.graph.graph import Graph
from gcntrace.models import scaling
from gcntrace.models.model import Model
from gcntrace.models.options import ModelOptions
from gcntrace.models.prediction import require_scores
from gcntrace.models.presets import LIST, MODELS, Preset, Recipe, preset_for, preset_named
from gcntrace.tracing.laplacian import not_a_filter
from gcntrace.weights.binding import Weights, bind
from gcntrace.weights.building import request_for

PRESETS = {name: preset_named(name) for name in MODELS}
LAPLACIAN, RIDGE = PRESETS["laplacian"], PRESETS["ridge"]
_MOST_MIXING = 8_000_000  # multiplications in one epoch of all the folds
_NEGATIVES = "unsuited to negative weights"


@dataclass(frozen=True, kw_only=True, eq=False)
class Options(ModelOptions):
    model: str = "auto"
    epochs: int | None = None
    lr: float | None = None
    scale: str = "auto"
    balanced: bool = False
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("--model", self.model, ("auto", *MODELS))
        require_choice("--scale", self.scale, scaling.SCALES)
        if self.epochs is not None and self.epochs < 0:
            raise GcntraceError(f"--epochs must be 0 or more, not {self.epochs}.")
        if self.lr is not None and not 0 < self.lr < math.inf:
            raise GcntraceError(f"--lr must be a positive number, not {self.lr}.")

    def preset(self, weights: Weights | None) -> Preset | None:
        """Return the preset that the options or the weights call for, or None if it is open."""
        preset = PRESETS.get(self.model)
        if layers := self.layer_list():
            if preset:
                raise GcntraceError("--model is short for a list of layers. Give one of the two.")
            preset = preset_for(layers)
        if weights:
            preset = preset or weights.preset
            _require_loaded(preset, weights)
        options = dict.fromkeys(name for x in PRESETS.values() for name in x.takes)
        given = [name for name in options if getattr(self, name) is not None]
        if given:
            preset = preset or max(PRESETS.values(), key=lambda x: len({*given} & {*x.takes}))
            _require_taken(preset, given)
        return preset

    @property
    def asks_for_training(self) -> bool:
        return self.epochs is not None or self.lr is not None

    @property
    def may_solve(self) -> bool:
        """Say whether the ridge model may be solved, as far as is known before anything is read."""
        if self.weights is not None or self.asks_for_training:
            return False
        return not (self.formula or self.layers) and self.preset(None) in (None, RIDGE)

    def for_spectrum(self) -> tuple[Options, list[str]]:
        """Return options that train a filter, and a note. Only weights can bring another model."""
        preset = self.preset(None)
        if preset and preset is not LAPLACIAN:
            raise not_a_filter(preset.name)
        if preset or self.weights is not None:
            return self, []
        note = "--spectrum belongs to --model laplacian, so no other was tried."
        return replace(self, model="laplacian"), [note]


def _require_loaded(preset: Preset, weights: Weights) -> None:
    fits = preset is weights.preset if weights.model else preset.accepts(weights.preset)
    if not fits:
        raise GcntraceError(
            f"{weights.name} holds a {weights.preset.name} model, not {preset.name}. Drop --model."
        )


def _require_taken(preset: Preset, given: list[str]) -> None:
    for name in given:
        if name not in preset.takes:
            owners = " or ".join(x.name for x in PRESETS.values() if name in x.takes)
            flag = "-k" if name == "k" else "--" + name.replace("_", "-")
            other = "a list of layers" if preset is LIST else preset.name
            raise GcntraceError(
                f"{flag} belongs to --model {owners}, not {other}. Drop one of them."
            )


class Candidate(NamedTuple):
    model: Model
    recipe: Recipe
    notes: list[str]  # to give if it wins
    obstacle: str = ""  # why auto cannot try it

    @property
    def name(self) -> str:
        return self.model.preset.label(self.model)

    @property
    def uses_graph(self) -> bool:
        y = self.model.formula_without_graph()[-1]
        return bool(with_role(walk([y]), Role.ADJACENCY))


def build(
    graph: Graph,
    classes: tuple[str, ...],
    options: Options,
    preset: Preset,
    weights: Weights | None = None,
) -> Candidate:
    if weights and weights.model:
        model, notes = _saved(weights.model, options, weights.name), []
    else:
        request = request_for(options, graph, weights)
        request = request._replace(classes=classes, scaling=_scaling(graph, options, preset))
        model, notes = preset.build(request), preset.notes(request)
        require_scores(model.formula(graph.node_axis)[-1], len(classes))
    if weights:
        bind(model, weights, graph)
    given: dict[str, Any] = {"epochs": options.epochs, "rate": options.lr, "init": options.init}
    changes = {name: value for name, value in given.items() if value is not None}
    recipe = preset.recipe(model)._replace(**changes)
    if recipe.is_solved:
        _require_solvable(options, weights)
        recipe = recipe._replace(is_solved=options.epochs is None)
    return Candidate(model, recipe, notes)


def _require_solvable(options: Options, weights: Weights | None) -> None:
    if options.lr is not None or options.epochs:
        flag = "--epochs" if options.epochs else "--lr"
        raise GcntraceError(f"ridge is solved, not trained, so it takes no {flag}. Drop it.")
    if options.epochs == 0 and not weights:
        raise GcntraceError(
            "ridge is solved, not trained, so --epochs 0 only applies a saved model. Drop it, or "
            "add --weights."
        )
    if options.epochs is None and weights:
        raise GcntraceError(
            f"ridge is solved afresh, so it cannot train on from {weights.name}. Add --epochs 0 to "
            "apply that model, or solve again with --model ridge and no --weights."
        )


def _scaling(graph: Graph, options: Options, preset: Preset) -> str:
    if options.scale == "auto":
        return preset.usual_scaling(graph.features, options) if graph.has_features else "none"
    return scaling.choose(graph.features, options.scale, preset.row_scaling)


def _saved(model: Model, options: Options, name: str) -> Model:
    changed = any(
        getattr(options, key) not in (None, getattr(model.layers[-1], key, None))
        for key in ("k", "normalized")
    )
    if changed or options.scale != "auto":
        raise GcntraceError(f"{name} fixes its own -k, --normalized and --scale. Drop them.")
    return options.applied_to(model)


def features_alone(graph: Graph, classes: tuple[str, ...], options: Options) -> Candidate:
    return build(graph, classes, replace(options, k=0, normalized=True), LAPLACIAN)


def automatic(
    graph: Graph, classes: tuple[str, ...], options: Options, folds: int
) -> list[Candidate]:
    """Return the models that `auto` considers, simplest first."""
    found = []
    for preset in PRESETS.values():
        if preset is RIDGE and options.asks_for_training:
            continue
        changes = dict(preset.auto_options)
        if graph.directed and "convention" in preset.takes:
            changes["convention"] = "pygcn"  # in which every edge goes both ways
        candidate = build(graph, classes, replace(options, **changes), preset)
        found.append(candidate._replace(obstacle=_obstacle(graph, candidate, folds)))
    if graph.has_features:
        obstacle = _NEGATIVES if storage.has_negatives(graph.adjacency) else ""
        alone = features_alone(graph, classes, options)._replace(obstacle=obstacle)
        found.insert(0 if options.asks_for_training else 1, alone)
    return found


def _obstacle(graph: Graph, candidate: Candidate, folds: int) -> str:
    preset, classes = candidate.model.preset, len(candidate.model.classes)
    if storage.has_negatives(graph.adjacency):  # then no other model can stand in, at any size
        return "" if preset.takes_negatives else _NEGATIVES
    if graph.directed and preset is LAPLACIAN:
        return "unsuited to one-way edges"
    # A product with under eight columns costs about as much as one with eight.
    mixing = storage.count_nonzero(graph.adjacency) * max(classes, 8) * folds * preset.passes
    is_slow = size(graph) > preset.auto_limit or mixing > _MOST_MIXING
    return "too slow on a graph this large" if is_slow else ""


def size(graph: Graph) -> int:
    """Return how many numbers one epoch reads."""
    return int(storage.stored(graph.adjacency).size + storage.stored(graph.features).size)
