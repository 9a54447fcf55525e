"""A graph as one matrix: an .npy, Matrix Market, brackets, or a table that is A itself."""

from __future__ import annotations

import copy
import math
import re
from dataclasses import replace

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.data import binary, brackets
from gcntrace.data.graphs import GraphFile, ParsedGraph
from gcntrace.data.graphs.detection import LOGICAL
from gcntrace.data.source import Source
from gcntrace.data.tables import Table, dialect
from gcntrace.data.tables.numbers import is_number
from gcntrace.errors import GcntraceError, by, counted, listed
from gcntrace.graph.edges import Edges
from gcntrace.graph.names import clean


def from_matrix(source: Source, given: Value, first: int) -> ParsedGraph:
    """Return the graph of A, with its nodes numbered from `first`."""
    if given.ndim != 2 or given.shape[0] != given.shape[1] or not given.shape[0]:
        raise GcntraceError(
            f"{source.name} holds an array of {by(given.shape) or 1} numbers, but an adjacency "
            "matrix is square. Give that, or the edges as pairs."
        )
    A = binary.as_floats(source, given)
    if not math.isfinite(storage.largest(A)):
        raise GcntraceError(f"{source.name} holds a NaN or an infinity. Write 0 for no edge.")
    size = A.shape[0]
    description = f"the {size}×{size} adjacency matrix, nodes numbered from {first}"
    parsed = ParsedGraph(
        list(map(str, range(first, first + size))), Edges.of_matrix(A), description
    )
    if storage.is_sparse(A) and given.nnz > A.nnz:
        repeats = counted(given.nnz - A.nnz, "repeated entry", "repeated entries")
        parsed.notes.append(f"{source.name}: added up {repeats}, as SciPy does.")
    return parsed


def from_pairs(pairs: Array, weights: Array | None = None) -> ParsedGraph:
    """Return the graph of E×2 whole numbers, which are the nodes' names."""
    names, ends = np.unique(pairs, return_inverse=True)
    sources, targets = ends.reshape(-1, 2).T
    edges = Edges(sources, targets, weights)
    return ParsedGraph(list(map(str, names.tolist())), edges, "pairs of nodes")


def as_integers(source: Source, array: Value, what: str) -> Array:
    values = storage.dense(binary.as_floats(source, array, what))
    if not (values.size and np.isfinite(values).all() and storage.is_whole(values.ravel())):
        raise source.error(f"{what} must hold whole numbers.")
    return (array if array.dtype.kind in "iu" else values).astype(np.int64)


def read_npy(file: GraphFile) -> ParsedGraph:
    array = binary.read_npy(file.source)
    if array.ndim != 2 or array.shape[0] == array.shape[1] or 2 not in array.shape:
        return from_matrix(file.source, array, first=0)
    pairs = as_integers(file.source, array.T if len(array) == 2 else array, "an array of edges")
    return from_pairs(pairs)


def read_matrix_market(file: GraphFile) -> ParsedGraph:
    return from_matrix(file.source, binary.read_matrix_market(file.source), first=1)


def read_bracketed(file: GraphFile) -> ParsedGraph:
    source = file.text
    A = np.atleast_2d(brackets.numbers(source))
    if A.shape[0] != A.shape[1]:
        raise GcntraceError(
            f"{source.name} is {by(A.shape)}, but a graph in brackets is A, which is square. "
            "Put a list of edges in a file, one edge to a line."
        )
    return replace(from_matrix(source, A, first=0), is_sorted=True)


def read_adjacency_table(file: GraphFile) -> ParsedGraph:
    table, start = _make_square(file.table)
    lines, cells, A = table.read(range(start), range(start, table.width), blank=0)
    table.require_numbers(range(start, table.width), "Write 0, or leave it blank, for no edge.")
    size = table.width - start
    if len(lines) != size:
        raise GcntraceError(
            f"{table.name} has {len(lines)} rows and {size} columns, but an adjacency matrix is "
            "square. A node with no edge needs a row with a 0 in it."
        )
    edges, description = Edges.of_matrix(A), f"the {size}×{size} adjacency matrix"

    side = table.ids(cells[0], lines, 0) if start else []
    top = _name_columns(table, start, side)
    names = side or top or list(map(str, range(size)))
    if top:
        edges = edges._replace(targets=_match_columns(table, top, names)[edges.targets])
    elif not side:
        description += ", nodes numbered from 0"
    return ParsedGraph(names, edges, description, table.notes, lines[edges.sources])


def _make_square(table: Table) -> tuple[Table, int]:
    """Return the table, square if it can be, and A's first column: 1 if the rows have names."""
    table = copy.copy(table)
    rows = table.count_rows(table.width + 1)
    if not table.header and rows == table.width + 1 and dialect.is_counting(table.head[0].cells):
        table = table.with_header()
        rows -= 1
    if not table.header and table.width < rows <= min(len(row.cells) for row in table.head):
        table.width = rows  # the last columns are blank
    may_be_names = bool(table.header) or not is_number(table.head[0].cells[0])
    return table, 1 if may_be_names and rows == table.width - 1 else 0


def _name_columns(table: Table, start: int, row_names: list[str]) -> list[str]:
    top = [clean(name) for name in table.header[start:]]
    return [] if row_names and dialect.has_r_names(top) and set(top).isdisjoint(row_names) else top


def _match_columns(table: Table, top: list[str], names: list[str]) -> Array:
    if len(set(top)) < len(names) or set(top) != set(names):
        odd = sorted(set(top) ^ set(names)) or top
        raise GcntraceError(
            f"{table.name}: rows and columns must name the same nodes, once each: {listed(odd)}."
        )
    row_of = {name: row for row, name in enumerate(names)}
    return np.array([row_of[name] for name in top])


def read_logical_matrix(file: GraphFile) -> ParsedGraph:
    text = re.sub(LOGICAL.format("false"), "0", file.text.text())
    text = re.sub(LOGICAL.format("true"), "1", text)
    numbers = Source.of_text(file.text.name, text, has_lines=file.text.has_lines)
    parsed = read_adjacency_table(GraphFile(numbers, notes=file.notes))
    parsed.description += ", TRUE as 1"
    return parsed
