"""Solving the ridge model: choose its parts by leave-one-out error, then find their weights."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis, Role
from gcntrace.algebra.evaluation import Replay, Values
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.steps import Step, given, walk, with_role
from gcntrace.algebra.storage import Array
from gcntrace.classifiers.parts import PARTS, Part
from gcntrace.classifiers.ridge import Ridge
from gcntrace.graph.graph import Graph
from gcntrace.layers.operators import Operators
from gcntrace.layers.scope import Scope
from gcntrace.models import scaling
from gcntrace.models.model import Model
from gcntrace.training import regression
from gcntrace.training.loop import Trained
from gcntrace.training.regression import Solution
from gcntrace.training.task import Task

MOST_PARTS = 4
_GAIN = 0.01  # by which a further part must lower the error
_CLEAR_GAIN = 0.05  # by which one part must beat the others to be favoured
_FIRST_PENALTY = 1.0
_MOST_LABELS, _FEWEST_LABELS = 400, 40  # that the parts are chosen on
_MOST_INVERSES = 100  # that are remembered
_MOST_DIRECT = 2_000  # labels whose whole kernel is formed
_MOST_CELLS = 10_000_000  # of a matrix with a column for each of those

Kind = type[Part]


class Design:
    """One part's F, which is known only through the formula for F W."""

    def __init__(self, scores: Callable[[int], Step], values: Values, dtype: Any) -> None:
        self._scores, self._values, self._dtype = cache(scores), values, dtype
        self._replay = cache(self._build_replay)
        self.heights = {W.key: W.rows.size for W in self._weights(1)}

    def _weights(self, columns: int) -> list[Step]:
        return with_role(walk([self._scores(columns)]), Role.WEIGHT)

    def _build_replay(self, columns: int, dtype: Any, *, is_transposed: bool) -> Replay:
        term, weights = self._scores(columns), self._weights(columns)
        if not is_transposed:
            return Replay([term], self._values, self.heights, dtype)
        found = gradients(term, weights, given("duals", term.rows, term.columns))
        return Replay([found[W] for W in weights], self._values, ["duals"], dtype)

    def split(self, W: Array) -> dict[str, Array]:
        """Return the weights by key, from all of them one under another."""
        ends = np.cumsum(list(self.heights.values()))[:-1]
        return dict(zip(self.heights, np.split(W, ends), strict=True))

    def times(self, W: Array) -> Array:
        replay = self._replay(W.shape[1], W.dtype, is_transposed=False)
        return storage.dense(replay(self.split(W))[0])

    def transposed_times(self, rows: Array, duals: Array) -> Array:
        """Return Fᵀ times a row of duals for each of these nodes: the gradient of F W for W."""
        seed = np.zeros(self._scores(duals.shape[1]).shape, duals.dtype)
        seed[rows] = duals
        replay = self._replay(duals.shape[1], duals.dtype, is_transposed=True)
        return np.vstack([storage.dense(x) for x in replay({"duals": seed})])

    def kernel(self, rows: Array) -> Array:
        """Return F Fᵀ among these nodes, with F centred; 0 if only rounding sets them apart."""
        width = sum(self.heights.values())
        if width <= len(rows):
            F = self.times(np.eye(width))[rows]
        else:
            F = self.transposed_times(rows, np.eye(len(rows), dtype=self._dtype)).T
        size = storage.largest(F)
        F -= F.mean(0)
        if storage.largest(F) <= 100 * np.finfo(F.dtype).eps * size:
            F[:] = 0
        return np.asarray(F @ F.T, float)


