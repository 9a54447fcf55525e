"""The ridge model: a sum of linear parts, which is solved and not trained."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from functools import reduce

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Value
from gcntrace.classifiers.parts import PARTS, Part
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer
from gcntrace.layers.scope import Scope, model_parameter
from gcntrace.models import scaling
from gcntrace.models.headline import Layout
from gcntrace.models.model import Model
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import Preset, Recipe, Request


@dataclass(frozen=True)
class Ridge(Layer):
    """Z = Σ F W + b, with one term for each of its parts."""

    parts: str = "walk"  # names, joined by +
    numbers: int = 0  # how many of the first features are numbers, and not categories
    directed: bool = False

    name = "ridge"
    is_selectable = False

    def __post_init__(self) -> None:
        names = self.parts.split("+")
        if len(set(names)) < len(names) or not set(names) <= set(PARTS):
            raise GcntraceError(f"the parts of ridge are some of: {', '.join(PARTS)}.")

    @property
    def kinds(self) -> list[type[Part]]:
        return [PARTS[name] for name in self.parts.split("+")]

    def __call__(self, H: Step, at: Scope) -> Step:
        classes, terms = at.require_classes(self.name), []
        for kind in self.kinds:
            term = kind(self, classes, at).scores(H)
            title = f"Scores from {kind.title}"
            terms.append(at.show_named(term.named(f"Z_{kind.name}", title=title, role=Role.PART)))
        b = model_parameter("b", SINGLE, classes, "Bias", Role.BIAS)
        Z = reduce(operator.add, terms) + b
        return at.show_named(Z.named("Z", title="Add the scores", role=Role.SCORE))

    def describe(self) -> str:
        *first, last = (kind.title for kind in self.kinds)
        parts = f"{', '.join(first)} and {last}" if first else last
        return f"ridge regression on {parts}"

    def notes(self, graph: Graph) -> list[str]:
        blind = [f"Z_{kind.name}" for kind in self.kinds if kind.drops_negatives]
        if blind and storage.has_negatives(graph.adjacency):
            return [f"The edges of negative weight play no part in {', '.join(blind)}."]
        return []

    def shapes(self, output: Step) -> str:
        return "Each part gives a score for every node and class, and Z is their sum."


class RidgePreset(Preset):
    name = "ridge"
    takes_all_evidence = True
    row_scaling = "row-lengths"
    auto_limit = 3_000_000
    takes_negatives = True

    def layers(self, request: Request) -> tuple[Layer, ...]:
        return (Ridge("degree"),)  # solving chooses the parts

    def usual_scaling(self, X: Value, options: ModelOptions) -> str:
        return scaling.by_column_kind(X)

    def recipe(self, model: Model) -> Recipe:
        return Recipe(epochs=0, rate=0.01, is_solved=True)

    def layout(self, model: Model) -> Layout:
        return Layout(lines=("y",))


PRESET = RidgePreset()
