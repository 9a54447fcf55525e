"""What the page says and lights when a cell is chosen, worked out for its script."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.explain import arithmetic, cells_in
from gcntrace.algebra.operations import Cell, Reads
from gcntrace.algebra.operations.arithmetic import Transpose
from gcntrace.algebra.steps import Step, walk
from gcntrace.display import notation
from gcntrace.display.formats.page.drawing import Drawing
from gcntrace.display.formats.page.edges import rows_gather
from gcntrace.display.formats.page.markup import format_address
from gcntrace.display.reports.cell import (
    find_factors,
    format_arithmetic,
    format_exact,
    look_under,
    name_cell,
    remark_on,
)
from gcntrace.display.reports.windows import Windows

MOST_CELLS = 20_000  # on one page; any more are shown without their arithmetic
_MOST_TERMS = 60  # of a line that has been opened
_ROOM_OUTSIDE = 8_000  # cells outside the windows that can be followed, and their sources
Pair = tuple[int, int]
_MOST_SOURCES = 2 * _MOST_TERMS
_OF_ARITHMETIC = "Lit: the nodes in this arithmetic."
_OF_LAYER = "Lit: the nodes whose rows are read for it."
_OF_LAYERS = (
    "Lit: the nodes whose rows this layer reads for it. Faint: those that reach it through earlier "
    "layers."
)
_MEANINGS = "", _OF_ARITHMETIC, _OF_LAYER, _OF_LAYERS  # the page holds each once


def describe_cells(shown: Iterable[Cell], windows: Windows, drawing: Drawing) -> dict[str, Any]:
    """Return the script's data for the cells that are shown, and the nearest behind them."""
    descriptions = _Descriptions(windows, drawing)
    for cell in islice(shown, MOST_CELLS):
        descriptions.add(cell)
    room = _ROOM_OUTSIDE
    while descriptions.waiting and room > 0:
        cell = descriptions.waiting.popleft()
        if format_address(cell) not in descriptions.cells:
            room -= 1 + len(descriptions.add(cell))
    return {
        "cells": descriptions.cells,
        "values": descriptions.values,
        "lights": [
            light._asdict() | {"meaning": _MEANINGS.index(light.meaning)}
            for light in descriptions.lights
        ],
        "meanings": _MEANINGS,
    }


class _Descriptions:
    """It keeps descriptions by address, and what many cells have in common only once."""

    def __init__(self, windows: Windows, drawing: Drawing) -> None:
        self._windows, self._lighting = windows, _Lighting(windows, drawing.nodes)
        self._heads = _Heads(windows, drawing)
        self.cells: dict[str, dict[str, Any]] = {}
        self.values: dict[str, str] = {}  # each cell's name and value
        self.lights: dict[_Light, int] = {}
        self.waiting: deque[Cell] = deque()  # sources, in the order in which they were met

    def add(self, cell: Cell) -> list[Cell]:
        """Describe a cell, and return the sources that it lists."""
        windows = self._windows
        lines, opened, sources, spans = [], [], [], []
        for link in look_under(cell):
            terms = arithmetic(link, windows.trace.numbers) if link.step.has_arithmetic else None
            lines.append(format_arithmetic(link, windows, terms))
            opened.append(format_arithmetic(link, windows, terms, most_terms=_MOST_TERMS))
            if terms:
                sources += [x for x in cells_in(terms) if x.step.key]
            spans += [[step.key, i, j] for step, i, j in find_factors(link)]
        exact = [text] if (text := format_exact(cell, windows)) else []

        light = self._lighting.light_cell(cell, sources)._replace(weighting=self._heads.find(cell))
        remark = remark_on(link, windows.trace)
        sources = list(dict.fromkeys([*sources, *remark.causes]))
        shown = sources[:_MOST_SOURCES]
        self._add_value(cell)
        found = {
            "lines": [*map(notation.unfence, lines + exact)],
            "opened": [*map(notation.unfence, opened + exact)] if opened != lines else None,
            "remark": notation.unfence(remark.sentence),
            "uses": list(map(self._add_value, shown)),
            "unlisted": len(sources) - len(shown),
            "spans": spans,
        }
        self.cells[format_address(cell)] = {key: value for key, value in found.items() if value} | {
            "light": self.lights.setdefault(light, len(self.lights))
        }
        return shown

    def _add_value(self, cell: Cell) -> str:
        place = format_address(cell)
        if place not in self.values:
            self.values[place] = notation.unfence(
                f"{name_cell(cell)} = {self._windows.format_cell(cell)}"
            )
            self.waiting.append(cell)
        return place


class _Light(NamedTuple):
    nodes: tuple[int, ...]
    edges: tuple[Pair, ...]  # each a row and a column of A
    earlier: tuple[int, ...] = ()  # the nodes that reach it only through earlier layers
    meaning: str = ""
    weighting: int | None = None  # by which the edges are to be drawn, if there is a choice


