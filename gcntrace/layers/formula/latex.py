"""A formula copied from a paper's LaTeX source, as the paper prints it."""

from __future__ import annotations

import re

from gcntrace.algebra.symbols import BAR, HAT, TILDE

_ACCENTS = {"hat": HAT, "widehat": HAT, "tilde": TILDE, "widetilde": TILDE, "bar": BAR}
_SIGNS = {"cdot": "·", "odot": "⊙", "top": "T", "left": "", "right": "", "big": "", "Big": ""}
_SIGNS |= {"sigma": "σ", "Theta": "Θ", "alpha": "α", "beta": "β", "epsilon": "ε", "tanh": "tanh"}
_FONT = r"\\(?:math(?:bf|rm|it)|boldsymbol|bm|text(?:rm)?|operatorname)\s*\{([^{}]*)\}"
_ACCENT = rf"\\({'|'.join(_ACCENTS)})(?:\s*\{{\s*(\w)\s*\}}|\s+(\w))"
_FRACTION = r"\\[td]?frac\s*\{([0-9]+)\}\s*\{([0-9]+)\}"


def as_printed(text: str) -> str:
    r"""Commands that are not known here stay, so that an error can point at them.

    >>> as_printed(r"\sigma\left(\mathbf{D}^{-\frac{1}{2}} X W_{0}\right)")
    'σ(D^{-1/2} X W_0)'
    """
    if "\\" not in text:
        return text
    text = re.sub(r"\$|\\[,;! ]", " ", text)
    text = re.sub(_FONT, r"\1", text)
    text = re.sub(_ACCENT, lambda found: (found[2] or found[3]) + _ACCENTS[found[1]], text)
    text = re.sub(_FRACTION, r"\1/\2", text)
    text = re.sub(_FONT, r"\1", text)  # those that were around an accent
    text = re.sub(r"_\{([0-9]+)\}", r"_\1", text)
    return re.sub(r"\\([A-Za-z]+)", lambda found: _SIGNS.get(found[1], found[0]), text)
