"""A filter whose weights the user gives: S = Σ hₖ Lᵏ X."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations.learning import Combination
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step, given
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.layers.laplacian.powers import Powers
from gcntrace.layers.scope import Scope
from gcntrace.system import limits

_FIX = "Give h0,h1,... as decimals with commas between, such as 1,-0.25."


@dataclass(frozen=True)
class Filter(Powers):
    """S = h₀ x⁽⁰⁾ + … + hₖ x⁽ᵏ⁾."""

    name = "filter"
    overflow_fix = "Give --filter fewer or smaller numbers, or use --normalized."

    def __call__(self, H: Step, at: Scope) -> Step:
        powers = Axis("power", self.k + 1)
        h = given("h", SINGLE, powers, title="Weight of each power", role=Role.COEFFICIENT)
        S = h.apply(Combination(), *self.powers(H, at, "x"))
        return at.tell(S.named("S", title="Combine the powers"))

    def describe(self) -> str:
        return f"a filter on {super().describe()}"

    def summary(self, classes: int) -> str:
        return f"S = Σ hₖ x⁽ᵏ⁾, {super().summary(classes)}"


def coefficients(typed: str | float | Iterable[float], k: int | None) -> list[float]:
    """The h of `--filter`, whose length leaves `-k` no choice.

    >>> coefficients("1, -0.25", None)
    [1.0, -0.25]
    """
    if isinstance(typed, str) or not isinstance(typed, Iterable):
        h = [_number(word.strip()) for word in str(typed).split(",")]
    else:
        h = [_number(str(item)) for item in typed]
    if not h:
        raise GcntraceError(f"--filter has no numbers. {_FIX}")
    limits.require("powers in --filter", len(h) - 1, limits.DEPTH, "Give fewer numbers.")
    if k is not None and k != len(h) - 1:
        raise GcntraceError(
            f"--filter has {counted(len(h), 'number')}, so K is {len(h) - 1}, not {k}. Drop -k."
        )
    return h


def _number(word: str) -> float:
    numerator, is_fraction, denominator = word.partition("/")
    try:
        number = float(numerator) / float(denominator) if is_fraction else float(word)
    except (ValueError, ZeroDivisionError):
        number = math.nan
    if not math.isfinite(number):
        what = f"{quoted(word)}, which is not a finite number" if word else "an empty place"
        raise GcntraceError(f"--filter has {what}. {_FIX}")
    return number
