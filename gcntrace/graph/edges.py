"""The adjacency matrix A: how it is built from a list of edges, and whether it is a grid."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, counted

DUPLICATES = ("auto", "max", "sum")
LOOKS_DIRECTED = "The graph looks directed"  # how that note starts


class Edges(NamedTuple):
    """The ends of each edge, as row numbers. No weights means that all are 1."""

    sources: Array
    targets: Array
    weights: Array | None = None
    from_matrix: bool = False  # then A[s,t] and A[t,s] are one edge, not a repeat

    @staticmethod
    def of_matrix(m: Value) -> Edges:
        rows, columns, values = storage.entries(m)
        return Edges(rows, columns, values.astype(float), from_matrix=True)

    def only(self, kept: Array) -> Edges:
        weights = None if self.weights is None else self.weights[kept]
        return Edges(self.sources[kept], self.targets[kept], weights, self.from_matrix)

    def is_symmetric(self, size: int) -> bool:
        """Say whether the entries of a matrix are those of its transpose, but for rounding."""
        rows, columns = self.sources.astype(np.int64), self.targets.astype(np.int64)
        keys, mirrored = rows * size + columns, columns * size + rows
        order, back = np.argsort(keys, kind="stable"), np.argsort(mirrored, kind="stable")
        if not np.array_equal(keys[order], mirrored[back]):
            return False
        return self.weights is None or bool(
            _are_equal(self.weights[order], self.weights[back]).all()
        )

    def both_ways(self, is_undirected: Array | bool, size: int, duplicates: str) -> Edges:
        """Return directed edges: the undirected ones are merged, then listed from both ends."""
        chosen = np.broadcast_to(is_undirected, self.sources.shape)
        merged = build_adjacency(self.only(chosen), size, False, duplicates).matrix
        parts = self.only(~chosen), Edges.of_matrix(merged)
        weights = [np.ones(len(x.sources)) if x.weights is None else x.weights for x in parts]
        return Edges(
            np.concatenate([x.sources for x in parts]),
            np.concatenate([x.targets for x in parts]),
            None if self.weights is None and duplicates != "sum" else np.concatenate(weights),
        )

    def renumbered(self, rows: Array) -> Edges:
        return self._replace(sources=rows[self.sources], targets=rows[self.targets])

    def order_of_appearance(self, size: int) -> Array:
        """Return the nodes in the order in which the edges first name them, then the rest."""
        places = np.arange(0, 2 * len(self.sources), 2)
        first_place = np.full(size, 2 * len(self.sources))
        np.minimum.at(first_place, self.sources, places)
        places += 1
        np.minimum.at(first_place, self.targets, places)
        return np.argsort(first_place, kind="stable")


class Adjacency(NamedTuple):
    edge_list: Edges  # as it was given, with its repeats
    matrix: Value
    notes: list[str]  # on the edges that were merged or dropped

    def renumbered(self, rows: Array, size: int) -> Adjacency:
        """Return it with node k in row `rows[k]`, among `size` nodes."""
        stays = np.array_equal(rows, np.arange(len(rows)))
        if stays and size == len(rows):
            return self
        edges = self.edge_list if stays else self.edge_list.renumbered(rows)
        return self._replace(edge_list=edges, matrix=storage.renumber(self.matrix, rows, size))


def build_adjacency(edges: Edges, size: int, directed: bool, duplicates: str) -> Adjacency:
    """Return A, with repeated edges merged by the rule of --duplicates.

    By `auto`, weights that go the same way add up. An edge's two ways count once if they are equal,
    as when it is listed from both ends, and otherwise add. Without weights, A is 0s and 1s.
    """
    if edges.from_matrix:
        duplicates = "max"
    merge = np.maximum if duplicates == "max" else np.add
    keys, weights = _sort_edges(_encode_edges(edges, size, directed), edges.weights, duplicates)
    keys, weights = _merge_repeats(keys, weights, merge)  # the repeats that go the same way
    keys //= 2
    mutual = np.flatnonzero(keys[1:] == keys[:-1])
    is_lopsided, were_added = False, weights is not None and len(keys) < len(edges.sources)
    if weights is not None:
        are_equal = _are_equal(weights[mutual], weights[mutual + 1])
        is_lopsided = not are_equal.all()
        if duplicates == "auto":
            weights[mutual[are_equal] + 1] = 0
    keys, weights = _merge_repeats(keys, weights, merge)  # the two ways of an edge
    rows, columns = _decode_pairs(keys, size)
    del keys

    notes = []
    if not edges.from_matrix and (repeats := len(edges.sources) - len(rows)):
        how = _describe_merging(duplicates, were_added=were_added or is_lopsided)
        notes.append(f"Merged {counted(repeats, 'row')} that repeated an edge, {how}.")
    if not (directed or edges.from_matrix):
        single = int(np.count_nonzero(rows != columns)) - len(mutual)
        notes += _direction_notes(single, len(mutual), is_lopsided)
    if weights is not None and not np.isfinite(weights).all():
        raise GcntraceError("the edges' weights must be finite numbers, also when summed.")
    if weights is not None and not weights.all():
        kept = weights != 0
        notes.append(f"Dropped {counted(int((~kept).sum()), 'edge')} of weight 0.")
        rows, columns, weights = rows[kept], columns[kept], weights[kept]
    return Adjacency(
        edges, storage.from_edges(rows, columns, weights, size, mirrored=not directed), notes
    )


def is_log(edges: Edges, size: int) -> bool:
    """Say whether rows without weights repeat too often to be slips, as a log of events does."""
    if edges.weights is not None:
        return False
    keys = np.sort(_encode_edges(edges, size, directed=True))
    return bool(np.count_nonzero(keys[1:] == keys[:-1]) > 1 + len(keys) / 100)


def _are_equal(a: Array, b: Array) -> Array:
    """Say of each pair of weights whether they differ by no more than float32's rounding."""
    with np.errstate(all="ignore"):
        return np.asarray((a == b) | (np.isclose(a, b, rtol=2e-7, atol=0) & (np.abs(a - b) < 1e-4)))


