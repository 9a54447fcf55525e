"""The optimiser."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array


class Adam:
    """Kingma and Ba's optimiser for one matrix, which it changes in place."""

    def __init__(self, weights: Array, rate: float, decay: float) -> None:
        self.weights, self.rate, self.decay = weights, rate, decay
        self.mean, self.square, self.steps = np.zeros_like(weights), np.zeros_like(weights), 0

    def step(self, slope: Array) -> None:
        self.steps += 1
        slope = storage.dense(slope) + self.decay * self.weights
        self.mean += 0.1 * (slope - self.mean)
        self.square += 0.001 * (slope * slope - self.square)
        size = np.sqrt(self.square / (1 - 0.999**self.steps)) + 1e-8
        self.weights -= self.rate / (1 - 0.9**self.steps) * self.mean / size
