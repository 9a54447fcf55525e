"""A small graph as its reader would say it: the edges, and the features."""

from __future__ import annotations

from collections.abc import Iterator

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.steps import with_role
from gcntrace.display import notation
from gcntrace.display.document import Block, Equation, Text
from gcntrace.display.reports.windows import Windows
from gcntrace.tracing.trace import SMALL

_MOST_EDGES = 24


def graph_and_features(windows: Windows) -> Iterator[Block]:
    trace = windows.trace
    if len(trace.graph.nodes) > SMALL:
        return
    yield Text(f"Edges: {_edges(windows)}.")
    given = [x for x in with_role(trace.order, Role.DATA, Role.FEATURES) if x.is_given]
    if given and trace.graph.has_features and trace.model.preset.shows_features:
        yield Equation([windows.grid(given[0], is_result=True)._replace(symbol="X")])


def _edges(windows: Windows) -> str:
    graph = windows.trace.graph
    sign, written = " → " if graph.directed else "-", []
    for i, j, weight in zip(*storage.entries(graph.adjacency), strict=True):
        if graph.directed or i <= j:
            edge = sign.join(notation.verbatim(graph.nodes[k]) for k in (i, j))
            size = notation.number(float(weight), windows.view.digits)
            written.append(edge if weight == 1 else f"{edge} (weight {size})")
    if len(written) > _MOST_EDGES:
        return f"{', '.join(written[:_MOST_EDGES])} and {len(written) - _MOST_EDGES} more"
    return ", ".join(written) or "none"
