"""NumPy's .npy: A if it is square, else pairs of nodes, such as an edge_index."""

from __future__ import annotations

from gcntrace.readers import binary
from gcntrace.readers.graphs import matrices
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing


def read(file: GraphFile) -> Listing:
    file.refuse_columns()
    array = binary.read_npy(file.source)
    if array.ndim != 2 or array.shape[0] == array.shape[1] or 2 not in array.shape:
        return matrices.of_matrix(file.source, array, first=0)
    pairs = matrices.whole(file.source, array.T if len(array) == 2 else array, "an array of edges")
    return matrices.of_pairs(pairs)
