"""Personalised PageRank, as in APPNP (Gasteiger et al., 2019)."""

from __future__ import annotations

from dataclasses import dataclass

from gcntrace.algebra.steps import Step
from gcntrace.errors import GcntraceError
from gcntrace.layers.base import Layer, require_steps
from gcntrace.layers.scope import Scope


@dataclass(frozen=True)
class PageRank(Layer):
    """P₀ = H and Pⱼ = (1 - α) Â Pⱼ₋₁ + α H, up to j = k. From the labels, it propagates them."""

    k: int = 8
    alpha: float = 0.1  # the share of its own row that a node gets back at each step

    name = "pagerank"
    title = "spread"

    def __post_init__(self) -> None:
        require_steps(self.k)
        if not 0 <= self.alpha <= 1:
            raise GcntraceError(f"pagerank's alpha is a share, from 0 to 1, not {self.alpha:g}.")

    def __call__(self, H: Step, at: Scope) -> Step:
        A_hat, P, own = at.graph.A_hat, H, self.alpha * H
        for j in range(1, self.k + 1):
            P = self.show_step(
                (1 - self.alpha) * (A_hat @ P) + own if self.alpha else A_hat @ P, j, at
            )
        return P

    def show_step(self, P: Step, j: int, at: Scope) -> Step:
        return at.part(j).show(P, "P", "spread") if j < self.k else P
