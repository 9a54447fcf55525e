"""The operations that only a typed formula has: quotients, powers, maxima, norms and inverses."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.exact import NotExact
from gcntrace.algebra.operations import (
    PRODUCT,
    Arithmetic,
    Call,
    Cell,
    Operation,
    Reads,
    Rowwise,
    Term,
    Undefined,
    call,
    cell,
    times,
)
from gcntrace.algebra.operations.arithmetic import Total, largest_in_line, unbroadcast
from gcntrace.algebra.operations.entrywise import (
    Diagonal,
    DiagonalOf,
    Entrywise,
    Gate,
    Inverse,
    InverseRoot,
)
from gcntrace.algebra.steps import Step, constant
from gcntrace.algebra.storage import Array, Value

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values

_EXACT_ROWS = 24  # of an inverse in fractions, whose digits grow with each row
_SINGULAR = 1e12  # a condition number that leaves fewer than four good digits


class Quotient(Rowwise):
    """Divide entry by entry. 0/0 is 0, so that a row without edges stays empty."""

    precedence = PRODUCT
    divides = True

    def value(self, *operands: Value) -> Value:
        a, b = operands
        divided = storage.multiply(a, storage.nonzero(b))
        repeats = np.prod(divided.shape) // np.prod(a.shape)
        if storage.count_nonzero(divided) < repeats * storage.count_nonzero(a):
            raise Undefined(
                "this divides by 0, since / goes entry by entry. To invert a matrix, write a "
                "power, as in D^-1 A, D^-1/2 or (I + L)^-1."
            )
        return storage.multiply(a, storage.inverse(b, root=False))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        share = G * step.operands[1].apply(Inverse())
        return unbroadcast(-1 * share * step if index else share, step.operands[index])

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        top, bottom = (cell(operand, i, j) for operand in step.operands)
        is_zero = values[bottom.step][bottom.row, bottom.column] == 0
        return Arithmetic(()) if is_zero else times(top, call("1/", bottom))

    def notation(self, *operands: Step) -> list[str | Step]:
        return [operands[0], "/", operands[1]]

    def pattern(self, step: Step) -> Step | None:
        return step.operands[0].pattern


class Exp(Entrywise):
    name = "exp"
    exact = keeps_zero = False

    def of(self, x: Array) -> Array:
        return np.asarray(np.exp(x))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G * step


class Log(Entrywise):
    name = "ln"
    exact = keeps_zero = False

    def of(self, x: Array) -> Array:
        if (x <= 0).any():
            raise Undefined(
                f"this contains {x.min():g}, and only positive numbers have a logarithm."
            )
        return np.asarray(np.log(x))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G * step.operands[0].apply(Inverse())


class Root(Entrywise):
    """Raise each entry to a power that is no whole number. Zeros stay, as on a diagonal."""

    divides = True

    def __init__(self, exponent: Fraction | float) -> None:
        self.exponent, self.exact = exponent, exponent == 0.5
        self.name, self.others = ("√", "") if self.exact else ("pow", f"{float(exponent):.12g}")

    def of(self, x: Array) -> Array:
        if storage.is_exact(x):
            return np.asarray(x * storage.inverse(x, root=True))
        _require_root(x)
        return np.asarray(np.power(x, float(self.exponent), out=np.zeros_like(x), where=x != 0))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return float(self.exponent) * G * step * step.operands[0].apply(Inverse())

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        if values[step.operands[0]][i, j] == 0:
            return Arithmetic(())
        return super().terms(step, i, j, values)


class CheckedInverseRoot(InverseRoot):
    def of(self, x: Array) -> Array:
        if not storage.is_exact(x):
            _require_root(x)
        return super().of(x)


def _require_root(x: Array) -> None:
    if (x < 0).any():
        raise Undefined(f"this contains {x.min():g}, and a negative number has no root.")


class Largest(Operation):
    """Take the largest down each column (axis 0) or along each row (axis 1)."""

    def __init__(self, axis: int) -> None:
        self.axis = axis

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return Total(self.axis).axes(*operands)

    def value(self, *operands: Value) -> Value:
        shape = (1, -1) if self.axis == 0 else (-1, 1)
        return storage.dense(operands[0].max(axis=self.axis).reshape(shape))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        wins = 1 - (step - step.operands[0]).apply(Gate())
        return G * wins * wins.apply(Total(self.axis)).apply(Inverse())  # shared among ties

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(largest_in_line(Cell(step.operands[0], i, j), self.axis, values))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["colmax(" if self.axis == 0 else "rowmax(", operands[0], ")"]

    def reads(self, step: Step) -> list[Reads]:
        return Total(self.axis).reads(step)


class Trace(Operation):
    linear = True

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return SINGLE, SINGLE

    def value(self, *operands: Value) -> Value:
        return storage.total(operands[0].diagonal(), None)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return (0 * step.operands[0].apply(DiagonalOf()) + G).apply(Diagonal())

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        (M,) = step.operands
        places = np.flatnonzero(values[M].diagonal()).tolist()
        return Arithmetic(tuple(Term((Cell(M, k, k),)) for k in places), M.shape[0] - len(places))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["trace(", operands[0], ")"]


class Norm(Operation):
    """Compute the Frobenius norm: the root of the sum of all squares."""

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return SINGLE, SINGLE

    def value(self, *operands: Value) -> Value:
        numbers = storage.stored(operands[0]).reshape(1, -1)
        if not numbers.size:
            return np.zeros((1, 1))
        return storage.inverse(storage.inverse_lengths(numbers), root=False)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return G * step.apply(Inverse()) * step.operands[0]

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        (X,) = step.operands
        cells = [Cell(X, *place) for place in storage.nonzero_places(values[X])]
        zeros = X.rows.size * X.columns.size - len(cells)
        return times(Call("√", Arithmetic(tuple(Term((x, x)) for x in cells), zeros)))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["norm(", operands[0], ")"]


class MatrixInverse(Operation):
    divides = True
    rationale = "The inverse is solved for all at once. This line is one equation of M M^-1 = I."

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return operands[0].columns, operands[0].rows

    def value(self, *operands: Value) -> Value:
        M = storage.dense(operands[0])
        if storage.is_exact(M):
            return _eliminate(M)
        try:
            Y = np.linalg.inv(M)
        except np.linalg.LinAlgError:
            Y = np.full_like(M, np.inf)
        # Skeel's condition number, which rows of very different sizes do not raise.
        if not (np.abs(Y) @ np.abs(M).sum(1)).max() < _SINGULAR:
            raise Undefined("this matrix is singular, or nearly so, and has no inverse.")
        return Y

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return -1 * (step.T @ G @ step.T)

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        """Solve one equation of M Y = I for this cell, by the rest of its column."""
        (M,) = step.operands
        column = storage.column(values[M], i)
        r = i if column[i] else int(np.abs(column).argmax())
        others = [k for k in np.flatnonzero(storage.row(values[M], r)).tolist() if k != i]
        terms = [Term((Cell(constant(int(r == j)), 0, 0),))]
        terms += [Term((Cell(M, r, k), Cell(step, k, j)), -1) for k in others]
        return times(Call("", Arithmetic(tuple(terms))), call("1/", Cell(M, r, i)))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["inv(", operands[0], ")"]


def _eliminate(M: Array) -> Array:
    """Invert a matrix of exact numbers, by Gauss and Jordan's method."""
    size = len(M)
    if size > _EXACT_ROWS:
        raise NotExact
    rows = np.hstack([M, storage.exact(np.eye(size))])
    for k in range(size):
        pivot = next((i for i in range(k, size) if len(rows[i, k].parts) == 1), None)
        if pivot is None:
            raise NotExact
        rows[[k, pivot]] = rows[[pivot, k]]
        rows[k] = rows[k] * rows[k, k].inverse()
        for i in np.flatnonzero(rows[:, k]):
            if i != k:
                rows[i] = rows[i] - rows[k] * rows[i, k]
    return rows[:, size:]
