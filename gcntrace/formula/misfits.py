"""Say which shapes do not fit, and what would.

Shapes are told by the steps' symbols. Advice is in the user's own words, since a symbol such as
W⁽⁰⁾ or T₂ would mean something else in the formula.
"""

from __future__ import annotations

import re

from gcntrace.algebra.steps import Step
from gcntrace.algebra.symbols import BAR, HAT, TILDE
from gcntrace.errors import by, counted
from gcntrace.formula import tree
from gcntrace.formula.messages import Place
from gcntrace.formula.naming import Part, strip_brackets
from gcntrace.formula.tokens import outermost, printed, tokens

_TRANSPOSE = re.compile(r"(\^T|\^\{T\}|ᵀ|\.T)$")
_NAME = rf"\w[{HAT}{TILDE}{BAR}′]?[0-9]*(_\w+)?"
_ONE_FACTOR = re.compile(rf"{_NAME}|([a-z_]{{3,}})?\(\)|\[\]")  # with its brackets emptied


def as_factor(place: Place) -> str:
    r"""Return what was typed here, without fonts, and in brackets unless it is one factor.

    >>> as_factor(Place(r"\mathbf{A} X + X", 8, 12)), as_factor(Place("A relu(A X)", 2, 11))
    ('(A X)', 'relu(A X)')
    """
    found = [x for x in tokens(place.formula)[:-1] if place.start <= x.place.start < place.end]
    while found[-1].kind in ("@", "*", "/", "("):  # which lead to the next factor
        found.pop()
    if found[0].kind == "{":  # one of a fraction's two parts
        found = found[1:-1]
    outside = printed([found[k] for k in outermost(found)]).replace(" )", ")")
    is_one = _ONE_FACTOR.fullmatch(_TRANSPOSE.sub("", outside))
    return printed(found) if is_one else f"({printed(found)})"


def as_argument(place: Place) -> str:
    return strip_brackets(as_factor(place))


def _as_factors(left: Part, right: Part) -> tuple[str, str]:
    if left.place.start >= right.place.start:  # as the terms of one Σ are
        return left.symbol, right.symbol
    # A number's place is its whole product, so the left side may reach over the right.
    before = left.place._replace(end=min(left.place.end, right.place.start))
    return as_factor(before), as_factor(right.place)


def _transposed(factor: str) -> str:
    return _TRANSPOSE.sub("", factor) if _TRANSPOSE.search(factor) else f"{factor}^T"


def shapes(left: Step, right: Step) -> str:
    return (
        f"shapes do not fit: {left.symbol} is {by(left.shape)} and {right.symbol} is "
        f"{by(right.shape)}"
    )


def product(left: Part, right: Part) -> str:
    A, B = left.step, right.step
    problem = (
        f"{shapes(A, B)}, but a product needs {counted(A.columns.size, 'row')} in {B.symbol}, one "
        f"for each column of {A.symbol}."
    )
    if left.has_diag or right.has_diag:
        return f"{problem} diag(…) is a column here. For the diagonal matrix, write diag(diag(…))."
    a, b = _as_factors(left, right)
    others = {
        f"diag({strip_brackets(a)}) {b}": A.shape == (B.rows.size, 1),
        f"{b} {a}": B.columns.size == A.rows.size,
        f"{_transposed(a)} {b}": A.rows.size == B.rows.size,
        f"{a} {_transposed(b)}": A.columns.size == B.columns.size,
        f"{a} * {b} (entry by entry)": A.shape == B.shape,
    }
    fitting = " or ".join(text for text, fits in others.items() if fits)
    return f"{problem} {fitting} would fit." if fitting else problem


def entrywise(left: Part, sign: str, right: Part, *, has_weights: bool) -> str:
    A, B, (a, b), fix = left.step, right.step, _as_factors(left, right), ""
    if sign == "*" and A.columns.size == B.rows.size:
        fix = f" The matrix product, {a} {b}, would fit."
    elif A.shape == B.shape[::-1]:
        turned = f"max({a}, {_transposed(b)})" if sign == "max" else f"{a} {sign} {_transposed(b)}"
        fix = f" {turned} would fit."
    elif A.rows.size == B.rows.size and has_weights:
        fix = " --dims sets the columns of the weights: choose widths that make the two equal."
    return f"{shapes(A, B)}, but {sign} goes entry by entry, so it needs equal shapes.{fix}"


def not_square(power: tree.Power, base: Step) -> str:
    problem = f"{base.symbol} is {by(base.shape)}, but only a square matrix has powers."
    return problem + _of_each_entry(power)


def not_diagonal(power: tree.Power, base: Step) -> str:
    return (
        "only a diagonal matrix, such as D, takes a power that is not a whole number. If "
        f"{base.symbol} is diagonal, write diag(diag({as_argument(power.base.place)})) for it."
        + _of_each_entry(power)
    )


def _of_each_entry(power: tree.Power) -> str:
    base = as_factor(power.base.place)
    if power.exponent == 2:
        return f" To square each entry, write {base} * {base}."
    if power.exponent == 0.5:
        return f" For the root of each entry, write sqrt({strip_brackets(base)})."
    return ""
