"""Try the candidates on held-out labels, pick one, and train it for good."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.evaluation import Replay, Values
from gcntrace.algebra.operations.activations import Softmax
from gcntrace.algebra.steps import given
from gcntrace.algebra.storage import Array
from gcntrace.classifiers.ridge import Own, Part
from gcntrace.data.dataset import Dataset
from gcntrace.graph.graph import Graph
from gcntrace.layers.operators import Operators
from gcntrace.layers.pagerank import PageRank
from gcntrace.layers.scope import Scope
from gcntrace.models.presets import FEATURES_ALONE
from gcntrace.system import Progress
from gcntrace.training.candidates import Candidate, Options, features_alone
from gcntrace.training.loop import Trained, Trainer
from gcntrace.training.solving import Solver
from gcntrace.training.task import NONE, TIE, Fold, Task
from gcntrace.training.trust import (
    COMMONEST,
    GRAPH_ALONE,
    WITHOUT_FEATURES,
    WITHOUT_GRAPH,
    Trial,
    Trust,
)

_CLEAR_LEAD = 1.0  # standard deviations in a sign test
_EPOCH_TRIES = 10  # epochs are so alike that their best is no luckier than the best of this many
_PARTS_ALLOWED: dict[str, Callable[[type[Part]], bool]] = {
    WITHOUT_FEATURES: lambda kind: not kind.uses_features,
    WITHOUT_GRAPH: lambda kind: kind is Own,
}


class Outcome(NamedTuple):
    winner: Candidate
    trained: Trained
    trust: Trust | None
    graph_alone: Array  # each node's class by label propagation
    scores: Array | None = None  # that give the labels, if the trace's would round otherwise


class ModelSelection:
    """Candidates on one graph and one set of labels. `start` is weights to train on from."""

    def __init__(
        self,
        graph: Dataset,
        task: Task,
        candidates: Sequence[Candidate],
        folds: Sequence[Fold],
        *,
        seed: int,
        start: Mapping[str, Array] | None,
        progress: Progress,
    ) -> None:
        self._graph, self._task, self._candidates, self._folds = graph, task, candidates, folds
        self._seed, self._start, self._progress = seed, start, progress
        self._tried = _with_baseline(graph, task, candidates) if folds else []
        self._solver: Solver | None = None
        self._finished: dict[str, Trained] = {}  # with val rows, the one fold has all the labels
        self._done = count(1)

    def run(self) -> Outcome:
        trials = {
            x.name: self._trial(x.name, partial(self._fitted, x), x.uses_graph, self._tries(x))
            for x in self._tried
        }
        if self._solver and self._graph.has_features:
            for name, allows in _PARTS_ALLOWED.items():
                solve = partial(self._solver.solve, allows=allows)
                trials[name] = self._trial(name, solve, name != WITHOUT_GRAPH, 1)

        self._progress("Spreading the labels", 0, 1)
        task, propagation = self._task, Propagation(self._graph)
        graph_alone = propagation.labels(task, task.train)
        winner, trust = self._candidates[0], None
        if self._folds:
            spread = [graph_alone]
            if not len(task.val):
                spread = [propagation.labels(task, fold.train) for fold in self._folds]
            trust = self._trust(trials | _without_a_model(task, self._folds, spread))
            winner = self._choose(trust)
        trained = self._finished.get(winner.name) or self._fitted(winner, task.train)
        return Outcome(winner, trained, trust, graph_alone)

    def _choose(self, trust: Trust) -> Candidate:
        """Return the candidate with the most right answers, and of equals the first.

        On few labels one of several rivals usually leads by luck. So without val rows, a solved
        model keeps its place unless it is clearly beaten.
        """
        first = self._candidates[0]
        best = max(self._candidates, key=lambda x: trust.accuracy(x.name))
        is_close = trust.lead(best.name, first.name).deviations <= _CLEAR_LEAD
        if first.recipe.is_solved and is_close and not len(self._task.val):
            trust.passed_over = "" if best is first else best.name
            best, trust.tries = first, 1  # it did not win its place by its score
        trust.model = best.name
        return best

    def _trial(
        self, name: str, fitted: Callable[[Array], Trained], uses_graph: bool, tries: int
    ) -> Trial:
        """Return a method's answers for each fold's held-out nodes, from all the other labels."""
        scores = []
        for fold in self._folds:
            trained = fitted(fold.train)
            scores.append(trained.scores[fold.held_out])
            if len(self._task.val):
                self._finished[name] = trained
        y = Softmax().value(np.concatenate(scores))
        return Trial(y.argmax(1), y.max(1), uses_graph, tries)

    def _fitted(self, candidate: Candidate, rows: Array) -> Trained:
        if candidate.recipe.is_solved:
            self._progress(f"Solving {candidate.name}", 0, self._epochs or 1)
            self._solver = self._solver or Solver(
                self._graph, candidate.model, self._task, self._seed
            )
            return self._solver.solve(rows)
        start = self._start if any(candidate is x for x in self._candidates) else None
        trainer = Trainer(self._graph, candidate.model, candidate.recipe, self._seed, start)

        def tick() -> None:
            self._progress(f"Training {candidate.name}", next(self._done), self._epochs)

        return trainer.train(self._task, rows, self._task.val, tick)

    @cached_property
    def _epochs(self) -> int:
        """Return the most epochs that may run. Without val rows the winner is trained once more."""
        epochs = sum(x.recipe.epochs for x in self._tried) * len(self._folds)
        if not len(self._task.val):
            epochs += max(x.recipe.epochs for x in self._candidates)
        return epochs

    def _tries(self, candidate: Candidate) -> int:
        return _EPOCH_TRIES if len(self._task.val) and candidate.recipe.epochs else 1

    def _trust(self, trials: dict[str, Trial]) -> Trust:
        task, tries = self._task, sum(map(self._tries, self._candidates))
        return Trust(
            self._candidates[0].name,
            trials,
            np.concatenate([task.truth[fold.held_out] for fold in self._folds]),
            method=_method(task, self._folds),
            used_for_choosing=tries > 1,
            tries=tries,
            is_folded=len(self._folds) > 1,
            is_balanced=task.is_balanced,
        )


def _with_baseline(graph: Dataset, task: Task, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Add the features alone, which are always tried, if only to compare with."""
    if not graph.has_features or any(x.name == FEATURES_ALONE for x in candidates):
        return list(candidates)
    return [features_alone(graph, task.classes, Options()), *candidates]


