"""The work that is done on a sparse matrix's own arrays. Only large graphs import this."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value, dense, multiply, product_size, with_data
from gcntrace.system import limits, map_in_threads

__all__ = ["csr_array", "hstack", "product", "renumber", "scale", "threaded_product", "vstack"]

CACHED = 2**22  # numbers: about what a processor's cache holds
_BLOCK = 2**17  # entries: few enough that what is made from them stays in the cache
_NARROW = 64  # columns


def product(a: Value, b: Value) -> Value:
    if _is_diagonal(a):
        return multiply(b, a.data[:, None])
    if _is_diagonal(b):
        return multiply(a, b.data[None, :])
    limits.require(
        "non-zeros that a sparse product may reach",
        product_size(a, b),
        limits.CELLS,
        "Use a smaller K or fewer features. If the nodes have none, give them a few.",
    )
    result = a @ b
    result.sort_indices()
    rows, columns = result.shape
    filled_in = rows != columns and result.nnz > rows * columns / 3
    return dense(result) if filled_in else result


def _is_diagonal(m: Value) -> bool:
    size = m.shape[0]
    if not m.nnz == size == m.shape[1]:
        return False
    places = np.arange(size + 1)
    return np.array_equal(m.indptr, places) and np.array_equal(m.indices, places[:-1])


def threaded_product(a: Value, b: Array) -> Array:
    """Return a @ b. Each row is summed as it would be on one thread, so no digit changes."""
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
        block = csr_array(parts, (rows.stop - rows.start, len(operand)))
        result[rows] = block @ operand

    _for_each_block(a, fill, entries=entries, threaded=True)
    return result


def scale(a: Value, factors: Array, axis: int) -> Value:
    """Multiply each row (axis 0) or each column (axis 1) of a CSR matrix by its factor."""
    data = np.empty(a.nnz, np.result_type(a.dtype, factors.dtype))

    def fill(rows: slice, span: slice) -> None:
        counts = np.diff(a.indptr[rows.start : rows.stop + 1])
        each = factors.take(a.indices[span]) if axis else np.repeat(factors[rows], counts)
        np.multiply(a.data[span], each, out=data[span])

    _for_each_block(a, fill, entries=_BLOCK, threaded=a.nnz > storage.THREADED_WORK)
    return with_data(a, data)


def _for_each_block(
    a: Value, work: Callable[[slice, slice], None], *, entries: int, threaded: bool
) -> None:
    """Call `work` on blocks of rows that hold about so many entries, with the span of those."""
    starts = np.searchsorted(a.indptr, np.arange(entries, a.nnz, entries, dtype=a.indptr.dtype))
    cuts = sorted({0, *starts.tolist(), a.shape[0]})
    blocks = [(slice(i, j), slice(a.indptr[i], a.indptr[j])) for i, j in pairwise(cuts)]
    if threaded:
        list(map_in_threads(lambda block: work(*block), blocks))
    else:
        for rows, span in blocks:
            work(rows, span)


def renumber(m: Value, places: Array, size: int) -> Value:
    """Return m with row and column k at `places[k]`, in a square matrix of this size."""
    ends = np.zeros(size + 1, m.indptr.dtype)
    ends[places + 1] = np.diff(m.indptr)
    is_shuffled, are_alike = (np.diff(places) < 0).any(), m.data.strides == (0,)
    new = with_data(m, np.ones(m.nnz, bool)) if are_alike else m
    new = new[np.argsort(places)] if is_shuffled else new
    parts = new.data, places[new.indices], ends.cumsum(dtype=ends.dtype)
    new = csr_array(parts, (size, size))
    new.sort_indices()
    return with_data(new, m.data) if are_alike else new
