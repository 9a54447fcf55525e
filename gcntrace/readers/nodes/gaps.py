"""Numbers that are missing: refused, or filled in by the rule of --missing."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Value
from gcntrace.errors import counted

MISSING_RULES = ("error", "zero", "mean")
MISSING_FIX = "Fill it in, or use --missing zero or --missing mean."


def filled(X: Value, absent: int, missing: str) -> tuple[Value, list[str]]:
    """X with `absent` more rows, and with those and its NaNs filled in by the rule."""
    gaps = int(np.isnan(storage.stored(X)).sum()) if missing != "error" else 0
    if not (gaps or absent):
        return X, []
    holes = storage.entrywise(lambda x: np.isnan(x).astype(float), X)
    X = storage.entrywise(np.nan_to_num, X)
    fill = np.zeros((1, X.shape[1]))
    if missing == "mean":
        fill = storage.total(X, 0) / np.maximum(X.shape[0] - storage.total(holes, 0), 1)
        X = storage.add(X, storage.multiply(holes, fill))
    X = storage.stack([X, storage.compact(np.broadcast_to(fill, (absent, X.shape[1])))])
    what = "their column's mean" if missing == "mean" else "0"
    return X, [f"Filled {counted(gaps + absent * X.shape[1], 'missing feature')} with {what}."]
