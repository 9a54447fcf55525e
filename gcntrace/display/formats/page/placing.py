"""Where to draw each node."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.graph.lattice import lattice


def positions(links: Array, width: int, radius: int) -> Array:
    """A point for each node in a square of this width, with discs that overlap pushed apart."""
    points, margin = _by_hops(links), 2 * radius + 8
    for _ in range(40):
        points = points - (points.min(0) + points.max(0)) / 2
        points *= (width / 2 - margin) / max(np.abs(points).max(), 1e-9)
        apart = points[:, None] - points
        length = np.maximum(np.linalg.norm(apart, axis=2, keepdims=True), 1e-9)
        points += (apart / length * np.maximum(0, 2.6 * radius - length)).sum(1) / 3
    return np.asarray(points + width / 2)


def _by_hops(links: Array) -> Array:
    """An image's pixels in place; else distances on the page as near to hops as they can be."""
    count = len(links)
    if size := lattice(links):
        return np.stack(np.divmod(np.arange(count), size[1])[::-1], axis=1).astype(float)
    hops = np.where(links | links.T, 1.0, np.inf)
    np.fill_diagonal(hops, 0)
    for k in range(count):
        hops = np.minimum(hops, hops[:, k, None] + hops[k])
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
    hops **= 0.8  # so that a path bends instead of running off in a line
    pull = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    points = np.random.default_rng(1).normal(size=(count, 2))
    if count == 1:
        return np.zeros((1, 2))
    for _ in range(300):  # stress majorisation, damped
        apart = points[:, None] - points
        length = np.maximum(np.linalg.norm(apart, axis=2), 1e-9)
        wanted = points + apart * (hops / length)[..., None]
        points = (points + 3 * (pull[..., None] * wanted).sum(1) / pull.sum(1)[:, None]) / 4
    points -= points.mean(0)
    return np.asarray(points @ np.linalg.eigh(points.T @ points)[1][:, ::-1])  # widest across
