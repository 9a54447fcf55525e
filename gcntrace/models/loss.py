"""How wrong a prediction is on the labelled nodes."""

from __future__ import annotations

from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.operations.activations import Softmax
from gcntrace.algebra.operations.learning import CrossEntropy
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step, given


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
