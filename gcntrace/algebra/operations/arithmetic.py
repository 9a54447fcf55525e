"""What an operation is, and the ones that Python's operators build.

Each class holds everything about its operation: its shape, its value, its gradient, the arithmetic
of one cell, and how it is written. Gradients are built from steps, so they are formulas too.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.storage import Value
from gcntrace.algebra.terms import Arithmetic, Cell, Term, times

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values
    from gcntrace.algebra.steps import Step

SUM, ENTRYWISE, PRODUCT, TIGHT = range(4)


class Operation:
    binding: ClassVar[int] = TIGHT  # an operand that binds more loosely is put in brackets
    rowwise: ClassVar[bool] = False  # row i of the result needs only row i of each operand
    exact: ClassVar[bool] = True  # exact operands give an exact result
    random: ClassVar[bool] = False  # the value differs each time

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        """By default the operands' common axes, with any single row or column stretched."""
        return _common([x.rows for x in operands]), _common([x.columns for x in operands])

    def value(self, *operands: Value) -> Value:
        raise NotImplementedError

    def gradient(self, step: Step, G: Step, index: int) -> Step | None:
        """∂Loss/∂(operand `index`), given G = ∂Loss/∂step. None where that is 0 everywhere."""
        raise NotImplementedError(f"{type(self).__name__} has no gradient")

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        raise NotImplementedError

    def notation(self, *operands: Step) -> list[str | Step]:
        raise NotImplementedError


def _common(axes: list[Axis]) -> Axis:
    real = [axis for axis in axes if axis is not SINGLE]
    if len({axis.size for axis in real}) > 1:
        raise ValueError(f"axes of sizes {[axis.size for axis in real]} do not fit")
    return real[0] if real else SINGLE


def cell(step: Step, i: int, j: int) -> Cell:
    """The cell that lands on (i, j) once a single row or column is stretched."""
    return Cell(step, 0 if step.rows is SINGLE else i, 0 if step.columns is SINGLE else j)


def unstretched(G: Step, operand: Step) -> Step:
    """A stretched operand was used many times, so its gradient is the sum over those uses."""
    if operand.rows is SINGLE and G.rows is not SINGLE:
        G = G.apply(Total(0))
    if operand.columns is SINGLE and G.columns is not SINGLE:
        G = G.apply(Total(1))
    return G


def stretched(G: Step, like: Step) -> Step:
    """A single row or column, repeated to the shape of `like`."""
    return 0 * like + G


class Input(Operation):
    """A matrix that is given, under this name."""

    def __init__(self, name: str, rows: Axis, columns: Axis) -> None:
        self.name, self.rows, self.columns = name, rows, columns

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return self.rows, self.columns

    def notation(self, *operands: Step) -> list[str | Step]:
        return [self.name]


class Constant(Operation):
    def __init__(self, number: float, text: str = "") -> None:
        self.number, self.text = number, text or f"{number:.12g}"

    def value(self, *operands: Value) -> Value:
        return np.full((1, 1), float(self.number))

    def notation(self, *operands: Step) -> list[str | Step]:
        return [self.text]


class Product(Operation):
    binding = PRODUCT

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        A, B = operands
        if A.columns.size != B.rows.size:
            raise ValueError(f"shapes {A.shape} and {B.shape} do not fit")
        return A.rows, B.columns

    def value(self, *operands: Value) -> Value:
        return storage.product(*operands)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        A, B = step.operands
        return G @ B.T if index == 0 else A.T @ G

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        A, B = step.operands
        both = (storage.row(values[A], i) != 0) & (storage.column(values[B], j) != 0)
        terms = [Term((Cell(A, i, k), Cell(B, k, j))) for k in np.flatnonzero(both).tolist()]
        return Arithmetic(tuple(terms), len(both) - len(terms))

    def notation(self, *operands: Step) -> list[str | Step]:
        return [operands[0], "·", operands[1]]


class Sum(Operation):
    """A + B, or A - B when the sign is -1."""

    binding = SUM
    rowwise = True

    def __init__(self, sign: int) -> None:
        self.sign = sign

    def value(self, *operands: Value) -> Value:
        return storage.add(operands[0], operands[1], self.sign)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        G = unstretched(G, step.operands[index])
        return -1 * G if index == 1 and self.sign < 0 else G

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        A, B = step.operands
        return Arithmetic((Term((cell(A, i, j),)), Term((cell(B, i, j),), self.sign)))

    def notation(self, *operands: Step) -> list[str | Step]:
        A, B = operands
        if self.sign < 0 and isinstance(B.operation, Sum) and not B.key:
            return [A, "-", "(", B, ")"]
        return [A, "+" if self.sign > 0 else "-", B]


class Hadamard(Operation):
    """The product entry by entry."""

    binding = ENTRYWISE
    rowwise = True

    def value(self, *operands: Value) -> Value:
        return storage.multiply(*operands)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        A, B = step.operands
        return unstretched(G * B, A) if index == 0 else unstretched(A * G, B)

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(*(cell(operand, i, j) for operand in step.operands))

    def notation(self, *operands: Step) -> list[str | Step]:
        A, B = operands
        return [A, "·" if A.is_number else "⊙", B]


class Transpose(Operation):
    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return operands[0].columns, operands[0].rows

    def value(self, *operands: Value) -> Value:
        return operands[0].T

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G.T

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(Cell(step.operands[0], j, i))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["(", operands[0], ")ᵀ"]


class Total(Operation):
    """The sum down each column (axis 0) or along each row (axis 1)."""

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return (SINGLE, operands[0].columns) if self.axis == 0 else (operands[0].rows, SINGLE)

    def value(self, *operands: Value) -> Value:
        return storage.total(operands[0], self.axis)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return stretched(G, step.operands[0])

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return line_sum(step.operands[0], self.axis, j if self.axis == 0 else i, values)

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["colsum(" if self.axis == 0 else "rowsum(", operands[0], ")"]


def line_sum(X: Step, axis: int, position: int, values: Values) -> Arithmetic:
    """The terms of the sum down one column (axis 0) or along one row (axis 1)."""
    line = (storage.row if axis else storage.column)(values[X], position)
    places = np.flatnonzero(line).tolist()
    cells = [Cell(X, position, k) if axis else Cell(X, k, position) for k in places]
    return Arithmetic(tuple(Term((one,)) for one in cells), len(line) - len(cells))
