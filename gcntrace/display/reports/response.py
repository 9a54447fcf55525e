"""A filter's response as a small plot."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gcntrace.algebra.steps import Step
from gcntrace.display import notation
from gcntrace.display.document import Block, Table, Text
from gcntrace.display.reports.windows import Windows

_MOST_ROWS = 12


def plot(response: Step, windows: Windows) -> Iterator[Block]:
    """A bar for each distinct eigenvalue."""
    numbers, digits = windows.trace.numbers, windows.view.digits
    eigenvalues, places = np.unique(numbers[response.operands[1]][0], return_index=True)
    gains = numbers[response][0, places]
    sizes = np.abs(gains)
    shown = np.arange(len(gains))
    if len(gains) > _MOST_ROWS and not windows.view.full:
        spread = np.linspace(0, len(gains) - 1, _MOST_ROWS - 2).round().astype(int)
        shown = np.union1d(spread, [sizes.argmin(), sizes.argmax()])
    write_x, write_y = (notation.formatter(x[shown].tolist(), digits) for x in (eigenvalues, gains))
    rows = [[write_x(eigenvalues[k]), write_y(gains[k])] for k in shown]
    yield Table(["λ", "h(λ)"], rows, "rr", (gains[shown] / (sizes.max() or 1)).tolist())
    if len(shown) < len(gains):
        yield Text(f"{len(shown)} of {len(gains)} distinct eigenvalues; --full plots all.", "quiet")