def _encode_edges(edges: Edges, size: int, directed: bool) -> Array:
    """Return a number for each edge, so that one sort brings its repeats and reverse to it.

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


def _sort_edges(keys: Array, weights: Array | None, duplicates: str) -> tuple[Array, Array | None]:
    if weights is None:
        keys.sort()
        return keys, np.ones(len(keys)) if duplicates == "sum" else None
    order = np.argsort(keys)
    return keys[order], weights[order]


def _decode_pairs(pairs: Array, size: int) -> tuple[Array, Array]:
    """Return the rows and columns of numbers that are row × size + column."""
    rows, columns = np.empty(len(pairs), np.int32), np.empty(len(pairs), np.int32)
    np.divmod(pairs, size, out=(rows, columns), casting="unsafe")
    return rows, columns


def _describe_merging(duplicates: str, *, were_added: bool) -> str:
    if duplicates == "max":
        return "keeping the largest weight (--duplicates sum adds them)"
    if duplicates == "sum":
        return "adding their weights"
    if were_added:
        return (
            "adding the weights; two directions with the same weight count once (see --duplicates)"
        )
    return "counting it once (--duplicates sum adds them)"


def _merge_repeats(
    keys: Array, weights: Array | None, merge: np.ufunc
) -> tuple[Array, Array | None]:
    """Return sorted keys without their repeats, and the weight of each."""
    first = np.ones(len(keys), bool)
    first[1:] = keys[1:] != keys[:-1]
    if first.all():
        return keys, weights
    if weights is None:
        return keys[first], None
    with np.errstate(over="ignore"):
        return keys[first], merge.reduceat(weights, np.flatnonzero(first))


def _direction_notes(single: int, mutual: int, is_lopsided: bool) -> list[str]:
    """Return a note if some edges go both ways and some do not, as in a directed graph."""
    if single and mutual > single / 100:
        sign = f"it lists {counted(single, 'edge')} one way and {mutual} both ways"
    elif is_lopsided:
        sign = "an edge has a different weight in each direction"
    else:
        return []
    return [
        f"{LOOKS_DIRECTED}: {sign}. It was read as undirected; --directed keeps the directions."
    ]


def lattice(A: Value) -> tuple[int, int] | None:
    """Return the height and width, if the nodes are the pixels of an image, row by row."""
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
