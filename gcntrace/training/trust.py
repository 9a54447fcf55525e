"""How far to trust a model, judged on labels that it did not learn from."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import listed
from gcntrace.models.presets import FEATURES_ALONE
from gcntrace.training.task import label_weights

GRAPH_ALONE, COMMONEST = "graph alone", "commonest class"
WITHOUT_FEATURES = "without the features"
FEWEST_TO_TELL = 30  # that a lead which is not there can be ruled out with


class Score(NamedTuple):
    correct: int
    total: int

    @staticmethod
    def of(right: Array) -> Score:
        return Score(int(right.sum()), len(right))

    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the share that is right."""
        z = 1.96
        middle = (self.correct + z**2 / 2) / (self.total + z**2)
        spread = self.correct * (self.total - self.correct) / self.total + z**2 / 4
        reach = z * math.sqrt(spread) / (self.total + z**2)
        return max(0.0, middle - reach), min(1.0, middle + reach)

    def __str__(self) -> str:
        return f"{self.correct}/{self.total}"


class Lead(NamedTuple):
    """Of one method over another."""

    net: float  # how many more are right
    deviations: float  # how many standard deviations that is in a sign test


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
    is_balanced: bool = False
    passed_over: str = ""  # a model with more right answers, but not clearly more

    @cached_property
    def _weights(self) -> Array:
        return label_weights(self.truth, is_balanced=self.is_balanced)

    def right(self, name: str) -> Array:
        return np.asarray(self.trials[name].answers == self.truth)

    def score(self, name: str) -> Score:
        return Score.of(self.right(name))

    def accuracy(self, name: str) -> float:
        """The share that is right; if balanced, the mean of that over the classes."""
        return round(float(np.mean(self._weights * self.right(name))), 12)

    def lead(self, name: str, rival: str) -> Lead:
        gains = self._weights * (self.right(name).astype(int) - self.right(rival))
        net = round(float(gains.sum()), 9)
        deviations = net / math.sqrt((gains**2).sum()) if net else 0.0
        return Lead(net, deviations)

    @property
    def graph_alone_is_better(self) -> bool:
        return self.lead(GRAPH_ALONE, self.model).net > 0

    @property
    def without_graph(self) -> str:
        """The best method that ignores the edges."""
        return max((x for x in (FEATURES_ALONE, COMMONEST) if x in self.trials), key=self.accuracy)

    @property
    def graph_helps(self) -> bool | None:
        """None where the labels are too few to tell a lead from chance, or to rule one out."""
        users = [name for name in self.trials if name not in (FEATURES_ALONE, COMMONEST)]
        leads = [self.lead(name, self.without_graph) for name in users]
        if any(lead.deviations >= 2 for lead in leads):
            return True
        may_lead = 20 * max(lead.net for lead in leads) >= len(self.truth)
        return None if may_lead or len(self.truth) < FEWEST_TO_TELL else False

    def by_class(self, classes: Sequence[str]) -> dict[str, Score]:
        right = self.right(self.model)
        scores = {name: Score.of(right[self.truth == k]) for k, name in enumerate(classes)}
        return {name: score for name, score in scores.items() if score.total}

    def expectation(self) -> str:
        low, high = (100 * share for share in self.score(self.model).interval())
        span = f"{math.floor(low)}% to {math.ceil(high)}% right"
        if len(self.truth) < FEWEST_TO_TELL:
            return (
                f"{len(self.truth)} labels are too few to tell well: expect anywhere from {span}."
            )
        return f"On other nodes like these, expect {span} (a 95% interval)."

    def verdicts(self, classes: Sequence[str]) -> list[str]:
        said = []
        if self.graph_alone_is_better:
            said.append(
                f"The graph alone did better than the model: {self.score(GRAPH_ALONE)} against "
                f"{self.score(self.model)}. Its label is in the graph_alone column."
            )
        if self.passed_over:
            said.append(f"The lead of {self.passed_over} could be chance, so {self.model} is kept.")
        said += [*self._on_the_graph(), *self._on_the_features()]
        if self.lead(self.model, COMMONEST).net <= 0:
            said.append("The model is no better than always answering the commonest class.")
        missed = [
            f"{name} ({score})"
            for name, score in self.by_class(classes).items()
            if score.total >= 3 and 2 * score.correct < score.total
        ]
        if missed:
            offer = "" if self.is_balanced else " --balanced weighs the classes equally."
            said.append(f"The model finds fewer than half of: {listed(missed)}.{offer}")
        if self.used_for_choosing:
            said.append(
                "These labels were also used for choosing, so the score reads a little high."
            )
        return said

    def _on_the_graph(self) -> list[str]:
        baseline = f"{self.without_graph} ({self.score(self.without_graph)})"
        if self.graph_helps:
            return []
        if self.graph_helps is False:
            return [f"The graph does not help: nothing that uses it clearly beats {baseline}."]
        if len(self.truth) < FEWEST_TO_TELL:
            return [f"The graph may help, but the labels are too few to tell it from {baseline}."]
        return [f"The graph may help, but its lead over {baseline} could be chance."]

    def _on_the_features(self) -> list[str]:
        if (
            WITHOUT_FEATURES not in self.trials
            or self.lead(self.model, WITHOUT_FEATURES).deviations >= 1
        ):
            return []
        scores = f"{self.score(self.model)} with them and {self.score(WITHOUT_FEATURES)} without"
        if len(self.truth) < FEWEST_TO_TELL:
            return [f"The labels are too few to tell whether the features help: {scores}."]
        return [f"The features did not help: {scores}."]
