"""Cytoscape's .sif: on each line a node, a kind of interaction and any number of other nodes."""

from __future__ import annotations

import numpy as np

from gcntrace.errors import GcntraceError, quoted
from gcntrace.graph.edges import Edges
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.line_formats import data_lines
from gcntrace.readers.graphs.listing import Listing, Numbering


def recognises(file: GraphFile) -> bool:
    return file.source.suffix == ".sif"


def read(file: GraphFile) -> Listing:
    file.refuse_columns()
    source = file.source
    lines = list(data_lines(source))
    separator = "\t" if any("\t" in line for _, line in lines) else None
    numbering, pairs, places = Numbering(), [], []
    for number, line in lines:
        cells = [cell for cell in line.split(separator) if cell.strip()]
        if len(cells) == 2:
            raise GcntraceError(
                f"{source.place(number)}: {quoted(line)} is not: node, interaction, node."
            )
        first, *others = numbering(cells[:1] + cells[2:])
        pairs += [(first, other) for other in others]
        places += [number] * len(others)
    if not lines:
        raise GcntraceError(f"{source.name} is empty: it has no rows of data.")
    names, edges = numbering.finish(Edges(*np.array(pairs, np.int32).reshape(-1, 2).T))
    return Listing(names, edges, "SIF interactions, their kinds not used", lines=np.array(places))
