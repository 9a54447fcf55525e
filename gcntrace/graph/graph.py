"""A graph: its nodes in row order, the adjacency matrix A and the features X."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, clipped, counted, listed, nearest, quoted, require_choice
from gcntrace.graph.edges import DUPLICATES, Adjacency, Edges, build_adjacency
from gcntrace.graph.names import as_known, clean, number_text

IN_MEMORY = "the nodes' table"
CODE = "a code"  # the reason why a column such as 02134 is no number


@dataclass(frozen=True, kw_only=True, eq=False)
class NodeTable:
    """A row for each node. The last nodes may have none, and all their cells are then blank."""

    name: str = IN_MEMORY
    numbers: Value = None  # NaN where a cell is blank
    numeric: Sequence[str] = ()  # the names of its columns
    texts: Mapping[str, list[str]] = field(default_factory=dict)  # the other columns, as typed
    titles: Sequence[str] = ()  # of a file's columns, by which options may number them
    lines: Array | None = None  # of each row in that file
    unused: Mapping[str, str] = field(default_factory=dict)  # why a column is no feature
    faults: Mapping[str, str] = field(default_factory=dict)  # what to say if a column is used

    @property
    def option_names(self) -> Sequence[str]:
        """Return the columns as options such as --ignore name and number them."""
        return self.titles or self.header

    @property
    def has_numbers(self) -> bool:
        """Say whether any numeric column can be a feature."""
        return not self.unused.keys() >= set(self.numeric)

    @property
    def header(self) -> list[str]:
        """Return the names of all the columns, in the file's order."""
        names = dict.fromkeys([*self.numeric, *self.texts])
        return list(dict.fromkeys(x for x in [*self.titles, *names] if x in names))

    def cells(self, column: str, height: int) -> list[str]:
        """Return a column as text, for this many nodes."""
        cells = self.texts.get(column)
        if cells is None:
            numbers = storage.column(self.numbers, self.numeric.index(column))
            cells = list(map(number_text, numbers.tolist()))
        return cells + [""] * (height - len(cells))

    def place(self, row: int, column: str) -> str:
        """Return where a cell is, for a message."""
        if self.lines is None or row >= len(self.lines):
            return f"{self.name}, column {clipped(column)}"
        title = clipped(column)
        if column in self.titles:
            title = f"{self.titles.index(column) + 1} ({title})"
        return f"{self.name}, line {self.lines[row]}, column {title}"

    def describe_absent(self, nodes: Sequence[str]) -> str:
        """Return a sentence that says that these nodes have no row."""
        others = f", nor have {len(nodes) - 1} more" if len(nodes) > 1 else ""
        return f"node {quoted(nodes[0])} has no row in {self.name}{others}."

    def with_unused(self, unused: Mapping[str, str]) -> NodeTable:
        return replace(self, unused={**self.unused, **unused})


class Graph:
    """Build one from a square array, a sparse matrix, a networkx graph or a list of `edges`.

    A matrix and a networkx graph keep their direction, and `edges` are undirected, unless
    `directed` says otherwise. Without `features`, X = I. `labels` has one label for each node, or
    maps nodes to labels. To read files, use `gcntrace.load`.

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
        directed: bool | None = None,
        duplicates: str | None = None,
        table: NodeTable | None = None,
    ) -> None:
        require_choice("--duplicates", duplicates or "auto", DUPLICATES)
        if (adjacency is None) == (edges is None):
            raise GcntraceError("give Graph either an adjacency matrix or edges=, and not both.")
        self.options = {"labels": labels, "directed": directed, "duplicates": duplicates}
        self.duplicates = duplicates or "auto"
        if isinstance(adjacency, Adjacency):  # from a reader, which has checked everything
            self.nodes, built, self.directed = tuple(nodes or ()), adjacency, bool(directed)
            self.table = table or NodeTable(numbers=features, numeric=list(feature_names or ()))
        else:
            from gcntrace.graph import objects

            given = objects.read_edges(adjacency, edges, nodes, features)
            self.nodes = given.nodes
            self.directed = bool(given.directed if directed is None else directed)
            edge_list = given.edges
            if self.directed and given.directed is False and not edge_list.from_matrix:
                edge_list = edge_list.both_ways(True, len(self.nodes), self.duplicates)
            built = build_adjacency(edge_list, len(self.nodes), self.directed, self.duplicates)
            built.notes.extend(given.notes)
            self.table = objects.read_table(features, feature_names, self.nodes, given.attributes)
        if not self.nodes:
            raise GcntraceError("the graph has no nodes.")
        self.notes = built.notes
        self._set_adjacency(built)
        self.set_features(self.table.numbers, self.table.numeric)

    def _set_adjacency(self, built: Adjacency) -> None:
        self.edge_list, self.adjacency = built.edge_list, built.matrix
        self.self_loops = int(np.count_nonzero(self.adjacency.diagonal()))
        between = int(storage.row_counts(self.adjacency).sum()) - self.self_loops
        self.edges = between if self.directed else between // 2

    def set_features(self, features: Value, names: Sequence[str]) -> None:
        self.has_features = bool(names)
        self.features = features if names else storage.identity(len(self.nodes))
        self.feature_names = tuple(names) if names else self.nodes

    @cached_property
    def node_axis(self) -> Axis:
        return Axis("node", self.nodes)

    def with_table(self, table: NodeTable, nodes: Sequence[str]) -> Self:
        """Return the graph with another table. `nodes` renames the nodes, and may add some."""
        twin = copy.copy(self)
        twin.table, twin.nodes = table, tuple(nodes)
        vars(twin).pop("node_axis", None)
        if len(twin.nodes) > len(self.nodes):
            rows = np.arange(len(self.nodes))
            twin.adjacency = storage.renumber(self.adjacency, rows, len(twin.nodes))
        twin.set_features(table.numbers, table.numeric)
        return twin

    def with_merging(self, directed: bool, duplicates: str) -> Self:
        """Return the graph with A built again from the edges as they were listed."""
        twin, size, edge_list = copy.copy(self), len(self.nodes), self.edge_list
        twin.directed, twin.duplicates = directed, duplicates
        stale = build_adjacency(edge_list, size, self.directed, self.duplicates).notes
        built = build_adjacency(edge_list, size, directed, duplicates)
        twin.notes = [*(note for note in self.notes if note not in stale), *built.notes]
        twin._set_adjacency(built)
        return twin

    def with_matrices(self, *, adjacency: Value = None, features: Value = None) -> Self:
        """Return the same nodes with another A or another X."""
        twin = copy.copy(self)
        if adjacency is not None:
            twin.directed = self.directed or not storage.is_symmetric(adjacency)
            entries = Edges.of_matrix(adjacency)
            twin._set_adjacency(build_adjacency(entries, len(self.nodes), twin.directed, "max"))
        if features is not None:
            from gcntrace.graph import objects

            names = self.feature_names if features.shape == self.features.shape else None
            table = objects.read_table(features, names, self.nodes)
            twin.set_features(table.numbers, table.numeric)
        return twin

    def inputs(self) -> dict[str, Value]:
        """Return the matrices that every formula may ask for, by name."""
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
