"""Giving a model's formula its numbers, and refusing those that do not fit."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.steps import Step, by_key
from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, counted, listed, quoted
from gcntrace.graph.graph import Graph
from gcntrace.models.model import SCALING_KEYS, Model
from gcntrace.readers import weights as weight_files
from gcntrace.readers.weights import Weights

DEFAULT_K = 10
_FILL_IN = 3_000_000  # non-zeros that a power of L may reach by default


@dataclass(frozen=True)
class Layers:
    """The options that shape a GCN. None is an option left to its default."""

    dims: str | int | Sequence[int] | None = None
    init: str | float | None = None
    weights: Any = None
    activation: str | None = None
    last_activation: str | None = None
    convention: str | None = None

    def widths(self) -> tuple[int, ...] | None:
        if self.dims is None:
            return None
        parts = self.dims if isinstance(self.dims, list | tuple) else str(self.dims).split(",")
        try:
            return tuple(int(str(part)) for part in parts)
        except ValueError:
            raise GcntraceError(
                f"--dims lists each layer's width, such as 16,7; {quoted(str(self.dims))} does not."
            ) from None

    def read_weights(self, graph: Graph) -> Weights | None:
        if self.weights is None:
            return None
        found = weight_files.read(self.weights, len(graph.feature_names), graph.origin.encoding)
        if self.init is not None:
            raise GcntraceError("--weights and --init both set the weights. Give one.")
        if self.widths() not in (None, found.dims):
            raise GcntraceError(
                f"--dims is {self.dims}, but the layers in {found.name} have widths "
                f"{','.join(map(str, found.dims))}. Drop --dims."
            )
        return found

    def applied_to(self, model: Model) -> Model:
        names = ("activation", "last_activation", "convention")
        return replace(model, **{x: getattr(self, x) for x in names if getattr(self, x)})


def forward_model(graph: Graph, layers: Layers, seed: int) -> tuple[Graph, Model, Weights]:
    """The GCN that `forward` and `check` run: the tutorial's layer unless the options differ."""
    weights = layers.read_weights(graph)
    if weights and (not weights.dims or (weights.model and weights.model.kind != "gcn")):
        raise GcntraceError(
            f"{weights.name} holds no GCN. Trace it with: gcntrace fit --weights FILE --epochs 0"
        )
    if weights and weights.model:
        model = layers.applied_to(weights.model)
        model = model if model.last_activation == "softmax" else replace(model, classes=())
        return with_features_of(model, graph, weights.name), model, weights
    dims = weights.dims if weights else layers.widths() or (3,)
    bias = weights.bias if weights else (False,) * len(dims)
    last = layers.activation or "relu"
    model = Model("gcn", graph.feature_names, dims=dims, bias=bias, last_activation=last)
    model = layers.applied_to(model)
    if weights is None:
        init = 0.5 if layers.init is None else layers.init
        weights = Weights("--init", initial_weights(model, init, seed))
    require_shapes(model, weights)
    return graph, model, weights


def initial_weights(model: Model, init: str | float, seed: int) -> dict[str, Array]:
    """Every W one number, or drawn as Glorot and Bengio do. Biases start at 0."""
    try:
        number = None if init == "glorot" else float(init)
    except ValueError:
        number = math.nan
    if number is not None and not math.isfinite(number):
        raise GcntraceError(f"--init takes a number or glorot, not {quoted(str(init))}.")
    random = np.random.default_rng(seed) if number is None else None  # slow to import
    weights = {}
    for key, step in model.weights().items():
        if key[0] == "W" and random:
            bound = math.sqrt(6 / sum(step.shape))
            weights[key] = random.uniform(-bound, bound, step.shape)
        elif key not in SCALING_KEYS:
            weights[key] = np.full(step.shape, number if key[0] == "W" else 0.0)
    return weights


def require_shapes(model: Model, weights: Weights) -> None:
    before = f"X has {counted(len(model.features), 'column')}"
    for key, step in model.weights().items():
        if key in SCALING_KEYS:
            continue
        shape = weights.arrays[key].shape
        if shape != step.shape:
            hint = " It may be transposed." if shape[1] == step.shape[0] and key[0] == "W" else ""
            raise GcntraceError(
                f"shapes do not fit: {key} in {weights.name} is {_by(shape)}, but {before}, so it "
                f"must be {_by(step.shape)}.{hint}"
            )
        before = f"{key} is {_by(shape)}" if key[0] == "W" else before


def _by(shape: Sequence[int]) -> str:
    return "×".join(map(str, shape))


def with_features_of(model: Model, graph: Graph, name: str) -> Graph:
    """The graph with the features that a saved model knows, in the model's order."""
    if graph.feature_names == model.features:
        return graph
    position = {feature: j for j, feature in enumerate(graph.feature_names)}
    if lacking := [feature for feature in model.features if feature not in position]:
        has = listed(graph.feature_names) if graph.has_features else "no features (X = I)"
        raise GcntraceError(
            f"{name} needs features that this graph lacks: {listed(lacking)}. It has {has}. "
            + next(
                (x for x in graph.notes if "not features:" in x), "Name its table with --features."
            )
        )
    twin = graph.with_features([position[feature] for feature in model.features])
    if unused := sorted(set(position) - set(model.features)):
        twin.notes = [*graph.notes, f"{name} does not use the features {listed(unused)}."]
    return twin


def bind(graph: Graph, formula: Sequence[Step], inputs: Mapping[str, Array]) -> Values:
    """Values for the formula, once it is sure that the degrees have the roots it takes."""
    values = Values({**graph.inputs(), **inputs})
    steps = by_key(formula)
    if storage.stored(graph.adjacency).min(initial=0) < 0 and {"D_inv_sqrt", "D_inv"} & set(steps):
        with_loops = "D_tilde" in steps
        degrees = values[steps["D_tilde" if with_loops else "D"]].diagonal()
        rounding = 1e-12 * storage.largest(graph.adjacency)
        linked = storage.total(storage.entrywise(np.abs, graph.adjacency), 1)[:, 0] > 0
        for row in np.flatnonzero((degrees <= rounding) & linked)[:1].tolist():
            degree = degrees[row] if abs(degrees[row]) > rounding else 0
            place = graph.origin.negative_edges.get(row)
            raise GcntraceError(
                f"{f'{place}: ' if place else ''}negative weights give node "
                f"{quoted(graph.nodes[row])} a degree of {degree:g}{' in Ã' * with_loops}, and "
                "normalising needs a positive one. Make the weights positive, or leave them out "
                "with --columns SOURCE,TARGET."
            )
    return values


def default_k(graph: Graph, *, whole_powers: bool) -> tuple[int, list[str]]:
    """K = N as the method says, capped; and lower if whole powers of a sparse X would fill in."""
    size = len(graph.nodes)
    K = min(size, DEFAULT_K)
    if whole_powers and storage.is_sparse(graph.features) and not graph.has_features:
        step = storage.entrywise(np.abs, graph.adjacency) + graph.features
        power = step
        for k in range(1, K):
            if storage.product_size(step, power) > _FILL_IN:
                return k, [f"K = {k}, since with X = I higher powers of L fill in. -k sets it."]
            power = storage.product(step, power)
    return K, (
        [f"The Laplacian method takes K = N = {size}; the default stops at {K}. -k sets it."]
        if size > K
        else []
    )


def feature_notes(graph: Graph) -> list[str]:
    return [] if graph.has_features else ["No features, so X = I: each node is its own feature."]
