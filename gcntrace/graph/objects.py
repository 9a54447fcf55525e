"""Edges and features as Python holds them: lists, arrays, tensors, pandas and networkx.

None of those libraries is imported.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, by, counted, listed
from gcntrace.graph import column_names
from gcntrace.graph.edges import Edges
from gcntrace.graph.graph import CODE, NodeTable
from gcntrace.graph.names import clean, is_code, natural


class GivenEdges(NamedTuple):
    nodes: tuple[str, ...]
    edges: Edges
    directed: bool | None = None  # what the object says of itself, if anything
    notes: Sequence[str] = ()
    attributes: Sequence[Mapping[str, Any]] = ()  # networkx's, for each node


def read_edges(
    adjacency: Any, edges: Any, nodes: Iterable[Any] | None, features: Any
) -> GivenEdges:
    """Return the nodes and edges of a matrix, a networkx graph or a list of pairs."""
    _refuse_dgl(adjacency if edges is None else edges)
    if hasattr(adjacency, "is_multigraph"):
        nodes = list(adjacency if nodes is None else nodes)
        rows = [x[:2] if x[2] is None else x for x in adjacency.edges(data="weight")]
        attributes = [adjacency.nodes.get(node, {}) for node in nodes]
        return GivenEdges(*_read_pairs(rows, nodes), adjacency.is_directed(), (), attributes)
    if edges is None:
        A = _read_matrix(adjacency, "adjacency")
        if A.shape[0] != A.shape[1]:
            raise GcntraceError(
                f"the adjacency is {by(A.shape)}, not square. Pass a list of pairs as edges=."
            )
        names = _require_distinct(
            range(A.shape[0]) if nodes is None else nodes, A.shape[0], "nodes"
        )
        entries = Edges.of_matrix(A)
        return GivenEdges(names, entries, not entries.is_symmetric(len(names)))
    rows, notes = _read_edge_rows(edges)
    if nodes is None and (nodes := _number_nodes(rows, _detach(features))):
        notes.append(
            f"The features have {counted(len(nodes), 'row')}, so the nodes are 0 to "
            f"{len(nodes) - 1}. Those that no edge names are isolated."
        )
    return GivenEdges(*_read_pairs(rows, nodes), None, notes)


def read_table(
    features: Any,
    names: Iterable[Any] | None,
    nodes: Sequence[str],
    attributes: Sequence[Mapping[str, Any]] = (),
) -> NodeTable:
    """Return the nodes' table: a copy of the features, beside networkx's attributes.

    A NaN is a blank, which `fit` or --missing may fill in.
    """
    own, features = _read_attributes(attributes), _join_by_index(features, nodes)
    if features is None:
        table = own
    elif hasattr(features, "iloc") and features.ndim == 2:
        table = _read_pandas(features)
    else:
        X = _read_matrix(copy.deepcopy(_detach(features)), "features", may_have_blanks=True)
        table = NodeTable(numbers=X, numeric=[f"f{j}" for j in range(X.shape[1])])
    if features is not None and (height := np.shape(features)[0]) != len(nodes):
        shape = by((height, len(table.header)))
        raise GcntraceError(
            f"the features are {shape}, but A is {len(nodes)}×{len(nodes)}. Give one row for each "
            "node."
        )
    if table.numeric:
        _require_finite(table.numbers, "features", may_have_blanks=True)
    if names is not None and features is not None:
        table = replace(
            table, numeric=_require_distinct(names, len(table.numeric), "feature_names")
        )
    return replace(table, texts={**own.texts, **table.texts})


def _join_by_index(table: Any, nodes: Sequence[str]) -> Any:
    """Join a pandas table's rows to the nodes by its index. Anything else stays as it is."""
    if not hasattr(table, "iloc"):
        return table
    row_of = {clean(name): row for row, name in enumerate(table.index)}
    absent = [node for node in nodes if node not in row_of]
    if absent and list(table.index) == list(range(len(table))):  # it has no ids
        return table
    if absent or len(table) != len(nodes):
        raise GcntraceError(
            f"the table's index must name each of the {len(nodes)} nodes once, but it has "
            f"{len(table)} rows{f' and lacks {listed(absent)}' if absent else ''}. "
            "Reindex it, or name the nodes with nodes=."
        )
    return table.iloc[[row_of[node] for node in nodes]]


