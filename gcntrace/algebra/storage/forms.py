"""The three forms of a matrix, and passing between them."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gcntrace.system import limits

Array: TypeAlias = NDArray[Any]
Value: TypeAlias = Any
"""A matrix in any of the three forms."""

DENSE_NODES = 200  # up to here dense is as quick, and SciPy's import is saved
SPARSE_CELLS = DENSE_NODES**2
SPARSE_SHARE = 0.15


def scipy_sparse() -> Any:
    import scipy.sparse

    return scipy.sparse


def is_sparse(m: Value) -> bool:
    return hasattr(m, "tocsr")


def is_exact(m: Value) -> bool:
    return bool(m.dtype == object)


def require_room(rows: int, columns: int) -> None:
    """Called before a dense matrix is made that may be larger than those it is made from."""
    limits.require(
        f"cells of a dense {rows}×{columns} matrix",
        rows * columns,
        limits.CELLS,
        "Use narrower layers or fewer features, or keep them sparse with --scale rows.",
    )


def dense(m: Value) -> Array:
    if is_sparse(m):
        require_room(*m.shape)
        return np.asarray(m.toarray())
    return np.asarray(m)


def cast(m: Value, dtype: Any) -> Value:
    return entrywise(lambda x: x.astype(dtype, copy=False), m)


def entrywise(function: Callable[[Array], Array], m: Value) -> Value:
    """Apply a function that keeps 0 at 0."""
    return holding(m, function(m.data)) if is_sparse(m) else function(m)


def holding(m: Value, data: Array) -> Value:
    twin = copy.copy(m)  # shares the indices, and skips the constructor's checks
    twin.data = data
    return twin
