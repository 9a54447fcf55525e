"""Cut a formula's text into tokens. The many ways to print one thing end here.

The text is cut as it was typed, LaTeX included, so no command can join or part its neighbours.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from gcntrace.algebra.symbols import BAR, HAT, TILDE, on_the_line, spelled
from gcntrace.errors import GcntraceError, quoted
from gcntrace.formula.messages import Place
from gcntrace.system import limits

ACCENTS = {HAT: "_hat", TILDE: "_tilde", BAR: "_bar", "′": "_prime"}

_LOOKALIKES = str.maketrans("−–×⋅∗∘⊤’ϵ", "--··*⊙ᵀ'ε")
_TYPED_ACCENTS = str.maketrans({"^": HAT, "~": TILDE, "'": "′"})
_SIGNS = {"·": "@", "⊙": "*"}

_LATEX_ACCENTS = {"hat": HAT, "widehat": HAT, "tilde": TILDE, "widetilde": TILDE, "bar": BAR}
_LATEX_LETTERS = {"sigma": "σ", "Theta": "Θ", "alpha": "α", "beta": "β", "epsilon": "ε"}
_LATEX_PRINTED = _LATEX_LETTERS | {"cdot": "·", "odot": "⊙", "top": "T", "tanh": "tanh"}


def _command(*names: str) -> str:
    """Return the pattern of these commands. A command's name runs to its last letter."""
    return rf"\\(?:{'|'.join(names)})(?![A-Za-z])"


_BOLD = "mathbf", "boldsymbol", "bm"
LATEX_FONT = _command(*_BOLD, "mathrm", "mathit", "text", "textrm", "operatorname") + r"[ ]*\{"
_LATEX_SIZE = _command("left", "right", "big", "Big")
_LATEX_LETTER = _command(*_LATEX_LETTERS)
LATEX_ACCENT = _command(*_LATEX_ACCENTS)
LATEX_FRACTION = _command("[td]?frac") + r"[ ]*\{([0-9]+)\}[ ]*\{([0-9]+)\}"
_LATEX_ONES = _command(*_BOLD) + r"[ ]*\{[ ]*1[ ]*\}"


def _in_any_font(pattern: str) -> str:
    return rf"(?: {LATEX_FONT} (?:{pattern}) \}} | (?:{pattern}) )"


_LETTER = "[A-Za-zΑ-ΡΣ-Ωα-ρσ-ω]"
_ONE_LETTER = _in_any_font(_LETTER)
_THETA = "(?:Θ|Theta)"  # as some papers call the weights
_ACCENT = f"[~'{''.join(ACCENTS)}]"
_ASCII_HAT = r"(?<=A) \^ (?= [ ]* (?: [HX=] | $ ) )"  # as --format ascii prints Â
_LAYER = rf"(?:{_LATEX_SIZE})? \( (?: [0-9]+ | [lk] (?: [-+]1 )? ) (?:{_LATEX_SIZE})? \)"
_RAISED_LAYER = "⁽ (?: [⁰¹²³⁴-⁹]+ | [ˡᵏ] (?: [⁺⁻]¹ )? ) ⁾"
_TYPED_LAYER = rf"\^\{{ {_LAYER} \}} | \^? {_LAYER}"
# H⁽ˡ⁾, H^{(l)}, H^(l) or H(l). After other letters, such brackets hold a power or a factor.
_LAYERED = "HWVbZΘ"
_LAYER_MARK = re.compile(f"{_RAISED_LAYER} | (?<=[{_LAYERED}]) (?:{_TYPED_LAYER})", re.VERBOSE)
_MARK = rf"""
    {_RAISED_LAYER} | {_ACCENT} | [₀-₉]+
    | _ (?: \{{ [0-9]+ \}} | {_in_any_font(f"[0-9]+ | {_LETTER}+ | {_LATEX_LETTER}")} )
"""
_EXPONENT = _in_any_font(
    rf"""T | {_command("top")}
    | -? [ ]* (?: {LATEX_FRACTION} | 1/[0-9]+ | [0-9]+ (?:\.[0-9]+)? )"""
)
_TOKEN = re.compile(
    rf"""
    (?P<space> [ $] | \\[,;! ] )
    | (?P<ones> {_LATEX_ONES} )
    | (?P<font> {LATEX_FONT} )
    | (?P<size> {_LATEX_SIZE} )
    | (?P<word> (?i: leaky-relu | log-softmax ) | {_LATEX_LETTER} | {_command("tanh")}
        | {LATEX_ACCENT} [ ]* (?: \{{ [ ]* {_ONE_LETTER} [ ]* \}} | {_ONE_LETTER} )
        | {_THETA} [0-9]*
        | {_LETTER} (?: (?!{_THETA}) {_LETTER} | [0-9] | _(?![{{\\]) | {_ACCENT} | {_ASCII_HAT} )*
    )
    | (?P<number> (?: [0-9]+ (?:\.[0-9]+)? | \.[0-9]+ ) (?: e [-+]? [0-9]{{1,3}} (?![0-9]) )? )
    | (?P<fraction> {LATEX_FRACTION} )
    | (?P<power> \.T | ᵀ | ⁻?[⁰¹²³⁴-⁹]+ | \^ᵀ
        | (?: \^ | \*\* ) [ ]* (?: {_EXPONENT} | \( {_EXPONENT} \) | \{{ {_EXPONENT} \}} )
    )
    | (?P<sign> [-+*/@·⊙=;,()\[\]] | {_command("cdot", "odot")} )
    | (?P<stray> \\[A-Za-z]+ | . )
    """,
    re.VERBOSE,
)


