"""Solving the ridge model: choose its parts by leave-one-out error, then find their weights."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis, Role
from gcntrace.algebra.evaluation import Replay, Values
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.operations.activations import LogSoftmax
from gcntrace.algebra.steps import Step, given, walk, with_role
from gcntrace.algebra.storage import Array
from gcntrace.classifiers.ridge import PARTS, Part, Ridge, Spectral
from gcntrace.graph.graph import Graph
from gcntrace.layers.operators import Operators
from gcntrace.layers.scope import Scope
from gcntrace.models import scaling
from gcntrace.models.model import Model
from gcntrace.training.loop import Trained
from gcntrace.training.task import Task

MOST_PARTS = 3
_GAIN = 0.01  # by which a further part must lower the error
_MOST_LABELS, _FEWEST_LABELS = 400, 40  # that the parts are chosen on
_MOST_CELLS = 10_000_000  # of a matrix with a column for each of those
_SPECTRAL_EDGES = 1_000_000


class Solver:
    """The ridge model on one graph. What does not depend on the labels is worked out once."""

    def __init__(self, graph: Graph, model: Model, task: Task, seed: int) -> None:
        self._graph, self._model, self._task = graph, model, task
        self._operators = Operators(graph.node_axis)
        columns = Axis("feature", graph.feature_names)
        self._H = scaling.features(graph.node_axis, columns, model.scaling, "H0", "H0")
        self._kinds = [kind for kind in PARTS.values() if self._is_possible(kind)]

        self._stored = scaling.measured(graph.features, model.scaling)
        self._values = Values(graph.inputs() | self._stored)
        for kind in self._kinds:
            self._stored |= self._part(kind, 1).measured(self._values)
        self._values = self._values.fork(self._stored)

        self._sample = self._sample_labels(seed)
        self._kernels = {kind: self._kernel(kind) for kind in self._kinds}

    def _is_possible(self, kind: type[Part]) -> bool:
        if kind is Spectral:
            return storage.stored(self._graph.adjacency).size <= _SPECTRAL_EDGES
        return self._graph.has_features or not kind.uses_features

    def _sample_labels(self, seed: int) -> Array:
        """Return the labels that choose the parts and the penalty: all, unless they are many."""
        rows, affordable = self._task.train, _MOST_CELLS // max(self._graph.features.shape)
        count = min(_MOST_LABELS, max(_FEWEST_LABELS, affordable))
        if len(rows) <= count:
            return rows
        return np.sort(np.random.default_rng(seed).choice(rows, count, replace=False))

    def _part(self, kind: type[Part], columns: int) -> Part:
        return kind(Axis("column", columns), Scope(self._operators, [self._H]))

    def _scores(self, kind: type[Part], columns: int) -> tuple[Step, Step]:
        """Return a part's F W, and its W. F is known only through that formula."""
        term = self._part(kind, columns).scores(self._H)
        return term, with_role(walk([term]), Role.WEIGHT)[0]

    def _times_transpose(self, kind: type[Part], rows: Array, duals: Array) -> Array:
        """Return Fᵀ times a row of duals for each of these nodes: the gradient of F W for W."""
        term, W = self._scores(kind, duals.shape[1])
        seed = np.zeros(term.shape)
        seed[rows] = duals
        gradient = gradients(term, [W], given("duals", term.rows, term.columns))[W]
        return self._run(gradient, "duals", seed)

    def _times(self, kind: type[Part], weights: Array) -> Array:
        term, W = self._scores(kind, weights.shape[1])
        return self._run(term, W.key, weights)

    def _run(self, output: Step, name: str, value: Array) -> Array:
        return storage.dense(Replay([output], self._values, [name], float)({name: value})[0])

    def _kernel(self, kind: type[Part]) -> Array:
        transposed = self._times_transpose(kind, self._sample, np.eye(len(self._sample)))
        return np.asarray(transposed.T @ transposed)

    def solve(self, rows: Array, allows: Callable[[type[Part]], bool] = lambda _: True) -> Trained:
        task, places = self._task, np.flatnonzero(np.isin(self._sample, rows))
        sample = self._sample[places]
        targets, weights = task.targets(sample)[sample], task.weights(sample)
        kernels = {
            kind: K[np.ix_(places, places)] for kind, K in self._kernels.items() if allows(kind)
        }
        shares, found = _choose_parts(kernels, targets, weights)
        factor = sharpness(found.left_out, targets, weights)

        duals = found.duals
        if len(sample) < len(rows):
            targets, weights = task.targets(rows)[rows], task.weights(rows)
            times_kernel = partial(self._times_kernel, shares, rows)
            duals = iterated_duals(times_kernel, targets, weights, found.penalty)
        matrices = {
            kind: x * self._times_transpose(kind, rows, duals) for kind, x in shares.items()
        }
        scores = np.sum([self._times(kind, W) for kind, W in matrices.items()], axis=0)
        b = np.average(targets - scores[rows], axis=0, weights=weights)[None]

        model = self._with_parts(list(shares))
        solved = {self._scores(kind, 1)[1].key: factor * W for kind, W in matrices.items()}
        known = self._stored | solved | {"b": factor * b}
        return Trained(model, {key: known[key] for key in model.parameters}, factor * (scores + b))

    def _times_kernel(self, shares: Mapping[type[Part], float], rows: Array, V: Array) -> Array:
        terms = [
            x * self._times(kind, self._times_transpose(kind, rows, V))
            for kind, x in shares.items()
        ]
        return np.asarray(np.sum(terms, axis=0)[rows])

    def _with_parts(self, kinds: list[type[Part]]) -> Model:
        model = replace(self._model, layers=(Ridge("+".join(kind.name for kind in kinds)),))
        if not any(kind.uses_features for kind in kinds):
            model = replace(model, features=(), scaling="none")
        if any(kind.needs_same_nodes for kind in kinds):
            model = replace(model, node_names=self._graph.nodes)
        return model


