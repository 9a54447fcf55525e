"""Weights under our own keys or in a list, with no list of layers: a plain GCN."""

from __future__ import annotations

import re
from itertools import pairwise

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, listed
from gcntrace.weights.files import OWN_KEY, Contents
from gcntrace.weights.found import Weights

_OURS = re.compile(r"([Wb])(\d+)")


def are_ours(contents: Contents) -> bool:
    keys = contents.arrays.keys()
    if keys in ({"W"}, {"W", "b"}):  # one hand-written layer
        return False
    return all(key == "h" or OWN_KEY.fullmatch(key) for key in keys)


def read(contents: Contents) -> Weights:
    name, found = contents.name, contents.arrays
    if not contents.are_named and any(x.ndim == 1 for x in found.values()):
        found = _with_biases(found)
    if {"h", "W"} <= set(found) <= {"h", "W", "b"}:
        return Weights(name, {key: np.atleast_2d(x) for key, x in found.items()})

    renamed, told = {}, []
    for k, keys in enumerate(_layers(name, found)):
        renamed[f"W{k}"] = found[keys["W"]]
        if "b" in keys:
            renamed[f"b{k}"] = found[keys["b"]].reshape(1, -1)
        if keys["W"] != f"W{k}":
            told.append(f"W{k} = {keys['W']}")
    return Weights(name, renamed, notes=(f"{name}: {listed(told, 4)}.",) if told else ())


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


def _layers(name: str, found: dict[str, Array]) -> list[dict[str, str]]:
    """For each layer, the keys of its W and its b. Any other key is refused."""
    layers: dict[int, dict[str, str]] = {}
    for ours in filter(None, map(_OURS.fullmatch, found)):
        layers.setdefault(int(ours[2]), {})[ours[1]] = ours[0]
    whole = [keys for keys in layers.values() if "W" in keys and found[keys["W"]].ndim == 2]
    unknown = [key for key in found if not any(key in keys.values() for keys in whole)]
    if unknown or not layers:
        held = (
            f"has keys that belong to no GCN layer: {listed(unknown, 8)}" if unknown else "is empty"
        )
        raise GcntraceError(
            f"{name} {held}. Expected are matrices W0, W1, … and rows b0, b1, …, or a state dict. "
            "List other layers with --layers."
        )
    for number, following in pairwise(sorted(layers)):
        if following > number + 1:
            raise GcntraceError(f"{name} lacks W{number + 1}. Number the layers without a gap.")
    return [layers[number] for number in sorted(layers)]
