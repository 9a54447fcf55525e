"""A graph: its nodes in row order, the adjacency matrix A and the features X."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, counted, listed, nearest, quoted, require_choice
from gcntrace.graph import tensors
from gcntrace.graph.attributes import parted
from gcntrace.graph.edges import DUPLICATES, Adjacency, Edges, build_adjacency
from gcntrace.graph.names import as_known, clean, named_by, natural


@dataclass
class Origin:
    """Where a graph came from, for messages and for finding its labels."""

    description: str = ""
    is_sample: bool = False
    files: list[Path] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)  # those that would read it again
    encoding: str | None = None
    labels: Any = None  # where the labels are, unless `fit` is told otherwise
    negative_edges: dict[int, str] = field(default_factory=dict)  # row → file and line of one
    table: str = "the graph"  # the name of what the text columns came from
    lines: Array | None = None  # each node's line in it
    left_out: str = ""  # the note on its columns that are no features
    unused: dict[str, str] = field(default_factory=dict)  # those columns, each with its reason
    header: list[str] = field(default_factory=list)  # its columns in their order
    encoded: dict[str, list[str]] = field(default_factory=dict)  # column → its 0/1 features
    categories: list[str] = field(default_factory=list)  # those of them that no option named
    label_column: str = ""
    unlabelled: tuple[str, ...] = ()
    missing: str = "error"


class Graph:
    """Build one from a square array, a sparse matrix, a networkx graph or a list of `edges`.

    Edges are undirected unless `directed`. Without `features`, X = I. `labels` has one label for
    each node, or maps nodes to labels. To read files, use `gcntrace.load`.

    >>> Graph([[0, 1], [1, 0]], [[0.5], [2.0]], nodes=["a", "b"])
    <Graph: 2 nodes, 1 undirected edge, 1 feature (f0)>
    >>> Graph(edges=[(3, 4), (7, 3, 0.5)]).nodes
    ('3', '4', '7')
    """

    def __init__(
        self,
        adjacency: Any = None,
        features: Any = None,
        *,
        edges: Iterable[Sequence[Any]] | None = None,
        nodes: Iterable[Any] | None = None,
        feature_names: Iterable[Any] | None = None,
        labels: Any = None,
        directed: bool = False,
        duplicates: str = "max",
    ) -> None:
        require_choice("--duplicates", duplicates, DUPLICATES)
        if (adjacency is None) == (edges is None):
            raise GcntraceError("give Graph either an adjacency matrix or edges=, and not both.")
        tensors.refuse_dgl(adjacency if edges is None else edges)
        adjacency, features = tensors.untracked(adjacency), tensors.untracked(features)
        self.directed = directed
        self.duplicates = duplicates
        self.origin = Origin(labels=labels)
        self.columns: dict[str, list[str]] = {}  # what is known of each node besides its features
        if hasattr(adjacency, "is_multigraph"):
            nodes = list(adjacency if nodes is None else nodes)
            edges = _networkx_edges(adjacency, directed=directed)
            numeric = self._take_attributes([adjacency.nodes.get(node, {}) for node in nodes])
            if features is None and numeric:
                features, feature_names = list(zip(*numeric.values(), strict=True)), list(numeric)

        if isinstance(adjacency, Adjacency):  # from a reader, which has checked everything
            self.nodes, built = tuple(nodes or ()), adjacency
        else:
            notes: list[str] = []
            if edges is None:
                self.nodes, given = _of_matrix(adjacency, nodes)
            else:
                self.nodes, given, notes = _of_edges(edges, nodes, features)
            built = build_adjacency(
                given, len(self.nodes), directed=directed, duplicates=duplicates
            )
            built.notes.extend(notes)
            features = _by_index(features, self.nodes)
            if hasattr(features, "iloc") and features.ndim == 2:
                features = self._take_text(features, built.notes)
            features = copy.deepcopy(features)  # the caller may go on to change its array
        if not self.nodes:
            raise GcntraceError("the graph has no nodes.")
        self.listed, self.adjacency, self.notes, self.looks_directed = built
        self.self_loops = int(np.count_nonzero(self.adjacency.diagonal()))
        between = int(storage.row_counts(self.adjacency).sum()) - self.self_loops
        self.edges = between if directed else between // 2
        self._set_features(features, feature_names, is_checked=built is adjacency)
        # The numeric columns as they were read, whatever becomes of X.
        self.numeric_names = self.feature_names if self.has_features else ()
        self.numeric = self.features

    def _take_attributes(self, data: list[Mapping[str, Any]]) -> dict[str, list[Any]]:
        """Keep networkx's node attributes as columns, and return those that are features."""
        numeric = {}
        for name in dict.fromkeys(key for node in data for key in node):
            cells = [node.get(name) for node in data]
            if name not in ("label", "split") and all(isinstance(x, Real) for x in cells):
                numeric[name] = cells
            else:
                self.columns[str(name)] = ["" if x is None else str(x) for x in cells]
        return numeric

    def _take_text(self, table: Any, notes: list[str]) -> Any:
        """Keep a pandas table's text as columns, and return the rest, which are features."""
        numbers, texts = parted(table)
        self.columns |= texts
        self.origin.header = list(map(clean, table.columns))
        if texts:
            self.origin.unused = dict.fromkeys(texts, "text")
            self.origin.left_out = f"The nodes' text columns are not features: {listed(texts, 12)}."
            notes.append(self.origin.left_out)
        return numbers

    def _set_features(
        self, features: Any, names: Iterable[Any] | None, *, is_checked: bool
    ) -> None:
        size = len(self.nodes)
        self.has_features = features is not None
        if features is None:
            self.features, self.feature_names = storage.identity(size), self.nodes
            return
        self.features = features if is_checked else _matrix(features, "features")
        rows, width = self.features.shape
        if rows != size:
            raise GcntraceError(f"the features are {rows}×{width}, but A is {size}×{size}.")
        names = getattr(features, "columns", None) if names is None else names
        default = (f"f{j}" for j in range(width))
        self.feature_names = _distinct(default if names is None else names, width, "feature_names")

    @cached_property
    def node_axis(self) -> Axis:
        return Axis("node", self.nodes)

    def with_features(self, columns: Sequence[int]) -> Graph:
        """The same graph with only these features, in this order."""
        twin = copy.copy(self)
        names = [self.feature_names[j] for j in columns]
        twin._set_features(
            storage.take(self.features, columns=columns) if names else None, names, is_checked=False
        )
        return twin

    def with_table(self, features: Value, names: Sequence[str]) -> Graph:
        """The same graph with these features, which a reader has checked."""
        twin = copy.copy(self)
        twin._set_features(features, names, is_checked=True)
        return twin

    def with_names(self, nodes: Sequence[str], column: str) -> Graph:
        """The same graph with its nodes named by the cells of a column."""
        twin = self._with_nodes(named_by(nodes, column))
        return twin if self.has_features else twin.with_table(None, ())

    def with_isolated(self, nodes: Sequence[str], features: Value) -> Graph:
        """With more nodes, which have no edge and blank text. `features` is the whole new X."""
        twin = self._with_nodes([*self.nodes, *nodes])
        twin.adjacency = storage.moved(self.adjacency, np.arange(len(self.nodes)), len(twin.nodes))
        twin.columns = {name: cells + [""] * len(nodes) for name, cells in self.columns.items()}
        return twin.with_table(features, self.feature_names)

    def _with_nodes(self, nodes: Sequence[str]) -> Graph:
        twin = copy.copy(self)
        twin.nodes = tuple(nodes)
        vars(twin).pop("node_axis", None)
        return twin

    @property
    def header(self) -> list[str]:
        """The names of the nodes' own columns, numeric or not, in their table's order."""
        names = dict.fromkeys([*self.numeric_names, *self.columns])
        return list(dict.fromkeys(x for x in [*self.origin.header, *names] if x in names))

    def joined(self, table: Any) -> Any:
        """A pandas table or column with a row for each node, in their order."""
        return _by_index(table, self.nodes)

    def with_matrices(
        self, *, adjacency: Value = None, features: Value = None, note: str = ""
    ) -> Graph:
        """The same nodes with another A or another X."""
        A = self.adjacency if adjacency is None else adjacency
        X = self.features if features is None else features
        twin = Graph(
            A,
            X if self.has_features or features is not None else None,
            nodes=self.nodes,
            feature_names=self.feature_names if X.shape == self.features.shape else None,
            directed=self.directed or not storage.is_symmetric(A),
        )
        twin.origin, twin.notes = self.origin, [*self.notes, note] if note else self.notes
        return twin

    def inputs(self) -> dict[str, Value]:
        """The matrices that every formula may ask for, by name."""
        return {"A": self.adjacency, "I": storage.identity(len(self.nodes)), "X": self.features}

    def row_of(self, node: object) -> int:
        name = as_known(clean(node), self.nodes)
        if name not in self.nodes:
            raise GcntraceError(f"there is no node {quoted(name)}. {nearest(name, self.nodes)}")
        return self.nodes.index(name)

    def describe(self) -> str:
        kind = "directed" if self.directed else "undirected"
        parts = [counted(len(self.nodes), "node"), counted(self.edges, f"{kind} edge")]
        if self.self_loops:
            parts.append(counted(self.self_loops, "self-loop"))
        if self.has_features:
            names = f" ({listed(self.feature_names)})" if len(self.feature_names) <= 6 else ""
            parts.append(counted(len(self.feature_names), "feature") + names)
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"<Graph: {self.describe()}>"


