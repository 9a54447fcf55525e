"""Our own keys: which ones a layer's steps call for, and what their arrays show of its sizes.

A key is a letter, its block's number and perhaps a head or term, as in a_src0_2. Within one
block, arrays go by the key without that number: a_src_2.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer, Weighted
from gcntrace.models.model import Model, blocks_of
from gcntrace.models.presets import LIST, preset_for

Arrays = Mapping[str, Array]
Item = TypeVar("Item")
KEY = re.compile(r"(?P<letter>[^\d.]+)(?P<number>\d{1,6})(?P<part>_\d+|)")
_USUAL_LETTERS = "W", "V", "b", "a_dst", "a_src", "gamma", "beta", "mu", "v"


def letter_of(key: str) -> str:
    """Return a key without its numbers."""
    return match["letter"] if (match := KEY.fullmatch(key)) else key


def is_own_key(key: str, letters: Collection[str] = ()) -> bool:
    """Return whether it has one of the usual letters, or of these, with or without a number."""
    return letter_of(key) in (*_USUAL_LETTERS, *letters)


def numbered(letter: str, number: int) -> str:
    """Return the key of a letter in this block.

    >>> numbered("W", 1), numbered("a_src_2", 0)
    ('W1', 'a_src0_2')
    """
    return re.sub(r"(_\d+)?$", lambda part: f"{number}{part[0]}", letter, count=1)


def with_numbers(arrays: Arrays) -> dict[str, Array]:
    """Return the arrays with a 0 after each key that has no number."""
    return {key if KEY.fullmatch(key) else f"{key}0": x for key, x in arrays.items()}


def block_numbers(layers: Sequence[Layer]) -> list[int]:
    """Return the number of each layer's block."""
    return [number for number, block in enumerate(blocks_of(layers)) for _ in block]


def by_key(layers: Sequence[Layer], matrices: Iterable[Arrays]) -> dict[str, Array]:
    """Return all the layers' matrices by key, from each one's by letter."""
    pairs = zip(block_numbers(layers), matrices, strict=True)
    return {numbered(letter, number): x for number, own in pairs for letter, x in own.items()}


def by_letter(items: Mapping[str, Item], number: int) -> dict[str, Item]:
    """Return what belongs to one block, without its number."""
    keys = filter(None, map(KEY.fullmatch, items))
    return {x["letter"] + x["part"]: items[x[0]] for x in keys if int(x["number"]) == number}


def copied(items: Mapping[str, Item], shifts: Sequence[int]) -> dict[str, Item]:
    """Return the same items again, under numbers that are higher by each shift."""
    keys = [key for key in map(KEY.fullmatch, items) if key]
    return {
        f"{key['letter']}{int(key['number']) + shift}{key['part']}": items[key[0]]
        for shift in shifts
        for key in keys
    }


def build_model(layers: Sequence[Layer], graph: Graph) -> Model:
    """Return a model of these layers, whose parameters have their shapes on this graph."""
    return Model(
        preset=preset_for(layers),
        features=graph.feature_names,
        nodes=len(graph.nodes),
        layers=tuple(layers),
    )


@lru_cache(maxsize=256)
def parameters_of(layer: Layer) -> Mapping[str, Step]:
    """Return the parameters that it cannot do without, by letter, in the order of a list of them.

    They come from a small model of this layer alone, so their sizes mean nothing.
    """
    if isinstance(layer, Weighted):
        layer = replace(layer, width=2, bias=False)
    try:
        steps = Model(preset=LIST, features=("", ""), layers=(layer,)).parameters
    except GcntraceError:  # it needs the layers before it, as a residual of span 2 does
        return {}
    return by_letter(dict(sorted(steps.items(), key=lambda x: x[1].role is Role.STORED)), 0)


def is_vector(step: Step) -> bool:
    """Return whether it is one row or column at any width, as a bias is."""
    return SINGLE in (step.rows, step.columns)


def resize(layer: Layer, matrices: Arrays) -> Layer:
    """Return the layer with the width, bias, heads or terms that its matrices, by letter, show."""
    if not isinstance(layer, Weighted):
        return layer
    options: dict[str, Any] = {}
    first = re.sub(r"_\d+$", "", next(iter(parameters_of(layer)), "W"))
    parts = sum(bool(re.fullmatch(rf"{first}_\d+", letter)) for letter in matrices)
    if hasattr(layer, "heads") and (parts or first in matrices):
        options["heads"] = 1 if first in matrices else parts
    elif layer.name == "cheb" and parts:
        options["k"] = parts

    steps = parameters_of(replace(layer, **options))
    letters = sorted(steps, key=lambda letter: is_vector(steps[letter]))
    width = next((matrices[x].shape[-1] for x in letters if x in matrices), layer.width)
    if hasattr(layer, "concat") and options.get("heads", 1) > 1 and "b" in matrices:
        options["concat"] = matrices["b"].size != width  # only the bias shows if they are averaged
    return replace(layer, width=width, bias="b" in matrices, **options)
