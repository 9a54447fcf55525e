"""Matrices in memory. Only this package knows dense from sparse from exact.

A matrix is a 2-D NumPy array of floats, a SciPy CSR array (CSC when transposed), or a NumPy array
of Surds. Nothing here changes its arguments, so matrices may share their index arrays.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gcntrace.algebra.exact import Surd
from gcntrace.system import limits, map_in_threads

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Value: TypeAlias = Any  # a matrix in any of the three forms

DENSE_NODES = 200  # up to here dense is as quick, and SciPy's import is saved
SPARSE_CELLS = DENSE_NODES**2
SPARSE_SHARE = 0.15
THREADED_WORK = 10_000_000  # multiplications
_PIECE = 2**18  # numbers: few enough to be read from memory only once


@cache
def _csr() -> Any:
    """Return the module for sparse matrices. It imports SciPy, which small graphs never need."""
    from gcntrace.algebra.storage import csr

    return csr


# Passing between the forms


def is_sparse(m: Value) -> bool:
    return hasattr(m, "tocsr")


def is_exact(m: Value) -> bool:
    return bool(m.dtype == object)


def require_room(rows: int, columns: int) -> None:
    """Refuse a dense matrix past the limit. Call it before making one larger than its sources."""
    limits.require(
        f"cells of a dense {rows}×{columns} matrix",
        rows * columns,
        limits.CELLS,
        "Use narrower layers or fewer features.",
    )


def dense(m: Value) -> Array:
    if is_sparse(m):
        require_room(*m.shape)
        return np.asarray(m.toarray())
    return np.asarray(m)


def exact(m: Value) -> Array:
    return np.asarray(np.frompyfunc(Surd.of, 1, 1)(dense(m)))


def compact(m: Value) -> Value:
    """Return m as float64, and sparse if it is large and mostly zeros."""
    cells = m.shape[0] * m.shape[1]
    most = SPARSE_SHARE * cells
    # The first rows are often enough to tell.
    if (
        cells <= SPARSE_CELLS
        or count_nonzero(stored(m)[: m.shape[0] // 6]) > most
        or count_nonzero(m) > most
    ):
        return cast(dense(m), np.float64)
    rows, columns, values = entries(m)
    return from_entries(rows, columns, values.astype(float), m.shape)


def cast(m: Value, dtype: Any) -> Value:
    return entrywise(lambda x: x.astype(dtype, copy=False), m)


def entrywise(function: Callable[[Array], Array], m: Value) -> Value:
    """Apply a function that keeps 0 at 0."""
    return with_data(m, function(m.data)) if is_sparse(m) else function(m)


def with_data(m: Value, data: Array) -> Value:
    """Return a sparse matrix that stores these numbers in the places where m stores its own."""
    twin = copy.copy(m)  # shares the indices, and skips the constructor's checks
    twin.data = data
    return twin


# Building matrices


def from_entries(
    rows: Array, columns: Array, values: Array, shape: tuple[int, int], *, sparse: bool = False
) -> Value:
    """Return the matrix with these entries, of which repeats add up. A large one is sparse."""
    if sparse or shape[0] * shape[1] > SPARSE_CELLS:
        index = np.int32 if max(shape) < 2**31 else np.int64
        places = rows.astype(index, copy=False), columns.astype(index, copy=False)
        return _csr().csr_array((values, places), shape=shape)
    m = np.zeros(shape, values.dtype)
    np.add.at(m, (rows, columns), values)
    return m


def from_edges(
    rows: Array, columns: Array, weights: Array | None, size: int, *, mirrored: bool
) -> Value:
    """Return the square matrix with these distinct entries, which are all 1 without weights."""
    values = np.ones(len(rows), np.int8) if weights is None else weights
    m = from_entries(rows, columns, values, (size, size))
    if mirrored:
        m = m + (m - diagonal(m.diagonal()) if (rows == columns).any() else m).T
    if weights is None and is_sparse(m):
        return with_data(m, np.broadcast_to(1.0, m.data.shape))  # one number stands for them all
    return cast(m, np.float64)


def diagonal(values: Array) -> Value:
    places = np.arange(len(values))
    return from_entries(places, places, values, (len(values), len(values)))


def identity(size: int) -> Value:
    return diagonal(np.ones(size))


def nonzero(m: Value) -> Value:
    """Return 1 where m is not 0, stored row by row and with no zero among the stored numbers."""
    if not is_sparse(m):
        return np.not_equal(m, 0).astype(m.dtype)
    m = m.tocsr()
    if not m.data.all():
        m = m.copy()
        m.eliminate_zeros()
    return with_data(m, np.ones(m.nnz, m.dtype))


def renumber(m: Value, places: Array, size: int) -> Value:
    """Return a square matrix of this size that has m's row and column k at `places[k]`."""
    if is_sparse(m):
        return _csr().renumber(m, places, size)
    rows, columns, values = entries(m)
    return from_entries(places[rows], places[columns], values, (size, size))


