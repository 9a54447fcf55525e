"""The ridge model's formula."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations.activations import Relu
from gcntrace.algebra.operations.arithmetic import Concat, Total
from gcntrace.algebra.operations.entrywise import (
    Bell,
    Degrees,
    InverseLength,
    Larger,
    Nonzero,
    Soften,
)
from gcntrace.algebra.steps import Step, constant, superscript
from gcntrace.algebra.storage import Array, Value
from gcntrace.algebra.storage.spectrum import top_eigenvectors
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer
from gcntrace.layers.operators import Operators, inverse_of, inverse_root_of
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
            term = kind(classes, at).scores(H)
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
        if storage.has_negatives(graph.adjacency):
            return ["The ridge model leaves out the edges of negative weight."]
        return []

    def shapes(self, output: Step) -> str:
        return "Each part gives a score for every node and class, and Z is their sum."


class RidgePreset(Preset):
    name = "ridge"
    takes_categories = True
    row_scaling = "row-lengths"
    auto_limit = 3_000_000

    def layers(self, request: Request) -> tuple[Layer, ...]:
        return (Ridge("degree"),)  # solving chooses the parts

    def usual_scaling(self, X: Value, options: ModelOptions) -> str:
        return scaling.by_column_kind(X)

    def recipe(self, model: Model) -> Recipe:
        return Recipe(epochs=0, rate=0.01, is_solved=True)

    def layout(self, model: Model) -> Layout:
        return Layout(lines=("y",))


PRESET = RidgePreset()


def links(graph: Operators) -> Step:
    def build() -> Step:
        B = graph.A.apply(Larger(), graph.A.T).apply(Relu()).apply(Soften())
        return B.named("B", title="Soften the weights", role=Role.LINKS)

    return graph.once("B", build)


def degrees(graph: Operators) -> Step:
    D = links(graph).apply(Degrees())
    return graph.once("D_B", lambda: D.named("D", title="Degrees", role=Role.DEGREES))


def symmetric(graph: Operators) -> Step:
    """Return S = D^-1/2 B D^-1/2."""

    def build() -> Step:
        root = inverse_root_of(degrees(graph))
        return (root @ links(graph) @ root).named("S", title="Normalise", role=Role.MIXER)

    return graph.once("S", build)


def lazy(graph: Operators) -> Step:
    """Return P = (I + S)/2: a walk that stays where it is half of the time."""
    P = 0.5 * (graph.I + symmetric(graph))
    return graph.once("P", lambda: P.named("P", title="One step of a walk", role=Role.MIXER))


def mean(graph: Operators) -> Step:
    """Return Q = D^-1 B."""

    def build() -> Step:
        inverse = inverse_of(degrees(graph))
        return (inverse @ links(graph)).named("Q", title="Mean of neighbours", role=Role.MIXER)

    return graph.once("Q", build)


WALK_STEPS = 6
SPREAD_STEPS = 8
_MOST_VECTORS = 32
_CENTRES = (-2, -1, 0, 1, 2)  # of the bells, in standard deviations
_PROBES = 128


@dataclass(frozen=True)
class Part:
    name: ClassVar[str]
    title: ClassVar[str]
    uses_features: ClassVar[bool] = False
    needs_same_nodes: ClassVar[bool] = False  # whether it has a parameter for each node

    columns: Axis  # the classes
    at: Scope

    def scores(self, H: Step) -> Step:
        raise NotImplementedError

    def measured(self, values: Values) -> dict[str, Array]:
        """Return what it stores about this graph, before any label is seen."""
        return {}

    def weights(self, rows: Axis) -> Step:
        return self.parameter("W", rows, self.columns, f"Weights for {self.title}", Role.WEIGHT)

    def parameter(self, letter: str, rows: Axis, columns: Axis, title: str, role: Role) -> Step:
        return model_parameter(f"{letter}_{self.name}", rows, columns, title, role)

    def stepped(self, mixer: Step, V: Step, count: int) -> Step:
        for k in range(1, count + 1):
            key, symbol = f"V_{self.name}{k}", f"V_{self.name}{superscript(k)}"
            title = f"Step by step, for {self.title}"
            V = self.at.show_named((mixer @ V).named(key, symbol, title, role=Role.MIXED))
        return V

    def weighed(self, H: Step) -> Step:
        key, symbol = f"V_{self.name}0", f"V_{self.name}{superscript(0)}"
        V = H @ self.weights(H.columns)
        return self.at.show_named(V.named(key, symbol, "Weigh the features", role=Role.MIXED))


class Walk(Part):
    """F = P⁶ with rows of length 1. Nodes of one community have like rows."""

    name = "walk"
    title = "the walk"
    needs_same_nodes = True

    def scores(self, H: Step) -> Step:
        r = self.parameter("r", H.rows, SINGLE, "Row scales of the walk", Role.STORED)
        return self.stepped(lazy(self.at.graph), self.weights(H.rows), WALK_STEPS) * r

    def measured(self, values: Values) -> dict[str, Array]:
        """Estimate the rows' lengths from what the walk does to columns of random signs."""
        P = values[lazy(self.at.graph)]
        size = P.shape[0]
        if size <= _PROBES:
            V = np.eye(size)
        else:
            V = np.random.default_rng(0).choice([-1, 1], (size, _PROBES)) / math.sqrt(_PROBES)
        for _ in range(WALK_STEPS):
            V = storage.product(P, V)
        return {"r_walk": storage.inverse_lengths(V)}


