"""What depth does to the nodes' rows: the figures behind the over-smoothing table."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.evaluation import Replay, Values
from gcntrace.algebra.steps import Step, walk
from gcntrace.algebra.storage import Value

FEWEST_LAYERS = 4  # that get the table
FINEST = 1e-6  # a smaller distance is lost in rounding
_ALIKE = 0.1  # rows that are less far apart can hardly be told apart


class Summary(NamedTuple):
    apart: float  # from 0, where all rows point the same way, to 1
    dead_columns: int
    largest: float

    def is_closer_than(self, other: Summary) -> bool:
        """Return whether the rows are alike, and far more so than the other's."""
        return self.largest > 0 and self.apart < min(_ALIKE, other.apart / 3) - FINEST


def summary(H: Value) -> Summary:
    alive = np.count_nonzero(storage.largest_by_column(H))
    return Summary(_apart(H), H.shape[1] - int(alive), storage.largest(H))


def without_edges(H: Step, values: Values) -> Summary | None:
    """Return the step's summary where each node is its only neighbour, unless nothing is left.

    Weights, biases and activations can make rows alike too. What they do is still done here.
    A live model's recorded matrices would keep their edges, so there it cannot be tried.
    """
    if any(x.operation.is_recorded for x in walk([H])):
        return None
    inputs = {**values.inputs, "A": values.inputs["I"]}
    with np.errstate(all="ignore"):
        (alone,) = Replay([H], Values(inputs), ["X"], float)(inputs)
    return summary(alone) if 0 < storage.largest(alone) < math.inf else None


def has_equal_columns(W: Value) -> bool:
    """Return whether these weights turn every row into a multiple of one row."""
    return W.shape[1] > 1 and bool((W[:, :1] == W).all())


def _apart(H: Value) -> float:
    """Return the root mean square distance of the rows from their mean, leaving out rows of zeros.

    Each row is first scaled to length 1, since mixing by Â ends in rows that differ only by a
    factor of √degree, and since all of H may shrink or grow. Single numbers are scaled together.
    """
    if H.shape[1] == 1:
        count = H.shape[0]
        unit = storage.multiply(H, storage.inverse_lengths(H.T) * math.sqrt(count))
    else:
        scales = storage.inverse_lengths(H)
        count, unit = int(np.count_nonzero(scales)), storage.multiply(H, scales)
    if not storage.largest(unit):
        return 0.0
    mean = storage.total(unit, 0) / count
    return math.sqrt(max(0.0, 1 - float((mean * mean).sum())))
