"""The forms that a graph's file can have. The first that recognises a file reads it."""

from __future__ import annotations

from contextlib import suppress
from importlib import import_module
from typing import Protocol

from gcntrace.errors import GcntraceError
from gcntrace.readers import workbook
from gcntrace.readers.graphs import (
    adjacency_list,
    adjacency_table,
    bracketed_matrix,
    cytoscape_table,
    dict_lines,
    edge_index,
    edge_list,
    graph_collection,
    graphviz,
    json_graphs,
    konect,
    lgl,
    logical_matrix,
    matrix_market,
    metis,
    ogb_folder,
    ucinet,
)
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing


class Form(Protocol):
    """A module of this package with these two functions."""

    def recognises(self, file: GraphFile) -> bool: ...

    def read(self, file: GraphFile) -> Listing: ...


# Where the ending says all, the module needs only `read`, and is imported when a file needs it.
BY_ENDING = {
    "npy": (".npy",),
    "bundles": (".npz", ".mat"),
    "excel": workbook.SUFFIXES,
    "graphml": (".graphml",),
    "gexf": (".gexf",),
    "gml": (".gml",),
    "pajek": (".net", ".paj", ".pajek"),
    "sif": (".sif",),
}

# Of the others, those with the surest signs come first.
FORMS: tuple[Form, ...] = (
    # Known by their ending or their first lines
    json_graphs,
    graphviz,
    matrix_market,
    ucinet,
    bracketed_matrix,
    adjacency_list,
    dict_lines,
    lgl,
    metis,
    konect,
    ogb_folder,
    edge_index,
    # Tables, known by their headings and shape
    cytoscape_table,
    graph_collection,
    logical_matrix,
    adjacency_table,
    edge_list,
)


def read(file: GraphFile) -> Listing:
    for name, endings in BY_ENDING.items():
        if file.source.suffix in endings:
            listing: Listing = import_module(f"{__package__}.{name}").read(file)
            return listing
    file = file.as_saved()
    listing = next(form for form in FORMS if form.recognises(file)).read(file)
    if file.is_told or file.two_mode is not None:
        with suppress(GcntraceError):  # it may be no table
            listing.header = tuple(map(file.table.title, range(file.table.width)))
    return listing
