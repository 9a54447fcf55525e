"""Giving each parameter of a model its array."""

from __future__ import annotations

from gcntrace.algebra.axes import LEARNED, Role
from gcntrace.errors import GcntraceError, by, counted
from gcntrace.graph.graph import Graph
from gcntrace.models.model import Model
from gcntrace.weights.found import Weights


def bind(model: Model, weights: Weights, graph: Graph) -> Weights:
    before = f"X has {counted(len(model.features), 'column')}"
    if not graph.has_features:
        before += " (it is I, for want of --features)"
    for step in model.parameters.values():
        if step.role not in LEARNED and step.key not in weights.arrays:
            continue  # it will be measured on X
        shape, is_matrix = weights.arrays[step.key].shape, step.role is Role.WEIGHT
        if shape != step.shape:
            hint = " It may be transposed." if is_matrix and shape[1] == step.shape[0] else ""
            # In a list, the matrix before it need not be the one that sets its rows.
            why = "in this model" if weights.listed else f"{before}, so"
            raise GcntraceError(
                f"shapes do not fit: {step.key} in {weights.name} is {by(shape)}, but {why} "
                f"it must be {by(step.shape)}.{hint}"
            )
        if is_matrix:
            before = f"{step.key} is {by(shape)}"
    return weights
