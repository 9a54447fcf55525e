"""Apply an activation function to each entry, or a softmax to each row or column."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.operations import Arithmetic, Call, Cell, Operation, Reads, Term, times
from gcntrace.algebra.operations.arithmetic import Total, largest_in_line
from gcntrace.algebra.operations.entrywise import Entrywise, Gate, Same, ones
from gcntrace.algebra.steps import Step, constant
from gcntrace.algebra.storage import Array, Value

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values


class NoActivation(Same):
    activates = True


class Relu(Entrywise):
    name = "ReLU"
    activates = linear = True

    def of(self, x: Array) -> Array:
        return np.asarray(np.maximum(x, 0))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G * step.operands[0].apply(Gate())


class LeakyRelu(Entrywise):
    name = "LeakyReLU"
    activates = linear = True

    def __init__(self, slope: float = 0.01) -> None:
        self.slope = slope

    def of(self, x: Array) -> Array:
        return np.where(x > 0, x, x * self.slope)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return self.slope * G + (1 - self.slope) * G * step.operands[0].apply(Gate())

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        given = Cell(step.operands[0], i, j)
        if values[given.step][i, j] > 0:
            return times(given)
        return times(Cell(constant(self.slope), 0, 0), given)


class Elu(Entrywise):
    name = "ELU"
    exact = False
    activates = True

    def of(self, x: Array) -> Array:
        return np.where(x > 0, x, np.expm1(np.minimum(x, 0)))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G * (ones(step) - (-1 * step).apply(Relu()))  # below 0 the derivative is ELU + 1


class Sigmoid(Entrywise):
    name = "sigmoid"
    exact = keeps_zero = False
    activates = True

    def of(self, x: Array) -> Array:
        return np.asarray(np.exp(-np.logaddexp(0, -x)))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G * step * (1 - step)


class Tanh(Entrywise):
    name = "tanh"
    exact = False
    activates = True

    def of(self, x: Array) -> Array:
        return np.asarray(np.tanh(x))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G * (ones(step) - step * step)


class Softmax(Operation):
    """Take the softmax of each row (axis 1) or each column (axis 0)."""

    exact = False
    activates = True

    def __init__(self, axis: int = 1) -> None:
        self.axis = axis

    def value(self, *operands: Value) -> Value:
        powers = np.exp(_subtract_maximum(operands[0], self.axis))
        return powers / powers.sum(self.axis, keepdims=True)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return step * (G - (G * step).apply(Total(self.axis)))

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(Call("1/", self._odds(Cell(step.operands[0], i, j))))

    def _odds(self, cell: Cell) -> Arithmetic:
        Z, i, j = cell
        rivals = [Cell(Z, i, k) if self.axis else Cell(Z, k, j) for k in range(Z.shape[self.axis])]
        return odds(rivals, cell)

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["softmax(", operands[0], ")"]

    def reads(self, step: Step) -> list[Reads]:
        return [Reads.OWN if self.axis == 1 else Reads.ALL]


class LogSoftmax(Softmax):
    def value(self, *operands: Value) -> Value:
        Z = _subtract_maximum(operands[0], self.axis)
        return Z - np.log(np.exp(Z).sum(self.axis, keepdims=True))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G - step.operands[0].apply(Softmax(self.axis)) * G.apply(Total(self.axis))

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        own = Cell(step.operands[0], i, j)
        largest = largest_in_line(own, self.axis, values)
        # Taken around the largest, no exp is past 1.
        log_sum = Term((Call("ln", self._odds(largest)),), -1)
        if own == largest:
            return Arithmetic((log_sum,))
        return Arithmetic((Term((own,)), Term((largest,), -1), log_sum))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["logsoftmax(", operands[0], ")"]


def _subtract_maximum(Z: Value, axis: int) -> Array:
    Z = storage.dense(Z)
    # NumPy reduces along a short last axis slowly, so take the maximum of the transpose.
    top = np.ascontiguousarray(Z.T).max(0)[:, None] if axis else Z.max(0, keepdims=True)
    return np.asarray(Z - top)


def odds(rivals: Sequence[Cell], cell: Cell) -> Arithmetic:
    """Return Σ exp(rival - cell): the inverse of the cell's softmax among them."""
    gaps = [Arithmetic((Term((rival,)), Term((cell,), -1))) for rival in rivals]
    return Arithmetic(tuple(Term((Call("exp", gap),)) for gap in gaps))
