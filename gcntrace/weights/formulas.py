"""Finding a typed formula's arrays: by our keys, by their order, or among a model's own keys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, product

import numpy as np

from gcntrace.errors import GcntraceError, counted, listed
from gcntrace.formula.layer import Formula
from gcntrace.formula.vocabulary import PARAMETER, parameter_key
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import natural
from gcntrace.layers.base import Layer
from gcntrace.models.inputs import initial_weights
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import FORMULA
from gcntrace.weights.binding import Weights, bind
from gcntrace.weights.files import Contents
from gcntrace.weights.keys import Arrays, build_model, is_own_key
from gcntrace.weights.libraries import LINEAR_WEIGHT, family_of

_BIAS = re.compile(r"(.*\.)?(b\d*|bias)")
_MOST_GUESSES = 8  # matrices that are tried both ways round


def match(contents: Contents, options: ModelOptions, graph: Graph) -> Weights:
    """Return the weights of `--formula`. If they are one copy's, every copy shares them."""
    matcher, arrays = _Matcher(contents, options, graph), contents.arrays
    if not contents.are_named:
        return matcher.by_order()
    keys = {
        parameter_key(x, 0, is_repeated=False) if PARAMETER.fullmatch(x) else x: array
        for x, array in arrays.items()
    }
    if all(map(is_own_key, arrays)) or keys.keys() <= {*matcher.keys(matcher.tree.parameters)}:
        return matcher.by_keys(keys)
    return matcher.by_names()


def _shifted(key: str, runs: int) -> str:
    return re.sub("[0-9]+", lambda number: str(int(number[0]) + runs), key, count=1)


