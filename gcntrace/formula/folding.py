"""Build a tree's nodes, and do the arithmetic on plain numbers at once."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

from gcntrace.formula import tree
from gcntrace.formula.messages import Place
from gcntrace.formula.tree import Link, Node, Number
from gcntrace.formula.vocabulary import ONES
from gcntrace.system import limits

_MOST_BITS = 1000  # of a number's numerator or denominator: float64 ends at 1024
_OF_NUMBERS: dict[str, Callable[..., Fraction | float]] = {
    "abs": abs,
    "exp": math.exp,
    "log": math.log,
    "max": max,
}


def number(place: Place, value: Fraction | float, parts: Sequence[Link] = ()) -> Number:
    if isinstance(value, int):
        value = Fraction(value)
    if isinstance(value, Fraction):
        is_in_range = max(x.bit_length() for x in value.as_integer_ratio()) <= _MOST_BITS
    else:
        is_in_range = math.isfinite(value)
    if not is_in_range:
        raise place.error("this number has too many digits. Keep it between 1e-300 and 1e300.")
    return Number(place, value, any(_is_ones(x.node) for x in parts))


def typed(place: Place, value: float) -> Number:
    """Return a float as the fraction that was typed for it."""
    small = Fraction(value).limit_denominator(1000)
    return number(place, small if float(small) == value else Fraction(repr(value)))


def _is_ones(node: Node) -> bool:
    return isinstance(node, Number) and node.is_ones


def as_matrix(node: Node) -> Node:
    """Return a multiple of the ones as the column that it is, and any other node as it is."""
    if not (isinstance(node, Number) and node.is_ones):
        return node
    ones, factor = tree.Given(node.place, ONES), replace(node, is_ones=False)
    return ones if node.value == 1 else product([Link("@", factor), Link("@", ones)])


def _span(links: Sequence[Link]) -> Place:
    return links[0].node.place.to(links[-1].node.place)


def total(links: Sequence[Link]) -> Node:
    if len(links) == 1:
        return links[0].node
    numbers = [x.value if sign == "+" else -x.value for sign, x in links if type(x) is Number]
    if len(numbers) == len(links):
        return number(_span(links), sum(numbers), links)
    return tree.Sum(_span(links), tuple(links))


def product(links: Sequence[Link]) -> Node:
    if len(links) == 1:
        return links[0].node
    place = _span(links)
    if not all(isinstance(x.node, Number) for x in links):  # where ones multiply, they have a shape
        following = [*(x.sign for x in links[1:]), ""]
        links = [
            Link(x.sign, as_matrix(x.node)) if (x.sign == "@" and after in "@") else x
            for x, after in zip(links, following, strict=True)
        ]
    numbers = [_reciprocal(x) if sign == "/" else x.value for sign, x in links if type(x) is Number]
    matrices = [link for link in links if not isinstance(link.node, Number)]
    if not matrices:
        return number(place, math.prod(numbers), links)
    factor = [Link("@", number(place, math.prod(numbers)))]
    if matrices[0].sign == "/":
        return tree.Product(place, (*factor, *matrices))
    matrices[0] = Link("@", matrices[0].node)
    # It is all one where the numbers stand, so 1/2 A and A/2 are the same.
    return tree.Product(place, (*(factor if numbers else ()), *matrices))


def _reciprocal(node: Number) -> Fraction | float:
    if not node.value:
        raise node.place.error("this divides by 0.")
    return 1 / node.value


def transposed(place: Place, base: Node, *, may_be_power: bool) -> Node:
    base = as_matrix(base)
    return base if isinstance(base, Number) else tree.Transposed(place, base, may_be_power)


def power(place: Place, base: Node, exponent: Node) -> Node:
    if not isinstance(exponent, Number):
        raise exponent.place.error("an exponent must be a number. For e^X, write exp(X).")
    if not -limits.FORMULA_POWER <= exponent.value <= limits.FORMULA_POWER:
        raise exponent.place.error(f"a power is limited to {limits.FORMULA_POWER}.")
    if not isinstance(base, Number):
        return tree.Power(place, base, exponent.value)
    if base.value < 0 and exponent.value % 1:
        raise place.error("a negative number has no root.")
    if not base.value and exponent.value < 0:
        raise place.error("this divides by 0.")
    return _evaluated(place, pow, base.value, exponent.value)


def call(place: Place, function: str, arguments: Sequence[Node]) -> Node:
    numbers = [x for x in map(as_matrix, arguments) if isinstance(x, Number)]
    if function == "inv" or (function == "sqrt" and numbers):
        exponent = Fraction(-1) if function == "inv" else Fraction(1, 2)
        return power(place, arguments[0], Number(place, exponent))
    if function in _OF_NUMBERS and len(numbers) == len(arguments):
        values = [x.value for x in numbers]
        return _evaluated(place, _OF_NUMBERS[function], *values * (1 + (function == "max")))
    if numbers and function != "max":
        raise numbers[0].place.error(f"{function} takes a matrix, but this is a number.")
    return tree.Call(place, function, tuple(map(as_matrix, arguments)))


def _evaluated(
    place: Place, function: Callable[..., Fraction | float], *values: Fraction | float
) -> Number:
    try:
        result = function(*values)
    except (OverflowError, ValueError):
        raise place.error("this is undefined, or too large to compute.") from None
    is_short = isinstance(result, float) and float(f"{result:.9g}") == result  # as √4 is
    return number(place, Fraction(f"{result:.9g}") if is_short else result)
