"""Point at a place in a formula, and say what would fit there."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from gcntrace.algebra.steps import Step
from gcntrace.algebra.symbols import HAT, TILDE
from gcntrace.errors import GcntraceError, clipped, listed, quoted
from gcntrace.formula.vocabulary import DERIVED, FUNCTIONS, PARAMETER, sources_of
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
ONE_COLUMN = (
    "softmax goes along each row, so a single column becomes all 1. To go down the column, write "
    "softmax((…)^T)^T."
)
RUNS_ON = "this may be one thing or a product. Write it in one piece, or put * between the two."
TWO_RESULTS = "this is a second result, but a formula has only one. Trace each on its own."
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


def unknown_name(word: str, place: Place, known: Sequence[str], *, is_called: bool) -> str:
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
    return (
        f'there is no name {quoted(word)}.{hint} Add --let "{word}=VALUE", with a number, a '
        f'matrix in brackets, a file or a formula: --let "{word}={_example(word, place)}".'
    )


def _example(word: str, place: Place) -> str:
    """Return a value that is likely to fit in this place."""
    if word == "n":
        return "N"
    if place.formula[: place.start].rstrip("{(").endswith("^"):
        return "2"
    if word[0].islower():
        return "0.5"
    return "D^-1 A" if re.match(r"[} ]*[AXH]", place.formula[place.end :]) else "A X"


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
    other = "For two weights, write W and V, or W0 and W1."
    if not PARAMETER.fullmatch(name):
        other = "For two steps of a recurrence, give it a left side, as in H^{(l+1)} = …"
    return (
        f"{first.text} and {second.text} would share the one matrix {name}. If that is meant, "
        f"write it the same way twice. {other}"
    )


def out_of_date(name: str, source: str, defined: Collection[str] = ()) -> str:
    needed = [x for x in DERIVED if x in (name, *sources_of(name)) and source in sources_of(x)]
    steps = " ".join(f"{x} = {DERIVED[x][0]};" for x in needed if x == name or x not in defined)
    return (
        f"{name} is made from the original {source}, but the formula has replaced {source}. "
        f"Give the new {source} another name" + (f", or add after it: {steps}" if steps else ".")
    )


def no_rows(weight: str) -> str:
    return (
        f"{weight} has no size, since no matrix beside it gives one. Each node is a row of H, so "
        f'write H {weight}, or {weight} H^T. Or give its numbers with --let "{weight}=[[…]]".'
    )


def two_diagonals(diagonal: Step, other: Step) -> str:
    return (
        f"beside {other.symbol}, the diag in {diagonal.symbol} may be a matrix or a column. Write "
        "diag(diag(…)) for the diagonal matrix, or np_diag(…) to repeat the column."
    )
