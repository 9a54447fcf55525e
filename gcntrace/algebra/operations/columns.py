"""Matrices side by side, and taking them apart again."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.operations.base import Rowwise
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Value
from gcntrace.algebra.terms import Arithmetic, Cell, times

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values


class Concat(Rowwise):
    linear = True

    def __init__(self, columns: Axis) -> None:
        self.columns = columns

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return operands[0].rows, self.columns

    def value(self, *operands: Value) -> Value:
        return storage.side_by_side(operands)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        start = sum(x.columns.size for x in step.operands[:index])
        return G.apply(Columns(start, step.operands[index].columns))

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        for operand in step.operands:
            if j < operand.columns.size:
                break
            j -= operand.columns.size
        return times(Cell(operand, i, j))

    def notation(self, *operands: Step) -> list[str | Step]:
        tokens: list[str | Step] = ["concat("]
        for operand in operands:
            tokens += [operand, ","]
        return [*tokens[:-1], ")"]


class Columns(Rowwise):
    """Neighbouring columns, from position `start`."""

    linear = True

    def __init__(self, start: int, columns: Axis) -> None:
        self.start, self.stop, self.columns = start, start + columns.size, columns

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return operands[0].rows, self.columns

    def value(self, *operands: Value) -> Value:
        return storage.take(operands[0], columns=range(self.start, self.stop))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        (whole,) = step.operands
        before = whole.apply(Columns(0, Axis("column", self.start)))
        after = whole.apply(Columns(self.stop, Axis("column", whole.columns.size - self.stop)))
        return (0 * before).apply(Concat(whole.columns), G, 0 * after)

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(Cell(step.operands[0], i, self.start + j))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["columns(", operands[0], ",", f"{self.start} to {self.stop - 1}", ")"]
