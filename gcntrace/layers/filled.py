"""A layer together with its matrices, which go by letters: a key without its layer's number."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from gcntrace.algebra.storage import Array

if TYPE_CHECKING:
    from gcntrace.layers.base import Layer

Arrays = Mapping[str, Array]
KEY = re.compile(r"(?P<letter>[A-Za-z_]+)(?P<number>\d{1,6})(?P<part>_\d+|)")


class Filled(NamedTuple):
    layer: Layer
    matrices: Arrays
    inputs: int | None = None  # the columns that it takes, if its matrices fix them
    is_guess: bool = False  # whether the keys are more usual for another layer


def has_exactly(group: Arrays, shapes: Mapping[str, int], *optional: str) -> bool:
    """Whether it has these keys, each with so many dimensions, and no others but the optional."""
    if not shapes.keys() <= group.keys() <= {*shapes, *optional}:
        return False
    return all(group[key].ndim == dimensions for key, dimensions in shapes.items())


def numbered(letter: str, number: int) -> str:
    """
    >>> numbered("W", 1), numbered("a_src_2", 0)
    ('W1', 'a_src0_2')
    """
    return re.sub(r"(_\d+)?$", lambda part: f"{number}{part[0]}", letter, count=1)


def by_letter(matrices: Arrays, number: int) -> dict[str, Array]:
    """Those of one numbered block."""
    keys = filter(None, map(KEY.fullmatch, matrices))
    return {x["letter"] + x["part"]: matrices[x[0]] for x in keys if int(x["number"]) == number}


def parts_of(letter: str, matrices: Arrays) -> list[Array]:
    """The matrix of each head or term: W_1, W_2, …"""
    return [x for key, x in matrices.items() if re.fullmatch(rf"{letter}_\d+", key)]
