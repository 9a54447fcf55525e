"""Compute exactly on sums of fractions times square roots, which is all that Â can produce."""

from __future__ import annotations

from fractions import Fraction
from functools import total_ordering
from math import gcd, isfinite, isqrt

TYPED_DIGITS = 12  # a float that needs more was computed, not typed, so it is already rounded
LARGEST_FACTORED = 10**10
MOST_ROOTS = 32
MOST_BITS = 1_000  # of a numerator or a denominator: about 300 digits


class NotExact(ArithmeticError):
    """The value has no exact form, or none that is worth its cost."""


@total_ordering
class Surd:
    """A surd is Σ coefficient × √radicand. Radicands are square-free, so equality is by parts.

    >>> str(Surd.of(0.05) + Surd.of(0.7) * Surd.of(6).inverse_root())
    '1/20 + 7/(10√6)'
    """

    __slots__ = ("parts",)

    def __init__(self, parts: dict[int, Fraction]) -> None:
        self.parts = {radicand: factor for radicand, factor in parts.items() if factor}
        if len(self.parts) > MOST_ROOTS:
            raise NotExact
        for factor in self.parts.values():
            if max(factor.numerator.bit_length(), factor.denominator.bit_length()) > MOST_BITS:
                raise NotExact

    @staticmethod
    def of(number: Surd | float) -> Surd:
        """Return the number as it was typed: 1/10 or 1/3, not the nearest binary fraction."""
        if isinstance(number, Surd):
            return number
        if not isfinite(number):
            raise NotExact
        if number == int(number) and abs(number) < 2**53:
            return Surd({1: Fraction(int(number))})
        text = f"{number:.{TYPED_DIGITS}g}"
        typed = Fraction(text if float(text) == number else Fraction(number).limit_denominator(999))
        if float(typed) != number:
            raise NotExact
        return Surd({1: typed})

    def __add__(self, other: Surd | float) -> Surd:
        parts = dict(self.parts)
        for radicand, factor in Surd.of(other).parts.items():
            parts[radicand] = parts.get(radicand, 0) + factor
        return Surd(parts)

    def __mul__(self, other: Surd | float) -> Surd:
        parts: dict[int, Fraction] = {}
        for r, a in self.parts.items():
            for s, b in Surd.of(other).parts.items():
                shared = gcd(r, s)
                radicand = r * s // shared**2
                parts[radicand] = parts.get(radicand, 0) + a * b * shared
        return Surd(parts)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Surd:
        return self * -1

    def __sub__(self, other: Surd | float) -> Surd:
        return self + -other

    def __abs__(self) -> Surd:
        return -self if self < 0 else self

    def __bool__(self) -> bool:
        return bool(self.parts)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Surd | int | float) and self.parts == Surd.of(other).parts

    def __lt__(self, other: Surd | float) -> bool:
        return (self - other)._close_fraction() < 0

    def __float__(self) -> float:
        return float(self._close_fraction())

    def _close_fraction(self) -> Fraction:
        # 60 digits for each root, so that terms which nearly cancel still give the right sign.
        roots = (c * Fraction(isqrt(r * 10**120), 10**60) for r, c in self.parts.items())
        return sum(roots, Fraction(0))

    def inverse(self) -> Surd:
        if len(self.parts) != 1:
            raise NotExact
        ((radicand, factor),) = self.parts.items()
        return Surd({radicand: 1 / (factor * radicand)})

    def inverse_root(self) -> Surd:
        if set(self.parts) != {1} or self.parts[1] < 0:
            raise NotExact
        top, bottom = self.parts[1].as_integer_ratio()
        whole, radicand = _split_square(top * bottom)  # 1/√(p/q) = √(pq)/p
        return Surd({radicand: Fraction(whole, top)})

    def __str__(self) -> str:
        """Write it as a textbook does: 1/√6, not √6/6."""
        text = ""
        for radicand, factor in sorted(self.parts.items()):
            if text:
                text += " - " if factor < 0 else " + "
            elif factor < 0:
                text = "-"
            text += _spell(abs(factor), radicand)
        return text or "0"

    def __repr__(self) -> str:
        return f"Surd({self})"


def _spell(factor: Fraction, radicand: int) -> str:
    if radicand == 1:
        return str(factor)
    root = f"√{radicand}"
    if gcd(factor.denominator, radicand) > 1:
        top, bottom = (factor * radicand).as_integer_ratio()
        return f"{top}/{root}" if bottom == 1 else f"{top}/({bottom}{root})"
    top, bottom = factor.as_integer_ratio()
    return (root if top == 1 else f"{top}{root}") + ("" if bottom == 1 else f"/{bottom}")


def _split_square(number: int) -> tuple[int, int]:
    """Return (a, b) with number = a²b and b square-free."""
    if number > LARGEST_FACTORED:
        raise NotExact
    whole, divisor = 1, 2
    while divisor**2 <= number:
        while number % divisor**2 == 0:
            whole, number = whole * divisor, number // divisor**2
        divisor += 1
    return whole, number
