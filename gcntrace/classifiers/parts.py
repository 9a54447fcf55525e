"""The parts of the ridge model. Each is F W, where F holds one kind of evidence about a node."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations.arithmetic import Columns, Concat, Total
from gcntrace.algebra.operations.entrywise import (
    Bell,
    Inverse,
    InverseLength,
    Nonzero,
    Soften,
)
from gcntrace.algebra.steps import Step, constant, superscript
from gcntrace.algebra.storage import Array
from gcntrace.algebra.storage.spectrum import top_eigenvectors
from gcntrace.classifiers.links import arrows, lazy, links, mean, symmetric
from gcntrace.graph.graph import Graph
from gcntrace.layers.scope import Scope, model_parameter

if TYPE_CHECKING:
    from gcntrace.classifiers.ridge import Ridge


WALK_STEPS = 6
SPREAD_STEPS = 8
_MOST_VECTORS = 32
_CENTRES = (-2, -1, 0, 1, 2)  # of the bells, in standard deviations
_BANDS = range(-4, 5)  # and of the narrower ones over features, in halves of one
_PROBES = 128
_SPECTRAL_EDGES = 1_000_000
_MOST_BELLS = 20_000_000  # cells


@dataclass(frozen=True)
class Part:
    name: ClassVar[str]
    title: ClassVar[str]
    uses_features: ClassVar[bool] = False
    uses_graph: ClassVar[bool] = True
    drops_negatives: ClassVar[bool] = True  # as B does
    needs_same_nodes: ClassVar[bool] = False  # whether it has a parameter for each node

    layer: Ridge
    columns: Axis  # the classes
    at: Scope

    def suits(self, graph: Graph) -> bool:
        """Say whether this graph has its kind of evidence, at a bearable cost."""
        return graph.has_features or not self.uses_features

    def scores(self, H: Step) -> Step:
        raise NotImplementedError

    def measured(self, values: Values) -> dict[str, Array]:
        """Return what it stores about this graph, before any label is seen."""
        return {}

    def weights(self, rows: Axis, letter: str = "W") -> Step:
        return self.parameter(letter, rows, self.columns, f"Weights for {self.title}", Role.WEIGHT)

    def show(self, step: Step, letter: str, title: str, role: Role = Role.OTHER) -> Step:
        return self.at.show_named(step.named(f"{letter}_{self.name}", title=title, role=role))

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
    title = "walks in the graph"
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
            P, V = storage.cast(P, np.float32), V.astype(np.float32)  # an estimate needs no more
        for _ in range(WALK_STEPS):
            V = storage.product(P, V)
        return {"r_walk": storage.inverse_lengths(V.astype(float))}


class Neighbours(Part):
    """F = S with rows of length 1. Nodes with the same neighbours have like rows."""

    name = "rows"
    title = "the neighbours"
    needs_same_nodes = True

    def scores(self, H: Step) -> Step:
        S = symmetric(self.at.graph)
        r = self.show(S.apply(InverseLength()), "r", "Row scales of S", Role.SCALE)
        return (S @ self.weights(H.rows)) * r


class Sides(Part):
    """F = E beside Eᵀ, each with rows of length 1: whom a node points to, and who points to it."""

    name = "sides"
    title = "the targets and sources"
    drops_negatives = False
    needs_same_nodes = True

    def suits(self, graph: Graph) -> bool:
        return self.layer.directed

    def scores(self, H: Step) -> Step:
        E = arrows(self.at.graph)
        r_out = self.show(E.apply(InverseLength()), "r_out", "Row scales of E", Role.SCALE)
        r_in = self.show(E.T.apply(InverseLength()), "r_in", "Row scales of Eᵀ", Role.SCALE)
        W_out, W_in = self.weights(H.rows, "W_out"), self.weights(H.rows, "W_in")
        return (E @ W_out) * r_out + (E.T @ W_in) * r_in


class Spectral(Part):
    """F = the top eigenvectors of S, with rows of length 1. They too tell communities apart."""

    name = "spectral"
    title = "the eigenvectors"
    needs_same_nodes = True

    def suits(self, graph: Graph) -> bool:
        return storage.stored(graph.adjacency).size <= _SPECTRAL_EDGES

    def scores(self, H: Step) -> Step:
        vectors = Axis("column", _vector_count(H.rows.size))
        U = self.parameter("U", H.rows, vectors, "Eigenvectors of the graph", Role.STORED)
        F = self.show(U * U.apply(InverseLength()), "F", "Rows of length 1", Role.DESCRIPTOR)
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


class Measures(Part):
    """F = bells over a few numbers that the edges give each node. Like roles have like rows."""

    def measures(self) -> Mapping[str, Step]:
        """Return a column for each number, by its name."""
        raise NotImplementedError

    def scores(self, H: Step) -> Step:
        G = self.show(_join(self.measures()), "G", f"Measure {self.title}")
        mean = self.parameter("m", SINGLE, G.columns, "Their means", Role.STORED)
        scale = self.parameter("s", SINGLE, G.columns, "Their scales", Role.STORED)
        T = self.show((G - mean) * scale, "T", "Standardise them")
        F = self.show(_beside(_bells(T, _CENTRES)), "F", "Bells over them", Role.DESCRIPTOR)
        return F @ self.weights(F.columns)

    def measured(self, values: Values) -> dict[str, Array]:
        G = storage.dense(values[_join(self.measures())])
        spread = G.std(0, keepdims=True)
        scale = storage.inverse(np.where(spread > 1e-9, spread, 0), root=False)
        return {f"m_{self.name}": G.mean(0, keepdims=True), f"s_{self.name}": scale}

    def show_logs(self, measures: Mapping[str, Step]) -> dict[str, Step]:
        """Show a node's own numbers, each under a short key, so that G reads as their list."""
        return {
            name: self.show(step, f"g{k}", f"Log of the {name}", Role.DESCRIPTOR)
            for k, (name, step) in enumerate(measures.items(), 1)
        }


