"""The ridge model's formula."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from functools import reduce

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer
from gcntrace.layers.ridge.parts import PARTS, Part
from gcntrace.layers.scope import Scope, unnumbered_parameter


@dataclass(frozen=True)
class Ridge(Layer):
    """Z = Σ F W + b, with one term for each of its parts."""

    parts: str = "walk"  # names, joined by +

    name = "ridge"
    is_listed = False

    def __post_init__(self) -> None:
        names = self.parts.split("+")
        if len(set(names)) < len(names) or not set(names) <= set(PARTS):
            raise GcntraceError(f"the parts of ridge are some of: {', '.join(PARTS)}.")

    @property
    def kinds(self) -> list[type[Part]]:
        return [PARTS[name] for name in self.parts.split("+")]

    def __call__(self, H: Step, at: Scope) -> Step:
        if at.classes is None:
            raise GcntraceError("the ridge layer needs classes. Use: fit --model ridge")
        terms = []
        for kind in self.kinds:
            term = kind(at.classes, at).scores(H)
            title = f"Scores from {kind.title}"
            terms.append(at.tell(term.named(f"Z_{kind.name}", title=title, role=Role.PART)))
        b = unnumbered_parameter("b", SINGLE, at.classes, "Bias", Role.BIAS)
        Z = reduce(operator.add, terms) + b
        return at.tell(Z.named("Z", title="Add the scores", role=Role.SCORE))

    def describe(self) -> str:
        *first, last = (kind.title for kind in self.kinds)
        parts = f"{', '.join(first)} and {last}" if first else last
        return f"ridge regression on {parts}"

    def notes(self, graph: Graph) -> list[str]:
        if storage.has_negatives(graph.adjacency):
            return ["The ridge model leaves out the edges of negative weight."]
        return []

    def shapes(self, output: Step) -> str:
        return "Each part gives a score for every node and class, and Z is their sum."
