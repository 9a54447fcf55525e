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
        self._blocks: list[tuple[Any, Any]] = []  # sources and targets

    def add(self, sources: Any, targets: Any) -> None:
        if self.are_integers and isinstance(sources, np.ndarray) and sources.dtype != object:
            self._blocks.append((_narrowed(sources), _narrowed(targets)))
            return
        if self.are_integers:
            self.are_integers = False
            self._blocks = [self._as_text(*block) for block in self._blocks]
        self._blocks.append(self._as_text(sources, targets))

    def _as_text(self, sources: Any, targets: Any) -> tuple[Any, Any]:
        """As series for Polars to number at the end, or else numbered now."""
        if self._uses_polars:
            return large.as_text(sources), large.as_text(targets)
        ends = np.stack([sources, targets], axis=1).ravel()
        ends = self._numbering(ends.tolist() if ends.dtype == object else map(str, ends.tolist()))
        return ends[::2], ends[1::2]

    def finish(self, weights: Array | None) -> tuple[list[str], Edges]:
        """The names, and the edges between their positions.

        Integers are in ascending order, and text is in order of appearance.
        """
        parts = [sources for sources, _ in self._blocks] + [targets for _, targets in self._blocks]
        self._blocks = []
        if self.are_integers:
            names, ends = _ranked(np.concatenate(parts))
            return names, _halved(ends, weights)
        if not self._uses_polars:
            return cleaned(self._numbering.names, _halved(np.concatenate(parts), weights))
        ids, ends = large.numbered(parts)
        del parts
        edges = _halved(ends, weights)
        order = edges.first_seen(len(ids))
        return cleaned(ids.gather(order).to_list(), edges.renumbered(_inverse(order)))


def _halved(ends: Array, weights: Array | None) -> Edges:
    sources, targets = np.split(ends, 2)
    return Edges(sources, targets, weights)


def _inverse(order: Array) -> Array:
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return places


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