def _networkx_edges(graph: Any, *, directed: bool) -> list[tuple[Any, Any, Any]]:
    """Its weighted edges. Read as directed, an undirected edge goes both ways."""
    edges = list(graph.edges(data="weight", default=1))
    if directed and not graph.is_directed():
        edges += [(t, s, weight) for s, t, weight in edges if s != t]
    return edges


def _by_index(table: Any, nodes: Sequence[str]) -> Any:
    """A pandas table with its rows joined to the nodes by its index. Anything else as it is."""
    if not hasattr(table, "iloc"):
        return table
    row_of = {clean(name): row for row, name in enumerate(table.index)}
    lacking = [node for node in nodes if node not in row_of]
    if lacking and list(table.index) == list(range(len(table))):  # it has no ids
        return table
    if lacking or len(table) != len(nodes):
        raise GcntraceError(
            f"the table's index must name each of the {len(nodes)} nodes once, but it has "
            f"{len(table)} rows{f' and lacks {listed(lacking)}' if lacking else ''}. "
            "Reindex it, or name the nodes with nodes=."
        )
    return table.iloc[[row_of[node] for node in nodes]]


def _matrix(given: Any, what: str) -> Value:
    try:
        m: Value = given.tocsr().copy() if storage.is_sparse(given) else np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise GcntraceError(f"the {what} must be a matrix of numbers: {error}.") from error
    if storage.is_sparse(m):
        m.sum_duplicates()
    m = m[:, None] if m.ndim == 1 else m
    if m.ndim != 2 or 0 in m.shape:
        raise GcntraceError(f"the {what} must be a matrix, not an array of shape {m.shape}.")
    if not np.isfinite(storage.largest(m)):
        raise GcntraceError(f"the {what} must be finite, but there is a NaN or an infinity.")
    return storage.compact(m)