class Degree(Measures):
    """How many links a node and its neighbours have."""

    name = "degree"
    title = "the degrees"

    def measures(self) -> Mapping[str, Step]:
        B = links(self.at.graph)
        own = self.show_logs({"degree": _log_count(B), "strength": _log_sum(B)})
        return own | {f"neighbours' {name}": mean(self.at.graph) @ x for name, x in own.items()}


class Flow(Measures):
    """How many links leave and enter a node, and the same of its targets and of its sources."""

    name = "flow"
    title = "the flow"
    drops_negatives = False

    def suits(self, graph: Graph) -> bool:
        return self.layer.directed

    def measures(self) -> Mapping[str, Step]:
        E = arrows(self.at.graph)
        degrees = {"out-degree": _log_count(E), "in-degree": _log_count(E.T)}
        strengths = {"out-strength": _log_sum(E), "in-strength": _log_sum(E.T)}
        own = self.show_logs(degrees | strengths)
        own["out- less in-degree"] = own["out-degree"] - own["in-degree"]
        found = dict(own)
        for whose, side in (("targets'", E), ("sources'", E.T)):
            found |= {f"{whose} {name}": _weighted_mean(side, x) for name, x in own.items()}
        return found


class Signs(Measures):
    """The mean weight of the edges that a node gives, and of those that it gets."""

    name = "signs"
    title = "the edges' weights"
    drops_negatives = False

    def suits(self, graph: Graph) -> bool:
        return not storage.is_binary(graph.adjacency)

    def measures(self) -> Mapping[str, Step]:
        V = self.at.graph.A.apply(Soften())
        sides = {" given": V, " received": V.T} if self.layer.directed else {"": V}
        return {
            f"mean edge weight{name}": side.apply(Total(1)) * _count(side).apply(Inverse())
            for name, side in sides.items()
        }


def _count(edges: Step) -> Step:
    return edges.apply(Nonzero()).apply(Total(1))


def _log_count(edges: Step) -> Step:
    return _count(edges).apply(Soften())


def _log_sum(edges: Step) -> Step:
    return edges.apply(Total(1)).apply(Soften())


def _weighted_mean(edges: Step, column: Step) -> Step:
    return (edges @ column) * edges.apply(Total(1)).apply(Inverse())


def _join(columns: Mapping[str, Step]) -> Step:
    first, *others = columns.values()
    return first.apply(Concat(Axis("measure", list(columns))), *others)


def _bells(T: Step, centres: Sequence[int]) -> list[Step]:
    shifted = (T - constant(c) if c > 0 else T + constant(-c) if c else T for c in centres)
    return [x.apply(Bell()) for x in shifted]


def _beside(blocks: Sequence[Step]) -> Step:
    """Join blocks. Each column remembers the name of the one that it was made from."""
    origins = [name for block in blocks for name in block.columns.labels]
    return blocks[0].apply(Concat(Axis("column", len(origins), origins)), *blocks[1:])


class Own(Part):
    """F = H."""

    name = "own"
    title = "its own features"
    uses_features = True
    uses_graph = drops_negatives = False

    def scores(self, H: Step) -> Step:
        return H @ self.weights(H.columns)


class Bands(Own):
    """F = H beside bells over its numbers, so that the middle of a range can count."""

    name = "bands"
    title = "bands of its own features"

    def suits(self, graph: Graph) -> bool:
        cells = len(graph.nodes) * (len(graph.feature_names) + self.layer.numbers * len(_BANDS))
        return self.layer.numbers > 0 and cells <= _MOST_BELLS

    def scores(self, H: Step) -> Step:
        T = H
        if self.layer.numbers < H.columns.size:
            numbers = Axis("column", H.columns.labels[: self.layer.numbers])
            T = self.show(H.apply(Columns(0, numbers)), "T", "The columns of numbers")
        F = _beside([H, *_bells(2 * T, _BANDS)])
        F = self.show(F, "F", "The features, and bells over them", Role.DESCRIPTOR)
        return F @ self.weights(F.columns)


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


_OF_THE_EDGES = Walk, Neighbours, Sides, Spectral, Degree, Flow, Signs
_OF_THE_FEATURES = Own, Bands, Near, Far, Spread
PARTS: dict[str, type[Part]] = {part.name: part for part in (*_OF_THE_EDGES, *_OF_THE_FEATURES)}
