"""Pajek's networks and projects.

Read here, because networkx takes only the first section of edges, no lists, no decimals in a
matrix and no two-mode network.
"""

from __future__ import annotations

import math
import re
from itertools import takewhile
from typing import NamedTuple

from gcntrace.data.graphs import GraphFile, ParsedGraph, records
from gcntrace.data.graphs.records import Link
from gcntrace.data.source import Source
from gcntrace.data.tables.numbers import is_number
from gcntrace.errors import GcntraceError, by, counted, listed, quoted
from gcntrace.system import limits

_OF_EDGES = "*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix"
_WORD = re.compile(r""""([^"]*)"|'([^']*)'(?!\S)|(\S+)""")


class Row(NamedTuple):
    source: Source
    line: int
    text: str

    @property
    def words(self) -> list[str]:
        return ["".join(parts) for parts in _WORD.findall(self.text)]

    def error(self, problem: str) -> GcntraceError:
        return self.source.error(f"{quoted(self.text)} {problem}", self.line)


class Section(NamedTuple):
    kind: str  # such as *edges
    heading: Row
    rows: list[Row]


def read_pajek(file: GraphFile) -> ParsedGraph:
    source = file.source
    vertices, *rest = _read_sections(source)
    sections = list(takewhile(lambda section: section.kind in _OF_EDGES, rest))
    size, first_mode = _read_sizes(vertices.heading)
    names, notes = _read_names(vertices, size)
    links = [link for section in sections for link in _read_links(section, names, first_mode)]
    parsed = records.from_records(source, "Pajek", [(name, {}) for name in names], links, False)
    if [section.kind for section in sections if section.rows] == ["*matrix"] and not first_mode:
        parsed.edges = parsed.edges._replace(from_matrix=True)
    if first_mode:
        modes = f"{first_mode} of one kind and {size - first_mode} of the other"
        notes.append(f"{source.name} is a two-mode network. All its vertices are nodes: {modes}.")
    if others := [x.heading.text for x in rest[len(sections) :] if x.kind != "*vertices"]:
        notes.append(f"{source.name}: not read: {listed(others)}.")
    parsed.notes += notes
    return parsed


def _read_sections(source: Source) -> list[Section]:
    """Return the sections, from the first *Vertices on."""
    sections: list[Section] = []
    for line, text in source.filled_lines():
        row = Row(source, line, text.strip())
        if row.text.startswith("%"):
            continue
        kind = re.split(r"[\s:]", row.text, maxsplit=1)[0].lower()
        if kind == "*vertices" or (sections and kind.startswith("*")):
            sections.append(Section(kind, row, []))
        elif sections:
            sections[-1].rows.append(row)
    if not sections:
        raise GcntraceError(
            f"{source.name} has no *Vertices line, so it is not Pajek's. If it is a list of edges, "
            "end its name in .txt."
        )
    return sections


def _read_sizes(heading: Row) -> tuple[int, int]:
    """Return the number of vertices, and of those in the first of two modes, or 0."""
    found = re.match(r"\S+\s+(\d{1,18})\b\s*(\d{0,18})", heading.text)
    if not found or int(found[2] or 0) > int(found[1]):
        raise heading.error("does not count the vertices. Write it like *Vertices 34.")
    limits.require(f"nodes in {heading.source.name}", int(found[1]), limits.NODES, limits.SMALLER)
    return int(found[1]), int(found[2] or 0)


def _read_names(vertices: Section, size: int) -> tuple[list[str], list[str]]:
    """Return the vertices' names, and notes. What follows a name only places it in a drawing."""
    numbers = [str(k) for k in range(1, size + 1)]
    names = numbers.copy()
    for row in vertices.rows:
        number, *rest = row.words
        if not _is_vertex(number, size):
            raise row.error(f"is not one of its vertices. Number them from 1 to {size}.")
        if rest and rest[0].strip():
            names[int(number) - 1] = rest[0]
    if len(set(names)) == size:
        return names, []
    file = vertices.heading.source.name
    return numbers, [f"{file}: some vertices share a name, so all go by their numbers."]


def _is_vertex(word: str, size: int) -> bool:
    return word.isdecimal() and len(word) < 19 and 0 < int(word) <= size


def _read_links(section: Section, names: list[str], first_mode: int) -> list[Link]:
    if section.kind == "*matrix":
        return _read_matrix(section, names, first_mode)
    directed = section.kind.startswith("*arcs")
    if section.kind.endswith("list"):
        return [link for row in section.rows for link in _read_list(row, names, directed)]
    return [_read_pair(row, names, directed) for row in section.rows]


def _read_pair(row: Row, names: list[str], directed: bool) -> Link:
    words = row.text.replace(",", ".").split()
    ends, third = words[:2], "".join(words[2:3])
    is_pair = len(ends) == 2 and all(_is_vertex(end, len(names)) for end in ends)
    has_weight = bool(third) and not (third.isalpha() or third.startswith("["))  # colour or time
    if not is_pair or (has_weight and not is_number(third)):
        raise row.error("is not two of its vertices and a weight. Correct it.")
    s, t = (names[int(end) - 1] for end in ends)
    return Link(s, t, {"weight": third} if has_weight else {}, directed)


def _read_list(row: Row, names: list[str], directed: bool) -> list[Link]:
    if not all(_is_vertex(word, len(names)) for word in row.text.split()):
        raise row.error(f"is not a list of its vertices. Number them from 1 to {len(names)}.")
    s, *targets = (names[int(word) - 1] for word in row.text.split())
    return [Link(s, t, {}, directed) for t in targets]


def _read_matrix(section: Section, names: list[str], first_mode: int) -> list[Link]:
    """Return a matrix's links. With two modes, the rows are the first and columns the second."""
    sources, targets = names[: first_mode or None], names[first_mode:]
    # A long row may be wrapped, so only the count of all the cells matters.
    cells = [cell for row in section.rows for cell in _read_numbers(row)]
    shape = len(sources), len(targets)
    if len(cells) != math.prod(shape):
        count = counted(len(cells), "number")
        raise section.heading.error(f"is followed by {count}, but the matrix must be {by(shape)}.")
    places = (divmod(k, len(targets)) for k in range(len(cells)))
    return [
        Link(sources[i], targets[j], {"weight": cell}, directed=not first_mode)
        for (i, j), cell in zip(places, cells, strict=True)
        if cell
    ]


def _read_numbers(row: Row) -> list[float]:
    try:
        return [float(word) for word in row.text.replace(",", ".").split()]
    except ValueError:
        raise row.error("is not a row of numbers. Correct it.") from None
