"""Which filled-in labels can be taken as they are, and which need review."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.training.task import NONE
from gcntrace.training.trust import COMMONEST, GRAPH_ALONE, Score, Trust

AGREED, REVIEW, NO_PATH, GIVEN = "agreed", "review", "no path", "given"
_FEWEST_FOR_THRESHOLD = 50  # held-out labels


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
