"""UCINET's DL, which is refused by name."""

from __future__ import annotations

import re

from gcntrace.errors import GcntraceError
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing

_OPENING = re.compile(r"\s*dl[\s,]+(n[rcm]?\s*=|n\s+\d+\s|format\s*=)", re.IGNORECASE)


def recognises(file: GraphFile) -> bool:
    if file.is_told:
        return False
    return file.source.suffix == ".dl" or bool(_OPENING.match("\n".join(file.rows)))


def read(file: GraphFile) -> Listing:
    raise GcntraceError(
        f"{file.source.name} is a UCINET DL file, which is not read. Open it in Gephi and export "
        "it as .graphml, or keep only the edges or the matrix below its line data:."
    )
