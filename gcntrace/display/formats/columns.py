"""A result as named, typed columns, for the formats that other programs open as a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Value
from gcntrace.data.tables.numbers import PLAIN
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import number_text, visible
from gcntrace.training.result import Fit, Label

_DIGITS = 15  # that a spreadsheet keeps


class Column(NamedTuple):
    name: str
    kind: type  # str, float or bool
    cells: Any  # a list, in which None is a blank, or a NumPy vector, in which NaN is


def of_fit(fit: Fit) -> list[Column]:
    """The table of labels, a score for each class, and the user's own columns."""
    kinds: dict[str, type] = {"given": bool, "score": float}
    by_field = zip(Label._fields, zip(*fit.labels, strict=True), strict=True)
    columns = [Column(name, kinds.get(name, str), cells) for name, cells in by_field]
    columns += of_matrix([f"score_{name}" for name in fit.classes], fit.probabilities)
    return columns + apart(_own(fit.trace.graph), [column.name for column in columns])


def of_matrix(names: Sequence[str], m: Value) -> list[Column]:
    pairs = zip(names, storage.dense(m).T, strict=True)
    return [Column(name, float, cells) for name, cells in pairs]


def _own(graph: Graph) -> list[Column]:
    """As they were read: a number that --missing filled in is blank."""
    table, size = graph.table, len(graph.nodes)
    columns: dict[str, Column] = {}
    if table.numeric:
        numbers = storage.dense(table.numbers)
        absent = np.full((size - len(numbers), numbers.shape[1]), np.nan)
        columns |= {x.name: x for x in of_matrix(table.numeric, np.vstack([numbers, absent]))}
    columns |= {name: _of_text(name, table.cells(name, size)) for name in table.texts}
    return [columns[name] for name in table.header]


def _of_text(name: str, cells: list[str]) -> Column:
    """Numbers if that changes the spelling of no cell, so 007 keeps its column text."""
    filled = set(cells) - {""}
    if filled and all(map(_is_exactly_a_number, filled)):
        return Column(name, float, [float(cell) if cell else None for cell in cells])
    return Column(name, str, [cell or None for cell in cells])


def _is_exactly_a_number(cell: str) -> bool:
    if len(cell) > _DIGITS or not PLAIN.fullmatch(cell):
        return False
    return cell in (number_text(float(cell)), str(float(cell)))


def apart(columns: list[Column], ours: Sequence[str]) -> list[Column]:
    """With (input) after each name that is one of ours, in any case."""
    reserved = {name.casefold() for name in ours}
    taken = reserved | {column.name.casefold() for column in columns}
    renamed = []
    for column in columns:
        name = column.name
        if name.casefold() in reserved:
            while name.casefold() in taken:
                name += " (input)"
            taken.add(name.casefold())
        renamed.append(column._replace(name=name))
    return renamed


def rows(columns: Sequence[Column]) -> Iterator[list[Any]]:
    """Python's own values, with None for a blank."""
    for row in zip(*(column.cells for column in columns), strict=True):
        yield [_plain(cell) for cell in row]


def _plain(cell: Any) -> Any:
    if isinstance(cell, float):
        return None if np.isnan(cell) else float(cell) + 0  # adding 0 turns -0 into 0
    return cell


def xml_text(text: str) -> str:
    """With control characters spelled out, and the two others that XML cannot hold."""
    return visible(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