class _Matcher:
    def __init__(self, contents: Contents, options: ModelOptions, graph: Graph) -> None:
        self.name, self.arrays, self.graph = contents.name, contents.arrays, graph
        self.are_ordered = contents.are_ordered
        self.biases = [key for key, x in self.arrays.items() if _BIAS.fullmatch(key) or x.ndim == 1]
        self.matrices = [key for key in self.arrays if key not in self.biases]

        layers, copies = options.layer_list() or (), options.copies
        runs = [layer for layer in layers if isinstance(layer, Formula)]
        self.tree, self.shifts = runs[0].tree, [0]
        if not self.tree.parameters:
            raise GcntraceError(f"the formula has no W or b to take {self.name}. Drop --weights.")
        loaded = len(self.matrices) // max(len(self.tree.weights), 1)
        if loaded == len(runs):
            self.shifts = [copy * len(runs) for copy in range(copies)]
        elif loaded > 1 and self.tree.has_input and not (options.dims or options.repeat):
            layers, copies = replace(options, repeat=loaded).layer_list() or (), loaded
        self.layers, self.runs = layers * copies, len(runs) * copies // len(self.shifts)
        self.first = next(layer for layer in layers if isinstance(layer, Formula))

    def keys(self, names: Sequence[str]) -> list[str]:
        """Return the keys that the file must fill, for these names in every run."""
        return [self.first.key(name, number) for number in range(self.runs) for name in names]

    def by_order(self) -> Weights:
        """Give out W before V. A flat row after a matrix is that layer's bias."""
        everything = self.keys(self.tree.parameters)
        if len(self.matrices) == len(everything) and not self.biases:  # each bias is a 1×F matrix
            return self.by_keys(dict(zip(everything, self.arrays.values(), strict=True)))
        sources = self.pair(self.matrices)
        return self.by_keys({key: self.arrays[x] for key, x in sources.items()})

    def by_names(self) -> Weights:
        """Give out the matrices in the model's order, in the one layout that `bind` accepts."""
        sources = self.pair(self.in_order(self.matrices))
        fitting, problems = [], []
        for transposed in self.layouts(sources):
            given = {key: self.arrays[x] for key, x in sources.items()}
            given |= {key: given[key].T for key in transposed}
            try:
                fitting.append((self.by_keys(given), transposed))
            except GcntraceError as problem:
                problems.append(problem)
        if not fitting:
            raise problems[0]
        if len(fitting) > 1:
            keys = self.keys(self.tree.weights)
            raise GcntraceError(
                f"the matrices in {self.name} fit the formula in more than one way, as in×out and "
                f"as out×in. Give them in×out, under the keys {listed(keys)}."
            )
        weights, transposed = fitting[0]
        pairs = [f"{k} = {x}{' transposed' if k in transposed else ''}" for k, x in sources.items()]
        note, shapes = f"{self.name}: {listed(pairs, 12)}.", weights.arrays
        V = next((key for key in sources if key[0] == "V" and f"W{key[1:]}" in sources), None)
        if V and shapes[V].shape == shapes[f"W{V[1:]}"].shape:
            note += " W and V have one shape, so only their order in the file tells them apart."
        return weights._replace(notes=(note,))

    def layouts(self, sources: dict[str, str]) -> list[set[str]]:
        """Return each set of keys whose matrices may need transposing, the likeliest first."""
        matrices = [key for key in sources if key[0] != "b"]
        unsure = [key for key in matrices if not LINEAR_WEIGHT.fullmatch(sources[key])]
        as_stored = self.keys(sorted(self.tree.out_by_in))  # H W^T takes W out×in
        sure = set(matrices) - {*unsure, *as_stored}
        if len(unsure) > _MOST_GUESSES:
            return [sure, sure | set(unsure)]
        choices = product((False, True), repeat=len(unsure))
        return [sure | set(compress(unsure, choice)) for choice in choices]

    def pair(self, matrices: list[str]) -> dict[str, str]:
        """Return the source of each key, from the matrices in this order and from any biases."""
        groups = [(self.keys(self.tree.weights), matrices, "matrix", "matrices")]
        if self.biases:
            keys = self.keys([name for name in self.tree.parameters if name[0] == "b"])
            groups.append((keys, self.in_order(self.biases), "bias", "biases"))
        sources: dict[str, str] = {}
        for keys, found, noun, plural in groups:
            if len(found) != len(keys):
                raise GcntraceError(
                    f"{self.name} has {counted(len(found), noun, plural)}, but the formula takes "
                    f"{listed(keys) or 'none'}. Make the two agree, or name each by its key."
                )
            sources.update(zip(keys, found, strict=True))
        return sources

    def in_order(self, keys: list[str]) -> list[str]:
        """Return the keys as the file lists them, unless it keeps no order or they are numbered."""
        is_one_family = len(set(map(family_of, keys))) == 1
        return keys if self.are_ordered and not is_one_family else sorted(keys, key=natural)

    def by_keys(self, given: Arrays) -> Weights:
        given = {
            _shifted(key, shift): np.atleast_2d(x)
            for shift in self.shifts
            for key, x in given.items()
        }
        model = build_model(tuple(self.resize(given)), self.graph)
        if left := [key for key in given if key not in model.parameters]:
            raise GcntraceError(
                f"{self.name} has {listed(left)}, but the formula takes only "
                f"{listed(model.parameters)}. Add them to it, or leave them out."
            )
        arrays = initial_weights(model, 0, seed=0) | given  # a bias that is left out is 0
        unsure = dict.fromkeys(k for k, x in given.items() if k[0] == "b" and x.shape[1:] == (1,))
        weights = Weights(self.name, arrays, layers=model.layers, preset=FORMULA, unsure=unsure)
        return bind(model, weights, self.graph)

    def resize(self, given: Arrays) -> Iterator[Layer]:
        """Yield the layers, each run of the formula with the widths of its matrices."""
        number, tree = 0, self.tree
        for layer in self.layers:
            if not isinstance(layer, Formula):
                yield layer
                continue
            keys = {name: layer.key(name, number) for name in tree.weights}
            if missing := [key for key in keys.values() if key not in given]:
                raise GcntraceError(f"{self.name} lacks {listed(missing)}. It has {listed(given)}.")
            sized = layer.with_widths(
                {x: given[key].shape[0 if x in tree.out_by_in else -1] for x, key in keys.items()}
            )
            if layer.dims not in ("", sized.dims):
                raise GcntraceError(
                    f"--dims asks for {layer.dims} columns, but {self.name} has {sized.dims}. "
                    "Drop --dims."
                )
            number += 1
            yield sized
