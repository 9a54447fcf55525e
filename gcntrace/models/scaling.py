"""The features as a model receives them. Any scaling is a step like the rest."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.operations import Parameter
from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.operations.entrywise import Absolute, Inverse, InverseLength, Soften
from gcntrace.algebra.steps import Step, given, make
from gcntrace.algebra.storage import Array, Value
from gcntrace.system import limits

SCALES = ("auto", "none", "rows", "columns")  # what users ask for, and what a model then does:
SCALINGS = ("none", "row-sums", "row-lengths", "column-maxima", "standardise", "table")
_SKEWED = 2  # a column with a third moment past this is logged
_TABLE_WIDTH = 100  # a wider X of counts is words, not a table with categories


def features(nodes: Axis, columns: Axis, scaling: str, key: str, symbol: str) -> Step:
    """Return the N×F input, under the model's own key and symbol."""
    X = given("X", nodes, columns, title="Features", role=Role.DATA)
    scaled, title = _scaled(X, scaling)
    return scaled.named(key, symbol, title, role=Role.FEATURES)


def _scaled(X: Step, scaling: str) -> tuple[Step, str]:
    s, mean = _stored("s", X.columns, "Column scales"), _stored("mean", X.columns, "Column means")
    if scaling == "row-sums":
        r = X.apply(Absolute()).apply(Total(1)).apply(Inverse())
        return X * _row_scales(r), "Scale each row to sum 1"
    if scaling == "row-lengths":
        return X * _row_scales(X.apply(InverseLength())), "Scale each row to length 1"
    if scaling == "column-maxima":
        return X * s, "Scale each column to at most 1"
    if scaling == "standardise":
        return (X - mean) * s, "Standardise each column"
    if scaling == "table":
        logged = _stored("logged", X.columns, "Skewed columns")
        tamed = X * (1 - logged) + X.apply(Soften()) * logged
        tamed = tamed.named("X_log", title="Take the log of skewed columns")
        return (tamed - mean) * s, "Standardise the numbers"
    return X, "Features"


def _row_scales(r: Step) -> Step:
    return r.named("r", title="Row scales", role=Role.SCALE)


def _stored(key: str, columns: Axis, title: str) -> Step:
    return make(Parameter(key, SINGLE, columns)).named(key, title=title, role=Role.STORED)


def choose(X: Value, scale: str, by_rows: str) -> str:
    """Return the scaling that a `--scale` means for these features."""
    if scale == "auto":
        scale = "rows" if _are_counts(X) else "columns"
    if scale == "rows":
        return by_rows
    if scale == "columns":  # centring would fill a sparse X
        return "column-maxima" if storage.is_sparse(X) else "standardise"
    return "none"


def by_column_kind(X: Value) -> str:
    """Return the scaling for a model that takes numbers, categories or words as they come."""
    if X.shape[1] > _TABLE_WIDTH and _are_counts(X):
        return "row-lengths"
    return "table" if X.shape[0] * X.shape[1] <= limits.CELLS // 10 else "column-maxima"


def count_numbers(X: Value, scaling: str) -> int:
    """Return how many columns there are up to the last standardised one that is not 0s and 1s."""
    if scaling not in ("table", "standardise"):
        return 0
    is_number = ~_are_categories(storage.dense(X))
    return int(np.flatnonzero(is_number).max(initial=-1)) + 1


def _are_categories(X: Array) -> Array:
    """Return a row that says of each column whether it holds only 0s and 1s."""
    return np.asarray(np.isin(X, (0, 1)).all(0, keepdims=True))


def _are_counts(X: Value) -> bool:
    """Return whether X is like word counts: no negatives, mostly zeros, and much the same unit."""
    if storage.has_negatives(X) or 2 * storage.count_nonzero(X) > np.prod(X.shape):
        return False
    present = storage.total(storage.entrywise(np.sign, X), 0)
    typical = storage.total(X, 0)[present > 0] / present[present > 0]
    common = (present > X.shape[0] / 2)[present > 0]
    return not (common.any() and typical[common].max() > 10 * np.median(typical))


def measured(X: Value, scaling: str) -> dict[str, Array]:
    """Return the numbers that a column scaling stores. A scale that would be 0 is 1."""
    if scaling == "table":
        return _measured_table(storage.dense(X))
    if scaling not in ("column-maxima", "standardise"):
        return {}
    size = storage.largest_by_column(X)
    size = np.where(size > 0, size, 1)
    if scaling == "column-maxima":
        return {"s": 1 / size}
    unit = X / size  # so that squares cannot overflow
    spread = unit.std(0, keepdims=True)
    return {
        "mean": unit.mean(0, keepdims=True) * size,
        "s": 1 / np.where(spread > 1e-12, spread * size, 1),
    }


def _measured_table(X: Array) -> dict[str, Array]:
    """Measure a table. Columns of 0s and 1s are only centred, or a rare category would dominate."""
    is_category = _are_categories(X)
    plain = measured(X, "standardise")
    skew = (((X - plain["mean"]) * plain["s"]) ** 3).mean(0, keepdims=True)
    logged = (skew > _SKEWED) & ~is_category
    found = measured(np.where(logged, Soften().of(X), X), "standardise")
    return found | {"s": np.where(is_category, 1.0, found["s"]), "logged": logged.astype(float)}
