"""What the page shows when a node is chosen. It is worked out here, so the script need not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.display import notation
from gcntrace.display.notation import listed, verbatim
from gcntrace.display.reports.cell import NO_SHARES, what_is_held
from gcntrace.display.reports.windows import Windows
from gcntrace.errors import counted
from gcntrace.tracing.reach import rings
from gcntrace.training.result import Fit

_MOST_NAMES, _MOST_SOURCES = 20, 5


def describe(node: int, windows: Windows, fit: Fit | None, drawn: list[int]) -> dict[str, Any]:
    """The drawn nodes in its receptive field, the hop at which each joins, and lines to say."""
    hops = windows.reach.hops(node)
    sizes = np.cumsum(np.bincount(hops[hops >= 0]))[1:].tolist() or [1]
    text = f"Receptive field of {verbatim(windows.trace.graph.nodes[node])}: "
    text += f"{' → '.join(map(str, [1, *sizes]))} of {len(hops)} nodes, hop by hop."
    inside = [other for other in drawn if hops[other] >= 0]
    return {
        "nodes": inside,
        "hops": hops[inside].tolist(),
        "label": [notation.unfenced(x) for x in _label(fit, node, windows)] if fit else [],
        "text": notation.unfenced(text),
        "rings": [notation.unfenced(x) for x in _rings(hops, windows)],
    }


def _rings(hops: Array, windows: Windows) -> Iterator[str]:
    names = windows.trace.graph.nodes
    for number, ring in enumerate(rings(hops), 1):
        who = listed([names[j] for j in ring], _MOST_NAMES) or "no more"
        yield f"After {counted(number, 'hop')}: {who}."


def _label(fit: Fit, node: int, windows: Windows) -> Iterator[str]:
    (row,) = fit.rows([node])
    yield f"Node {verbatim(row.node)} has the label {verbatim(row.label)}. Status: {row.status}."
    margin = fit.margin(row.node)
    winner, runner_up = verbatim(margin.winner), verbatim(margin.runner_up)
    if not margin.size:
        yield f"In the model, {winner} ties with {runner_up}."
        return
    size = notation.decimal(margin.size, windows.view.digits)
    yield f"In the model, {winner} beats {runner_up} by {size}."
    shares = margin.shares
    if not shares or shares.split is shares.source:
        yield NO_SHARES
        return
    adds = shares.by_node
    largest = np.argsort(-adds, kind="stable")[:_MOST_SOURCES].tolist()
    sources = [_source(fit, j, node, adds[j], windows) for j in largest if adds[j] > 0]
    if sources:
        yield f"Who adds most to that{what_is_held(shares)}: {'; '.join(sources)}."
    else:
        yield "No node adds to that: it comes from the biases."


def _source(fit: Fit, source: int, node: int, adds: float, windows: Windows) -> str:
    given = f" (given {verbatim(fit.names[source])})" if fit.task.given[source] else ""
    amount = notation.decimal(float(adds), windows.view.digits)
    return f"{windows.source_name(source, node)}{given} adds {amount}"
