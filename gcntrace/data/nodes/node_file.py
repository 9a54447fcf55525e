"""What each form is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gcntrace.data import binary
from gcntrace.data.graphs.listing import Listing
from gcntrace.data.nodes import lists
from gcntrace.data.reading import NO_IDS, Reading, find_column
from gcntrace.data.source import Source
from gcntrace.data.tables import dialect, headings
from gcntrace.data.tables.numbers import INTEGER, is_number
from gcntrace.data.tables.table import Table
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.graph.names import clean, unguarded
from gcntrace.graph.table import NodeTable


class NodeRows(NamedTuple):
    ids: list[str] | None  # None if the rows are the nodes in natural order
    table: NodeTable


@dataclass
class NodeFile:
    source: Source
    listing: Listing  # of the edges
    reading: Reading
    first_ids: tuple[int, ...]  # the ids that the first row may have, if the edges number the rows
    notes: list[str]

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def nodes(self) -> list[str]:
        return self.listing.names

    @cached_property
    def text(self) -> Source:
        return binary.as_table(self.source, self.notes)

    @cached_property
    def table(self) -> Table:
        reading = self.reading
        named = [
            *reading.categorical,
            *reading.ignore,
            reading.id or "",
            reading.labels if isinstance(reading.labels, str) else "",
        ]
        table = open_table(self.text, [clean(name) for text in named for name in text.split(",")])
        if table.header and any(map(is_number, table.header)):
            return table.without_header() if table.is_headed_by_node(self.nodes) else table
        if not table.header and _has_word_above_lists(table):
            return table.with_header()
        if not table.header and _numbers_its_columns(table, self.nodes):
            return table.with_header(
                f"{self.name}: the first row numbers the columns, as a header."
            )
        return table

    def id_column(self, titles: Sequence[str]) -> str | None:
        """Return the column that --id names, or did for a saved model. It may be NO_IDS."""
        given, saved = self.reading.id, self.reading.model.reading.id
        if self.source is self.listing.attributes:  # it is joined already, so --id only renames
            return None
        if given is None:
            return saved if saved in titles or saved == NO_IDS else None
        if given == NO_IDS:
            return given
        column = find_column("--id", given, titles, self.name)
        if column in self.reading.chosen("categorical", titles, self.name):
            raise GcntraceError(
                f"--categorical and --id both name the column {quoted(column)}. Drop one."
            )
        return column


def open_table(source: Source, named: Sequence[str] = ()) -> Table:
    """Open a table of nodes. `named` are the columns that options name, which show its header."""
    roles = headings.NODE + headings.LABEL + headings.SPLIT
    names = {name for name in named if name and not is_number(name)}

    def has_usual_name(cells: Sequence[str]) -> bool:
        return bool(headings.find(roles, cells)) or not names.isdisjoint(cells)

    def is_surely_header(cells: Sequence[str]) -> bool:
        return bool(headings.find(headings.NODE, cells)) and not any(map(is_number, cells[:1]))

    return Table(source, has_usual_name, is_surely_header)


def titles_of(table: Table) -> list[str]:
    """Return a name for each column. One that repeats an earlier name gains its number."""
    titles: dict[str, None] = {}
    for j in range(table.width):
        title = clean(unguarded(table.title(j)))
        titles[f"{title} (column {j + 1})" if title in titles else title] = None
    return list(titles)


def _has_word_above_lists(table: Table) -> bool:
    for top, *cells in map(table.head_column, range(table.width)):
        if lists.is_list(top) or not all(map(lists.is_list, cells)):
            continue
        if any(map(dialect.is_word, cells)):
            return True
    return False


def _numbers_its_columns(table: Table, nodes: list[str]) -> bool:
    """pandas heads columns that have no names 0, 1, 2, …, which makes one row too many."""
    top = table.head[0].cells
    if table.width == 1 or not dialect.counts(top):
        return False
    firsts = table.head_column(0)
    if len(set(firsts).intersection(nodes)) >= len(firsts) - 1:
        return False
    extra = table.count_rows(len(nodes) + 1) - len(nodes)
    is_unlike_data = table.width > 2 or "." in "".join(firsts)
    if top[0] == "0" and is_unlike_data and not dialect.counts(firsts):
        return extra >= 1  # the other extra rows are isolated nodes
    return extra == 1


def ids_of_rows(file: NodeFile, height: int, mismatch: GcntraceError) -> list[str] | None:
    """None for the nodes in natural order. `mismatch` is raised if the rows fit no reading."""
    if height == len(file.nodes):
        if not (file.source.is_typed and file.nodes == list(map(str, range(height)))):
            file.notes.append(
                f"{file.name} has no id column, so its rows are taken as the nodes in natural "
                "order."
            )
        return None
    firsts = _possible_first_ids(file, height)
    if not firsts:
        raise mismatch
    if len(firsts) > 1:
        raise GcntraceError(
            f"{file.name} has {counted(height, 'row')} for {counted(len(file.nodes), 'node')}, and "
            "the edges could number them from 0 or from 1. Add a column of ids."
        )
    (first,) = firsts
    file.notes.append(
        f"{file.name} has no id column, so the edges' ids number its rows, from {first}."
    )
    return list(map(str, range(first, first + height)))


def _possible_first_ids(file: NodeFile, height: int) -> list[int]:
    if not file.nodes or not all(INTEGER.fullmatch(x) and len(x) < 10 for x in file.nodes):
        return []
    numbers = list(map(int, file.nodes))
    lowest, highest = min(numbers), max(numbers)
    return [first for first in file.first_ids if first <= lowest and highest < first + height]
