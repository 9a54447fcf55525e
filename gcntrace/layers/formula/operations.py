"""The operations that only a typed formula needs."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.operations.arithmetic import Hadamard, Product
from gcntrace.algebra.operations.entrywise import Entrywise, InverseRoot
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array
from gcntrace.layers.formula.messages import Place


class ScaleRows(Product):
    """A diagonal matrix times another."""

    mixes = False


class WeighEdges(Hadamard):
    """A matrix of the graph times a step on its edges, which stays on those edges."""

    def pattern(self, step: Step) -> Step | None:
        return step.operands[1].pattern


class CheckedInverseRoot(InverseRoot):
    def __init__(self, place: Place) -> None:
        self.place = place

    def of(self, x: Array) -> Array:
        if not storage.is_exact(x) and (x < 0).any():
            raise self.place.error(
                f"the diagonal holds {x.min():g}, and a negative number has no root."
            )
        return super().of(x)


class Root(Entrywise):
    name = "√"

    def __init__(self, place: Place) -> None:
        self.inverse = CheckedInverseRoot(place)

    def of(self, x: Array) -> Array:
        inverse = self.inverse.of(x)
        return np.asarray(x * inverse if storage.is_exact(x) else np.sqrt(x))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return 0.5 * G * step.operands[0].apply(self.inverse)
