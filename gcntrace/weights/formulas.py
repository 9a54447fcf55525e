"""Giving a typed formula its weights: by its keys, by their order, or from a model's own keys."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, by, counted, listed
from gcntrace.formula.layer import Formula
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import natural
from gcntrace.layers.base import Layer
from gcntrace.layers.filled import KEY, Arrays
from gcntrace.models.inputs import initial_weights
from gcntrace.models.model import Model
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import FORMULA
from gcntrace.weights.files import OWN_KEY, Contents, require_finite
from gcntrace.weights.filling import copied
from gcntrace.weights.found import Weights

_OUT_BY_IN = re.compile(r"(.*\.)?(lin|linear|fc)\w*(\.\d+)?\.weight")  # a torch Linear's
_MOST_GUESSES = 8  # matrices that are tried both ways round


def fill(contents: Contents, options: ModelOptions, graph: Graph) -> Weights:
    require_finite(contents)
    filler = _Filler(contents, options, graph)
    if contents.are_named and all(map(OWN_KEY.fullmatch, contents.arrays)):
        return filler.by_keys({_numbered(key): x for key, x in contents.arrays.items()})
    return filler.by_modules() if contents.are_named else filler.by_order()


def _numbered(key: str) -> str:
    return key if KEY.fullmatch(key) else f"{key}0"


class _Filler:
    def __init__(self, contents: Contents, options: ModelOptions, graph: Graph) -> None:
        self.name, self.arrays, self.graph = contents.name, contents.arrays, graph
        self.are_ordered = contents.are_ordered
        self.biases = [key for key, x in self.arrays.items() if self.is_bias(key, x)]
        self.matrices = [key for key in self.arrays if key not in self.biases]

        self.layers = options.listed() or ()
        runs = _runs(self.layers)
        self.tree, self.shifts = runs[0].tree, [0]
        if not self.tree.parameters:
            raise GcntraceError(f"the formula has no W or b to take {self.name}. Drop --weights.")
        held = len(self.matrices) // max(len(self.tree.weights), 1)
        copies = options.copies
        if held == len(runs):  # one copy's, which every copy shares
            self.shifts = [copy * len(runs) for copy in range(copies)]
        elif held > 1 and self.tree.is_layer and not (options.dims or options.repeat):
            self.layers, copies = replace(options, repeat=held).listed() or (), held
        self.layers *= copies

    @staticmethod
    def is_bias(key: str, x: Array) -> bool:
        return bool(re.fullmatch(r"(.*\.)?(b\d*|bias)", key)) or x.ndim == 1

    def keys(self, names: Sequence[str]) -> list[str]:
        """Those that the file must fill, for these names in every run."""
        runs = range(len(_runs(self.layers)) // len(self.shifts))
        return [Formula.key(name, number) for number in runs for name in names]

    def by_order(self) -> Weights:
        """W before V. A flat row after a matrix is that layer's bias."""
        waiting, everything = self.keys(self.tree.weights), self.keys(self.tree.parameters)
        if len(self.matrices) == len(everything) and not self.biases:  # each bias is a 1×F matrix
            return self.by_keys(dict(zip(everything, self.arrays.values(), strict=True)))
        self.require_count(self.matrices, waiting, "matrix", "matrices")
        given = dict(zip(waiting, (self.arrays[x] for x in self.matrices), strict=True))
        return self.by_keys(given | {key: self.arrays[x] for key, x in self.bias_sources().items()})

    def by_modules(self) -> Weights:
        """In the model's order. Whether a matrix is in×out or out×in must show in the shapes."""
        keys = self.keys(self.tree.weights)
        self.require_count(self.matrices, keys, "matrix", "matrices")
        sources = dict(zip(keys, self.in_order(self.matrices), strict=True)) | self.bias_sources()
        fitting: list[Weights] = []
        problems = []
        for turned in self.turnings(sources):
            given = {
                k: self.arrays[x].T if k in turned else self.arrays[x] for k, x in sources.items()
            }
            told = [f"{k} = {x}{' transposed' if k in turned else ''}" for k, x in sources.items()]
            try:
                fitting.append(self.by_keys(given)._replace(notes=self.notes(told, given)))
            except GcntraceError as problem:
                problems.append(problem)
        if not fitting:
            raise problems[0]
        if len(fitting) > 1:
            raise GcntraceError(
                f"the matrices in {self.name} fit the formula in more than one way, as in×out and "
                f"as out×in. Give them in×out, under the keys {listed(keys)}."
            )
        return fitting[0]

    def turnings(self, sources: dict[str, str]) -> Iterator[set[str]]:
        """Each set of keys whose matrices may need transposing."""
        matrices = [key for key in sources if key[0] != "b"]
        known = [key for key in matrices if _OUT_BY_IN.fullmatch(sources[key])]
        as_stored = self.keys(sorted(self.tree.transposed))  # H W^T takes W out×in
        turned = {key for key in known if key not in as_stored}
        doubtful = [key for key in matrices if key not in known]
        if len(doubtful) > _MOST_GUESSES:
            yield from (turned, turned | set(doubtful))
            return
        for choice in product((False, True), repeat=len(doubtful)):
            yield turned | {key for key, turns in zip(doubtful, choice, strict=True) if turns}

    def notes(self, told: list[str], given: Arrays) -> tuple[str, ...]:
        note = f"{self.name}: {listed(told, 12)}."
        twins = [k for k in given if k[0] == "V" and f"W{k[1:]}" in given]
        if twins and given[twins[0]].shape == given[f"W{twins[0][1:]}"].shape:
            note += " W and V have one shape, so only their order in the file tells them apart."
        return (note,)

    def bias_sources(self) -> dict[str, str]:
        if not self.biases:
            return {}
        keys = self.keys([name for name in self.tree.parameters if name[0] == "b"])
        self.require_count(self.biases, keys, "bias", "biases")
        return dict(zip(keys, self.in_order(self.biases), strict=True))

    def in_order(self, keys: list[str]) -> list[str]:
        """As the file lists them, unless it keeps no order or their numbers give one."""
        is_one_family = len({re.sub(r"\d+", "0", key) for key in keys}) == 1
        return keys if self.are_ordered and not is_one_family else sorted(keys, key=natural)

    def require_count(self, found: list[str], keys: list[str], *noun: str) -> None:
        if len(found) != len(keys):
            raise GcntraceError(
                f"{self.name} has {counted(len(found), *noun)}, but the formula takes "
                f"{listed(keys) or 'none'}. Make the two agree, or name each by its key."
            )

    def by_keys(self, given: Arrays) -> Weights:
        given = {key: np.atleast_2d(x) for key, x in copied(given, self.shifts).items()}
        model = Model(
            preset=FORMULA,
            features=self.graph.feature_names,
            nodes=len(self.graph.nodes),
            layers=tuple(self.sized(given)),
        )
        if left := [key for key in given if key not in model.parameters]:
            raise GcntraceError(
                f"{self.name} has {listed(left)}, but the formula takes only "
                f"{listed(model.parameters)}. Add them to it, or leave them out."
            )
        arrays = initial_weights(model, 0, seed=0) | given  # a bias that is left out is 0
        for key, step in model.parameters.items():
            if key[0] == "b" and arrays[key].shape == step.shape[::-1]:
                arrays[key] = arrays[key].T
            if arrays[key].shape != step.shape:
                raise GcntraceError(
                    f"shapes do not fit: {key} in {self.name} is {by(arrays[key].shape)}, but the "
                    f"formula needs {by(step.shape)}." + _hint(arrays[key], step.shape)
                )
        return Weights(self.name, arrays, listed=model.layers)

    def sized(self, given: Arrays) -> Iterator[Layer]:
        number = 0
        for layer in self.layers:
            if isinstance(layer, Formula):
                if lacking := [key for key in layer.weight_keys(number) if key not in given]:
                    raise GcntraceError(
                        f"{self.name} lacks {listed(lacking)}. It has {listed(given)}."
                    )
                asked, layer = layer, layer.from_keys(given, number)
                if asked.dims not in ("", layer.dims):
                    raise GcntraceError(
                        f"--dims asks for {asked.dims} columns, but {self.name} has {layer.dims}. "
                        "Drop --dims."
                    )
                number += 1
            yield layer


def _runs(layers: Sequence[Layer]) -> list[Formula]:
    return [layer for layer in layers if isinstance(layer, Formula)]


def _hint(x: Array, shape: tuple[int, int]) -> str:
    return " It may be transposed." if x.shape[-1] == shape[0] > 1 else ""
