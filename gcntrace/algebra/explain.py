"""Say why a cell holds its number: give its arithmetic, in terms of the cells that are shown."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gcntrace.algebra.axes import Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations import Arithmetic, Call, Cell, Term
from gcntrace.algebra.operations.arithmetic import Transpose
from gcntrace.algebra.steps import Step, named_operands
from gcntrace.algebra.storage import Value

_MOST_ZERO_TERMS = 2_000


def arithmetic(cell: Cell, values: Values) -> Arithmetic:
    """Return the cell in terms of cells that have a symbol. Zero products are only counted."""
    step, i, j = cell
    return _expand_terms(step.operation.terms(step, i, j, values), values)


def _expand_terms(expression: Arithmetic, values: Values) -> Arithmetic:
    """Return the expression with every factor expanded, and without needless brackets."""
    terms: list[Term] = []
    zeros = expression.zeros
    for term in expression.terms:
        factors, sign = [], term.sign
        for factor in (_expand_factor(factor, values) for factor in term.factors):
            if not (isinstance(factor, Call) and factor.function == ""):
                factors.append(factor)
            elif len(term.factors) == 1:  # brackets around a whole term say nothing
                zeros += factor.argument.zeros
                terms += [Term(t.factors, t.sign * sign) for t in factor.argument.terms]
            elif len(factor.argument.terms) == 1:  # nor do those around a single product
                factors += factor.argument.terms[0].factors
                sign *= factor.argument.terms[0].sign
            else:
                factors.append(factor)
        if factors:
            terms.append(Term(tuple(factors), sign))
    return Arithmetic(tuple(terms), zeros)


def _expand_factor(factor: Cell | Call, values: Values) -> Cell | Call:
    """Return a cell that is shown as it is, and any other as its own arithmetic in brackets."""
    if isinstance(factor, Call):
        return factor._replace(argument=_expand_terms(factor.argument, values))
    step = factor.step
    if step.key or not step.operands or (step.symbol and not isinstance(step.operation, Transpose)):
        return factor
    return Call("", arithmetic(factor, values))


def cells_in(expression: Arithmetic) -> Iterator[Cell]:
    for term in expression.terms:
        for factor in term.factors:
            yield from cells_in(factor.argument) if isinstance(factor, Call) else [factor]


class _TooManyTerms(Exception):
    pass


class _AnyNumbers(Values):
    """It keeps the graph's own matrices, and has 1s for all others, so that no term drops out."""

    def __init__(self, values: Values) -> None:
        self._values, self._room = values, _MOST_ZERO_TERMS

    def __getitem__(self, step: Step) -> Value:
        if step.is_relation:
            return self._values[step.pattern or step]
        self._room -= 1
        if self._room < 0 or max(step.shape) > _MOST_ZERO_TERMS:
            raise _TooManyTerms
        return np.broadcast_to(1.0, step.shape)


def zero_factors(cell: Cell, values: Values) -> list[Cell]:
    """Return the shown cells whose zeros leave this one without terms, unless they are too many."""
    try:
        found = list(dict.fromkeys(cells_in(arithmetic(cell, _AnyNumbers(values)))))
    except _TooManyTerms:
        return []
    step, i, j = cell
    if not found and step.is_node_by_node:  # the pair has no edge, in the matrices before it too
        found = [Cell(x, i, j) for x in named_operands(step) if x.is_node_by_node]
        found = [x for x in found if x.step.role not in (Role.DEGREES, Role.OTHER)]
    return [x for x in found if x.step.key and values[x.step][x.row, x.column] == 0]
