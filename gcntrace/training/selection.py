"""Try the candidates on held-out labels, pick one, and train it for good."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.operations.activations import Softmax
from gcntrace.algebra.storage import Array
from gcntrace.classifiers.parts import Part
from gcntrace.data.dataset import Dataset
from gcntrace.errors import counted
from gcntrace.models.presets import FEATURES_ALONE
from gcntrace.system import Progress
from gcntrace.training.candidates import Candidate, Options, features_alone
from gcntrace.training.loop import Trained, Trainer
from gcntrace.training.solving import Solver
from gcntrace.training.spreading import spread_labels
from gcntrace.training.task import Fold, Task, label_weights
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
_NO_PROMISE = "unlikely to beat ridge here"
_PARTS_ALLOWED: dict[str, Callable[[type[Part]], bool]] = {
    WITHOUT_FEATURES: lambda kind: not kind.uses_features,
    WITHOUT_GRAPH: lambda kind: not kind.uses_graph,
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
        self._graph, self._task, self._folds = graph, task, folds
        self._seed, self._start, self._progress = seed, start, progress
        self._considered = candidates
        self._candidates = [x for x in candidates if not x.obstacle]
        self._solver: Solver | None = None
        self._finished: dict[str, Trained] = {}  # with val rows, the one fold has all the labels
        self._trials: dict[str, Trial] = {}
        self._left_out: dict[str, str] = {}  # why a candidate has no trial
        self._tries = 0  # that were made on the held-out labels
        self._done = count(1)

    def run(self) -> Outcome:
        if self._folds:
            self._try_candidates()
        self._progress("Spreading the labels", 0, 1)
        task, winner, trust = self._task, self._candidates[0], None
        hidden = [] if len(task.val) else [fold.train for fold in self._folds]
        graph_alone, *spread = spread_labels(self._graph, task, [task.train, *hidden])
        if self._folds:
            spread = spread or [graph_alone]
            trust = self._trust(self._trials | _without_a_model(task, self._folds, spread))
            winner = self._choose(trust)
        trained = self._finished.get(winner.name) or self._fitted(winner, task.train)
        return Outcome(winner, trained, trust, graph_alone)

    def _try_candidates(self) -> None:
        first = self._candidates[0]
        for candidate in self._considered:
            model = candidate.model
            if self._solver and not self._solver.favours(model.preset.resembles(model)):
                self._left_out[candidate.name] = _NO_PROMISE
            elif candidate.obstacle:
                self._left_out[candidate.name] = candidate.obstacle
            else:
                self._tries += self._tries_of(candidate)
                self._try(candidate, self._trials[first.name] if self._solver else None)
        if not self._graph.has_features:
            return
        if self._solver:
            for name, allows in _PARTS_ALLOWED.items():
                scores = self._held_out(name, partial(self._solver.solve, allows=allows))
                self._trials[name] = _trial(scores, name != WITHOUT_GRAPH, 1)
        elif FEATURES_ALONE not in self._trials:  # if only to compare with
            self._try(features_alone(self._graph, self._task.classes, Options()), None)

    def _try(self, candidate: Candidate, to_beat: Trial | None) -> None:
        scores = self._held_out(candidate.name, partial(self._fitted, candidate), to_beat)
        if scores:
            self._trials[candidate.name] = _trial(
                scores, candidate.uses_graph, self._tries_of(candidate)
            )
        else:
            self._left_out[candidate.name] = "dropped after a trial in which ridge did as well"

    def _held_out(
        self, name: str, fitted: Callable[[Array], Trained], to_beat: Trial | None = None
    ) -> list[Array]:
        """Return a method's scores for each fold's held-out nodes, from all the other labels.

        Against a trial to beat, it starts with the fold where that did worst, and gives up with no
        scores as soon as it is not ahead. A rival needs a clear lead in the end.
        """
        truth = np.concatenate([self._task.truth[fold.held_out] for fold in self._folds])
        weights = label_weights(truth, is_balanced=self._task.is_balanced)
        ends = np.cumsum([len(fold.held_out) for fold in self._folds])
        places = np.split(np.arange(len(truth)), ends[:-1])
        missed = weights * (to_beat.answers != truth if to_beat else 0)
        order = np.argsort([-missed[x].sum() for x in places], kind="stable").tolist()
        scores, lead = {}, 0.0
        for k in order:
            trained, here = fitted(self._folds[k].train), places[k]
            scores[k] = trained.scores[self._folds[k].held_out]
            lead += missed[here].sum() - weights[here] @ (scores[k].argmax(1) != truth[here])
            if to_beat and lead < 1e-9 and k != order[-1]:
                return []
        if len(self._task.val):
            self._finished[name] = trained
        return [scores[k] for k in sorted(scores)]

    def _choose(self, trust: Trust) -> Candidate:
        """Return the candidate with the most right answers, and of equals the first.

        On few labels one of several rivals usually leads by luck. So without val rows, a solved
        model keeps its place unless it is clearly beaten.
        """
        first = self._candidates[0]
        finishers = [x for x in self._candidates if x.name in trust.trials]
        best = max(finishers, key=lambda x: trust.accuracy(x.name))
        is_close = trust.lead(best.name, first.name).deviations <= _CLEAR_LEAD
        if first.recipe.is_solved and is_close and not len(self._task.val):
            trust.passed_over = "" if best is first else best.name
            best, trust.tries = first, 1  # it did not win its place by its score
        trust.model = best.name
        return best

    def _fitted(self, candidate: Candidate, rows: Array) -> Trained:
        if candidate.recipe.is_solved:
            self._progress(f"Solving {candidate.name}", 0, self._epochs or 1)
            self._solver = self._solver or Solver(
                self._graph, candidate.model, self._task, self._seed
            )
            return self._solver.solve(rows)
        start = self._start if any(candidate is x for x in self._candidates) else None
        trainer = Trainer(self._graph, candidate.model, candidate.recipe, self._seed, start)
        most = self._epochs or 1

        def tick() -> None:
            self._progress(f"Training {candidate.name}", min(next(self._done), most), most)

        return trainer.train(self._task, rows, self._task.val, tick)

    @cached_property
    def _epochs(self) -> int:
        """Return the most epochs that may run. Without val rows the winner is trained once more."""
        epochs = sum(x.recipe.epochs for x in self._candidates) * len(self._folds)
        if not len(self._task.val):
            epochs += max(x.recipe.epochs for x in self._candidates)
        return epochs

    def _tries_of(self, candidate: Candidate) -> int:
        return _EPOCH_TRIES if len(self._task.val) and candidate.recipe.epochs else 1

    def _trust(self, trials: dict[str, Trial]) -> Trust:
        task, tries = self._task, self._tries
        return Trust(
            self._candidates[0].name,
            trials,
            np.concatenate([task.truth[fold.held_out] for fold in self._folds]),
            method=_method(task, self._folds),
            used_for_choosing=tries > 1,
            tries=tries,
            is_folded=len(self._folds) > 1,
            is_balanced=task.is_balanced,
            left_out=self._left_out,
        )


def _trial(scores: list[Array], uses_graph: bool, tries: int) -> Trial:
    y = Softmax().value(np.concatenate(scores))
    return Trial(y.argmax(1), y, uses_graph, tries)


def _without_a_model(task: Task, folds: Sequence[Fold], spread: list[Array]) -> dict[str, Trial]:
    answers = np.concatenate([x[fold.held_out] for x, fold in zip(spread, folds, strict=True)])
    commonest = np.bincount(task.truth[task.train], minlength=1).argmax()
    sure = np.ones((len(answers), 1))
    return {
        GRAPH_ALONE: Trial(answers, sure, uses_graph=True),
        COMMONEST: Trial(np.full(len(answers), commonest), sure, uses_graph=False),
    }


def _method(task: Task, folds: Sequence[Fold]) -> str:
    hidden = sum(len(fold.held_out) for fold in folds)
    if len(task.val):
        return f"the {counted(hidden, 'val label')}"
    if hidden == len(task.train):
        return f"all {hidden} given labels, hidden a fifth at a time"
    return f"{hidden} of the {len(task.train)} given labels, hidden a fifth at a time"
