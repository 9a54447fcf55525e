"""The formats in which a graph's edges are saved. Each is imported when a file may be in it."""

from __future__ import annotations

from contextlib import suppress

from gcntrace.data.graphs.listing import GraphFile, Listing
from gcntrace.data.tables import headings
from gcntrace.errors import GcntraceError
from gcntrace.system import imported

# A format is named MODULE.NAME. Its module has read_NAME(file), which returns a Listing.
BY_ENDING = {
    ".npy": "matrices.npy",
    ".npz": "bundles.bundle",
    ".mat": "bundles.bundle",
    ".xlsx": "excel.excel",
    ".xlsm": "excel.excel",
    ".graphml": "xml_graphs.graphml",
    ".gexf": "xml_graphs.gexf",
    ".gml": "gml.gml",
    ".net": "pajek.pajek",
    ".paj": "pajek.pajek",
    ".pajek": "pajek.pajek",
    ".sif": "line_formats.sif",
}
# These also have is_NAME(file). The first that says yes reads the file, so the surest come first.
BY_CONTENT = (
    "json_graphs.json",
    "refused.refused",
    "matrices.matrix_market",
    "matrices.bracketed",
    "line_formats.adjacency_list",
    "line_formats.dict_lines",
    "line_formats.lgl",
    "metis.metis",
    "edge_tables.konect",
    "edge_tables.edge_index",
    "edge_tables.cytoscape_table",
    "edge_tables.collection",
    "adjacency_table.logical_matrix",
    "adjacency_table.adjacency_table",
)
_EDGE_LIST = "edge_list.edge_list"  # the last resort, which says what is wrong with any other table


def read_graph(file: GraphFile) -> Listing:
    """Return what a graph's file lists, in whichever format it is."""
    if name := BY_ENDING.get(file.source.suffix):
        return _read(name, file)
    file = file.as_saved()
    candidates = () if _is_plain_edge_list(file) else BY_CONTENT
    listing = _read(next((x for x in candidates if _recognises(x, file)), _EDGE_LIST), file)
    if file.has_layout_option or file.two_mode is not None:
        with suppress(GcntraceError):  # it may be no table
            listing.header = tuple(map(file.table.title, range(file.table.width)))
    return listing


def _recognises(name: str, file: GraphFile) -> bool:
    return bool(imported("data.graphs." + name.replace(".", ".is_"))(file))


def _read(name: str, file: GraphFile) -> Listing:
    listing: Listing = imported("data.graphs." + name.replace(".", ".read_"))(file)
    return listing


def _is_plain_edge_list(file: GraphFile) -> bool:
    """Say whether it is a .csv that starts like source,target, which no other format does."""
    if file.matrix or file.source.suffix != ".csv" or file.source.path.name.startswith("edge.csv"):
        return False
    first = file.head[0].split(",") if file.head else []
    return headings.names_both_ends(first) and not headings.find(headings.GRAPH, first)
