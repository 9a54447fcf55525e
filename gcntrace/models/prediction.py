"""The scores behind a prediction y, and how wrong it is on the labelled nodes.

Scores are always nodes × classes. The Laplacian classifier shows y with a column for each node, as
its tutorial does, and only this file knows that.
"""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations.activations import Sigmoid, Softmax
from gcntrace.algebra.operations.learning import CrossEntropy
from gcntrace.algebra.steps import Step, given
from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, counted


def _is_transposed(y: Step) -> bool:
    return y.columns.is_nodes and not y.rows.is_nodes


def scores_of(y: Step) -> Step:
    """Return what y is the softmax or sigmoid of, with a row for each node."""
    return y.operands[0].T if _is_transposed(y) else y.operands[0]


def prediction(scores: Step) -> Step:
    """Return the softmax of each row. A single column scores the second of two classes."""
    return scores.apply(Sigmoid() if scores.columns is SINGLE else Softmax())


def require_scores(y: Step, classes: int) -> None:
    """Refuse a model that does not give each node a score for each class."""
    scores = scores_of(y)
    if not scores.rows.is_nodes:
        raise GcntraceError(
            f"fit labels nodes, so it needs a row for each, but this model pools them into "
            f"{counted(scores.rows.size, 'row')}. Drop the layer that pools, or trace the model "
            "with forward."
        )
    if scores.columns.size != classes and not isinstance(y.operation, Sigmoid):
        raise GcntraceError(
            f"shapes do not fit: the last layer has {scores.columns.size} columns, but there are "
            f"{classes} classes. End with a layer that has no width, such as linear."
        )


def two_sided(scores: Array) -> Array:
    """Return a sigmoid's one score as two, since sigmoid(z) is the last entry of softmax(0, z)."""
    return np.hstack([np.zeros_like(scores), scores]) if scores.shape[1] == 1 else scores


def class_scores(y: Step, values: Values) -> Array:
    """Return the scores of y as numbers, with a column for every class."""
    return two_sided(storage.dense(values[scores_of(y)]))


def loss(y: Step, count: int) -> Step:
    """Return the squared miss of a sigmoid, or a softmax's mean cross-entropy on `count` labels."""
    shape = (SINGLE, y.columns) if _is_transposed(y) else (y.rows, SINGLE)
    mask = given("mask", *shape, title="Nodes learned from", role=Role.LABEL)
    target = given("target", y.rows, y.columns, title="Their labels", role=Role.LABEL)

    M = (y * mask - target).named("M", title="Miss on the labelled nodes")
    if isinstance(y.operation, Softmax):
        Loss = y.operands[0].apply(CrossEntropy(y.operation.axis, count), target, M)
    else:
        Loss = M @ M.T if _is_transposed(y) else M.T @ M
    return Loss.named("Loss", title="Loss", role=Role.LOSS)


def loss_inputs(y: Step, target: Array) -> dict[str, Array]:
    """Return the mask and the target in y's shape, from a label's weight in each node's row."""
    if isinstance(y.operation, Sigmoid):  # its loss squares the miss, and so the weight
        target = np.sqrt(target)
        mask, target = target.sum(1, keepdims=True), target[:, 1:]
    else:
        mask = target.sum(1, keepdims=True)
    if _is_transposed(y):
        mask, target = mask.T, target.T
    return {"mask": mask, "target": target}
