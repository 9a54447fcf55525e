"""Graphs as PyTorch's libraries hold them, read without importing PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.errors import GcntraceError


def refuse_dgl(given: Any) -> None:
    if any(kind.__name__ in ("DGLGraph", "DGLHeteroGraph") for kind in type(given).__mro__):
        raise GcntraceError(
            "a DGLGraph is not read. Pass its parts: Graph(edges=torch.stack(g.edges()), "
            'nodes=range(g.num_nodes()), features=g.ndata["feat"], directed=True).'
        )


def untracked(given: Any) -> Any:
    """A tensor as a NumPy array, or as a sparse matrix. Anything else as it is."""
    if not hasattr(given, "detach"):
        return given
    tensor = given.detach().cpu()
    if str(tensor.layout) == "torch.strided":
        return tensor.double().numpy()
    listing = tensor.to_sparse_coo().coalesce()
    if listing.ndim != 2 or listing.dense_dim():
        return listing.to_dense().double().numpy()
    rows, columns = listing.indices().numpy()
    return storage.from_entries(rows, columns, listing.values().double().numpy(), (*listing.shape,))


def edge_rows(given: Any) -> tuple[list[tuple[Any, ...]], list[str]]:
    """A tuple for each edge, from a list, a table, an array or an edge_index; and any notes."""
    is_table, is_tensor = hasattr(given, "to_numpy"), hasattr(given, "detach")
    if is_tensor and str(given.layout) != "torch.strided":
        raise GcntraceError("a sparse tensor is an adjacency matrix. Pass it without edges=.")
    pairs = given.to_numpy(object) if is_table else given
    is_two_rows = getattr(pairs, "ndim", 0) == 2 and pairs.shape[0] == 2
    is_index = is_two_rows and (pairs.shape[1] > 3 or (is_tensor and not pairs.is_floating_point()))
    listed = pairs.tolist() if hasattr(pairs, "tolist") else list(pairs)
    rows = list(zip(*listed, strict=True)) if is_index else [tuple(edge) for edge in listed]
    if any(len(row) not in (2, 3) for row in rows):
        raise GcntraceError("each edge is (source, target) or (source, target, weight).")
    are_tuples = all(isinstance(edge, tuple) for edge in listed)
    if is_index or is_table or are_tuples or not _could_be_index(rows):
        return rows, []
    return rows, [
        f"edges= is 2×{len(rows[0])}, and was read as two edges, one to a row. If it is an "
        "edge_index, with an edge to a column, pass it as an integer tensor, or transpose it."
    ]


def _could_be_index(rows: Sequence[tuple[Any, ...]]) -> bool:
    if len(rows) != 2 or len(rows[0]) != len(rows[1]):
        return False
    is_same_either_way = rows == list(zip(*rows, strict=True))
    return not is_same_either_way and all(_is_row_number(x) for row in rows for x in row)


def _is_row_number(end: Any) -> bool:
    return isinstance(end, Integral) and int(end) >= 0


def numbered_nodes(rows: Sequence[tuple[Any, ...]], features: Any) -> range | None:
    """A node for each row of the features, if the edges name only some of them by number."""
    if features is None:
        return None
    try:
        count = np.shape(features)[0]
    except (ValueError, IndexError):  # no matrix, which is said where the features are read
        return None
    ends = {end for row in rows for end in row[:2]}
    if len(ends) < count and all(_is_row_number(end) and end < count for end in ends):
        return range(count)
    return None
