"""The steps of L = U diag(λ) Uᵀ, and what they say of the graph, the features and a filter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.polynomial.polynomial import polyder, polyroots, polyval

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations import Arithmetic, Cell, Operation, Term
from gcntrace.algebra.operations.arithmetic import Product
from gcntrace.algebra.steps import Step, subscript
from gcntrace.algebra.storage import Array, Value
from gcntrace.algebra.storage.spectrum import components, laplacian_spectrum
from gcntrace.algebra.symbols import Naming
from gcntrace.errors import GcntraceError, clipped, counted, listed
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import PartialTrace

_ROUNDING = 8 * np.finfo(float).eps
_MOST_NODES, _MOST_FEATURES = 20, 12
_SMOOTHS = "The filter smooths: |h(λ)| falls as λ rises, so rough parts fade against smooth ones."
_SHARPENS = "The filter sharpens: |h(λ)| rises with λ, so rough parts gain on smooth ones."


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
    """Return the steps to add to a formula with L and x⁽⁰⁾.

    If it has an h, the response is last.
    """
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
    """Return a number that no eigenvalue of L passes."""
    if normalized:
        return 2.0
    top = 2 * float(degrees.max())
    if not np.isfinite(top):
        raise GcntraceError("the eigenvalues may pass 1.8e308. Use smaller weights.")
    return top or 1.0


class Solved(Operation):
    """A part of L's decomposition. The solver finds them all at once, so it is handed its value."""

    exact = False
    provenance = "found from the whole of L, by solving L u = λ u"

    def __init__(self, name: str, found: Array, rows: Axis, columns: Axis) -> None:
        self.name, self.found, self.rows, self.columns = name, found, rows, columns

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return self.rows, self.columns

    def value(self, *operands: Value) -> Value:
        return self.found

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
    """Return h(λ), with 0 where it is no larger than its own rounding."""
    found = polyval(eigenvalues, h)
    return np.where(np.abs(found) < rounding(h, eigenvalues), 0, found)


def rounding(h: Array, eigenvalues: Array) -> Array:
    """Return how far h(λ) may be off, from the rounding of its terms and that of λ."""
    of_terms = polyval(eigenvalues, _ROUNDING * np.abs(h))
    of_eigenvalue = _ROUNDING * eigenvalues.max() * np.abs(polyval(eigenvalues, polyder(h)))
    return np.asarray(of_terms + of_eigenvalue)


def spectral_remarks(step: Step, trace: PartialTrace, *, normalized: bool) -> Iterator[str]:
    if step.key == "eigenvalues":
        yield from _eigenvalues(trace)
    elif step.key == "eigenvectors":
        yield from _split(trace)
    elif step.key == "X_hat" and trace.graph.has_features:
        yield from _roughness(trace, normalized=normalized)
    elif step.key == "response":
        yield from _filtering(trace, normalized=normalized)


def _row(trace: PartialTrace, key: str) -> Array:
    return np.asarray(trace.values[trace.steps[key]][0])


def _is_partial(trace: PartialTrace) -> bool:
    return trace.steps["eigenvalues"].columns.size < len(trace.graph.nodes)


def _bound(trace: PartialTrace, *, normalized: bool) -> float:
    return bound(trace.values[trace.steps["D"]].diagonal(), normalized=normalized)


def _eigenvalues(trace: PartialTrace) -> Iterator[str]:
    eigenvalues, sizes = _row(trace, "eigenvalues"), np.bincount(components(trace.graph.adjacency))
    if _is_partial(trace):
        yield (
            f"The graph is large, so these are the lowest {len(eigenvalues)} of "
            f"{len(trace.graph.nodes)}. The last may repeat among the rest."
        )
    if len(sizes) == 1:
        yield "L has the eigenvalue 0 once for each component: this graph is connected."
    else:
        alone = int(np.count_nonzero(sizes == 1))
        among = f", counting {counted(alone, 'isolated node')}" if alone else ""
        yield f"L has the eigenvalue 0 once for each component: this graph has {len(sizes)}{among}."
    if (lost := np.count_nonzero(eigenvalues == 0) - len(sizes)) > 0:
        yield f"The weights differ so much that rounding cannot tell {lost} more from 0."
    distinct, counts = np.unique(eigenvalues, return_counts=True)
    repeats = [f"{x:.4g} ({n} times)" for x, n in zip(distinct, counts, strict=True) if n > 1]
    if repeats:
        yield (
            f"Repeated: {listed(repeats, 4)}. The vectors of a repeated eigenvalue are not "
            "unique: any rotation among them serves as well."
        )
    if trace.is_exact:
        yield "Eigenvalues are found numerically, so from here on there are no exact values."