class Neighbours(Part):
    """F = S with rows of length 1. Nodes with the same neighbours have like rows."""

    name = "rows"
    title = "the neighbours"
    needs_same_nodes = True

    def scores(self, H: Step) -> Step:
        S = symmetric(self.at.graph)
        r = S.apply(InverseLength()).named("r_rows", title="Row scales of S", role=Role.SCALE)
        return (S @ self.weights(H.rows)) * self.at.show_named(r)


class Spectral(Part):
    """F = the top eigenvectors of S, with rows of length 1. They too tell communities apart."""

    name = "spectral"
    title = "the eigenvectors"
    needs_same_nodes = True

    def scores(self, H: Step) -> Step:
        vectors = Axis("column", _vector_count(H.rows.size))
        U = self.parameter("U", H.rows, vectors, "Eigenvectors of the graph", Role.STORED)
        F = U * U.apply(InverseLength())
        F = self.at.show_named(
            F.named("F_spectral", title="Rows of length 1", role=Role.DESCRIPTOR)
        )
        return F @ self.weights(vectors)

    def measured(self, values: Values) -> dict[str, Array]:
        B = values[links(self.at.graph)]
        degrees = storage.total(B, 1)
        # Adding the mean degree keeps small, loose pieces of the graph from taking the vectors.
        root = storage.inverse(degrees + degrees.mean(), root=True)
        S = storage.multiply(storage.multiply(B, root), root.T)
        U = top_eigenvectors(S, _vector_count(len(root)))
        U[np.abs(U).max(1) < 1e-10] = 0  # rounding, on nodes that no vector reaches
        return {"U_spectral": U}


def _vector_count(nodes: int) -> int:
    return max(1, min(_MOST_VECTORS, nodes // 6))


class Degree(Part):
    """F = bells over how many links a node and its neighbours have. Like roles have like rows."""

    name = "degree"
    title = "the degrees"

    def scores(self, H: Step) -> Step:
        G = self.at.show_named(
            self._sizes().named("G", title="Degree and strength, own and neighbours'")
        )
        mean = self.parameter("m", SINGLE, G.columns, "Their means", Role.STORED)
        scale = self.parameter("s", SINGLE, G.columns, "Their scales", Role.STORED)
        T = self.at.show_named(((G - mean) * scale).named("T", title="Standardise them"))

        first, *others = (_shifted(T, centre).apply(Bell()) for centre in _CENTRES)
        F = first.apply(Concat(Axis("column", T.columns.size * len(_CENTRES))), *others)
        F = self.at.show_named(F.named("F_degree", title="Bells over them", role=Role.DESCRIPTOR))
        return F @ self.weights(F.columns)

    def _sizes(self) -> Step:
        B = links(self.at.graph)
        count, strength = (x.apply(Total(1)).apply(Soften()) for x in (B.apply(Nonzero()), B))
        own = count.apply(Concat(Axis("column", 2)), strength)
        own = self.at.show_named(own.named("g", title="Degree and strength", role=Role.DESCRIPTOR))
        return own.apply(Concat(Axis("column", 4)), mean(self.at.graph) @ own)

    def measured(self, values: Values) -> dict[str, Array]:
        G = values[self._sizes()]
        spread = G.std(0, keepdims=True)
        scale = storage.inverse(np.where(spread > 1e-9, spread, 0), root=False)
        return {"m_degree": G.mean(0, keepdims=True), "s_degree": scale}


def _shifted(T: Step, centre: int) -> Step:
    if centre == 0:
        return T
    return T - constant(centre) if centre > 0 else T + constant(-centre)


class Own(Part):
    """F = H."""

    name = "own"
    title = "its own features"
    uses_features = True

    def scores(self, H: Step) -> Step:
        return H @ self.weights(H.columns)


class Near(Part):
    """F = Q H."""

    name = "near"
    title = "the neighbours' features"
    uses_features = True

    def scores(self, H: Step) -> Step:
        return mean(self.at.graph) @ self.weighed(H)


class Far(Part):
    """F = Q² H."""

    name = "far"
    title = "the features two hops away"
    uses_features = True

    def scores(self, H: Step) -> Step:
        Q = mean(self.at.graph)
        return Q @ self.stepped(Q, self.weighed(H), 1)


class Spread(Part):
    """F = P⁸ H."""

    name = "spread"
    title = "the spread features"
    uses_features = True

    def scores(self, H: Step) -> Step:
        P = lazy(self.at.graph)
        return P @ self.stepped(P, self.weighed(H), SPREAD_STEPS - 1)


PARTS: dict[str, type[Part]] = {
    part.name: part for part in (Walk, Neighbours, Spectral, Degree, Own, Near, Far, Spread)
}
