"""A table that is the matrix A itself, labelled or bare."""

from __future__ import annotations

import copy
import re
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array
from gcntrace.data.graphs.edge_columns import is_ragged
from gcntrace.data.graphs.listing import GraphFile, Listing
from gcntrace.data.source import Source
from gcntrace.data.tables import dialect, headings
from gcntrace.data.tables.numbers import Tally, is_number
from gcntrace.data.tables.table import Table
from gcntrace.errors import GcntraceError, listed
from gcntrace.graph.edges import Edges
from gcntrace.graph.names import clean


class _Grid(NamedTuple):
    """A table's first rows, taken for a matrix."""

    size: int  # its columns, without the rows' names
    rows: int  # without a first row that numbers the columns
    cells: list[str]
    has_row_names: bool
    is_named_alike: bool  # the rows' names are among the columns'


def is_adjacency_table(file: GraphFile) -> bool:
    return file.matrix or (not file.columns and is_matrix(file.table))


def is_matrix(table: Table) -> bool:
    """Whether the table is A rather than a list of edges. Raises where it could be either."""
    header = table.header or []
    if table.width < 2 or headings.names_both_ends(header):
        return False
    # The few columns of an edge list may be headed 0, 1, 2, like the rows of its index.
    if _is_named_alike(table) and (table.width > 4 or not dialect.counts(header[1:])):
        return True
    grid = _grid(table)
    if 10 * sum(map(dialect.is_word, grid.cells)) > len(grid.cells):
        return False
    if grid.rows != grid.size:
        _refuse_if_mostly_zeros(table, grid)
        return False
    if len(grid.cells) != grid.size**2:  # too large to have been seen whole, or a row is short
        return grid.size > 3 and not is_ragged(table)
    return _square_is_matrix(table, grid)


def _is_named_alike(table: Table) -> bool:
    names = table.head_column(0)
    return bool(table.header and len(names) < table.width and set(names) <= set(table.header[1:]))


def _has_row_names(table: Table) -> bool:
    if table.header:
        return table.header[0] == "" or _is_named_alike(table)
    return any(map(dialect.is_word, table.head_column(0)))


def _grid(table: Table) -> _Grid:
    has_row_names = _has_row_names(table)
    start = 1 if has_row_names else 0
    size, rows, head = table.width - start, table.count_rows(table.width + 1), table.head
    if not table.header and size > 2 and rows == size + 1 and dialect.counts(head[0].cells):
        rows, head = size, head[1:]
    cells = [cell for row in head for cell in row.cells[start : table.width]]
    return _Grid(size, rows, cells, has_row_names, is_named_alike=_is_named_alike(table))


def _refuse_if_mostly_zeros(table: Table, grid: _Grid) -> None:
    zeros = sum(not cell.strip("0.") for cell in grid.cells)
    if grid.size > 4 and 2 * zeros > len(grid.cells):
        raise GcntraceError(
            f"{table.name} looks like an adjacency matrix, but is not square with the same "
            "names on both sides. Mend it, or name an edge list's ends with --columns."
        )


def _square_is_matrix(table: Table, grid: _Grid) -> bool:
    """For a square of numbers that has been seen whole."""
    size = grid.size
    A = Tally().parse(grid.cells, np.zeros(size * size, int), blank=0).reshape(size, size)
    is_typical = _is_typical(A)
    if (size > 3 or grid.is_named_alike) and (is_typical or not A.diagonal().any()):
        return True
    if not table.header and grid.has_row_names and is_typical:
        return size > 2
    if not table.header and size > 3:
        if not _could_be_edges(A):
            return True
    elif not (is_typical or grid.is_named_alike):
        return False
    raise _could_be_either(table, grid)


def _is_typical(A: Array) -> bool:
    """All 0s and 1s, or symmetric."""
    return bool(np.isin(A, (0, 1)).all() or (len(A) > 2 and np.array_equal(A, A.T)))


def _could_be_edges(A: Array) -> bool:
    return bool(len(A) <= 4 and A[:, :2].all() and storage.is_whole(A[:, :2]))


def _could_be_either(table: Table, grid: _Grid) -> GcntraceError:
    first = 2 if grid.has_row_names else 1
    columns = ",".join(str(first + j) for j in range(min(grid.size, 3)))
    return GcntraceError(
        f"{table.name} could be a {grid.size}×{grid.size} adjacency matrix or a list of edges. "
        f"Say which: --matrix, or --columns {columns}."
    )


def read_adjacency_table(file: GraphFile) -> Listing:
    table, start = _as_square(file.table)
    lines, cells, A = table.read(range(start), range(start, table.width), blank=0)
    for j in range(start, table.width):
        table.require_numbers(j, "Write 0, or leave it blank, for no edge.")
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
    if not table.header and rows == table.width + 1 and dialect.counts(table.head[0].cells):
        table = table.with_header()
        rows -= 1
    if not table.header and table.width < rows <= min(len(row.cells) for row in table.head):
        table.width = rows  # the last columns are blank
    may_be_names = bool(table.header) or not is_number(table.head[0].cells[0])
    return table, 1 if may_be_names and rows == table.width - 1 else 0


def _column_names(table: Table, start: int, row_names: list[str]) -> list[str]:
    top = [clean(name) for name in (table.header or [])[start:]]
    are_made_up = top == [f"V{k + 1}" for k in range(len(top))]  # by R, for columns with none
    return [] if row_names and are_made_up and set(top).isdisjoint(row_names) else top


def _rows_of_columns(table: Table, top: list[str], names: list[str]) -> Array:
    if len(set(top)) < len(names) or set(top) != set(names):
        odd = sorted(set(top) ^ set(names)) or top
        raise GcntraceError(
            f"{table.name}: rows and columns must name the same nodes, once each: {listed(odd)}."
        )
    row_of = {name: row for row, name in enumerate(names)}
    return np.array([row_of[name] for name in top])


_TRUE, _FALSE = (
    re.compile(rf"(?<![^\s,;|\"]){word}(?![^\s,;|\"])", re.IGNORECASE) for word in ("true", "false")
)


def is_logical_matrix(file: GraphFile) -> bool:
    if file.columns or len(file.rows) < 2 or not _FALSE.search("\n".join(file.rows)):
        return False
    table = file.table
    cells = {cell.casefold() for row in table.head[1:] for cell in row.cells[1:]}
    return "false" in cells and cells <= {"true", "false", ""}


def read_logical_matrix(file: GraphFile) -> Listing:
    text = _TRUE.sub("1", _FALSE.sub("0", file.text.text()))
    numbers = Source.of_text(file.text.name, text, has_lines=file.text.has_lines)
    listing = read_adjacency_table(GraphFile(numbers, notes=file.notes))
    listing.description += ", TRUE as 1"
    return listing
