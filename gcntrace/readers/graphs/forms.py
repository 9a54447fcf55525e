"""The forms that a graph's file can have. The first that recognises a file reads it."""

from __future__ import annotations

from typing import Protocol

from gcntrace.readers.graphs import (
    adjacency_list,
    adjacency_table,
    bracketed_matrix,
    bundles,
    cytoscape_table,
    dict_lines,
    edge_index,
    edge_list,
    excel,
    gexf,
    gml,
    graph_collection,
    graphml,
    graphviz,
    json_graphs,
    lgl,
    logical_matrix,
    matrix_market,
    metis,
    npy,
    ogb_folder,
    pajek,
    sif,
    two_mode,
    ucinet,
)
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing


class Form(Protocol):
    """A module of this package with these two functions."""

    def recognises(self, file: GraphFile) -> bool: ...

    def read(self, file: GraphFile) -> Listing: ...


# The surest signs come first.
FORMS: tuple[Form, ...] = (
    # Known by the file's ending or its first bytes
    npy,
    bundles,
    excel,
    graphml,
    gexf,
    gml,
    pajek,
    json_graphs,
    sif,
    # Known by their ending or their first lines
    graphviz,
    matrix_market,
    ucinet,
    bracketed_matrix,
    adjacency_list,
    dict_lines,
    lgl,
    metis,
    two_mode,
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
    form = next(form for form in FORMS if form.recognises(file))
    return form.read(file)
