"""Point at a place in a formula, and say what would fit there."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from gcntrace.algebra.steps import Step
from gcntrace.errors import GcntraceError, by, clipped, counted, nearest, quoted
from gcntrace.formula.vocabulary import DERIVED, GRAPH, PARAMETER

_CONTEXT = 30  # characters on each side of the place

ONES = "a vector of ones multiplies only from the right, as in A 1. For 1ᵀ X, write colsum(X)."


class Place(NamedTuple):
    formula: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return _compose(self.formula[self.start : self.end])

    def to(self, last: Place) -> Place:
        return self._replace(end=last.end)

    @property
    def pointer(self) -> str:
        """Return the words that point at this place.

        >>> Place("X A W", 2, 3).pointer
        '--formula, character 3 of "X >>A<< W"'
        """
        before, after = _compose(self.formula[: self.start]), _compose(self.formula[self.end :])
        lead = before if len(before) <= _CONTEXT else "…" + before[-_CONTEXT:]
        marked = f"{lead}>>{clipped(self.text)}<<{clipped(after, _CONTEXT)}"
        return f'--formula, character {len(before) + 1} of "{marked}"'

    def error(self, problem: str) -> GcntraceError:
        return GcntraceError(f"{self.pointer}: {problem}")


def _compose(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def unknown_name(word: str, known: Sequence[str]) -> str:
    if word[0] in "WVBU":
        hint = "Weights are W and V, or W0, W1, …, and the bias is b."
    else:
        hint = nearest(word, known)
    return f"there is no name {quoted(word)}. {hint} To give a name, start with NAME = …;"


def two_spellings(name: str, first: Place, second: Place) -> str:
    other = "Two weights are W and V, or W0, W1, …"
    if not PARAMETER.fullmatch(name):
        other = "A layer sees only its own input H, and X; give any other step a name of its own."
    return (
        f"{first.text} and {second.text} would share the one matrix {name}. If that is meant, "
        f"write it the same way twice. {other}"
    )


def out_of_date(name: str, source: str) -> str:
    define = f", or define {name} after it: {name} = {DERIVED[name][0]};" if name in GRAPH else "."
    return (
        f"{name} comes from {source} as it was given, but the formula has replaced {source}. "
        f"Give the new {source} another name{define}"
    )


def two_diagonals(diagonal: Step, other: Step) -> str:
    return (
        f"beside {other.symbol}, the diag in {diagonal.symbol} may be a matrix or a column. Write "
        "diag(diag(…)) for the diagonal matrix, or np_diag(…) to repeat the column."
    )


def product_misfit(left: Step, right: Step) -> str:
    a, b = left.symbol, right.symbol
    others = [
        (f"{b} {a}", right.columns, left.rows),
        (f"{left.T.symbol} {b}", left.rows, right.rows),
        (f"{a} {right.T.symbol}", left.columns, right.columns),
    ]
    fitting = [text for text, columns, rows in others if columns.size == rows.size]
    if left.shape == right.shape:
        fitting.append(f"{a} * {b} (entry by entry)")
    return (
        f"{_shapes(left, right)}, but a product needs {counted(left.columns.size, 'row')} in {b}, "
        f"one for each column of {a}." + (f" {' or '.join(fitting)} would fit." if fitting else "")
    )


def entrywise_misfit(left: Step, sign: str, right: Step, *, has_weights: bool) -> str:
    fix = ""
    if sign == "*" and left.columns.size == right.rows.size:
        fix = f" The matrix product, {left.symbol} {right.symbol}, would fit."
    elif left.shape == right.shape[::-1]:
        fix = f" {left.symbol} {sign} {right.T.symbol} would fit."
    elif left.rows.size == right.rows.size and has_weights:
        fix = " --dims sets the columns of the weights. Two weights of one layer are W and V."
    return f"{_shapes(left, right)}, but {sign} goes entry by entry, and needs them alike.{fix}"


def rows_misfit(left: Step, right: Step) -> str:
    return f"{_shapes(left, right)}, but side by side they need the same number of rows."


def not_square(base: Step) -> str:
    return (
        f"{base.symbol} is {by(base.shape)}, but only a square matrix has powers. "
        f"To square each entry, write {base.symbol} * {base.symbol}."
    )


def not_diagonal(base: Step) -> str:
    fix = f" diag({base.symbol}) is one." if 1 in base.shape else ""
    return (
        f"{base.symbol} ({by(base.shape)}) need not be diagonal, and an inverse or a root is taken "
        f"only of a diagonal matrix, such as D or diag(rowsum(A)).{fix}"
    )


def _shapes(left: Step, right: Step) -> str:
    return (
        f"shapes do not fit: {left.symbol} is {by(left.shape)} and {right.symbol} is "
        f"{by(right.shape)}"
    )
