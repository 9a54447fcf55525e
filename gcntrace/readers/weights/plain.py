"""Weights with no list of layers: a plain GCN, whichever library named them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import islice, pairwise, permutations
from typing import Any

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, listed
from gcntrace.graph.names import natural
from gcntrace.readers.weights.files import Contents
from gcntrace.readers.weights.found import Weights

_OURS = re.compile(r"([Wb])(\d+)")
LINEAR = re.compile(r"(fc|lin|linear|dense|mlp|head|classifier)[\d_.]*")
_THEIRS = re.compile(r"(?:(.*?)\.)??(lin\.weight|weight|bias)")


def read(contents: Contents, features: int) -> Weights:
    """X has `features` columns."""
    name, found, ordered = contents.name, contents.arrays, contents.are_ordered
    if not contents.are_named and any(x.ndim == 1 for x in found.values()):
        found = _with_biases(found)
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


def _with_biases(found: dict[str, Array]) -> dict[str, Array]:
    """In a list such as [W, b, W, b], a flat list after a matrix is its bias."""
    if any(key.startswith("b") for key in found):
        return found
    keyed: dict[str, Array] = {}
    layers = 0
    for x in found.values():
        if x.ndim == 1 and layers and f"b{layers - 1}" not in keyed:
            keyed[f"b{layers - 1}"] = x
        else:
            keyed[f"W{layers}"] = x
            layers += 1
    return keyed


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
    heads, total = [layer for layer in layers if LINEAR.fullmatch(layer)], len(layers)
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
            "of PyG, DGL or pygcn with only graph convolutions. List other layers with --layers."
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
