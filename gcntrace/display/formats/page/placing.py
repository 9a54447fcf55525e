"""Where to draw each node."""

from __future__ import annotations

import math

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.graph.lattice import lattice


def positions(links: Array, width: int, radius: int, spacing: float) -> Array:
    """A point for each node. Each connected part has a box of its own, and the boxes fill rows.

    `spacing` is the width that a node without edges takes, with its name.
    """
    hops = _hops(links)
    firsts = np.isfinite(hops).argmax(1)
    parts = sorted((np.flatnonzero(firsts == k) for k in np.unique(firsts)), key=len, reverse=True)
    connected = sum(len(part) for part in parts if len(part) > 1)
    points = np.zeros((len(links), 2))
    left = top = bottom = 0.0
    for part in parts:
        side, inside = spacing, np.zeros((1, 2))
        if len(part) > 1:
            side = _side(len(part), connected, width, radius)
            block = np.ix_(part, part)
            inside = _spread(_by_hops(links[block], hops[block]), side - 4 * radius, radius)
        if left + side > width:
            left, top = 0, bottom
        points[part] = inside + np.array([left + side / 2, top - inside[:, 1].min()])
        left, bottom = left + side, max(bottom, points[part, 1].max() + 3 * radius + 12)
    return points


def _side(count: int, connected: int, width: int, radius: int) -> float:
    """The whole width for a part with most of the nodes, else a half, a third and so on."""
    if count > 0.6 * connected:
        return width
    return max(width / math.ceil(math.sqrt(connected / count)), (3 * math.sqrt(count) + 3) * radius)


def _spread(points: Array, side: float, radius: int) -> Array:
    """Scaled to a square around 0, with discs that are too close pushed apart."""
    for _ in range(60):
        points = points - (points.min(0) + points.max(0)) / 2
        points *= side / 2 / max(np.abs(points).max(), 1e-9)
        apart = points[:, None] - points
        length = np.maximum(np.linalg.norm(apart, axis=2, keepdims=True), 1e-9)
        points += (apart / length * np.maximum(0, 3.4 * radius - length)).sum(1) / 3
    return points


def _hops(links: Array) -> Array:
    hops = np.where(links | links.T, 1.0, np.inf)
    np.fill_diagonal(hops, 0)
    for k in range(len(links)):
        hops = np.minimum(hops, hops[:, k, None] + hops[k])
    return hops


def _by_hops(links: Array, hops: Array) -> Array:
    """An image's pixels in place; else distances on the page as near to hops as they can be."""
    count = len(links)
    if size := lattice(links):
        return np.stack(np.divmod(np.arange(count), size[1])[::-1], axis=1).astype(float)
    hops = hops**0.8  # so that a path bends instead of running off in a line
    pull = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    points = np.random.default_rng(1).normal(size=(count, 2))
    for _ in range(300):  # stress majorisation, damped
        apart = points[:, None] - points
        length = np.maximum(np.linalg.norm(apart, axis=2), 1e-9)
        wanted = points + apart * (hops / length)[..., None]
        points = (points + 3 * (pull[..., None] * wanted).sum(1) / pull.sum(1)[:, None]) / 4
    points -= points.mean(0)
    return np.asarray(points @ np.linalg.eigh(points.T @ points)[1][:, ::-1])  # widest across
