"""An edge list with a graph_id column, as DGL saves many graphs. It must share no ids."""

from __future__ import annotations

import numpy as np

from gcntrace.errors import GcntraceError, quoted
from gcntrace.readers.graphs import edge_list
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing, Numbering
from gcntrace.readers.tables import headings


def recognises(file: GraphFile) -> bool:
    return not file.is_told and bool(headings.find(headings.GRAPH, file.table.header or []))


def read(file: GraphFile) -> Listing:
    table = file.table
    column = headings.find(headings.GRAPH, table.header or [])[0]
    listing = edge_list.read(file)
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
