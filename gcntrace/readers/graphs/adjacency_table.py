"""A table that is the matrix A itself, labelled or bare."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.errors import GcntraceError, listed
from gcntrace.graph.edges import Edges
from gcntrace.graph.names import clean
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.tables import dialect, headings
from gcntrace.readers.tables.numbers import Tally, is_number
from gcntrace.readers.tables.table import Table


def recognises(file: GraphFile) -> bool:
    return file.matrix or (not file.columns and is_matrix(file.table))


def is_matrix(table: Table) -> bool:
    """Whether the table is A rather than a list of edges. Raises where it could be either."""
    header, width, firsts = table.header, table.width, table.head_column(0)
    if width < 2 or (header and headings.names_both_ends(header)):
        return False
    named_alike = bool(header and len(firsts) < width and set(firsts) <= set(header[1:]))
    if header and named_alike and (width > 4 or not dialect.counts(header[1:])):
        return True
    has_row_names = named_alike or (
        header[0] == "" if header else any(map(dialect.is_word, firsts))
    )
    size, rows = width - has_row_names, table.count_rows(width + 1)
    counted = not header and size > 2 and rows == size + 1 and dialect.counts(table.head[0].cells)
    cells = [cell for row in table.head[counted:] for cell in row.cells[has_row_names:width]]
    if 10 * sum(map(dialect.is_word, cells)) > len(cells):
        return False
    if rows - counted != size:
        if size > 4 and 2 * sum(not cell.strip("0.") for cell in cells) > len(cells):
            raise GcntraceError(
                f"{table.name} looks like an adjacency matrix, but is not square with the same "
                "names on both sides. Mend it, or name an edge list's ends with --columns."
            )
        return False
    if len(cells) != size * size:  # too large to have been seen whole, or a row is short
        return size > 3

    A = Tally().parse(cells, np.zeros(len(cells), int), blank=0).reshape(size, size)
    likely = bool(np.isin(A, (0, 1)).all() or (size > 2 and np.array_equal(A, A.T)))
    if (size > 3 or named_alike) and (likely or not A.diagonal().any()):
        return True
    if has_row_names and likely and not header:
        return size > 2
    could_be_edges = size <= 4 and A[:, :2].all() and storage.is_whole(A[:, :2])
    if size > 3 and not header and not could_be_edges:
        return True
    if likely or named_alike or (size > 3 and not header):
        columns = ",".join(str(j + has_row_names + 1) for j in range(min(size, 3)))
        raise GcntraceError(
            f"{table.name} could be a {size}×{size} adjacency matrix or a list of edges. "
            f"Say which: --matrix, or --columns {columns}."
        )
    return False


def read(file: GraphFile) -> Listing:
    table = file.table
    width = table.width
    rows = table.count_rows(width + 1)
    if not table.header and rows == width + 1 and dialect.counts(table.head[0].cells):
        table.promote_header()
        rows -= 1
    if not table.header and width < rows <= min(len(row.cells) for row in table.head):
        table.width = width = rows  # the last columns are blank
    labelled = rows == width - 1 and (bool(table.header) or not is_number(table.head[0].cells[0]))
    lines, cells, A = table.read(([0] if labelled else []), range(labelled, width), blank=0)
    for j in range(labelled, width):
        table.require_numbers(j, "Write 0, or leave it blank, for no edge.")
    size = width - labelled
    if len(lines) != size:
        raise GcntraceError(
            f"{table.name} has {len(lines)} rows and {size} columns, but an adjacency matrix is "
            "square. A node with no edge needs a row with a 0 in it."
        )
    edges = Edges.of_matrix(A)

    top = [clean(name) for name in table.header[labelled:]] if table.header else None
    names = table.ids(cells[0], lines, 0) if labelled else top or list(map(str, range(size)))
    if labelled and top == [f"V{k + 1}" for k in range(size)] and not set(top) & set(names):
        top = None  # R's names for columns that have none
    if top and (len(set(top)) < size or set(top) != set(names)):
        odd = sorted(set(top) ^ set(names)) or top
        raise GcntraceError(
            f"{table.name}: rows and columns must name the same nodes, once each: {listed(odd)}."
        )
    if top:
        row_of = {name: row for row, name in enumerate(names)}
        edges = edges._replace(targets=np.array([row_of[name] for name in top])[edges.targets])
    numbered = "" if top or labelled else ", nodes numbered from 0"
    description = f"a {size}×{size} adjacency matrix{numbered}"
    return Listing(names, edges, description, table.notes, lines[edges.sources])
