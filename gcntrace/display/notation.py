"""Numbers and symbols as text.

A name such as Â or a×b must never be taken for our notation. So the reports fence users' text with
`verbatim`, and each format goes through `translated`, which treats the two apart.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from gcntrace.graph.names import visible as visible

_OPEN, _CLOSE = "\u2068", "\u2069"  # Unicode's isolates, which `visible` spells out in a name
_FENCED = re.compile(f"{_OPEN}(.*?){_CLOSE}")
_OURS_IN_NOTES = re.compile(r"(…|(?<=\d)×(?=\d+ adjacency)|u⁽ᵏ⁾ = x⁽ᵏ⁾ Wᵀ)")
_OURS_IN_MESSAGES = re.compile(r'(…|(?<=\d)×(?=\d+(?![\d"]))|(?<=\d in )Ã)')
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


def verbatim(text: str) -> str:
    """Users' text, fenced to stand in a string of ours."""
    return _OPEN + visible(text) + _CLOSE


def translated(text: str, ours: Callable[[str], str], theirs: Callable[[str], str] = str) -> str:
    """The text without fences, with one function applied outside them and another inside.

    >>> translated(f"Â[{verbatim('Â')}]", in_ascii)
    'A^[Â]'
    """
    pieces = _FENCED.split(text)
    return "".join(theirs(x) if k % 2 else ours(visible(x)) for k, x in enumerate(pieces))


def unfenced(text: str) -> str:
    return translated(text, str)


def clipped(text: str, most: int) -> str:
    """At most so many characters, with the fences kept whole.

    >>> unfenced(clipped(f"Node {verbatim('Alexandra')}", 9))
    'Node Ale…'
    """
    if len(unfenced(text)) <= most:
        return text
    kept, room = [], most - 1
    for k, piece in enumerate(_FENCED.split(text)):
        kept.append(verbatim(piece[:room]) if k % 2 else piece[:room])
        room = max(room - len(piece), 0)
    return "".join(kept) + "…"


def listed(names: Sequence[str], most: int) -> str:
    """As `errors.listed`, with each name fenced."""
    shown = ", ".join(clipped(verbatim(name), 40) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def note(text: str) -> str:
    """A sentence from a lower layer, which fences nothing: verbatim but for our few signs."""
    return _verbatim_except(_OURS_IN_NOTES, text)


def message(text: str) -> str:
    """As `note`, for a line on standard error."""
    return _verbatim_except(_OURS_IN_MESSAGES, text)


def _verbatim_except(ours: re.Pattern[str], text: str) -> str:
    return "".join(x if k % 2 else verbatim(x) for k, x in enumerate(ours.split(text)))


def in_ascii(text: str) -> str:
    """Our symbols in ASCII.

    >>> in_ascii("ÂH⁽⁰⁾ = 1/√6 D̃, 3×2")
    'A^H(0) = 1/sqrt(6) D~, 3x2'
    """
    text = text.replace("D̃", "D~").replace("Â", "A^").replace("Ã", "A~")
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
