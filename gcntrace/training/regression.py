"""Ridge regression with a free intercept, on a kernel K = F Fᵀ. It never needs F itself."""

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

    penalty: float
    duals: Array
    left_out: Array  # each row's prediction by the solution for all the others
    error: float  # the mean square of those predictions' misses


def spread(K: Array) -> float:
    """The mean squared distance of F's rows from their mean."""
    return float(K.diagonal().mean() - K.mean())


def best_solution(K: Array, targets: Array, weights: Array) -> Solution:
    """At the penalty with the least leave-one-out error. One eigendecomposition serves them all."""
    root = np.sqrt(weights)[:, None]
    level = root / np.linalg.norm(root)  # the intercept's direction, which is not penalised
    centring = np.eye(len(K)) - level @ level.T
    sizes, vectors = np.linalg.eigh(centring @ (root * K * root.T) @ centring)
    vectors = centring @ vectors
    along = vectors.T @ (root * targets)

    def solution(penalty: float) -> Solution:
        shrunk = vectors / (np.maximum(sizes, 0) + penalty)
        duals = shrunk @ along
        misses = duals / (shrunk * vectors).sum(1, keepdims=True)
        return Solution(penalty, root * duals, targets - misses / root, float((misses**2).mean()))

    return min(map(solution, PENALTIES), key=lambda found: found.error)


def iterated_duals(
    times_kernel: Callable[[Array], Array], targets: Array, weights: Array, penalty: float
) -> Array:
    """The same duals by conjugate gradients, for when the kernel is too large to form."""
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
    """The factor on the scores that makes their softmax fit left-out labels best."""
    factors = 2 ** np.arange(0, 4.5, 0.25)
    logs = (LogSoftmax().value(factor * predictions) for factor in factors)
    fits = [float(weights @ (log * targets).sum(1)) for log in logs]
    return float(factors[np.argmax(fits)])
