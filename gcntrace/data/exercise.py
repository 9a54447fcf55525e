"""A made-up graph with features and weights, small enough to take through a layer by hand."""

from __future__ import annotations

import json
from itertools import combinations
from random import Random

import numpy as np

from gcntrace.algebra.storage import Array

_NODES = 4
_FEATURES = (0, 1, 2, 3)
_WEIGHTS = (-2, -1, 1, 2)
_CLEAR = 0.1  # far enough from 0 that a student can tell the sign


def files(seed: int) -> dict[str, str]:
    """Return each file's text, by its name."""
    random = Random(seed)
    while True:
        edges = [pair for pair in combinations(range(_NODES), 2) if random.random() < 0.5]
        X = _draw_matrix(random, _FEATURES, rows=_NODES)
        W = _draw_matrix(random, _WEIGHTS, rows=2)
        if _is_worth_setting(edges, X, W):
            break
    edge_lines = "".join(f"{a},{b}\n" for a, b in edges)
    feature_lines = "".join(f"{node},{f0},{f1}\n" for node, (f0, f1) in enumerate(X))
    return {
        "exercise.csv": "source,target\n" + edge_lines,
        "exercise.features.csv": "node,f0,f1\n" + feature_lines,
        "exercise.weights.json": json.dumps({"W0": W.tolist()}) + "\n",
    }


def _draw_matrix(random: Random, values: tuple[int, ...], rows: int) -> Array:
    """Return two random columns. Only `random()` keeps its sequence in every Python."""
    entries = [values[int(random.random() * len(values))] for _ in range(2 * rows)]
    return np.reshape(entries, (rows, 2))


def _is_worth_setting(edges: list[tuple[int, int]], X: Array, W: Array) -> bool:
    """Say whether the graph is connected but not complete, and ReLU both keeps and cuts."""
    A_tilde = np.eye(_NODES)
    for a, b in edges:
        A_tilde[a, b] = A_tilde[b, a] = 1
    if A_tilde.all() or not np.linalg.matrix_power(A_tilde, _NODES - 1).all():
        return False
    degrees = A_tilde.sum(axis=1)
    Z = A_tilde / np.sqrt(np.outer(degrees, degrees)) @ X @ W
    return bool(Z.max() > _CLEAR and Z.min() < -_CLEAR)
