"""Reading parts of a matrix, and figures about it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra.storage.forms import (
    Array,
    Value,
    dense,
    entrywise,
    is_sparse,
)
from gcntrace.system import threads

_PIECE = 2**18  # numbers: few enough to be read from memory only once


def take(m: Value, rows: Any = None, columns: Any = None) -> Value:
    """Some rows and columns, by position, in the same form."""
    m = m.tocsr() if is_sparse(m) else m
    m = m if rows is None else m[np.asarray(rows, int)]
    m = m if columns is None else m[:, np.asarray(columns, int)]
    if is_sparse(m) and columns is not None:
        m.sort_indices()
    return m


def at(m: Value, rows: Sequence[int], columns: Sequence[int]) -> Array:
    """The numbers at these places."""
    if not rows:
        return np.zeros(0)
    return np.asarray(m[np.asarray(rows), np.asarray(columns)]).ravel()


def row(m: Value, i: int) -> Array:
    return np.asarray(dense(m[[i]])[0] if is_sparse(m) else m[i])


def column(m: Value, j: int) -> Array:
    return row(m.T, j)


def stored(m: Value) -> Array:
    """The numbers held in memory. Those left out are zeros."""
    return np.asarray(m.data if is_sparse(m) else m)


def count_nonzero(m: Value) -> int:
    return int(np.count_nonzero(stored(m)))


class Extent(NamedTuple):
    """How many entries are not zero, and the least and the greatest of those; NaN if any is."""

    nonzeros: int
    low: float
    high: float


def extent(m: Value) -> Extent:
    numbers = stored(m).reshape(-1)

    def measure(start: int) -> tuple[int, float, float]:
        piece = numbers[start : start + _PIECE]
        low, high = piece.min(initial=np.inf), piece.max(initial=-np.inf)
        if not (low > 0 or high < 0 or piece.all()):
            piece = piece.compress(piece != 0)
            low, high = piece.min(initial=np.inf), piece.max(initial=-np.inf)
        return len(piece), low, high

    starts = range(0, len(numbers) or 1, _PIECE)
    measured = threads.mapped(measure, starts) if len(starts) > 16 else map(measure, starts)
    counts, lows, highs = np.transpose(list(measured))
    return Extent(int(counts.sum()), float(lows.min()), float(highs.max()))


def row_counts(m: Value) -> Array:
    """How many numbers each row stores; of a dense matrix, how many non-zeros."""
    return np.diff(m.tocsr().indptr) if is_sparse(m) else np.asarray(np.count_nonzero(m, axis=1))


def term_counts(m: Array) -> Array:
    """How many terms each entry of an exact matrix has."""
    return np.vectorize(lambda surd: len(surd.parts), otypes=[int])(m)  # type: ignore[no-any-return]


def largest(m: Value) -> float:
    """The largest magnitude; NaN if any entry is."""
    numbers = stored(m)
    return float(np.maximum(numbers.max(initial=0), -numbers.min(initial=0)))


def largest_by_column(m: Value) -> Array:
    sizes = entrywise(np.abs, m).max(axis=0)
    return dense(sizes.reshape(1, -1))


def has_negatives(m: Value) -> bool:
    return bool(stored(m).min(initial=0) < 0)


def is_binary(m: Value) -> bool:
    """Whether every entry is 0 or 1."""
    numbers = stored(m)
    return bool(((numbers == 0) | (numbers == 1)).all())


def is_symmetric(m: Value) -> bool:
    return not largest(m - m.T)


def is_whole(m: Value) -> bool:
    numbers = stored(m)
    return all(np.array_equal(part, np.rint(part)) for part in (numbers[:100], numbers))


def entries(m: Value) -> tuple[Array, Array, Array]:
    """The rows, columns and values of the non-zeros."""
    if not is_sparse(m):
        rows, columns = np.divmod(np.flatnonzero(m != 0), m.shape[1])
        return rows, columns, m[rows, columns]
    listing = m.tocsr().tocoo()
    kept = listing.data != 0
    return listing.row[kept], listing.col[kept], listing.data[kept]


def used_columns(m: Value) -> Array:
    """The positions of the columns that store anything."""
    if not is_sparse(m):
        return np.flatnonzero(m.any(axis=0))
    used = np.zeros(m.shape[1], bool)
    used[m.tocsr().indices] = True
    return np.flatnonzero(used)


def reachable(m: Value, start: Array) -> Array:
    """For each node of a square matrix, whether a path in any direction links it to `start`."""
    links, found = entrywise(np.abs, m), np.zeros(m.shape[0], bool)
    found[start] = True
    for _ in range(32 if is_sparse(m) else len(found)):  # most graphs are spanned in a few hops
        before, found = found, found | (links @ found > 0) | (found @ links > 0)
        if np.array_equal(before, found):
            return np.asarray(found)
    from scipy.sparse.csgraph import connected_components

    parts = connected_components(m, directed=False)[1]
    return np.isin(parts, parts[start])
