"""Formats that are known, and refused by name with what to do instead."""

from __future__ import annotations

import re

from gcntrace.data.graphs.listing import GraphFile, Listing
from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError

_GRAPHVIZ = re.compile(
    r"""^\s*(strict\s+)?(di)?graph(\s+[\w.]+|\s*"[^"]*")?\s*\{""", re.IGNORECASE | re.MULTILINE
)
_UCINET = re.compile(r"\s*dl[\s,]+(n[rcm]?\s*=|n\s+\d+\s|format\s*=)", re.IGNORECASE)
_GEPHI = "which is not read. Open it in Gephi and export it as .graphml"


def is_refused(file: GraphFile) -> bool:
    return bool(_refusal(file))


def read_refused(file: GraphFile) -> Listing:
    raise GcntraceError(f"{file.source.name} {_refusal(file)}")


def _refusal(file: GraphFile) -> str:
    suffix, is_open = file.source.suffix, not file.has_layout_option
    if suffix in (".dot", ".gv") or (is_open and _GRAPHVIZ.search("\n".join(file.rows[:20]))):
        return f"is a Graphviz (.dot) file, {_GEPHI}, or write one edge on each line."
    if is_open and (suffix == ".dl" or _UCINET.match("\n".join(file.rows))):
        return (
            f"is a UCINET DL file, {_GEPHI}, or keep only the edges or the matrix below its line "
            "data:."
        )
    if is_open and (graphs := _ogb_graphs(file.source)) > 1:
        return (
            f"holds {graphs:,} graphs of an OGB folder, each with nodes numbered from 0. Save one "
            "graph's rows elsewhere; num-edge-list counts them."
        )
    return ""


def _ogb_graphs(source: Source) -> int:
    """Return how many graphs an OGB folder has: a file beside the edges has a line for each."""
    if source.path.name not in ("edge.csv", "edge.csv.gz"):
        return 1
    for name in ("num-edge-list", "num-node-list"):
        for ending in (".csv.gz", ".csv"):
            if (path := source.path.with_name(name + ending)).is_file():
                return len(Source(path).text().split())
    return 1
