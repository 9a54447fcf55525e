"""Watching each step as it is computed: overflow, lost precision, and where the maths surprises."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations.activations import Relu, Sigmoid
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Extent
from gcntrace.errors import GcntraceError, counted
from gcntrace.layers.base import PartialTrace
from gcntrace.layers.operators import self_loop_remarks
from gcntrace.models.model import Model
from gcntrace.tracing.depth import FEWEST_LAYERS, Summary, summary

_SATURATED = 1e-3


class Remarks:
    def __init__(self, model: Model, trace: PartialTrace) -> None:
        self._model, self._trace = model, trace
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


def _activation(step: Step, trace: PartialTrace) -> Iterator[str]:
    values, cells = trace.values, math.prod(step.shape)
    if isinstance(step.operation, Relu):
        zeroed = np.count_nonzero(storage.stored(values[step.operands[0]]) < 0)
        if zeroed:
            yield f"ReLU zeroed {zeroed} of {counted(cells, 'cell')} in {step.symbol}."
        if zeroed and trace.is_random and not trace.largest[step]:
            yield "Nothing is left: that is the luck of these random weights. Try another --seed."
    elif isinstance(step.operation, Sigmoid):
        flat = np.count_nonzero(np.minimum(values[step], 1 - values[step]) < _SATURATED)
        if 4 * flat >= cells:
            yield (
                f"The sigmoid is saturated in {flat} of {counted(cells, 'cell')} of "
                f"{step.symbol}: within {_SATURATED} of 0 or 1, where its slope is almost 0."
            )