def _split(trace: PartialTrace) -> Iterator[str]:
    eigenvalues, nodes = _row(trace, "eigenvalues"), trace.graph.nodes
    if len(eigenvalues) < 2:
        return
    if components(trace.graph.adjacency).any():
        yield "The graph is in pieces already, so the second eigenvector gives no new split."
        return
    if eigenvalues[1] == 0:
        yield "The second eigenvector cannot be told from the first, so it gives no split."
        return
    signs = np.sign(trace.values[trace.steps["eigenvectors"]][:, 1])
    sides = []
    for sign, word in ((1, "positive"), (-1, "negative"), (0, "zero")):
        if names := [nodes[i] for i in np.flatnonzero(signs == sign)]:
            sides.append(f"{word} at {listed(names, _MOST_NODES)}")
    yield Naming(f"The second eigenvector splits the nodes by sign: {'; '.join(sides)}.")
    if len(eigenvalues) > 2 and eigenvalues[1] == eigenvalues[2]:
        yield "Its eigenvalue is repeated, so this split is only one of several."


def _roughness(trace: PartialTrace, *, normalized: bool) -> Iterator[str]:
    """Say how rough each feature is, from L itself, since only a few eigenvectors may be known."""
    L, X = (trace.values[trace.steps[key]] for key in ("L", "X0"))
    top = _bound(trace, normalized=normalized)
    scores = []
    for j, name in enumerate(trace.graph.feature_names[:_MOST_FEATURES]):
        x = storage.column(X, j)
        if not x.any():
            scores.append(f"{clipped(name)} is all 0")
            continue
        x = x / np.abs(x).max()  # so that the squares cannot overflow
        score = float(x @ (L @ x) / (x @ x))
        scores.append(f"{clipped(name)} has {score if score > 1e-13 * top else 0:.4g}")
    scale = "the larger, the rougher"
    if not _is_partial(trace):
        scale = f"{_row(trace, 'eigenvalues')[-1]:.4g} the roughest"
    yield f"A feature's roughness xᵀLx / xᵀx is its mean λ: 0 is the smoothest, and {scale}."
    rest = f" and {X.shape[1] - len(scores)} more" if X.shape[1] > len(scores) else ""
    yield Naming(f"Roughness: {', '.join(scores)}{rest}.")


def _filtering(trace: PartialTrace, *, normalized: bool) -> Iterator[str]:
    h, eigenvalues = _row(trace, "h"), np.unique(_row(trace, "eigenvalues"))
    if _is_partial(trace):
        yield _on_interval(h, _bound(trace, normalized=normalized))
        return
    found, error = response(h, eigenvalues), rounding(h, eigenvalues).max()
    if found.any() and error > 1e-6 * np.abs(found).max():
        yield f"Precision is lost: the terms of h(λ) cancel, so it is only within {error:.0e}."
    falls, rises = _trend(h, eigenvalues)
    if not found.any():
        yield "The filter removes everything: h(λ) is 0 at every eigenvalue."
    elif falls and rises:
        low, high = eigenvalues[np.abs(found).argmin()], eigenvalues[np.abs(found).argmax()]
        yield (
            "The filter is neither low-pass nor high-pass: |h(λ)| both falls and rises. It is "
            f"largest at λ = {high:.4g} and smallest at λ = {low:.4g}."
        )
    elif falls or rises:
        yield _SMOOTHS if falls else _SHARPENS
    else:
        yield f"The filter favours no eigenvector: |h(λ)| is {abs(found[0]):.4g} for them all."
    if found.min() < 0:
        yield "Where h(λ) is negative, that part of X also changes sign."


def _trend(h: Array, points: Array) -> tuple[bool, bool]:
    """Return whether |h| ever falls, and whether it ever rises, from one point to the next."""
    changes, error = np.diff(np.abs(response(h, points))), rounding(h, points)
    error = error[:-1] + error[1:]
    return bool((changes < -error).any()), bool((changes > error).any())


def _on_interval(h: Array, top: float) -> str:
    """Say what the filter does wherever the eigenvalues lie, since most of them are unknown."""
    with np.errstate(all="ignore"):
        stretched = h * top ** np.arange(len(h))  # the same polynomial, on 0 to 1
        falls = rises = True
        if np.isfinite(stretched).all():
            # |h| turns only where h or its slope is 0.
            kept = np.where(np.abs(stretched) > 1e-200 * np.abs(stretched).max(), stretched, 0)
            turns = np.r_[polyroots(kept), polyroots(polyder(kept))].real
            falls, rises = _trend(stretched, np.unique(np.r_[0, turns.clip(0, 1), 1]))
    where = f"from 0 to {top:.4g}, where all the eigenvalues lie"
    if falls and rises:
        return (
            f"|h(λ)| may both fall and rise {where}, so the lowest few cannot tell what the "
            "filter does as a whole."
        )
    if falls or rises:
        return f"{_SMOOTHS if falls else _SHARPENS} That holds {where}."
    return f"The filter favours no eigenvector: |h(λ)| is {abs(h[0]):.4g} for them all."
