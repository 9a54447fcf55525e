"""What a matrix's rows or columns stand for."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property


class Axis:
    """A kind ("node", "feature", …) and a label for each position; positions by default."""

    def __init__(self, kind: str, labels: Sequence[str] | int) -> None:
        self.kind = kind
        self.size = labels if isinstance(labels, int) else len(labels)
        self._labels = None if isinstance(labels, int) else labels

    @cached_property
    def labels(self) -> Sequence[str]:
        return self._labels or tuple(map(str, range(self.size)))

    @property
    def is_nodes(self) -> bool:
        return self.kind == "node"


SINGLE = Axis("single", 1)
"""The short side of a row, a column or a scalar. It is broadcast to fit the other operand."""