def stack(blocks: Iterable[Value], rows: int = 0) -> Value:
    """Return the blocks one under another. Dense ones go straight into room for about `rows`."""
    parts: list[Value] = []
    room, used = None, 0
    for block in map(compact, blocks):
        height, width = block.shape
        if parts or is_sparse(block):
            parts.append(_csr().csr_array(block))
        else:
            if room is None or used + height > len(room):
                expected = min(rows, limits.CELLS // (width + 1))
                larger = np.empty((max(expected, 2 * used + height), width))
                if room is not None:
                    larger[:used] = room[:used]
                room = larger
            room[used : used + height] = block
            used += height
        count = used * width + sum(part.nnz for part in parts)
        limits.require("numbers in a table", count, limits.CELLS, "Use fewer columns.")
    if room is not None:
        parts.insert(0, _csr().csr_array(room[:used]) if parts else room[:used])
    return compact(parts[0] if len(parts) == 1 else _csr().vstack(parts))


def side_by_side(matrices: Sequence[Value]) -> Value:
    if any(map(is_sparse, matrices)):
        return _csr().hstack([_csr().csr_array(m) for m in matrices], "csr")
    require_room(matrices[0].shape[0], sum(m.shape[1] for m in matrices))
    return np.hstack(matrices)


def dropout_mask(like: Value, rate: float, random: np.random.Generator) -> Value:
    """Return 0 with probability `rate`, else 1/(1 - rate), wherever `like` stores a number."""

    def draw(x: Array) -> Array:
        kept = np.frombuffer(random.bytes(x.size), np.uint8) >= round(256 * rate)
        return np.multiply(kept, 1 / (1 - rate), dtype=x.dtype).reshape(x.shape)

    return entrywise(draw, like)


def to_arrays(key: str, m: Value) -> dict[str, Array]:
    """Return the plain arrays that stand for m in a .npz file."""
    if not is_sparse(m):
        return {key: m}
    m = m.tocsr()
    parts = {"data": m.data, "indices": m.indices, "indptr": m.indptr, "shape": np.array(m.shape)}
    return {f"{key}.{name}": part for name, part in parts.items()}


def from_arrays(arrays: dict[str, Array]) -> dict[str, Value]:
    """Undo `to_arrays` for every sparse matrix in a file."""
    rest = dict(arrays)
    for key in [name.removesuffix(".indptr") for name in arrays if name.endswith(".indptr")]:
        *parts, shape = (rest.pop(f"{key}.{p}") for p in ("data", "indices", "indptr", "shape"))
        matrix = _csr().csr_array(tuple(parts), shape=tuple(shape))
        matrix.check_format()
        rest[key] = matrix
    return rest


# Reading them


def take(m: Value, rows: Any = None, columns: Any = None) -> Value:
    """Return some rows and columns, by position, in the same form."""
    m = m.tocsr() if is_sparse(m) else m
    m = m if rows is None else m[np.asarray(rows, int)]
    m = m if columns is None else m[:, np.asarray(columns, int)]
    if is_sparse(m) and columns is not None:
        m.sort_indices()
    return m


def at(m: Value, rows: Sequence[int], columns: Sequence[int]) -> Array:
    """Return the numbers at these places."""
    if not rows:
        return np.zeros(0)
    return np.asarray(m[np.asarray(rows), np.asarray(columns)]).ravel()


def row(m: Value, i: int) -> Array:
    return np.asarray(dense(m[[i]])[0] if is_sparse(m) else m[i])


def columns_in_row(m: Value, i: int) -> list[int]:
    """Return where a row of a dense or CSR matrix stores anything, without forming the row."""
    found = m.indices[m.indptr[i] : m.indptr[i + 1]] if is_sparse(m) else np.flatnonzero(m[i])
    return sorted(found.tolist())


def column(m: Value, j: int) -> Array:
    return row(m.T, j)


def stored(m: Value) -> Array:
    """Return the numbers that are in memory. Those left out are zeros."""
    return np.asarray(m.data if is_sparse(m) else m)


def entries(m: Value) -> tuple[Array, Array, Array]:
    """Return the rows, columns and values of the non-zeros."""
    if not is_sparse(m):
        rows, columns = np.divmod(np.flatnonzero(m != 0), m.shape[1])
        return rows, columns, m[rows, columns]
    coo = m.tocsr().tocoo()
    kept = coo.data != 0
    return coo.row[kept], coo.col[kept], coo.data[kept]


def nonzero_places(m: Value) -> list[tuple[int, int]]:
    rows, columns, _ = entries(m)
    return list(zip(rows.tolist(), columns.tolist(), strict=True))


def count_nonzero(m: Value) -> int:
    return int(np.count_nonzero(stored(m)))


def row_counts(m: Value) -> Array:
    """Return how many numbers each row stores; of a dense matrix, how many non-zeros."""
    return np.diff(m.tocsr().indptr) if is_sparse(m) else np.asarray(np.count_nonzero(m, axis=1))


def term_counts(m: Array) -> Array:
    """Return how many terms each entry of an exact matrix has."""
    return np.asarray(np.frompyfunc(lambda surd: len(surd.parts), 1, 1)(m), int)


def used_columns(m: Value) -> Array:
    """Return the positions of the columns that store anything."""
    if not is_sparse(m):
        return np.flatnonzero(m.any(axis=0))
    used = np.zeros(m.shape[1], bool)
    used[m.tocsr().indices] = True
    return np.flatnonzero(used)


class Extent(NamedTuple):
    nonzeros: int
    low: float
    high: float


def extent(m: Value) -> Extent:
    """Return the count of the non-zeros, and the least and the greatest; NaN if any is."""
    numbers = stored(m).reshape(-1)

    def measure(start: int) -> tuple[int, float, float]:
        piece = numbers[start : start + _PIECE]
        low, high = piece.min(initial=np.inf), piece.max(initial=-np.inf)
        if not (low > 0 or high < 0 or piece.all()):
            piece = piece.compress(piece != 0)
            low, high = piece.min(initial=np.inf), piece.max(initial=-np.inf)
        return len(piece), low, high

    starts = range(0, len(numbers) or 1, _PIECE)
    measured = map_in_threads(measure, starts) if len(starts) > 16 else map(measure, starts)
    counts, lows, highs = np.transpose(list(measured))
    return Extent(int(counts.sum()), float(lows.min()), float(highs.max()))


def largest(m: Value) -> float:
    """Return the largest magnitude; NaN if any entry is."""
    numbers = stored(m)
    return abs(float(np.maximum(numbers.max(initial=0), -numbers.min(initial=0))))  # never -0


def largest_by_column(m: Value) -> Array:
    return dense(entrywise(np.abs, m).max(axis=0).reshape(1, -1))


def largest_gap(a: Value, b: Value) -> float:
    """Return the most that two matrices differ by in any cell; NaN if any cell is."""
    return largest(add(a, b, -1))


def is_finite(m: Value) -> bool:
    return math.isfinite(largest(m))


def has_negatives(m: Value) -> bool:
    return bool(stored(m).min(initial=0) < 0)


def is_binary(m: Value) -> bool:
    """Return whether every entry is 0 or 1."""
    numbers = stored(m)
    return bool(((numbers == 0) | (numbers == 1)).all())


def is_symmetric(m: Value) -> bool:
    return not largest(m - m.T)


def is_whole(m: Value) -> bool:
    numbers = stored(m)
    return all(np.array_equal(part, np.rint(part)) for part in (numbers[:100], numbers))


def reachable(m: Value, start: Array) -> Array:
    """Return for each node whether a path, in any direction, links it to a node of `start`."""
    links, found = entrywise(np.abs, m), np.zeros(m.shape[0], bool)
    found[start] = True
    for _ in range(32 if is_sparse(m) else len(found)):  # most graphs are spanned in a few hops
        before, found = found, found | (links @ found > 0) | (found @ links > 0)
        if np.array_equal(before, found):
            return np.asarray(found)
    from scipy.sparse.csgraph import connected_components

    parts = connected_components(m, directed=False)[1]
    return np.isin(parts, parts[start])


# Arithmetic that keeps sparse matrices sparse


def add(a: Value, b: Value, sign: int = 1) -> Value:
    if not (is_sparse(a) and is_sparse(b) and a.shape == b.shape):
        a, b = _dense_pair(a, b)
    return a + b if sign > 0 else a - b


def multiply(a: Value, b: Value) -> Value:
    """Multiply entry by entry. A single row, column or number is broadcast to fit."""
    shape = a.shape if a.shape == b.shape else np.broadcast_shapes(a.shape, b.shape)
    if not (is_sparse(a) and a.shape == shape):
        a, b = b, a
    if not (is_sparse(a) and a.shape == shape):
        a, b = _dense_pair(a, b)
        return a * b
    if is_sparse(b) and a.indices is b.indices and a.format == b.format:
        return with_data(a, a.data * b.data)
    a = a.tocsr()
    if b.shape == (1, 1):
        return with_data(a, a.data * b[0, 0])
    if b.shape in ((1, a.shape[1]), (a.shape[0], 1)):
        return _csr().scale(a, dense(b).ravel(), axis=int(b.shape[0] == 1))
    return a.multiply(b).tocsr()


def maximum(a: Value, b: Value) -> Value:
    if is_sparse(a) and is_sparse(b) and a.shape == b.shape:
        return a.maximum(b).tocsr()
    for m, floor in ((a, b), (b, a)):
        if is_sparse(m) and floor.shape == (1, 1) and floor[0, 0] <= 0:
            return with_data(m, np.maximum(m.data, floor[0, 0]))
    return np.maximum(*_dense_pair(a, b))


def _dense_pair(a: Value, b: Value) -> tuple[Array, Array]:
    if a.shape != b.shape:  # a row and a column broadcast to a matrix far larger than either
        require_room(*np.broadcast_shapes(a.shape, b.shape))
    return dense(a), dense(b)


def total(m: Value, axis: int | None) -> Array:
    shape = (1, -1) if axis == 0 else (-1, 1)
    return np.asarray(m.sum(axis=axis)).reshape(shape)


def inverse(m: Value, *, root: bool) -> Value:
    """Return 1/x or 1/√x of each non-zero entry."""

    def invert(x: Array) -> Array:
        result, where = x.copy(), x != 0
        if is_exact(x):
            result[where] = [v.inverse_root() if root else v.inverse() for v in x[where]]
        else:
            result[where] = 1 / (np.sqrt(x[where]) if root else x[where])
            result[np.isinf(x)] = np.nan  # else an overflow would pass as a 0
        return result

    return entrywise(invert, m)


def inverse_lengths(m: Value) -> Array:
    """Return 1/length of each row, as a column. A row of zeros gives 0."""
    squares = total(multiply(m, m), 1)
    if is_exact(m) or 1e-200 < squares.min() <= squares.max() < 1e200:
        return np.asarray(inverse(squares, root=True))
    # Squares leave float64's range long before the numbers do, so bring each row near 1 first.
    scales = inverse(largest_by_column(m.T).T, root=False)
    unit = multiply(m, scales)
    return np.asarray(inverse(total(multiply(unit, unit), 1), root=True) * scales)


def product(a: Value, b: Value) -> Value:
    if is_sparse(a) and is_sparse(b):
        return _csr().product(a.tocsr(), b.tocsr())
    require_room(a.shape[0], b.shape[1])
    if is_sparse(a) and a.format == "csr" and a.nnz * b.shape[1] > THREADED_WORK:
        return _csr().threaded_product(a, np.ascontiguousarray(b))
    if is_exact(a):  # Surds are slow, and most of a graph's entries are zero
        result = exact(np.zeros((a.shape[0], b.shape[1])))
        for i, k in zip(*np.nonzero(a), strict=True):
            where = np.flatnonzero(b[k])
            result[i, where] += b[k, where] * a[i, k]
        return result
    return a @ b


def product_size(a: Value, b: Value) -> int:
    """Return an upper bound on the numbers that `a @ b` stores."""
    if not (is_sparse(a) and is_sparse(b)):
        return int(a.shape[0] * b.shape[1])
    reached = entrywise(np.ones_like, a) @ row_counts(b)
    return int(np.minimum(reached, b.shape[1]).sum())
