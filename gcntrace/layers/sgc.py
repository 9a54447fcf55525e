"""The simplified graph convolution (Wu et al., 2019)."""

from __future__ import annotations

from dataclasses import dataclass

from gcntrace.algebra.steps import Step
from gcntrace.layers.base import Weighted, require_steps
from gcntrace.layers.scope import Scope


@dataclass(frozen=True)
class Sgc(Weighted):
    """Z = Âᵏ H W + b, with Â applied k times and never multiplied by itself."""

    k: int = 1

    name = "sgc"

    def __post_init__(self) -> None:
        super().__post_init__()
        require_steps(self.k)

    def __call__(self, H: Step, at: Scope) -> Step:
        W = at.weight("W", H.columns, at.columns(self.width))
        P = H
        for j in range(1, self.k + 1):
            P = at.part(j).show(at.graph.A_hat @ P, "P", "mix neighbours")
        return self.biased(P @ W, at)
