"""From edges as they were listed to the adjacency matrix A."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, counted

DUPLICATES = ("max", "sum")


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


def adjacency(edges: Edges, size: int, directed: bool, duplicates: str) -> tuple[Value, list[str]]:
    """A, and notes on the edges that were merged or dropped."""
    duplicates = "max" if edges.from_matrix else duplicates
    sources, targets, weights = edges[:3]
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    keys, weights = _merged(sources, targets, weights, size, duplicates)
    del sources, targets
    if not np.isfinite(weights).all():
        raise GcntraceError("the edges' weights must be finite numbers, also when summed.")

    notes = []
    repeats = len(edges.sources) - len(keys)
    if repeats and not edges.from_matrix:
        how = "keeping the largest weight (--duplicates sum adds them)"
        how = how if duplicates == "max" else "adding their weights"
        notes.append(f"Merged {counted(repeats, 'row')} that repeated an edge, {how}.")
    if not directed and (repeats or edges.from_matrix):
        notes += _direction_notes(edges, size, keys)
    if zeros := len(keys) - np.count_nonzero(weights):
        notes.append(f"Dropped {counted(int(zeros), 'edge')} of weight 0.")
        keys, weights = keys[weights != 0], weights[weights != 0]

    rows, columns = (part.astype(np.int32) for part in np.divmod(keys, size))
    del keys
    A = storage.from_entries(rows, columns, weights, (size, size))
    if not directed:
        loops = rows == columns
        del rows, columns, weights
        A = A + (A - storage.diagonal(A.diagonal()) if loops.any() else A).T
    return A, notes


def _merged(
    sources: Array, targets: Array, weights: Array | None, size: int, duplicates: str
) -> tuple[Array, Array]:
    """Each distinct pair as source × size + target, in order, with its weight."""
    keys = sources.astype(np.int64)
    keys *= size
    keys += targets
    if weights is None:
        keys.sort()
    else:
        order = np.argsort(keys)
        keys, weights = keys[order], weights[order]
    first = np.ones(len(keys), bool)
    first[1:] = keys[1:] != keys[:-1]
    if weights is None and duplicates == "max":
        return keys[first], np.ones(np.count_nonzero(first))
    merge = np.maximum if duplicates == "max" else np.add
    weights = np.ones(len(keys)) if weights is None else weights
    with np.errstate(over="ignore"):
        return keys[first], merge.reduceat(weights, np.flatnonzero(first))


def _direction_notes(edges: Edges, size: int, pairs: Array) -> list[str]:
    """A list in which some edges go both ways and some do not was probably meant as directed."""
    arrows, weights = _merged(*edges[:3], size, "max")
    loops = np.count_nonzero(pairs % (size + 1) == 0)
    mutual = len(arrows) - len(pairs)
    single = len(pairs) - loops - mutual
    advice = "It was read as undirected; --directed keeps the directions."
    if single and (edges.from_matrix or mutual > single / 100):
        counts = f"{counted(int(single), 'edge')} one way and {mutual} both ways"
        return [f"The graph looks directed: it lists {counts}. {advice}"]
    if mutual and not single and edges.weights is not None:
        rows, columns = np.divmod(arrows, size)
        if not np.array_equal(weights, weights[np.argsort(columns * size + rows)]):
            return [f"The graph looks directed: an edge's weight depends on its way. {advice}"]
    return []
