"""A formula's text as tokens. The many ways to print one thing end here.

The text is cut as it was typed, LaTeX included, so no command can join or part its neighbours.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from gcntrace.algebra.symbols import BAR, HAT, TILDE, on_the_line, spelled
from gcntrace.errors import GcntraceError, quoted
from gcntrace.formula import latex
from gcntrace.formula.latex import command, in_any_font
from gcntrace.formula.messages import Place
from gcntrace.system import limits

ACCENTS = {HAT: "_hat", TILDE: "_tilde", BAR: "_bar", "′": "_prime"}

_LOOKALIKES = str.maketrans("−–×⋅∗∘⊤’ϵ", "--··*⊙ᵀ'ε")
_TYPED_ACCENTS = str.maketrans({"^": HAT, "~": TILDE, "'": "′"})
_SIGNS = {"·": "@", "⊙": "*"}

_LETTER = "[A-Za-zΑ-ΡΣ-Ωα-ρσ-ω]"
_ONE_LETTER = in_any_font(_LETTER)
_THETA = "(?:Θ|Theta)"  # as some papers call the weights
_ACCENT = f"[~'{''.join(ACCENTS)}]"
_ASCII_HAT = r"(?<=A) \^ (?= [ ]* (?: [HX=] | $ ) )"  # as --format ascii prints Â
_LAYER = rf"(?:{latex.SIZE})? \( (?: [0-9]+ | [lk] (?: [-+]1 )? ) (?:{latex.SIZE})? \)"
_RAISED_LAYER = "⁽ (?: [⁰¹²³⁴-⁹]+ | [ˡᵏ] (?: [⁺⁻]¹ )? ) ⁾"
_TYPED_LAYER = rf"\^\{{ {_LAYER} \}} | \^? {_LAYER}"
# H⁽ˡ⁾, H^{(l)}, H^(l) or H(l). After other letters, such brackets hold a power or a factor.
_LAYERED = "HWVbZΘ"
_LAYER_MARK = re.compile(f"{_RAISED_LAYER} | (?<=[{_LAYERED}]) (?:{_TYPED_LAYER})", re.VERBOSE)
_MARK = rf"""
    {_RAISED_LAYER} | {_ACCENT} | [₀-₉]+
    | _ (?: \{{ [0-9]+ \}} | {in_any_font(f"[0-9]+ | {_LETTER}+ | {latex.LETTER}")} )
