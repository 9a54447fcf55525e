"""Operations that apply a function: activations, and those that normalise a graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations.arithmetic import (
    Operation,
    Total,
    line_sum,
    stretched,
    unstretched,
)
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array, Value
from gcntrace.algebra.terms import Arithmetic, Call, Cell, Term, call, times

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values


class Entrywise(Operation):
    """A function of each entry on its own. `of` must keep 0 at 0, or `value` must densify."""

    name: ClassVar[str]
    rowwise = True

    def of(self, x: Array) -> Array:
        raise NotImplementedError

    def value(self, *operands: Value) -> Value:
        return storage.entrywise(self.of, operands[0])

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(call(self.name, Cell(step.operands[0], i, j)))

    def notation(self, *operands: Step) -> list[str | Step]:
        return [f"{self.name}(", operands[0], ")"]


class Same(Entrywise):
    """No activation: the operand under a second name."""

    name = ""

    def of(self, x: Array) -> Array:
        return x

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G

    def notation(self, *operands: Step) -> list[str | Step]:
        return [operands[0]]


class Relu(Entrywise):
    name = "ReLU"

    def of(self, x: Array) -> Array:
        return np.asarray(np.maximum(x, 0))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G * step.operands[0].apply(Gate())


class Flat(Entrywise):
    """A function that only jumps, so its gradient is 0."""

    def gradient(self, step: Step, G: Step, index: int) -> None:
        return None


class Gate(Flat):
    """ReLU's slope: 1 where the entry is positive, else 0."""

    name = "positive"

    def of(self, x: Array) -> Array:
        return (x > 0).astype(x.dtype)


class Sigmoid(Entrywise):
    name = "sigmoid"
    exact = False

    def of(self, x: Array) -> Array:
        return np.asarray(np.exp(-np.logaddexp(0, -x)))

    def value(self, *operands: Value) -> Value:
        return self.of(storage.dense(operands[0]))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G * step * (1 - step)


class Tanh(Entrywise):
    name = "tanh"
    exact = False

    def of(self, x: Array) -> Array:
        return np.asarray(np.tanh(x))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G * (1 - step * step)


class Softmax(Operation):
    """Over each row (axis 1) or each column (axis 0)."""

    exact = False

    def __init__(self, axis: int = 1) -> None:
        self.axis = axis

    def value(self, *operands: Value) -> Value:
        powers = np.exp(_shifted(operands[0], self.axis))
        return powers / powers.sum(self.axis, keepdims=True)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return step * (G - (G * step).apply(Total(self.axis)))

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(Call("1/", _odds(step.operands[0], i, j, self.axis)))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["softmax(", operands[0], ")"]


class LogSoftmax(Softmax):
    def value(self, *operands: Value) -> Value:
        Z = _shifted(operands[0], self.axis)
        return Z - np.log(np.exp(Z).sum(self.axis, keepdims=True))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G - step.operands[0].apply(Softmax(self.axis)) * G.apply(Total(self.axis))

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        (Z,) = step.operands
        top = int(storage.row(values[Z], i).argmax()) if self.axis else j
        peak = int(storage.column(values[Z], j).argmax()) if not self.axis else i
        spread = Call("ln", _odds(Z, peak, top, self.axis))  # around the largest: exp stays small
        shift = (Term((Cell(Z, i, j),)), Term((Cell(Z, peak, top),), -1))
        return Arithmetic((*(shift if (peak, top) != (i, j) else ()), Term((spread,), -1)))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["logsoftmax(", operands[0], ")"]


def _shifted(Z: Value, axis: int) -> Array:
    Z = storage.dense(Z)
    # NumPy reduces along a short last axis slowly, so take the maximum of the transpose.
    top = np.ascontiguousarray(Z.T).max(0)[:, None] if axis else Z.max(0, keepdims=True)
    return np.asarray(Z - top)


