"""The forms that a graph's file can have. The first that recognises a file reads it."""

from __future__ import annotations

from typing import Protocol

from gcntrace.readers.graphs import (
    adjacency_table,
    bracketed_matrix,
    bundles,
    dict_lines,
    edge_list,
    excel,
    gexf,
    gml,
    graphml,
    json_graphs,
    matrix_market,
    npy,
    pajek,
    sif,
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
    matrix_market,
    # Known by their first lines
    bracketed_matrix,
    dict_lines,
    # Tables, known by their headings and shape
    adjacency_table,
    edge_list,
)


def read(file: GraphFile) -> Listing:
    form = next(form for form in FORMS if form.recognises(file))
    return form.read(file)
