"""A formula's text as tokens. The many ways to print one thing end here."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from gcntrace.algebra.symbols import BAR, HAT, TILDE, on_the_line, spelled
from gcntrace.errors import GcntraceError, quoted
from gcntrace.layers.formula import latex
from gcntrace.layers.formula.messages import Place
from gcntrace.system import limits

ACCENTS = {HAT: "_hat", TILDE: "_tilde", BAR: "_bar", "′": "_prime"}

_LOOKALIKES = str.maketrans("−–×⋅∗∘⊤’ϵ", "--··*⊙ᵀ'ε")
_TYPED_ACCENTS = str.maketrans({"^": HAT, "~": TILDE, "'": "′"})
_SIGNS = {"·": "@", "⊙": "*"}

_LETTER = "[A-Za-zΑ-ΡΣ-Ωα-ρσ-ω]"
_LAYER = r"(?: [0-9]+ | [lk] (?: [-+]1 )? )"
# H⁽ˡ⁾, H^{(l)}, H^(l) or H(l). After other letters, such brackets hold a power or a factor.
_LAYER_MARK = rf"""
    ⁽ (?: [⁰¹²³⁴-⁹]+ | [ˡᵏ] (?: [⁺⁻]¹ )? ) ⁾
    | (?<=[HWVbZΘ]) (?: \^\{{\( {_LAYER} \)\}} | \^?\( {_LAYER} \) )
"""
_ASCII_HAT = r"(?<=A) \^ (?= [ ]* (?: [HX=] | $ ) )"  # as --format ascii prints Â
_EXPONENT = r"(?: T | -? [ ]* (?: 1/[0-9]+ | [0-9]+ (?:\.[0-9]+)? ) )"
_TOKEN = re.compile(
    rf"""
    (?P<word> (?i: leaky-relu | log-softmax )
        | {_LETTER} (?: {_LETTER} | [0-9₀-₉_~'{"".join(ACCENTS)}] | {_LAYER_MARK} | {_ASCII_HAT} )*
    )
    | (?P<number> (?: [0-9]+ (?:\.[0-9]+)? | \.[0-9]+ ) (?: e [-+]? [0-9]{{1,3}} (?![0-9]) )? )
    | (?P<power> \.T | ᵀ | ⁻?[⁰¹²³⁴-⁹]+ | \^ᵀ
        | (?: \^ | \*\* ) [ ]* (?: {_EXPONENT} | \( {_EXPONENT} \) | \{{ {_EXPONENT} \}} )
    )
    | (?P<sign> [-+*/@·⊙=;,()\[\]] )
    | (?P<stray> [^ ] )
    """,
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str  # "word", "number", "power", "end", or the sign itself
    text: str  # in its one plain spelling
    place: Place


def tidy(text: str) -> str:
    """On one line, with each accent apart from its letter."""
    text = latex.as_printed(text)
    return unicodedata.normalize("NFD", " ".join(text.split())).translate(_LOOKALIKES)


def tokens(text: str) -> Iterator[Token]:
    """
    >>> [token.text for token in tokens("σ(D̃^{−1/2} ÂH⁽ˡ⁾ · W⁽⁰⁾ᵀ)")]
    ['sigma', '(', 'D_tilde', '-1/2', 'A_hatH', '@', 'W0', 'T', ')', '']
    """
    fix = "Write one layer with H, and run it again with --repeat."
    limits.require("characters in --formula", len(text), limits.FORMULA_LENGTH, fix)
    text = tidy(text)
    if not text:
        raise GcntraceError('--formula is empty. Give one such as "relu(D^-1 A H W)".')
    for found in _TOKEN.finditer(text):
        yield _token(found, Place(text, *found.span()))
    yield Token("end", "", Place(text, len(text), len(text)))


def _token(found: re.Match[str], place: Place) -> Token:
    text = found[0]
    match found.lastgroup:
        case "word":
            return Token("word", _plain_word(text), place)
        case "number":
            return Token("number", text, place)
        case "power":
            return Token("power", re.sub(r"^\.|[ ^*(){}]", "", on_the_line(text)), place)
        case "sign":
            sign = _SIGNS.get(text, text)
            return Token(sign, sign, place)
    if text == "^":
        raise place.error("after ^ comes T or a number, as in A^T, A^3 or D^-1/2.")
    if text in "|‖∥":
        raise place.error("to set matrices side by side, write concat(H, A H).")
    raise place.error(
        f"{quoted(text)} has no meaning in a formula. Write it as in relu(D^-1 A H W + b)."
    )


def _plain_word(word: str) -> str:
    word = re.sub(_LAYER_MARK, lambda mark: _layer_number(mark[0]), word, flags=re.VERBOSE)
    word = on_the_line(word).translate(_TYPED_ACCENTS)
    word = "".join(ACCENTS.get(x) or spelled(x) for x in word)
    word = word.replace("Theta", "W")  # as some papers call the weights
    return re.sub(r"(?<=[WVb])_(?=[0-9])", "", word)


def _layer_number(mark: str) -> str:
    """W⁽⁰⁾ is W0, and W⁽ˡ⁾ is plain W."""
    inside = on_the_line(mark).strip("^{()}")
    return inside if inside.isdecimal() else ""
