"""Find eigenvectors of symmetric matrices."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array, Value, dense
from gcntrace.errors import GcntraceError

_WHOLE_UP_TO = 600  # rows: up to here all the eigenvectors cost no more than a few
_FEW = 8
_SPARE = 4  # more vectors than are wanted, which makes the last of those converge sooner
_ROUNDING = 1e-13  # of the bound on the eigenvalues
_RESIDUAL = 1e-10  # likewise: how far L u may be from λ u
_ITERATIONS = 2000
_FACTOR_WORK = 1e10  # multiplications


def top_eigenvectors(m: Value, count: int) -> Array:
    """Return those of the largest eigenvalues, as columns. Any that do not converge are zeros."""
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


class Spectrum(NamedTuple):
    values: Array  # ascending; those that only rounding sets apart are equal
    vectors: Array  # one to a column
    noise: float  # an entry of a vector that is smaller than this cannot be told from 0


def components(m: Value) -> Array:
    """Return the number of each row's connected component, counted in the order of the rows."""
    from scipy.sparse.csgraph import connected_components

    return np.asarray(connected_components(m != 0, directed=False)[1])


def laplacian_spectrum(L: Value, flat: Array, bound: float) -> Spectrum:
    """Return all of a Laplacian's eigenpairs, or the lowest few of a large one.

    L takes `flat` to 0 and it has no zeros. No eigenvalue is past `bound`.
    """
    unit = L / bound
    if L.shape[0] <= _WHOLE_UP_TO:
        (values, vectors), noise = np.linalg.eigh(dense(unit)), 1e-12
    else:
        (values, vectors), noise = _find_lowest(unit, flat), 1e-10
    starts = np.flatnonzero(np.diff(values) > _ROUNDING) + 1
    for same in np.split(np.arange(len(values)), starts):
        values[same] = _round_eigenvalue(float(values[same].mean()), bound)
        vectors[:, same] = _standardize_basis(vectors[:, same])
    vectors[np.abs(vectors) < noise] = 0
    return Spectrum(values, vectors, noise)


def _round_eigenvalue(share: float, bound: float) -> float:
    """Return the eigenvalue that is this share of the bound: 0 for -1e-16, and 2 for 2 + 4e-16."""
    if share < _ROUNDING:
        return 0.0
    value = share * bound
    short = float(f"{value:.6g}")
    return short if abs(value - short) < _ROUNDING * bound / 10 else value


def _standardize_basis(space: Array) -> Array:
    """Return the basis of a space that does not depend on which one the solver happened to give.

    Each vector is as large as it can be at the first row that is left, and the later ones are 0
    there. So a vector on its own only gets its sign: the first entry that is not 0 is positive.
    """
    rest, basis = space.copy(), []
    for _ in range(space.shape[1]):
        lengths = np.linalg.norm(rest, axis=1)
        first = np.argmax(lengths > 1e-6)
        direction = rest[first] / lengths[first]
        basis.append(rest @ direction)
        rest -= np.outer(basis[-1], direction)
    return np.column_stack(basis)


def _find_lowest(L: Value, flat: Array) -> tuple[Array, Array]:
    """Return the lowest eigenvalues and their vectors.

    Those of 0 are known, one to a component. A block method finds the rest, repeats too.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import lobpcg

    L = csr_array(L)
    parts = components(L)
    null = flat[:, None] * (parts[:, None] == np.arange(min(parts.max() + 1, _FEW)))
    null /= null.max(0)  # so that the squares cannot overflow
    null /= np.linalg.norm(null, axis=0)
    zeros, wanted = np.zeros(null.shape[1]), _FEW - null.shape[1]
    if not wanted:
        return zeros, null
    start = np.random.default_rng(0).normal(size=(len(flat), wanted + _SPARE))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the residuals are judged below
        values, vectors = lobpcg(
            L,
            start,
            M=_build_preconditioner(L),
            Y=null,
            tol=_RESIDUAL / 100,
            maxiter=_ITERATIONS,
            largest=False,
        )
    values, vectors = values[:wanted], vectors[:, :wanted]
    if not np.linalg.norm(L @ vectors - vectors * values, axis=0).max() < _RESIDUAL:
        raise GcntraceError(
            "the lowest eigenvectors of L did not settle, so none is shown. Try the other "
            "Laplacian, with or without --normalized, or a smaller part of the graph."
        )
    return np.r_[zeros, values], np.c_[null, vectors]


def _build_preconditioner(L: Value) -> Any:
    """Return a rough inverse of L. Long, thin graphs need a factorisation, which is cheap there."""
    from scipy import sparse
    from scipy.sparse.csgraph import reverse_cuthill_mckee
    from scipy.sparse.linalg import splu

    shifted = L + 1e-10 * sparse.eye_array(L.shape[0], format="csr")
    order = reverse_cuthill_mckee(shifted, symmetric_mode=True)
    banded = shifted[order][:, order]
    widths = np.arange(L.shape[0]) - np.minimum.reduceat(banded.indices, banded.indptr[:-1])
    if np.square(widths, dtype=float).sum() > _FACTOR_WORK:
        return sparse.diags_array(1 / shifted.diagonal())
    options = {"SymmetricMode": True}
    return splu(shifted.tocsc(), "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options).solve
