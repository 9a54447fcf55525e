"""Why a cell holds its number: its arithmetic, in terms of the cells that are shown."""

from __future__ import annotations

from collections.abc import Iterator

from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations import Arithmetic, Call, Cell, Term
from gcntrace.algebra.operations.arithmetic import Transpose


def arithmetic(cell: Cell, values: Values) -> Arithmetic:
    """The cell in terms of cells that have a symbol, with zero products left out and counted."""
    step, i, j = cell
    return _expanded(step.operation.terms(step, i, j, values), values)


def _expanded(expression: Arithmetic, values: Values) -> Arithmetic:
    terms: list[Term] = []
    zeros = expression.zeros
    for term in expression.terms:
        factors, sign = [], term.sign
        for factor in (_opened(factor, values) for factor in term.factors):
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


def _opened(factor: Cell | Call, values: Values) -> Cell | Call:
    if isinstance(factor, Call):
        return Call(factor.function, _expanded(factor.argument, values))
    step = factor.step
    if step.key or not step.operands or (step.symbol and not isinstance(step.operation, Transpose)):
        return factor
    return Call("", arithmetic(factor, values))


def cells_in(expression: Arithmetic) -> Iterator[Cell]:
    for term in expression.terms:
        for factor in term.factors:
            yield from cells_in(factor.argument) if isinstance(factor, Call) else [factor]
