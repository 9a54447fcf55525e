"""Try the candidates on held-out labels, pick one, and train it for good."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.operations.activations import Softmax
from gcntrace.algebra.storage import Array
from gcntrace.graph.graph import Graph
from gcntrace.models.presets import FEATURES_ALONE
from gcntrace.system.progress import Progress
from gcntrace.training.candidates import Candidate, Options, features_alone
from gcntrace.training.loop import Trained, Trainer
from gcntrace.training.propagation import Propagation
from gcntrace.training.task import Fold, Task
from gcntrace.training.trust import COMMONEST, GRAPH_ALONE, Trial, Trust


class Outcome(NamedTuple):
    winner: Candidate
    trained: Trained
    trust: Trust | None
    graph_alone: Array  # each node's class by label propagation


def choose(
    graph: Graph,
    task: Task,
    candidates: Sequence[Candidate],
    folds: Sequence[Fold],
    *,
    seed: int,
    start: Mapping[str, Array] | None,
    progress: Progress,
) -> Outcome:
    """The candidate with the most right answers wins, and of equals the first."""
    has_val = bool(len(task.val))
    tried = _with_baseline(graph, task, candidates) if folds else []
    epochs = _total_epochs(tried, candidates, folds=len(folds), has_val=has_val)
    done = count(1)

    def train(candidate: Candidate, rows: Array) -> Trained:
        weights = start if any(candidate is x for x in candidates) else None
        trainer = Trainer(graph, candidate.model, candidate.recipe, seed, weights)
        task_name = f"Training {candidate.name}"
        return trainer.train(task, rows, task.val, lambda: progress(task_name, next(done), epochs))

    trials, finished = _try_on_folds(tried, folds, train, has_val=has_val)

    progress("Spreading the labels", 0, 1)
    propagation = Propagation(graph)
    graph_alone = propagation.labels(task, task.train)
    winner, trust = candidates[0], None
    if folds:
        spread = [graph_alone if has_val else propagation.labels(task, x.train) for x in folds]
        trials |= _without_a_model(task, folds, spread)
        truth = np.concatenate([task.truth[fold.held_out] for fold in folds])
        winner = max(candidates, key=lambda x: int((trials[x.name].answers == truth).sum()))
        chose = len(candidates) > 1 or (has_val and winner.recipe.epochs > 0)
        trust = Trust(
            winner.name, trials, truth, method=_method(task, folds), used_for_choosing=chose
        )
    trained = finished.get(winner.name) or train(winner, task.train)
    return Outcome(winner, trained, trust, graph_alone)


def _total_epochs(
    tried: Sequence[Candidate], candidates: Sequence[Candidate], *, folds: int, has_val: bool
) -> int:
    """At most, for the progress bar. Without val rows the winner is trained once more."""
    epochs = sum(x.recipe.epochs for x in tried) * folds
    if not has_val:
        epochs += max(x.recipe.epochs for x in candidates)
    return epochs


def _try_on_folds(
    tried: Sequence[Candidate],
    folds: Sequence[Fold],
    train: Callable[[Candidate, Array], Trained],
    *,
    has_val: bool,
) -> tuple[dict[str, Trial], dict[str, Trained]]:
    """Each candidate's held-out answers, and the models that need no more training."""
    trials, finished = {}, {}
    for candidate in tried:
        scores = []
        for fold in folds:
            trained = train(candidate, fold.train)
            scores.append(trained.scores[fold.held_out])
            if has_val:  # the one fold has all the training labels
                finished[candidate.name] = trained
        y = Softmax().value(np.concatenate(scores))
        trials[candidate.name] = Trial(y.argmax(1), y.max(1))
    return trials, finished


def _with_baseline(graph: Graph, task: Task, candidates: Sequence[Candidate]) -> list[Candidate]:
    """Features alone are always tried, if only to compare with."""
    if not graph.has_features or any(x.name == FEATURES_ALONE for x in candidates):
        return list(candidates)
    return [features_alone(graph, task.classes, Options()), *candidates]


def _without_a_model(task: Task, folds: Sequence[Fold], spread: list[Array]) -> dict[str, Trial]:
    answers = np.concatenate([x[fold.held_out] for x, fold in zip(spread, folds, strict=True)])
    commonest = np.bincount(task.truth[task.train], minlength=1).argmax()
    sure = np.ones(len(answers))
    return {
        GRAPH_ALONE: Trial(answers, sure),
        COMMONEST: Trial(np.full(len(answers), commonest), sure),
    }


def _method(task: Task, folds: Sequence[Fold]) -> str:
    hidden = sum(len(fold.held_out) for fold in folds)
    if len(task.val):
        return f"the {hidden} val labels"
    if hidden == len(task.train):
        return f"all {hidden} given labels, hidden a fifth at a time"
    return f"{hidden} of the {len(task.train)} given labels, hidden a fifth at a time"
