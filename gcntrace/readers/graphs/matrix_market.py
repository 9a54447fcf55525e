"""Matrix Market, through SciPy. Its nodes are numbered from 1."""

from __future__ import annotations

from gcntrace.readers import binary
from gcntrace.readers.graphs import matrices
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing


def recognises(file: GraphFile) -> bool:
    if file.source.suffix == ".mtx":
        return True
    return not file.columns and next(file.text.chunks(), (0, ""))[1].startswith("%%MatrixMarket")


def read(file: GraphFile) -> Listing:
    file.refuse_columns()
    return matrices.of_matrix(file.source, binary.read_matrix_market(file.source), first=1)
