"""What the spectrum says of the graph, of the features and of a filter."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.polynomial.polynomial import polyder, polyroots

from gcntrace.algebra import storage
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array
from gcntrace.algebra.storage.spectrum import components
from gcntrace.classifiers.spectrum import bound, response, rounding
from gcntrace.errors import clipped, counted, listed
from gcntrace.layers.base import PartialTrace

_MOST_NODES, _MOST_FEATURES = 20, 12
_SMOOTHS = "The filter smooths: |h(λ)| falls as λ rises, so rough parts fade against smooth ones."
_SHARPENS = "The filter sharpens: |h(λ)| rises with λ, so rough parts gain on smooth ones."


class Naming(str):
    """A remark that holds users' names, so that none of it may be read as our notation."""


def remarks(step: Step, seen: PartialTrace, *, normalized: bool) -> Iterator[str]:
    if step.key == "eigenvalues":
        yield from _eigenvalues(seen)
    elif step.key == "eigenvectors":
        yield from _split(seen)
    elif step.key == "X_hat" and seen.graph.has_features:
        yield from _roughness(seen, normalized=normalized)
    elif step.key == "response":
        yield from _filtering(seen, normalized=normalized)


def _row(seen: PartialTrace, key: str) -> Array:
    return np.asarray(seen.values[seen.steps[key]][0])


def _is_partial(seen: PartialTrace) -> bool:
    return seen.steps["eigenvalues"].columns.size < len(seen.graph.nodes)


def _bound(seen: PartialTrace, *, normalized: bool) -> float:
    return bound(seen.values[seen.steps["D"]].diagonal(), normalized=normalized)


def _eigenvalues(seen: PartialTrace) -> Iterator[str]:
    eigenvalues, sizes = _row(seen, "eigenvalues"), np.bincount(components(seen.graph.adjacency))
    if _is_partial(seen):
        yield (
            f"The graph is large, so these are the lowest {len(eigenvalues)} of "
            f"{len(seen.graph.nodes)}. The last may repeat among the rest."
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
    if seen.is_exact:
        yield "Eigenvalues are found numerically, so from here on there are no exact values."


def _split(seen: PartialTrace) -> Iterator[str]:
    eigenvalues, nodes = _row(seen, "eigenvalues"), seen.graph.nodes
    if len(eigenvalues) < 2:
        return
    if components(seen.graph.adjacency).any():
        yield "The graph is in pieces already, so the second eigenvector gives no new split."
        return
    if eigenvalues[1] == 0:
        yield "The second eigenvector cannot be told from the first, so it gives no split."
        return
    signs = np.sign(seen.values[seen.steps["eigenvectors"]][:, 1])
    sides = []
    for sign, word in ((1, "positive"), (-1, "negative"), (0, "zero")):
        if names := [nodes[i] for i in np.flatnonzero(signs == sign)]:
            sides.append(f"{word} at {listed(names, _MOST_NODES)}")
    yield Naming(f"The second eigenvector splits the nodes by sign: {'; '.join(sides)}.")
    if len(eigenvalues) > 2 and eigenvalues[1] == eigenvalues[2]:
        yield "Its eigenvalue is repeated, so this split is only one of several."


def _roughness(seen: PartialTrace, *, normalized: bool) -> Iterator[str]:
    """From L itself, so that it is right also where only a few eigenvectors are known."""
    L, X = (seen.values[seen.steps[key]] for key in ("L", "X0"))
    top = _bound(seen, normalized=normalized)
    scores = []
    for j, name in enumerate(seen.graph.feature_names[:_MOST_FEATURES]):
        x = storage.column(X, j)
        if not x.any():
            scores.append(f"{clipped(name)} is all 0")
            continue
        x = x / np.abs(x).max()  # so that the squares cannot overflow
        score = float(x @ (L @ x) / (x @ x))
        scores.append(f"{clipped(name)} has {score if score > 1e-13 * top else 0:.4g}")
    scale = "the larger, the rougher"
    if not _is_partial(seen):
        scale = f"{_row(seen, 'eigenvalues')[-1]:.4g} the roughest"
    yield f"A feature's roughness xᵀLx / xᵀx is its mean λ: 0 is the smoothest, and {scale}."
    rest = f" and {X.shape[1] - len(scores)} more" if X.shape[1] > len(scores) else ""
    yield Naming(f"Roughness: {', '.join(scores)}{rest}.")


def _filtering(seen: PartialTrace, *, normalized: bool) -> Iterator[str]:
    h, eigenvalues = _row(seen, "h"), np.unique(_row(seen, "eigenvalues"))
    if _is_partial(seen):
        yield _on_interval(h, _bound(seen, normalized=normalized))
        return
    found, error = response(h, eigenvalues), rounding(h, eigenvalues).max()
    if found.any() and error > 1e-6 * np.abs(found).max():
        yield f"Precision is lost: the terms of h(λ) cancel, so it is only within {error:.0e}."
    falls, rises = _slopes(h, eigenvalues)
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


def _slopes(h: Array, points: Array) -> tuple[bool, bool]:
    """Whether |h| ever falls, and whether it ever rises, from one point to the next."""
    changes, error = np.diff(np.abs(response(h, points))), rounding(h, points)
    error = error[:-1] + error[1:]
    return bool((changes < -error).any()), bool((changes > error).any())


def _on_interval(h: Array, top: float) -> str:
    """With most eigenvalues unknown, a verdict must hold wherever they lie."""
    with np.errstate(all="ignore"):
        stretched = h * top ** np.arange(len(h))  # the same polynomial, on 0 to 1
        falls = rises = True
        if np.isfinite(stretched).all():
            # |h| turns only where h or its slope is 0.
            kept = np.where(np.abs(stretched) > 1e-200 * np.abs(stretched).max(), stretched, 0)
            turns = np.r_[polyroots(kept), polyroots(polyder(kept))].real
            falls, rises = _slopes(stretched, np.unique(np.r_[0, turns.clip(0, 1), 1]))
    where = f"from 0 to {top:.4g}, where all the eigenvalues lie"
    if falls and rises:
        return (
            f"|h(λ)| may both fall and rise {where}, so the lowest few cannot tell what the "
            "filter does as a whole."
        )
    if falls or rises:
        return f"{_SMOOTHS if falls else _SHARPENS} That holds {where}."
    return f"The filter favours no eigenvector: |h(λ)| is {abs(h[0]):.4g} for them all."
