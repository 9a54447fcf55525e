"""Graph attention (Veličković et al., 2018)."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.operations.activations import LeakyRelu
from gcntrace.algebra.operations.arithmetic import Concat
from gcntrace.algebra.operations.edges import EdgeSoftmax, EdgeSum
from gcntrace.algebra.steps import Step, constant
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Weighted
from gcntrace.layers.operators import unweighted
from gcntrace.layers.scope import Scope

MOST_HEADS = 64


@dataclass(frozen=True)
class Gat(Weighted):
    """Each head gives α G, with G = H W and α a softmax over each node's edges and its loop.

    The heads stand side by side or are averaged, and then comes b. `width` is one head's.
    """

    heads: int = 1
    concat: bool = True
    slope: float = 0.2

    name = "gat"
    title = "gather by attention"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.heads <= MOST_HEADS:
            raise GcntraceError(f"gat takes from 1 to {MOST_HEADS} heads, not {self.heads}.")

    def __call__(self, H: Step, at: Scope) -> Step:
        if self.heads == 1:
            return self.biased(self.head(H, at), at)
        heads = [at.part(number, "head") for number in range(1, self.heads + 1)]
        first, *others = (x.show(self.head(H, x), "O", "gather") for x in heads)
        if self.concat:
            return self.biased(first.apply(Concat(at.columns(self.columns)), *others), at)
        share = constant(1 / self.heads, f"1/{self.heads}")
        return self.biased(share * reduce(operator.add, others, first), at)

    def head(self, H: Step, at: Scope) -> Step:
        C = at.graph.C_tilde
        W = at.weight("W", H.columns, at.columns(self.width))
        a_dst = at.weight("a_dst", W.columns, SINGLE, "attention, for the node that gathers")
        a_src = at.weight("a_src", W.columns, SINGLE, "attention, for its neighbour")

        G = at.show(H @ W, "G", "mix features")
        return self.attend(C, self.scores(C, G, a_dst, a_src, at), G, at)

    def scores(self, C: Step, G: Step, a_dst: Step, a_src: Step, at: Scope) -> Step:
        s = at.show(G @ a_dst, "s", "score as the gatherer")
        t = at.show(G @ a_src, "t", "score as a neighbour")
        return at.show(C.apply(EdgeSum(), s, t).apply(LeakyRelu(self.slope)), "E", "edge scores")

    def attend(self, C: Step, E: Step, G: Step, at: Scope) -> Step:
        return at.show(C.apply(EdgeSoftmax(), E), "α", "attention", Role.MIXER) @ G

    @property
    def columns(self) -> int:
        return self.width * self.heads if self.concat else self.width

    def with_columns(self, count: int) -> Self:
        if self.concat and count % self.heads:
            raise GcntraceError(
                f"{self.heads} heads side by side cannot give {count} columns. Average them with "
                "concat=no."
            )
        return replace(self, width=count // self.heads if self.concat else count)

    def notes(self, graph: Graph) -> list[str]:
        return unweighted(self.name, graph)
