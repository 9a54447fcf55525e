"""Which filled-in labels can be taken as they are, and which need review."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.training.trust import COMMONEST, GRAPH_ALONE, Score, Trust

AGREED, REVIEW, NO_PATH, GIVEN = "agreed", "review", "no path", "given"
_FEWEST_FOR_THRESHOLD = 50  # held-out labels


class Rule(NamedTuple):
    """What earns a filled-in label the status `agreed`. It is plain data, so it can be saved."""

    by_graph: bool  # the graph alone gives the same label
    threshold: float = 0.0  # the model's score is above this
    agreed: Score | None = None  # how each status did on the held-out labels
    review: Score | None = None

    def passes(self, labels: Array, confidence: Array, graph_alone: Array) -> Array:
        passed = np.asarray(confidence > self.threshold)
        if self.by_graph:
            passed &= labels == graph_alone
        return passed


NOTHING_PASSES = Rule(by_graph=False, threshold=1.0)


def rule(trust: Trust | None) -> Rule:
    """Agreement with the graph alone where edges tell classes apart, else the model's own score.

    A rule stands only if the model beat both the commonest class and chance, and the held-out
    labels that pass were right more often than the rest, or nine times in ten.
    """
    if not (trust and trust.beats_commonest and trust.beats_chance):
        return NOTHING_PASSES
    trial, right = trust.trials[trust.model], trust.right(trust.model)
    graph_alone = trust.trials[GRAPH_ALONE].answers
    wrong = 1 - float(right.mean())
    # On its own, the score flags twice as many as are wrong, so that most of those are among them.
    flagged = min(0.5, max(0.1, 2 * wrong))
    rules = [Rule(by_graph=False, threshold=float(np.quantile(trial.confidence, flagged)))]
    answered = graph_alone >= 0
    lead = trust.right(GRAPH_ALONE)[answered].sum() - trust.right(COMMONEST)[answered].sum()
    if lead >= max(1, answered.sum() / 10):
        is_measurable = wrong > 0 and len(right) >= _FEWEST_FOR_THRESHOLD
        doubt = float(np.quantile(trial.confidence, min(0.5, wrong))) if is_measurable else 0
        rules.insert(0, Rule(by_graph=True, threshold=doubt))
    for candidate in rules:
        passed = candidate.passes(trial.answers, trial.confidence, graph_alone)
        agreed, review = Score.of(right[passed]), Score.of(right[~passed])
        separates = agreed.correct * review.total > review.correct * agreed.total
        if separates or (agreed.total and agreed.correct >= 0.9 * agreed.total):
            return candidate._replace(agreed=agreed, review=review)
    return NOTHING_PASSES
