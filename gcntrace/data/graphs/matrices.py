"""A graph from one array: an .npy, Matrix Market, or a matrix in brackets."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.data import binary, brackets
from gcntrace.data.graphs import GraphFile, Listing
from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError, by, counted
from gcntrace.graph.edges import Edges


def of_matrix(source: Source, given: Value, first: int) -> Listing:
    if given.ndim != 2 or given.shape[0] != given.shape[1] or not given.shape[0]:
        raise GcntraceError(
            f"{source.name} holds an array of {by(given.shape) or 1} numbers, but an adjacency "
            "matrix is square. Give that, or the edges as pairs."
        )
    A = binary.numbers(source, given)
    if not math.isfinite(storage.largest(A)):
        raise GcntraceError(f"{source.name} holds a NaN or an infinity. Write 0 for no edge.")
    size = A.shape[0]
    description = f"a {size}×{size} adjacency matrix, nodes numbered from {first}"
    listing = Listing(list(map(str, range(first, first + size))), Edges.of_matrix(A), description)
    if storage.is_sparse(A) and given.nnz > A.nnz:
        repeats = counted(given.nnz - A.nnz, "repeated entry", "repeated entries")
        listing.notes.append(f"{source.name}: added up {repeats}, as SciPy does.")
    return listing


def of_pairs(pairs: Array, weights: Array | None = None) -> Listing:
    """From E×2 whole numbers, which are the nodes' names."""
    names, ends = np.unique(pairs, return_inverse=True)
    sources, targets = ends.reshape(-1, 2).T
    edges = Edges(sources, targets, weights)
    return Listing(list(map(str, names.tolist())), edges, "pairs of nodes")


def whole(source: Source, array: Value, what: str) -> Array:
    values = storage.dense(binary.numbers(source, array, what))
    if not (values.size and np.isfinite(values).all() and storage.is_whole(values.ravel())):
        raise source.error(f"{what} must hold whole numbers.")
    return (array if array.dtype.kind in "iu" else values).astype(np.int64)


def read_npy(file: GraphFile) -> Listing:
    array = binary.read_npy(file.source)
    if array.ndim != 2 or array.shape[0] == array.shape[1] or 2 not in array.shape:
        return of_matrix(file.source, array, first=0)
    pairs = whole(file.source, array.T if len(array) == 2 else array, "an array of edges")
    return of_pairs(pairs)


def read_matrix_market(file: GraphFile) -> Listing:
    return of_matrix(file.source, binary.read_matrix_market(file.source), first=1)


def read_bracketed(file: GraphFile) -> Listing:
    source = file.text
    A = np.atleast_2d(brackets.numbers(source))
    if A.shape[0] != A.shape[1]:
        raise GcntraceError(
            f"{source.name} is {by(A.shape)}, but a graph in brackets is A, which is square. "
            "Put a list of edges in a file, one edge to a line."
        )
    return replace(of_matrix(source, A, first=0), is_sorted=True)
