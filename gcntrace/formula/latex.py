"""The LaTeX that a token may be spelled in, as parts of the tokens' pattern, and how it prints."""

from __future__ import annotations

import re

from gcntrace.algebra.symbols import BAR, HAT, TILDE

_ACCENTS = {"hat": HAT, "widehat": HAT, "tilde": TILDE, "widetilde": TILDE, "bar": BAR}
_LETTERS = {"sigma": "σ", "Theta": "Θ", "alpha": "α", "beta": "β", "epsilon": "ε"}
_PRINTED = _LETTERS | {"cdot": "·", "odot": "⊙", "top": "T", "tanh": "tanh"}


def command(*names: str) -> str:
    """Returns the pattern of these commands. A command's name runs to its last letter."""
    return rf"\\(?:{'|'.join(names)})(?![A-Za-z])"


_BOLD = "mathbf", "boldsymbol", "bm"
FONT = command(*_BOLD, "mathrm", "mathit", "text", "textrm", "operatorname") + r"[ ]*\{"
SIZE = command("left", "right", "big", "Big")
LETTER = command(*_LETTERS)
ACCENT = command(*_ACCENTS)
FRACTION = command("[td]?frac") + r"[ ]*\{([0-9]+)\}[ ]*\{([0-9]+)\}"
ONES = command(*_BOLD) + r"[ ]*\{[ ]*1[ ]*\}"


def in_any_font(pattern: str) -> str:
    return rf"(?: {FONT} (?:{pattern}) \}} | (?:{pattern}) )"


def printed(token: str) -> str:
    r"""Returns one token as a paper prints it. Given more, it would run their digits together.

    >>> [printed(x) for x in (r"^{-\frac{1}{2}}", r"^\mathrm{T}", "_{0}")]
    ['^{-1/2}', '^T', '_0']
    """
    token = re.sub(FRACTION, r"\1/\2", token)
    token = re.sub(FONT + r"([^{}]*)\}", r"\1", token)
    accent = re.match(ACCENT, token)
    token = re.sub(r"\\([A-Za-z]+)", lambda found: _PRINTED.get(found[1], ""), token)
    if accent:
        return token.strip("{ }") + _ACCENTS[accent[0][1:]]
    return re.sub(r"_\{(.*)\}", r"_\1", token)
