"""Finding room for text in the drawing. A box is left, top, right, bottom."""

from __future__ import annotations

import numpy as np
from rich.cells import cell_len

from gcntrace.algebra.storage import Array


def text_size(text: str, font_size: float) -> Array:
    """A generous guess at its width and height, since the reader's font is not known."""
    broad = sum(x in "mwMW…@%" for x in text)
    capitals = sum(x.isupper() for x in text)
    ems = 0.64 * cell_len(text) + 0.3 * broad + 0.12 * capitals
    return np.array([ems * font_size, 1.4 * font_size])


def boxes(centres: Array, size: Array | float) -> Array:
    centres = np.reshape(centres, (-1, 2))
    return np.hstack([centres - size / 2, centres + size / 2])


def overlaps(these: Array, those: Array) -> Array:
    """For each of these boxes, how many of those it meets."""
    meets = (these[:, None, :2] < those[:, 2:]) & (these[:, None, 2:] > those[:, :2])
    return np.asarray(meets.all(2).sum(1))


class Room:
    """What is drawn so far."""

    def __init__(self, taken: Array) -> None:
        self.taken = taken

    def claim(self, centres: Array, size: Array) -> Array | None:
        """The first of the places that is free, which is then taken."""
        wanted = boxes(centres, size)
        free = np.flatnonzero(overlaps(wanted, self.taken) == 0)
        if not len(free):
            return None
        self.taken = np.vstack([self.taken, wanted[free[0]]])
        return np.asarray(centres[free[0]])
