"""Say what a matrix's rows or columns stand for, and what the matrix is for."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum, auto
from functools import cached_property


class Axis:
    """An axis has a kind ("node", "edge", "feature", …) and labels: 0, 1, … if given a size."""

    def __init__(self, kind: str, labels: Sequence[str] | int, origins: Sequence[str] = ()) -> None:
        self.kind = kind
        self.origins = origins  # for each position, the name of the column that it was made from
        self.size = labels if isinstance(labels, int) else len(labels)
        self._labels = None if isinstance(labels, int) else labels

    @cached_property
    def labels(self) -> Sequence[str]:
        return self._labels or tuple(map(str, range(self.size)))

    @property
    def is_named(self) -> bool:
        return self._labels is not None

    @property
    def is_nodes(self) -> bool:
        return self.kind == "node"

    @property
    def is_entities(self) -> bool:
        """Return whether its positions are things that have features, and not the features."""
        return self.kind in ("node", "edge", "graph", "chosen node")

    def resized(self, size: int) -> Axis:
        """Return an axis of this kind and size: the same one, if it has that size."""
        return self if size == self.size else Axis(self.kind, size)


# The short side of a row, a column or a scalar. It is broadcast to fit the other operand.
SINGLE = Axis("single", 1)


class Role(IntEnum):
    """Roles are in the order in which a forward pass meets them."""

    ADJACENCY = auto()  # A, as it was read
    IDENTITY = auto()
    LINKS = auto()  # the edges that a layer uses, such as Ã
    DEGREES = auto()
    MIXER = auto()  # an N×N matrix that mixes the nodes' rows, such as Â or L
    DATA = auto()  # X, before it is scaled
    SCALE = auto()  # found from X, but applied to it as a weight is
    STORED = auto()  # a parameter that is measured, not learned
    FEATURES = auto()  # what the first layer receives
    DESCRIPTOR = auto()  # features of each node that are found from the graph
    MIXED = auto()  # rows that have been mixed with their neighbours'
    WEIGHT = auto()
    COEFFICIENT = auto()  # a learned parameter that only scales, such as h
    PART = auto()  # one of the terms that add up to the scores
    SCORE = auto()  # a layer's result, before its activation
    BIAS = auto()
    SHIFT = auto()  # learned like a bias, but part of a normalisation
    HIDDEN = auto()  # what a layer hands on
    LABEL = auto()
    LOSS = auto()
    GRADIENT = auto()
    OTHER = auto()


LEARNED = (Role.WEIGHT, Role.COEFFICIENT, Role.BIAS, Role.SHIFT)
