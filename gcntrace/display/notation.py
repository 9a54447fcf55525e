"""Numbers and symbols as text.

A name such as Â or a×b must never be taken for our notation. So the reports fence users' text with
`fence`, and each format goes through `translate`, which treats the two apart.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from gcntrace.algebra import symbols
from gcntrace.algebra.symbols import Notation, Piece, Symbol
from gcntrace.errors import by
from gcntrace.graph.names import visible as visible

_OPEN, _CLOSE = "\u2068", "\u2069"  # Unicode's isolates, which `visible` spells out in a name
_FENCED = re.compile(f"{_OPEN}(.*?){_CLOSE}")
_CUT = re.compile("(…)")
_CUT_OR_SHAPE = re.compile(r"(…|(?<=[a-z] )\d+(?:×\d+)+(?=[.,;]?(?: |$)))")
_ASCII_ACCENTS = str.maketrans({symbols.HAT: "^", symbols.TILDE: "~", symbols.BAR: "bar"})
_ASCII_SIGNS = str.maketrans(
    {"⊙": "(*)", "·": ".", "→": "->", "▶": ">", "▸": ">", "…": "...", "⋮": ":", "‖": "||"}
    | {"∂": "d", "≈": "~", "≠": "!=", "×": "x", "─": "-", "═": "=", "│": "|"}
    | dict.fromkeys("┌┐└┘", "+")
    | dict(zip("▁▂▃▄▅▆▇█▀░", "_.-,=+*#'-", strict=True))
)
SYMBOLS = "D̃ÂÃσ√₀⁽⁰⁾ᵏᵀ′" + "".join(map(chr, _ASCII_SIGNS))
"""An encoding must hold these for the usual notation."""


def fence(text: str) -> str:
    """Return users' text, fenced so that it can stand in a string of ours."""
    return _OPEN + visible(text) + _CLOSE


def translate(text: str, ours: Callable[[str], str], theirs: Callable[[str], str] = str) -> str:
    """Return the text without fences, with one function applied outside them and one inside.

    >>> translate(f"Â[{fence('Â')}]", to_ascii)
    'A^[Â]'
    """
    pieces = _FENCED.split(text)
    return "".join(theirs(x) if k % 2 else ours(visible(x)) for k, x in enumerate(pieces))


@lru_cache(maxsize=1024)  # a grid is drawn once to be measured, and again to be printed
def unfence(text: str) -> str:
    return translate(text, str)


def clip(text: str, most: int) -> str:
    """Return at most so many characters, with the fences kept whole.

    >>> unfence(clip(f"Node {fence('Alexandra')}", 9))
    'Node Ale…'
    """
    if len(unfence(text)) <= most:
        return text
    kept, room = [], most - 1
    for k, piece in enumerate(_FENCED.split(text)):
        kept.append(fence(piece[:room]) if k % 2 else piece[:room])
        room = max(room - len(piece), 0)
    return "".join(kept) + "…"


def join_names(names: Sequence[str], most: int) -> str:
    """Return the first few names, each fenced, and how many more there are."""
    shown = ", ".join(clip(fence(name), 40) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def fence_note(text: str) -> str:
    """Fence a lower layer's sentence, which may hold names unless it is Notation.

    The … that ends a long name stays ours.
    """
    return text if isinstance(text, Notation) else _fence_except(_CUT, text)


def fence_around_shape(text: str, shape: Sequence[int]) -> str:
    """Fence a sentence as `fence_note` does, but for this shape where it is a word of it."""
    word = f" {by(shape)} "
    return word.join(map(fence_note, text.split(word)))


def fence_message(text: str) -> str:
    """Fence a line for standard error.

    A shape stays ours where it is a word of the sentence, and so is not in quotes, in a list or in
    a file's name.

    >>> translate(fence_message('2×4.csv is 3×2, with no "2×4". Nearest: 2×5.'), to_ascii)
    '2×4.csv is 3x2, with no "2×4". Nearest: 2×5.'
    """
    return _fence_except(_CUT_OR_SHAPE, text)


def _fence_except(ours: re.Pattern[str], text: str) -> str:
    return "".join(x if k % 2 else fence(x) for k, x in enumerate(ours.split(text)))


def to_ascii(text: str) -> str:
    """Return the text with our symbols in ASCII.

    >>> to_ascii("ÂH⁽⁰⁾ = 1/√6 D̃, 3×2")
    'A^H(0) = 1/sqrt(6) D~, 3x2'
    """
    return "".join(map(_piece_to_ascii, symbols.read(text)))


def _piece_to_ascii(piece: Piece) -> str:
    if isinstance(piece, Symbol):
        return _symbol_to_ascii(piece)
    text = re.sub(r"√(\d+)", r"sqrt(\1)", piece).replace("√(", "sqrt(").replace("√", "sqrt ")
    return text.translate(_ASCII_SIGNS)


def _symbol_to_ascii(symbol: Symbol) -> str:
    text = symbols.spelled(symbol.letter) + symbol.accents.translate(_ASCII_ACCENTS)
    if symbol.name:
        text += symbol.name if symbol.accents else f"_{symbol.name}"
    raised = symbol.superscript
    if symbol.power:
        raised += f"^{_bracket_sum(symbol.power)}"
    if symbol.has_prime:
        raised += "'"
    if symbol.is_transposed:
        raised += "^T"
    if symbol.index:  # a space ends it if nothing else does, so that h₀x is not h_0x
        return f"{text}_{_bracket_sum(symbol.index)}{raised or ' '}"
    return text + raised


def _bracket_sum(mark: str) -> str:
    is_sum = "+" in mark or "-" in mark[1:]
    return f"({mark})" if is_sum else mark


def format_decimal(number: float, digits: int) -> str:
    """Round a number. A bare 0 is a true zero, and no digit is shown that float64 lacks.

    >>> [format_decimal(x, 4) for x in (0.0, 0.5, -1e-9, 3e-5, 1e17)]
    ['0', '0.5000', '-1.0e-09', '3.0e-05', '1.0000e+17']
    """
    if number == 0:
        return "0"
    text = f"{number:.{digits}f}"
    if float(text) == 0:
        return f"{number:.1e}"
    return f"{number:.{min(max(digits, 1), 14)}e}" if abs(number) >= 10 ** (16 - digits) else text


def count_decimals(numbers: Sequence[float], digits: int) -> int | None:
    """Return the fewest decimals, up to `digits`, that show all the numbers unrounded."""
    numbers = list(filter(math.isfinite, numbers))
    for count in range(digits + 1):
        limit = 1e15 / 10**count if count else 2**53
        if all(abs(x) < limit and round(x, count) == x for x in numbers):
            return count
    return None


def choose_formatter(
    numbers: Sequence[float], digits: int, *, rounded: bool = False
) -> Callable[[float], str]:
    """Return one format for numbers that stand together, in which 1 stays 1 and 0.5 stays 0.5."""
    count = None if rounded else count_decimals(numbers, digits)
    if count is None:
        return lambda x: format_decimal(x, digits)
    return lambda x: f"{x:.{count}f}" if x else "0"


def format_number(x: float, digits: int) -> str:
    return choose_formatter([x], digits)(x)


def join_terms(terms: Sequence[str]) -> str:
    """Return the sum of the terms, in which a negative one is subtracted.

    >>> join_terms(["1", "-2", "3"])
    '1 - 2 + 3'
    """
    return " ".join([*terms[:1], *(f"- {x[1:]}" if x[0] == "-" else f"+ {x}" for x in terms[1:])])
