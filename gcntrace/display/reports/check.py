"""A check as blocks: the first step that differs beside the user's, then the diagnosis."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Value
from gcntrace.checking.result import Check
from gcntrace.display import notation
from gcntrace.display.document import Block, Entry, Equation, Grid, Heading, Text
from gcntrace.display.reports.windows import Windows

_KINDS = {"sentence": "plain", "finding": "strong", "theirs": "strong", "code": "code"}


def report_check(check: Check, windows: Windows) -> Iterator[Block]:
    yield Heading(notation.fence(check.headline()))
    lines = check.lines()
    if check.difference:
        key, _, i, j, *_ = check.difference
        step = check.trace.steps[key]
        target = check.theirs.targets[key]
        is_wrong = partial(target.is_wrong, check.trace.value(step))
        yield _compare(step, target.values, (i, j), is_wrong, windows)
        yield Text(notation.fence(lines.pop(0).text))  # it names the worst cell
    for line in lines:
        text = notation.fence(line.text) if line.kind == "theirs" else line.text
        yield Text(text, _KINDS[line.kind])
    if mixer := check.mixer:
        cells = [(i, j) for i, j, _ in (*mixer.missing, *mixer.extra, *mixer.reweighted)]
        step = check.trace.steps[mixer.key]
        wrong = set(cells)
        yield _compare(step, mixer.theirs, cells[0], wrong.__contains__, windows, in_decimals=True)


def _compare(
    step: Step,
    theirs: Value,
    worst: tuple[int, int],
    is_wrong: Callable[[tuple[int, int]], bool],
    windows: Windows,
    *,
    in_decimals: bool = False,
) -> Equation:
    """Return their matrix beside ours, around the worst cell, with each wrong one marked."""
    i, j = worst
    focus = {step.rows: [i, *range(min(4, step.shape[0]))]}
    focus[step.columns] = [*focus.get(step.columns, [])[:1], j, *range(min(4, step.shape[1]))]
    ours = windows.cut_grid(step, focus=focus, room=windows.width // 2, is_result=True)
    entries = [
        [x._replace(marked=is_wrong(x.cell[1:])) if x.cell else x for x in row]
        for row in ours.entries
    ]
    ours = ours._replace(entries=entries)
    yours = _fill(ours, theirs, windows)._replace(symbol="yours", key="", is_result=False)
    if in_decimals:  # since 1/√6 is hard to compare with 0.4082
        ours = _fill(ours, windows.trace.numbers[step], windows)
    return Equation([yours, "≠", ours])


def _fill(grid: Grid, values: Value, windows: Windows) -> Grid:
    """Return a window with these numbers in it."""

    def entry(x: Entry) -> Entry:
        if x.cell is None:
            return x
        text = notation.format_decimal(float(values[x.cell[1:]]), windows.view.digits)
        return Entry(text, marked=x.marked)

    return grid._replace(entries=[[entry(x) for x in row] for row in grid.entries])
