"""What the page says of a node: who reaches it, and after `fit` why it got its label."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.display import notation
from gcntrace.display.document import Text
from gcntrace.display.formats.data import render_label_rows
from gcntrace.display.formats.page.markup import format_blocks
from gcntrace.display.notation import fence, join_names
from gcntrace.display.reports.flow import describe_field_ends, locate_field
from gcntrace.display.reports.labels import explain_label, explain_status
from gcntrace.display.reports.windows import Windows
from gcntrace.errors import counted
from gcntrace.tracing.reach import rings
from gcntrace.training.result import Fit

_MOST_NAMES = 20
_MOST_EXPLAINED = 50  # of the table's first rows, besides the drawn nodes
_MOST_WORK = 2_000_000  # their count times the graph's nodes


def describe_field(node: int, windows: Windows, drawn: list[int]) -> dict[str, Any]:
    """Return the drawn nodes in its receptive field, the hop of each, and the lines to show."""
    hops = windows.reach.hops(node)
    sizes = np.cumsum(np.bincount(hops[hops >= 0]))[1:].tolist() or [1]
    text = f"Receptive field of {fence(windows.trace.graph.nodes[node])}{locate_field(windows)}: "
    text += f"{' → '.join(map(str, [1, *sizes]))} of {len(hops)} nodes, hop by hop."
    lines = [text, *_describe_rings(hops, windows), *describe_field_ends(windows, node)]
    if windows.trace.is_live and not windows.reach.carries_features(windows.reach.last):
        del lines[0]  # there is no field, and the last line says why
    inside = [other for other in drawn if hops[other] >= 0]
    return {"nodes": inside, "hops": hops[inside].tolist(), "text": format_blocks(map(Text, lines))}


def _describe_rings(hops: Array, windows: Windows) -> Iterator[str]:
    names = windows.trace.graph.nodes
    for number, ring in enumerate(rings(hops), 1):
        who = join_names([names[j] for j in ring], _MOST_NAMES) or "no more"
        yield f"After {counted(number, 'hop')}: {who}."


def describe_labels(
    fit: Fit, listed: Sequence[int], drawn: list[int], windows: Windows
) -> dict[str, Any]:
    """Return each listed node's line of the CSV and its status, and what `--node` says of some."""
    header, *lines = render_label_rows(fit, listed)
    statuses: dict[str, int] = {}
    rows = {}
    for node, line in zip(listed, lines, strict=True):
        why = notation.unfence(explain_status(fit, node))
        rows[node] = line, statuses.setdefault(why, len(statuses))
    count = min(_MOST_EXPLAINED, _MOST_WORK // len(fit.predicted))
    explained = dict.fromkeys([*drawn, *listed[:count]])
    reasons = {node: format_blocks(explain_label(fit, node, windows)) for node in explained}
    return {"header": header, "rows": rows, "statuses": list(statuses), "reasons": reasons}
