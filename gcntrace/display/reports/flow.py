"""What flows through a whole trace: the shapes, and the nodes that reach one node."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.operations.arithmetic import Transpose
from gcntrace.algebra.steps import Step, downstream
from gcntrace.algebra.terms import Cell
from gcntrace.display.document import Block, Flow, Heading, Table, Text
from gcntrace.display.notation import listed, verbatim
from gcntrace.display.reports.windows import WINDOW_ROWS, Windows
from gcntrace.tracing import reach
from gcntrace.tracing.trace import named_operands

_NEIGHBOURS = 12


def neighbourhood(windows: Windows, node: int) -> Iterator[Block]:
    trace, names = windows.trace, windows.trace.graph.nodes
    mixer = reach.mixer(trace)
    m = trace.numbers[mixer]
    row = storage.row(m, node)
    places = sorted(np.flatnonzero(row).tolist(), key=lambda j: (j != node, -abs(row[j])))
    shown = places if windows.view.full else places[:_NEIGHBOURS]
    degrees = trace.steps.get("D_tilde") or trace.steps["D"]
    yield Heading(f"Node {verbatim(names[node])}: who reaches it")
    rows = [
        [
            verbatim(names[j]) + (" (self)" if j == node else ""),
            *map(windows.text, (Cell(degrees, j, j), Cell(mixer, node, j))),
        ]
        for j in shown
    ]
    yield Table(
        ["node", f"degree in {degrees.symbol}", f"coefficient in {mixer.symbol}"], rows, "lrr"
    )
    if len(shown) < len(places):
        yield Text(f"… and {len(places) - len(shown)} more, with smaller coefficients.", "quiet")
    total, field = 1, []
    for number, ring in enumerate(reach.rings(m, node, reach.depth(trace)), 1):
        total += len(ring)
        first = listed([names[j] for j in ring[:WINDOW_ROWS]], WINDOW_ROWS)
        field.append([str(number), str(total), first + (", …" if len(ring) > WINDOW_ROWS else "")])
    unit = "layer" if trace.model.kind == "gcn" else "step"
    if field:
        yield Text(f"Its receptive field, of {len(names)} nodes:")
        yield Table([unit, "nodes", "newly reached"], field, "rrl")
    else:
        yield Text("Its receptive field is itself alone.")


def shapes(windows: Windows) -> Iterator[Block]:
    trace, model = windows.trace, windows.trace.model
    steps = list(trace.steps.values())
    carries = downstream(trace.order, lambda x: x.is_given and x.key in ("X", "H0", "X0"))
    carries -= {trace.steps.get("r")}  # the row scales come from X, but act on it as a weight does
    path = [trace.steps[model.formula(steps[0].rows)[-1].key]]  # the loss and gradients come later
    while sources := [x for x in named_operands(path[-1]) if x in carries]:
        path.append(max(sources, key=steps.index))
    path.reverse()

    def caption(step: Step) -> str:
        return f"{step.symbol} {step.shape[0]}×{step.shape[1]}"

    def arrow(step: Step) -> str:
        others = [caption(x) for x in named_operands(step) if x not in carries]
        function = str(step.spelled()[0]).rstrip("(") if isinstance(step.spelled()[0], str) else ""
        plain = "transpose" if isinstance(step.operation, Transpose) else "no activation"
        return ", ".join(others) or function or plain

    stops, arrows = [caption(x) for x in path], [arrow(x) for _, x in pairwise(path)]
    if len(stops) > 10:
        stops, arrows = [*stops[:4], *stops[-4:]], [*arrows[:3], "…", *arrows[-3:]]
    yield Heading("Shapes")
    yield Flow(stops, arrows)
    size, width = len(trace.graph.nodes), len(model.features)
    if model.kind != "laplacian":
        columns = " → ".join(map(str, (width, *model.dims)))
        last = trace.steps[f"W{len(model.dims) - 1}"].symbol
        yield Text(
            f"Rows stay N = {size} (nodes). Columns go {columns}, set by the columns of {last}."
        )
    elif model.classes:
        yield Text(f"y has a column for each of the N = {size} nodes, and as many rows as W has.")
    else:
        yield Text(f"L is N×N, so every power keeps the shape of X, {size}×{width}.")
