"""The edges in an OGB raw folder of many graphs, each numbered from 0: refused by name."""

from __future__ import annotations

from gcntrace.errors import GcntraceError
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.source import Source


def recognises(file: GraphFile) -> bool:
    return not file.is_told and _graphs(file.source) > 1


def read(file: GraphFile) -> Listing:
    raise GcntraceError(
        f"{file.source.name} holds {_graphs(file.source):,} graphs of an OGB folder, each with "
        "nodes numbered from 0. Save one graph's rows elsewhere; num-edge-list counts them."
    )


def _graphs(source: Source) -> int:
    """How many there are: a file beside the edges has a line for each."""
    if source.path.name not in ("edge.csv", "edge.csv.gz"):
        return 1
    for name in ("num-edge-list", "num-node-list"):
        for ending in (".csv.gz", ".csv"):
            if (path := source.path.with_name(name + ending)).is_file():
                return len(Source(path).text().split())
    return 1