class Lexeme(NamedTuple):
    """A lexeme is a token's text, before it is given a meaning."""

    kind: str  # a group of _TOKEN
    typed: str
    printed: str


class Token(NamedTuple):
    kind: str  # "word", "number", "fraction", "ones", "power", "end", or the sign itself
    text: str  # in its one plain spelling
    place: Place  # in the formula as it is printed
    variant: str = ""  # what that spelling leaves out: the Θ and the (l-1) of Θ^(l-1), which is W


def print_latex(token: str) -> str:
    r"""Return one token as a paper prints it. Given more, it would run their digits together.

    >>> [print_latex(x) for x in (r"^{-\frac{1}{2}}", r"^\mathrm{T}", "_{0}")]
    ['^{-1/2}', '^T', '_0']
    """
    token = re.sub(LATEX_FRACTION, r"\1/\2", token)
    token = re.sub(LATEX_FONT + r"([^{}]*)\}", r"\1", token)
    accent = re.match(LATEX_ACCENT, token)
    token = re.sub(r"\\([A-Za-z]+)", lambda found: _LATEX_PRINTED.get(found[1], ""), token)
    if accent:
        return token.strip("{ }") + _LATEX_ACCENTS[accent[0][1:]]
    return re.sub(r"_\{(.*)\}", r"_\1", token)


def lexemes(text: str) -> list[Lexeme]:
    """Cut the text. A word takes the marks after it, and fonts and sizes leave nothing."""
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
            found[-1] = Lexeme("word", last.typed + typed, last.printed + print_latex(typed))
        elif kind == "font":
            open_fonts += 1
        elif typed == "}" and open_fonts:
            open_fonts -= 1
        elif kind == "space":
            found += [Lexeme(kind, typed, " ")] * (last.kind != "space")
        elif kind != "size":
            found.append(Lexeme(kind, typed, typed if kind == "stray" else print_latex(typed)))
    if found[-1].kind == "space":
        found.pop()
    return found[1:] + [Lexeme("stray", "{", "{")] * open_fonts


def _print_lexemes(found: list[Lexeme]) -> Iterator[str]:
    """Set a fraction or a bold 1 apart wherever the line would otherwise read as another."""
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
    r"""Return the formula as it is printed: on one line, with each accent apart from its letter.

    >>> tidy(r"\sigma\left(2\frac{1}{2} \mathbf{D}^{-\frac{1}{2}} X W_{0}\right)")
    'σ(2(1/2) D^{-1/2} X W_0)'
    """
    return "".join(_print_lexemes(lexemes(text)))


def tokens(text: str) -> list[Token]:
    """Return the tokens in their plain spellings, and then one that marks the end.

    >>> [token.text for token in tokens("σ(D̃^{−1/2} ÂH⁽ˡ⁾ · W⁽⁰⁾ᵀ)")]
    ['sigma', '(', 'D_tilde', '-1/2', 'A_hatH', '@', 'W0', 'T', ')', '']
    """
    fix = "Write one layer with H, and run it again with --repeat."
    limits.require("characters in --formula", len(text), limits.FORMULA_LENGTH, fix)
    found, place = lexemes(text), Place(tidy(text), 0, 0)
    if not found:
        raise GcntraceError('--formula is empty. Give one such as "relu(D^-1 A H W)".')
    result: list[Token] = []
    for lexeme, printed in zip(found, _print_lexemes(found), strict=True):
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
    """Refuse digits that could continue the name or number before them, as in 1 000."""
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
    word = on_the_line(drop_layer_marks(word)).translate(_TYPED_ACCENTS)
    word = "".join(ACCENTS.get(x) or spelled(x) for x in word).replace("Theta", "W")
    return Token("word", re.sub(r"(?<=[WVb])_(?=[0-9])", "", word), place, variant)


def drop_layer_marks(text: str) -> str:
    """Turn W⁽⁰⁾ into W0, and W⁽ˡ⁾ into plain W."""
    return _LAYER_MARK.sub(lambda mark: x if (x := _layer(mark[0])).isdecimal() else "", text)


def _layer(mark: str) -> str:
    return on_the_line(mark).strip("^{()}")
