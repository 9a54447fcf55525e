"""What the page shows when a cell is pointed at. It is worked out here, so the script need not."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from gcntrace.algebra.explain import arithmetic, cells_in
from gcntrace.algebra.roles import Role
from gcntrace.algebra.terms import Cell
from gcntrace.display import notation
from gcntrace.display.reports import arithmetic as working
from gcntrace.display.reports.cell import lines_read
from gcntrace.display.reports.windows import Windows

MOST_CELLS = 20_000  # on one page; any more are shown without their arithmetic
_MOST_USES = 60


def address(cell: Cell) -> str:
    return f"{cell.step.key}:{cell.row},{cell.column}"


def describe(cell: Cell, windows: Windows, drawn: Collection[int]) -> dict[str, Any]:
    """Its arithmetic, the cells, rows and columns that made it, and the nodes and edges."""
    trace = windows.trace
    chain, lines, uses, spans = [cell], [], [], []
    if cell.step.operation.activates:
        chain.append(cell._replace(step=cell.step.operands[0]))
    for link in chain:
        terms = None if link.step.is_given else arithmetic(link, trace.numbers)
        lines.append(working.line(link, windows, terms))
        if terms:
            uses += [x for x in cells_in(terms) if x.step.key][:_MOST_USES]
        spans += [[step.key, i, j] for step, i, j in lines_read(link)]
    if exact := working.exactly(cell, windows):
        lines.append(exact)

    nodes, edges = _nodes_and_edges(cell, uses, windows, drawn)
    found = {
        "lines": list(map(notation.unfenced, lines)),
        "uses": list(dict.fromkeys(map(address, uses))),
        "spans": spans,
        "nodes": sorted(nodes.intersection(drawn)),
        "edges": sorted(edges),
    }
    return {key: value for key, value in found.items() if value}


def _nodes_and_edges(
    cell: Cell, uses: list[Cell], windows: Windows, drawn: Collection[int]
) -> tuple[set[int], set[tuple[int, int]]]:
    # A layer's result is its neighbours' rows mixed, so look past the weights to that mixing.
    neighbours = []
    if cell.step.role in (Role.SCORE, Role.HIDDEN) and cell.step.rows.is_nodes:
        neighbours = windows.reach.within_layer(cell.step, cell.row)
    nodes = set(neighbours)
    pairs = [(cell.row, j) for j in neighbours]
    for step, i, j in (cell, *uses):
        if step.rows.is_nodes:
            nodes.add(i)
        if step.columns.is_nodes:
            nodes.add(j)
        if step.is_node_by_node:
            pairs.append((i, j))
    return nodes, {(min(i, j), max(i, j)) for i, j in pairs if i in drawn and j in drawn}
