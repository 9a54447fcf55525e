"""Where nodes and text go in the drawing. A box is left, top, right, bottom."""

from __future__ import annotations

import math

import numpy as np
from rich.cells import cell_len

from gcntrace.algebra.storage import Array
from gcntrace.graph.edges import lattice


def place_nodes(links: Array, width: int, radius: int, spacing: float) -> Array:
    """Return a point for each node. Each component has a box, and the boxes fill rows like words.

    `spacing` is the width that a node without edges takes, with its name.
    """
    hops = _count_hops(links)
    roots = np.isfinite(hops).argmax(1)  # the first node that each reaches names its component
    components = [np.flatnonzero(roots == root) for root in np.unique(roots)]
    connected = sum(len(nodes) for nodes in components if len(nodes) > 1)
    points = np.zeros((len(links), 2))
    left = top = bottom = 0.0
    for nodes in sorted(components, key=len, reverse=True):
        side, inside = spacing, np.zeros((1, 2))
        if len(nodes) > 1:
            side = _choose_side(len(nodes), connected, width, radius)
            block = np.ix_(nodes, nodes)
            inside = _spread(_embed(links[block], hops[block]), side - 4 * radius, radius)
        if left + side > width:  # start the next row
            left, top = 0, bottom
        points[nodes] = inside + np.array([left + side / 2, top - inside[:, 1].min()])
        left += side
        bottom = max(bottom, points[nodes, 1].max() + 3 * radius + 12)
    return points


def _choose_side(count: int, connected: int, width: int, radius: int) -> float:
    """Return the whole width for a component with most nodes, else a half, a third and so on."""
    if count > 0.6 * connected:
        return width
    return max(width / math.ceil(math.sqrt(connected / count)), (3 * math.sqrt(count) + 3) * radius)


def _spread(points: Array, side: float, radius: int) -> Array:
    """Scale the points to a square around 0, and push apart the discs that are too close."""
    for _ in range(60):
        points = points - (points.min(0) + points.max(0)) / 2
        points *= side / 2 / max(np.abs(points).max(), 1e-9)
        apart = points[:, None] - points
        length = np.maximum(np.linalg.norm(apart, axis=2, keepdims=True), 1e-9)
        points += (apart / length * np.maximum(0, 3.4 * radius - length)).sum(1) / 3
    return points


def _count_hops(links: Array) -> Array:
    hops = np.where(links | links.T, 1.0, np.inf)
    np.fill_diagonal(hops, 0)
    for k in range(len(links)):
        hops = np.minimum(hops, hops[:, k, None] + hops[k])
    return hops


def _embed(links: Array, hops: Array) -> Array:
    """Put an image's pixels in place, and other nodes at distances near to their hops."""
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


def measure_text(text: str, font_size: float) -> Array:
    """Guess its width and height generously, since the reader's font is not known."""
    broad = sum(x in "mwMW…@%" for x in text)
    capitals = sum(x.isupper() for x in text)
    ems = 0.64 * cell_len(text) + 0.3 * broad + 0.12 * capitals
    return np.array([ems * font_size, 1.4 * font_size])


def make_boxes(centres: Array, size: Array | float) -> Array:
    centres = np.reshape(centres, (-1, 2))
    return np.hstack([centres - size / 2, centres + size / 2])


def count_overlaps(these: Array, those: Array) -> Array:
    """Return for each of these boxes how many of those it meets."""
    meets = (these[:, None, :2] < those[:, 2:]) & (these[:, None, 2:] > those[:, :2])
    return np.asarray(meets.all(2).sum(1))


class Room:
    """It keeps the boxes that are drawn so far."""

    def __init__(self, taken: Array) -> None:
        self.taken = taken

    def claim(self, centres: Array, size: Array) -> Array | None:
        """Take the first of the places that is free, and return it."""
        wanted = make_boxes(centres, size)
        free = np.flatnonzero(count_overlaps(wanted, self.taken) == 0)
        if not len(free):
            return None
        self.taken = np.vstack([self.taken, wanted[free[0]]])
        return np.asarray(centres[free[0]])
