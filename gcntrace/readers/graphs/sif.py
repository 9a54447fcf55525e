"""Cytoscape's .sif: on each line a node, a kind of interaction and any number of other nodes."""

from __future__ import annotations

from gcntrace.errors import GcntraceError, quoted
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.line_formats import EdgeLines, data_lines
from gcntrace.readers.graphs.listing import Listing


def read(file: GraphFile) -> Listing:
    file.refuse_columns()
    lines = list(data_lines(file.source))
    separator = "\t" if any("\t" in line for _, line in lines) else None
    found = EdgeLines(file.source)
    for number, line in lines:
        cells = [cell for cell in line.split(separator) if cell.strip()]
        if len(cells) == 2:
            raise GcntraceError(
                f"{file.source.place(number)}: {quoted(line)} is not: node, interaction, node."
            )
        found.add_node(number, cells[0], neighbours=cells[2:])
    return found.listing("SIF interactions, their kinds not used")
