"""The table that ends the trace of a deep model: what becomes of the rows, layer by layer."""

from __future__ import annotations

from collections.abc import Iterator

from gcntrace.algebra.axes import Role
from gcntrace.algebra.steps import walk, with_role
from gcntrace.display.document import Block, Heading, Table, Text
from gcntrace.display.reports.windows import Windows
from gcntrace.tracing.depth import FEWEST_LAYERS, FINEST, has_equal_columns, without_edges
from gcntrace.tracing.trace import Trace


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
        "1. Near 0, the nodes can hardly be told apart. A dead column is 0 for every node.",
        "quiet",
    )
    yield from (Text(cause, "note") for cause in _cause(windows.trace))


def _cause(trace: Trace) -> Iterator[str]:
    """Why the rows grew alike, if they did."""
    (_, first), *_, (H, last) = trace.remarks.summaries.items()
    if not last.is_closer_than(first) or not (alone := without_edges(H, trace.numbers)):
        return
    weights = with_role(walk([H]), Role.WEIGHT)
    is_alike_anyway = alone.is_closer_than(first)
    if last.is_closer_than(alone) and not is_alike_anyway:
        yield (
            "The edges made the rows alike: that is over-smoothing. Without the edges, they would "
            f"end {alone.apart:.2g} apart."
        )
    elif equal := next((W for W in weights if has_equal_columns(trace.numbers[W])), None):
        yield (
            f"Equal weights made the rows parallel: the columns of {equal.symbol} are all the "
            "same. --init identity shows what the edges alone do."
        )
    elif is_alike_anyway:
        yield "The layers make the rows alike even without the edges."
