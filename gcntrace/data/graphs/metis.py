"""METIS's graph file: a line of sizes, then line k lists the neighbours of node k."""

from __future__ import annotations

import re
from typing import NamedTuple

from gcntrace.data.graphs.line_formats import EdgeLines, numbered_lines
from gcntrace.data.graphs.listing import GraphFile, Listing
from gcntrace.data.source import Source
from gcntrace.data.tables.numbers import INTEGER
from gcntrace.data.tables.rows import MARKS
from gcntrace.errors import GcntraceError, quoted

_ENDINGS = (".graph", ".metis", ".chaco")
_SIZES = re.compile(r"\s*(\d{1,10})\s+(\d{1,12})(?:\s+([01]{1,3})(?:\s+(\d{1,4}))?)?\s*")


class _Sizes(NamedTuple):
    nodes: int
    edges: int
    per_node: int  # numbers before a node's neighbours: its size and its own weights
    per_neighbour: int  # 2 if a weight follows each

    @property
    def numbers(self) -> int:
        """How many the rest of the file holds. Each edge is listed from both of its ends."""
        return self.nodes * self.per_node + 2 * self.edges * self.per_neighbour


def is_metis(file: GraphFile) -> bool:
    if file.has_layout_option or not file.rows or not (sizes := _sizes(file.rows[0])):
        return False
    has_ending = file.source.suffix in _ENDINGS
    is_ragged = len({len(line.split()) for line in file.rows[1:]}) > 1
    if has_ending and is_ragged:
        return True
    # An edge list may have the same ending, and an adjacency list is as ragged.
    return (has_ending or is_ragged) and _fits(sizes, _node_lines(file.text))


def read_metis(file: GraphFile) -> Listing:
    sizes, lines = _sizes(file.rows[0]), _node_lines(file.text)
    if not sizes or not _fits(sizes, lines):
        raise GcntraceError(
            f"{file.text.name} looks like a METIS file, but its first line does not count the "
            "nodes and edges below it. Correct that line, or write one edge on each line."
        )
    found = EdgeLines(file.text)
    for node, (number, words) in enumerate(lines[: sizes.nodes], 1):
        found.add_node(number, str(node))
        for k in range(sizes.per_node, len(words), sizes.per_neighbour):
            neighbour, *weight = words[k : k + sizes.per_neighbour]
            if not (INTEGER.fullmatch(neighbour) and 1 <= float(neighbour) <= sizes.nodes):
                raise GcntraceError(
                    f"{file.text.place(number)}: {quoted(neighbour)} is no node. "
                    f"METIS numbers them from 1 to {sizes.nodes}."
                )
            found.add_edge(number, str(node), neighbour, *weight)
    listing = found.listing("a METIS graph, nodes numbered from 1")
    listing.edges = listing.edges._replace(from_matrix=True)
    if sizes.per_node:
        listing.notes.append(f"{file.text.name}: not used: the nodes' own sizes and weights.")
    return listing


def _sizes(line: str) -> _Sizes | None:
    if not (match := _SIZES.fullmatch(line)):
        return None
    has_sizes, has_node_weights, has_weights = (x == "1" for x in (match[3] or "").zfill(3))
    per_node = 1 if has_sizes else 0
    if has_node_weights:
        per_node += int(match[4] or 1)
    return _Sizes(int(match[1]), int(match[2]), per_node, per_neighbour=2 if has_weights else 1)


def _node_lines(source: Source) -> list[tuple[int, list[str]]]:
    """The lines after the sizes. A blank one is a node with no neighbour."""
    lines = [(k, x.split()) for k, x in numbered_lines(source) if not x.startswith(MARKS)]
    start = next(place for place, (_, words) in enumerate(lines) if words)
    return lines[start + 1 :]


def _fits(sizes: _Sizes, lines: list[tuple[int, list[str]]]) -> bool:
    lengths = [len(words) for _, words in lines]
    if len(lines) < sizes.nodes or any(lengths[sizes.nodes :]):
        return False
    return sum(lengths) == sizes.numbers