def _choose_parts(
    kernels: Mapping[type[Part], Array], targets: Array, weights: Array
) -> tuple[dict[type[Part], float], Solution]:
    """Add parts while they help. Return each with the factor that gives all an equal say."""
    spreads = {kind: spread(K) for kind, K in kernels.items()}
    factors = {
        kind: 1 / size for kind, size in spreads.items() if size > 1e-9 * kernels[kind].max()
    }
    if not factors:  # no part tells the nodes apart, so only the bias is left
        factors = {next(iter(kernels)): 0.0}

    def attempt(kinds: list[type[Part]]) -> Solution:
        K = np.mean([factors[kind] * kernels[kind] for kind in kinds], axis=0)
        return best_solution(K, targets, weights)

    chosen: list[type[Part]] = []
    best = None
    while len(chosen) < min(MOST_PARTS, len(factors)):
        tried = {kind: attempt([*chosen, kind]) for kind in factors if kind not in chosen}
        kind = min(tried, key=lambda x: tried[x].error)
        if best and tried[kind].error > (1 - _GAIN) * best.error:
            break
        chosen, best = [*chosen, kind], tried[kind]
    assert best is not None
    return {kind: factors[kind] / len(chosen) for kind in kernels if kind in chosen}, best


PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)  # for a kernel whose diagonal is about 1
_MOST_ITERATIONS = 200


class Solution(NamedTuple):
    """Predictions are K · duals + intercept."""

    penalty: float
    duals: Array
    left_out: Array  # each row's prediction by the solution for all the others
    error: float  # the mean square of those predictions' misses


def spread(K: Array) -> float:
    """Return the mean squared distance of F's rows from their mean."""
    return float(K.diagonal().mean() - K.mean())


def best_solution(K: Array, targets: Array, weights: Array) -> Solution:
    """Solve at the penalty with the least leave-one-out error, from one eigendecomposition."""
    root = np.sqrt(weights)[:, None]
    level = root / np.linalg.norm(root)  # the intercept's direction, which is not penalised
    centring = np.eye(len(K)) - level @ level.T
    sizes, vectors = np.linalg.eigh(centring @ (root * K * root.T) @ centring)
    vectors = centring @ vectors
    along = vectors.T @ (root * targets)

    def solution(penalty: float) -> Solution:
        shrunk = vectors / (np.maximum(sizes, 0) + penalty)
        duals = shrunk @ along
        misses = duals / (shrunk * vectors).sum(1, keepdims=True)
        return Solution(penalty, root * duals, targets - misses / root, float((misses**2).mean()))

    return min(map(solution, PENALTIES), key=lambda found: found.error)


def iterated_duals(
    times_kernel: Callable[[Array], Array], targets: Array, weights: Array, penalty: float
) -> Array:
    """Return the same duals by conjugate gradients, for when the kernel is too large to form."""
    root = np.sqrt(weights)[:, None]
    level = root / np.linalg.norm(root)

    def centred(V: Array) -> Array:
        return np.asarray(V - level @ (level.T @ V))

    residual = direction = centred(root * targets)
    duals, size = np.zeros_like(residual), (residual**2).sum(0)
    enough = 1e-8 * size.sum()
    for _ in range(_MOST_ITERATIONS):
        if size.sum() <= enough:
            break
        image = centred(root * times_kernel(root * direction)) + penalty * direction
        step = size / np.maximum((direction * image).sum(0), 1e-300)
        duals, residual = duals + step * direction, residual - step * image
        before, size = size, (residual**2).sum(0)
        direction = residual + size / np.maximum(before, 1e-300) * direction
    return np.asarray(root * duals)


def sharpness(predictions: Array, targets: Array, weights: Array) -> float:
    """Return the factor on the scores that makes their softmax fit left-out labels best."""
    factors = 2 ** np.arange(0, 4.5, 0.25)
    logs = (LogSoftmax().value(factor * predictions) for factor in factors)
    fits = [float(weights @ (log * targets).sum(1)) for log in logs]
    return float(factors[np.argmax(fits)])
