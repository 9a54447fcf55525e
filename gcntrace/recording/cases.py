"""A live model as a graph and options, which hold its weights for the layers that were meant."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

from gcntrace.algebra.storage import Array
from gcntrace.data.dataset import Dataset
from gcntrace.data.pyg import as_array, is_data
from gcntrace.errors import GcntraceError, by
from gcntrace.layers.base import Layer
from gcntrace.layers.gin import Gin
from gcntrace.models.model import blocks_of
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import LIST
from gcntrace.recording import repeats
from gcntrace.recording.layers import Part, in_blocks
from gcntrace.recording.readings import Reading, Run
from gcntrace.recording.running import module_of
from gcntrace.recording.stages import arrange, find_stages, own_shares
from gcntrace.weights import reading
from gcntrace.weights.binding import Weights
from gcntrace.weights.building import forward_model
from gcntrace.weights.keys import Arrays, by_key, parameters_of

NAME = "the model"
_OWN_LAYERS = (
    "The model is compared only with its own layers, so a missing or wrong layer would pass. Say "
    "what you meant with layers= or formula=."
)
_AS_USED = "The weights are read as the code uses them, so a transposed square W goes unnoticed."
_STATING = "layers", "formula", "dims", "repeat", "init", "activation", "last_activation"


class Case(NamedTuple):
    """It is one reading of what the model ran on. The options hold its weights."""

    graph: Dataset
    options: ModelOptions


def case_of(found: Reading, options: ModelOptions, weights: Weights) -> Case:
    if found.uncounted is not None:
        weights = repeats.with_counts(weights, found.uncounted)
    return Case(found.graph, replace(options, weights=weights, convention=found.convention))


def cases_to_check(
    given: Any, graph: Dataset, options: ModelOptions, inputs: Any, *, has_output: bool
) -> tuple[list[Case], Run | None]:
    """Return what to check a model against: the layers stated, else its own, else its keys'."""
    convention = options.convention or ("pyg" if is_data(given) else None)
    try:
        run = Run(given, graph, options, inputs)
    except GcntraceError:
        if has_output and inputs is None:  # the caller ran it, so its weights are all we need
            model = module_of(options.weights)
            if is_data(given) and given.x is not None:
                graph = graph.with_matrices(features=as_array(given.x))
            return [Case(graph, replace(options, weights=model, convention=convention))], None
        raise
    if run.recording.has_graph_layers or not (has_output or run.recording.is_on_matrix):
        convention = convention or "pyg"
    if run.own and not stated(options):
        run.graph.notes.append(_OWN_LAYERS)
        candidates = [own_weights(run.own)]
    else:
        candidates = weights_for(run, options)
    return [
        case_of(found, options, weights)
        for weights in candidates
        for found in run.as_meant(convention or weights.convention or "paper")
    ], run


def stated(options: ModelOptions) -> list[str]:
    """Return the arguments that say what the model is."""
    return [f"{name}=" for name in _STATING if getattr(options, name) is not None]


def own_weights(parts: Sequence[Part]) -> Weights:
    layers = tuple(part.layer for part in parts)
    return Weights(NAME, by_key(layers, (x.matrices for x in parts)), layers=layers, preset=LIST)


def weights_for(run: Run, options: ModelOptions) -> list[Weights]:
    """Return the readings of its weights that fill the stated layers, the likeliest first."""
    meant = (options.layer_list() or ()) * options.copies
    own = run.own or []
    if any(part.call for part in own) and options.layers and not _first_other_layer(meant, own):
        return [_as_weights(own_weights(own).arrays, run, options)]
    found: list[Weights] = []
    stages = find_stages(run.steps) if meant else []
    for arrays in arrange(stages, meant, run.steps) if meant else ():
        with suppress(GcntraceError):
            weights = _as_weights(arrays, run, options)._replace(notes=(_AS_USED,))
            forward_model(run.graph, replace(options, weights=weights), seed=0)
            found.append(weights)
    try:
        weights = reading.read(replace(options, weights=run.recording.calls[0].module), run.graph)
        forward_model(run.graph, replace(options, weights=weights), seed=0)
    except GcntraceError as error:
        if found:
            return found
        if options.layers and own and (departure := _first_other_layer(meant, own)):
            raise GcntraceError(departure) from error
        if not meant:
            raise
        shapes = [" and ".join(by(W.shape) for _, W in x.matrices) for x in stages]
        names = " and ".join(stated(options))
        raise GcntraceError(
            f"the model's weights do not fit {names}. Their shapes, layer by layer: "
            f"{'; '.join(shapes) or 'none'}. To see its steps, call gcntrace.forward without "
            f"{names}."
        ) from error
    return [*found, weights]


def _as_weights(arrays: Arrays | list[Array], run: Run, options: ModelOptions) -> Weights:
    """Return the arrays as weights. GIN's eps is one too, but no matrix holds it."""
    weights = reading.read(replace(options, weights=arrays), run.graph)
    layers, shares = list(weights.layers), own_shares(run.steps)
    for place, typed in enumerate(options.stated() * options.copies):
        if isinstance(layers[place], Gin) and (share := next(shares, 1)) != 1 and not typed:
            layers[place] = Gin(share - 1)
    return weights._replace(name=NAME, layers=tuple(layers), notes=())


def _first_other_layer(meant: Sequence[Layer], own: Sequence[Part]) -> str:
    """Say where the model's layers first have other parameters than those that were meant."""
    for number, (ours, parts) in enumerate(
        zip_longest(blocks_of(meant), in_blocks(own), fillvalue=()), 1
    ):
        if _with_parameters(ours) != _with_parameters([x.layer for x in parts]):
            names = (x.call.label if x.call else x.layer.name for x in parts)
            return (
                f"the model differs from layers= in layer {number}: the list has "
                f"{', '.join(x.name for x in ours) or 'nothing'}, and the model has "
                f"{', then '.join(names) or 'nothing'}, so its weights do not fit. It runs: "
                f"{','.join(x.layer.describe() for x in own)}"
            )
    return ""


def _with_parameters(block: Sequence[Layer]) -> list[str]:
    return [layer.name for layer in block if layer.opens_block or parameters_of(layer)]
