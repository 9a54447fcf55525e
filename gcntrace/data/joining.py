"""A graph from its files: the edges, and the table of the nodes joined to them by id."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import partial
from itertools import count, repeat
from pathlib import Path

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data import brackets
from gcntrace.data.graphs import GraphFile, ParsedGraph, read_graph
from gcntrace.data.nodes import NodeFile, read_nodes
from gcntrace.data.reading import FILL, NO_IDS, Provenance, Reading, find_column
from gcntrace.data.source import Source
from gcntrace.data.tables import fast
from gcntrace.errors import GcntraceError, counted, listed
from gcntrace.graph.edges import LOOKS_DIRECTED, Adjacency, build_adjacency
from gcntrace.graph.graph import Graph, NodeTable
from gcntrace.graph.names import natural, require_ids
from gcntrace.system import Progress, limits, start_in_thread
from gcntrace.system.files import PathLike

_MANY_EDGES = 1_000_000


def read_files(path: PathLike, reading: Reading, progress: Progress) -> tuple[Graph, Provenance]:
    """Return the graph in a file, joined to its table of nodes, and the files behind it."""
    source = brackets.opened(path, "matrix", reading.encoding, progress)
    labels_file = _find_beside(source, "labels")
    features = reading.features or _find_beside(source, "features")
    table_source = None
    if features:
        table_source = brackets.opened(features, "matrix of features", reading.encoding, progress)
    named = reading.labels if isinstance(reading.labels, str | os.PathLike) else labels_file
    labels_source = Source(named, reading.encoding) if named and os.path.isfile(named) else None

    file = GraphFile(source, reading, table_source, labels_source)
    parsed = read_graph(file)
    limits.require(f"nodes in {source.name}", len(parsed.names), limits.NODES, limits.SMALLER)
    directed = parsed.is_directed() if reading.directed is None else reading.directed
    duplicates = reading.duplicates or "auto"
    adjacency_in = _start_adjacency(parsed, directed, duplicates)

    notes: list[str] = []
    ids, table = None, NodeTable()
    if nodes_source := table_source or parsed.attributes:
        ids, table = read_nodes(NodeFile(nodes_source, source, parsed, reading, notes))
    if not table_source:
        table = table.with_unused(dict.fromkeys(parsed.drawing, "for drawing"))
    nodes, rows = _order_nodes(parsed, ids, table, source, reading, notes)
    adjacency = adjacency_in(rows, len(nodes))
    graph = Graph(adjacency, nodes=nodes, directed=directed, duplicates=duplicates, table=table)
    if directed and reading.directed is None:
        notes.append("It is directed as given. --undirected makes each edge go both ways.")
    if parsed.directed is False:  # even under --directed, its edges would go both ways
        graph.notes = [note for note in graph.notes if not note.startswith(LOOKS_DIRECTED)]
    graph.notes[:0] = parsed.notes + notes
    if not table_source:
        saved = reading.model.reading.id
        graph = rename_nodes(graph, reading.id or (saved if saved in table.header else None))

    description = f"Read {source.name}: {parsed.description}."
    if table.has_numbers or reading.categorical:
        description += f" Features: {'as typed' if brackets.is_typed(features) else table.name}."
    files = [*source.files, *(table_source.files if table_source else ()), labels_file]
    negative = _find_negative_edges(parsed, rows, source)
    return graph, Provenance(
        description=description,
        path=str(path),
        files=tuple(filter(None, files)),
        labels_file=labels_file,
        is_table_named=bool(reading.features) or not table_source,
        edge_header=parsed.header,
        unasked_columns=parsed.unasked_columns,
        unused_columns=parsed.unused_columns,
        says_undirected=parsed.directed is False,
        negative_edges={graph.nodes[row]: place for row, place in negative.items()},
    )


def rename_nodes(graph: Graph, column: str | None) -> Graph:
    """Return a graph whose table is joined already, with its nodes named by one of the columns."""
    table = graph.table
    if column is None or (column == NO_IDS and NO_IDS not in table.header):
        return graph
    column = find_column("--id", column, table.option_names, table.name)
    if column not in table.header:  # it named the nodes when the table was joined
        return graph
    names = require_ids(table.cells(column, len(graph.nodes)), column)
    return graph.with_table(table.with_unused({column: "an id"}), names)


def _find_beside(source: Source, kind: str) -> Path | None:
    """Return NAME.features.csv or NAME.labels.csv, if it lies beside the graph's file."""
    if source.is_typed or str(source.path) == "-" or not source.path.name:
        return None
    stem = (Path(source.path.stem) if source.is_gzipped else source.path).stem
    paths = (source.path.with_name(f"{stem}.{kind}.{ending}") for ending in ("csv", "csv.gz"))
    return next((path for path in paths if os.path.isfile(path)), None)


