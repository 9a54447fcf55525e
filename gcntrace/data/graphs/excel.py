"""An Excel workbook: a sheet of edges or a matrix, and perhaps a sheet of nodes."""

from __future__ import annotations

import csv
from dataclasses import replace

from gcntrace.data import workbook
from gcntrace.data.graphs.listing import GraphFile, Listing
from gcntrace.data.source import Source
from gcntrace.graph.names import clean


def read_excel(file: GraphFile) -> Listing:
    from gcntrace.data.graphs import read_graph

    book = workbook.Workbook(file.source)
    edges = _graph_sheet(book)
    listing = read_graph(replace(file, source=book.table(edges), notes=[]))
    note = f"read the sheet {edges}{book.not_read([edges])}"
    for title in book.node_sheets():
        if title != edges and _names_most(table := book.table(title), listing.names):
            listing.attributes = table
            note = f"edges from the sheet {edges}, nodes from the sheet {title}"
            note += book.not_read([edges, title])
            break
    if len(book.titles) > 1:
        listing.notes.append(f"{file.source.name}: {note}")
    return listing


def _graph_sheet(book: workbook.Workbook) -> str:
    """A sheet of edges, else the first that is not named for the nodes."""
    others = [title for title in book.titles if not workbook.is_named_for_nodes(title)]
    return (book.edge_sheets() or others or book.titles)[0]


def _names_most(table: Source, nodes: list[str]) -> bool:
    """A sheet headed Name may just as well explain the columns."""
    cells = {clean(cell) for row in csv.reader(table.text().splitlines()) for cell in row}
    return 2 * len(cells.intersection(nodes)) >= len(nodes)
