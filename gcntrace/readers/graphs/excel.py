"""An Excel workbook: a sheet of edges or a matrix, and perhaps a sheet of nodes."""

from __future__ import annotations

from dataclasses import replace

from gcntrace.readers import workbook
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing


def recognises(file: GraphFile) -> bool:
    return file.source.suffix in workbook.SUFFIXES


def read(file: GraphFile) -> Listing:
    from gcntrace.readers.graphs import forms  # which lists this form too

    book = workbook.Workbook(file.source)
    edges, nodes = _sheets(book)
    listing = forms.read(replace(file, source=book.table(edges), notes=[]))
    note = f"{file.source.name}: read the sheet {edges}{book.not_read([edges])}"
    if nodes:
        listing.attributes = book.table(nodes)
        used = f"edges from the sheet {edges}, nodes from the sheet {nodes}"
        note = f"{file.source.name}: {used}{book.not_read([edges, nodes])}"
    if len(book.titles) > 1:
        listing.notes.append(note)
    return listing


def _sheets(book: workbook.Workbook) -> tuple[str, str | None]:
    """The titles of the graph's sheet, and of the nodes' if there is one."""
    of_nodes = book.node_sheets()
    others = [title for title in book.titles if title not in of_nodes]
    edges = [*book.edge_sheets(), *others, *book.titles][0]
    return edges, next((title for title in of_nodes if title != edges), None)