"""
_EXPONENT = in_any_font(
    rf"""T | {command("top")}
    | -? [ ]* (?: {latex.FRACTION} | 1/[0-9]+ | [0-9]+ (?:\.[0-9]+)? )"""
)
_TOKEN = re.compile(
    rf"""
    (?P<space> [ $] | \\[,;! ] )
    | (?P<ones> {latex.ONES} )
    | (?P<font> {latex.FONT} )
    | (?P<size> {latex.SIZE} )
    | (?P<word> (?i: leaky-relu | log-softmax ) | {latex.LETTER} | {command("tanh")}
        | {latex.ACCENT} [ ]* (?: \{{ [ ]* {_ONE_LETTER} [ ]* \}} | {_ONE_LETTER} )
        | {_THETA} [0-9]*
        | {_LETTER} (?: (?!{_THETA}) {_LETTER} | [0-9] | _(?![{{\\]) | {_ACCENT} | {_ASCII_HAT} )*
    )
    | (?P<number> (?: [0-9]+ (?:\.[0-9]+)? | \.[0-9]+ ) (?: e [-+]? [0-9]{{1,3}} (?![0-9]) )? )
    | (?P<fraction> {latex.FRACTION} )
    | (?P<power> \.T | ᵀ | ⁻?[⁰¹²³⁴-⁹]+ | \^ᵀ
        | (?: \^ | \*\* ) [ ]* (?: {_EXPONENT} | \( {_EXPONENT} \) | \{{ {_EXPONENT} \}} )
    )
    | (?P<sign> [-+*/@·⊙=;,()\[\]] | {command("cdot", "odot")} )
    | (?P<stray> \\[A-Za-z]+ | . )
    """,
    re.VERBOSE,
)


class Lexeme(NamedTuple):
    """A token's text, before it is given a meaning."""

    kind: str  # a group of _TOKEN
    typed: str
    printed: str


class Token(NamedTuple):
    kind: str  # "word", "number", "fraction", "ones", "power", "end", or the sign itself
    text: str  # in its one plain spelling
    place: Place  # in the formula as it is printed
    variant: str = ""  # what that spelling leaves out: the Θ and the (l-1) of Θ^(l-1), which is W


def lexemes(text: str) -> list[Lexeme]:
    """Cuts the text. A word takes the marks after it, and fonts and sizes leave nothing."""
    text = unicodedata.normalize("NFD", " ".join(text.split())).translate(_LOOKALIKES)
    found = [Lexeme("space", "", "")]
    start = open_fonts = 0
    while start < len(text):
        last = found[-1]
        marks = f"{_MARK} | {_TYPED_LAYER}" if last.printed.endswith((*_LAYERED,)) else _MARK
        mark = last.kind == "word" and re.compile(marks, re.VERBOSE).match(text, start)
        match = mark or _TOKEN.match(text, start)
        assert match  # any character is at least a stray one
        kind, typed, start = match.lastgroup or "", match[0], match.end()
        if mark:
            found[-1] = Lexeme("word", last.typed + typed, last.printed + latex.printed(typed))
        elif kind == "font":
            open_fonts += 1
        elif typed == "}" and open_fonts:
            open_fonts -= 1
        elif kind == "space":
            found += [Lexeme(kind, typed, " ")] * (last.kind != "space")
        elif kind != "size":
            found.append(Lexeme(kind, typed, typed if kind == "stray" else latex.printed(typed)))
    if found[-1].kind == "space":
        found.pop()
    return found[1:] + [Lexeme("stray", "{", "{")] * open_fonts


def _printed(found: list[Lexeme]) -> Iterator[str]:
    """Sets a fraction or a bold 1 apart wherever the line would otherwise read as another."""
    line = ""
    for k, (kind, _, printed) in enumerate(found):
        runs_on = line[-1:].isalnum() or line[-1:] in ACCENTS
        if kind == "fraction":
            following = next((x.kind for x in found[k + 1 :] if x.kind != "space"), "")
            if runs_on or line.rstrip().endswith("/") or following == "power":
                printed = f"({printed})"
        elif kind == "ones":
            is_divided = any(x.printed == "/" for x in found[k + 1 : k + 2])
            printed = " " * runs_on + "1" + " " * is_divided
        line += printed
        yield printed


def tidy(text: str) -> str:
    r"""Returns the formula as it is printed: on one line, with each accent apart from its letter.

    >>> tidy(r"\sigma\left(2\frac{1}{2} \mathbf{D}^{-\frac{1}{2}} X W_{0}\right)")
    'σ(2(1/2) D^{-1/2} X W_0)'
    """
    return "".join(_printed(lexemes(text)))


def tokens(text: str) -> list[Token]:
    """
    >>> [token.text for token in tokens("σ(D̃^{−1/2} ÂH⁽ˡ⁾ · W⁽⁰⁾ᵀ)")]
    ['sigma', '(', 'D_tilde', '-1/2', 'A_hatH', '@', 'W0', 'T', ')', '']
    """
    fix = "Write one layer with H, and run it again with --repeat."
    limits.require("characters in --formula", len(text), limits.FORMULA_LENGTH, fix)
    found, place = lexemes(text), Place(tidy(text), 0, 0)
    if not found:
        raise GcntraceError('--formula is empty. Give one such as "relu(D^-1 A H W)".')
    result: list[Token] = []
    for lexeme, printed in zip(found, _printed(found), strict=True):
        place = place._replace(start=place.end, end=place.end + len(printed))
        if "\\" in text and (digits := re.search(r"([_^]) *([0-9]{2,})", lexeme.typed)):
            raise place.error(
                f"in LaTeX, {digits[1]} takes only one digit. Write {digits[1]}{{{digits[2]}}}."
            )
        if lexeme.kind == "number" and result:
            _require_apart(result[-1], place)
        if lexeme.kind != "space":
            result.append(_token(lexeme, place))
    return [*result, Token("end", "", place._replace(start=place.end))]


def _require_apart(before: Token, number: Place) -> None:
    """Refuses digits that could continue the name or number before them, as in 1 000."""
    if before.place.end == number.start:
        runs_on = before.kind == "word" or before.place.text[-1] in "0123456789"
    else:
        runs_on = before.kind == "number" and bool(re.match(r"[0-9]{3}\b", number.text))
    if runs_on:
        raise before.place.to(number).error(
            "this may be one thing or a product. Write it in one piece, or put * between the two."
        )


def _token(lexeme: Lexeme, place: Place) -> Token:
    kind, typed, text = lexeme
    match kind:
        case "word":
            return _word(text, place)
        case "number" | "fraction" | "ones":
            return Token(kind, text.strip(), place)
        case "power":  # a typed T may also be a number's name
            exponent = re.sub(r"^\.|[ ^*(){}]", "", on_the_line(text))
            return Token(kind, exponent, place, "T" if "T" in typed and typed != ".T" else "")
        case "sign":
            sign = _SIGNS.get(text, text)
            return Token(sign, sign, place)
    if text == "^":
        raise place.error("after ^ comes T or a number, as in A^T, A^3 or D^-1/2.")
    if text in "|‖∥":
        raise place.error("to set matrices side by side, write concat(H, A H).")
    if text in "{}":
        raise place.error("braces come in pairs, after ^, _ or a command. To group, use ( and ).")
    if text.endswith("frac"):
        raise place.error(r"this takes two whole numbers, as in \frac{1}{2}. Or divide with /.")
    raise place.error(
        f"{quoted(text)} has no meaning in a formula. Write it as in relu(D^-1 A H W + b)."
    )


def _word(word: str, place: Place) -> Token:
    variant = "".join(f"({_layer(mark)})" for mark in _LAYER_MARK.findall(word))
    if re.match(_THETA, word):
        variant = f"Θ{variant}"
    word = on_the_line(without_layer_marks(word)).translate(_TYPED_ACCENTS)
    word = "".join(ACCENTS.get(x) or spelled(x) for x in word).replace("Theta", "W")
    return Token("word", re.sub(r"(?<=[WVb])_(?=[0-9])", "", word), place, variant)


def without_layer_marks(text: str) -> str:
    """Turns W⁽⁰⁾ into W0, and W⁽ˡ⁾ into plain W."""
    return _LAYER_MARK.sub(lambda mark: x if (x := _layer(mark[0])).isdecimal() else "", text)


def _layer(mark: str) -> str:
    return on_the_line(mark).strip("^{()}")
