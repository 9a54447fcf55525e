"""Who can influence a node: its neighbours and its receptive field."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array, Value
from gcntrace.tracing.trace import Trace


def mixer(trace: Trace) -> Step:
    """The N×N step that mixes neighbours."""
    return trace.steps.get("A_hat") or trace.steps["L"]


def depth(trace: Trace) -> int:
    """How many times it is applied."""
    return len(trace.model.dims) if trace.model.kind == "gcn" else trace.model.k


def rings(m: Value, node: int, most: int) -> Iterator[Array]:
    """The nodes that each further product with m brings into this node's row."""
    seen, ring = np.zeros(m.shape[0], bool), np.array([node])
    for _ in range(most):
        seen[ring] = True
        ring = storage.used_columns(storage.take(m, ring))
        ring = ring[~seen[ring]]
        if not len(ring):
            return
        yield ring


def hops(m: Value, node: int, most: int) -> Array:
    """Each node's distance from this one; -1 past `most`."""
    distance = np.full(m.shape[0], -1)
    distance[node] = 0
    for count, ring in enumerate(rings(m, node, most), 1):
        distance[ring] = count
    return distance


def lattice(A: Value) -> tuple[int, int] | None:
    """The height and width, if the nodes are the pixels of an image, listed row by row."""
    size = A.shape[0]
    linked = storage.dense(A) != 0
    for width in (w for w in range(3, size // 3 + 1) if size % w == 0):
        rows, columns = np.divmod(np.arange(size), width)
        apart = np.abs(rows[:, None] - rows) + np.abs(columns[:, None] - columns)
        if np.array_equal(linked, apart == 1):
            return size // width, width
    return None
