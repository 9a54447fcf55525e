"""Pointing at a place in a formula, and saying what would fit there."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from gcntrace.algebra.steps import Step
from gcntrace.errors import GcntraceError, by, clipped, counted, nearest, quoted

_CONTEXT = 30  # characters on each side of the place


class Place(NamedTuple):
    formula: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return _composed(self.formula[self.start : self.end])

    def to(self, last: Place) -> Place:
        return self._replace(end=last.end)

    @property
    def pointer(self) -> str:
        """
        >>> Place("X A W", 2, 3).pointer
        '--formula, character 3 of "X >>A<< W"'
        """
        before, after = _composed(self.formula[: self.start]), _composed(self.formula[self.end :])
        lead = before if len(before) <= _CONTEXT else "…" + before[-_CONTEXT:]
        marked = f"{lead}>>{clipped(self.text)}<<{clipped(after, _CONTEXT)}"
        return f'--formula, character {len(before) + 1} of "{marked}"'

    def error(self, problem: str) -> GcntraceError:
        return GcntraceError(f"{self.pointer}: {problem}")


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def unknown_name(word: str, known: Sequence[str]) -> str:
    if word[0] in "WVBU":
        hint = "Weights are W and V, or W0, W1, …, and the bias is b."
    else:
        hint = nearest(word, known)
    return f"there is no name {quoted(word)}. {hint} To give a name, start with NAME = …;"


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
