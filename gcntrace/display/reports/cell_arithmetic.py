"""A cell's arithmetic written out, in symbols and in numbers."""

from __future__ import annotations

from collections.abc import Callable

from gcntrace.algebra.explain import arithmetic
from gcntrace.algebra.operations import Arithmetic, Call, Cell, Term
from gcntrace.display import notation
from gcntrace.display.reports.windows import Windows, name_of
from gcntrace.errors import counted

MOST_TERMS = 8
_MOST_SYMBOLS = 3
_LONGEST_EXACT = 160


def line(
    cell: Cell,
    windows: Windows,
    expression: Arithmetic | None = None,
    *,
    most_terms: int = MOST_TERMS,
) -> str:
    """Such as `Z[0,0] = ÂH[0,f0]×W[f0,0] + … = 0.2783×0.5 + … = 0.3358`."""
    sides = [name_of(cell)]
    if cell.step.is_given:
        return f"{sides[0]} = {windows.text(cell)}  (given)"
    expression = expression or arithmetic(cell, windows.trace.numbers)
    most = None if windows.view.full else most_terms
    if differences := _differences(cell, windows, most):
        return f"{sides[0]} = {differences} = {windows.text(cell)}"
    if 0 < len(expression.terms) <= _MOST_SYMBOLS:
        sides.append(
            _written(expression, lambda x: name_of(x) if x.step.symbol else windows.text(x), most)
        )
    sides += [_written(expression, windows.text, most), windows.text(cell), windows.decimal(cell)]
    zeros = f"  ({counted(expression.zeros, 'zero term')} left out)" if expression.zeros else ""
    return " = ".join(dict.fromkeys(sides)) + zeros


def exactly(cell: Cell, windows: Windows) -> str:
    """The cell's exact value, if it has one that says more than its decimal does."""
    surds = windows.trace.exact(cell.step, anywhere=True)
    if surds is None or cell.step.is_given:
        return ""
    exact = str(surds[cell.row, cell.column])
    is_news = exact != windows.text(cell) and len(exact) <= _LONGEST_EXACT
    return f"Exactly, {name_of(cell)} = {exact}" if is_news else ""


def _written(expression: Arithmetic, write: Callable[[Cell], str], most: int | None) -> str:
    def factor(x: Cell | Call, is_alone: bool) -> str:
        if isinstance(x, Call):
            return f"{x.function}({_written(x.argument, write, most)})"
        text = write(x)
        is_number = not x.step.symbol or not text.startswith(x.step.symbol)
        needs_brackets = is_number and not is_alone and (text[0] == "-" or " " in text)
        return f"({text})" if needs_brackets else text

    def term(x: Term) -> str:
        is_alone = len(x.factors) == 1 and len(expression.terms) == 1 and x.sign > 0
        return ("-" if x.sign < 0 else "") + "×".join(factor(one, is_alone) for one in x.factors)

    return _abridged([term(x) for x in expression.terms[:most]], len(expression.terms)) or "0"


def _abridged(shown: list[str], count: int) -> str:
    rest = f" + … ({count - len(shown)} more)" if count > len(shown) else ""
    return notation.joined(shown) + rest


def _differences(cell: Cell, windows: Windows, most: int | None) -> str:
    step, i, j = cell
    differences = step.operation.differences(step, i, j, windows.trace.numbers)
    terms = []
    for weight, own, other in differences[:most]:
        factor = f"{windows.text(weight)}×" if weight else ""
        theirs = windows.text(other)
        if theirs.startswith("-"):
            theirs = f"({theirs})"
        terms.append(f"{factor}({windows.text(own)} - {theirs})")
    return _abridged(terms, len(differences))
