"""Seeing a matrix that was put together row by row, as in a loop over the nodes, as one M H."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.operations.arithmetic import Hadamard, Product, Sum
from gcntrace.algebra.operations.recorded import Gather, Recorded, Relabel
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array, Value
from gcntrace.recording.lowering import Lowering, Proposal
from gcntrace.recording.rules.messages import describe, is_constant, mixed
from gcntrace.recording.tape import Op
from gcntrace.recording.tensors import open_axis


def edited(at: Lowering, op: Op) -> Iterator[Proposal]:
    """Yield a matrix of which one row was written to, as by `out[v] += x[u]`."""
    before, written = op.sources
    rows = np.arange(op.shape[0])
    changed = (op.value != before.value).any(1) & (op.value == written.value).all(1)
    rows[changed] = len(rows)
    parts = at.matrix(at.tensor(before), (0,)), at.matrix(at.tensor(written).reshape(1, -1), (0,))
    yield from assembled(at, parts, rows)


def assembled(at: Lowering, parts: Sequence[Step], rows: Array) -> Iterator[Proposal]:
    """Yield these rows of the parts, counted through them all, if each is a sum of nodes' rows."""
    found = [_as_mixing(at, part) for part in parts]
    (H,) = {H for _, H in found if H}
    empty = np.zeros(0, int)
    blocks = [
        numbers
        if source
        else storage.from_entries(empty, empty, 1.0 * empty, (x.shape[0], H.shape[0]))
        for x, (numbers, source) in zip(parts, found, strict=True)
    ]
    numbers = storage.take(storage.side_by_side([x.T for x in blocks]).T, rows)
    axis = H.rows if len(rows) == H.rows.size else open_axis("row", len(rows))
    S = mixed(at, storage.compact(numbers), axis, H)
    at.assembled.add(S)
    yield Proposal(S, (0,), "S", describe(S, "sum", H), is_guess=True)


def _as_mixing(at: Lowering, step: Step) -> tuple[Value, Step | None]:
    """Return M and H such that the step is M H, with no H if it is 0. Else raise ValueError."""
    operation, operands = step.operation, step.operands
    if is_constant(at, step) and not storage.largest(at.compute(step)):
        return None, None
    if step.rows.is_nodes and step not in at.assembled:
        return storage.identity(step.rows.size), step
    if isinstance(operation, Relabel):
        return _as_mixing(at, operands[0])
    if isinstance(operation, Sum):
        (a, H), (b, other) = (_as_mixing(at, x) for x in operands)
        if not (H and other):
            return (a, H) if H or not other else (operation.sign * b, other)
        if H is other:
            return storage.add(a, b, operation.sign), H
    if type(operation) in (Product, Gather) and isinstance(operands[0].operation, Recorded):
        numbers, H = _as_mixing(at, operands[1])
        return H and storage.product(at.compute(operands[0]), numbers), H
    for scale, rest in [operands, operands[::-1]] * isinstance(operation, Hadamard):
        if is_constant(at, scale) and scale.columns.size == 1:
            numbers, H = _as_mixing(at, rest)
            return H and storage.multiply(numbers, at.compute(scale)), H
    raise ValueError("it is no sum of nodes' rows")
