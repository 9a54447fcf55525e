"""Matrices in memory. Only this module knows dense from sparse from exact.

A matrix is a 2-D NumPy array of floats, a SciPy CSR array (CSC when transposed), or a NumPy array
of Surds. Nothing here changes its arguments, so matrices may share their index arrays.
"""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gcntrace import limits
from gcntrace.algebra.exact import Surd

Array: TypeAlias = NDArray[Any]
Value: TypeAlias = Any
"""A matrix in any of the three forms."""

DENSE_NODES = 200  # up to here dense is as quick, and SciPy's import is saved
SPARSE_CELLS = DENSE_NODES**2
SPARSE_SHARE = 0.15
THREADED_WORK = 20_000_000  # multiplications


def _scipy() -> Any:
    import scipy.sparse

    return scipy.sparse


def is_sparse(m: Value) -> bool:
    return hasattr(m, "tocsr")


def is_exact(m: Value) -> bool:
    return bool(m.dtype == object)


# Making


def from_entries(rows: Array, columns: Array, values: Array, shape: tuple[int, int]) -> Value:
    """The matrix with these entries, which must be distinct."""
    if shape[0] * shape[1] > SPARSE_CELLS:
        index = np.int32 if max(shape) < 2**31 else np.int64
        places = rows.astype(index, copy=False), columns.astype(index, copy=False)
        return _scipy().csr_array((values, places), shape=shape)
    m = np.zeros(shape, values.dtype)
    m[rows, columns] = values
    return m


def diagonal(values: Array) -> Value:
    places = np.arange(len(values))
    return from_entries(places, places, values, (len(values), len(values)))


def identity(size: int) -> Value:
    return diagonal(np.ones(size))


def compact(m: Value) -> Value:
    """As float64, and sparse if it is large and mostly zeros."""
    cells = m.shape[0] * m.shape[1]
    if cells <= SPARSE_CELLS or count_nonzero(m) > SPARSE_SHARE * cells:
        return cast(dense(m), np.float64)
    rows, columns, values = entries(m)
    return from_entries(rows, columns, values.astype(float), m.shape)


def stack(blocks: Sequence[Value]) -> Value:
    """Blocks of rows, one under another."""
    if any(map(is_sparse, blocks)):
        return compact(_scipy().vstack([_scipy().csr_array(block) for block in blocks]))
    return compact(np.concatenate(blocks))


def dense(m: Value) -> Array:
    if is_sparse(m):
        limits.require(
            f"cells of a dense {m.shape[0]}×{m.shape[1]} matrix",
            m.shape[0] * m.shape[1],
            limits.CELLS,
            "Give the nodes fewer features, or keep them sparse with --scale rows.",
        )
        return np.asarray(m.toarray())
    return np.asarray(m)


def cast(m: Value, dtype: Any) -> Value:
    return entrywise(lambda x: x.astype(dtype, copy=False), m)


def exact(m: Value) -> Array:
    return np.asarray(np.frompyfunc(Surd.of, 1, 1)(dense(m)))


def dropout_mask(like: Value, rate: float, random: np.random.Generator) -> Value:
    """0 with probability `rate`, else 1/(1 - rate); drawn only where `like` stores a number."""

    def draw(x: Array) -> Array:
        kept = np.frombuffer(random.bytes(x.size), np.uint8) >= round(256 * rate)
        return np.multiply(kept, 1 / (1 - rate), dtype=x.dtype).reshape(x.shape)

    return entrywise(draw, like)


# Arithmetic


def entrywise(function: Callable[[Array], Array], m: Value) -> Value:
    """Apply a function that keeps 0 at 0."""
    return _holding(m, function(m.data)) if is_sparse(m) else function(m)


def _holding(m: Value, data: Array) -> Value:
    twin = copy.copy(m)  # shares the indices, and skips the constructor's checks
    twin.data = data
    return twin


def inverse(m: Value, *, root: bool) -> Value:
    """1/x or 1/√x of each non-zero entry."""

    def invert(x: Array) -> Array:
        result, where = x.copy(), x != 0
        if is_exact(x):
            result[where] = [v.inverse_root() if root else v.inverse() for v in x[where]]
        else:
            result[where] = 1 / (np.sqrt(x[where]) if root else x[where])
        return result

    return entrywise(invert, m)


def add(a: Value, b: Value, sign: int = 1) -> Value:
    if is_sparse(a) != is_sparse(b):
        a, b = dense(a), dense(b)  # by name, so that the limit on dense cells applies
    return a + b if sign > 0 else a - b


