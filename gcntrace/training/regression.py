"""Ridge regression through its kernel K = F Fᵀ, with weighted rows and a free intercept."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.operations.activations import LogSoftmax
from gcntrace.algebra.storage import Array

PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)  # for a kernel whose diagonal is about 1
_MOST_ITERATIONS = 200


class Solution(NamedTuple):
    """Predictions are K · duals + intercept."""

    duals: Array
    left_out: Array  # each row's prediction by the solution for all the others
    error: float  # the mean square of those predictions' misses


def inverse_of(K: Array, weights: Array, penalty: float) -> Array:
    """Return the matrix that takes targets to duals. The intercept is not penalised."""
    inverse = np.linalg.inv(K + np.diag(penalty / weights))
    sums = inverse.sum(1)
    return np.asarray(inverse - np.outer(sums, sums / sums.sum()))


def solve(inverse: Array, targets: Array, weights: Array, is_known: Array) -> Solution:
    """Solve for the known rows alone, and leave out each of those in turn, with no new inverse.

    The inverse for some of the rows is a Schur complement of the inverse for all of them.
    """
    link = inverse[~is_known]
    through = np.linalg.solve(link[:, ~is_known], link)
    duals = inverse @ (targets * is_known[:, None])
    duals = (duals - through.T @ duals[~is_known])[is_known]
    misses = duals / (inverse.diagonal() - (link * through).sum(0))[is_known, None]
    error = float(np.mean(weights[is_known, None] * misses**2))
    return Solution(duals, targets[is_known] - misses, error)


def best_penalty(error_at: Callable[[float], float], start: float) -> float:
    """Move the penalty down, or else up, for as long as that lowers the error."""
    place, best = PENALTIES.index(start), start
    for penalties in (PENALTIES[:place][::-1], PENALTIES[place + 1 :]):
        for penalty in penalties:
            if error_at(penalty) >= error_at(best):
                break
            best = penalty
        if best != start:
            break
    return best


def iterated_duals(
    times_kernel: Callable[[Array], Array], targets: Array, weights: Array, penalty: float
) -> Array:
    """Return the same duals by conjugate gradients, for when the kernel is too large to form."""
    root = np.sqrt(weights)[:, None]
    level = root / np.linalg.norm(root)

    def centred(V: Array) -> Array:
        return np.asarray(V - level @ (level.T @ V))

    residual = direction = centred(root * targets)
    duals, size = np.zeros_like(residual), (residual**2).sum(0)
    enough = 1e-8 * size.sum()
    for _ in range(_MOST_ITERATIONS):
        if size.sum() <= enough:
            break
        image = centred(root * times_kernel(root * direction)) + penalty * direction
        step = size / np.maximum((direction * image).sum(0), 1e-300)
        duals, residual = duals + step * direction, residual - step * image
        before, size = size, (residual**2).sum(0)
        direction = residual + size / np.maximum(before, 1e-300) * direction
    return np.asarray(root * duals)


def sharpness(predictions: Array, targets: Array, weights: Array) -> float:
    """Return the factor on the scores that makes their softmax fit left-out labels best."""
    factors = 2 ** np.arange(0, 4.5, 0.25)
    logs = (LogSoftmax().value(factor * predictions) for factor in factors)
    fits = [float(weights @ (log * targets).sum(1)) for log in logs]
    return float(factors[np.argmax(fits)])
