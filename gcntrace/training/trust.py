"""How far to trust a model, judged on labels that it did not learn from."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.training.task import label_weights

GRAPH_ALONE, COMMONEST = "graph alone", "commonest class"
WITHOUT_FEATURES, WITHOUT_GRAPH = "without the features", "without the graph"
FEWEST_TO_TELL = 30  # that a lead which is not there can be ruled out with
_FEWEST_RARE = 3
_TAIL = 0.025  # of a 95% interval
_LUCK = 1 / 150  # in simulations, one model of coin flips passes this about once in 100 runs
# In folds, each of two labels helps to predict the other. So their luck counts twice, and the
# number of right answers has up to this many times the variance of independent answers.
_FOLD_VARIANCE = 2


def _deviations(tries: int) -> float:
    """Return how far chance takes the best of several tries (Bonferroni). For one it is 1.96."""
    return NormalDist().inv_cdf(1 - _TAIL / tries)


def _at_least(correct: int, total: int, chance: float) -> float:
    """Return the binomial probability of this many right answers or more."""
    if not 0 < chance < 1:
        return 1.0
    k = np.arange(1, total + 1)
    logs = total * math.log1p(-chance) + np.cumsum(
        np.log((total - k + 1) / k * chance / (1 - chance))
    )
    return float(np.exp(logs[correct - 1 :]).sum()) if correct else 1.0


class Score(NamedTuple):
    correct: int
    total: int

    @staticmethod
    def of(right: Array) -> Score:
        return Score(int(right.sum()), len(right))

    def interval(self, z: float = 1.96) -> tuple[float, float]:
        """Return Wilson's interval for the share that is right, with continuity correction."""

        def end(side: int) -> float:
            count = self.correct + side / 2
            if not 0 < count < self.total:
                return float(side > 0)
            spread = count * (self.total - count) / self.total + z**2 / 4
            return (count + z**2 / 2 + side * z * math.sqrt(spread)) / (self.total + z**2)

        return end(-1), end(1)

    def __str__(self) -> str:
        return f"{self.correct}/{self.total}"


class Lead(NamedTuple):
    """Of one method over another."""

    net: float  # how many more are right
    deviations: float  # how many standard deviations that is in a sign test


class Trial(NamedTuple):
    """One method's answers for the held-out nodes."""

    answers: Array
    scores: Array  # for each class
    uses_graph: bool
    tries: int = 1  # more if these labels also chose its epoch

    @property
    def confidence(self) -> Array:
        return np.asarray(self.scores.max(1))


class RareClass(NamedTuple):
    """How well a class with few members was found among the held-out nodes."""

    recall: Score  # of its members, those that got its label
    precision: Score  # of the nodes that got its label, its members
    top: Score  # its members among as many nodes as it has, taken by their score for it


@dataclass
class Trust:
    model: str  # the name of the one that gives the labels
    trials: dict[str, Trial]
    truth: Array
    method: str  # how the labels were held out
    used_for_choosing: bool
    tries: int  # of which the model is the best on these same labels
    is_folded: bool  # whether each held-out label was learned from in another fold
    is_balanced: bool = False
    passed_over: str = ""  # a model with more right answers, but not clearly more
    left_out: Mapping[str, str] = field(default_factory=dict)  # why a model has no trial

    @cached_property
    def _weights(self) -> Array:
        return label_weights(self.truth, is_balanced=self.is_balanced)

    def right(self, name: str) -> Array:
        return np.asarray(self.trials[name].answers == self.truth)

    def score(self, name: str) -> Score:
        return Score.of(self.right(name))

    def accuracy(self, name: str) -> float:
        """Return the share that is right; if balanced, the mean of that over the classes."""
        return round(float(np.mean(self._weights * self.right(name))), 12)

    def lead(self, name: str, rival: str) -> Lead:
        gains = self._weights * (self.right(name).astype(int) - self.right(rival))
        net = round(float(gains.sum()), 9)
        deviations = net / math.sqrt((gains**2).sum()) if net else 0.0
        return Lead(net, deviations)

    def interval(self) -> tuple[float, float]:
        """Return a 95% interval for the share of right answers. Choosing lowers its low end."""
        score, widening = self.score(self.model), math.sqrt(_FOLD_VARIANCE) if self.is_folded else 1
        low, high = (score.interval(widening * _deviations(tries)) for tries in (self.tries, 1))
        return low[0], high[1]

    @property
    def beats_commonest(self) -> bool:
        return self.lead(self.model, COMMONEST).net > 0

    @property
    def beats_chance(self) -> bool:
        """Return whether its answers, dealt out to the nodes at random, would seldom do as well."""
        answers, (correct, total) = self.trials[self.model].answers, self.score(self.model)
        chance = sum(np.mean(answers == k) * np.mean(self.truth == k) for k in np.unique(answers))
        tries = self.tries if correct < total else 1  # more tries seldom give a perfect score
        return _at_least(correct, total, float(chance)) <= _LUCK / tries

    @property
    def graph_alone_is_better(self) -> bool:
        return self.lead(GRAPH_ALONE, self.model).net > 0

    @property
    def without_graph(self) -> str:
        """Return the best method that ignores the edges."""
        return max((x for x in self.trials if not self.trials[x].uses_graph), key=self.accuracy)

    @property
    def with_graph(self) -> list[str]:
        """Return the methods that use the edges, the best first."""
        users = [name for name in self.trials if self.trials[name].uses_graph]
        return sorted(users, key=lambda name: -self.accuracy(name))

    @property
    def graph_helps(self) -> bool | None:
        """Return whether the graph helps, or None where the labels are too few to tell."""
        users = self.with_graph
        leads = [self.lead(name, self.without_graph) for name in users]
        needed = _deviations(sum(self.trials[name].tries for name in users))
        if any(lead.deviations >= needed for lead in leads):
            return True
        may_lead = 20 * max(lead.net for lead in leads) >= len(self.truth)
        return None if may_lead or len(self.truth) < FEWEST_TO_TELL else False

    def by_class(self, classes: Sequence[str]) -> dict[str, Score]:
        right = self.right(self.model)
        scores = {name: Score.of(right[self.truth == k]) for k, name in enumerate(classes)}
        return {name: score for name, score in scores.items() if score.total}

    def rare_classes(self, classes: Sequence[str]) -> dict[str, RareClass]:
        """Return those with under half of an equal share of the labels, the largest first."""
        trial, found = self.trials[self.model], {}
        for k, name in enumerate(classes):
            is_member = self.truth == k
            count = int(is_member.sum())
            if _FEWEST_RARE <= count < len(self.truth) / len(classes) / 2:
                ranked = np.argsort(-trial.scores[:, k], kind="stable")
                found[name] = RareClass(
                    recall=Score.of(trial.answers[is_member] == k),
                    precision=Score.of(is_member[trial.answers == k]),
                    top=Score.of(is_member[ranked[:count]]),
                )
        return dict(sorted(found.items(), key=lambda item: -item[1].recall.total))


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


def earned_rule(trust: Trust | None) -> Rule:
    """Return a rule of agreement with the graph alone where edges help, else of the model's score.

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
