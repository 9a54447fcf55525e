"""Recognising a graph that is the grid of an image."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Value


def lattice(A: Value) -> tuple[int, int] | None:
    """The height and width, if the nodes are the pixels of an image, listed row by row."""
    size = A.shape[0]
    linked = storage.dense(A) != 0
    for width in range(3, size // 3 + 1):
        if size % width:
            continue
        rows, columns = np.divmod(np.arange(size), width)
        apart = np.abs(rows[:, None] - rows) + np.abs(columns[:, None] - columns)
        if np.array_equal(linked, apart == 1):
            return size // width, width
    return None
