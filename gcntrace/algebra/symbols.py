"""Read our notation into structure. It is typed as it looks on paper, and drawn by each format.

A symbol is a Latin or Greek letter, with any tilde, hat or bar, and then its marks in this order:

    subscript    h₀, Pⱼ₋₁, a_src; after an accent a word needs no underscore, as in D̃out
    superscript  H⁽⁰⁾, H⁽ˡ⁺¹⁾
    power        A^3, D^-1/2, Lᵏ
    prime        W′
    transpose    Wᵀ

Three or more plain letters in a row are a word, such as ReLU. All the rest is signs.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

HAT, TILDE, BAR = "\u0302", "\u0303", "\u0304"

_ACCENT = f"[{HAT}{TILDE}{BAR}]"
_LETTER = "[A-Za-zΑ-Ωα-ω]"
_LOWERED = "[₀-₉₊₋ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ]"
_RAISED = "[⁰¹²³⁴-⁹⁺⁻ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴷᴸᴺ]"
_PIECE = rf"""(?x)
    (?P<word> (?!d[A-Z]) [A-Za-z]{{3,}} (?!{_ACCENT}) )  # the d of dPH marks a gradient
    |
    (?: (?P<letter> {_LETTER} ) (?P<accents> {_ACCENT}* )
        (?: (?: _ | (?<={_ACCENT}) (?=[a-z][a-z]) ) (?P<name> [a-z]+ ) )?
    )?
    (?P<index> {_LOWERED}+ )?
    (?P<superscript> ⁽ {_RAISED}+ ⁾ )?
    (?P<power> {_RAISED}+ | \^ -? (?: \d+ (?:/\d+)? | [A-Za-z]\b ) )?
    (?P<prime> ′ )?
    (?P<transpose> ᵀ )?
"""


@dataclass(frozen=True)
class Symbol:
    """A symbol is a letter and its marks, in ASCII. Marks after a bracket have no letter."""

    letter: str
    accents: str = ""
    name: str = ""  # a subscript that is a word
    index: str = ""  # a subscript that counts
    superscript: str = ""  # with its brackets
    power: str = ""
    has_prime: bool = False
    is_transposed: bool = False


class Word(str):
    """This is a function's name, or a word of prose."""


class Signs(str):
    """These stand between symbols and words: operators, brackets, numbers and spaces."""


class Notation(str):
    """This sentence holds no users' text, so that all of it may be read as our notation."""


class Naming(str):
    """A remark that holds users' names, so that none of it may be read as our notation."""


Piece = Symbol | Word | Signs


def read(text: str) -> Iterator[Piece]:
    """Yield the symbols, words and signs of a text, in order.

    >>> W, times, relu = read("W₂⁽⁰⁾ · ReLU")
    >>> W.letter, W.index, W.superscript, times, relu
    ('W', '2', '(0)', ' · ', 'ReLU')
    """
    text, end = "".join(map(_split_accents, text)), 0
    for found in re.finditer(_PIECE, text):
        if not found[0]:
            continue
        if end < found.start():
            yield Signs(text[end : found.start()])
        yield Word(found[0]) if found["word"] else _read_symbol(found)
        end = found.end()
    if end < len(text):
        yield Signs(text[end:])


def _split_accents(character: str) -> str:
    """Return Â, which is one character, as a letter and an accent, as D̃ is already."""
    if character.isascii() or unicodedata.category(character) not in ("Lu", "Ll"):
        return character
    apart = unicodedata.normalize("NFKD", character)
    return apart if re.fullmatch(f"{_LETTER}{_ACCENT}*", apart) else character


def _read_symbol(found: re.Match[str]) -> Symbol:
    parts = found.groupdict(default="")
    return Symbol(
        letter=parts["letter"],
        accents=parts["accents"],
        name=parts["name"],
        index=on_the_line(parts["index"]),
        superscript=on_the_line(parts["superscript"]),
        power=on_the_line(parts["power"].removeprefix("^")),
        has_prime=bool(parts["prime"]),
        is_transposed=bool(parts["transpose"]),
    )


def on_the_line(marks: str) -> str:
    """Return raised and lowered characters as plain ones."""
    return unicodedata.normalize("NFKD", marks).replace("−", "-")


def spelled(letter: str) -> str:
    """Return a Greek letter's name. A Latin letter is its own.

    >>> [spelled(x) for x in "λΣW"]
    ['lambda', 'Sigma', 'W']
    """
    if letter.isascii():
        return letter
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return name.capitalize() if letter.isupper() else name.lower()


def transposed(symbol: str) -> str:
    """Return the transpose's symbol: in brackets, unless it is one symbol or the gradient of one.

    >>> [transposed(x) for x in ("W⁽⁰⁾", "dZ", "ÂH", "αh")]
    ['W⁽⁰⁾ᵀ', 'dZᵀ', '(ÂH)ᵀ', '(αh)ᵀ']
    """
    match list(read(symbol)):
        case [Symbol()] | [Symbol(letter="d", index="", superscript=""), Symbol()]:
            return f"{symbol}ᵀ"
        case _:
            return f"({symbol})ᵀ"
