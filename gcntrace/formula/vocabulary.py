"""Every formula knows these names."""

from __future__ import annotations

import re

from gcntrace.layers.activations import ACTIVATIONS

GRAPH = ("A", "I", "D", "L", "A_tilde", "D_tilde", "A_hat")
FEATURES = ("X", "H0")
INPUT = "H"
ONES = "ones"
PARAMETER = re.compile(
    r"(?P<letter>[WVb]|Theta)(?P<number>0|[1-9][0-9]{0,2})?(?P<label>(?:_(?:[a-z]+|[A-Z]|[0-9]+))*)"
)

# The graph's matrices that follow from others, each with the usual ways to write it.
DERIVED = {
    "D": ("diag(rowsum(A))", "diag(A 1)"),
    "L": ("D - A",),
    "A_tilde": ("A + I", "I + A"),
    "D_tilde": ("diag(rowsum(A_tilde))", "diag(A_tilde 1)", "D + I"),
    "A_hat": ("D_tilde^-1/2 A_tilde D_tilde^-1/2",),
}

SIGMA = "sigma"  # σ, which stands for --activation
ACTIVATING = (*(name for name in ACTIVATIONS if name != "none"), SIGMA)
FUNCTIONS = (
    *ACTIVATING,
    *("abs", "exp", "log", "sqrt", "max", "rowsum", "colsum", "colmean", "rowmax", "colmax"),
    *("diag", "np_diag", "concat", "tr", "norm", "inv"),
)
_BY_LETTERS = {re.sub("[-_]", "", name): name for name in FUNCTIONS} | {"trace": "tr"}


def find_function(word: str) -> str | None:
    """Return the function that a word names, whatever its case and hyphens.

    >>> find_function("LeakyReLU"), find_function("log_softmax"), find_function("LN")
    ('leaky-relu', 'log-softmax', None)
    """
    if word in ("ln", "Sigma"):  # LN is a layer norm, and Σ a sum
        return "log" if word == "ln" else None
    return _BY_LETTERS.get(re.sub("[-_]", "", word.lower()))


def sources_of(name: str) -> list[str]:
    """Return the matrices that one of the graph's is derived from, at any remove.

    >>> sources_of("L"), sources_of("A")
    (['D', 'A', 'A'], [])
    """
    direct = re.findall(r"\b[A-Z]\w*", DERIVED.get(name, ("",))[0])
    return [x for source in direct for x in (source, *sources_of(source))]


def parameter_key(name: str, run: int, *, is_repeated: bool) -> str:
    """Return a weight's key in one run of the formula.

    >>> [parameter_key(name, 1, is_repeated=True) for name in ("W", "W2", "W_self")]
    ['W1', 'W1_2', 'W1_self']
    """
    letter, number, label = split_parameter(name)
    if not number:
        return f"{letter}{run}{label}"
    return f"{letter}{run}_{number}{label}" if is_repeated else name


def split_parameter(name: str) -> tuple[str, str, str]:
    """Return a weight's letter, number and label.

    >>> split_parameter("W0_self")
    ('W', '0', '_self')
    """
    parts = PARAMETER.fullmatch(name)
    assert parts
    return parts["letter"], parts["number"] or "", parts["label"]
