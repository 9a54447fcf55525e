"""The models that `fit` offers, and how each is trained."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.models.model import Model


class Recipe(NamedTuple):
    """Adam on the model's loss, with these settings."""

    epochs: int
    rate: float
    slower: Mapping[str, float] = {}  # a share of the rate, for some weights
    decay: Mapping[str, float] = {}
    dropout: tuple[str, ...] = ()  # keys of steps that lose half their entries
    node_dropout: tuple[str, ...] = ()  # and of those that lose half their rows
    consistency: float = 0.0  # how hard every node is pulled towards its own sharpened prediction
    init: str | float = "glorot"


def recipe(model: Model) -> Recipe:
    if model.kind == "gcn":
        hidden = tuple(f"H{k}" for k in range(len(model.dims)))
        return Recipe(200, 0.01, decay={"W0": 5e-4, "b0": 5e-4}, dropout=hidden)
    if model.kind == "appnp":
        decay = {"W0": 1e-3, "W1": 1e-3}
        return Recipe(300, 0.04, {}, decay, ("H0", "H1"), ("P0",), consistency=1.5)
    if model.normalized:
        return Recipe(300 if model.k else 150, 0.05, {"h": 0.2}, {"W": 5e-4}, ("X0",), init=0)
    return Recipe(300, 0.05, init=0)


def scaling(X: Value, scale: str, kind: str, normalized: bool) -> str:
    """Which of the model's scalings a `--scale` means for these features."""
    if scale == "auto":
        is_tutorial = kind == "laplacian" and not normalized  # it scales inside its basis instead
        scale = "none" if is_tutorial else "rows" if _are_counts(X) else "columns"
    if scale == "rows":
        return "row-sums" if kind == "gcn" else "row-lengths"
    if scale == "columns":  # centring would fill a sparse X
        return "column-maxima" if storage.is_sparse(X) else "standardise"
    return "none"


def _are_counts(X: Value) -> bool:
    """Like word counts: no negatives, mostly zeros, and every column in much the same unit."""
    if storage.stored(X).min(initial=0) < 0 or 2 * storage.count_nonzero(X) > np.prod(X.shape):
        return False
    present = storage.total(storage.entrywise(np.sign, X), 0)
    typical = storage.total(X, 0)[present > 0] / present[present > 0]
    common = (present > X.shape[0] / 2)[present > 0]
    return not (common.any() and typical[common].max() > 10 * np.median(typical))


def scaling_inputs(X: Value, scaling: str) -> dict[str, Array]:
    """The numbers that a column scaling stores. A scale that would be 0 is 1."""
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