def _start_adjacency(
    parsed: ParsedGraph, directed: bool, duplicates: str
) -> Callable[[Array, int], Adjacency]:
    """Return a function that gives A, once each node's row and the rows' count are known."""
    edges, size = parsed.edges, len(parsed.names)
    is_undirected = parsed.directed is False if parsed.undirected is None else parsed.undirected
    if directed and np.any(is_undirected) and not edges.from_matrix:
        edges = edges.both_ways(is_undirected, size, duplicates)
    build = partial(build_adjacency, directed=directed, duplicates=duplicates)
    is_large = len(edges.sources) > _MANY_EDGES
    if is_large and not parsed.is_sorted:  # they will move, which costs less before A is built
        return lambda rows, size: build(edges.renumbered(rows), size)
    build_now = partial(build, edges, size)
    # Sorting the edges frees the GIL, so it can go on while the features are parsed.
    built = start_in_thread(build_now) if is_large else build_now
    return lambda rows, size: built().renumbered(rows, size)


def _find_negative_edges(parsed: ParsedGraph, rows: Array, source: Source) -> dict[int, str]:
    """Return, for each row with an edge of negative weight, the place of its first one."""
    edges = parsed.edges
    places: dict[int, str] = {}
    if edges.weights is not None and len(parsed.lines):
        for k in np.flatnonzero(edges.weights < 0)[::-1].tolist():
            ends = rows[[edges.sources[k], edges.targets[k]]].tolist()
            places |= dict.fromkeys(ends, source.place(parsed.lines[k]))
    return places


def _order_nodes(
    parsed: ParsedGraph,
    ids: list[str] | None,
    table: NodeTable,
    source: Source,
    reading: Reading,
    notes: list[str],
) -> tuple[list[str], Array]:
    """Return the nodes as the table lists them, else in natural order, and their rows."""
    names = parsed.names
    nodes = ids or (names if parsed.is_sorted else sorted(names, key=natural))
    if nodes == names:
        return nodes, np.arange(len(names), dtype=np.int32)
    rows = _find_rows(parsed, nodes)
    without_row = sorted(np.flatnonzero(rows < 0).tolist(), key=lambda k: natural(names[k]))
    absent = [names[k] for k in without_row]
    has_numbers = table.has_numbers and not reading.ignore
    if len(absent) == len(names) or (absent and has_numbers and reading.missing in (None, "error")):
        raise _no_row_error(parsed, absent, source, table, nodes)
    rows[without_row] = len(nodes) + np.arange(len(absent))
    uses = np.bincount(rows, minlength=len(nodes))
    if alone := [nodes[row] for row in np.flatnonzero(uses == 0)]:
        notes.append(isolated_note(alone, table.name))
    return nodes + absent, rows


def isolated_note(nodes: list[str], table: str) -> str:
    return f"{counted(len(nodes), 'node')} in {table} but in no edge, so isolated: {listed(nodes)}."


def _find_rows(parsed: ParsedGraph, nodes: list[str]) -> Array:
    """Return where each of the edges' names is among the nodes, or -1."""
    if parsed.uses_polars:
        return fast.find_positions(parsed.names, nodes)
    row_of = dict(zip(nodes, count()))
    return np.fromiter(map(row_of.get, parsed.names, repeat(-1)), np.int32)


def _no_row_error(
    parsed: ParsedGraph, absent: list[str], source: Source, table: NodeTable, ids: list[str]
) -> GcntraceError:
    place, node = source.name, parsed.names.index(absent[0])
    uses = (parsed.edges.sources == node) | (parsed.edges.targets == node)
    if len(parsed.lines) and uses.any():
        place = source.place(parsed.lines[uses.argmax()])
    fix = f"Add a row, or {FILL}"
    if len(absent) == len(parsed.names):
        fix = (
            f"Its ids are {listed(ids, 3)}; ids are matched as text, so spell them alike, or name "
            "their column with --id."
        )
    return GcntraceError(f"{place}: {table.describe_absent(absent)} {fix}")
