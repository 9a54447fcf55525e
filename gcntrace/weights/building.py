"""The model that `forward` and `check` run, with its weights."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import Any

from gcntrace.data.dataset import Dataset
from gcntrace.data.reading import Expected
from gcntrace.errors import GcntraceError, listed
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import as_known, natural
from gcntrace.models.inputs import initial_weights
from gcntrace.models.model import Model
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import FORMULA, GCN, LIST, Request, preset_for
from gcntrace.weights.binding import Weights, bind


def read_weights(options: ModelOptions, graph: Dataset) -> Weights | None:
    if options.weights is None or isinstance(options.weights, Weights):
        return options.weights
    from gcntrace.weights import reading

    return reading.read(options, graph)


def forward_model(
    graph: Dataset, options: ModelOptions, seed: int
) -> tuple[Dataset, Model, Weights]:
    """Return the model of `forward` and `check`: the tutorial's layer unless the options differ."""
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
    layers = options.layer_list()
    preset = weights.preset if weights else preset_for(layers) if layers else GCN
    model = preset.build(request_for(options, graph, weights))
    if weights is None:
        init = 0.5 if options.init is None else options.init
        weights = Weights("--init", initial_weights(model, init, seed))
    return graph, model, bind(model, weights, graph)


def request_for(options: ModelOptions, graph: Graph, weights: Weights | None) -> Request:
    """Return what to build a model from. Weights bring their layers and their convention."""
    if weights is None:
        return Request(options, graph)
    options = replace(options, convention=options.convention or weights.convention)
    return Request(options, graph, weights.layers)


def open_early(weights: Any) -> Any:
    """Return the `Contents` of a lone .npz, and any other weights as they are.

    Only an .npz can be a saved model, which says how to read the graph. Other files wait for the
    graph's encoding.
    """
    path = weights[0] if isinstance(weights, list | tuple) and len(weights) == 1 else weights
    if not (isinstance(path, str | os.PathLike) and str(path).lower().endswith(".npz")):
        return weights
    from gcntrace.weights import files

    return files.read(path)


def expected_by(weights: Any) -> Expected | None:
    """Return what a saved model needs of the input, if `open_early` found one."""
    model = getattr(weights, "model", None)
    if not isinstance(model, Model):
        return None
    return Expected(
        name=weights.name,
        features=model.features,
        classes=model.classes,
        nodes=model.node_names,
        reading=model.reading,
    )


def in_node_order(weights: Weights, graph: Graph) -> Weights:
    """Return a saved model's rows for each node, in this graph's order."""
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