def _distinct(names: Iterable[Any], count: int | None, what: str) -> tuple[str, ...]:
    cleaned = tuple(map(clean, names))
    if count not in (None, len(cleaned)):
        raise GcntraceError(f"{what} has {len(cleaned)} names, but the matrix needs {count}.")
    if len(set(cleaned)) < len(cleaned):
        raise GcntraceError(f"{what} must all differ.")
    return cleaned


def _of_matrix(given: Any, nodes: Iterable[Any] | None) -> tuple[tuple[str, ...], Edges]:
    A = _matrix(given, "adjacency")
    if A.shape[0] != A.shape[1]:
        shape = f"{A.shape[0]}×{A.shape[1]}"
        raise GcntraceError(
            f"the adjacency is {shape}, not square. Pass a list of pairs as edges=."
        )
    names = _distinct(range(A.shape[0]) if nodes is None else nodes, A.shape[0], "nodes")
    return names, Edges.of_matrix(A)


def _of_edges(
    edges: Any, nodes: Iterable[Any] | None, features: Any
) -> tuple[tuple[str, ...], Edges, list[str]]:
    rows, notes = tensors.edge_rows(edges)
    if nodes is None and (nodes := tensors.numbered_nodes(rows, features)):
        notes.append(
            f"The features have {counted(len(nodes), 'row')}, so the nodes are 0 to "
            f"{len(nodes) - 1}. Those that no edge names are isolated."
        )
    return *_of_pairs(rows, nodes), notes


def _of_pairs(
    rows: Sequence[tuple[Any, ...]], nodes: Iterable[Any] | None
) -> tuple[tuple[str, ...], Edges]:
    ends = [clean(end) for row in rows for end in row[:2]]
    names = _distinct(sorted(set(ends), key=natural) if nodes is None else nodes, None, "nodes")
    row_of = {name: row for row, name in enumerate(names)}
    if unknown := sorted(set(ends) - set(row_of)):
        raise GcntraceError(f"the edges name nodes that nodes= lacks: {listed(unknown)}.")
    places = np.array([row_of[end] for end in ends], np.int32)
    weights = [row[2] if len(row) == 3 else 1 for row in rows]
    column = storage.dense(_matrix(weights, "weights"))[:, 0] if rows else None
    return names, Edges(places[::2], places[1::2], column)
