"""From edges as they were listed to the adjacency matrix A."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, counted

DUPLICATES = ("max", "sum")
AS_UNDIRECTED = "It was read as undirected; --directed keeps the directions."


class Edges(NamedTuple):
    """The ends of each listed edge, as row numbers. No weights means that all are 1."""

    sources: Array
    targets: Array
    weights: Array | None = None
    from_matrix: bool = False  # then A[s,t] and A[t,s] are one edge, not a repeat

    @staticmethod
    def of_matrix(m: Value) -> Edges:
        rows, columns, values = storage.entries(m)
        return Edges(rows, columns, values.astype(float), from_matrix=True)

    def both_ways(self) -> Edges:
        back = self.sources != self.targets
        return Edges(
            np.concatenate([self.sources, self.targets[back]]),
            np.concatenate([self.targets, self.sources[back]]),
            None if self.weights is None else np.concatenate([self.weights, self.weights[back]]),
        )

    def renumbered(self, rows: Array) -> Edges:
        return self._replace(sources=rows[self.sources], targets=rows[self.targets])

    def first_seen(self, size: int) -> Array:
        """The nodes in the order in which the edges first name them, then the rest."""
        turns = np.arange(0, 2 * len(self.sources), 2)
        first_turn = np.full(size, 2 * len(self.sources))
        np.minimum.at(first_turn, self.sources, turns)
        turns += 1
        np.minimum.at(first_turn, self.targets, turns)
        return np.argsort(first_turn, kind="stable")


class Adjacency(NamedTuple):
    listed: Edges
    matrix: Value
    notes: list[str]  # on the edges that were merged or dropped
    looks_directed: bool  # though it was read as undirected; the notes then say so

    def renumbered(self, rows: Array, size: int) -> Adjacency:
        """With node k in row `rows[k]`, among `size` nodes."""
        stays = np.array_equal(rows, np.arange(len(rows)))
        if stays and size == len(rows):
            return self
        listed = self.listed if stays else self.listed.renumbered(rows)
        return self._replace(listed=listed, matrix=storage.moved(self.matrix, rows, size))


def build_adjacency(edges: Edges, size: int, directed: bool, duplicates: str) -> Adjacency:
    if edges.from_matrix:
        duplicates = "max"
    keys, weights = _sorted(_keys(edges, size, directed), edges.weights, duplicates)
    keys, weights = _merged(keys, weights, duplicates)  # the repeats that go the same way
    keys //= 2
    mutual = np.flatnonzero(keys[1:] == keys[:-1])
    is_lopsided = weights is not None and not np.array_equal(weights[mutual], weights[mutual + 1])
    keys, weights = _merged(keys, weights, duplicates)  # the two ways of an edge
    rows, columns = _ends(keys, size)
    del keys

    notes = []
    if not edges.from_matrix:
        notes += _repeat_notes(len(edges.sources) - len(rows), duplicates)
    direction_notes = []
    if not directed:
        single = int(np.count_nonzero(rows != columns)) - len(mutual)
        direction_notes = _direction_notes(single, len(mutual), is_lopsided, edges.from_matrix)
    notes += direction_notes
    if weights is not None and not np.isfinite(weights).all():
        raise GcntraceError("the edges' weights must be finite numbers, also when summed.")
    if weights is not None and not weights.all():
        kept = weights != 0
        notes.append(f"Dropped {counted(int((~kept).sum()), 'edge')} of weight 0.")
        rows, columns, weights = rows[kept], columns[kept], weights[kept]
    A = storage.of_edges(rows, columns, weights, size, mirrored=not directed)
    return Adjacency(edges, A, notes, looks_directed=bool(direction_notes))


def _keys(edges: Edges, size: int, directed: bool) -> Array:
    """A number for each edge, so that one sort brings its repeats and its reverse next to it.

    It is 2 (row × size + column), plus 1 if an undirected edge was listed from its higher end.
    """
    rows, columns = edges.sources, edges.targets
    if not directed:
        rows, columns = np.minimum(rows, columns), np.maximum(rows, columns)
    keys = rows.astype(np.int64)
    keys *= size
    keys += columns
    keys *= 2
    if not directed:
        keys += np.where(edges.sources > edges.targets, np.int8(1), np.int8(0))
    return keys


def _sorted(keys: Array, weights: Array | None, duplicates: str) -> tuple[Array, Array | None]:
    if weights is None:
        keys.sort()
        return keys, np.ones(len(keys)) if duplicates == "sum" else None
    order = np.argsort(keys)
    return keys[order], weights[order]


def _ends(pairs: Array, size: int) -> tuple[Array, Array]:
    """The rows and columns of numbers that are row × size + column."""
    rows, columns = np.empty(len(pairs), np.int32), np.empty(len(pairs), np.int32)
    np.divmod(pairs, size, out=(rows, columns), casting="unsafe")
    return rows, columns


def _repeat_notes(repeats: int, duplicates: str) -> list[str]:
    if repeats == 0:
        return []
    how = "adding their weights"
    if duplicates == "max":
        how = "keeping the largest weight (--duplicates sum adds them)"
    return [f"Merged {counted(repeats, 'row')} that repeated an edge, {how}."]


def _merged(keys: Array, weights: Array | None, duplicates: str) -> tuple[Array, Array | None]:
    """Sorted keys without their repeats, and the weight of each."""
    first = np.ones(len(keys), bool)
    first[1:] = keys[1:] != keys[:-1]
    if first.all():
        return keys, weights
    if weights is None:
        return keys[first], None
    merge = np.maximum if duplicates == "max" else np.add
    with np.errstate(over="ignore"):
        return keys[first], merge.reduceat(weights, np.flatnonzero(first))


def _direction_notes(single: int, mutual: int, is_lopsided: bool, is_matrix: bool) -> list[str]:
    """A list in which some edges go both ways and some do not was probably meant as directed."""
    if single and (is_matrix or mutual > single / 100):
        sign = f"it lists {counted(single, 'edge')} one way and {mutual} both ways"
    elif is_lopsided:
        sign = "an edge's weight depends on its way"
    else:
        return []
    return [f"The graph looks directed: {sign}. {AS_UNDIRECTED}"]
