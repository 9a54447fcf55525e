"""What the forms that are read line by line, not as tables, have in common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, quoted
from gcntrace.graph.edges import Edges
from gcntrace.readers.graphs.listing import Listing, Numbering
from gcntrace.readers.source import Source
from gcntrace.readers.tables.numbers import Tally


def numbered_lines(source: Source) -> Iterator[tuple[int, str]]:
    for first, text in source.chunks():
        yield from enumerate(text.split("\n")[:-1], first)


def data_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Those that are neither blank nor comments."""
    for number, line in numbered_lines(source):
        if line.strip() and not line.startswith(("# ", "% ")):
            yield number, line


class EdgeLines:
    """Nodes and edges as a file's lines name them, gathered into a Listing."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._nodes: list[str] = []
        self._ends: list[str] = []
        self._weights: list[str | None] = []
        self._lines: list[int] = []

    def add_edge(self, line: int, source: str, target: str, weight: str | None = None) -> None:
        self._ends += (source, target)
        self._weights.append(weight)
        self._lines.append(line)

    def add_node(self, line: int, node: str, neighbours: Sequence[str] = ()) -> None:
        self._nodes.append(node)
        for neighbour in neighbours:
            self.add_edge(line, node, neighbour)

    def listing(self, description: str) -> Listing:
        if not (self._nodes or self._ends):
            raise GcntraceError(f"{self._source.name} is empty: it has no rows of data.")
        lines = np.array(self._lines, np.int32)
        numbering = Numbering()
        ends = numbering(self._ends)
        numbering(self._nodes)
        names, edges = numbering.finish(Edges(ends[::2], ends[1::2], self._parsed_weights(lines)))
        return Listing(names, edges, description, lines=lines).with_whole_ids()

    def _parsed_weights(self, lines: Array) -> Array | None:
        """Return the weights, with 1 for any that is absent, or None if all are."""
        if self._weights.count(None) == len(self._weights):
            return None
        tally = Tally()
        weights = tally.parse(["1" if x is None else x for x in self._weights], lines)
        if bad := tally.first_bad or tally.first_missing:
            place = self._source.place(bad.line)
            raise GcntraceError(f"{place}: the weight {quoted(bad.text)} must be a finite number.")
        return weights
