"""The ids at the ends of an edge list's edges, gathered block by block and numbered."""

from __future__ import annotations

from typing import Any

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.graph.edges import Edges
from gcntrace.readers.graphs.listing import Numbering, cleaned
from gcntrace.readers.tables import large


class EdgeIds:
    """Ids stay integers until a block comes as text. From then on all of them are text."""

    def __init__(self, uses_polars: bool) -> None:
        self.are_integers = True
        self._uses_polars = uses_polars
        self._numbering = Numbering()
        self._parts: list[Any] = []  # each edge's source, then its target

    def add(self, sources: Any, targets: Any) -> None:
        if self.are_integers and isinstance(sources, np.ndarray) and sources.dtype != object:
            self._parts.append(_narrowed(np.stack([sources, targets], axis=1).ravel()))
            return
        if self.are_integers:
            self.are_integers = False
            self._parts = [self._as_text(part[::2], part[1::2]) for part in self._parts]
        self._parts.append(self._as_text(sources, targets))

    def _as_text(self, sources: Any, targets: Any) -> Any:
        if self._uses_polars:
            return large.in_turn(sources, targets)
        ends = np.stack([sources, targets], axis=1).ravel()
        return self._numbering(ends.tolist() if ends.dtype == object else map(str, ends.tolist()))

    def finish(self, weights: Array | None) -> tuple[list[str], Edges]:
        """The names, ascending if they are integers, and the edges between their positions."""
        if self.are_integers:
            names, ends = _ranked(np.concatenate(self._parts))
        elif self._uses_polars:
            names, ends = large.numbered(self._parts)
        else:
            names, ends = self._numbering.names, np.concatenate(self._parts)
        self._parts = []
        edges = Edges(ends[::2], ends[1::2], weights)
        return (names, edges) if self.are_integers else cleaned(names, edges)


def _narrowed(ids: Array) -> Array:
    return ids.astype(np.int32) if ids.min() >= 0 and ids.max() < 2**31 else ids


def _ranked(ids: Array) -> tuple[list[str], Array]:
    """The distinct integers as names, and each one's position among them."""
    if ids.min() >= 0 and ids.max() < 4 * ids.size:  # a look-up table beats sorting
        present = np.zeros(ids.max() + 1, bool)
        present[ids] = True
        distinct = np.flatnonzero(present)
        ranks: Array = ids if present.all() else (np.cumsum(present, dtype=np.int32) - 1).take(ids)
    else:
        distinct, ranks = np.unique(ids, return_inverse=True)
    return list(map(str, distinct.tolist())), ranks.astype(np.int32, copy=False)
