"""KONECT's edge list, whose first line declares its direction and weights: `% asym positive`."""

from __future__ import annotations

import re
from dataclasses import replace

from gcntrace.readers.graphs import edge_list
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing

_DECLARATION = re.compile(r"%\s*(sym|asym|bip)\b\s*(\w*)")


def recognises(file: GraphFile) -> bool:
    return not file.matrix and bool(file.head and _DECLARATION.match(file.head[0]))


def read(file: GraphFile) -> Listing:
    declared = _DECLARATION.match(file.head[0])
    assert declared
    structure, weights = declared.groups()
    is_weighted = file.table.width > 2 and weights != "unweighted"  # a fourth column is the time
    if file.is_for_old_model:
        is_weighted = file.table.width == 3
    reading = replace(
        file.reading,
        columns=file.columns or ("1", "2", "3")[: 3 if is_weighted else 2],
        two_mode=structure == "bip" if file.two_mode is None else file.two_mode,
    )
    listing = edge_list.read(replace(file, reading=reading))
    return replace(listing, directed=structure == "asym")
