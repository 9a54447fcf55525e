"""The coordinates in which a model is trained."""

from __future__ import annotations

from collections.abc import Mapping

from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array


class Basis:
    """The formula's own, which suits most layers."""

    def __init__(self) -> None:
        self.inputs: dict[str, Array] = {}

    def formula(self, output: Step) -> Step:
        """What is trained in the formula's place."""
        return output

    def start(self, weights: dict[str, Array]) -> dict[str, Array]:
        return weights

    def on_start(self) -> list[str]:
        """Notes on where the starting weights come from, if that is not plain."""
        return []

    def into(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        return dict(weights)

    def back(self, weights: Mapping[str, Array]) -> dict[str, Array]:
        return dict(weights)

    def confirm(self, traced: Array, trained: Array) -> list[str]:
        """Hold the formula's scores against the trained ones. Gives notes, or raises."""
        return []

    def digits(self, steps: Mapping[str, Step], values: Values, decimals: int) -> int | None:
        """How many significant digits the weights need, if a few decimals would not do."""
        return None
