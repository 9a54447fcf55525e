"""From `fit`'s options to the models that will be tried."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from gcntrace.algebra import storage
from gcntrace.errors import GcntraceError, require_choice
from gcntrace.graph.graph import Graph
from gcntrace.models.model import MODELS, Model
from gcntrace.models.scaling import SCALES
from gcntrace.readers.weights import Weights
from gcntrace.tracing.inputs import Layers, default_k, require_shapes
from gcntrace.training import recipes
from gcntrace.training.recipes import Recipe

FEATURES_ALONE = "features alone"
_HIDDEN = {"gcn": 16, "appnp": 32}
_PAGERANK_STEPS = 8
_TAKES = {
    "laplacian": ("k", "normalized"),
    "gcn": ("dims", "init", "activation", "last_activation", "convention"),
    "appnp": ("k", "dims", "init", "convention"),
}


@dataclass(frozen=True)
class Options(Layers):
    model: str = "auto"
    k: int | None = None
    normalized: bool = False
    epochs: int | None = None
    lr: float | None = None
    scale: str = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        require_choice("--model", self.model, MODELS)
        require_choice("--scale", self.scale, SCALES)
        if self.epochs is not None and self.epochs < 0:
            raise GcntraceError(f"--epochs must be 0 or more, not {self.epochs}.")
        if self.lr is not None and not 0 < self.lr < math.inf:
            raise GcntraceError(f"--lr must be a positive number, not {self.lr}.")

    @property
    def model_options(self) -> list[str]:
        """Those that were given and that only some models have."""
        names = dict.fromkeys(name for names in _TAKES.values() for name in names)
        return [x for x in names if getattr(self, x) is not None and getattr(self, x) is not False]

    def kind(self, weights: Weights | None) -> str | None:
        """The model that the options or the weights call for. None leaves the choice open."""
        kind = None if self.model == "auto" else self.model
        if weights:
            held = weights.model.kind if weights.model else "gcn" if weights.dims else "laplacian"
            if kind not in (None, held) and (weights.model or (kind, held) != ("appnp", "gcn")):
                raise GcntraceError(
                    f"{weights.name} holds a {held} model, not {kind}. Drop --model."
                )
            kind = kind or held
        given = self.model_options
        if given and not kind:
            kind = max(_TAKES, key=lambda kind: len(set(given) & set(_TAKES[kind])))
        for name in (name for name in given if kind and name not in _TAKES[kind]):
            owners = " or ".join(kind for kind, names in _TAKES.items() if name in names)
            flag = "-k" if name == "k" else "--" + name.replace("_", "-")
            raise GcntraceError(
                f"{flag} belongs to --model {owners}, not {kind}. Drop one of them."
            )
        return kind


class Candidate(NamedTuple):
    name: str
    model: Model
    recipe: Recipe
    flags: str  # that select it


def build(
    graph: Graph, classes: tuple[str, ...], options: Options, kind: str, weights: Weights | None
) -> Candidate:
    if weights and weights.model:
        model = _saved(weights.model, options, weights.name)
    else:
        model = _fresh(graph, classes, options, kind, weights)
    if weights:
        require_shapes(model, weights)
    recipe = recipes.recipe(model)
    changes = {"epochs": options.epochs, "rate": options.lr, "init": options.init}
    recipe = recipe._replace(**{k: v for k, v in changes.items() if v is not None})  # type: ignore[arg-type]
    name = kind + (" --normalized" if model.normalized else "")
    if kind == "laplacian" and model.k == 0:
        return Candidate(FEATURES_ALONE, model, recipe, f"--model {name} -k 0")
    return Candidate(name, model, recipe, f"--model {name}")


def _saved(model: Model, options: Options, name: str) -> Model:
    changed = options.k not in (None, model.k) or (options.normalized and not model.normalized)
    if changed or options.scale != "auto":
        raise GcntraceError(f"{name} fixes its own -k, --normalized and --scale. Drop them.")
    return options.applied_to(model)


def _fresh(
    graph: Graph, classes: tuple[str, ...], options: Options, kind: str, weights: Weights | None
) -> Model:
    scale = "none" if options.scale == "auto" and not graph.has_features else options.scale
    scaling = recipes.scaling(graph.features, scale, kind, options.normalized)
    shared = kind, graph.feature_names, classes, scaling
    if kind == "laplacian":
        K = weights.arrays["h"].shape[1] - 1 if weights else default_k(graph, whole_powers=False)[0]
        # Centring puts the boundary through the mean node, unless a bias can move it.
        bias = "b" in weights.arrays if weights else options.normalized and scaling == "standardise"
        K = K if options.k is None else options.k
        return Model(*shared, bias=(bias,), k=K, normalized=options.normalized)

    dims = weights.dims if weights else options.widths() or (_HIDDEN[kind], len(classes))
    if dims[-1] != len(classes):
        fix = "" if weights else f" Try --dims {','.join(map(str, (*dims, len(classes))))}."
        raise GcntraceError(
            f"shapes do not fit: the last layer has {dims[-1]} columns, but there are "
            f"{len(classes)} classes.{fix}"
        )
    if kind == "gcn":
        bias_of = weights.bias if weights else (True,) * len(dims)
        return options.applied_to(Model(*shared, dims=dims, bias=bias_of))
    if len(dims) != 2 or (weights and any(weights.bias)):
        raise GcntraceError(f"appnp has two layers and no bias, as in --dims 32,{len(classes)}.")
    K = _PAGERANK_STEPS if options.k is None else options.k
    return options.applied_to(Model(*shared, dims=dims, k=K))


def features_alone(graph: Graph, classes: tuple[str, ...], options: Options) -> Candidate:
    return build(graph, classes, replace(options, k=0, normalized=True), "laplacian", None)


def field(graph: Graph, classes: tuple[str, ...], options: Options) -> list[Candidate]:
    """What `auto` tries, simplest first. Those that need every node each epoch drop out first."""
    found = [features_alone(graph, classes, options)] if graph.has_features else []
    if size(graph) <= 3_000_000:
        found.append(build(graph, classes, replace(options, normalized=True), "laplacian", None))
    found.append(build(graph, classes, options, "gcn", None))
    if size(graph) <= 1_000_000:
        found.append(build(graph, classes, options, "appnp", None))
    return found


def size(graph: Graph) -> int:
    """The numbers that one epoch reads."""
    return int(storage.stored(graph.adjacency).size + storage.stored(graph.features).size)
