"""Work on a number for each edge. The edges are the non-zeros of a pattern M, row by row.

M need not be square: its rows and its columns may each be nodes, edges or graphs.
"""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value, dense, is_sparse, row_counts
from gcntrace.system import limits

_BLOCK = 2**22  # numbers gathered at once: all of edges × columns would not fit


def edge_index(M: Value) -> tuple[Array, Array]:
    """Return the row and the column of each edge."""
    if not is_sparse(M):
        rows, columns = np.nonzero(M)
        return rows, columns
    M = M.tocsr()
    return np.repeat(np.arange(M.shape[0], dtype=M.indices.dtype), np.diff(M.indptr)), M.indices


def gather(M: Value, E: Value) -> Array:
    """Return E[i, j] for each edge (i, j).

    >>> gather(np.array([[0, 1], [1, 1]]), np.array([[5, 6], [7, 8]]))
    array([6, 7, 8])
    """
    if is_sparse(M) and is_sparse(E) and E.indices is M.indices and E.format == M.format == "csr":
        return np.asarray(E.data)  # it was made on these edges, so they are in order already
    rows, columns = edge_index(M)
    return np.asarray(E[rows, columns]).ravel() if len(rows) else np.zeros(0, E.dtype)


def scatter(M: Value, numbers: Array) -> Value:
    """Return the matrix that has these numbers on the edges, and zeros elsewhere."""
    if is_sparse(M):
        return storage.with_data(M.tocsr(), numbers)
    E = np.zeros(M.shape, numbers.dtype)
    E[edge_index(M)] = numbers
    return E


def reduce_rows(M: Value, combine: np.ufunc, numbers: Array) -> Array:
    """Return the sum or the maximum of the numbers of each row's edges; 0 if it has none."""
    counts = row_counts(M)
    result = np.zeros((len(counts), *numbers.shape[1:]), numbers.dtype)
    starts = np.cumsum(counts) - counts
    result[counts > 0] = combine.reduceat(numbers, starts[counts > 0])
    return result


def dot_ends(M: Value, U: Value, V: Value) -> Array:
    """Return U[i]·V[j] for each edge (i, j)."""
    i, j = edge_index(M)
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
    j = edge_index(M)[1]
    result = np.hstack([reduce_rows(M, np.maximum, H[j, part]) for part in _blocks(M, H)])
    return storage.exact(result) if storage.is_exact(H) else result


def _sparse_max(M: Value, H: Value) -> Value:
    i, j = edge_index(M)
    reached = int(row_counts(H)[j].sum())
    fix = "Put a narrow layer, such as linear:16, before the maximum."
    limits.require("numbers that a maximum compares", reached, limits.CELLS, fix)
    gathered = H[j].tocoo()
    places = i[gathered.row].astype(np.int64) * H.shape[1] + gathered.col
    cells, which, counts = np.unique(places, return_inverse=True, return_counts=True)
    rows, columns = np.divmod(cells, H.shape[1])
    # A neighbour that stores nothing in a column holds a 0 there.
    tops = np.where(counts < row_counts(M)[rows], 0, -np.inf).astype(H.dtype)
    np.maximum.at(tops, which, gathered.data)
    return storage.from_entries(rows, columns, tops, (M.shape[0], H.shape[1]))


def pass_to_winners(M: Value, H: Value, tops: Value, G: Value) -> Array:
    """Share each G[i,f] equally among the neighbours j whose H[j,f] is the maximum tops[i,f]."""
    (i, j), H, tops, G = edge_index(M), dense(H), dense(tops), dense(G)
    result = np.zeros(H.shape, G.dtype)
    for part in _blocks(M, H):
        wins = (H[j, part] == tops[i, part]).astype(G.dtype)
        np.add.at(result[:, part], j, G[i, part] * wins / reduce_rows(M, np.add, wins)[i])
    return result


def _blocks(M: Value, H: Value) -> list[slice]:
    width = max(1, _BLOCK // max(1, int(row_counts(M).sum())))
    return [slice(start, start + width) for start in range(0, H.shape[1], width)]
