"""The features as a model receives them. Any scaling is a step like the rest."""

from __future__ import annotations

from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.operations.functions import Absolute, Inverse, InverseLength
from gcntrace.algebra.steps import Step, given

SCALES = ("auto", "none", "rows", "columns")  # what users ask for, and what a model then does:
SCALINGS = ("none", "row-sums", "row-lengths", "column-maxima", "standardise")


def features(nodes: Axis, columns: Axis, scaling: str, key: str, symbol: str) -> Step:
    """The N×F input, under the model's own key and symbol."""
    X = given("X", nodes, columns, title="Features")
    if scaling == "none":
        return X.named(key, symbol, "Features")
    if scaling == "row-sums":
        r = X.apply(Absolute()).apply(Total(1)).apply(Inverse()).named("r", title="Row scales")
        return (X * r).named(key, symbol, "Scale each row to sum 1")
    if scaling == "row-lengths":
        r = X.apply(InverseLength()).named("r", title="Row scales")
        return (X * r).named(key, symbol, "Scale each row to length 1")
    s = given("s", SINGLE, columns, title="Column scales")
    if scaling == "column-maxima":
        return (X * s).named(key, symbol, "Scale each column to at most 1")
    mean = given("mean", SINGLE, columns, title="Column means")
    return ((X - mean) * s).named(key, symbol, "Standardise each column")
