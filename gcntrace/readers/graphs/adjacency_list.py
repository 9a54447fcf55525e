"""An adjacency list, as networkx writes it: on each line a node, then its neighbours."""

from __future__ import annotations

import re

from gcntrace.errors import GcntraceError
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.line_formats import EdgeLines, data_lines
from gcntrace.readers.graphs.listing import Listing

_ONLY_NUMBERS = re.compile(r"[\d\s,;:]*")


def recognises(file: GraphFile) -> bool:
    if file.is_told:
        return False
    # networkx dates an adjacency list, and no other form, in its opening comments.
    is_dated = any(line.startswith("# GMT ") for line in file.head[:2])
    return file.source.suffix == ".adjlist" or is_dated


def read(file: GraphFile) -> Listing:
    lines = [(number, line) for number, line in data_lines(file.text) if line[0] != "#"]
    separator = _separator("".join(line for _, line in lines))
    found = EdgeLines(file.text)
    for number, line in lines:
        if line.rstrip().endswith("}"):
            raise GcntraceError(
                f"{file.text.place(number)}: networkx's multiline adjacency list is not read. "
                "Save the graph with write_edgelist."
            )
        if names := [name for name in separator.split(line.split(" #")[0]) if name.strip()]:
            found.add_node(number, names[0].removesuffix(":"), neighbours=names[1:])
    return found.listing("an adjacency list, each node followed by its neighbours")


def _separator(text: str) -> re.Pattern[str]:
    """Spaces come last, since names may hold them."""
    if _ONLY_NUMBERS.fullmatch(text):
        return re.compile(r"[\s,;:]")
    separator = next((mark for mark in "\t,;" if mark in text), " ")
    return re.compile(f"{separator}|: ")
