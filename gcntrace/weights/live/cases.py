"""A live model as a graph and options, for a trace that ends in its output or for a check."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.steps import with_role
from gcntrace.algebra.storage import Array, Value
from gcntrace.data.dataset import Dataset
from gcntrace.data.pyg import EdgeIndex, as_array, as_tensor, data_of, is_data
from gcntrace.errors import GcntraceError
from gcntrace.layers.activations import Activation
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.gin import Gin
from gcntrace.layers.operators import Operators
from gcntrace.models.inputs import values_for
from gcntrace.models.model import blocks_of
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import LIST
from gcntrace.weights import reading
from gcntrace.weights.binding import Weights
from gcntrace.weights.building import forward_model
from gcntrace.weights.keys import parameters_of
from gcntrace.weights.live import convolutions, repeats
from gcntrace.weights.live.recognising import Recognised, recognise
from gcntrace.weights.live.recording import Call, Recording, record

NAME = "the model"
_STATING = "layers", "formula", "dims", "repeat", "init", "activation", "last_activation"
_UNWEIGHTED = "The model does not use the edges' weights, so every edge weighs 1 here."
_OWN_LAYERS = (
    "No layers= or formula= says what was meant, so the model is held to its own layers. A missing "
    "or wrong layer then passes."
)
_OTHER_EDGES = "The model's layers are given other edges or weights than the graph's. A is theirs."


class Case(NamedTuple):
    """One reading of what the model ran on. The options hold its weights."""

    graph: Dataset
    options: ModelOptions


def case_to_trace(given: Any, graph: Dataset, options: ModelOptions, inputs: Any) -> Case:
    """Return what to trace so as to end in the model's output, or refuse the model."""
    model = options.weights
    data = given if is_data(given) else data_of(graph, model)
    listings = EdgeIndex.all_of(data)  # before the run, which may edit them
    try:
        recording = record(model, data, inputs)
    except GcntraceError:
        for name, matrix in _matrices(graph, options) if inputs is None else ():
            with suppress(GcntraceError):
                recording = record(model, data, (data.x, as_tensor(matrix, model)))
                recording.notes.append(f"The model was called as model(x, {name}).")
                return _agreeing(given, graph, options, recording, [])
        raise
    listings.append(listings[0]._replace(weights=None, note=_UNWEIGHTED))
    return _agreeing(given, graph, options, recording, listings)


def _matrices(graph: Dataset, options: ModelOptions) -> Iterator[tuple[str, Value]]:
    """Return what a model that is written by hand may take in the place of an edge_index."""
    A_hat = Operators(graph.node_axis, options.convention or "paper").A_hat
    yield "Â", Values(graph.inputs())[A_hat]
    yield "A", graph.adjacency


def _agreeing(
    given: Any,
    graph: Dataset,
    options: ModelOptions,
    recording: Recording,
    listings: list[EdgeIndex],
) -> Case:
    """Return the first reading that gives the model's numbers, or say why none does."""
    found, refusal = None, None
    try:
        found = recognise(recording)
    except GcntraceError as error:  # its keys may still give its output
        refusal = error
    if found:
        graph, listings = _with_features(graph, found.features), listings + _listings_of(found)
    own = found if found and _describes(options, found.layers) else None
    if own and isinstance(own.layers[-1], Gcn) and not is_data(given):
        options = replace(options, last_activation="none")  # a last Z, as from its state dict
    failures = []
    try:
        weights = _own_weights(own) if own else _stated_weights(graph, options, found)
        usual = ["pyg"] if recording.has_graph_layers else ["paper", "pyg"]
        for convention in [options.convention] if options.convention else usual:
            settings = replace(options, convention=convention)
            for case in _cases(graph, settings, weights, listings, recording.notes):
                if not (failure := _first_failure(case, recording, own)):
                    return case
                failures.append(failure)
    except GcntraceError:
        if own or options.layer_list():
            raise
    if own:
        raise GcntraceError(max(failures)[1])
    if refusal and not options.layer_list():
        raise refusal
    runs = f"It runs: {_listed(found.layers)}. Drop that to trace it as it is. " if found else ""
    raise GcntraceError(
        f"with {' and '.join(_stated(options))}, the trace would not end in the model's output. "
        f"{runs}gcntrace.check, given the same, looks for the cause. To trace other layers with "
        "its weights, give weights=model.state_dict()."
    )


