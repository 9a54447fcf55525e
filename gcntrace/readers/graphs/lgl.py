"""The Large Graph Layout's .lgl: a line `# node`, then one for each neighbour and any weight."""

from __future__ import annotations

import re

from gcntrace.errors import GcntraceError, quoted
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.line_formats import EdgeLines, numbered_lines
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.tables.numbers import is_number

_NODE = re.compile(r"#\s*(\S+)\s*")


def recognises(file: GraphFile) -> bool:
    if file.is_told:
        return False
    return file.source.suffix == ".lgl" or _looks_like_it(file.head)


def _looks_like_it(head: list[str]) -> bool:
    """Whether the comments name nodes, which the lines under other comments name too."""
    if not head or not _NODE.fullmatch(head[0]):
        return False
    nodes, neighbours = [], set()
    for line in head:
        if node := _NODE.fullmatch(line):
            nodes.append(node[1])
            continue
        neighbour, *weights = line.split()
        if neighbour == nodes[-1] or len(weights) > 1 or not all(map(is_number, weights)):
            return False
        neighbours.add(neighbour)
    return not neighbours.isdisjoint(nodes[1:])


def read(file: GraphFile) -> Listing:
    found, node = EdgeLines(file.text), None
    for number, line in numbered_lines(file.text):
        words = line.split()
        if heading := _NODE.fullmatch(line):
            node = heading[1]
            found.add_node(number, node)
        elif node is not None and len(words) in (1, 2):
            found.add_edge(number, node, *words)
        elif words:
            raise GcntraceError(
                f"{file.text.place(number)}: {quoted(line)} is not LGL. Write # and a node, "
                "then a line for each neighbour and any weight."
            )
    return found.listing("an LGL file, weight 1 where absent")