class _Heads:
    """It finds the attention that a cell belongs to, so that the drawing shows no other head's."""

    def __init__(self, windows: Windows, drawing: Drawing) -> None:
        self._values, steps = windows.trace.numbers, windows.trace.steps
        weightings = enumerate(drawing.weightings)
        self._places = {steps[x.name]: k for k, x in weightings if x.is_attention}
        self._behind = cache(lambda step: set(walk([step])))

    def find(self, cell: Cell) -> int | None:
        """Return its place among the weightings; the graph's own if it has no head, or several."""
        if not self._places:
            return None
        heads = self._find_heads(cell)
        return self._places[heads.pop()] if len(heads) == 1 else 0

    def _find_heads(self, cell: Cell) -> set[Step]:
        step = cell.step
        own = [x for x in self._places if x.layer == step.layer]
        before = {x for x in own if x in self._behind(step)}
        if step in self._places or len(before) < 2 or not step.has_arithmetic:
            return before or {x for x in own if step in self._behind(x)}
        sources = (x for x in cells_in(arithmetic(cell, self._values)) if x.step.key)
        return set().union(*(self._find_heads(x) & before for x in sources))


@lru_cache(maxsize=64)
def _is_transposed(step: Step) -> bool:
    """Say whether it is made from Aᵀ, so that its cell [i,j] belongs to the edge j → i."""
    return any(isinstance(x.operation, Transpose) and x.is_node_by_node for x in walk([step]))


@lru_cache(maxsize=64)
def _is_recorded(step: Step) -> bool:
    return any(x.operation.is_recorded for x in walk([step]))


class _Lighting:
    """It finds the nodes and edges of the drawing that a cell comes from."""

    def __init__(self, windows: Windows, drawn: Collection[int]) -> None:
        self._reach, self._values = windows.reach, windows.trace.numbers
        self._drawn = np.array(sorted(drawn))
        self._edges = self._find_pairs(windows.trace.graph.adjacency, self._drawn)
        trace = windows.trace
        self._forward = {x for x in walk([trace.output]) if self._reach.carries_features(x)}
        self._rows_receive = trace.is_live and not rows_gather(trace)
        self._rows: dict[tuple[Step, int], _Light] = {}

    def light_cell(self, cell: Cell, sources: list[Cell]) -> _Light:
        """Return the nodes and edges that a cell comes from.

        A node's value comes from every row that its layer reads for it, even a row of zeros. Any
        other cell comes from the nodes in its arithmetic.
        """
        step, i, j = cell
        is_value = step.is_by_node or (step.rows.is_entities and not step.is_relation)
        if not (is_value and step in self._forward):
            return self._light_cells([cell, *sources])
        row = i if step.rows.is_entities else j
        if (step, row) not in self._rows:
            self._rows[step, row] = self._light_row(step, row)
        return self._rows[step, row]

    def _light_row(self, step: Step, row: int) -> _Light:
        nodes, field = self._reach.within_layer(step, row)
        pairs: set[Pair] = set()
        for mixing in field.order:
            operation, rows = mixing.operation, field.computed(mixing)
            links = operation.links(mixing) if operation.mixes else None
            if links and links.is_node_by_node and Reads.NEIGHBOURS in operation.reads(mixing):
                found = self._find_pairs(self._values[links], self._drawn if rows is None else rows)
                pairs |= {(j, i) for i, j in found} if self._is_reversed(links) else found
            elif rows is not None and hasattr(mixing.rows, "sources"):  # a live model's edges
                ends = (getattr(mixing.rows, x)[rows].tolist() for x in ("sources", "targets"))
                pairs.update(zip(*ends, strict=True))
        light = self._keep_drawn(nodes, pairs)
        earlier = np.setdiff1d(np.intersect1d(self._reach.behind(step, row), self._drawn), nodes)
        if len(earlier):
            return light._replace(earlier=tuple(earlier.tolist()), meaning=_OF_LAYERS)
        return light._replace(meaning=_OF_LAYER if light.nodes else "")

    def _is_reversed(self, step: Step) -> bool:
        """Say whether its cell [i,j] belongs to the edge j → i, as in what a live model built."""
        return _is_transposed(step) or (self._rows_receive and _is_recorded(step))

    def _light_cells(self, cells: list[Cell]) -> _Light:
        nodes, pairs = set(), set()
        for step, i, j in cells:
            if step.rows.is_nodes:
                nodes.add(i)
            if step.columns.is_nodes:
                nodes.add(j)
            is_on_edges = step.is_node_by_node and step.role not in (Role.DEGREES, Role.IDENTITY)
            could_be_drawn = (i, j) in self._edges or (j, i) in self._edges
            if is_on_edges and could_be_drawn and self._values[step][i, j] != 0:
                pairs.add((j, i) if self._is_reversed(step) else (i, j))
        light = self._keep_drawn(nodes, pairs)
        return light._replace(meaning=_OF_ARITHMETIC if light.nodes else "")

    def _find_pairs(self, matrix: storage.Value, rows: storage.Array) -> set[Pair]:
        """Return where these rows are not zero, between drawn nodes."""
        rows = np.intersect1d(rows, self._drawn)
        i, j = storage.dense(storage.take(matrix, rows, self._drawn)).nonzero()
        return set(zip(rows[i].tolist(), self._drawn[j].tolist(), strict=True))

    def _keep_drawn(self, nodes: Iterable[int], pairs: set[Pair]) -> _Light:
        # A matrix that was made symmetric passes along an edge both ways.
        edges = {(i, j) if (i, j) in self._edges else (j, i) for i, j in pairs}
        drawn = set(self._drawn.tolist()).intersection(nodes)
        return _Light(tuple(sorted(drawn)), tuple(sorted(edges & self._edges)))
