"""A number for each edge. The edges are the non-zeros of a pattern M, taken row by row."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra.storage.construction import exact, from_entries
from gcntrace.algebra.storage.forms import Array, Value, dense, holding, is_exact, is_sparse
from gcntrace.algebra.storage.inspection import row_counts
from gcntrace.system import limits

_BLOCK = 2**22  # numbers gathered at once: all of edges × columns would not fit


def pattern(m: Value) -> Value:
    """1 where m is not 0, stored row by row and with no zero among the stored numbers."""
    if not is_sparse(m):
        return np.not_equal(m, 0).astype(m.dtype)
    m = m.tocsr()
    if not m.data.all():
        m = m.copy()
        m.eliminate_zeros()
    return holding(m, np.ones(m.nnz, m.dtype))


def ends(M: Value) -> tuple[Array, Array]:
    if not is_sparse(M):
        rows, columns = np.nonzero(M)
        return rows, columns
    M = M.tocsr()
    return np.repeat(np.arange(M.shape[0], dtype=M.indices.dtype), np.diff(M.indptr)), M.indices


def read(M: Value, m: Value) -> Array:
    if is_sparse(M) and is_sparse(m) and m.indices is M.indices and m.format == M.format == "csr":
        return np.asarray(m.data)
    rows, columns = ends(M)
    return np.asarray(m[rows, columns]).ravel() if len(rows) else np.zeros(0, m.dtype)


def write(M: Value, numbers: Array) -> Value:
    if is_sparse(M):
        return holding(M.tocsr(), numbers)
    m = np.zeros(M.shape, numbers.dtype)
    m[ends(M)] = numbers
    return m


def by_row(M: Value, combine: np.ufunc, numbers: Array) -> Array:
    """The numbers of each row's edges, added or compared. A row with no edge gives 0."""
    counts = row_counts(M)
    result = np.zeros((len(counts), *numbers.shape[1:]), numbers.dtype)
    starts = np.cumsum(counts) - counts
    result[counts > 0] = combine.reduceat(numbers, starts[counts > 0])
    return result


def dots(M: Value, U: Value, V: Value) -> Array:
    """U[i]·V[j] for each edge (i, j)."""
    i, j = ends(M)
    if is_sparse(U) and is_sparse(V):
        U, V = U.tocsr(), V.tocsr()
        reached = int(row_counts(U)[i].sum() + row_counts(V)[j].sum())
        limits.require("numbers read along the edges", reached, limits.CELLS, "Use fewer features.")
        return np.asarray(U[i].multiply(V[j]).sum(axis=1))
    U, V = dense(U), dense(V)
    return np.asarray(sum((U[i, part] * V[j, part]).sum(1) for part in _blocks(M, U)))


def neighbour_max(M: Value, H: Value) -> Value:
    if is_sparse(H):
        return _sparse_max(M, H.tocsr())
    j = ends(M)[1]
    result = np.hstack([by_row(M, np.maximum, H[j, part]) for part in _blocks(M, H)])
    return exact(result) if is_exact(H) else result


def _sparse_max(M: Value, H: Value) -> Value:
    i, j = ends(M)
    reached = int(row_counts(H)[j].sum())
    limits.require("numbers that a maximum compares", reached, limits.CELLS, "Use aggr=mean.")
    gathered = H[j].tocoo()
    places = i[gathered.row].astype(np.int64) * H.shape[1] + gathered.col
    cells, which, counts = np.unique(places, return_inverse=True, return_counts=True)
    rows, columns = np.divmod(cells, H.shape[1])
    # A neighbour that stores nothing in a column holds a 0 there.
    tops = np.where(counts < row_counts(M)[rows], 0, -np.inf).astype(H.dtype)
    np.maximum.at(tops, which, gathered.data)
    return from_entries(rows, columns, tops, (M.shape[0], H.shape[1]))


def to_winners(M: Value, H: Value, tops: Value, G: Value) -> Array:
    """Each G[i,f], shared equally among the neighbours j whose H[j,f] is the maximum tops[i,f]."""
    (i, j), H, tops, G = ends(M), dense(H), dense(tops), dense(G)
    result = np.zeros(H.shape, G.dtype)
    for part in _blocks(M, H):
        wins = (H[j, part] == tops[i, part]).astype(G.dtype)
        np.add.at(result[:, part], j, G[i, part] * wins / by_row(M, np.add, wins)[i])
    return result


def _blocks(M: Value, H: Value) -> list[slice]:
    width = max(1, _BLOCK // max(1, int(row_counts(M).sum())))
    return [slice(start, start + width) for start in range(0, H.shape[1], width)]
