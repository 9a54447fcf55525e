"""Choosing which cells of a matrix to show, and how to write their numbers."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Mapping, Sequence
from functools import cached_property

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations import Cell
from gcntrace.algebra.steps import Step, downstream
from gcntrace.display import notation
from gcntrace.display.document import COLUMN_GAP, ROW_GAP, Entry, Grid
from gcntrace.system import limits
from gcntrace.tracing.reach import Reach
from gcntrace.tracing.trace import SMALL, Trace
from gcntrace.tracing.view import View

MEDIUM = 64  # nodes: up to here a window and the pattern of non-zeros say something
WINDOW_ROWS = 8
_PLAIN_KINDS = "node", "column", "row"
_LONGEST_EXACT, _LONGEST_BY_DEFAULT = 40, 12  # characters

Positions = Sequence[int | None]  # None is a gap
Focus = Mapping[Axis, Sequence[int]]


class Windows:
    def __init__(self, trace: Trace, view: View, width: int) -> None:
        self.trace, self.view, self.width = trace, view, width
        size = len(trace.graph.nodes)
        self.is_whole = view.full or size <= SMALL
        self.is_summary = not view.full and size > MEDIUM
        self.node = None if view.node is None else trace.graph.row_of(view.node)
        self.reach = Reach(trace)
        self._smooth = downstream(trace.order, lambda step: not step.operation.exact)
        self._rooted = downstream(trace.order, lambda step: step.operation.divides)

    @cached_property
    def followed(self) -> int:
        """Return the node whose row stands for a large matrix: --node, or the first linked."""
        if self.node is not None:
            return self.node
        A = self.trace.graph.adjacency
        for i in range(min(A.shape[0], 100)):
            if np.any(np.flatnonzero(storage.row(A, i)) != i):
                return i
        return 0

    @cached_property
    def focus(self) -> Focus:
        if self.node is None:
            return {}
        neighbours = np.flatnonzero(storage.row(self.trace.graph.adjacency, self.node)).tolist()
        return {self.trace.graph.node_axis: [self.node, *neighbours]}

    def focus_on(self, step: Step) -> Focus:
        """Return the focus, moved to the first NaN or infinity if that is in this step."""
        fault = self.trace.remarks.fault
        if not fault or fault.cell.step is not step:
            return self.focus
        focus: dict[Axis, list[int]] = {step.rows: [], step.columns: []}
        for axis, place in zip((step.rows, step.columns), fault.cell[1:], strict=True):
            focus[axis] += range(place, min(place + 3, axis.size))
        return focus

    def choose_positions(self, axis: Axis, most: int, focus: Focus) -> Positions:
        if self.view.full or axis.size <= SMALL:
            return range(axis.size)
        if wanted := list(dict.fromkeys(focus.get(axis, ())))[:most]:
            return [*sorted(wanted), *([None] if len(wanted) < axis.size else [])]
        return [*range(most - 1), None, axis.size - 1] if most < axis.size else range(axis.size)

    def cut_grid(
        self,
        step: Step,
        *,
        focus: Focus | None = None,
        marked: Container[Cell] = (),
        is_result: bool = False,
        room: int | None = None,
        rows: Positions | None = None,
        columns: Positions | None = None,
    ) -> Grid:
        """Return a window on a named step or its transpose, in about `room` characters."""
        focus = self.focus if focus is None else focus
        if self.view.full:
            fix = "Drop --full, choose steps with --show, or write them with -o trace.npz."
            limits.require(
                f"cells of {step.symbol}", math.prod(step.shape), limits.PRINTED_CELLS, fix
            )
        rows = self.choose_positions(step.rows, WINDOW_ROWS, focus) if rows is None else rows
        if columns is None:
            columns = self._fit_columns(step, rows, focus, room or self.width)
        is_part = None in rows or None in columns or (len(rows), len(columns)) != step.shape
        return Grid(
            symbol=step.symbol,
            key=_untranspose(step).key,
            shape=step.shape,
            rows=_pick_labels(step.rows, rows, ROW_GAP),
            columns=_pick_labels(step.columns, columns, COLUMN_GAP),
            entries=self._fill(step, rows, columns, marked),
            is_result=is_result,
            spare_columns=not (is_result or is_part) and step.columns.kind in _PLAIN_KINDS,
            remark="(part)" if is_part else "",
        )

    def _fit_columns(self, step: Step, rows: Positions, focus: Focus, room: int) -> Positions:
        """Return all the columns if they are few, or else a window narrowed to fit."""
        columns = self.choose_positions(step.columns, SMALL, focus)
        if None not in columns:
            return columns
        trial = self.cut_grid(step, rows=rows, columns=columns)
        widest = max(len(entry.text) for row in trial.entries for entry in row)
        widest = max(widest, *(min(len(label), 12) for label in trial.columns or [""]))
        count = (room - 14) // (widest + 2)
        return self.choose_positions(step.columns, min(max(count, 3), SMALL), focus)

    def _fill(
        self, step: Step, rows: Positions, columns: Positions, marked: Container[Cell]
    ) -> list[list[Entry]]:
        base = _untranspose(step)
        places = [(i, j) for i in rows if i is not None for j in columns if j is not None]
        cells = [Cell(base, i, j) if step is base else Cell(base, j, i) for i, j in places]
        numbers = self._read(base, cells)
        texts = self._format(base, cells, numbers)
        numbers = [x if math.isfinite(x) else 0 for x in numbers]  # for the shades
        top = max(map(abs, numbers), default=0) or 1
        filled: dict[tuple[int | None, int | None], Entry] = {
            place: Entry(text, cell, number / top, marked=cell in marked)
            for place, cell, number, text in zip(places, cells, numbers, texts, strict=True)
        }
        gaps = {i: Entry(ROW_GAP if i is None else COLUMN_GAP) for i in rows}
        return [[filled.get((i, j), gaps[i]) for j in columns] for i in rows]

    def _read(self, step: Step, cells: Sequence[Cell]) -> list[float]:
        m = self.trace.numbers[step]
        rows, columns = [cell.row for cell in cells], [cell.column for cell in cells]
        return [float(x) for x in storage.at(m, rows, columns)]

    def _format(self, step: Step, cells: Sequence[Cell], numbers: list[float]) -> list[str]:
        write = self.choose_formatter(step, numbers)
        decimals = [write(x) for x in numbers]
        asked = self.trace.wants_exact
        if self._decimals_suffice(step, numbers):
            return decimals
        surds = self.trace.exact(step) if asked or step in self._rooted else None
        if surds is None:
            sign = "≈" if asked and not step.is_given else ""
            return [x if x == "0" else sign + x for x in decimals]
        exact = [str(surds[cell.row, cell.column]) for cell in cells]
        if not asked and max(map(len, exact), default=0) > _LONGEST_BY_DEFAULT:
            return decimals
        pairs = zip(exact, decimals, strict=True)
        return [text if len(text) <= _LONGEST_EXACT else f"≈{rounded}" for text, rounded in pairs]

    def _decimals_suffice(self, step: Step, numbers: Sequence[float]) -> bool:
        """Say whether they end within the digits shown, and hide no fraction or root."""
        if step in self.trace.remarks.rounded:
            return False
        if notation.count_decimals(numbers, self.view.digits) is None:
            return False
        return step not in self._rooted or step in self._smooth

    def choose_formatter(self, step: Step, numbers: Sequence[float]) -> Callable[[float], str]:
        digits = self.view.digits
        if step in self.trace.remarks.rounded:
            return lambda x: f"{x:.{min(max(digits, 1), 14)}e}" if x else "0"
        count = self.trace.significant.get(step)
        if count and notation.count_decimals(numbers, digits) is None:
            return lambda x: f"{x:#.{count}g}".rstrip(".") if x else "0"
        return notation.choose_formatter(numbers, digits, rounded=step in self._smooth)

    def format_cell(self, cell: Cell) -> str:
        """Return one cell's number on its own."""
        if not cell.step.operands and not cell.step.key:
            return str(cell.step.spelled()[0])
        return self._format(cell.step, [cell], self._read(cell.step, [cell]))[0].lstrip("≈")

    def format_decimal(self, cell: Cell) -> str:
        (value,) = self._read(cell.step, [cell])
        return self.choose_formatter(cell.step, [value])(value)

    def name_source(self, source: int, node: int | None) -> str:
        """Return a node's name for a table of those that reach `node`."""
        name = notation.fence(self.trace.graph.nodes[source])
        return f"{name} (self)" if source == node else name


def _untranspose(step: Step) -> Step:
    return step if step.key else step.operands[0]


def _pick_labels(axis: Axis, positions: Positions, gap: str) -> list[str] | None:
    if axis is SINGLE:
        return None
    return [gap if k is None else axis.labels[k] for k in positions]