class Solver:
    """The ridge model on one graph. What does not depend on the labels is worked out once."""

    def __init__(self, graph: Graph, model: Model, task: Task, seed: int) -> None:
        self._graph, self._model, self._task = graph, model, task
        numbers = scaling.count_numbers(graph.features, model.scaling)
        self._layer = Ridge(numbers=numbers, directed=graph.directed)
        self._operators = Operators(graph.node_axis)
        columns = Axis("feature", graph.feature_names)
        self._H = scaling.features(graph.node_axis, columns, model.scaling, "H0", "H0")
        self._kinds = [kind for kind in PARTS.values() if self._part(kind, 1).suits(graph)]

        self._stored = scaling.measured(graph.features, model.scaling)
        values = Values(graph.inputs() | self._stored)
        for kind in self._kinds:
            self._stored |= self._part(kind, 1).measured(values)
        values = values.fork(self._stored)
        self._designs: dict[Kind, Design] = {}
        for kind in self._kinds:
            dtype = np.float32 if kind.needs_same_nodes else float  # a column for each node is slow
            self._designs[kind] = Design(partial(self._scores, kind), values, dtype)

        affordable = _MOST_CELLS // max(graph.features.shape)
        self._sample = _sample(task.train, min(_MOST_LABELS, max(_FEWEST_LABELS, affordable)), seed)
        self._is_direct = len(task.train) <= min(_MOST_DIRECT, affordable)
        self._whole_kernel = cache(lambda design: design.kernel(task.train))
        kernels = {kind: x.kernel(self._sample) for kind, x in self._designs.items()}
        self._chooser = Chooser(kernels, task, self._sample)
        self._model_with = cache(self._with_parts)

    def _part(self, kind: Kind, columns: int) -> Part:
        return kind(self._layer, Axis("column", columns), Scope(self._operators, [self._H]))

    def _scores(self, kind: Kind, columns: int) -> Step:
        return self._part(kind, columns).scores(self._H)

    def favours(self, names: Collection[str]) -> bool:
        """Say whether one of these parts, on its own, predicts clearly better than any other."""
        errors = {kind.name: x for kind, x in self._chooser.errors_alone.items()}
        best = min((errors[name] for name in errors if name in names), default=math.inf)
        return all(best < (1 - _CLEAR_GAIN) * errors[name] for name in errors if name not in names)

    def solve(self, rows: Array, allows: Callable[[Kind], bool] = lambda _: True) -> Trained:
        kinds = [kind for kind in self._kinds if allows(kind)]
        shares, penalty, factor, duals = self._chooser.choose(kinds, rows)
        targets, weights = self._task.targets(rows)[rows], self._task.weights(rows)
        if len(duals) < len(rows):
            times_kernel = self._multiplier(shares, rows)
            duals = regression.iterated_duals(times_kernel, targets, weights, penalty)
        scores = np.zeros((len(self._task.truth), targets.shape[1]))
        solved: dict[str, Array] = {}
        for kind, share in shares.items():
            design = self._designs[kind]
            W = share * design.transposed_times(rows, duals)
            scores += design.times(W)
            solved |= design.split(factor * W)
        b = np.average(targets - scores[rows], axis=0, weights=weights)[None]

        model = self._model_with("+".join(kind.name for kind in shares))
        known = self._stored | solved | {"b": factor * b}
        return Trained(model, {key: known[key] for key in model.parameters}, factor * (scores + b))

    def _multiplier(self, shares: Mapping[Kind, float], rows: Array) -> Callable[[Array], Array]:
        """Return what multiplies by the kernel among these nodes, which may be too many to form."""
        designs = [(x, self._designs[kind]) for kind, x in shares.items()]
        if self._is_direct:
            places = np.searchsorted(self._task.train, rows)
            K = np.sum([x * self._whole_kernel(F) for x, F in designs], axis=0)
            return partial(np.matmul, K[np.ix_(places, places)])

        def multiply(V: Array) -> Array:
            terms = [x * F.times(F.transposed_times(rows, V))[rows] for x, F in designs]
            return np.asarray(np.sum(terms, axis=0))

        return multiply

    def _with_parts(self, parts: str) -> Model:
        layer = replace(self._layer, parts=parts)
        model = replace(self._model, layers=(layer,))
        if not any(kind.uses_features for kind in layer.kinds):
            model = replace(model, features=(), scaling="none")
        if any(kind.needs_same_nodes for kind in layer.kinds):
            model = replace(model, node_names=self._graph.nodes)
        return model


def _sample(rows: Array, count: int, seed: int) -> Array:
    if len(rows) <= count:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, count, replace=False))


class Choice(NamedTuple):
    shares: dict[Kind, float]  # of each chosen part in the kernel
    penalty: float
    sharpness: float
    duals: Array  # for those of the labels that are in the sample


class Chooser:
    """Which parts predict a sample's labels best, when each label is left out in turn.

    One inverse serves every fold. The labels that a fold hides take no part in its choice.
    """

    def __init__(self, kernels: Mapping[Kind, Array], task: Task, sample: Array) -> None:
        self._kernels, self._sample = kernels, sample
        self._targets, self._weights = task.targets(sample)[sample], task.weights(sample)
        # These give every part an equal say.
        self._factors = {x: len(K) / K.trace() if K.any() else 0.0 for x, K in kernels.items()}
        self._inverse = lru_cache(_MOST_INVERSES)(self._invert)

    def _shares(self, kinds: frozenset[Kind]) -> dict[Kind, float]:
        return {kind: x / len(kinds) for kind, x in self._factors.items() if kind in kinds}

    def _invert(self, kinds: frozenset[Kind], penalty: float) -> Array:
        K = np.asarray(sum(x * self._kernels[kind] for kind, x in self._shares(kinds).items()))
        return regression.inverse_of(K, self._weights, penalty)

    @cached_property
    def errors_alone(self) -> dict[Kind, float]:
        is_known = np.ones(len(self._sample), bool)
        attempt = partial(self._attempt, is_known, penalty=_FIRST_PENALTY)
        return {kind: attempt(frozenset([kind])).error for kind in self._kernels}

    def _attempt(self, is_known: Array, kinds: frozenset[Kind], penalty: float) -> Solution:
        inverse = self._inverse(kinds, penalty)
        return regression.solve(inverse, self._targets, self._weights, is_known)

    def choose(self, kinds: Sequence[Kind], rows: Array) -> Choice:
        """Add parts for as long as they help to predict the labels of these nodes."""
        is_known = np.isin(self._sample, rows)
        error = cache(lambda parts, penalty: self._attempt(is_known, parts, penalty).error)
        chosen: frozenset[Kind] = frozenset()
        penalty, least = _FIRST_PENALTY, math.inf
        while kinds and len(chosen) < MOST_PARTS:
            errors = {kind: error(chosen | {kind}, penalty) for kind in kinds}
            more = chosen | {min(errors, key=errors.__getitem__)}
            tuned = regression.best_penalty(partial(error, more), penalty)
            bar = (1 - _GAIN) * least
            if error(more, tuned) > bar:
                break
            # A part that did not help beside those chosen is not tried again.
            kinds = [x for x in kinds if x not in more and errors[x] <= bar]
            chosen, penalty, least = more, tuned, error(more, tuned)
        found = self._attempt(is_known, chosen, penalty)
        labels = self._targets[is_known], self._weights[is_known]
        sharpness = regression.sharpness(found.left_out, *labels)
        return Choice(self._shares(chosen), penalty, sharpness, found.duals)
