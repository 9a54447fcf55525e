"""Graphviz's language of drawings, which is refused by name."""

from __future__ import annotations

import re

from gcntrace.errors import GcntraceError
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing

_OPENING = re.compile(
    r"""^\s*(strict\s+)?(di)?graph(\s+[\w.]+|\s*"[^"]*")?\s*\{""", re.IGNORECASE | re.MULTILINE
)


def recognises(file: GraphFile) -> bool:
    if file.source.suffix in (".dot", ".gv"):
        return True
    return not file.is_told and bool(_OPENING.search("\n".join(file.rows[:20])))


def read(file: GraphFile) -> Listing:
    raise GcntraceError(
        f"{file.source.name} is a Graphviz (.dot) file, which is not read. Open it in Gephi and "
        "export it as .graphml, or write one edge on each line."
    )
