"""A layer that ignores the graph."""

from __future__ import annotations

from dataclasses import dataclass

from gcntrace.algebra.steps import Step
from gcntrace.layers.base import Weighted
from gcntrace.layers.scope import Scope


@dataclass(frozen=True)
class Linear(Weighted):
    """Z = H W + b, from N×F H and F×width W."""

    name = "linear"

    def __call__(self, H: Step, at: Scope) -> Step:
        return self.biased(H @ at.weight("W", H.columns, at.columns(self.width)), at)
