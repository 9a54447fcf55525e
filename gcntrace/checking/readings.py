"""Weights whose keys can be read in several ways: the way that gives the user's numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from gcntrace.algebra.steps import by_key
from gcntrace.checking.targets import Theirs
from gcntrace.graph.graph import Graph
from gcntrace.layers.activations import activate
from gcntrace.models.options import ModelOptions
from gcntrace.readers.weights.found import Weights
from gcntrace.tracing.inputs import bind, forward_model


def agreeing(
    graph: Graph, theirs: Theirs, options: ModelOptions, weights: Weights, endings: Sequence[str]
) -> ModelOptions | None:
    """The options with the first of the weights' other readings that needs no mistake."""
    others = (replace(options, weights=other) for other in weights.others)
    return next((other for other in others if _agrees(graph, theirs, other, endings)), None)


def _agrees(graph: Graph, theirs: Theirs, options: ModelOptions, endings: Sequence[str]) -> bool:
    graph, model, weights = forward_model(graph, options, seed=0)
    formula = model.ending_in("none").formula(graph.node_axis)
    steps, values, Z = by_key(formula), bind(graph, formula, weights.arrays), formula[-1]
    for key, target in theirs.targets.items():
        if key not in steps or steps[key].shape != target.values.shape:
            return False
        ways = [steps[key]]
        if key == Z.key:
            ways = [activate(Z, ending) for ending in endings]
        if all(target.wrong(values[step]) for step in ways):
            return False
    return True
