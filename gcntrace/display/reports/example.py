"""One cell of L x worked out unasked, and L x as an image where the graph is a grid."""

from __future__ import annotations

from collections.abc import Iterator

from gcntrace.algebra import storage
from gcntrace.algebra.operations import Cell
from gcntrace.algebra.steps import Step
from gcntrace.display.document import Block, Equation, Grid, Text
from gcntrace.display.reports.cell_arithmetic import line
from gcntrace.display.reports.windows import MEDIUM, Windows
from gcntrace.graph.lattice import lattice


def worked_example(step: Step, windows: Windows) -> Iterator[Block]:
    """One entry of Lx that is not 0, and the whole of it as an image if the graph is one."""
    m, row = windows.trace.numbers[step], windows.followed
    if windows.node is None and not windows.is_summary:
        row = int(storage.row_counts(m).astype(bool).argmax())
    column = int((storage.row(m, row) != 0).argmax())
    yield Text(f"For example, {line(Cell(step, row, column), windows)}", "maths")
    if step.shape[0] > MEDIUM or step.shape[1] > 1:
        return
    if size := lattice(windows.trace.graph.adjacency):
        before, after = (_picture(x, size, windows) for x in (step.operands[1], step))
        yield Text("The nodes form a grid. As an image, L x picks out where x changes:")
        yield Equation([before, "→", after])
        yield from _kernel(step.operands[0], size, windows)


def _kernel(L: Step, size: tuple[int, int], windows: Windows) -> Iterator[Block]:
    """The row of L for a pixel in the middle, laid out as the pixels around it are."""
    height, width = size
    centre = height // 2 * width + width // 2
    around = [centre + width * down + right for down in (-1, 0, 1) for right in (-1, 0, 1)]
    row = windows.grid(L, is_result=True, rows=[centre], columns=around)
    entries = [row.entries[0][start : start + 3] for start in (0, 3, 6)]
    yield Equation(
        [row._replace(rows=None, columns=None, entries=entries, remark="(around a pixel)")]
    )
    yield Text(
        "Image processing writes this kernel with the opposite sign: -4 in the middle, and 1 "
        "beside it. So its edges are bright where L's are dark."
    )


def _picture(step: Step, size: tuple[int, int], windows: Windows) -> Grid:
    column = windows.grid(step, is_result=True, rows=range(step.shape[0]))
    pixels = [row[0] for row in column.entries]
    entries = [pixels[start : start + size[1]] for start in range(0, len(pixels), size[1])]
    return column._replace(rows=None, columns=None, entries=entries, remark="(as an image)")
