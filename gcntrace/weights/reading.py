"""`--weights`, read in the way that its contents and the other options call for."""

from __future__ import annotations

from itertools import chain, repeat

from gcntrace.data.dataset import Dataset
from gcntrace.errors import GcntraceError, listed
from gcntrace.layers.activations import ACTIVATIONS
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import GCN, LIST
from gcntrace.weights import files, filling, formulas, groups, inferring, plain
from gcntrace.weights.found import Weights


def read(options: ModelOptions, graph: Dataset) -> Weights:
    contents = files.read(options.weights, graph.reading.encoding)
    if options.init is not None:
        raise GcntraceError("--weights and --init both set the weights. Give one.")
    features, layers = len(graph.feature_names), options.listed()
    if contents.model:
        found = Weights(contents.name, contents.arrays, contents.model)
        _require_saved_layers(options, found)
    elif options.formula is not None:
        found = formulas.fill(contents, options, graph)
    elif layers:
        found = filling.fill(contents, layers, features, options.copies, options.stated())
    else:
        found = _repeated(_without_list(contents, options, features), options, features)
    if (widths := options.widths()) and not layers and widths * options.copies != found.widths:
        raise GcntraceError(
            f"--dims is {options.dims}, but the layers in {found.name} have widths "
            f"{','.join(map(str, found.widths))}. Drop --dims."
        )
    convention = groups.convention(contents.arrays, found.layers)
    first, *others = (
        x._replace(files=contents.files, convention=convention) for x in (found, *found.others)
    )
    return first._replace(others=tuple(others))


def _without_list(contents: files.Contents, options: ModelOptions, features: int) -> Weights:
    files.require_finite(contents)
    if plain.are_ours(contents):
        return plain.read(contents)
    return inferring.read(contents, features, ACTIVATIONS[options.activation or "relu"]())


def _repeated(weights: Weights, options: ModelOptions, features: int) -> Weights:
    """A plain GCN's weights for each copy, unless they are those of all the copies already."""
    if weights.listed and options.copies > 1:
        raise GcntraceError(f"{weights.name} is no plain GCN. To repeat it, list its --layers.")
    layers = len(weights.widths)
    holds_all = options.copies == 1 or layers == len(options.widths() or [0]) * options.copies
    if holds_all or weights.preset is not GCN:
        return weights
    filling.require_repeatable(weights.name, weights.layers, features)
    shifts = [layers * copy for copy in range(options.copies)]
    plain_others = [x for x in weights.others if not x.listed]
    others = tuple(x._replace(arrays=filling.copied(x.arrays, shifts)) for x in plain_others)
    return weights._replace(arrays=filling.copied(weights.arrays, shifts), others=others)


def _require_saved_layers(options: ModelOptions, weights: Weights) -> None:
    layers = options.listed()
    if layers and options.formula is not None:
        if weights.layers[0].describe() == layers[0].describe():
            return
        raise GcntraceError(f"{weights.name} is a saved model of its own. Drop --formula.")
    if layers:
        own, given = options.ended(weights.layers), options.ended(layers * options.copies)
        stated = chain(options.stated() * options.copies, repeat(()))
        is_same = weights.preset is LIST and [x.name for x in own] == [x.name for x in given]
        if is_same and not any(map(filling.conflict, given, own, stated)):
            return
    elif options.copies == 1:
        return
    raise GcntraceError(
        f"{weights.name} is a saved model with layers of its own: "
        f"{listed([x.describe() for x in weights.layers], 12)}. "
        f"Drop {'--layers' if layers else '--repeat'}."
    )
