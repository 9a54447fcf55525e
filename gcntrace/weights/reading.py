"""`--weights`, read in the way that its contents and the other options call for."""

from __future__ import annotations

from itertools import chain, repeat

import numpy as np

from gcntrace.data.dataset import Dataset
from gcntrace.errors import GcntraceError, listed
from gcntrace.layers.activations import ACTIVATIONS
from gcntrace.layers.base import Weighted
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import GCN, LIST
from gcntrace.weights import files, formulas, guessing, keys, libraries, matching
from gcntrace.weights.binding import Weights


def read(options: ModelOptions, graph: Dataset) -> Weights:
    """Return `options.weights` under our own keys, with the layers that they are for."""
    contents = files.read(options.weights, graph.reading.encoding)
    if options.init is not None:
        raise GcntraceError("--weights and --init both set the weights. Give one.")
    layers = options.layer_list()
    _require_finite(contents)
    if model := contents.model:
        found = Weights(contents.name, contents.arrays, model, model.layers, model.preset)
        _require_saved_layers(options, found)
    elif options.formula is not None:
        found = formulas.match(contents, options, graph)
    elif layers:
        found = matching.match(contents, options, graph)
    else:
        found = guessing.guess(contents, graph, ACTIVATIONS[options.activation or "relu"]())
        found = _repeat(found, options, len(graph.feature_names))
    if (asked := options.widths()) and not layers and asked * options.copies != _widths(found):
        raise GcntraceError(
            f"--dims is {options.dims}, but the layers in {found.name} have widths "
            f"{','.join(map(str, _widths(found)))}. Drop --dims."
        )
    convention = libraries.convention_of(contents.arrays, found.layers)
    first, *others = (
        x._replace(files=contents.files, convention=convention) for x in (found, *found.others)
    )
    return first._replace(others=tuple(others))


def _require_finite(contents: files.Contents) -> None:
    for key, x in contents.arrays.items():
        if not (contents.model or (x.size and np.isfinite(x).all())):
            raise GcntraceError(f"{contents.name}: {key} is empty, or holds a NaN or an infinity.")


def _widths(weights: Weights) -> tuple[int, ...]:
    return tuple(layer.width for layer in weights.layers if isinstance(layer, Weighted))


def _repeat(weights: Weights, options: ModelOptions, features: int) -> Weights:
    """Return a plain GCN's weights for each copy, unless they are all the copies' already."""
    copies, length = options.copies, len(weights.layers)
    if copies > 1 and weights.preset is LIST:
        raise GcntraceError(f"{weights.name} is not a plain GCN. To repeat it, list its --layers.")
    if copies == 1 or length == len(options.widths() or [0]) * copies or weights.preset is not GCN:
        return weights
    matching.require_repeatable(weights.name, weights.layers, features)
    shifts = range(0, length * copies, length)
    first, *others = (
        x._replace(arrays=keys.copied(x.arrays, shifts), layers=x.layers * copies)
        for x in (weights, *weights.others)
        if x.preset is GCN
    )
    return first._replace(others=tuple(others))


def _require_saved_layers(options: ModelOptions, weights: Weights) -> None:
    layers = options.layer_list()
    if layers and options.formula is not None:
        if weights.layers[0].describe() == layers[0].describe():
            return
        raise GcntraceError(f"{weights.name} is a saved model of its own. Drop --formula.")
    if layers:
        own, given = options.ended(weights.layers), options.ended(layers * options.copies)
        stated = chain(options.stated() * options.copies, repeat(()))
        is_same = weights.preset is LIST and [x.name for x in own] == [x.name for x in given]
        if is_same and not any(map(matching.conflict, given, own, stated)):
            return
    elif options.copies == 1:
        return
    raise GcntraceError(
        f"{weights.name} is a saved model with layers of its own: "
        f"{listed([x.describe() for x in weights.layers], 12)}. "
        f"Drop {'--layers' if layers else '--repeat'}."
    )
