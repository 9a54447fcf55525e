"""The scores behind a prediction, and how wrong it is on the labelled nodes."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations.activations import Sigmoid, Softmax
from gcntrace.algebra.operations.learning import CrossEntropy
from gcntrace.algebra.steps import Step, given
from gcntrace.algebra.storage import Array


def loss(y: Step, count: int) -> Step:
    """M Mᵀ after a sigmoid; after a softmax, the mean cross-entropy of `count` labelled nodes."""
    shape = (y.rows, SINGLE) if y.rows.is_nodes else (SINGLE, y.columns)
    mask = given("mask", *shape, title="Nodes learned from", role=Role.LABEL)
    target = given("target", y.rows, y.columns, title="Their labels", role=Role.LABEL)

    M = (y * mask - target).named("M", title="Miss on the labelled nodes")
    if isinstance(y.operation, Softmax):
        (Z,) = y.operands
        Loss = Z.apply(CrossEntropy(y.operation.axis, count), target, M)
    else:
        Loss = M @ M.T
    return Loss.named("Loss", title="Loss", role=Role.LOSS)


def two_sided(scores: Array) -> Array:
    """A sigmoid's one score as two, since sigmoid(z) is the second entry of softmax(0, z)."""
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


def class_scores(y: Step, values: Values) -> Array:
    """N×C: what the prediction's sigmoid or softmax is given."""
    Z = storage.dense(values[y.operands[0]])
    return two_sided(Z if y.rows.is_nodes else Z.T)


def loss_inputs(y: Step, target: Array) -> dict[str, Array]:
    """The mask and the target in the shape of y, from a label's weight in each node's row."""
    if isinstance(y.operation, Sigmoid):  # its loss squares the miss, and so the weight
        target = np.sqrt(target)
        mask, target = target.sum(1, keepdims=True), target[:, 1:]
    else:
        mask = target.sum(1, keepdims=True)
    if not y.rows.is_nodes:
        mask, target = mask.T, target.T
    return {"mask": mask, "target": target}