def _odds(Z: Step, i: int, j: int, axis: int) -> Arithmetic:
    """Σₖ exp(Zₖ - Z[i,j]) over the cell's row or column: the inverse of its softmax."""
    rivals = [Cell(Z, i, k) if axis else Cell(Z, k, j) for k in range(Z.shape[axis])]
    gaps = [Arithmetic((Term((rival,)), Term((Cell(Z, i, j),), -1))) for rival in rivals]
    return Arithmetic(tuple(Term((Call("exp", gap),)) for gap in gaps))


ACTIVATIONS: dict[str, Operation] = {
    "relu": Relu(),
    "sigmoid": Sigmoid(),
    "tanh": Tanh(),
    "softmax": Softmax(),
    "log-softmax": LogSoftmax(),
    "none": Same(),
}


class Absolute(Entrywise):
    name = "abs"

    def of(self, x: Array) -> Array:
        return np.asarray(np.abs(x))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        (X,) = step.operands
        return G * (X.apply(Gate()) - (-1 * X).apply(Gate()))


class Nonzero(Flat):
    name = "nonzero"

    def of(self, x: Array) -> Array:
        return np.not_equal(x, 0).astype(x.dtype)


class Inverse(Entrywise):
    """1/x of each entry. Zeros stay, so on a diagonal matrix this is the matrix inverse."""

    name = "1/"

    def of(self, x: Array) -> Array:
        return np.asarray(storage.inverse(x, root=False))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return -1 * G * step * step

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        is_zero = values[step.operands[0]][i, j] == 0
        return Arithmetic(()) if is_zero else super().terms(step, i, j, values)


class InverseRoot(Inverse):
    name = "1/√"

    def of(self, x: Array) -> Array:
        return np.asarray(storage.inverse(x, root=True))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return -0.5 * G * step * step * step


class InverseLength(Operation):
    """1/√(rowsum(X ⊙ X)). It is one operation because the squares alone may leave float64."""

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return operands[0].rows, SINGLE

    def value(self, *operands: Value) -> Value:
        return storage.inverse_lengths(operands[0])

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return -1 * G * step * step * (step.operands[0] * step)

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        cells = line_sum(step.operands[0], 1, i, values)
        squares = tuple(Term(term.factors * 2) for term in cells.terms)
        return times(Call("1/√", Arithmetic(squares, cells.zeros))) if squares else Arithmetic(())

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["1/√(", "rowsum(", operands[0], "⊙", operands[0], ")", ")"]


class Degrees(Operation):
    """The diagonal matrix of a square matrix's row sums."""

    def value(self, *operands: Value) -> Value:
        return storage.diagonal(storage.total(operands[0], 1)[:, 0])

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return stretched(G.apply(DiagonalOf()), step.operands[0])

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return line_sum(step.operands[0], 1, i, values) if i == j else Arithmetic(())

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["diag(rowsum(", operands[0], "))"]


class DiagonalOf(Operation):
    """The diagonal of a square matrix, as a column."""

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return operands[0].rows, SINGLE

    def value(self, *operands: Value) -> Value:
        return operands[0].diagonal()[:, None]

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G.apply(Diagonal())

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(Cell(step.operands[0], i, i))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["diag(", operands[0], ")"]


class Diagonal(Operation):
    """The square matrix that has a column on its diagonal."""

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return operands[0].rows, operands[0].rows

    def value(self, *operands: Value) -> Value:
        return storage.diagonal(storage.dense(operands[0])[:, 0])

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G.apply(DiagonalOf())

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(Cell(step.operands[0], i, 0)) if i == j else Arithmetic(())

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["diag(", operands[0], ")"]


class Larger(Operation):
    """The larger of two matrices, entry by entry."""

    def value(self, *operands: Value) -> Value:
        return storage.maximum(*operands)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        A, B = step.operands
        second_wins = (B - A).apply(Gate())
        share = G * second_wins if index == 1 else G - G * second_wins
        return unstretched(share, step.operands[index])

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(Cell(max(step.operands, key=lambda operand: values[operand][i, j]), i, j))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["max(", operands[0], ",", operands[1], ")"]
