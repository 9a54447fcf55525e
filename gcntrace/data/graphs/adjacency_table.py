"""A table that is the matrix A itself, labelled or bare."""

from __future__ import annotations

import copy
import re

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data.graphs import GraphFile, Listing
from gcntrace.data.graphs.detection import LOGICAL
from gcntrace.data.source import Source
from gcntrace.data.tables import Table, dialect
from gcntrace.data.tables.numbers import is_number
from gcntrace.errors import GcntraceError, listed
from gcntrace.graph.edges import Edges
from gcntrace.graph.names import clean


def read_adjacency_table(file: GraphFile) -> Listing:
    table, start = _as_square(file.table)
    lines, cells, A = table.read(range(start), range(start, table.width), blank=0)
    table.require_numbers(range(start, table.width), "Write 0, or leave it blank, for no edge.")
    size = table.width - start
    if len(lines) != size:
        raise GcntraceError(
            f"{table.name} has {len(lines)} rows and {size} columns, but an adjacency matrix is "
            "square. A node with no edge needs a row with a 0 in it."
        )
    edges, description = Edges.of_matrix(A), f"a {size}×{size} adjacency matrix"

    side = table.ids(cells[0], lines, 0) if start else []
    top = _column_names(table, start, side)
    names = side or top or list(map(str, range(size)))
    if top:
        edges = edges._replace(targets=_rows_of_columns(table, top, names)[edges.targets])
    elif not side:
        description += ", nodes numbered from 0"
    return Listing(names, edges, description, table.notes, lines[edges.sources])


def _as_square(table: Table) -> tuple[Table, int]:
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


def _column_names(table: Table, start: int, row_names: list[str]) -> list[str]:
    top = [clean(name) for name in table.header[start:]]
    return [] if row_names and dialect.has_r_names(top) and set(top).isdisjoint(row_names) else top


def _rows_of_columns(table: Table, top: list[str], names: list[str]) -> Array:
    if len(set(top)) < len(names) or set(top) != set(names):
        odd = sorted(set(top) ^ set(names)) or top
        raise GcntraceError(
            f"{table.name}: rows and columns must name the same nodes, once each: {listed(odd)}."
        )
    row_of = {name: row for row, name in enumerate(names)}
    return np.array([row_of[name] for name in top])


def read_logical_matrix(file: GraphFile) -> Listing:
    text = re.sub(LOGICAL.format("false"), "0", file.text.text())
    text = re.sub(LOGICAL.format("true"), "1", text)
    numbers = Source.of_text(file.text.name, text, has_lines=file.text.has_lines)
    listing = read_adjacency_table(GraphFile(numbers, notes=file.notes))
    listing.description += ", TRUE as 1"
    return listing
