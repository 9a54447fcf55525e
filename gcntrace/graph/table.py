"""What the input says of each node, before any column is chosen as a feature or as the labels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, clipped
from gcntrace.graph.names import clean, is_code, number_text

IN_MEMORY = "the nodes' table"
CODE = "a code"  # the reason why a column such as 02134 is no number


@dataclass(frozen=True, kw_only=True)
class NodeTable:
    """A row for each node. The last nodes may have none, and all their cells are then blank."""

    name: str = IN_MEMORY
    numbers: Value = None  # NaN where a cell is blank
    numeric: Sequence[str] = ()  # the names of its columns
    texts: Mapping[str, list[str]] = field(default_factory=dict)  # the other columns, as typed
    titles: Sequence[str] = ()  # of a file's columns, by which options may number them
    lines: Array | None = None  # of each row in that file
    unused: Mapping[str, str] = field(default_factory=dict)  # why a column is no feature
    faults: Mapping[str, str] = field(default_factory=dict)  # what to say if a column is used

    @property
    def header(self) -> list[str]:
        """The names of all the columns, in the file's order."""
        names = dict.fromkeys([*self.numeric, *self.texts])
        return list(dict.fromkeys(x for x in [*self.titles, *names] if x in names))

    def cells(self, column: str, height: int) -> list[str]:
        """Return a column as text, for this many nodes."""
        cells = self.texts.get(column)
        if cells is None:
            numbers = storage.column(self.numbers, self.numeric.index(column))
            cells = list(map(number_text, numbers.tolist()))
        return cells + [""] * (height - len(cells))

    def place(self, row: int, column: str) -> str:
        """Say where a cell is, for a message."""
        has_line = self.lines is not None and row < len(self.lines)
        line = f", line {self.lines[row]}" if self.lines is not None and has_line else ""
        if column in self.titles and has_line:
            return f"{self.name}{line}, column {self.titles.index(column) + 1} ({clipped(column)})"
        return f"{self.name}{line}, column {clipped(column)}"

    def with_unused(self, unused: Mapping[str, str]) -> NodeTable:
        return replace(self, unused={**self.unused, **unused})


def of_pandas(frame: Any) -> NodeTable:
    """Return a pandas table's columns, parted into numbers and text."""
    titles = list(map(clean, frame.columns))
    if len(set(titles)) < len(titles):
        raise GcntraceError("the table's columns must all have different names.")
    columns = dict(zip(titles, (frame[name] for name in frame.columns), strict=True))
    numbers, texts = {}, {}
    for title, column in columns.items():
        cells = column.astype(object).where(column.notna(), None).tolist()
        if (values := _as_numbers(cells)) is not None:
            numbers[title] = values
        else:
            texts[title] = ["" if cell is None else str(cell) for cell in cells]
    return _of_columns(numbers, texts, titles)


def _as_numbers(cells: list[Any]) -> Array | None:
    if any(isinstance(cell, str) and is_code(cell) for cell in cells):
        return None
    try:
        return np.array(cells, float)
    except (TypeError, ValueError):
        return None


def of_attributes(nodes: Sequence[Mapping[str, Any]]) -> NodeTable:
    """Return networkx's node attributes. Only those that every node has can be features."""
    numbers, texts = {}, {}
    for name in dict.fromkeys(key for node in nodes for key in node):
        cells = [node.get(name) for node in nodes]
        if name not in ("label", "split") and all(isinstance(x, Real) for x in cells):
            numbers[clean(name)] = np.array(cells, float)
        else:
            texts[clean(name)] = ["" if x is None else str(x) for x in cells]
    return _of_columns(numbers, texts, [])


def _of_columns(
    numbers: Mapping[str, Array], texts: Mapping[str, list[str]], titles: Sequence[str]
) -> NodeTable:
    matrix = storage.compact(np.column_stack(list(numbers.values()))) if numbers else None
    unused = {x: CODE if any(map(is_code, texts[x])) else "text" for x in titles if x in texts}
    return NodeTable(numbers=matrix, numeric=[*numbers], texts=texts, titles=titles, unused=unused)
