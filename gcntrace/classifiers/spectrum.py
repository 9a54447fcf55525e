"""The steps of L = U diag(λ) Uᵀ: the eigenpairs, the features in them, and a filter's response."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.polynomial.polynomial import polyder, polyval

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations import Arithmetic, Cell, Operation, Term, times
from gcntrace.algebra.operations.arithmetic import Product
from gcntrace.algebra.steps import Step, subscript
from gcntrace.algebra.storage import Array, Value
from gcntrace.algebra.storage.spectrum import laplacian_spectrum
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph

_ROUNDING = 8 * np.finfo(float).eps


def require_spectrum(graph: Graph) -> None:
    if not storage.is_symmetric(graph.adjacency):
        raise GcntraceError(
            "--spectrum needs an undirected graph: this L is not symmetric, so its eigenvalues "
            "may be complex and its eigenvectors need not be at right angles. Use --undirected, "
            "or give each edge both ways with one weight."
        )
    if storage.has_negatives(graph.adjacency):
        raise GcntraceError(
            "--spectrum needs weights of 0 or more: with a negative edge, an eigenvalue of L no "
            "longer measures how rough its vector is. Drop --spectrum, or those edges."
        )


def spectral_steps(steps: Mapping[str, Step], values: Values, *, normalized: bool) -> list[Step]:
    """For a formula with L and x⁽⁰⁾. If it has an h, the response comes last."""
    L, degrees = steps["L"], values[steps["D"]].diagonal()
    flat = np.ones(len(degrees))
    if normalized:
        flat = np.sqrt(np.where(degrees > 0, degrees, 1))
    found = laplacian_spectrum(values[L], flat, bound(degrees, normalized=normalized))

    modes = Axis("eigenvector", [f"u{k + 1}" for k in range(len(found.values))])
    eigenvalues = L.apply(Solved("eigenvalues", found.values[None], SINGLE, modes))
    eigenvalues = eigenvalues.named("eigenvalues", "λ", "Eigenvalues, ascending", layer=0)
    U = L.apply(Solved("eigenvectors", found.vectors, L.rows, modes))
    letter = "V" if "U" in steps else "U"  # a large classifier has a U of its own
    U = U.named("eigenvectors", letter, "Eigenvectors, one to a column", layer=0)
    X_hat = U.T.apply(_Projection(found.noise), steps["X0"])
    added = [eigenvalues, U, X_hat.named("X_hat", "X̂", "The features by eigenvector", layer=0)]
    if "h" in steps:
        response = steps["h"].apply(Response(), eigenvalues)
        added.append(response.named("response", "h(λ)", "The filter's response", layer=0))
    return added


def bound(degrees: Array, *, normalized: bool) -> float:
    """No eigenvalue of L is larger."""
    if normalized:
        return 2.0
    top = 2 * float(degrees.max())
    if not np.isfinite(top):
        raise GcntraceError("the eigenvalues may pass 1.8e308. Use smaller weights.")
    return top or 1.0


class Solved(Operation):
    """A part of L's decomposition. The solver finds them all at once, so it is handed its value."""

    exact = False

    def __init__(self, name: str, found: Array, rows: Axis, columns: Axis) -> None:
        self.name, self.found, self.rows, self.columns = name, found, rows, columns

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return self.rows, self.columns

    def value(self, *operands: Value) -> Value:
        return self.found

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(Cell(step, i, j))

    def notation(self, *operands: Step) -> list[str | Step]:
        return [f"{self.name}({operands[0].symbol})"]


class _Projection(Product):
    """Uᵀ X, with 0 where the terms cancel to within the noise of U."""

    def __init__(self, noise: float) -> None:
        self.noise = noise

    def value(self, *operands: Value) -> Value:
        U_T, X = operands
        product = storage.dense(storage.product(U_T, X))
        sizes = storage.dense(storage.product(np.abs(U_T), storage.entrywise(np.abs, X)))
        return np.where(np.abs(product) < self.noise * sizes, 0, product)


class Response(Operation):
    """h₀ + h₁λ + … + hₖλᵏ, from the rows h and λ."""

    exact = False

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return SINGLE, operands[1].columns

    def value(self, *operands: Value) -> Value:
        h, eigenvalues = operands
        return response(h[0], eigenvalues[0])[None]

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        h, eigenvalues = step.operands
        factor, powers = Cell(eigenvalues, 0, j), range(h.columns.size)
        return Arithmetic(tuple(Term((Cell(h, 0, k), *[factor] * k)) for k in powers))

    def notation(self, *operands: Step) -> list[str | Step]:
        K = operands[0].columns.size - 1
        parts = ["h₀"]
        if K > 0:
            parts.append("h₁λ")
        if K > 2:
            parts.append("…")
        if K > 1:
            parts.append(f"h{subscript(K)}λ^{K}")
        return [" + ".join(parts)]


def response(h: Array, eigenvalues: Array) -> Array:
    """h(λ), with 0 where it is no larger than its own rounding."""
    found = polyval(eigenvalues, h)
    return np.where(np.abs(found) < rounding(h, eigenvalues), 0, found)


def rounding(h: Array, eigenvalues: Array) -> Array:
    """How far h(λ) may be off, from the rounding of its terms and that of λ."""
    of_terms = polyval(eigenvalues, _ROUNDING * np.abs(h))
    of_eigenvalue = _ROUNDING * eigenvalues.max() * np.abs(polyval(eigenvalues, polyder(h)))
    return np.asarray(of_terms + of_eigenvalue)