def multiply(a: Value, b: Value) -> Value:
    """Entry by entry. A single row, column or number is stretched to fit."""
    if is_sparse(b) and not is_sparse(a):
        a, b = b, a
    if not is_sparse(a):
        return a * b
    if is_sparse(b) and a.indices is b.indices:
        return _holding(a, a.data * b.data)
    a = a.tocsr()
    if b.shape == (1, a.shape[1]):
        return _holding(a, a.data * dense(b)[0][a.indices])
    if b.shape == (a.shape[0], 1):
        return _holding(a, a.data * np.repeat(dense(b)[:, 0], np.diff(a.indptr)))
    return _holding(a, a.data * b[0, 0]) if b.shape == (1, 1) else a.multiply(b).tocsr()


def maximum(a: Value, b: Value) -> Value:
    return a.maximum(b).tocsr() if is_sparse(a) else np.maximum(a, b)


def total(m: Value, axis: int | None) -> Array:
    shape = (1, 1) if axis is None else (1, -1) if axis == 0 else (-1, 1)
    return np.asarray(m.sum(axis=axis)).reshape(shape)


def product(a: Value, b: Value) -> Value:
    if is_sparse(a) and is_sparse(b):
        return _sparse_product(a.tocsr(), b.tocsr())
    if is_sparse(a) and a.format == "csr" and a.nnz * b.shape[1] > THREADED_WORK:
        return _threaded_product(a, np.ascontiguousarray(b))
    if is_exact(a):  # Surds are slow, and most of a graph's entries are zero
        result = exact(np.zeros((a.shape[0], b.shape[1])))
        for i, k in zip(*np.nonzero(a), strict=True):
            where = np.flatnonzero(b[k])
            result[i, where] += b[k, where] * a[i, k]
        return result
    return a @ b


def _sparse_product(a: Value, b: Value) -> Value:
    if _is_diagonal(a):
        return multiply(b, a.data[:, None])
    if _is_diagonal(b):
        return multiply(a, b.data[None, :])
    limits.require(
        "non-zeros that a sparse product may reach",
        product_size(a, b),
        limits.CELLS,
        "Use a smaller K, or give the nodes features.",
    )
    result = a @ b
    result.sort_indices()
    rows, columns = result.shape
    filled_in = rows != columns and result.nnz > rows * columns / 3
    return dense(result) if filled_in else result


def product_size(a: Value, b: Value) -> int:
    """An upper bound on the numbers that `a @ b` stores."""
    if not (is_sparse(a) and is_sparse(b)):
        return int(a.shape[0] * b.shape[1])
    reached = entrywise(np.ones_like, a) @ row_counts(b)
    return int(np.minimum(reached, b.shape[1]).sum())


def _is_diagonal(m: Value) -> bool:
    size = m.shape[0]
    if not m.nnz == size == m.shape[1]:
        return False
    places = np.arange(size + 1)
    return np.array_equal(m.indptr, places) and np.array_equal(m.indices, places[:-1])


def _threaded_product(a: Value, b: Array) -> Array:
    """SciPy releases the GIL, and each row is summed as it would be on one thread."""
    from concurrent.futures import ThreadPoolExecutor

    result = np.empty((a.shape[0], b.shape[1]), np.result_type(a.dtype, b.dtype))
    height = a.shape[0] // 32 + 1

    def fill(start: int) -> None:
        ends = a.indptr[start : start + height + 1]
        span = slice(ends[0], ends[-1])
        parts = a.data[span], a.indices[span], ends - ends[0]
        result[start : start + height] = _scipy().csr_array(parts, (len(ends) - 1, a.shape[1])) @ b

    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        list(pool.map(fill, range(0, a.shape[0], height)))
    return result


# Looking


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


def row_counts(m: Value) -> Array:
    """How many numbers each row stores; of a dense matrix, how many non-zeros."""
    return np.diff(m.tocsr().indptr) if is_sparse(m) else np.asarray(np.count_nonzero(m, axis=1))


def largest(m: Value) -> float:
    """The largest magnitude; NaN if any entry is."""
    numbers = stored(m)
    return float(np.maximum(numbers.max(initial=0), -numbers.min(initial=0)))


def largest_by_column(m: Value) -> Array:
    return dense(entrywise(np.abs, m).max(axis=0)).reshape(1, -1)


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


def components(m: Value) -> Array:
    """For each node of a square matrix, a number shared by all that it is connected to."""
    if is_sparse(m):
        from scipy.sparse.csgraph import connected_components

        return np.asarray(connected_components(m, directed=False)[1])
    linked = (m != 0) | (m != 0).T | np.eye(len(m), dtype=bool)
    for _ in range(len(m).bit_length()):
        linked = linked.astype(float) @ linked > 0
    return np.asarray(linked.argmax(axis=1))


# In .npz files


def to_arrays(key: str, m: Value) -> dict[str, Array]:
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
        matrix = _scipy().csr_array(tuple(parts), shape=tuple(shape))
        matrix.check_format()
        rest[key] = matrix
    return rest
