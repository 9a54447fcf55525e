"""Numbers and symbols as text."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

_CONTROL = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
SUPERSCRIPTS = str.maketrans("⁽⁰¹²³⁴⁵⁶⁷⁸⁹⁾ᵏˡ", "(0123456789)kl")
SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789")
_ASCII = SUPERSCRIPTS | str.maketrans(
    {"ᵀ": "^T", "′": "'", "⊙": "(*)", "·": ".", "→": "->", "▶": ">", "▸": ">", "…": "..."}
    | {"⋮": ":", "∂": "d", "≈": "~", "≠": "!=", "σ": "sigma", "×": "x", "─": "-", "│": "|"}
    | dict.fromkeys("┌┐└┘", "+")
    | dict(zip("▁▂▃▄▅▆▇█▀░", "_.-,=+*#'-", strict=True))
)
SYMBOLS = "D̃ÂÃ√₀" + "".join(map(chr, _ASCII))
"""What an encoding must hold for the usual notation."""


def visible(text: str) -> str:
    """Users' text with anything that could steer a terminal or reorder a line spelled out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def in_ascii(text: str) -> str:
    """Our symbols in ASCII. Inside a word, Ã and Â are letters of someone's name and stay.

    >>> in_ascii("ÂH⁽⁰⁾ = 1/√6 D̃, 3×2, in SÃO")
    'A^H(0) = 1/sqrt(6) D~, 3x2, in SÃO'
    """
    text = re.sub(r"(?<![^\W\dd])Â(?![^\W\dHᵀ])", "A^", text.replace("D̃", "D~"))
    text = re.sub(r"(?<![^\W\d])Ã(?![^\W\dᵀ])", "A~", text)
    text = re.sub(r"√(\d+)", r"sqrt(\1)", text).replace("√(", "sqrt(").replace("√", "sqrt ")
    text = re.sub("[₀-₉]+", lambda found: f"_{found[0].translate(SUBSCRIPTS)} ", text)
    return text.translate(_ASCII)


def decimal(number: float, digits: int) -> str:
    """A rounded number. A bare 0 is a true zero, and no digit is shown that float64 lacks.

    >>> [decimal(x, 4) for x in (0.0, 0.5, -1e-9, 3e-5, 1e17)]
    ['0', '0.5000', '-1.0e-09', '3.0e-05', '1.0000e+17']
    """
    if number == 0:
        return "0"
    text = f"{number:.{digits}f}"
    if float(text) == 0:
        return f"{number:.1e}"
    return f"{number:.{min(max(digits, 1), 14)}e}" if abs(number) >= 10 ** (16 - digits) else text


def places(numbers: Sequence[float], digits: int) -> int | None:
    """The fewest decimals, up to `digits`, that show all these numbers with nothing rounded."""
    for count in range(digits + 1):
        limit = 1e15 / 10**count if count else 2**53
        if all(abs(x) < limit and round(x, count) == x for x in numbers):
            return count
    return None


def formatter(
    numbers: Sequence[float], digits: int, *, rounded: bool = False
) -> Callable[[float], str]:
    """One format for numbers that stand together: whole numbers stay whole, 0.5 stays 0.5."""
    count = None if rounded else places(numbers, digits)
    if count is None:
        return lambda x: decimal(x, digits)
    return lambda x: f"{x:.{count}f}" if x else "0"


def number(x: float, digits: int) -> str:
    return formatter([x], digits)(x)


def joined(terms: Sequence[str]) -> str:
    """
    >>> joined(["1", "-2", "3"])
    '1 - 2 + 3'
    """
    return " ".join([*terms[:1], *(f"- {x[1:]}" if x[0] == "-" else f"+ {x}" for x in terms[1:])])
