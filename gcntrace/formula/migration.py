"""Migrate formulas in saved models of format 2, whose text was read more loosely than it is now."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import is_dataclass
from itertools import pairwise
from typing import Any

from gcntrace.algebra.symbols import on_the_line
from gcntrace.errors import GcntraceError
from gcntrace.formula.messages import Place
from gcntrace.formula.parser import parse
from gcntrace.formula.tokens import (
    LATEX_ACCENT,
    LATEX_FONT,
    LATEX_FRACTION,
    drop_layer_marks,
    lexemes,
    print_latex,
    tidy,
    tokens,
)
from gcntrace.formula.vocabulary import DERIVED, find_replaced_source


def from_format_2(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return a formula layer's settings, with a text that gives the numbers that it gave then.

    A text that still means the same is kept as it is.

    >>> from_format_2({"text": "A = A + I; D^-1 A X W", "dims": "2"})
    {'text': 'D = D; A = A + I ; D ^{-1} A X W', 'dims': '2'}
    """
    text = _spell_out(_replace_latex(settings["text"]))
    if _meaning(text) is None:
        text = _keep_given_matrices(text)
    is_same = _meaning(text) == _meaning(settings["text"])
    return dict(settings) if is_same else {**settings, "text": text}


def _replace_latex(text: str) -> str:
    """Replace each command by its print and let the results run together, as format 2 did."""
    font = LATEX_FONT + r"([^{}]*)\}"
    text = re.sub(font, r"\1", re.sub(r"\s|\$|\\[,;! ]", " ", text))
    text = re.sub(LATEX_ACCENT + r" *(\{ *\w *\}|\w)", lambda x: print_latex(x[0]), text)
    text = re.sub(font, r"\1", re.sub(LATEX_FRACTION, r"\1/\2", text))
    return re.sub(r"_\{[0-9]+\}|\\[A-Za-z]+", lambda x: print_latex(x[0]), text)


def _spell_out(text: str) -> str:
    """Write each token in a form that has only the meaning that format 2 gave it."""
    text = drop_layer_marks(tidy(text))
    text = re.sub("[₀-₉]", lambda digit: on_the_line(digit[0]), text)
    text = re.sub("Σ|Sigma", "σ", re.sub("Θ|Theta", "W", text))
    text = re.sub(r"([CGLPS])((?i:r?elu) *\()", r"\1 \2", text)
    text = re.sub(r"(?i)diag(?= *\((?! *(row|col)sum\([^()]*\) *\)))", "np_diag", text)
    parts: list[str] = []
    for kind, _, printed in lexemes(text):
        if kind == "number":
            parts.append(f"({printed})")  # so that a 1 is no vector
        elif kind == "power" and (exponent := tokens(printed)[0].text) != "1":
            is_second = parts and parts[-1].startswith("^")
            parts.append(".T" if exponent == "T" else "^T^T" * bool(is_second) + f"^{{{exponent}}}")
        elif kind not in ("space", "power"):
            parts.append(printed)
    return unicodedata.normalize("NFC", " ".join(parts))


def _keep_given_matrices(text: str) -> str:
    """Name D, L and the like first, since they kept their values when A was replaced."""
    words = [token.text for token in tokens(text)]
    named = {word for word, sign in pairwise(words) if sign == "="}
    kept = [x for x in reversed(DERIVED) if x in " ".join(words) and find_replaced_source(x, named)]
    return "".join(f"{x} = {x}; " for x in kept) + text


def _meaning(text: str) -> object:
    """Return a formula's tree without its places, or None if it is refused."""

    def bare(x: object) -> object:
        if is_dataclass(x):
            return type(x), bare(tuple(vars(x).values()))
        if isinstance(x, Place | dict):
            return None
        return tuple(map(bare, x)) if isinstance(x, tuple) else x

    try:
        return bare(parse(text))
    except GcntraceError:
        return None
