"""Giving a model's formula its numbers, and refusing those that do not fit."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import LEARNED, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations.entrywise import Inverse
from gcntrace.algebra.steps import Step, named_operands, walk, with_role
from gcntrace.algebra.storage import Array
from gcntrace.data.dataset import Dataset
from gcntrace.data.reading import Expected
from gcntrace.errors import GcntraceError, by, counted, listed, quoted
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import as_known, natural
from gcntrace.layers.base import Layer
from gcntrace.layers.gcn import Gcn
from gcntrace.models.initial import initial_weights
from gcntrace.models.model import Model
from gcntrace.models.options import ModelOptions, with_widths
from gcntrace.models.presets import FORMULA, GCN, LIST, Preset, of_listed
from gcntrace.weights.found import Weights

DEFAULT_WIDTH = 3  # the tutorial's


def read_weights(options: ModelOptions, graph: Dataset) -> Weights | None:
    if options.weights is None or isinstance(options.weights, Weights):
        return options.weights
    from gcntrace.weights import reading

    return reading.read(options, graph)


def forward_model(
    graph: Dataset, options: ModelOptions, seed: int
) -> tuple[Dataset, Model, Weights]:
    """The model that `forward` and `check` run: the tutorial's layer unless the options differ."""
    weights = read_weights(options, graph)
    if weights and weights.preset not in (GCN, LIST, FORMULA):
        raise GcntraceError(
            f"{weights.name} holds no GCN. Trace it with: gcntrace fit --weights FILE --epochs 0"
        )
    if weights and weights.model:
        model = options.applied_to(weights.model)
        if model.ending != "softmax":
            model = replace(model, classes=())
        return graph, model, weights
    preset, layers = _forward_layers(options, len(graph.feature_names), weights)
    model = Model(
        preset=preset,
        features=graph.feature_names,
        nodes=len(graph.nodes),
        layers=layers,
        convention=options.convention or (weights and weights.convention) or "paper",
    )
    if weights is None:
        init = 0.5 if options.init is None else options.init
        weights = Weights("--init", initial_weights(model, init, seed))
    require_shapes(model, weights, graph)
    return graph, model, weights


def _forward_layers(
    options: ModelOptions, features: int, weights: Weights | None
) -> tuple[Preset, tuple[Layer, ...]]:
    listed = options.listed()
    if weights:
        layers = weights.layers
    else:
        one = listed or tuple(Gcn(width) for width in options.widths() or [0])
        usual = None if options.init == "identity" else DEFAULT_WIDTH
        layers = with_widths(one * options.copies, features, usual=usual)
    if listed or (weights and weights.listed):
        return of_listed(layers), options.ended(layers)
    return GCN, options.activated(layers, ending=options.activation or "relu")


def require_shapes(model: Model, weights: Weights, graph: Graph) -> None:
    before = f"X has {counted(len(model.features), 'column')}"
    if not graph.has_features:
        before += " (it is I, for want of --features)"
    for step in model.parameters.values():
        if step.role not in LEARNED and step.key not in weights.arrays:
            continue  # it will be measured on X
        shape, is_matrix = weights.arrays[step.key].shape, step.role is Role.WEIGHT
        if shape != step.shape:
            hint = " It may be transposed." if is_matrix and shape[1] == step.shape[0] else ""
            # In a list, the matrix before it need not be the one that sets its rows.
            why = "in this model" if weights.listed else f"{before}, so"
            raise GcntraceError(
                f"shapes do not fit: {step.key} in {weights.name} is {by(shape)}, but {why} "
                f"it must be {by(step.shape)}.{hint}"
            )
        if is_matrix:
            before = f"{step.key} is {by(shape)}"


def saved_model(weights: Any) -> Expected | None:
    """Return what a saved model needs of the input, if `weights` names one."""
    path = weights[0] if isinstance(weights, list | tuple) and len(weights) == 1 else weights
    if not (isinstance(path, str | os.PathLike) and str(path).lower().endswith(".npz")):
        return None
    from gcntrace.weights import files

    contents = files.read(path, None)
    if not (model := contents.model):
        return None
    return Expected(
        name=contents.name,
        features=model.features,
        classes=model.classes,
        nodes=model.node_names,
        reading=model.reading,
    )


def in_node_order(weights: Weights, graph: Graph) -> Weights:
    """A saved model's rows for each node, in this graph's order."""
    model = weights.model
    if not (model and model.node_names) or model.node_names == graph.nodes:
        return weights
    nodes = set(graph.nodes)
    row_of = {as_known(node, nodes): row for row, node in enumerate(model.node_names)}
    if odd := sorted(row_of.keys() ^ nodes, key=natural):
        raise GcntraceError(
            f"{weights.name} has weights for each node, so it needs the same nodes, but these are "
            f"in only one of the two: {listed(odd)}. Run fit on this graph, without --weights."
        )
    rows = [row_of[node] for node in graph.nodes]
    arrays = {
        key: x[rows] if model.parameters[key].rows.is_nodes else x
        for key, x in weights.arrays.items()
    }
    return weights._replace(arrays=arrays, model=replace(model, node_names=graph.nodes))


def feature_notes(graph: Graph) -> list[str]:
    return [] if graph.has_features else ["No features, so X = I: each node is its own feature."]


def bind(graph: Dataset, formula: Sequence[Step], inputs: Mapping[str, Array]) -> Values:
    """Values for the formula, once it is sure that the degrees have the roots it takes."""
    values = Values({**graph.inputs(), **inputs})
    for step in with_role(walk(formula), *LEARNED):
        if step.key in inputs and inputs[step.key].shape != step.shape:
            raise _for_another_graph(step, inputs[step.key])
    if storage.stored(graph.adjacency).min(initial=0) < 0:
        inverted = [x.operands[0] for x in walk(formula) if isinstance(x.operation, Inverse)]
        for degrees in with_role(inverted, Role.DEGREES):
            _require_positive(degrees, graph, values)
    return values


def _for_another_graph(step: Step, weights: Array) -> GcntraceError:
    return GcntraceError(
        f"shapes do not fit: the model's {step.key} is {by(weights.shape)}, but on this graph it "
        f"must be {by(step.shape)}. Use a graph with as many nodes as the one it was trained on."
    )


def _require_positive(step: Step, graph: Dataset, values: Values) -> None:
    degrees = values[step].diagonal()
    summed = step.operands[0]
    sizes = storage.total(storage.entrywise(np.abs, values[summed]), 1)[:, 0]
    rounding = 1e-12 * storage.largest(values[summed])
    has_negative = sizes > degrees
    bad = np.flatnonzero((degrees <= rounding) & has_negative)
    if not len(bad):
        return
    row = int(bad[0])
    degree = degrees[row] if abs(degrees[row]) > rounding else 0
    place = graph.provenance.negative_edges.get(graph.nodes[row])
    links = with_role(named_operands(step), Role.LINKS)
    raise GcntraceError(
        (f"{place}: " if place else "")
        + f"negative weights give node {quoted(graph.nodes[row])} a degree of {degree:g}"
        + (f" in {links[0].key}" if links else "")
        + ", and normalising needs a positive one. Make the weights positive, or leave them out "
        "with --columns SOURCE,TARGET."
    )
