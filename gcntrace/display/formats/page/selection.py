"""What the page says and lights when a cell or a node is chosen, worked out for its script."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.explain import arithmetic, cells_in
from gcntrace.algebra.operations import Cell, Reads
from gcntrace.algebra.operations.arithmetic import Transpose
from gcntrace.algebra.steps import Step, walk
from gcntrace.algebra.storage import Array
from gcntrace.display import notation
from gcntrace.display.formats.page.edges import rows_gather
from gcntrace.display.formats.page.markup import format_address
from gcntrace.display.notation import fence, join_names
from gcntrace.display.reports.cell import (
    NO_SHARES,
    describe_fixed_gates,
    find_factors,
    format_arithmetic,
    format_exact,
    look_under,
    name_cell,
)
from gcntrace.display.reports.flow import describe_field_ends, locate_field
from gcntrace.display.reports.windows import Windows
from gcntrace.errors import counted
from gcntrace.tracing.reach import rings
from gcntrace.training.result import Fit

MOST_CELLS = 20_000  # on one page; any more are shown without their arithmetic
_MOST_TERMS = 60  # of a line that has been opened
_ROOM_OUTSIDE = 8_000  # cells outside the windows that can be followed, and their sources
Pair = tuple[int, int]
_MOST_NAMES, _MOST_CONTRIBUTORS = 20, 5


_MOST_SOURCES = 2 * _MOST_TERMS


def describe_cells(
    shown: Iterable[Cell], windows: Windows, drawn: Collection[int]
) -> dict[str, Any]:
    """Return the script's data for the cells that are shown, and the nearest behind them."""
    descriptions = _Descriptions(windows, drawn)
    for cell in islice(shown, MOST_CELLS):
        descriptions.add(cell)
    room = _ROOM_OUTSIDE
    while descriptions.waiting and room > 0:
        cell = descriptions.waiting.popleft()
        if format_address(cell) not in descriptions.cells:
            room -= 1 + len(descriptions.add(cell))
    return {
        "cells": descriptions.cells,
        "sources": descriptions.sources,
        "lights": list(descriptions.lights),
    }


class _Descriptions:
    """It keeps descriptions by address, and what many cells have in common only once."""

    def __init__(self, windows: Windows, drawn: Collection[int]) -> None:
        self._windows, self._lighting = windows, _Lighting(windows, drawn)
        self.cells: dict[str, dict[str, Any]] = {}
        self.sources: dict[str, str] = {}  # each one's name and value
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

        sources = list(dict.fromkeys(sources))
        shown = sources[:_MOST_SOURCES]
        light = self._lighting.light_cell(cell, sources)
        found = {
            "lines": [*map(notation.unfence, lines + exact)],
            "opened": [*map(notation.unfence, opened + exact)] if opened != lines else None,
            "uses": list(map(self._add_source, shown)),
            "unlisted": len(sources) - len(shown),
            "spans": spans,
        }
        self.cells[format_address(cell)] = {key: value for key, value in found.items() if value} | {
            "light": self.lights.setdefault(light, len(self.lights))
        }
        return shown

    def _add_source(self, cell: Cell) -> str:
        place = format_address(cell)
        if place not in self.sources:
            self.sources[place] = notation.unfence(
                f"{name_cell(cell)} = {self._windows.format_cell(cell)}"
            )
            self.waiting.append(cell)
        return place


class _Light(NamedTuple):
    nodes: tuple[int, ...]
    edges: tuple[Pair, ...]  # each a row and a column of A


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
        return self._keep_drawn(nodes, pairs)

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
        return self._keep_drawn(nodes, pairs)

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


def describe_node(node: int, windows: Windows, fit: Fit | None, drawn: list[int]) -> dict[str, Any]:
    """Return the drawn nodes in its receptive field, the hop of each, and the lines to show."""
    hops = windows.reach.hops(node)
    sizes = np.cumsum(np.bincount(hops[hops >= 0]))[1:].tolist() or [1]
    text = f"Receptive field of {fence(windows.trace.graph.nodes[node])}{locate_field(windows)}: "
    text += f"{' → '.join(map(str, [1, *sizes]))} of {len(hops)} nodes, hop by hop."
    lines = [*_describe_rings(hops, windows), *describe_field_ends(windows, node)]
    if windows.trace.is_live and not windows.reach.carries_features(windows.reach.last):
        text = lines.pop()  # there is no field, and this says why
    inside = [other for other in drawn if hops[other] >= 0]
    return {
        "nodes": inside,
        "hops": hops[inside].tolist(),
        "label": [notation.unfence(x) for x in _describe_label(fit, node, windows)] if fit else [],
        "text": notation.unfence(text),
        "rings": [notation.unfence(x) for x in lines],
    }


def _describe_rings(hops: Array, windows: Windows) -> Iterator[str]:
    names = windows.trace.graph.nodes
    for number, ring in enumerate(rings(hops), 1):
        who = join_names([names[j] for j in ring], _MOST_NAMES) or "no more"
        yield f"After {counted(number, 'hop')}: {who}."


def _describe_label(fit: Fit, node: int, windows: Windows) -> Iterator[str]:
    (row,) = fit.rows([node])
    yield f"Node {fence(row.node)} has the label {fence(row.label)}. Status: {row.status}."
    margin = fit.margin(row.node)
    winner, runner_up = fence(margin.winner), fence(margin.runner_up)
    if not margin.size:
        yield f"In the model, {winner} ties with {runner_up}."
        return
    size = notation.format_decimal(margin.size, windows.view.digits)
    yield f"In the model, {winner} beats {runner_up} by {size}."
    shares = margin.shares
    if not shares or shares.split is shares.source:
        yield NO_SHARES
        return
    adds = shares.by_node
    largest = np.argsort(-adds, kind="stable")[:_MOST_CONTRIBUTORS].tolist()
    sources = [_describe_source(fit, j, node, adds[j], windows) for j in largest if adds[j] > 0]
    if sources:
        yield f"Who adds most to that{describe_fixed_gates(shares)}: {'; '.join(sources)}."
    else:
        yield "No node adds to that: it comes from the biases."


def _describe_source(fit: Fit, source: int, node: int, adds: float, windows: Windows) -> str:
    given = f" (given {fence(fit.names[source])})" if fit.task.given[source] else ""
    amount = notation.format_decimal(float(adds), windows.view.digits)
    return f"{windows.name_source(source, node)}{given} adds {amount}"
