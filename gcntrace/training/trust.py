"""How far to trust a model, judged on labels that it did not learn from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import listed
from gcntrace.models.presets import FEATURES_ALONE
from gcntrace.training.task import NONE

GRAPH_ALONE, COMMONEST = "graph alone", "commonest class"
AGREED, REVIEW, NO_PATH, GIVEN = "agreed", "review", "no path", "given"
_FEWEST_FOR_THRESHOLD = 50  # held-out labels


class Score(NamedTuple):
    correct: int
    total: int

    @staticmethod
    def of(right: Array) -> Score:
        return Score(int(right.sum()), len(right))

    def __str__(self) -> str:
        return f"{self.correct}/{self.total}"


class Trial(NamedTuple):
    """One method's answers for the held-out nodes."""

    answers: Array
    confidence: Array


@dataclass
class Trust:
    model: str  # the name of the one that gives the labels
    trials: dict[str, Trial]
    truth: Array
    method: str  # how the labels were held out
    used_for_choosing: bool

    def right(self, name: str) -> Array:
        return np.asarray(self.trials[name].answers == self.truth)

    def score(self, name: str) -> Score:
        return Score.of(self.right(name))

    def lead(self, name: str, rival: str) -> tuple[int, bool]:
        """How many more are right, and whether that is beyond chance (a sign test, 2σ)."""
        right, rival_right = self.right(name), self.right(rival)
        net = int(right.sum() - rival_right.sum())
        return net, net > 0 and net >= 2 * math.sqrt((right != rival_right).sum())

    @property
    def graph_alone_is_better(self) -> bool:
        return self.lead(GRAPH_ALONE, self.model)[0] > 0

    @property
    def without_graph(self) -> str:
        """The best method that ignores the edges."""
        return max((x for x in (FEATURES_ALONE, COMMONEST) if x in self.trials), key=self.score)

    @property
    def graph_helps(self) -> bool | None:
        """None where it leads by a twentieth or more, but on too few labels to rule out chance."""
        users = [name for name in self.trials if name not in (FEATURES_ALONE, COMMONEST)]
        leads = [self.lead(name, self.without_graph) for name in users]
        if any(is_clear for _, is_clear in leads):
            return True
        return None if 20 * max(net for net, _ in leads) >= len(self.truth) else False

    def by_class(self, classes: Sequence[str]) -> dict[str, Score]:
        right = self.right(self.model)
        scores = {name: Score.of(right[self.truth == k]) for k, name in enumerate(classes)}
        return {name: score for name, score in scores.items() if score.total}

    def verdicts(self, classes: Sequence[str]) -> list[str]:
        said = []
        if self.graph_alone_is_better:
            said.append(
                f"The graph alone did better than the model: {self.score(GRAPH_ALONE)} against "
                f"{self.score(self.model)}. Its label is in the graph_alone column."
            )
        baseline = f"{self.without_graph} ({self.score(self.without_graph)})"
        if self.graph_helps is None:
            said.append(f"The graph may help, but its lead over {baseline} could be chance.")
        elif not self.graph_helps:
            said.append(f"The graph does not help: nothing that uses it clearly beats {baseline}.")
        if self.lead(self.model, COMMONEST)[0] <= 0:
            said.append("The model is no better than always answering the commonest class.")
        scores = self.by_class(classes).items()
        if missed := [f"{x} ({s})" for x, s in scores if s.total >= 3 and 2 * s.correct < s.total]:
            said.append(f"The model finds fewer than half of: {listed(missed)}.")
        if self.used_for_choosing:
            said.append(
                "These labels were also used for choosing, so the score reads a little high."
            )
        return said


class Rule(NamedTuple):
    """What earns a filled-in label the status `agreed`."""

    by_graph: bool  # the graph alone gives the same label
    threshold: float = 0.0  # the model's score is above this
    agreed: Score | None = None  # how each status did on the held-out labels
    review: Score | None = None

    def passes(self, labels: Array, confidence: Array, graph_alone: Array) -> Array:
        passed = np.asarray(confidence > self.threshold)
        if self.by_graph:
            passed &= labels == graph_alone
        return passed


NOTHING_PASSES = Rule(by_graph=False, threshold=math.inf)


def rule(trust: Trust | None) -> Rule:
    """Agreement with the graph alone where edges tell classes apart, else the model's own score.

    A rule stands only if the held-out labels that pass it were right more often than the rest.
    """
    if trust is None:
        return Rule(by_graph=True)
    trial, right = trust.trials[trust.model], trust.right(trust.model)
    graph_alone = trust.trials[GRAPH_ALONE].answers
    wrong = 1 - float(right.mean())
    # On its own, the score flags twice as many as are wrong, so that most of those are among them.
    flagged = min(0.5, max(0.1, 2 * wrong))
    rules = [Rule(by_graph=False, threshold=float(np.quantile(trial.confidence, flagged)))]
    answered = graph_alone != NONE
    lead = trust.right(GRAPH_ALONE)[answered].sum() - trust.right(COMMONEST)[answered].sum()
    if lead >= max(1, answered.sum() / 10):
        is_measurable = wrong > 0 and len(right) >= _FEWEST_FOR_THRESHOLD
        doubt = float(np.quantile(trial.confidence, min(0.5, wrong))) if is_measurable else 0
        rules.insert(0, Rule(by_graph=True, threshold=doubt))
    for candidate in rules:
        passed = candidate.passes(*trial, graph_alone)
        agreed, review = Score.of(right[passed]), Score.of(right[~passed])
        separates = agreed.correct * review.total > review.correct * agreed.total
        if separates or (agreed.total and agreed.correct >= 0.9 * agreed.total):
            return candidate._replace(agreed=agreed, review=review)
    return NOTHING_PASSES