def _without_a_model(task: Task, folds: Sequence[Fold], spread: list[Array]) -> dict[str, Trial]:
    answers = np.concatenate([x[fold.held_out] for x, fold in zip(spread, folds, strict=True)])
    commonest = np.bincount(task.truth[task.train], minlength=1).argmax()
    sure = np.ones(len(answers))
    return {
        GRAPH_ALONE: Trial(answers, sure, uses_graph=True),
        COMMONEST: Trial(np.full(len(answers), commonest), sure, uses_graph=False),
    }


def _method(task: Task, folds: Sequence[Fold]) -> str:
    hidden = sum(len(fold.held_out) for fold in folds)
    if len(task.val):
        return f"the {hidden} val labels"
    if hidden == len(task.train):
        return f"all {hidden} given labels, hidden a fifth at a time"
    return f"{hidden} of the {len(task.train)} given labels, hidden a fifth at a time"


STEPS = 20


class Propagation:
    """Labels spread along every positive edge, in both directions."""

    def __init__(self, graph: Graph) -> None:
        A, self._nodes = graph.adjacency, graph.node_axis
        if storage.has_negatives(A):
            A = storage.entrywise(lambda x: np.maximum(x, 0), A)
        self._graph, self._A = graph, storage.maximum(A, A.T) if graph.directed else A

    def labels(self, task: Task, rows: Array) -> Array:
        """Return each node's class by the labels of `rows`, or TIE, or NONE if none reach it."""
        start = given("labels", self._nodes, Axis("class", task.classes))
        spread = PageRank(STEPS)(start, Scope(Operators(self._nodes), [start]))
        values = Values(self._graph.inputs() | {"A": self._A})
        (scores,) = Replay([spread], values, ["labels"], float)({"labels": task.targets(rows)})
        second, first = np.sort(scores, axis=1)[:, -2:].T
        return np.select([first > second * (1 + 1e-9), first > 0], [scores.argmax(1), TIE], NONE)
