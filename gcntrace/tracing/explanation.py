"""Finding the cell that `--explain` names, and what there is to say about it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.explain import arithmetic
from gcntrace.algebra.operations import Arithmetic, Cell
from gcntrace.algebra.shares import Shares, carriers, shares
from gcntrace.algebra.steps import Step, is_nodes_value
from gcntrace.errors import GcntraceError, nearest, quoted
from gcntrace.graph.names import as_known, clean
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import Shown, View


@dataclass(eq=False, repr=False)
class Explanation(Shown):
    """Why a cell holds its number. It shows what `--explain` does."""

    kind = "explanation"

    trace: Trace
    view: View
    cell: Cell
    value: float
    arithmetic: Arithmetic | None  # None for a number that was given or recorded
    shares: Shares | None  # None unless the cell is the value of a node, an edge or a graph

    def __repr__(self) -> str:
        return f"<Explanation of {self.view.explain} = {self.value}>"

    @property
    def by_node(self) -> dict[str, float]:
        """Return what each node adds to the value, leaving out those that add nothing."""
        return self.shares.named() if self.shares else {}

    @property
    def has_no_exact_shares(self) -> bool:
        """Return whether it is such a value, made from the features, and yet cannot be split."""
        if self.shares:
            return self.shares.split is self.shares.source and not self.shares.is_whole
        step = self.cell.step
        # After a blind step it may be unknown what the rows stand for.
        is_value = any(_is_by_entity(step) or x.operation.is_blind for x in carriers(step))
        return is_nodes_value(step) or (is_value and not step.is_relation)

    @property
    def bias(self) -> float:
        return self.shares.bias if self.shares else 0.0


def explain(step: Step, place: str, trace: Trace) -> Explanation:
    values = trace.numbers
    cell = _, i, j = _find(step, place)
    split = None
    if _is_by_entity(step):
        row, column, axis = (i, j, step.columns) if step.rows.is_entities else (j, i, step.rows)
        with np.errstate(all="ignore"):
            split = shares(step, row, np.eye(1, axis.size, column)[0], values)
        if split and not np.isfinite(np.append(split.by_node, split.bias)).all():
            split = None
    expression = arithmetic(cell, values) if step.has_arithmetic else None
    view = View(explain=f"{step.key}:{place}", digits=trace.view.digits, full=trace.view.full)
    return Explanation(trace, view, cell, float(values[step][i, j]), expression, split)


def _is_by_entity(step: Step) -> bool:
    return step.rows.is_entities != step.columns.is_entities


def _find(step: Step, place: str) -> Cell:
    parts = place.split(",")
    if len(parts) == 1 and (step.rows is SINGLE or step.columns is SINGLE):
        parts = ["0", place or "0"] if step.rows is SINGLE else [place, "0"]
    if len(parts) < 2:
        example = f"{step.key}:{step.rows.labels[0]},{step.columns.labels[0]}"
        raise GcntraceError(f"--explain takes KEY:ROW,COLUMN, such as {example}.")
    # A label may hold commas itself, so try each as the divider.
    pairs = [(clean(",".join(parts[:k])), clean(",".join(parts[k:]))) for k in range(1, len(parts))]
    for row, column in pairs:
        i, j = _position(step.rows, row), _position(step.columns, column)
        if i is not None and j is not None:
            return Cell(step, i, j)
    row, column = pairs[-1]
    side, axis, name = "column", step.columns, column
    if _position(step.rows, row) is None:
        side, axis, name = "row", step.rows, row
    raise GcntraceError(f"{step.key} has no {side} {quoted(name)}. {nearest(name, axis.labels)}")


def _position(axis: Axis, name: str) -> int | None:
    if axis.is_nodes:
        name = as_known(name, axis.labels)
    if axis.kind == "edge" and "→" not in name:
        name = name.replace("->", "→")
    if name in axis.labels:
        return axis.labels.index(name)
    is_position = name.isdecimal() and len(name) < 12 and int(name) < axis.size
    if is_position and not any(label.isdecimal() for label in axis.labels):
        return int(name)
    return None
