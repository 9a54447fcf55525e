"""Matrices side by side."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gcntrace.algebra.storage.forms import Value, is_sparse, require_room, scipy_sparse


def side_by_side(matrices: Sequence[Value]) -> Value:
    if any(map(is_sparse, matrices)):
        return scipy_sparse().hstack([scipy_sparse().csr_array(m) for m in matrices], "csr")
    require_room(matrices[0].shape[0], sum(m.shape[1] for m in matrices))
    return np.hstack(matrices)
