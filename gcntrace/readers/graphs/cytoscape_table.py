"""Cytoscape's edge table, where only an edge's name tells its ends: `a (interacts with) b`."""

from __future__ import annotations

import re

from gcntrace.algebra import storage
from gcntrace.errors import listed, quoted
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.line_formats import EdgeLines
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.tables import headings
from gcntrace.readers.tables.table import Table

_EDGE_NAME = re.compile(r"(.+?) \([^()]*\) (.+)")


def recognises(file: GraphFile) -> bool:
    return not file.is_told and _name_column(file.table) is not None


def read(file: GraphFile) -> Listing:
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
