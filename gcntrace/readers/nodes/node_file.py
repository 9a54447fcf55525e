"""What each form is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gcntrace.algebra.storage import Array, Value
from gcntrace.graph.names import clean
from gcntrace.readers import binary
from gcntrace.readers.choices import Choices
from gcntrace.readers.nodes import lists
from gcntrace.readers.source import Source
from gcntrace.readers.tables import dialect, headings
from gcntrace.readers.tables.numbers import is_number
from gcntrace.readers.tables.table import Table

_NO_CHOICES = Choices()


@dataclass
class NodeTable:
    ids: list[str] | None  # None: the rows are the nodes in natural order
    values: Value  # NaN where a number is missing
    names: list[str]
    columns: dict[str, list[str]] = field(default_factory=dict)
    lines: Array | None = None
    notes: list[str] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)  # why each other column is no feature
    header: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)


@dataclass
class NodeFile:
    source: Source
    nodes: list[str]  # those of the edges
    missing: str = "error"
    label: str | None = None  # may name a column that must stay out of X
    choices: Choices = _NO_CHOICES
    first_ids: tuple[int, ...] = ()  # the ids that the first row may have, if edges number rows
    has_float_ids: bool = False  # whether the edges wrote theirs as 1.0
    notes: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.source.name

    @cached_property
    def text(self) -> Source:
        return binary.as_table(self.source, self.notes)

    @cached_property
    def table(self) -> Table:
        table = open_table(self.text, self.label, self.choices)
        if table.header and any(map(is_number, table.header)):
            table.demote_header(self.nodes)
        elif not table.header and _has_word_above_lists(table):
            table.promote_header()
        elif not table.header and _numbers_its_columns(table, self.nodes):
            table.promote_header()
            self.notes.append(f"{self.name}: the first row numbers the columns, as a header.")
        return table


def open_table(source: Source, label: str | None = None, choices: Choices = _NO_CHOICES) -> Table:
    roles = headings.NODE + headings.LABEL + headings.SPLIT
    names = {clean(name) for _, text in choices.given() for name in text.split(",")}
    names = {name for name in names if name and not is_number(name)}
    if label is not None:
        names.add(label)

    def has_usual_name(cells: Sequence[str]) -> bool:
        return bool(headings.find(roles, cells)) or not names.isdisjoint(cells)

    def is_surely_header(cells: Sequence[str]) -> bool:
        return bool(headings.find(headings.NODE, cells)) and not any(map(is_number, cells[:1]))

    return Table(source, has_usual_name, is_surely_header)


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
