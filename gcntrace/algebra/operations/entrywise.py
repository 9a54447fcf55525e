"""Apply a function to each entry, or pass between a diagonal and its matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations import (
    Arithmetic,
    Call,
    Cell,
    Operation,
    Rowwise,
    Term,
    cell,
    times,
)
from gcntrace.algebra.operations.arithmetic import broadcast, joint_pattern, line_sum, unbroadcast
from gcntrace.algebra.steps import Step, constant
from gcntrace.algebra.storage import Array, Value

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values


class Entrywise(Rowwise):
    """Apply the function `of` to each entry on its own."""

    name: str
    others = ""  # its further arguments, which are plain numbers
    keeps_zero: ClassVar[bool] = True  # `of` takes 0 to 0, so a sparse matrix stays sparse

    def of(self, x: Array) -> Array:
        raise NotImplementedError

    def value(self, *operands: Value) -> Value:
        (x,) = operands
        return storage.entrywise(self.of, x if self.keeps_zero else storage.dense(x))

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(Call(self.name, times(Cell(step.operands[0], i, j)), self.others))

    def notation(self, *operands: Step) -> list[str | Step]:
        others = [",", self.others] if self.others else []
        return [f"{self.name}(", operands[0], *others, ")"]

    def pattern(self, step: Step) -> Step | None:
        return step.operands[0].pattern if self.keeps_zero else None


def ones(step: Step) -> Step:
    """Return the 1 in a derivative such as 1 - tanh². A step on edges has it on those alone."""
    return step.pattern or constant(1)


class Same(Entrywise):
    """Give the operand a second name."""

    name = ""
    linear = True

    def of(self, x: Array) -> Array:
        return x

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G

    def notation(self, *operands: Step) -> list[str | Step]:
        return [operands[0]]


class Flat(Entrywise):
    """The function only jumps, so its gradient is 0."""

    def gradient(self, step: Step, G: Step, index: int) -> None:
        return None


class Gate(Flat):
    """Compute ReLU's derivative: 1 where the entry is positive, else 0."""

    name = "positive"

    def of(self, x: Array) -> Array:
        return (x > 0).astype(x.dtype)


class Absolute(Entrywise):
    name = "abs"

    def of(self, x: Array) -> Array:
        return np.asarray(np.abs(x))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        (X,) = step.operands
        return G * (X.apply(Gate()) - (-1 * X).apply(Gate()))


class Soften(Entrywise):
    """Compute ln(1 + x), mirrored below 0. It brings counts of any size near each other."""

    name = "log1p"
    exact = False

    def of(self, x: Array) -> Array:
        return np.asarray(np.sign(x) * np.log1p(np.abs(x)))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G * (ones(step) + step.operands[0].apply(Absolute())).apply(Inverse())


class Bell(Entrywise):
    """Compute exp(-x²/2), which is 1 at 0 and fades to either side."""

    name = "bell"
    exact = keeps_zero = False

    def of(self, x: Array) -> Array:
        return np.asarray(np.exp(-x * x / 2))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return -1 * G * step * step.operands[0]


class Nonzero(Flat):
    name = "nonzero"

    def value(self, *operands: Value) -> Value:
        return storage.nonzero(operands[0])


class Inverse(Entrywise):
    """Compute 1/x of each entry. Zeros stay, so a diagonal matrix gets its inverse."""

    name = "1/"
    divides = True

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


class Larger(Rowwise):
    """Take the larger of two matrices, entry by entry."""

    def value(self, *operands: Value) -> Value:
        return storage.maximum(*operands)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        A, B = step.operands
        second_wins = (B - A).apply(Gate())
        share = G * second_wins if index == 1 else G - G * second_wins
        return unbroadcast(share, step.operands[index])

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        rivals = [cell(operand, i, j) for operand in step.operands]
        return times(max(rivals, key=lambda x: values[x.step][x.row, x.column]))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["max(", operands[0], ",", operands[1], ")"]

    def pattern(self, step: Step) -> Step | None:
        return joint_pattern(step.operands)


class Degrees(Operation):
    """Put a square matrix's row sums on a diagonal."""

    def value(self, *operands: Value) -> Value:
        return storage.diagonal(storage.total(operands[0], 1)[:, 0])

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return broadcast(G.apply(DiagonalOf()), step.operands[0])

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return line_sum(step.operands[0], 1, i, values) if i == j else Arithmetic(())

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["diag(rowsum(", operands[0], "))"]


class Diagonal(Operation):
    """Put a column on the diagonal of a square matrix."""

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


class DiagonalOf(Operation):
    """Take the diagonal of a square matrix, as a column."""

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


class InverseLength(Rowwise):
    """Compute 1/√(rowsum(X ⊙ X)) in one operation, as the squares alone may leave float64."""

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
