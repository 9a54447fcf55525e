"""Every formula knows these names."""

from __future__ import annotations

import re
from collections.abc import Collection

from gcntrace.layers.activations import ACTIVATIONS

GRAPH = ("A", "I", "D", "L", "A_tilde", "D_tilde", "A_hat")
FEATURES = ("X", "H0")
INPUT = "H"
PARAMETER = re.compile(r"[WVb](?:0|[1-9][0-9]{0,2})?")

# The given matrices that follow from others, each with the usual ways to write it.
DERIVED = {
    "H0": ("X",),
    "H": ("H0",),
    "D": ("diag(rowsum(A))", "diag(A 1)"),
    "L": ("D - A",),
    "A_tilde": ("A + I", "I + A"),
    "D_tilde": ("diag(rowsum(A_tilde))", "diag(A_tilde 1)", "D + I"),
    "A_hat": ("D_tilde^-1/2 A_tilde D_tilde^-1/2",),
}

SIGMA = "sigma"  # σ, which stands for --activation
ACTIVATING = (*(name for name in ACTIVATIONS if name != "none"), SIGMA)
FUNCTIONS = (*ACTIVATING, "rowsum", "colsum", "colmean", "diag", "np_diag", "concat")


def find_function(word: str) -> str | None:
    """Return the function that a word names, whatever its case and hyphens.

    >>> find_function("LeakyReLU"), find_function("log_softmax"), find_function("A")
    ('leaky-relu', 'log-softmax', None)
    """
    if word == "Sigma":  # Σ is a sum, not σ
        return None
    bare = re.sub("[-_]", "", word.lower())
    return next((name for name in FUNCTIONS if re.sub("[-_]", "", name) == bare), None)


def find_replaced_source(name: str, replaced: Collection[str]) -> str | None:
    """Return a matrix among `replaced` that this one is derived from, at any remove.

    >>> find_replaced_source("A_hat", {"A"}), find_replaced_source("A_hat", {"L"})
    ('A', None)
    """
    for source in re.findall(r"\b[A-Z]\w*", DERIVED.get(name, ("",))[0]):
        if found := source if source in replaced else find_replaced_source(source, replaced):
            return found
    return None
