"""A live model as options for a trace, once it is sure that the trace gives its numbers."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import with_role
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer
from gcntrace.models.model import blocks_of
from gcntrace.models.options import ModelOptions
from gcntrace.readers.live import convolutions
from gcntrace.readers.live.data import EdgeIndex, data_of, is_data, is_module
from gcntrace.readers.live.recognising import Recognised, recognise
from gcntrace.readers.live.recording import Call, Recording, record
from gcntrace.readers.weights.found import Weights
from gcntrace.tracing.inputs import bind, forward_model, read_weights

NAME = "the model"
# Of a matrix's largest value, by the bits of the model's numbers: a few layers' rounding.
_TOLERANCES = {64: 1e-9, 32: 5e-5, 16: 3e-2}
_UNWEIGHTED = "The model does not use the edges' weights, so every edge weighs 1 here."
_OWN_LAYERS = (
    "No layers= or formula= says what was meant, so the model is held to its own layers. A missing "
    "or wrong layer then passes."
)
_OTHER_EDGES = "The model's layers are given other edges or weights than the graph's. A is theirs."


def needs_running(given: Any, options: ModelOptions, inputs: Any) -> bool:
    """Whether to learn the layers from a run. A plain GCN's keys say enough, as a list does."""
    if _is_stated(options) or not is_module(options.weights):
        return False
    if is_data(given) or inputs is not None:
        return True
    layers = [x for x in options.weights.modules() if hasattr(x, "propagate")]
    plain = [x for x in layers if type(x).__name__ == "GCNConv"]
    in_plain = sum(len(x.state_dict()) for x in plain)
    has_pyg_layers = any(type(x).__module__.startswith("torch_geometric.") for x in layers)
    return has_pyg_layers and (plain != layers or in_plain < len(options.weights.state_dict()))


def _is_stated(options: ModelOptions) -> bool:
    return bool(options.listed() or options.dims or options.activation or options.last_activation)


def run(given: Any, graph: Graph, model: Any, inputs: Any) -> Recording:
    return record(model, given if is_data(given) else data_of(graph, model), inputs)


def _with_layers(options: ModelOptions, found: Recognised) -> ModelOptions:
    if options.init is not None or options.repeat is not None:
        raise GcntraceError("a live model brings its own layers and weights. Drop init and repeat.")
    weights = Weights(NAME, found.arrays, listed=found.layers)
    return replace(options, weights=weights, convention=options.convention or "pyg")


def meant(graph: Graph, options: ModelOptions, recording: Recording) -> tuple[Graph, ModelOptions]:
    """What to check a model against: the layers stated, else those it calls, else its keys'."""
    graph = _noted(graph, recording)
    options = replace(options, convention=options.convention or "pyg")
    try:
        found = recognise(recording)
    except GcntraceError:  # such as layers written by hand, which are what there is to check
        return graph, options
    if not _is_stated(options):
        graph.notes.append(_OWN_LAYERS)
        return graph, _with_layers(options, found)
    if options.layers is None:
        return graph, options
    listed = blocks_of((options.listed() or ()) * options.copies)
    theirs = blocks_of(found.layers)
    if list(map(_with_parameters, listed)) == list(map(_with_parameters, theirs)):
        return graph, replace(options, weights=found.arrays)  # in the order of the calls
    try:
        read_weights(options, graph)
    except GcntraceError as error:
        raise _other_layer(listed, theirs, found) from error
    return graph, options


def _with_parameters(block: Sequence[Layer]) -> list[str]:
    return [layer.name for layer in block if layer.opens_block or layer.letters()]


def _other_layer(
    listed: list[list[Layer]], theirs: list[list[Layer]], found: Recognised
) -> GcntraceError:
    pairs = enumerate(zip_longest(listed, theirs, fillvalue=()))
    number = next(k for k, (a, b) in pairs if _with_parameters(a) != _with_parameters(b))
    ours = ", ".join(x.name for block in listed[number : number + 1] for x in block) or "nothing"
    calls = ", then ".join(x.where for block in found.blocks[number : number + 1] for x in block)
    return GcntraceError(
        f"the model departs from the list in layer {number + 1}: the list has {ours}, and the "
        f"model has {calls or 'nothing'}, so its weights do not fit. It runs: "
        f"{','.join(layer.describe() for layer in found.layers)}"
    )


def _noted(graph: Graph, recording: Recording) -> Graph:
    twin = copy.copy(graph)
    twin.notes = [*graph.notes, *recording.notes]
    return twin


def traced(graph: Graph, options: ModelOptions, recording: Recording) -> tuple[Graph, ModelOptions]:
    """The graph that the model really ran on, and options whose trace ends in its output."""
    found = recognise(recording)
    graph, options = _noted(graph, recording), _with_layers(options, found)
    tolerance = tolerance_of(recording)
    failures = []
    for candidate in _graphs(_with_features(graph, found.features), found):
        failure = _first_failure(candidate, options, found, tolerance)
        if not failure:
            return candidate, options
        failures.append(failure)
    raise GcntraceError(max(failures)[1])


def _with_features(graph: Graph, features: Array) -> Graph:
    """With the x that the model was given, which has its precision."""
    is_same = graph.features.shape == features.shape
    if is_same and not storage.largest_gap(graph.features, features):
        return graph
    return graph.with_matrices(features=features)


def _graphs(graph: Graph, found: Recognised) -> Iterator[Graph]:
    """The graph as it was given, then as the model may have changed it."""
    yield graph
    if not storage.is_binary(graph.adjacency):
        unweighted = storage.entrywise(lambda x: np.not_equal(x, 0).astype(float), graph.adjacency)
        yield graph.with_matrices(adjacency=unweighted, note=_UNWEIGHTED)
    layers = [call for block in found.blocks for call in block if call.module is not None]
    if layers:
        call = next((x for x in layers if x.argument(2, "edge_weight") is not None), layers[0])
        edges, weights = call.argument(1, "edge_index"), call.argument(2, "edge_weight")
        if not (isinstance(edges, Call) or isinstance(weights, Call)):
            given = EdgeIndex.of(edges, weights if hasattr(weights, "numel") else None)
            theirs = given.graph(len(graph.nodes), None).adjacency
            yield graph.with_matrices(adjacency=theirs, note=_OTHER_EDGES)


def _first_failure(
    graph: Graph, options: ModelOptions, found: Recognised, tolerance: float
) -> tuple[int, str] | None:
    """The number of the first block that gives other numbers than the model's, and a message."""
    _, model, weights = forward_model(graph, options, seed=0)
    formula = model.formula(graph.node_axis)
    values = bind(graph, formula, weights.arrays)
    for H in with_role(formula, Role.HIDDEN):
        assert H.layer is not None
        calls = found.blocks[H.layer]
        if not is_close(values[H], calls[-1].result, tolerance):
            theirs = ", then ".join(convolutions.described(x.module, x.where) for x in calls)
            ours = ", ".join(layer.describe() for layer in model.blocks[H.layer])
            return H.layer, (
                f"{theirs} gives other numbers than gcntrace's {ours} does, so it cannot trace "
                "this model. An option, repeated edges or a change to the graph would do that. "
                "gcntrace.check, given the same, looks for the cause."
            )
        values.keep_only([H, *with_role(formula, Role.MIXER, Role.HIDDEN)])
    return None


def tolerance_of(recording: Recording) -> float:
    return _TOLERANCES[8 * recording.output.element_size()]


def is_close(ours: Value, theirs: Array | None, tolerance: float) -> bool:
    if theirs is None or theirs.shape != ours.shape:
        return False
    return storage.largest_gap(ours, theirs) <= tolerance * storage.largest(ours)
