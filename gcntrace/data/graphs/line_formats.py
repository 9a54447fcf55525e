"""Formats that are read line by line: adjacency lists, networkx's edge lists, LGL, METIS, SIF."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data.graphs import GraphFile, ParsedGraph, number_edges
from gcntrace.data.graphs.detection import DICT_LINE, LGL_NODE, parse_metis_sizes, read_metis_lines
from gcntrace.data.source import Source
from gcntrace.data.tables.dialect import MARKS
from gcntrace.data.tables.numbers import Tally
from gcntrace.errors import GcntraceError, quoted
from gcntrace.graph.names import INTEGER


def _data_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Yield the lines that are neither blank nor comments, with their numbers."""
    return (x for x in source.filled_lines() if not x[1].startswith(("# ", "% ")))


class EdgeLines:
    """Nodes and edges as a file's lines name them, gathered into a ParsedGraph."""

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

    def finish(self, description: str) -> ParsedGraph:
        if not (self._nodes or self._ends):
            raise self._source.empty_error()
        lines = np.array(self._lines, np.int32)
        names, edges = number_edges(self._ends, self._parse_weights(lines), last=self._nodes)
        return ParsedGraph(names, edges, description, lines=lines).with_whole_ids()

    def _parse_weights(self, lines: Array) -> Array | None:
        """Return the weights, with 1 for any that is absent, or None if all are."""
        if self._weights.count(None) == len(self._weights):
            return None
        tally = Tally()
        weights = tally.parse(["1" if x is None else x for x in self._weights], lines)
        if bad := tally.first_bad or tally.first_missing:
            place = self._source.place(bad.line)
            raise GcntraceError(f"{place}: the weight {quoted(bad.text)} must be a finite number.")
        return weights


_ONLY_NUMBERS = re.compile(r"[\d\s,;:]*")


def read_adjacency_list(file: GraphFile) -> ParsedGraph:
    lines = [(number, line) for number, line in _data_lines(file.text) if line[0] != "#"]
    separator = _choose_separator("".join(line for _, line in lines))
    found = EdgeLines(file.text)
    for number, line in lines:
        if line.rstrip().endswith("}"):
            raise file.text.error(
                "networkx's multiline adjacency list is not read. "
                "Save the graph with write_edgelist.",
                number,
            )
        if names := [name for name in separator.split(line.split(" #")[0]) if name.strip()]:
            found.add_node(number, names[0].removesuffix(":"), neighbours=names[1:])
    return found.finish("an adjacency list, each node followed by its neighbours")


def _choose_separator(text: str) -> re.Pattern[str]:
    """Return what separates the names. Spaces come last, since names may hold them."""
    if _ONLY_NUMBERS.fullmatch(text):
        return re.compile(r"[\s,;:]")
    separator = next((mark for mark in "\t,;" if mark in text), " ")
    return re.compile(f"{separator}|: ")


_WEIGHT = re.compile(r"""['"]([wW]eight|value)['"]\s*:\s*(?:np\.\w+\()?['"]?([^,})'"]*)""")
_SEPARATOR = re.compile(r"[\t,;]")


def read_dict_lines(file: GraphFile) -> ParsedGraph:
    found = EdgeLines(file.text)
    for number, line in _data_lines(file.text):
        match = DICT_LINE.fullmatch(line)
        ends = _split_ends(match[1].strip()) if match else []
        if match and len(ends) == 2 and all(map(str.strip, ends)):
            found.add_edge(number, ends[0], ends[1], _find_weight(match[2]))
        elif not line.startswith(MARKS):
            raise file.text.error(f"{quoted(line)} should be like: a b {{'weight': 2}}", number)
    return found.finish("a networkx edge list, weight 1 where absent")


def _split_ends(text: str) -> list[str]:
    return _SEPARATOR.split(text) if _SEPARATOR.search(text) else re.split(" +", text)


def _find_weight(attributes: str) -> str | None:
    """Return the dict's weight, or else its value."""
    values: dict[str, str] = {}
    for key, value in _WEIGHT.findall(attributes):
        values.setdefault(key.casefold(), value)
    return values.get("weight", values.get("value"))


def read_lgl(file: GraphFile) -> ParsedGraph:
    found, node = EdgeLines(file.text), None
    for number, line in file.text.lines():
        words = line.split()
        if heading := LGL_NODE.fullmatch(line):
            node = heading[1]
            found.add_node(number, node)
        elif node is not None and len(words) in (1, 2):
            found.add_edge(number, node, *words)
        elif words:
            raise file.text.error(
                f"{quoted(line)} is not LGL. Write # and a node, "
                "then a line for each neighbour and any weight.",
                number,
            )
    return found.finish("an LGL file, weight 1 where absent")


def read_metis(file: GraphFile) -> ParsedGraph:
    """Read a line of sizes, after which line k lists the neighbours of node k."""
    sizes, lines = parse_metis_sizes(file.rows[0]), read_metis_lines(file.text)
    if not sizes or not sizes.fit(lines):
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
                raise file.text.error(
                    f"{quoted(neighbour)} is not a node. METIS counts from 1 to {sizes.nodes}.",
                    number,
                )
            found.add_edge(number, str(node), neighbour, *weight)
    parsed = found.finish("a METIS graph, nodes numbered from 1")
    parsed.edges = parsed.edges._replace(from_matrix=True)
    if sizes.per_node:
        parsed.notes.append(f"{file.text.name}: not used: the nodes' own sizes and weights.")
    return parsed


def read_sif(file: GraphFile) -> ParsedGraph:
    lines = list(_data_lines(file.source))
    separator = "\t" if any("\t" in line for _, line in lines) else None
    found = EdgeLines(file.source)
    for number, line in lines:
        cells = [cell for cell in line.split(separator) if cell.strip()]
        if len(cells) == 2:
            raise file.source.error(f"{quoted(line)} should be like: a interacts b", number)
        found.add_node(number, cells[0], neighbours=cells[2:])
    return found.finish("SIF interactions, their kinds not used")
