"""The operations that normalise a graph or a row: degrees, diagonals and lengths."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations.arithmetic import broadcast, line_sum
from gcntrace.algebra.operations.base import Operation, Rowwise
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Value
from gcntrace.algebra.terms import Arithmetic, Call, Cell, Term, times

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values


class Degrees(Operation):
    """The diagonal matrix of a square matrix's row sums."""

    def value(self, *operands: Value) -> Value:
        return storage.diagonal(storage.total(operands[0], 1)[:, 0])

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return broadcast(G.apply(DiagonalOf()), step.operands[0])

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return line_sum(step.operands[0], 1, i, values) if i == j else Arithmetic(())

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["diag(rowsum(", operands[0], "))"]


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


class InverseLength(Rowwise):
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
