"""GEXF for Gephi: the graph, with a fit's table or one matrix as the nodes' attributes.

It is written a line at a time, since a networkx graph takes hundreds of bytes for each edge.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import quoteattr

from gcntrace.algebra import storage
from gcntrace.display.formats import columns, data
from gcntrace.display.formats.columns import Column
from gcntrace.errors import GcntraceError, by
from gcntrace.graph.graph import Graph
from gcntrace.system import limits
from gcntrace.tracing.view import Shown, View
from gcntrace.training.result import Fit

_TYPES = {str: "string", float: "double", bool: "boolean"}


def document(result: Shown, view: View) -> Iterator[str]:
    graph, table = result.trace.graph, _table(result, view)
    ids = list(map(_quoted, graph.nodes))
    if len(set(ids)) < len(ids):
        raise GcntraceError(
            "two ids are alike once control characters are spelled out. Rename one."
        )
    kind = "directed" if graph.directed else "undirected"
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
    yield f'<graph defaultedgetype="{kind}" mode="static">\n<attributes class="node">\n'
    for j, column in enumerate(table):
        yield f'<attribute id="{j}" title={_quoted(column.name)} type="{_TYPES[column.kind]}"/>\n'
    yield "</attributes>\n<nodes>\n"
    # Readers let a node's own label stand for an attribute of that name, so the two must agree.
    labels = [_quoted(row.label) for row in result.labels] if isinstance(result, Fit) else ids
    for node, label, row in zip(ids, labels, columns.rows(table), strict=True):
        yield f"<node id={node} label={label}><attvalues>{_values(row)}</attvalues></node>\n"
    yield "</nodes>\n<edges>\n"
    yield from _edges(graph, ids)
    yield "</edges>\n</graph>\n</gexf>\n"


def _table(result: Shown, view: View) -> list[Column]:
    if isinstance(result, Fit):
        graph = result.trace.graph
        _require_room(len(graph.nodes) * (len(graph.table.header) + len(result.classes)))
        return columns.of_fit(result)
    step = data.one_step(result, view, "a .gexf file")
    _require_room(step.shape[0] * step.shape[1])
    m = result.trace.value(step)
    if step.rows.is_nodes:
        names = step.columns.labels
    elif step.columns.is_nodes:
        names, m = step.rows.labels, m.T
    else:
        raise GcntraceError(
            f"a .gexf file holds values for each node, but {step.key} ({by(step.shape)}) has "
            "none. Name another key with --show, or write .xlsx or .csv."
        )
    return columns.of_matrix([f"{step.key}_{name}" for name in names], m)


def _require_room(cells: int) -> None:
    limits.require("values for a .gexf", cells, limits.JSON_CELLS, "Write .csv or .npz.")


def _values(row: list[Any]) -> str:
    filled = ((j, cell) for j, cell in enumerate(row) if cell is not None)
    return "".join(f'<attvalue for="{j}" value={_quoted(cell)}/>' for j, cell in filled)


def _edges(graph: Graph, ids: list[str]) -> Iterator[str]:
    sources, targets, weights = storage.entries(graph.adjacency)
    if not graph.directed:
        once = sources <= targets
        sources, targets, weights = sources[once], targets[once], weights[once]
    for k, (s, t, weight) in enumerate(zip(sources, targets, weights, strict=True)):
        yield f'<edge id="{k}" source={ids[s]} target={ids[t]} weight="{float(weight)}"/>\n'


def _quoted(value: str | float | bool) -> str:
    return quoteattr(columns.xml_text(value)) if isinstance(value, str) else f'"{value}"'.lower()
