"""What the page shows when a cell is pointed at. It is worked out here, so the script need not."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from gcntrace.algebra.explain import arithmetic, cells_in
from gcntrace.algebra.operations.functions import ACTIVATIONS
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
    if not cell.step.is_given and cell.step.operation in ACTIVATIONS.values():
        chain.append(cell._replace(step=cell.step.operands[0]))
    for link in chain:
        terms = None if link.step.is_given else arithmetic(link, trace.numbers)
        lines.append(working.line(link, windows, terms))
        uses += [x for x in cells_in(terms) if x.step.key][:_MOST_USES] if terms else []
        spans += [[step.key, i, j] for step, i, j in lines_read(link)]
    if exact := working.exactly(cell, windows):
        lines.append(exact)

    # The features of a node are its neighbours' mixed, so look past the weights to that mixing.
    mixed = [x for x in uses if x.step.key.startswith("AH")][:1]
    sources = [y for x in mixed for y in cells_in(arithmetic(x, trace.numbers))]
    nodes, edges = set(), set()
    for step, i, j in (cell, *uses, *sources):
        nodes |= {k for k, axis in ((i, step.rows), (j, step.columns)) if axis.is_nodes}
        if step.rows.is_nodes and step.columns.is_nodes and i in drawn and j in drawn:
            edges.add((min(i, j), max(i, j)))
    found = {
        "lines": list(map(notation.unfenced, lines)),
        "uses": list(dict.fromkeys(map(address, uses))),
        "spans": spans,
        "nodes": sorted(nodes.intersection(drawn)),
        "edges": sorted(edges),
    }
    return {key: value for key, value in found.items() if value}
