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
        named = np.concatenate([np.stack([self.sources, self.targets], 1).ravel(), np.arange(size)])
        return np.argsort(np.unique(named, return_index=True)[1])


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
    duplicates = "max" if edges.from_matrix else duplicates
    # One sort does it all. A key is the pair of nodes, and last a bit for the way it was listed.
    sources, targets, weights = edges[:3]
    keys = (sources if directed else np.minimum(sources, targets)).astype(np.int64)
    keys *= size
    keys += targets if directed else np.maximum(sources, targets)
    keys *= 2
    keys += not directed and sources > targets
    if weights is None and duplicates == "max":
        keys.sort()
    else:
        order = np.argsort(keys)
        keys, weights = keys[order], np.ones(len(keys)) if weights is None else weights[order]
    keys, ways = _merged(keys, weights, duplicates)
    keys >>= 1
    mutual = np.flatnonzero(keys[1:] == keys[:-1])
    is_lopsided = ways is not None and not np.array_equal(ways[mutual], ways[mutual + 1])
    keys, weights = _merged(keys, ways, duplicates)

    notes = []
    if (repeats := len(sources) - len(keys)) and not edges.from_matrix:
        how = "keeping the largest weight (--duplicates sum adds them)"
        how = how if duplicates == "max" else "adding their weights"
        notes.append(f"Merged {counted(repeats, 'row')} that repeated an edge, {how}.")
    rows = (keys // size).astype(np.int32)
    keys -= rows * np.int64(size)
    columns = keys.astype(np.int32)
    del keys
    direction_notes = []
    if not directed:
        single = int(np.count_nonzero(rows != columns)) - len(mutual)
        direction_notes = _direction_notes(single, len(mutual), is_lopsided, edges.from_matrix)
    notes += direction_notes
    if weights is not None and not np.isfinite(weights).all():
        raise GcntraceError("the edges' weights must be finite numbers, also when summed.")
    if weights is not None and not (kept := weights != 0).all():
        notes.append(f"Dropped {counted(int((~kept).sum()), 'edge')} of weight 0.")
        rows, columns, weights = rows[kept], columns[kept], weights[kept]
    A = storage.of_edges(rows, columns, weights, size, mirrored=not directed)
    return Adjacency(edges, A, notes, looks_directed=bool(direction_notes))


def _merged(keys: Array, weights: Array | None, duplicates: str) -> tuple[Array, Array | None]:
    """Sorted keys without their repeats, and the weight of each."""
    first = np.ones(len(keys), bool)
    first[1:] = keys[1:] != keys[:-1]
    if first.all():
        return keys, weights
    merge = np.maximum if duplicates == "max" else np.add
    with np.errstate(over="ignore"):
        return keys[first], None if weights is None else merge.reduceat(
            weights, np.flatnonzero(first)
        )


def _direction_notes(single: int, mutual: int, is_lopsided: bool, is_matrix: bool) -> list[str]:
    """A list in which some edges go both ways and some do not was probably meant as directed."""
    if single and (is_matrix or mutual > single / 100):
        sign = f"it lists {counted(single, 'edge')} one way and {mutual} both ways"
    elif is_lopsided:
        sign = "an edge's weight depends on its way"
    else:
        return []
    return [f"The graph looks directed: {sign}. {AS_UNDIRECTED}"]
