"""A check as blocks: the first step that differs beside the user's, then the diagnosis."""

from __future__ import annotations

from collections.abc import Iterator

from gcntrace.algebra.operations import Cell
from gcntrace.algebra.storage import Value
from gcntrace.checking.result import Check
from gcntrace.display import notation
from gcntrace.display.document import Block, Entry, Equation, Grid, Heading, Text
from gcntrace.display.reports.windows import Windows

_KINDS = {"sentence": "plain", "finding": "strong", "code": "code"}


def report_check(check: Check, windows: Windows) -> Iterator[Block]:
    yield Heading(notation.fence(check.headline()))
    lines = check.lines()
    if check.difference:
        key, _, i, j, *_ = check.difference
        step, target = check.trace.steps[key], check.theirs.targets[key]
        focus = {step.rows: [i, *range(min(4, step.shape[0]))]}
        focus[step.columns] = [*focus.get(step.columns, [])[:1], j, *range(min(4, step.shape[1]))]
        room = windows.width // 2
        ours = windows.cut_grid(
            step, focus=focus, marked={Cell(step, i, j)}, room=room, is_result=True
        )
        yield Equation([_fill_with_theirs(ours, target.values, windows.view.digits), "≠", ours])
        yield Text(notation.fence(lines.pop(0).text))  # it names the worst cell
    for line in lines:
        yield Text(line.text, _KINDS[line.kind])


def _fill_with_theirs(ours: Grid, values: Value, digits: int) -> Grid:
    """Return our window with the user's numbers in it."""

    def entry(x: Entry) -> Entry:
        if x.cell is None:
            return x
        return Entry(notation.format_decimal(float(values[x.cell[1:]]), digits), marked=x.marked)

    entries = [[entry(x) for x in row] for row in ours.entries]
    return ours._replace(symbol="yours", key="", entries=entries, is_result=False)