def _read_matrix(given: Any, what: str, *, may_have_blanks: bool = False) -> Value:
    given = _detach(given)
    try:
        m: Value = given.tocsr().copy() if storage.is_sparse(given) else np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise GcntraceError(f"the {what} must be a matrix of numbers: {error}.") from error
    if storage.is_sparse(m):
        m.sum_duplicates()
    m = m[:, None] if m.ndim == 1 else m
    if m.ndim != 2 or 0 in m.shape:
        raise GcntraceError(f"the {what} must be a matrix, not an array of shape {m.shape}.")
    _require_finite(m, what, may_have_blanks=may_have_blanks)
    return storage.compact(m)


def _require_finite(m: Value, what: str, *, may_have_blanks: bool) -> None:
    values = storage.stored(m)
    if np.isinf(values).any() or (not may_have_blanks and np.isnan(values).any()):
        raise GcntraceError(f"the {what} must be finite, but there is a NaN or an infinity.")


def _require_distinct(names: Iterable[Any], count: int | None, what: str) -> tuple[str, ...]:
    cleaned = tuple(map(clean, names))
    if count not in (None, len(cleaned)):
        raise GcntraceError(f"{what} has {len(cleaned)} names, but the matrix needs {count}.")
    if len(set(cleaned)) < len(cleaned):
        raise GcntraceError(f"{what} must all differ.")
    return cleaned


def _read_pairs(
    rows: Sequence[tuple[Any, ...]], nodes: Iterable[Any] | None
) -> tuple[tuple[str, ...], Edges]:
    named = {clean(end) for row in rows for end in row[:2] if not _is_blank(end)}
    rows = [row for row in rows if not any(map(_is_blank, row[:2]))]  # the other end is a node
    ends = [clean(end) for row in rows for end in row[:2]]
    names = _require_distinct(sorted(named, key=natural) if nodes is None else nodes, None, "nodes")
    row_of = {name: row for row, name in enumerate(names)}
    if unknown := sorted(named - set(row_of)):
        raise GcntraceError(f"the edges name nodes that nodes= lacks: {listed(unknown)}.")
    places = np.array([row_of[end] for end in ends], np.int32)
    has_weights = any(len(row) == 3 for row in rows)
    weights = [row[2] if len(row) == 3 else 1 for row in rows]
    column = storage.dense(_read_matrix(weights, "weights"))[:, 0] if has_weights else None
    return names, Edges(places[::2], places[1::2], column)


def _is_blank(end: Any) -> bool:
    return end is None or (isinstance(end, float) and math.isnan(end))


def _read_frame(frame: Any) -> tuple[Any, list[str]]:
    """Return a pandas table's ends and any weights, as the names of its columns show them."""
    titles, notes = list(map(str, frame.columns)), []
    if len(titles) == 3 and (contents := column_names.why_no_weight(titles[2])):
        frame = frame.iloc[:, :2]
        notes.append(
            f"{titles[2]} holds {contents}, so it is not read as a weight. If it is one, name the "
            "column weight."
        )
    if len(titles) > 1 and column_names.are_two_kinds(*titles[:2]):
        shared = set(frame.iloc[:, 0]) & set(frame.iloc[:, 1])
        if any(isinstance(end, Integral) for end in shared):
            raise GcntraceError(
                f"{titles[0]} and {titles[1]} both have the id {min(shared)}. If it is two nodes, "
                "give each column's ids a prefix. If it is one, call the columns source and target."
            )
    return frame.astype(object).where(frame.notna(), None).to_numpy(object), notes


def _refuse_dgl(given: Any) -> None:
    if any(kind.__name__ in ("DGLGraph", "DGLHeteroGraph") for kind in type(given).__mro__):
        raise GcntraceError(
            "a DGLGraph is not read. Pass its parts: Graph(edges=torch.stack(g.edges()), "
            'nodes=range(g.num_nodes()), features=g.ndata["feat"], directed=True).'
        )


