"""What only the Laplacian's steps get: a worked cell, L x as an image, a filter's response."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.operations import Cell
from gcntrace.algebra.steps import Step
from gcntrace.display import notation
from gcntrace.display.document import Block, Equation, Grid, Table, Text
from gcntrace.display.reports.cell import format_arithmetic
from gcntrace.display.reports.windows import MEDIUM, Windows
from gcntrace.graph.edges import lattice

_MOST_ROWS = 12


def report_example(step: Step, windows: Windows) -> Iterator[Block]:
    """Work out one entry of Lx that is not 0, and show Lx as an image if the graph is one."""
    m, row = windows.trace.numbers[step], windows.followed
    if windows.node is None and not windows.is_summary:
        row = int(storage.row_counts(m).astype(bool).argmax())
    column = int((storage.row(m, row) != 0).argmax())
    yield Text(f"For example, {format_arithmetic(Cell(step, row, column), windows)}", "maths")
    if step.shape[0] > MEDIUM or step.shape[1] > 1:
        return
    if size := lattice(windows.trace.graph.adjacency):
        before, after = (_reshape_as_image(x, size, windows) for x in (step.operands[1], step))
        yield Text("The nodes form a grid. As an image, L x picks out where x changes:")
        yield Equation([before, "→", after])
        yield from _report_kernel(step.operands[0], size, windows)


def _report_kernel(L: Step, size: tuple[int, int], windows: Windows) -> Iterator[Block]:
    """Yield the row of L for a pixel in the middle, laid out as the pixels around it are."""
    height, width = size
    centre = height // 2 * width + width // 2
    around = [centre + width * down + right for down in (-1, 0, 1) for right in (-1, 0, 1)]
    row = windows.cut_grid(L, is_result=True, rows=[centre], columns=around)
    entries = [row.entries[0][start : start + 3] for start in (0, 3, 6)]
    yield Equation(
        [row._replace(rows=None, columns=None, entries=entries, remark="(around a pixel)")]
    )
    yield Text(
        "Image processing writes this kernel with the opposite sign: -4 in the middle, and 1 "
        "beside it. So its edges are bright where L's are dark."
    )


def _reshape_as_image(step: Step, size: tuple[int, int], windows: Windows) -> Grid:
    column = windows.cut_grid(step, is_result=True, rows=range(step.shape[0]))
    pixels = [row[0] for row in column.entries]
    entries = [pixels[start : start + size[1]] for start in range(0, len(pixels), size[1])]
    return column._replace(rows=None, columns=None, entries=entries, remark="(as an image)")


def plot_response(response: Step, windows: Windows) -> Iterator[Block]:
    """Yield a bar for each distinct eigenvalue."""
    numbers, digits = windows.trace.numbers, windows.view.digits
    eigenvalues, places = np.unique(numbers[response.operands[1]][0], return_index=True)
    gains = numbers[response][0, places]
    sizes = np.abs(gains)
    shown = np.arange(len(gains))
    if len(gains) > _MOST_ROWS and not windows.view.full:
        spread = np.linspace(0, len(gains) - 1, _MOST_ROWS - 2).round().astype(int)
        shown = np.union1d(spread, [sizes.argmin(), sizes.argmax()])
    write_x, write_y = (
        notation.choose_formatter(x[shown].tolist(), digits) for x in (eigenvalues, gains)
    )
    rows = [[write_x(eigenvalues[k]), write_y(gains[k])] for k in shown]
    yield Table(["λ", "h(λ)"], rows, "rr", (gains[shown] / (sizes.max() or 1)).tolist())
    if len(shown) < len(gains):
        yield Text(f"{len(shown)} of {len(gains)} distinct eigenvalues; --full plots all.", "quiet")
