"""A table that is the matrix A itself, labelled or bare."""

from __future__ import annotations

import numpy as np

from gcntrace.edges import Edges
from gcntrace.errors import GcntraceError, listed
from gcntrace.names import clean
from gcntrace.readers import headings
from gcntrace.readers.listing import Listing
from gcntrace.readers.numbers import Tally, is_number
from gcntrace.readers.table import Table


def is_matrix(table: Table) -> bool:
    """Whether the table is A rather than a list of edges. Raises where it could be either."""
    header, width = table.header, table.width
    if header and headings.names_both_ends(header):
        return False
    firsts = table.head_column(0)
    if header and len(firsts) < width and set(firsts) <= set(header[1:]):
        return True
    labelled = any(cell and not is_number(cell) for cell in firsts)
    cells = [cell for row in table.head for cell in row.cells[labelled:width]]
    if width < 2 or 10 * sum(bool(cell) and not is_number(cell) for cell in cells) > len(cells):
        return False
    size = width - labelled
    if table.count_rows(size) != size or (labelled and (header or size < 3)):
        if size > 4 and 2 * sum(not cell.strip("0.") for cell in cells) > len(cells):
            raise GcntraceError(
                f"{table.name} looks like an adjacency matrix, but is not square with the same "
                "names on both sides. Mend it, or name an edge list's ends with --columns."
            )
        return False
    if size > 3 and not header:
        return True
    if len(cells) != size * size:
        return size > 3
    A = Tally().parse(cells, np.zeros(len(cells), int), blank=0).reshape(size, size)
    likely = bool(np.isin(A, (0, 1)).all() or (size > 2 and np.array_equal(A, A.T)))
    if size > 3 or labelled:
        return likely or not A.diagonal().any()
    if likely:
        raise GcntraceError(
            f"{table.name} could be a {size}×{size} adjacency matrix or a list of {size} edges. "
            f"Say which: --matrix, or --columns {'1,2,3' if size == 3 else '1,2'}."
        )
    return False


def read(table: Table) -> Listing:
    width = table.width
    rows = table.count_rows(width + 1)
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
