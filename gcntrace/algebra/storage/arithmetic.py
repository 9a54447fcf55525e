"""Sums and products that keep sparse matrices sparse."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from gcntrace.algebra.storage.construction import exact
from gcntrace.algebra.storage.forms import (
    Array,
    Value,
    dense,
    entrywise,
    holding,
    is_exact,
    is_sparse,
    require_room,
    scipy_sparse,
)
from gcntrace.algebra.storage.inspection import largest, largest_by_column, row_counts
from gcntrace.system import limits, threads

THREADED_WORK = 10_000_000  # multiplications
CACHED = 2**22  # numbers: about what a processor's cache holds
_BLOCK = 2**17  # entries: few enough that what is made from them stays in the cache
_NARROW = 64  # columns


def inverse(m: Value, *, root: bool) -> Value:
    """1/x or 1/√x of each non-zero entry."""

    def invert(x: Array) -> Array:
        result, where = x.copy(), x != 0
        if is_exact(x):
            result[where] = [v.inverse_root() if root else v.inverse() for v in x[where]]
        else:
            result[where] = 1 / (np.sqrt(x[where]) if root else x[where])
            result[np.isinf(x)] = np.nan  # else an overflow would pass as a 0
        return result

    return entrywise(invert, m)


def add(a: Value, b: Value, sign: int = 1) -> Value:
    if not (is_sparse(a) and is_sparse(b) and a.shape == b.shape):
        a, b = _dense_pair(a, b)
    return a + b if sign > 0 else a - b


def largest_gap(a: Value, b: Value) -> float:
    """The most that two matrices differ by in any cell; NaN if any cell is."""
    return largest(add(a, b, -1))


def _dense_pair(a: Value, b: Value) -> tuple[Array, Array]:
    """A row and a column broadcast to a matrix that is far larger than either."""
    if a.shape != b.shape:
        require_room(*np.broadcast_shapes(a.shape, b.shape))
    return dense(a), dense(b)


def multiply(a: Value, b: Value) -> Value:
    """Entry by entry. A single row, column or number is broadcast to fit."""
    shape = a.shape if a.shape == b.shape else np.broadcast_shapes(a.shape, b.shape)
    if not (is_sparse(a) and a.shape == shape):
        a, b = b, a
    if not (is_sparse(a) and a.shape == shape):
        a, b = _dense_pair(a, b)
        return a * b
    if is_sparse(b) and a.indices is b.indices and a.format == b.format:
        return holding(a, a.data * b.data)
    a = a.tocsr()
    if b.shape == (1, 1):
        return holding(a, a.data * b[0, 0])
    if b.shape in ((1, a.shape[1]), (a.shape[0], 1)):
        return _scaled(a, dense(b).ravel(), axis=int(b.shape[0] == 1))
    return a.multiply(b).tocsr()


def maximum(a: Value, b: Value) -> Value:
    if is_sparse(a) and is_sparse(b):
        return a.maximum(b).tocsr()
    return np.maximum(*_dense_pair(a, b))


def total(m: Value, axis: int | None) -> Array:
    shape = (1, -1) if axis == 0 else (-1, 1)
    return np.asarray(m.sum(axis=axis)).reshape(shape)


def inverse_lengths(m: Value) -> Array:
    """1/length of each row, as a column. A row of zeros gives 0."""
    squares = total(multiply(m, m), 1)
    if is_exact(m) or 1e-200 < squares.min() <= squares.max() < 1e200:
        return np.asarray(inverse(squares, root=True))
    # Squares leave float64's range long before the numbers do, so bring each row near 1 first.
    scales = inverse(largest_by_column(m.T).T, root=False)
    unit = multiply(m, scales)
    return np.asarray(inverse(total(multiply(unit, unit), 1), root=True) * scales)


def product(a: Value, b: Value) -> Value:
    if is_sparse(a) and is_sparse(b):
        return _sparse_product(a.tocsr(), b.tocsr())
    require_room(a.shape[0], b.shape[1])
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
    """Each row is summed as it would be on one thread, so no digit changes."""
    result = np.empty((a.shape[0], b.shape[1]), np.result_type(a.dtype, b.dtype))

    # SciPy waits for memory at each short row of a large b. Fetching many at once is quicker.
    fetches_first = b.size > CACHED and b.shape[1] <= _NARROW
    entries = _BLOCK // 8 if fetches_first else _BLOCK

    def fill(rows: slice, span: slice) -> None:
        columns, operand = a.indices[span], b
        if fetches_first:
            operand = b.take(columns, axis=0)
            columns = np.arange(len(columns), dtype=columns.dtype)
        parts = a.data[span], columns, a.indptr[rows.start : rows.stop + 1] - span.start
        block = scipy_sparse().csr_array(parts, (rows.stop - rows.start, len(operand)))
        result[rows] = block @ operand

    _by_blocks(a, fill, entries=entries, threaded=True)
    return result


def _scaled(a: Value, factors: Array, axis: int) -> Value:
    """Each row (axis 0) or each column (axis 1) of a CSR matrix times its factor."""
    data = np.empty(a.nnz, np.result_type(a.dtype, factors.dtype))

    def fill(rows: slice, span: slice) -> None:
        counts = np.diff(a.indptr[rows.start : rows.stop + 1])
        each = factors.take(a.indices[span]) if axis else np.repeat(factors[rows], counts)
        np.multiply(a.data[span], each, out=data[span])

    _by_blocks(a, fill, entries=_BLOCK, threaded=a.nnz > THREADED_WORK)
    return holding(a, data)


def _by_blocks(
    a: Value, work: Callable[[slice, slice], None], *, entries: int, threaded: bool
) -> None:
    """Call `work` on blocks of rows that hold about so many entries, with the span of those."""
    starts = np.searchsorted(a.indptr, np.arange(entries, a.nnz, entries, dtype=a.indptr.dtype))
    cuts = sorted({0, *starts.tolist(), a.shape[0]})
    blocks = [(slice(i, j), slice(a.indptr[i], a.indptr[j])) for i, j in pairwise(cuts)]
    if threaded:
        list(threads.mapped(lambda block: work(*block), blocks))
    else:
        for rows, span in blocks:
            work(rows, span)
