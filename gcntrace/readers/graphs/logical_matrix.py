"""The matrix A with TRUE and FALSE for 1 and 0, as R, pandas and spreadsheets write it."""

from __future__ import annotations

import re

from gcntrace.readers.graphs import adjacency_table
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.source import Source

_TRUE, _FALSE = (
    re.compile(rf"(?<![^\s,;|\"]){word}(?![^\s,;|\"])", re.IGNORECASE) for word in ("true", "false")
)


def recognises(file: GraphFile) -> bool:
    if file.columns or len(file.rows) < 2 or not _FALSE.search("\n".join(file.rows)):
        return False
    table = file.table
    cells = {cell.casefold() for row in table.head[1:] for cell in row.cells[1:]}
    return "false" in cells and cells <= {"true", "false", ""}


def read(file: GraphFile) -> Listing:
    text = _TRUE.sub("1", _FALSE.sub("0", file.text.text()))
    numbers = Source.of_text(file.text.name, text, has_lines=file.text.has_lines)
    listing = adjacency_table.read(GraphFile(numbers, notes=file.notes))
    listing.description += ", TRUE as 1"
    return listing