def _detach(given: Any) -> Any:
    """Return a tensor as a NumPy array or a sparse matrix, and anything else as it is."""
    if not hasattr(given, "detach"):
        return given
    tensor = given.detach().cpu()
    if str(tensor.layout) == "torch.strided":
        return tensor.double().numpy()
    entries = tensor.to_sparse_coo().coalesce()
    if entries.ndim != 2 or entries.dense_dim():
        return entries.to_dense().double().numpy()
    rows, columns = entries.indices().numpy()
    return storage.from_entries(rows, columns, entries.values().double().numpy(), (*entries.shape,))


def _read_edge_rows(given: Any) -> tuple[list[tuple[Any, ...]], list[str]]:
    """Return a tuple for each edge of a list, a table, an array or an edge_index, and notes."""
    is_table, is_tensor = hasattr(given, "to_numpy"), hasattr(given, "detach")
    if is_tensor and str(given.layout) != "torch.strided":
        raise GcntraceError("a sparse tensor is an adjacency matrix. Pass it without edges=.")
    pairs, notes = _read_frame(given) if hasattr(given, "iloc") else (given, [])
    if is_table and pairs is given:  # of Polars
        pairs = given.to_numpy()
    if "MultiEdgeView" in type(given).__name__:  # networkx's, whose third items are keys
        pairs = [edge[:2] for edge in given]
    is_two_rows = getattr(pairs, "ndim", 0) == 2 and pairs.shape[0] == 2
    is_index = is_two_rows and (pairs.shape[1] > 3 or (is_tensor and not pairs.is_floating_point()))
    items = pairs.tolist() if hasattr(pairs, "tolist") else list(pairs)
    rows = list(zip(*items, strict=True)) if is_index else [tuple(edge) for edge in items]
    if any(len(row) not in (2, 3) for row in rows):
        raise GcntraceError("each edge is (source, target) or (source, target, weight).")
    are_tuples = all(isinstance(edge, tuple) for edge in items)
    if is_index or is_table or are_tuples or not _could_be_index(rows):
        return rows, notes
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


def _number_nodes(rows: Sequence[tuple[Any, ...]], features: Any) -> range | None:
    """Return a node for each row of the features, if the edges name only some of them by number."""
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


def _read_pandas(frame: Any) -> NodeTable:
    """Return a pandas table's columns, parted into numbers and text."""
    titles = list(map(clean, frame.columns))
    if len(set(titles)) < len(titles):
        raise GcntraceError("the table's columns must all have different names.")
    columns = dict(zip(titles, (frame[name] for name in frame.columns), strict=True))
    numbers, texts = {}, {}
    for title, column in columns.items():
        cells = column.astype(object).where(column.notna(), None).tolist()
        if (values := _as_numbers(cells)) is not None:
            numbers[title] = values
        else:
            texts[title] = ["" if cell is None else str(cell) for cell in cells]
    return _make_table(numbers, texts, titles)


def _as_numbers(cells: list[Any]) -> Array | None:
    if any(isinstance(cell, str) and is_code(cell) for cell in cells):
        return None
    try:
        return np.array(cells, float)
    except (TypeError, ValueError):
        return None


def _read_attributes(nodes: Sequence[Mapping[str, Any]]) -> NodeTable:
    """Return networkx's node attributes. Only those that every node has can be features."""
    numbers, texts = {}, {}
    for name in dict.fromkeys(key for node in nodes for key in node):
        cells = [node.get(name) for node in nodes]
        if name not in ("label", "split") and all(isinstance(x, Real) for x in cells):
            numbers[clean(name)] = np.array(cells, float)
        else:
            texts[clean(name)] = ["" if x is None else str(x) for x in cells]
    return _make_table(numbers, texts, [])


def _make_table(
    numbers: Mapping[str, Array], texts: Mapping[str, list[str]], titles: Sequence[str]
) -> NodeTable:
    matrix = storage.compact(np.column_stack(list(numbers.values()))) if numbers else None
    unused = {x: CODE if any(map(is_code, texts[x])) else "text" for x in titles if x in texts}
    return NodeTable(numbers=matrix, numeric=[*numbers], texts=texts, titles=titles, unused=unused)
