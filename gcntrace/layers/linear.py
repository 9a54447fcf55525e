"""A layer that ignores the graph."""

from __future__ import annotations

from dataclasses import dataclass

from gcntrace.algebra.steps import Step
from gcntrace.layers.base import Weighted
from gcntrace.layers.filled import Arrays, Filled, has_exactly
from gcntrace.layers.scope import Scope


@dataclass(frozen=True)
class Linear(Weighted):
    """Z = H W + b, from N×F H and F×width W."""

    name = "linear"

    def __call__(self, H: Step, at: Scope) -> Step:
        return self.biased(H @ at.weight("W", H.columns, at.columns(self.width)), at)

    def from_library(self, group: Arrays) -> Filled | None:
        if has_exactly(group, {"weight": 2}, "bias"):
            return self.filled({"W": group["weight"].T}, group.get("bias"))
        if has_exactly(group, {"lin.weight": 2}, "lin.bias"):  # a module that only wraps one
            return self.filled({"W": group["lin.weight"].T}, group.get("lin.bias"), is_guess=True)
        return None
