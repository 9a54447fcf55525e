"""The arithmetic of one cell, as data: a sum of signed products of other cells."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from gcntrace.algebra.steps import Step


class Cell(NamedTuple):
    step: Step
    row: int
    column: int


class Call(NamedTuple):
    """A function of one number, such as ReLU or 1/√. With no name it is a pair of brackets."""

    function: str
    argument: Arithmetic


class Term(NamedTuple):
    factors: tuple[Cell | Call, ...]
    sign: int = 1


class Arithmetic(NamedTuple):
    """The sum of the terms. `zeros` more terms were left out because they are 0."""

    terms: tuple[Term, ...]
    zeros: int = 0


class Difference(NamedTuple):
    """weight × (own - other), with no weight where it is 1."""

    weight: Cell | None
    own: Cell
    other: Cell


def times(*factors: Cell | Call) -> Arithmetic:
    return Arithmetic((Term(factors),))


def call(function: str, argument: Cell) -> Call:
    return Call(function, times(argument))
