"""Watching each step as it is computed: overflow, lost precision, and where the maths surprises."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations import Cell
from gcntrace.algebra.operations.activations import Relu, Sigmoid
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array, Extent, Value
from gcntrace.algebra.symbols import Naming
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.layers.base import PartialTrace
from gcntrace.layers.operators import self_loop_remarks
from gcntrace.models.model import Model
from gcntrace.tracing.depth import FEWEST_LAYERS, Summary, summary

_SATURATED = 1e-3


class Fault(NamedTuple):
    """It is the first NaN or infinity of a live model, which is traced to find just that."""

    cell: Cell
    note: str


class Remarks:
    def __init__(self, model: Model, trace: PartialTrace, *, is_live: bool = False) -> None:
        self._model, self._trace, self._is_live = model, trace, is_live
        self.fault: Fault | None = None
        self.notes: dict[Step, list[str]] = {}
        self.extents: dict[Step, Extent] = {}
        self.rounded = trace.rounded
        self.summaries: dict[Step, Summary] = {}  # of a deep model's input and each layer's result

    def observe(self, step: Step) -> None:
        """Compute a step. Those before it must have been observed."""
        if step in self.notes:
            return
        model, trace = self._model, self._trace
        count, low, high = self.extents[step] = storage.extent(trace.values[step])
        trace.largest[step] = max(abs(low), abs(high)) if count else 0
        if not math.isfinite(trace.largest[step]):
            if self._is_live:  # the usual remarks would mean nothing
                self.notes[step] = []
                if not self.fault:
                    self.fault = _find_fault(step, trace.values[step])
                    self.notes[step] = [self.fault.note]
                return
            fix = model.layers[0].overflow_fix
            raise GcntraceError(f"{step.key} overflows: its values pass 1.8e308. {fix}")
        is_deep = len(model.blocks) >= FEWEST_LAYERS
        if is_deep and step.role in (Role.FEATURES, Role.HIDDEN) and step.rows.is_nodes:
            self.summaries[step] = summary(trace.values[step])
        notes = list(_activation(step, trace))
        if step.layer is None:
            notes += self_loop_remarks(step, trace.graph, model.convention)
        else:
            notes += (x for layer in model.blocks[step.layer] for x in layer.remarks(step, trace))
        self.notes[step] = notes


def _find_fault(step: Step, m: Value) -> Fault:
    rows, columns, numbers = storage.entries(storage.entrywise(_keep_faults, m))
    cell = _, i, j = Cell(step, int(rows[0]), int(columns[0]))
    kinds = {"NaN": np.isnan(numbers).any(), "infinity": np.isinf(numbers).any()}
    what = " or ".join(filter(kinds.__getitem__, kinds))
    place = f"row {quoted(step.rows.labels[i])}, column {quoted(step.columns.labels[j])}"
    note = (
        f"{step.key} is the first step that holds {what}: in {len(numbers)} of "
        f"{counted(math.prod(step.shape), 'cell')}, first at {place}."
    )
    return Fault(cell, Naming(note))


def _keep_faults(x: Array) -> Array:
    return np.where(np.isfinite(x), 0, x)


def _activation(step: Step, trace: PartialTrace) -> Iterator[str]:
    values, cells = trace.values, math.prod(step.shape)
    if isinstance(step.operation, Relu):
        zeroed = np.count_nonzero(storage.stored(values[step.operands[0]]) < 0)
        if zeroed:
            yield f"ReLU zeroed {zeroed} of {counted(cells, 'cell')} in {step.symbol}."
        if zeroed and trace.is_random and not trace.largest[step]:
            yield "These random weights happen to leave nothing above 0. Try another --seed."
    elif isinstance(step.operation, Sigmoid):
        flat = np.count_nonzero(np.minimum(values[step], 1 - values[step]) < _SATURATED)
        if 4 * flat >= cells:
            yield (
                f"The sigmoid is saturated in {flat} of {counted(cells, 'cell')} of "
                f"{step.symbol}: within {_SATURATED} of 0 or 1, where its slope is almost 0."
            )
