"""What the held-out labels show, in sentences."""

from __future__ import annotations

import math
from collections.abc import Sequence

from gcntrace.data.dataset import Dataset
from gcntrace.errors import clipped, listed
from gcntrace.models.presets import FEATURES_ALONE
from gcntrace.training.trust import (
    COMMONEST,
    FEWEST_TO_TELL,
    GRAPH_ALONE,
    WITHOUT_FEATURES,
    WITHOUT_GRAPH,
    Trust,
)

_TITLES = {
    WITHOUT_FEATURES: "ridge on the edges only",
    WITHOUT_GRAPH: "ridge on the features only",
    FEATURES_ALONE: "logistic model of the features",
    GRAPH_ALONE: "spreading the labels",
    COMMONEST: "always the commonest class",
}


def title(method: str) -> str:
    """Return what people are shown for a method's key."""
    return _TITLES.get(method, method)


def expectation(trust: Trust) -> str:
    low, high = (100 * share for share in trust.interval())
    span = f"{math.floor(low)}% to {math.ceil(high)}% right"
    if len(trust.truth) < FEWEST_TO_TELL:
        few = "1 label is" if len(trust.truth) == 1 else f"{len(trust.truth)} labels are"
        return f"{few} too few to tell well: expect anywhere from {span}."
    return f"On other nodes like these, expect {span} (a 95% interval)."


def verdicts(trust: Trust, graph: Dataset, classes: Sequence[str]) -> list[str]:
    said, model = [], trust.model
    if trust.graph_alone_is_better:
        said.append(
            f"Spreading the labels did better than the model: {trust.score(GRAPH_ALONE)} against "
            f"{trust.score(model)}. A .csv has its labels, under graph_alone."
        )
    if trust.passed_over:
        said.append(f"The lead of {title(trust.passed_over)} could be chance, so {model} is kept.")
    said += [_on_the_graph(trust, graph), *_on_the_features(trust, graph)]
    if not trust.beats_commonest:
        said.append("The model is no better than always answering the commonest class.")
    elif not trust.beats_chance:
        said.append(f"Guessing could get {trust.score(model)} right by luck.")
    missed = [
        f"{name} ({score})"
        for name, score in trust.by_class(classes).items()
        if score.total >= 3 and 2 * score.correct < score.total
    ]
    if missed:
        offer = "" if trust.is_balanced else " --balanced weighs the classes equally."
        said.append(f"The model finds fewer than half of: {listed(missed)}.{offer}")
    if trust.used_for_choosing:
        said.append("The same labels chose this model, so its score is a little too high.")
    return said + _on_the_left_out(trust)


def _scored(trust: Trust, method: str) -> str:
    return f"{title(method)} ({trust.score(method)})"


def _on_the_graph(trust: Trust, graph: Dataset) -> str:
    best, baseline = _scored(trust, trust.with_graph[0]), _scored(trust, trust.without_graph)
    if trust.graph_helps:
        return f"The graph helped: {best} clearly beats {baseline}."
    untried = [f"the column {clipped(name)}" for name in graph.provenance.unused_columns]
    if graph.may_be_directed():
        untried.append("their direction (--directed)")
    rest = f" Not tried, of the edges: {listed(untried, 8, clip=False)}." if untried else ""
    if trust.graph_helps is False:
        return (
            f"The graph does not help in the ways that were tried: the best, {best}, does not "
            f"clearly beat {baseline}.{rest}"
        )
    if len(trust.truth) < FEWEST_TO_TELL:
        return f"The graph may help, but the labels are too few to tell it from {baseline}.{rest}"
    return f"The graph may help, but its lead over {baseline} could be chance.{rest}"


def _on_the_features(trust: Trust, graph: Dataset) -> list[str]:
    model = trust.model
    if WITHOUT_FEATURES not in trust.trials or trust.lead(model, WITHOUT_FEATURES).deviations >= 1:
        return []
    scores = f"{trust.score(model)} with them and {trust.score(WITHOUT_FEATURES)} without"
    untried = graph.columns.left_out()
    rest = f" Not tried: {listed(untried, 8, clip=False)}." if untried else ""
    if len(trust.truth) < FEWEST_TO_TELL:
        return [f"The labels are too few to tell whether the features help: {scores}.{rest}"]
    tried = listed(graph.columns.used())
    return [f"The features that were tried ({tried}) did not help: {scores}.{rest}"]


def _on_the_left_out(trust: Trust) -> list[str]:
    reasons = dict.fromkeys(trust.left_out.values())
    groups = [
        f"{listed([title(x) for x in trust.left_out if trust.left_out[x] == why])} ({why})"
        for why in reasons
    ]
    return [f"Left out of the comparison: {'; '.join(groups)}."] if groups else []
