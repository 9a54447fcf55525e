"""Add, multiply and transpose matrices, sum their rows or columns, and join or cut them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations import (
    ENTRYWISE,
    PRODUCT,
    SUM,
    Arithmetic,
    Cell,
    Operation,
    Reads,
    Rowwise,
    Term,
    as_function,
    cell,
    times,
)
from gcntrace.algebra.storage import Value

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values
    from gcntrace.algebra.steps import Step


def unbroadcast(G: Step, operand: Step) -> Step:
    """Sum G over the many uses of an operand that was broadcast."""
    if operand.rows is SINGLE and G.rows is not SINGLE:
        G = G.apply(Total(0))
    if operand.columns is SINGLE and G.columns is not SINGLE:
        G = G.apply(Total(1))
    return G


def broadcast(G: Step, like: Step) -> Step:
    """Repeat a single row or column to the shape of `like`, or only along its edges."""
    return like.pattern * G if like.pattern else 0 * like + G


def joint_pattern(steps: Sequence[Step]) -> Step | None:
    """Return the edges that any of the steps has, or None unless they all live on edges."""
    patterns = [step.pattern for step in steps if step.pattern]
    if len(patterns) < len(steps):
        return None
    joint, *others = dict.fromkeys(patterns)
    for other in others:
        joint = joint + other - joint * other
    return joint


class Product(Operation):
    precedence = PRODUCT
    linear = True

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        A, B = operands
        if A.columns.size != B.rows.size:
            raise ValueError(f"shapes {A.shape} and {B.shape} do not fit")
        return A.rows, B.columns

    def value(self, *operands: Value) -> Value:
        return storage.product(*operands)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        A, B = step.operands
        if index == 1:
            return A.T @ G
        if A.pattern:  # then only its edges have a gradient, and G Bᵀ would be dense
            from gcntrace.algebra.operations.edges import EdgeDot  # which is built on this file

            return A.pattern.apply(EdgeDot(), G, B)
        return G @ B.T

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        A, B = step.operands
        both = (storage.row(values[A], i) != 0) & (storage.column(values[B], j) != 0)
        terms = [Term((Cell(A, i, k), Cell(B, k, j))) for k in np.flatnonzero(both).tolist()]
        return Arithmetic(tuple(terms), len(both) - len(terms))

    def notation(self, *operands: Step) -> list[str | Step]:
        return [operands[0], "·", operands[1]]

    def reads(self, step: Step) -> list[Reads]:
        return [Reads.OWN, Reads.NEIGHBOURS if self.links(step) else Reads.ALL]

    def links(self, step: Step) -> Step | None:
        left = step.operands[0]
        return (left.pattern or left) if left.is_relation else None


class Sum(Rowwise):
    """Compute A + B, or A - B when the sign is -1."""

    precedence = SUM
    linear = True

    def __init__(self, sign: int) -> None:
        self.sign = sign

    def value(self, *operands: Value) -> Value:
        return storage.add(operands[0], operands[1], self.sign)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        G = unbroadcast(G, step.operands[index])
        return -1 * G if index == 1 and self.sign < 0 else G

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        A, B = step.operands
        return Arithmetic((Term((cell(A, i, j),)), Term((cell(B, i, j),), self.sign)))

    def notation(self, *operands: Step) -> list[str | Step]:
        A, B = operands
        if self.sign < 0 and isinstance(B.operation, Sum) and not B.key:
            return [A, "-", "(", B, ")"]
        return [A, "+" if self.sign > 0 else "-", B]

    def pattern(self, step: Step) -> Step | None:
        return joint_pattern(step.operands)


class Hadamard(Rowwise):
    """Multiply entry by entry."""

    precedence = ENTRYWISE
    linear = True

    def value(self, *operands: Value) -> Value:
        return storage.multiply(*operands)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        A, B = step.operands
        return unbroadcast(G * B, A) if index == 0 else unbroadcast(A * G, B)

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(*(cell(operand, i, j) for operand in step.operands))

    def notation(self, *operands: Step) -> list[str | Step]:
        A, B = operands
        return [A, "·" if A.is_number else "⊙", B]

    def pattern(self, step: Step) -> Step | None:
        A, B = step.operands
        return A.pattern or B.pattern


class Transpose(Operation):
    linear = True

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

    def pattern(self, step: Step) -> Step | None:
        edges = step.operands[0].pattern
        return edges.T if edges else None


class Total(Operation):
    """Sum down each column (axis 0) or along each row (axis 1)."""

    linear = True

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return (SINGLE, operands[0].columns) if self.axis == 0 else (operands[0].rows, SINGLE)

    def value(self, *operands: Value) -> Value:
        return storage.total(operands[0], self.axis)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return broadcast(G, step.operands[0])

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return line_sum(step.operands[0], self.axis, j if self.axis == 0 else i, values)

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["colsum(" if self.axis == 0 else "rowsum(", operands[0], ")"]

    def reads(self, step: Step) -> list[Reads]:
        return [Reads.OWN if self.axis == 1 else Reads.ALL]


def line_sum(X: Step, axis: int, position: int, values: Values) -> Arithmetic:
    """Return the terms of the sum down one column (axis 0) or along one row (axis 1)."""
    line = storage.row(values[X], position) if axis else storage.column(values[X], position)
    places = np.flatnonzero(line).tolist()
    cells = [Cell(X, position, k) if axis else Cell(X, k, position) for k in places]
    return Arithmetic(tuple(Term((one,)) for one in cells), len(line) - len(cells))


def largest_in_line(through: Cell, axis: int, values: Values) -> Cell:
    """Return the largest cell in this one's column (axis 0) or row (axis 1)."""
    X, i, j = through
    if axis == 0:
        return Cell(X, int(storage.column(values[X], j).argmax()), j)
    return Cell(X, i, int(storage.row(values[X], i).argmax()))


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
        return as_function("concat", *operands)


class Columns(Rowwise):
    """Take neighbouring columns, from position `start`."""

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
