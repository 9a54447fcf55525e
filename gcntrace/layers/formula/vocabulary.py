"""The names that every formula knows."""

from __future__ import annotations

import re

from gcntrace.layers.activations import ACTIVATIONS

GRAPH = ("A", "I", "D", "L", "A_tilde", "D_tilde", "A_hat")
FEATURES = ("X", "H0")
INPUT = "H"
PARAMETER = re.compile(r"[WVb](?:0|[1-9][0-9]{0,2})?")

SIGMA = "sigma"  # σ, which stands for --activation
ACTIVATING = (*(name for name in ACTIVATIONS if name != "none"), SIGMA)
FUNCTIONS = (*ACTIVATING, "rowsum", "colsum", "colmean", "diag", "concat")


def function_named(word: str) -> str | None:
    """
    >>> function_named("LeakyReLU"), function_named("log_softmax"), function_named("A")
    ('leaky-relu', 'log-softmax', None)
    """
    bare = re.sub("[-_]", "", word.lower())
    return next((name for name in FUNCTIONS if name.replace("-", "") == bare), None)
