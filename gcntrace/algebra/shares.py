"""Find each node's share in a value."""

from __future__ import annotations

from collections.abc import Container
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.operations.arithmetic import Concat, Hadamard, Product, Sum, Transpose
from gcntrace.algebra.reordering import weights_first
from gcntrace.algebra.steps import (
    Step,
    downstream,
    given,
    is_origin,
    make,
    replaced,
    walk,
    with_role,
)
from gcntrace.algebra.storage import Array, Value


class Shares(NamedTuple):
    """`split` in one row equals Σ by_node + bias, each share coming from a row of `source`."""

    split: Step
    source: Step
    by_node: Array
    bias: float

    @property
    def is_whole(self) -> bool:
        """Return whether the split goes all the way down, and not just to an activation."""
        return is_origin(self.source)

    def named(self) -> dict[str, float]:
        labels = self.source.rows.labels
        return {labels[j]: float(self.by_node[j]) for j in np.flatnonzero(self.by_node).tolist()}


def shares(step: Step, row: int, mix: Array, values: Values) -> Shares | None:
    """Split Σⱼ mix[j] × step[row, j] by source node, or return None if no split is exact.

    With each ReLU, maximum and attention frozen as it is, the step is linear in the features and
    the biases, so gradient × input adds up exactly. No other activation can be frozen like that:
    the split starts before the step's own, and stops at the last one below it.
    """
    if step.operation.activates and not step.operation.linear:
        step = step.operands[0]
    sources = _find_sources(step)
    if not sources:
        return None

    # Multiplying by W and by the mix first keeps every gradient narrow, even where X = I.
    source = sources[0]
    output = make(Transpose(), step) if step.columns.is_entities else step
    starts = {x: given(f"source {x.key}", x.rows, x.columns) for x in sources}
    output = replaced(output, starts | {x: x for x in attention(step)})
    output = weights_first(output @ given("mix", output.columns, SINGLE), always=True)
    seed = np.zeros(output.shape)
    seed[row] = 1
    inputs = {start.key: values[x] for x, start in starts.items()}
    values = values.fork(inputs | {"mix": mix[:, None], "seed": seed})

    order, leaves = walk([output]), set(starts.values())
    reached = downstream(order, leaves.__contains__)
    entries = [x for x in order if isinstance(x.operation, Product) and x.operands[0] in leaves]
    G = gradients(output, leaves, given("seed", output.rows, SINGLE))

    def effect(x: Step, operand: int) -> Array:
        """Return what one operand of a step adds to the output, row by row."""
        gradient = x.operation.gradient(x, G[x], operand)
        assert gradient is not None
        return _dot_rows(values[gradient], values[x.operands[operand]])

    by_node, bias = np.zeros(source.rows.size), 0.0
    for x in order:
        if x not in G:
            continue
        if x in entries:
            by_node += _dot_rows(values[G[x]], values[x])
            continue
        for place, operand in enumerate(x.operands):
            if operand in leaves:
                by_node += effect(x, place)
            elif operand not in reached and isinstance(x.operation, Sum | Concat):
                bias += effect(x, place).sum()
    return Shares(step, source, by_node, float(bias))


def attention(step: Step) -> set[Step]:
    """Return the steps on edges that a step is made from. They mix the rows as Â would.

    Any other matrix that mixes rows is frozen in the same way, and so are statistics that are
    measured on the nodes, as if they were stored.
    """
    held = Role.MIXER, Role.STORED
    return {x for x in walk([step]) if x.pattern or (x.role in held and not x.is_given)}


def carriers(step: Step) -> list[Step]:
    """Return the steps by which the features reach this one, other than through attention."""
    order = walk([step], known=attention(step))
    reached = downstream(order, is_origin)
    return [x for x in order if x in reached]


def _dot_rows(a: Value, b: Value) -> Array:
    return storage.total(storage.multiply(a, b), 1)[:, 0]


def _find_sources(step: Step) -> list[Step]:
    """Return the deepest steps in which this one is linear, if it is made from the features."""
    frozen = attention(step)
    order = walk([step], known=frozen)
    origins = [x for x in order if is_origin(x)]
    behind = set(walk(operand for x in origins for operand in x.operands))
    origins = [x for x in origins if x not in behind]  # one may be made from another
    if not origins or step.is_relation or with_role(walk([step]), Role.LABEL):
        return []
    reached = downstream(order, origins.__contains__)
    nonlinear = [x for x in order if x in reached and not (is_origin(x) or _is_linear(x, reached))]
    if not nonlinear:
        return origins
    source = nonlinear[-1]
    is_bypassed = any(map(is_origin, walk([step], known={source, *frozen})))
    has_node_rows = source.is_by_node and source.rows.is_nodes
    return [source] if source.key and has_node_rows and not is_bypassed else []


def _is_linear(step: Step, reached: Container[Step]) -> bool:
    if isinstance(step.operation, Product | Hadamard):
        return not all(operand in reached for operand in step.operands)
    return step.operation.linear
