"""What `fit` returns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.operations.activations import Softmax
from gcntrace.algebra.shares import Shares, linearised
from gcntrace.algebra.storage import Array
from gcntrace.models import saved
from gcntrace.models.model import Model
from gcntrace.models.prediction import class_scores, scores_of
from gcntrace.system.files import PathLike, replacing
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import Shown
from gcntrace.training.reasons import Reason, find_reasons
from gcntrace.training.selection import Outcome
from gcntrace.training.task import Task
from gcntrace.training.trust import AGREED, GIVEN, NO_PATH, NOTHING_PASSES, REVIEW, Rule, Score
from gcntrace.training.verdicts import verdicts


class Label(NamedTuple):
    node: str
    label: str
    given: bool
    score: float  # the model's output for that label, which is not the chance of being right
    status: str
    predicted: str  # the model's own answer, also where a label was given
    graph_alone: str | None  # label propagation's, if it has one


class Margin(NamedTuple):
    """Why the model prefers one class to the next best, for one node."""

    winner: str
    runner_up: str
    size: float
    shares: Shares | None  # by node
    reasons: list[Reason]  # by column, the strongest first

    @property
    def baseline(self) -> float:
        """Return the lead that the biases give, with every column at its mean."""
        return round(self.size - sum(reason.adds for reason in self.reasons), 12) + 0.0


class Fit(Shown):
    """A trained model: its trace, its label for every node, and how far to trust it."""

    kind = "fit"

    def __init__(
        self,
        trace: Trace,
        task: Task,
        names: list[str],
        outcome: Outcome,
        rule: Rule,
        command: str | None,
        warnings: list[str],
    ) -> None:
        self.trace, self.view, self.y, self.task = trace, trace.view, trace.output, task
        self.names = names  # the labels as they were read
        self.warnings = warnings  # on how far the labelled nodes stand for the rest
        self.command = command  # that repeats `auto`'s choice
        self.model, self.classes = trace.model.preset.name, list(task.classes)
        trained = outcome.trained
        self.weights, self.losses, self.epoch = trained.weights, list(trained.losses), trained.epoch
        self.is_untrained = trained.is_fresh
        self.is_solved = outcome.winner.recipe.is_solved
        self.has_dropout = bool(outcome.winner.recipe.dropout)
        self.trust, self.graph_alone = outcome.trust, outcome.graph_alone

        scores = outcome.scores
        self.scores = class_scores(self.y, trace.numbers) if scores is None else scores
        self.probabilities: Array = Softmax().value(self.scores)
        self.predicted, self.confidence = self.scores.argmax(1), self.probabilities.max(1)

        self.rule, cut_off = rule, np.zeros(len(names), bool)
        if len(task.train):
            cut_off = ~storage.reachable(trace.graph.adjacency, task.train)
        passes = self.rule.passes(self.predicted, self.confidence, self.graph_alone)
        passes &= (self.scores == self.scores.max(1, keepdims=True)).sum(1) == 1  # not a tie
        self.statuses = np.select([task.given, cut_off, passes], [GIVEN, NO_PATH, AGREED], REVIEW)

    @property
    def held_out(self) -> Score | None:
        return self.trust.score(self.trust.model) if self.trust else None

    @property
    def test(self) -> Score | None:
        rows = self.task.test
        return Score.of(self.predicted[rows] == self.task.truth[rows]) if len(rows) else None

    @property
    def notes(self) -> list[str]:
        return [*self.trace.notes, *self.warnings, *self.verdicts()]

    def verdicts(self) -> list[str]:
        if self.trust:
            return verdicts(self.trust, self.trace.graph, self.classes)
        if not len(self.task.train) and self.rule == NOTHING_PASSES:
            return ["There are no labels to check against, so how often it is right is not known."]
        if self.task.given.all():
            return []
        if self.rule != NOTHING_PASSES:
            return ["The statuses use the tests that were set when the model was trained."]
        return ["No label was set aside to test it on, so how often it is right is not known."]

    @cached_property
    def labels(self) -> list[Label]:
        """Return every node's label, in row order."""
        return list(self.rows(range(len(self.predicted))))

    def rows(self, positions: Iterable[int]) -> Iterator[Label]:
        for i in positions:
            is_given, predicted = bool(self.task.given[i]), self.classes[self.predicted[i]]
            shown = self.task.truth[i] if is_given else self.predicted[i]
            yield Label(
                node=self.trace.graph.nodes[i],
                label=self.names[i] if is_given else predicted,
                given=is_given,
                score=float(self.probabilities[i, shown]) if shown >= 0 else 0.0,
                status=str(self.statuses[i]),
                predicted=predicted,
                graph_alone=self.classes[self.graph_alone[i]] if self.graph_alone[i] >= 0 else None,
            )

    def margin(self, node: object) -> Margin:
        """Return the node's best score less its second best, split exactly in two ways."""
        graph, values = self.trace.graph, self.trace.numbers
        i = graph.row_of(node)
        first, second = np.argsort(-self.scores[i], kind="stable")[:2]
        mix = np.zeros(len(self.classes))
        mix[[first, second]] = 1, -1
        size, Z = float(self.scores[i] @ mix), scores_of(self.y)
        linear = linearised(Z, i, mix[-Z.columns.size :], values)
        names = self.classes[first], self.classes[second]
        if linear is None:
            return Margin(*names, size, None, [])
        return Margin(*names, size, linear.by_node(), find_reasons(linear, i, self.trace))

    def model_to_save(self) -> Model:
        """Return the model with all that it needs to give the same answers on the same data."""
        rule = bool(self.rule.by_graph), float(self.rule.threshold)
        return replace(self.trace.model, reading=self.trace.graph.saved_reading(), rule=rule)

    def save_model(self, path: PathLike) -> None:
        """Write the model as `--save` does, for `fit --weights` to apply to another graph."""
        with replacing(path, self.trace.inputs) as file:
            np.savez(file, **saved.to_arrays(self.model_to_save(), self.weights))  # type: ignore[arg-type]

    def __repr__(self) -> str:
        filled = int((~self.task.given).sum())
        score = f", held out {self.held_out}" if self.held_out else ""
        return f"<Fit: {self.model}, {len(self.classes)} classes, {filled} filled in{score}>"
