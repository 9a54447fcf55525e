"""An edge_index as text: a row of sources above a row of targets."""

from __future__ import annotations

import re

from gcntrace.errors import counted
from gcntrace.graph.edges import Edges
from gcntrace.graph.names import whole_id, whole_ids
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing, Numbering
from gcntrace.readers.tables import dialect, headings

_CELL = re.compile(r"""[^\s,;"]+""")
_SURE_WIDTH = 5  # two narrower rows may be two edges with their weights and times


def recognises(file: GraphFile) -> bool:
    if file.is_told or not (rows := _rows(file)):
        return False
    width = len(rows[0])
    if width >= _SURE_WIDTH or (width > 2 and "index" in file.source.path.name.casefold()):
        return True
    ids = {int(name) for name in whole_ids(rows[0] + rows[1])}
    has_no_gaps = min(ids) in (0, 1) and max(ids) - min(ids) + 1 == len(ids)
    return width == _SURE_WIDTH - 1 and has_no_gaps


def read(file: GraphFile) -> Listing:
    sources, targets = _rows(file)
    numbering = Numbering()
    names, edges = numbering.finish(Edges(numbering(sources), numbering(targets)))
    listing = Listing(names, edges, f"an edge_index of {counted(len(sources), 'column')}")
    listing.notes.append(
        f"{file.text.name}: the first row holds the sources and the second the targets. "
        "If each row is an edge, use --columns 1,2."
    )
    return listing.with_whole_ids()


def _rows(file: GraphFile) -> list[list[str]]:
    """The two rows of whole numbers without their headings. Empty for any other table."""
    if len(file.rows) not in (2, 3):
        return []
    rows = [_CELL.findall(line) for line in file.rows]
    if len(rows) == 3:
        top, *rows = rows
        if len(top) < _SURE_WIDTH - 1 or not _numbers_columns(top):
            return []
        if len(rows[0]) == len(top) + 1:  # the index that pandas and R write
            rows = [row[1:] for row in rows]
    if headings.names_both_ends([row[0] for row in rows if row]):
        rows = [row[1:] for row in rows]
    are_whole = all(whole_id(cell) is not None for row in rows for cell in set(row))
    return rows if are_whole and rows[0] and len(rows[0]) == len(rows[1]) else []


def _numbers_columns(top: list[str]) -> bool:
    """As pandas does with 0, 1, 2, … and R with V1, V2, V3, …"""
    from_zero = top[0] == "0" and dialect.counts(top)
    return from_zero or top == [f"V{k + 1}" for k in range(len(top))]
