"""Chebyshev filters (Defferrard, Bresson and Vandergheynst, 2016)."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from functools import reduce

from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations.entrywise import Degrees
from gcntrace.algebra.steps import Step
from gcntrace.errors import GcntraceError
from gcntrace.layers.base import Weighted
from gcntrace.layers.operators import Operators, inverse_root_of
from gcntrace.layers.scope import Scope

MOST_TERMS = 100


@dataclass(frozen=True)
class Chebyshev(Weighted):
    """Z = Σ Tⱼ Wⱼ + b, with T₀ = H, T₁ = L̃ H and Tⱼ = 2 L̃ Tⱼ₋₁ - Tⱼ₋₂. k counts the terms."""

    k: int = 2

    name = "cheb"
    title = "weigh the terms"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.k <= MOST_TERMS:
            raise GcntraceError(f"cheb takes from 1 to {MOST_TERMS} terms as its k, not {self.k}.")

    def __call__(self, H: Step, at: Scope) -> Step:
        L = at.graph.once("L_tilde", lambda: _shifted_laplacian(at.graph))
        T = [H]
        for j in range(1, self.k):
            term = L @ H if j == 1 else 2 * (L @ T[-1]) - T[-2]
            T.append(at.part(j).show(term, "T", f"Chebyshev term {j}"))
        columns = at.columns(self.width)
        W = [at.part(j, "term").weight("W", H.columns, columns) for j in range(self.k)]
        return self.biased(reduce(operator.add, map(operator.matmul, T, W)), at)


def _shifted_laplacian(graph: Operators) -> Step:
    """Return L̃ = L - I for the normalised L, whose eigenvalues lie between -1 and 1."""
    B = (graph.A - graph.I * graph.A).named("B", title="Drop self-loops", role=Role.LINKS)
    degrees = B.apply(Degrees()).named("Q", title="Degrees, without loops", role=Role.DEGREES)
    root = inverse_root_of(degrees, "Q_inv_sqrt")
    L = -1 * (root @ graph.oriented(B) @ root)
    return L.named("L_tilde", "L̃", "Shifted Laplacian", role=Role.MIXER)
