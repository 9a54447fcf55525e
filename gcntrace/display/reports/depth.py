"""The table that ends the trace of a deep model: what becomes of the rows, layer by layer."""

from __future__ import annotations

from collections.abc import Iterator

from gcntrace.display.document import Block, Heading, Table, Text
from gcntrace.display.reports.windows import Windows
from gcntrace.tracing.depth import FEWEST_LAYERS, FINEST


def by_layer(windows: Windows) -> Iterator[Block]:
    summaries = windows.trace.remarks.summaries
    if len(summaries) < FEWEST_LAYERS:
        return
    rows = [
        [
            step.symbol,
            f"{found.apart:.2g}" if found.apart > FINEST else f"<{FINEST:g}",
            f"{found.dead_columns} of {step.columns.size}",
            f"{found.largest:.3g}",
        ]
        for step, found in summaries.items()
    ]
    yield Heading("Layer by layer")
    yield Table(
        ["step", "rows apart", "dead columns", "largest magnitude"],
        rows,
        "lrrr",
        [found.apart for found in summaries.values()],
    )
    yield Text(
        "Rows apart is how far a node's row is from the mean row, once rows are scaled to length "
        "1. Near 0, the nodes can hardly be told apart: that is over-smoothing. A dead column is 0 "
        "for every node.",
        "quiet",
    )
