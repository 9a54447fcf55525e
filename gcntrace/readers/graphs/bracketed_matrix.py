"""The matrix A in brackets, as NumPy, MATLAB or JSON writes it, or as typed."""

from __future__ import annotations

import numpy as np

from gcntrace.errors import GcntraceError, by
from gcntrace.graph.edges import Edges
from gcntrace.readers import brackets
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing


def recognises(file: GraphFile) -> bool:
    return brackets.holds_matrix(file.text)


def read(file: GraphFile) -> Listing:
    file.refuse_columns()
    source = file.text
    A = np.atleast_2d(brackets.numbers(source))
    if A.shape[0] != A.shape[1]:
        raise GcntraceError(
            f"{source.name} is {by(A.shape)}, but a graph in brackets is A, which is square. "
            "Put a list of edges in a file, one edge to a line."
        )
    if not np.isfinite(A).all():
        raise GcntraceError(f"{source.name} holds a NaN or an infinity. Write 0 for no edge.")
    description = f"a {by(A.shape)} adjacency matrix, nodes numbered from 0"
    return Listing(list(map(str, range(len(A)))), Edges.of_matrix(A), description, is_sorted=True)