def cases_to_check(
    given: Any, graph: Dataset, options: ModelOptions, inputs: Any, *, has_output: bool
) -> tuple[list[Case], Recording | None]:
    """Return what to check a model against: the layers stated, else called, else its keys'."""
    listings = EdgeIndex.all_of(given) if is_data(given) else []
    try:
        data = given if is_data(given) else data_of(graph, options.weights)
        recording = record(options.weights, data, inputs)
    except GcntraceError:
        if has_output and inputs is None:  # the caller ran it, so its weights are all we need
            return [Case(graph, options)], None
        raise
    found, notes = None, recording.notes
    with suppress(GcntraceError):  # such as layers written by hand: they are what is checked
        found = recognise(recording)
    if found and not _stated(options):
        weights, notes = _own_weights(found), [*notes, _OWN_LAYERS]
    else:
        weights = _stated_weights(graph, options, found)
    if recording.has_graph_layers or not has_output:
        options = replace(options, convention=options.convention or "pyg")
    return list(_cases(graph, options, weights, listings, notes)), recording


def _stated(options: ModelOptions) -> list[str]:
    return [f"{name}=" for name in _STATING if getattr(options, name) is not None]


def _describes(options: ModelOptions, layers: Sequence[Layer]) -> bool:
    """Return whether the options list no layers, and all that they say is true of these."""
    *hidden, last = layers
    widths = tuple(x.columns for x in layers if isinstance(x, Weighted))
    return (
        not (options.layer_list() or options.repeat or options.init is not None)
        and options.widths() in (None, widths)
        and all(options.activation in (None, x.name) for x in hidden if isinstance(x, Activation))
        and options.last_activation in (None, last.name if isinstance(last, Activation) else "none")
    )


def _own_weights(found: Recognised) -> Weights:
    return Weights(NAME, found.arrays, layers=found.layers, preset=LIST)


def _stated_weights(graph: Dataset, options: ModelOptions, found: Recognised | None) -> Weights:
    """Return the weights in the order of the calls if the layers match, else by their keys."""
    if not found or options.layers is None:
        return reading.read(options, graph)
    stated = blocks_of((options.layer_list() or ()) * options.copies)
    theirs = blocks_of(found.layers)
    if list(map(_with_parameters, stated)) != list(map(_with_parameters, theirs)):
        try:
            return reading.read(options, graph)
        except GcntraceError as error:
            raise _other_layer(stated, theirs, found) from error
    weights = reading.read(replace(options, weights=found.arrays), graph)
    # GIN's eps is a weight too, but no matrix holds it.
    gins = (x for x in found.layers if isinstance(x, Gin))
    layers = list(weights.layers)
    for place, typed in enumerate(options.stated() * options.copies):
        if isinstance(layers[place], Gin) and (gin := next(gins)) and not typed:
            layers[place] = gin
    return weights._replace(layers=tuple(layers))


def _with_parameters(block: Sequence[Layer]) -> list[str]:
    return [layer.name for layer in block if layer.opens_block or parameters_of(layer)]


def _other_layer(
    stated: list[list[Layer]], theirs: list[list[Layer]], found: Recognised
) -> GcntraceError:
    pairs = enumerate(zip_longest(stated, theirs, fillvalue=()))
    number = next(k for k, (a, b) in pairs if _with_parameters(a) != _with_parameters(b))
    ours = ", ".join(x.name for block in stated[number : number + 1] for x in block) or "nothing"
    calls = ", then ".join(x.where for block in found.blocks[number : number + 1] for x in block)
    return GcntraceError(
        f"the model departs from the list in layer {number + 1}: the list has {ours}, and the "
        f"model has {calls or 'nothing'}, so its weights do not fit. It runs: "
        f"{_listed(found.layers)}"
    )


