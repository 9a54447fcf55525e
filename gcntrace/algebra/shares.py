"""Each node's share in a value."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.operations.arithmetic import Hadamard, Product, Sum, Transpose
from gcntrace.algebra.operations.columns import Concat
from gcntrace.algebra.reordering import weights_first
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step, downstream, given, make, replaced, walk, with_role
from gcntrace.algebra.storage import Array, Value


class Shares(NamedTuple):
    """`split` at one node equals Σ by_node + bias, each share coming from a row of `source`."""

    split: Step
    source: Step
    by_node: Array
    bias: float

    def named(self) -> dict[str, float]:
        labels = self.source.rows.labels
        return {labels[j]: float(self.by_node[j]) for j in np.flatnonzero(self.by_node).tolist()}


def shares(step: Step, node: int, mix: Array, values: Values) -> Shares | None:
    """Split Σⱼ mix[j] × step[node, j] by source node. None if that cannot be done exactly.

    With each ReLU, maximum and attention held as it fell, the step is linear in the features and
    the biases, so gradient × input adds up exactly. No other activation can be held like that: the
    split starts before the step's own, and stops at the last one below it.
    """
    if step.operation.activates and not step.operation.linear:
        step = step.operands[0]
    source = _source(step)
    if source is None:
        return None

    # Multiplying by W and by the mix first keeps every gradient narrow, even where X = I.
    output = step if step.rows.is_nodes else make(Transpose(), step)
    start = given("source", source.rows, source.columns)
    output = replaced(output, {source: start} | {x: x for x in attention(step)})
    output = weights_first(output @ given("mix", output.columns, SINGLE), always=True)
    seed = np.zeros((source.rows.size, 1))
    seed[node] = 1
    values = values.fork({"source": values[source], "mix": mix[:, None], "seed": seed})

    order = walk([output])
    reached = downstream(order, lambda x: x is start)
    entries = [x for x in order if x.operands[:1] == (start,) and isinstance(x.operation, Product)]
    G = gradients(output, [start], given("seed", source.rows, SINGLE))

    def effect(x: Step, operand: int) -> Array:
        """What one operand of a step adds to the output, row by row."""
        slope = x.operation.gradient(x, G[x], operand)
        assert slope is not None
        return _row_products(values[slope], values[x.operands[operand]])

    by_node, bias = np.zeros(source.rows.size), 0.0
    for x in (x for x in order if x in G):
        if x in entries:
            by_node += _row_products(values[G[x]], values[x])
            continue
        for place, operand in enumerate(x.operands):
            if operand is start:
                by_node += effect(x, place)
            elif operand not in reached and isinstance(x.operation, Sum | Concat):
                bias += effect(x, place).sum()
    return Shares(step, source, by_node, float(bias))


def attention(step: Step) -> set[Step]:
    """The steps on edges that a step is made from. They mix the rows as Â would."""
    return {x for x in walk([step]) if x.pattern}


def _row_products(a: Value, b: Value) -> Array:
    return storage.total(storage.multiply(a, b), 1)[:, 0]


def is_nodes_value(step: Step) -> bool:
    """The labels enter only with the loss, so what depends on them is not a node's own value."""
    roles = {x.role for x in walk([step])}
    return step.is_by_node and Role.FEATURES in roles and Role.LABEL not in roles


def _source(step: Step) -> Step | None:
    """The deepest step in which this one is linear, if it is a node's value at all."""
    held = attention(step)
    order = walk([step], known=held)
    features = with_role(order, Role.FEATURES)
    if not (features and is_nodes_value(step)):
        return None
    reached = downstream(order, features.__contains__)
    bent = [x for x in order if x in reached and x not in features and _bends(x, reached)]
    if not bent:
        return features[0]
    source = bent[-1]
    is_bypassed = features[0] in walk([step], known={source, *held})
    has_node_rows = source.is_by_node and source.rows.is_nodes
    return source if source.key and has_node_rows and not is_bypassed else None


def _bends(step: Step, reached: Container[Step]) -> bool:
    if isinstance(step.operation, Product | Hadamard):
        return all(operand in reached for operand in step.operands)
    return not step.operation.linear
