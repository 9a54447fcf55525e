"""Eigenvectors of symmetric matrices."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra.storage.forms import Array, Value, dense

_WHOLE_UP_TO = 600  # rows: up to here all the eigenvectors cost no more than a few


def top_eigenvectors(m: Value, count: int) -> Array:
    """Those of the largest eigenvalues, one to a column. Any that do not converge are zeros."""
    size = m.shape[0]
    if size <= _WHOLE_UP_TO:
        return np.asarray(np.linalg.eigh(dense(m))[1][:, : -count - 1 : -1])
    from scipy.sparse.linalg import ArpackError, ArpackNoConvergence, eigsh

    start, vectors = np.random.default_rng(0).normal(size=size), np.zeros((size, count))
    try:
        found = eigsh(m, count, which="LA", v0=start, tol=1e-3, maxiter=20)[1]
    except ArpackNoConvergence as partial:
        found = partial.eigenvectors
    except ArpackError:  # such as for a matrix of zeros
        return vectors
    vectors[:, : found.shape[1]] = found[:, ::-1]
    return vectors
