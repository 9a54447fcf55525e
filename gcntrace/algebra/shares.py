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


class Use(NamedTuple):
    """One place where a source enters: as it is, or multiplied by `weights` into `entry`."""

    source: Step
    gradient: Value  # of the output, for the entry
    entry: Value
    weights: Array | None = None


class ColumnShares(NamedTuple):
    """What each column of a source adds by differing from its mean."""

    own: Array  # in the row that is split
    others: Array


class Linear(NamedTuple):
    """A value as Σ gradient × entry + bias."""

    split: Step
    source: Step  # the first, if there are several
    uses: list[Use]
    bias: float

    def by_node(self) -> Shares:
        adds = np.zeros(self.source.rows.size)
        for use in self.uses:
            adds += _dot_rows(use.gradient, use.entry)
        return Shares(self.split, self.source, adds, self.bias)


def shares(step: Step, row: int, mix: Array, values: Values) -> Shares | None:
    """Split Σⱼ mix[j] × step[row, j] by source node, or return None if no split is exact."""
    linear = linearised(step, row, mix, values)
    return linear.by_node() if linear else None


def by_column(use: Use, row: int, values: Values) -> ColumnShares:
    X, G = values[use.source], use.gradient
    if use.weights is None:
        own, total = storage.row(G, row), storage.total(G, 0)[0]
        products = storage.total(storage.multiply(G, X), 0)[0]
    else:  # the gradient for X is G Wᵀ, which may be far too large to form
        G, W = storage.dense(G), storage.dense(use.weights)
        own, total, products = W @ G[row], W @ G.sum(0), (storage.product(X.T, G) * W).sum(1)
    mean = storage.total(X, 0)[0] / X.shape[0]
    own = own * (storage.row(X, row) - mean)
    return ColumnShares(own, products - total * mean - own)


def linearised(step: Step, row: int, mix: Array, values: Values) -> Linear | None:
    """Write Σⱼ mix[j] × step[row, j] as a sum over what it is made from, if that can be exact.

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
    output = make(Transpose(), step) if step.columns.is_entities else step
    starts = {x: given(f"source {x.key}", x.rows, x.columns) for x in sources}
    output = replaced(output, starts | {x: x for x in attention(step)})
    output = weights_first(output @ given("mix", output.columns, SINGLE), always=True)
    seed = np.zeros(output.shape)
    seed[row] = 1
    inputs = {start.key: values[x] for x, start in starts.items()}
    values = values.fork(inputs | {"mix": mix[:, None], "seed": seed})

    order, leaves = walk([output]), {start: x for x, start in starts.items()}
    reached = downstream(order, leaves.__contains__)
    G = gradients(output, leaves, given("seed", output.rows, SINGLE))

    def gradient(x: Step, operand: int) -> Value:
        found = x.operation.gradient(x, G[x], operand)
        assert found is not None
        return values[found]

    uses, bias = [], 0.0
    for x in order:
        if x not in G:
            continue
        if isinstance(x.operation, Product) and x.operands[0] in leaves:
            leaf, W = x.operands
            uses.append(Use(leaves[leaf], values[G[x]], values[x], values[W]))
            continue
        for place, operand in enumerate(x.operands):
            if operand in leaves:
                uses.append(Use(leaves[operand], gradient(x, place), values[operand]))
            elif operand not in reached and isinstance(x.operation, Sum | Concat):
                bias += _dot_rows(gradient(x, place), values[operand]).sum()
    return Linear(step, sources[0], uses, float(bias))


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
    every = set(filter(is_origin, order))
    # One origin may be made from another, so the walk stops at each.
    above = walk([step], known=frozen | every)
    used = {step, *(operand for x in above for operand in x.operands)}
    order = [x for x in order if x in used]
    origins = [x for x in order if x in every]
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
