"""Tables of edges in a program's own layout: an edge_index, Cytoscape's, KONECT's and DGL's."""

from __future__ import annotations

import re
from dataclasses import replace

import numpy as np

from gcntrace.algebra import storage
from gcntrace.data.graphs import edge_list
from gcntrace.data.graphs.line_formats import EdgeLines
from gcntrace.data.graphs.listing import GraphFile, Listing, Numbering
from gcntrace.data.tables import dialect, headings
from gcntrace.data.tables.table import Table
from gcntrace.errors import GcntraceError, counted, listed, quoted
from gcntrace.graph.edges import Edges
from gcntrace.graph.names import whole_id, whole_ids

_CELL = re.compile(r"""[^\s,;"]+""")
_SURE_WIDTH = 5  # two narrower rows may be two edges with their weights and times


def is_edge_index(file: GraphFile) -> bool:
    if file.has_layout_option or not (rows := _index_rows(file)):
        return False
    width = len(rows[0])
    if width >= _SURE_WIDTH or (width > 2 and "index" in file.source.path.name.casefold()):
        return True
    ids = {int(name) for name in whole_ids(rows[0] + rows[1])}
    has_no_gaps = min(ids) in (0, 1) and max(ids) - min(ids) + 1 == len(ids)
    return width == _SURE_WIDTH - 1 and has_no_gaps


def read_edge_index(file: GraphFile) -> Listing:
    sources, targets = _index_rows(file)
    numbering = Numbering()
    names, edges = numbering.finish(Edges(numbering(sources), numbering(targets)))
    listing = Listing(names, edges, f"an edge_index of {counted(len(sources), 'column')}")
    listing.notes.append(
        f"{file.text.name}: the first row holds the sources and the second the targets. "
        "If each row is an edge, use --columns 1,2."
    )
    return listing.with_whole_ids()


def _index_rows(file: GraphFile) -> list[list[str]]:
    """The two rows of whole numbers without their headings. Empty for any other table."""
    if len(file.rows) not in (2, 3):
        return []
    rows = [_CELL.findall(line) for line in file.rows]
    if len(rows) == 3:
        top, *rows = rows
        if len(top) < _SURE_WIDTH - 1 or not _numbers_columns(top):
            return []
        if len(rows[0]) == len(top) + 1:  # the index that pandas and R write
            rows = [row[1:] for row in rows]
    if headings.names_both_ends([row[0] for row in rows if row]):
        rows = [row[1:] for row in rows]
    are_whole = all(whole_id(cell) is not None for row in rows for cell in set(row))
    return rows if are_whole and rows[0] and len(rows[0]) == len(rows[1]) else []


def _numbers_columns(top: list[str]) -> bool:
    """As pandas does with 0, 1, 2, … and R with V1, V2, V3, …"""
    from_zero = top[0] == "0" and dialect.counts(top)
    return from_zero or top == [f"V{k + 1}" for k in range(len(top))]


_EDGE_NAME = re.compile(r"(.+?) \([^()]*\) (.+)")


def is_cytoscape_table(file: GraphFile) -> bool:
    return not file.has_layout_option and _name_column(file.table) is not None


def read_cytoscape_table(file: GraphFile) -> Listing:
    table = file.table
    name = _name_column(table)
    assert name is not None
    if not table.header:
        table = table.with_header()
    header = table.header or []
    kinds = headings.find(headings.INTERACTION, header)[:1]
    weights = headings.find(headings.WEIGHT, header)[:1]
    lines, cells, numbers = table.read([name, *kinds], weights)
    for j in weights:
        table.require_numbers(j, "Give every edge a weight, or delete the column.")

    found = EdgeLines(table.source)
    for row, line in enumerate(lines.tolist()):
        text = cells[name][row]
        ends = _ends(text, cells[kinds[0]][row] if kinds else "")
        if not ends:
            raise table.error(line, name, f"{quoted(text)} should be like: a (interacts with) b")
        found.add_edge(line, *ends)
    listing = found.listing(f"Cytoscape's edge table, the ends taken from {table.title(name)}")
    for j in weights:
        listing.edges = listing.edges._replace(weights=storage.dense(numbers)[:, 0])
        listing.description += f", weighted by {table.title(j)}"
    listing.notes += table.notes
    if unused := [table.title(j) for j in range(table.width) if j not in (name, *weights)]:
        listing.notes.append(f"{table.name}: not used: {listed(unused, 12)}.")
    return listing


def _name_column(table: Table) -> int | None:
    """The column that names the edges, unless others hold their ends."""
    top = table.header or table.head[0].cells
    if headings.names_both_ends(top):
        return None
    for j in headings.find(headings.EDGE_NAME, top):
        names = table.head_column(j)[0 if table.header else 1 :]
        if 2 * sum(bool(_EDGE_NAME.fullmatch(name)) for name in names) > len(names):
            return j
    return None


def _ends(name: str, interaction: str) -> list[str]:
    """A node's name may hold brackets too, so the edge's own interaction is the surest divider."""
    ends = name.split(f" ({interaction}) ")
    if len(ends) == 2:
        return ends
    match = _EDGE_NAME.fullmatch(name)
    return list(match.groups()) if match else []


_DECLARATION = re.compile(r"%\s*(sym|asym|bip)\b\s*(\w*)")


def is_konect(file: GraphFile) -> bool:
    return not file.matrix and bool(file.head and _DECLARATION.match(file.head[0]))


def read_konect(file: GraphFile) -> Listing:
    declared = _DECLARATION.match(file.head[0])
    assert declared
    structure, weights = declared.groups()
    is_weighted = file.table.width > 2 and weights != "unweighted"  # a fourth column is the time
    if file.is_for_old_model:
        is_weighted = file.table.width == 3
    reading = replace(
        file.reading,
        columns=file.columns or ("1", "2", "3")[: 3 if is_weighted else 2],
        two_mode=structure == "bip" if file.two_mode is None else file.two_mode,
    )
    listing = edge_list.read_edge_list(replace(file, reading=reading))
    return replace(listing, directed=structure == "asym")


def is_collection(file: GraphFile) -> bool:
    return not file.has_layout_option and bool(
        headings.find(headings.GRAPH, file.table.header or [])
    )


def read_collection(file: GraphFile) -> Listing:
    table = file.table
    column = headings.find(headings.GRAPH, table.header or [])[0]
    listing = edge_list.read_edge_list(file)
    lines, cells, _ = table.read([column], [])
    assert listing.lines is not None
    numbering = Numbering()
    graph_of_edge = numbering(cells[column])[np.searchsorted(lines, listing.lines)]
    count = len(numbering.names)

    ends, graphs = np.concatenate(listing.edges[:2]), np.tile(graph_of_edge, 2)
    graph_of_node = np.zeros(len(listing.names), np.int32)
    graph_of_node[ends] = graphs
    shared = ends[graph_of_node[ends] != graphs]
    if len(shared):
        raise GcntraceError(
            f"{table.name}: {table.title(column)} names {count:,} graphs, and several have a node "
            f"{quoted(listing.names[shared[0]])}. Keep one graph's rows, or merge the graphs by "
            "naming the ends with --columns."
        )
    if count > 1:
        listing.notes.append(f"{table.name}: its {count:,} graphs share no node: read as one.")
    return listing
