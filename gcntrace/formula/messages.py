"""Point at a place in a formula, and say what would fit there."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NamedTuple

from gcntrace.algebra.steps import Step
from gcntrace.algebra.symbols import HAT, TILDE
from gcntrace.errors import GcntraceError, by, clipped, counted, listed, quoted
from gcntrace.formula.vocabulary import DERIVED, FUNCTIONS, GRAPH, PARAMETER
from gcntrace.system import limits

_CONTEXT = 30  # characters on each side of the place

NEIGHBOURHOOD = re.compile(r"(N|ne|Ne|Γ|nbr|neighbou?rs?)(hat|tilde|bar)?[(_^]|\(?[a-z]\)?∪")
PER_NODE = (
    "this is a formula for one node, and gcntrace traces all nodes at once, as the rows of H. "
    "Write the sum over the neighbours as A H, and their mean as D^-1 A H. Then W h is H W^T, "
    "as in relu(D^-1 A H W^T + H V^T)."
)
NO_RANGE = (
    "a sum needs a finite range, as in \\sum_{k=0}^K. If it runs over a node's neighbours, write "
    "A H for their sum, or D^-1 A H for their mean."
)
NUMBER_FOR_I = "a number is added to every entry, not to the diagonal. For 1 - αA, write I - αA."
ONE_COLUMN = "softmax goes along each row, so a single column is all 1. Write softmax(Z^T)^T."
RUNS_ON = "this may be one thing or a product. Write it in one piece, or put * between the two."
TWO_RESULTS = "this never reaches the result, and a formula has only one. Trace each on its own."
TOO_LONG = (
    f"the formula is past the limit of {limits.FORMULA_STEPS} steps. Use lower powers or shorter "
    "sums, or run one step again with --repeat."
)
MEANINGS = {
    "A": "A is the adjacency",
    "D": "D has A's row sums",
    "L": "L = D - A",
    "*": "* and ⊙ go entry by entry, and from the left like any product",
    "leaky-relu": "LeakyReLU has the slope 0.01",
    "A_tilde": "Ã = A + I",
    "D_tilde": "D̃ has the row sums of A + I",
    "A_hat": "Â = D̃^-1/2 Ã D̃^-1/2, with Ã = A + I",
}
BY_CONVENTION = {
    MEANINGS[name]: f"{MEANINGS[name].split()[0]} follows --convention"
    for name in ("A_tilde", "D_tilde", "A_hat")
}
_PYG = 'PyG writes Â for A + I, and D̂ for its degrees: --let "A_hat=A+I" --let "D_hat=D+I".'


class Place(NamedTuple):
    formula: str
    start: int
    end: int
    flag: str = "--formula"

    @property
    def text(self) -> str:
        return _compose(self.formula[self.start : self.end])

    def to(self, last: Place) -> Place:
        return self._replace(end=last.end) if last.formula == self.formula else self

    @property
    def pointer(self) -> str:
        """Return the words that point at this place.

        >>> Place("X A W", 2, 3).pointer
        '--formula, character 3 of "X >>A<< W"'
        """
        before, after = _compose(self.formula[: self.start]), _compose(self.formula[self.end :])
        lead = before if len(before) <= _CONTEXT else "…" + before[-_CONTEXT:]
        marked = f"{lead}>>{clipped(self.text)}<<{clipped(after, _CONTEXT)}"
        return f'{self.flag}, character {len(before) + 1} of "{marked}"'

    def error(self, problem: str) -> GcntraceError:
        return GcntraceError(f"{self.pointer}: {problem}")


def _compose(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def as_printed(text: str) -> str:
    """
    >>> as_printed("D_tilde^-1/2 A_tilde")
    'D̃^-1/2 Ã'
    """
    return _compose(text.replace("_tilde", TILDE).replace("_hat", HAT))


def unknown_name(word: str, known: Sequence[str], *, is_called: bool) -> str:
    near = get_close_matches(word, FUNCTIONS if is_called else [*known, *FUNCTIONS], 1, 0.7)
    hint = f" Did you mean {near[0]}?" if near and len(word) > 3 else ""
    if word == "D_hat":
        return f"there is no name {quoted(word)}. {_PYG}"
    if word == "e":
        return 'there is no name "e". For e to the power of each entry, write exp(…).'
    if word == "T" or "_prime" in word:
        hint = " For a transpose, write ^T."
    elif word[0] in "UB" or word.startswith("Omega"):
        hint = " If it is a weight to learn, call it W or V, with any subscript."
    if is_called:
        fix = f'--let {word}=relu, or --let "{word}(Z)=relu(Z W1) W2" for one of your own'
        return f"there is no name {quoted(word)}.{hint} If it is a function, add {fix}."
    example = "N" if word == "n" else "0.5" if word[0].islower() else "A X"
    return (
        f'there is no name {quoted(word)}.{hint} Add --let "{word}=VALUE", with a number, a '
        f'matrix in brackets, a file or a formula: --let "{word}={example}".'
    )


def stray(text: str) -> str:
    if text == "\\begin":
        return 'give a matrix of numbers with --let, as in "M=[[1,2]]", and join others as [A, B].'
    if text[0] == "\\":
        return (
            f"gcntrace does not know the LaTeX command {text}. If it is a macro of the paper's, "
            "write out what it stands for."
        )
    return f"{quoted(text)} has no meaning in a formula."


def unused_matrix(weights: Sequence[str]) -> str:
    return f"the formula has no such name. Its weights are {listed(weights)}."


def two_spellings(name: str, first: Place, second: Place) -> str:
    other = "Two weights are W and V, or W0, W1, …"
    if not PARAMETER.fullmatch(name):
        other = "For two steps of a recurrence, give it a left side, as in H^{(l+1)} = …"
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


def no_rows(weight: str) -> str:
    return (
        f"{weight} needs a matrix beside it that gives it a size. Each node is a row of H, so "
        f'write H {weight}, or {weight} H^T. Or give its numbers with --let "{weight}=[[…]]".'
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
    return (
        f"a power that is no whole number is taken only of a diagonal matrix, such as D, and "
        f"{base.symbol} may not be one. For the root of each entry, write sqrt({base.symbol})."
    )


def _shapes(left: Step, right: Step) -> str:
    return (
        f"shapes do not fit: {left.symbol} is {by(left.shape)} and {right.symbol} is "
        f"{by(right.shape)}"
    )
