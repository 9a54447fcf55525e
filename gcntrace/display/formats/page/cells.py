"""What the page shows when a cell is chosen. It is worked out here, so the script need not."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable
from itertools import islice
from typing import Any

from gcntrace.algebra.explain import arithmetic, cells_in
from gcntrace.algebra.operations import Cell
from gcntrace.display import notation
from gcntrace.display.formats.page.lighting import Light, Lighting
from gcntrace.display.reports import cell_arithmetic as report_arithmetic
from gcntrace.display.reports.cell import lines_read
from gcntrace.display.reports.windows import Windows, name_of

MOST_CELLS = 20_000  # on one page; any more are shown without their arithmetic
_MOST_TERMS = 60  # of a line that has been opened
_MOST_SOURCES = 2 * _MOST_TERMS
_ROOM_OUTSIDE = 8_000  # cells outside the windows that can be followed, and their sources


def address(cell: Cell) -> str:
    return f"{cell.step.key}:{cell.row},{cell.column}"


def embedded(shown: Iterable[Cell], windows: Windows, drawn: Collection[int]) -> dict[str, Any]:
    """The script's data for the cells that are shown, and for the nearest of those behind them."""
    book = _Book(windows, drawn)
    for cell in islice(shown, MOST_CELLS):
        book.add(cell)
    room = _ROOM_OUTSIDE
    while book.waiting and room > 0:
        cell = book.waiting.popleft()
        if address(cell) not in book.cells:
            room -= 1 + len(book.add(cell))
    return {"cells": book.cells, "sources": book.sources, "lights": list(book.lights)}


class _Book:
    """Descriptions by address. What many cells have in common is kept once."""

    def __init__(self, windows: Windows, drawn: Collection[int]) -> None:
        self._windows, self._lighting = windows, Lighting(windows, drawn)
        self.cells: dict[str, dict[str, Any]] = {}
        self.sources: dict[str, str] = {}  # each one's name and value
        self.lights: dict[Light, int] = {}
        self.waiting: deque[Cell] = deque()  # sources, in the order in which they were met

    def add(self, cell: Cell) -> list[Cell]:
        """Describe a cell, and return the sources that it lists."""
        windows = self._windows
        lines, opened, sources, spans = [], [], [], []
        for link in _chain(cell):
            terms = None if link.step.is_given else arithmetic(link, windows.trace.numbers)
            lines.append(report_arithmetic.line(link, windows, terms))
            opened.append(report_arithmetic.line(link, windows, terms, most_terms=_MOST_TERMS))
            if terms:
                sources += [x for x in cells_in(terms) if x.step.key]
            spans += [[step.key, i, j] for step, i, j in lines_read(link)]
        exact = [text] if (text := report_arithmetic.exactly(cell, windows)) else []

        sources = list(dict.fromkeys(sources))
        listed = sources[:_MOST_SOURCES]
        light = self._lighting.of(cell, sources)
        found = {
            "lines": _plain(lines + exact),
            "opened": _plain(opened + exact) if opened != lines else None,
            "uses": list(map(self._source, listed)),
            "unlisted": len(sources) - len(listed),
            "spans": spans,
        }
        self.cells[address(cell)] = {key: value for key, value in found.items() if value} | {
            "light": self.lights.setdefault(light, len(self.lights))
        }
        return listed

    def _source(self, cell: Cell) -> str:
        place = address(cell)
        if place not in self.sources:
            self.sources[place] = notation.unfenced(f"{name_of(cell)} = {self._windows.text(cell)}")
            self.waiting.append(cell)
        return place


def _chain(cell: Cell) -> list[Cell]:
    """An activation alone explains little, so the cell under it comes too."""
    if cell.step.operation.activates and cell.step.operands[0].key:
        return [cell, cell._replace(step=cell.step.operands[0])]
    return [cell]


def _plain(lines: list[str]) -> list[str]:
    return list(map(notation.unfenced, lines))
