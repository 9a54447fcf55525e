"""Define what an operation is, and the ones that have no operands.

Each class holds everything about its operation: its shape, its value, its gradient, the arithmetic
of one cell, and how it is written. Gradients are built from steps, so they are formulas too.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import Enum, auto
from fractions import Fraction
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.storage import Value
from gcntrace.errors import GcntraceError

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values
    from gcntrace.algebra.steps import Step


SUM, ENTRYWISE, PRODUCT, TIGHT = range(4)


class Reads(Enum):
    """One row of the result is made from these rows of an operand."""

    OWN = auto()
    NEIGHBOURS = auto()  # those that the operation's `links` name in that row
    ALL = auto()


class Operation:
    precedence: ClassVar[int] = TIGHT  # an operand that binds more loosely is put in brackets
    exact: bool = True  # exact operands give an exact result
    random: ClassVar[bool] = False  # the value differs each time
    linear: ClassVar[bool] = False  # in each operand on its own, once any gate is frozen
    activates: ClassVar[bool] = False  # a cell says little without the cell under it
    divides: ClassVar[bool] = False  # or takes roots, so that decimals hide what its numbers are
    mixes: bool = True  # reading other rows than its own counts as a hop
    is_recorded: ClassVar[bool] = False  # its numbers are a live model's, and have no arithmetic
    is_blind: ClassVar[bool] = False  # it is not known which rows it reads
    provenance: ClassVar[str] = ""  # how its cells are found, if all at once and by no arithmetic
    rationale: ClassVar[str] = ""  # for its terms, where they are not how it is computed

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        """Return the rows and columns: by default the operands', with single ones broadcast."""
        return _join_axes([x.rows for x in operands]), _join_axes([x.columns for x in operands])

    def value(self, *operands: Value) -> Value:
        raise NotImplementedError

    def gradient(self, step: Step, G: Step, index: int) -> Step | None:
        """Return ∂Loss/∂(operand `index`) from G = ∂Loss/∂step, or None if it is always 0."""
        raise NotImplementedError(f"{type(self).__name__} has no gradient")

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        """Return the arithmetic of the cell (i, j), in terms of the operands' cells."""
        raise NotImplementedError(f"{type(self).__name__} has no terms")

    def differences(self, step: Step, i: int, j: int, values: Values) -> list[Difference]:
        """Return the cell as a sum of differences, where that says more than its terms do."""
        return []

    def notation(self, *operands: Step) -> list[str | Step]:
        """Return the signs and the operands in the order in which they are written."""
        raise NotImplementedError

    def reads(self, step: Step) -> list[Reads]:
        """Return how each operand is read. ALL is never wrong, but stops pruning there."""
        return [Reads.ALL] * len(step.operands)

    def links(self, step: Step) -> Step | None:
        """Return the step whose non-zeros say who each row's neighbours are here."""
        return self.pattern(step)

    def pattern(self, step: Step) -> Step | None:
        """Return the matrix of 1s outside which the step is always 0, if it lives on edges.

        The gradient of such a step is computed on those edges alone, so it stays sparse too.
        """
        return None

    def is_like(self, other: Operation) -> bool:
        """Return whether it is the same function, with the same options."""
        return type(self) is type(other) and vars(self) == vars(other)


class Rowwise(Operation):
    """Row i of the result needs only row i of each operand."""

    def reads(self, step: Step) -> list[Reads]:
        return [Reads.ALL if x.rows is SINGLE else Reads.OWN for x in step.operands]


def _join_axes(axes: list[Axis]) -> Axis:
    real = [axis for axis in axes if axis is not SINGLE]
    if len({axis.size for axis in real}) > 1:
        raise ValueError(f"axes of sizes {[axis.size for axis in real]} do not fit")
    return real[0] if real else SINGLE


def cell(step: Step, i: int, j: int) -> Cell:
    """Return the cell that lands on (i, j) once a single row or column is broadcast."""
    return Cell(step, 0 if step.rows is SINGLE else i, 0 if step.columns is SINGLE else j)


def as_function(name: str, *arguments: str | Step) -> list[str | Step]:
    """Return the notation name(a, b, …)."""
    with_commas = [token for x in arguments for token in (x, ",")]
    return [f"{name}(", *with_commas[:-1], ")"]


class Input(Operation):
    """Stand for the matrix that is given under this name."""

    def __init__(self, name: str, rows: Axis, columns: Axis) -> None:
        self.name, self.rows, self.columns = name, rows, columns

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return self.rows, self.columns

    def read(self, inputs: Mapping[str, Value]) -> Value:
        return inputs[self.name]

    def notation(self, *operands: Step) -> list[str | Step]:
        return [self.name]


class Parameter(Input):
    """This input belongs to the model. Its step's role says whether it is learned."""

    def __init__(self, name: str, rows: Axis, columns: Axis, start: Value = None) -> None:
        super().__init__(name, rows, columns)
        self.start = start  # a number or a matrix, before training; None leaves it to --init


class Literal(Input):
    """This input was typed with the formula, and so holds its own numbers."""

    def __init__(self, numbers: Value, rows: Axis, columns: Axis) -> None:
        super().__init__("", rows, columns)
        self.numbers = numbers

    def read(self, inputs: Mapping[str, Value]) -> Value:
        return self.numbers


class Undefined(GcntraceError):
    """An operation has no value for these numbers. Whoever runs it adds where it was typed."""


class Constant(Operation):
    def __init__(self, number: float | Fraction, text: str = "") -> None:
        self.number, self.text = number, text or f"{float(number):.12g}"

    def value(self, *operands: Value) -> Value:
        return np.full((1, 1), float(self.number))

    def notation(self, *operands: Step) -> list[str | Step]:
        return [self.text]


class Cell(NamedTuple):
    step: Step
    row: int
    column: int


class Call(NamedTuple):
    """A function such as ReLU or 1/√ is applied. With no name it is a pair of brackets."""

    function: str
    argument: Arithmetic
    others: str = ""  # its further arguments, which are plain numbers


class Term(NamedTuple):
    factors: tuple[Cell | Call, ...]
    sign: int = 1


class Arithmetic(NamedTuple):
    """The terms are added up. `zeros` more terms were left out because they are 0."""

    terms: tuple[Term, ...]
    zeros: int = 0


class Difference(NamedTuple):
    """This stands for weight × (own - other), with no weight where it is 1."""

    weight: Cell | None
    own: Cell
    other: Cell


def times(*factors: Cell | Call) -> Arithmetic:
    return Arithmetic((Term(factors),))


def call(function: str, argument: Cell) -> Call:
    return Call(function, times(argument))