def _listed(layers: Iterable[Layer]) -> str:
    return ",".join(layer.describe() for layer in layers)


def _with_features(graph: Dataset, features: Array) -> Dataset:
    """Return the graph with the x that the model was given, which has its precision."""
    is_same = graph.features.shape == features.shape
    if is_same and not storage.largest_gap(graph.features, features):
        return graph
    return graph.with_matrices(features=features)


def _listings_of(found: Recognised) -> list[EdgeIndex]:
    """Return the edges that its layers were given, which the model may have changed."""
    layers = [call for block in found.blocks for call in block if call.module is not None]
    if not layers:
        return []
    call = next((x for x in layers if x.argument(2, "edge_weight") is not None), layers[0])
    edges, weights = call.argument(1, "edge_index"), call.argument(2, "edge_weight")
    if isinstance(edges, Call) or isinstance(weights, Call):
        return []
    listing = EdgeIndex.of(edges, weights if hasattr(weights, "numel") else None)
    return [listing._replace(note=_OTHER_EDGES)]


def _cases(
    graph: Dataset,
    options: ModelOptions,
    weights: Weights,
    listings: Sequence[EdgeIndex],
    notes: Sequence[str],
) -> Iterator[Case]:
    """Return the graph as it was read, then each listing of edges that PyG takes for another."""
    twin = copy.copy(graph)
    twin.notes = [*graph.notes, *notes]
    yield Case(twin, replace(options, weights=weights))
    for listing in listings:
        theirs, uncounted = listing.as_run(len(graph.nodes))
        has_repeats = bool(storage.largest(uncounted))
        if has_repeats or storage.largest_gap(theirs.adjacency, graph.adjacency):
            twin = graph.with_matrices(adjacency=theirs.adjacency)
            kept = [x for x in graph.notes if x != listings[0].note]
            twin.notes = list(dict.fromkeys([*kept, *theirs.notes, *notes]))
            counted = repeats.counting(weights, uncounted) if has_repeats else weights
            yield Case(twin, replace(options, weights=counted))


def _first_failure(
    case: Case, recording: Recording, own: Recognised | None
) -> tuple[int, str] | None:
    """Return how many blocks give the model's numbers, and a message unless all do."""
    graph, model, weights = forward_model(*case, seed=0)
    formula = model.formula(graph.node_axis)
    values = values_for(graph, formula, weights.arrays)
    for H in with_role(formula, Role.HIDDEN):
        assert H.layer is not None
        ours = values[H]
        if own and not is_close(ours, own.blocks[H.layer][-1].result, recording.tolerance):
            calls = (convolutions.described(x.module, x.where) for x in own.blocks[H.layer])
            return H.layer, (
                f"{', then '.join(calls)} gives other numbers than gcntrace's "
                f"{_listed(model.blocks[H.layer])} does under the {model.convention} convention, "
                "so it cannot trace this model. An option, a hook, an edit in place or a change "
                "to the graph would do that. gcntrace.check, given the same, looks for the cause."
            )
        values.keep_only([H, *with_role(formula, Role.MIXER, Role.HIDDEN)])
    output = as_array(recording.output)
    if is_close(
        values[formula[-1]], output[:, None] if output.ndim == 1 else output, recording.tolerance
    ):
        return None
    return len(model.blocks), (
        "the model changes its last layer's result before it returns it, as by an edit in place "
        "or through a view, so gcntrace cannot trace this model."
    )


def is_close(ours: Value, theirs: Array | None, tolerance: float) -> bool:
    if theirs is None or theirs.shape != ours.shape:
        return False
    return storage.largest_gap(ours, theirs) <= tolerance * storage.largest(ours) < math.inf
