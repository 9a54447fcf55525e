"""Building matrices, each in the form that suits it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from gcntrace.algebra.exact import Surd
from gcntrace.algebra.storage.forms import (
    SPARSE_CELLS,
    SPARSE_SHARE,
    Array,
    Value,
    cast,
    dense,
    entrywise,
    holding,
    is_sparse,
    require_room,
    scipy_sparse,
)
from gcntrace.algebra.storage.inspection import count_nonzero, entries, stored
from gcntrace.system import limits


def from_entries(
    rows: Array, columns: Array, values: Array, shape: tuple[int, int], *, sparse: bool = False
) -> Value:
    """Return the matrix with these distinct entries. A large one is always sparse."""
    if sparse or shape[0] * shape[1] > SPARSE_CELLS:
        index = np.int32 if max(shape) < 2**31 else np.int64
        places = rows.astype(index, copy=False), columns.astype(index, copy=False)
        return scipy_sparse().csr_array((values, places), shape=shape)
    m = np.zeros(shape, values.dtype)
    m[rows, columns] = values
    return m


def of_edges(
    rows: Array, columns: Array, weights: Array | None, size: int, *, mirrored: bool
) -> Value:
    """A square matrix from distinct entries, which are all 1 without weights."""
    values = np.ones(len(rows), np.int8) if weights is None else weights
    m = from_entries(rows, columns, values, (size, size))
    if mirrored:
        has_loops = (rows == columns).any()
        m = m + _off_diagonal(m).T if has_loops else m + m.T
    if weights is None and is_sparse(m):
        return holding(m, np.broadcast_to(1.0, m.data.shape))  # one number stands for them all
    return cast(m, np.float64)


def _off_diagonal(m: Value) -> Value:
    return m - diagonal(m.diagonal())


def moved(m: Value, places: Array, size: int) -> Value:
    """A square matrix with row and column k moved to `places[k]`, in one of this size."""
    if not is_sparse(m):
        rows, columns, values = entries(m)
        return from_entries(places[rows], places[columns], values, (size, size))
    ends = np.zeros(size + 1, m.indptr.dtype)
    ends[places + 1] = np.diff(m.indptr)
    is_shuffled, are_alike = (np.diff(places) < 0).any(), m.data.strides == (0,)
    new = holding(m, np.ones(m.nnz, bool)) if are_alike else m
    new = new[np.argsort(places)] if is_shuffled else new
    parts = new.data, places[new.indices], ends.cumsum(dtype=ends.dtype)
    new = scipy_sparse().csr_array(parts, (size, size))
    new.sort_indices()
    return holding(new, m.data) if are_alike else new


def diagonal(values: Array) -> Value:
    places = np.arange(len(values))
    return from_entries(places, places, values, (len(values), len(values)))


def identity(size: int) -> Value:
    return diagonal(np.ones(size))


def compact(m: Value) -> Value:
    """As float64, and sparse if it is large and mostly zeros."""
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


def stack(blocks: Iterable[Value], rows: int = 0) -> Value:
    """Blocks of rows, one under another. Dense ones go straight into room for about `rows`."""
    parts: list[Value] = []
    room, used = None, 0
    for block in map(compact, blocks):
        height, width = block.shape
        if parts or is_sparse(block):
            parts.append(scipy_sparse().csr_array(block))
        else:
            if room is None or used + height > len(room):
                expected = min(rows, limits.CELLS // (width + 1))
                larger = np.empty((max(expected, 2 * used + height), width))
                if room is not None:
                    larger[:used] = room[:used]
                room = larger
            room[used : used + height] = block
            used += height
        held = used * width + sum(part.nnz for part in parts)
        limits.require("numbers in a table", held, limits.CELLS, "Use fewer columns.")
    if room is not None:
        parts.insert(0, scipy_sparse().csr_array(room[:used]) if parts else room[:used])
    return compact(parts[0] if len(parts) == 1 else scipy_sparse().vstack(parts))


def exact(m: Value) -> Array:
    return np.asarray(np.frompyfunc(Surd.of, 1, 1)(dense(m)))


def dropout_mask(like: Value, rate: float, random: np.random.Generator) -> Value:
    """0 with probability `rate`, else 1/(1 - rate); drawn only where `like` stores a number."""

    def draw(x: Array) -> Array:
        kept = np.frombuffer(random.bytes(x.size), np.uint8) >= round(256 * rate)
        return np.multiply(kept, 1 / (1 - rate), dtype=x.dtype).reshape(x.shape)

    return entrywise(draw, like)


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
        matrix = scipy_sparse().csr_array(tuple(parts), shape=tuple(shape))
        matrix.check_format()
        rest[key] = matrix
    return rest


def side_by_side(matrices: Sequence[Value]) -> Value:
    if any(map(is_sparse, matrices)):
        return scipy_sparse().hstack([scipy_sparse().csr_array(m) for m in matrices], "csr")
    require_room(matrices[0].shape[0], sum(m.shape[1] for m in matrices))
    return np.hstack(matrices)
