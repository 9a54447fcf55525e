"""Weights files, and the layers in them whichever library named them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from itertools import count, islice, pairwise, permutations, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, listed
from gcntrace.graph.names import natural
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.laplacian.classifier import LaplacianClassifier
from gcntrace.models import saved
from gcntrace.models.model import Model
from gcntrace.models.preset import Preset
from gcntrace.models.presets import GCN, LAPLACIAN
from gcntrace.readers import arrays, binary
from gcntrace.readers.samples import require_file
from gcntrace.readers.source import Source

PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin")
_EXPORT = 'np.savez("weights.npz", **{k: v.cpu().numpy() for k, v in model.state_dict().items()})'
_OURS = re.compile(r"([Wb])(\d+)")
_LINEAR = re.compile(r"(fc|lin|linear|dense|mlp|head|classifier)[\d_.]*")
_THEIRS = re.compile(r"(?:(.*?)\.)??(lin\.weight|weight|bias)")


class Weights(NamedTuple):
    """Matrices under our own keys. A file from `fit --save` also brings its model."""

    name: str
    arrays: dict[str, Array]
    model: Model | None = None
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def preset(self) -> Preset:
        if self.model:
            return self.model.preset
        return LAPLACIAN if "h" in self.arrays else GCN

    @property
    def layers(self) -> tuple[Layer, ...]:
        """Those that the keys stand for. Without a model, the activations are not among them."""
        if self.model:
            return self.model.layers
        if "h" in self.arrays:
            return (LaplacianClassifier(self.arrays["h"].shape[1] - 1, bias="b" in self.arrays),)
        numbers = takewhile(lambda k: f"W{k}" in self.arrays, count())
        return tuple(Gcn(self.arrays[f"W{k}"].shape[1], f"b{k}" in self.arrays) for k in numbers)

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(layer.width for layer in self.layers if isinstance(layer, Weighted))


def read(given: Any, features: int, encoding: str | None = None) -> Weights:
    """From a file, CSV files, a state dict or a list of matrices. X has `features` columns."""
    if hasattr(given, "state_dict"):
        given = given.state_dict()
    if isinstance(given, Mapping):
        return _understood("the weights", given, features, ordered=True)
    items = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not all(isinstance(item, str | os.PathLike) for item in items):
        return read({f"W{k}": W for k, W in enumerate(items)}, features)

    paths = tuple(Path(part) for item in items for part in _parts(item))
    name = ", ".join(map(str, paths))
    for path in paths:
        if path.suffix.lower() in PICKLES:
            raise GcntraceError(
                f"{path} is a pickle, which gcntrace never opens. Export it: {_EXPORT}"
            )
        require_file(path)
    sources = [Source(path, encoding) for path in paths]
    if len(sources) > 1 or sources[0].suffix not in (".npz", ".safetensors", ".json"):
        return _understood(name, _one_per_file(sources), features, ordered=True)._replace(
            files=paths
        )
    found = _named_arrays(sources[0])
    if saved.MARK in found:
        model, weights = saved.from_arrays(name, found)
        return Weights(name, weights, model, paths)
    if "nodes" in found:  # a whole trace
        found = {
            key: x for key, x in found.items() if _OURS.fullmatch(key) or key in ("h", "W", "b")
        }
    ordered = sources[0].suffix != ".safetensors"  # that format sorts its keys
    return _understood(name, found, features, ordered=ordered)._replace(files=paths)


def _parts(item: Any) -> list[Any]:
    return [item] if os.path.exists(item) else str(item).split(",")


def _named_arrays(source: Source) -> Mapping[str, Any]:
    if source.suffix == ".npz":
        return binary.read_npz(source)
    if source.suffix == ".safetensors":
        return binary.read_safetensors(source)
    with binary.parsing(source, "a JSON object of matrices"):
        document = json.loads(source.text())
        if isinstance(document, list):
            document = document if isinstance(document[0][0], list) else [document]
            return {f"W{k}": W for k, W in enumerate(document)}
        return dict(document)


def _one_per_file(sources: list[Source]) -> dict[str, Array]:
    """Files named like keys have those keys. Others are layers in the order given."""
    matrices = [arrays.read(source).values for source in sources]
    stems = [re.sub(r"^w(?=\d+$)", "W", source.path.stem) for source in sources]
    are_keys = all(_OURS.fullmatch(x) or ("." in x and _THEIRS.fullmatch(x)) for x in stems)
    if are_keys and len(set(stems)) == len(stems):
        return dict(zip(stems, matrices, strict=True))
    are_biases = [bool(re.fullmatch(r"b\d*|.*bias.*", stem.lower())) for stem in stems]
    has_one_each = 2 * sum(are_biases) == len(stems)
    found: dict[str, Array] = {}
    layers = biases = 0
    for source, matrix, is_bias in zip(sources, matrices, are_biases, strict=True):
        key = f"b{biases if has_one_each else layers - 1}" if is_bias else f"W{layers}"
        if key in found or key == "b-1":
            raise GcntraceError(f"{source.name}: put each bias right after its layer's weights.")
        found[key], layers, biases = matrix, layers + (not is_bias), biases + is_bias
    return found


def _understood(name: str, given: Mapping[Any, Any], features: int, *, ordered: bool) -> Weights:
    keys = [str(key) for key in given]
    keys = [re.sub(r"^arr_(?=\d+$)", "W", key) for key in keys]  # np.savez without names
    found = {}
    for key, value in zip(keys, given.values(), strict=True):
        found[key] = storage.dense(arrays.of_array(value, f"{name}: {key}").values)
    if {"h", "W"} <= set(found) <= {"h", "W", "b"}:
        return _checked(Weights(name, {key: np.atleast_2d(x) for key, x in found.items()}))

    in_pyg = any(key.endswith("lin.weight") for key in found)
    layers = _grouped(name, found, in_pyg)
    matrices = {
        layer: found[parts["W"]].T if in_pyg else found[parts["W"]]
        for layer, parts in layers.items()
    }
    order = _layer_order(name, matrices, features, ordered)
    renamed, told = {}, []
    for k, layer in enumerate(order):
        renamed[f"W{k}"] = matrices[layer]
        if "b" in layers[layer]:
            renamed[f"b{k}"] = found[layers[layer]["b"]].reshape(1, -1)
        if layers[layer]["W"] != f"W{k}":
            told.append(f"W{k} = {layers[layer]['W']}" + (" transposed" if in_pyg else ""))
    notes = (f"{name}: {listed(told, 4)}.",) if told else ()
    return _checked(Weights(name, renamed, notes=notes))


def _grouped(name: str, found: Mapping[str, Array], in_pyg: bool) -> dict[str, dict[str, str]]:
    """For each layer, the keys of its W and its b. Any other key is refused."""
    layers: dict[str, dict[str, str]] = {}
    unknown = []
    for key in found:
        if ours := _OURS.fullmatch(key):
            layers.setdefault(ours[2], {})[ours[1]] = key
        elif theirs := _THEIRS.fullmatch(key):
            layers.setdefault(theirs[1] or "", {})["b" if theirs[2] == "bias" else "W"] = key
        else:
            unknown.append(key)
    heads, total = [layer for layer in layers if _LINEAR.fullmatch(layer)], len(layers)
    for layer, parts in list(layers.items()):
        W = parts.get("W", "")
        # Beside PyG's layers, or with a bias of its own, a plain weight is a Linear: no GCN layer.
        is_linear = (in_pyg and not W.endswith("lin.weight")) or layer.split(".")[-1] == "lin"
        is_linear |= layer in heads and len(heads) < total
        if not W or found[W].ndim != 2 or is_linear:
            unknown += layers.pop(layer).values()
    if unknown or not layers:
        held = (
            f"has keys that belong to no GCN layer: {listed(unknown, 8)}" if unknown else "is empty"
        )
        raise GcntraceError(
            f"{name} {held}. Expected are matrices W0, W1, … and rows b0, b1, …, or a state dict "
            "of PyG, DGL or pygcn with only graph convolutions."
        )

    numbers = sorted(
        int(ours[2]) for key in found if (ours := _OURS.fullmatch(key)) and ours[1] == "W"
    )
    for number in (a + 1 for a, b in pairwise(numbers) if b > a + 1):
        raise GcntraceError(f"{name} lacks W{number}. Number the layers without a gap.")
    return layers


def _checked(weights: Weights) -> Weights:
    for key, x in weights.arrays.items():
        if not (x.size and np.isfinite(x).all()):
            raise GcntraceError(f"{weights.name}: {key} is empty, or holds a NaN or an infinity.")
    return weights


def _layer_order(name: str, W: dict[str, Array], features: int, ordered: bool) -> list[str]:
    """By the numbers in their names; else as the file lists them, or as their shapes chain."""
    layers = list(W)
    if len({re.sub(r"\d+", "0", layer) for layer in layers}) == 1:
        return sorted(layers, key=natural)

    def chains(order: Any) -> bool:
        shapes = [(0, features), *(W[layer].shape for layer in order)]
        return all(before[1] == after[0] for before, after in pairwise(shapes))

    if ordered and chains(layers):
        return layers
    # Layers that share a name but for its number keep their order, and move as one.
    families: dict[str, list[str]] = {}
    for layer in sorted(layers, key=natural):
        families.setdefault(re.sub(r"\d+", "0", layer), []).append(layer)
    orders = ([layer for family in p for layer in family] for p in permutations(families.values()))
    fitting = list(islice(filter(chains, islice(orders, 50_000)), 2))
    if len(fitting) > 1:
        raise GcntraceError(
            f"{name}: the order of the layers {listed(layers)} is ambiguous, as their shapes fit "
            "in several. Number them in their names, or export an .npz, which keeps the order."
        )
    return fitting[0] if fitting else layers
