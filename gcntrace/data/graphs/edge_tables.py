"""Tables of edges in a program's own layout: an edge_index, Cytoscape's, KONECT's and DGL's."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain

import numpy as np

from gcntrace.algebra import storage
from gcntrace.data.graphs import GraphFile, Numbering, ParsedGraph, edge_list, number_edges
from gcntrace.data.graphs.detection import (
    CYTOSCAPE_NAME,
    KONECT_LINE,
    find_cytoscape_names,
    find_edge_index,
)
from gcntrace.data.graphs.line_formats import EdgeLines
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.graph import column_names


def read_edge_index(file: GraphFile) -> ParsedGraph:
    sources, targets = find_edge_index(file)
    names, edges = number_edges(
        chain.from_iterable(zip(sources, targets, strict=True)), first=sources
    )
    parsed = ParsedGraph(names, edges, f"an edge_index of {counted(len(sources), 'column')}")
    parsed.notes.append(
        f"{file.text.name}: the first row holds the sources and the second the targets. "
        "If each row is an edge, use --columns 1,2."
    )
    return parsed.with_whole_ids()


def read_cytoscape_table(file: GraphFile) -> ParsedGraph:
    table = file.table
    name = find_cytoscape_names(table)
    assert name is not None
    if not table.header:
        table = table.with_header()
    kinds, weights = table.find(column_names.INTERACTION)[:1], table.find(column_names.WEIGHT)[:1]
    lines, cells, numbers = table.read([name, *kinds], weights)
    table.require_numbers(weights, "Give every edge a weight, or delete the column.")

    found = EdgeLines(table.source)
    for row, line in enumerate(lines.tolist()):
        text = cells[name][row]
        ends = _split_name(text, cells[kinds[0]][row] if kinds else "")
        if not ends:
            raise table.error(line, name, f"{quoted(text)} should be like: a (interacts with) b")
        found.add_edge(line, *ends)
    parsed = found.finish(f"Cytoscape's edge table, the ends taken from {table.title(name)}")
    for j in weights:
        parsed.edges = parsed.edges._replace(weights=storage.dense(numbers)[:, 0])
        parsed.description += f", weighted by {table.title(j)}"
    parsed.notes += table.notes + table.unused_notes([name, *weights])
    return parsed


def _split_name(name: str, interaction: str) -> list[str]:
    """Return an edge's ends. They may hold brackets too, so its interaction divides them best."""
    ends = name.split(f" ({interaction}) ")
    if len(ends) == 2:
        return ends
    match = CYTOSCAPE_NAME.fullmatch(name)
    return list(match.groups()) if match else []


def read_konect(file: GraphFile) -> ParsedGraph:
    declared = KONECT_LINE.match(file.head[0])
    assert declared
    structure, weights = declared.groups()
    is_weighted = file.table.width > 2 and weights != "unweighted"  # a fourth column is the time
    if file.is_for_old_model:
        is_weighted = file.table.width == 3
    reading = replace(
        file.reading,
        columns=file.reading.columns or ("1", "2", "3")[: 3 if is_weighted else 2],
        two_mode=structure == "bip" if file.reading.two_mode is None else file.reading.two_mode,
    )
    parsed = edge_list.read_edge_list(replace(file, reading=reading))
    return replace(parsed, directed=structure == "asym")


def read_collection(file: GraphFile) -> ParsedGraph:
    table = file.table
    column = table.find(column_names.GRAPH)[0]
    parsed = edge_list.read_edge_list(file)
    lines, cells, _ = table.read([column], [])
    numbering = Numbering()
    graph_of_edge = numbering(cells[column])[np.searchsorted(lines, parsed.lines)]
    count = len(numbering.names)

    ends, graphs = np.concatenate(parsed.edges[:2]), np.tile(graph_of_edge, 2)
    graph_of_node = np.zeros(len(parsed.names), np.int32)
    graph_of_node[ends] = graphs
    shared = ends[graph_of_node[ends] != graphs]
    if len(shared):
        raise GcntraceError(
            f"{table.name}: {table.title(column)} names {count:,} graphs, and several have a node "
            f"{quoted(parsed.names[shared[0]])}. Keep one graph's rows, or merge the graphs by "
            "naming the ends with --columns."
        )
    if count > 1:
        parsed.notes.append(f"{table.name}: its {count:,} graphs share no node: read as one.")
    return parsed
