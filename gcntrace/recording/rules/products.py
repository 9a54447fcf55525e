"""The rules for matrix products, and for sums and maxima along a dimension."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import add

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.operations.arithmetic import Concat, Total
from gcntrace.algebra.operations.edges import NeighbourMax
from gcntrace.algebra.operations.entrywise import Larger
from gcntrace.algebra.operations.recorded import Function, regroup
from gcntrace.algebra.steps import Step, constant
from gcntrace.algebra.storage import Value
from gcntrace.recording import tensors
from gcntrace.recording.lowering import Lowering, Proposal
from gcntrace.recording.matrices import number
from gcntrace.recording.rules import messages
from gcntrace.recording.tape import Kind, Op
from gcntrace.recording.tensors import Dims, Tensor, open_axis, others, size_of, unify

PRODUCTS = {"mm", "bmm", "mv", "dot", "addmm", "baddbmm", "addmv"}
PRODUCTS |= {"_sparse_addmm", "_sparse_mm_reduce_impl"}
MOST_HEADS = 64


def product(at: Lowering, op: Op) -> Iterator[Proposal]:
    """Yield alpha × A B + beta × C, with a product for each head."""
    *added, a, b = op.sources
    batches, height = (1, 1, *a.shape[:-1])[-2:]
    width = b.shape[-1] if len(b.shape) > 1 else 1
    left, right = _stacked(at, a, batches, height, -1), _stacked(at, b, batches, -1, width)
    if not added and (0,) in (left.row_dims, right.row_dims):
        yield _row_by_row(at, left, right)
    heads, own = 0, 1
    if left.step and batches == 1 and {1, 2} <= set(left.column_dims):
        # A Linear has seen the heads of each row as so many rows.
        size = left.step.rows.size
        ways = [left.reshape(-1, size, a.shape[1]), left.reshape(size, -1, a.shape[1])]
        left = min(ways, key=lambda x: len(x.row_dims))
        heads, own = (0, 1) if left is ways[0] else (1, 0)
        right = right.broadcast((left.shape[heads], *right.shape[1:]))
    if op.place or left.shape[heads] > MOST_HEADS:
        return

    is_transposed = _is_transposed(left, right)
    products = [
        _multiply(at, op, B, (2,), A, (2,))
        if is_transposed
        else _multiply(at, op, A, (own,), B, (1,))
        for A, B in zip(left.blocks((heads,)), right.blocks((0,)), strict=True)
    ]
    step, letter, title = products[0]
    if len(products) > 1:
        noun = "head" if step.rows.is_entities and left.op.kind is Kind.LIVE else "part"
        parts = [
            at.caption(x[0], letter, f"{title}, {noun} {k}") for k, x in enumerate(products, 1)
        ]
        step, letter, title = side_by_side(parts), "K", f"put the {noun}s side by side"

    shape, rows = (*left.shape[:2], width), (2 if is_transposed else own,)
    step = step if op["alpha"] in (None, 1) else number(op["alpha"]) * step
    for c in added if op["beta"] != 0 else ():
        if c.kind is not Kind.CONSTANT or c.value.any():
            C = at.matrix(at.tensor(c).broadcast(op.shape).reshape(*shape), rows, broadcasts=True)
            step = step + (C if op["beta"] == 1 else number(op["beta"]) * C)
    yield Proposal(step, rows, letter, title, shape)


def _is_transposed(left: Tensor, right: Tensor) -> bool:
    """Return whether the model has computed the transpose of M H or of H W."""
    if not left.step:
        return right.row_dims == (2,)
    is_mixing = not right.step or (right.step.is_relation and not left.step.is_relation)
    return left.row_dims == (2,) and is_mixing


def _row_by_row(at: Lowering, left: Tensor, right: Tensor) -> Proposal:
    """Return a product of two small matrices for each node or edge, as products of columns."""
    shape = *left.shape, right.shape[2]
    left = left.map(lambda x: x[..., None]).broadcast(shape)
    right = right.map(lambda x: x[:, None]).broadcast(shape)
    A, B = (at.matrix(x, (0,), broadcasts=True) for x in (left, right))
    unify(A.rows, B.rows)
    step = _totals(A * B, left, (0,), (2,)) if shape[2] > 1 else A * B
    return Proposal(step, (0,), "T", "multiply within each row")


def _stacked(at: Lowering, op: Op, *shape: int) -> Tensor:
    """Return a factor as a stack of matrices. A sparse constant is never made dense."""
    if op.kind is Kind.CONSTANT and storage.is_sparse(op.value):
        return Tensor(op, None, (np.broadcast_to(0.0, (1, *op.shape)),))
    return at.tensor(op).reshape(*shape)


def _multiply(
    at: Lowering, op: Op, left: Tensor, left_rows: Dims, right: Tensor, right_rows: Dims
) -> tuple[Step, str, str]:
    if right.op.kind is Kind.CONSTANT:
        B = at.fixed(right.op, _numbers(right, right_rows))
    else:
        B = at.matrix(right, right_rows)
    size = at.nodes.size
    if left.op.kind is Kind.CONSTANT:
        numbers = _numbers(left, left_rows)
        if numbers.shape == (size, size):
            unify(B.rows, at.nodes)
        if B.rows.is_entities:
            S = _mix(at, numbers, B, how=op["reduce"])
            return S, "S", messages.describe(S, op["reduce"], B)
        A = at.fixed(left.op, numbers)
    else:
        A = at.matrix(left, left_rows)
    unify(A.columns, B.rows)
    if A.columns.is_nodes and A.rows.size == size and left.row_dims != (2,):
        unify(A.rows, at.nodes)
    if A.is_relation:
        return A @ B, "S", messages.describe(A, "sum", B)
    return A @ B, "G", "multiply" if right.step else "mix features"


def _numbers(constant: Tensor, rows: Dims) -> Value:
    m = constant.op.value
    m = m if storage.is_sparse(m) else constant.arrays[0].reshape(constant.shape[1:])
    return storage.compact(m if rows == (1,) else m.T)


def _mix(at: Lowering, numbers: Value, H: Step, how: str | None) -> Step:
    """Return M H for a constant M. One that has each node in a single row pools them."""
    height = numbers.shape[0]
    rows = at.nodes if height == at.nodes.size else open_axis("row", height)
    if H.rows.is_nodes and height < H.rows.size and storage.row_counts(numbers.T).max() == 1:
        rows = Axis("graph", height)
    if how in ("max", "amax"):
        return messages.mixer(at, storage.nonzero(numbers), rows, H.rows).apply(NeighbourMax(), H)
    if how == "mean":
        numbers = storage.multiply(numbers, 1 / np.maximum(storage.row_counts(numbers), 1)[:, None])
    return messages.mixed(at, numbers, rows, H)


def side_by_side(parts: list[Step]) -> Step:
    unify(*(x.rows for x in parts))
    columns = open_axis("column", sum(x.columns.size for x in parts))
    return parts[0].apply(Concat(columns), *parts[1:]) if len(parts) > 1 else parts[0]


def reduction(at: Lowering, op: Op) -> Iterator[Proposal]:
    """Yield a sum, a mean, a maximum or a length: first along the columns, then over the rows."""
    tensor = at.tensor(op["self"])
    shape, how = tensor.shape, {"max": "amax", "min": "amin"}.get(op.name, op.name)
    given = range(len(shape)) if op["dim"] in (None, []) else np.atleast_1d(op["dim"]).tolist()
    dims, rows = {d % len(shape) for d in given}, tensors.choose_rows(tensor)
    within = tuple(d for d in others(rows, shape) if d in dims and shape[d] > 1)
    across, kept = (tuple(d for d in rows if (d in dims) is x) for x in (True, False))
    if op.place or op["other"] or (how == "linalg_vector_norm" and (across or op["ord"] != 2)):
        return
    step, title = _along_columns(at, tensor, rows, within, how)
    if across:
        if within:
            at.caption(step, "T", title)
        targets = tensors.positions(tuple(map(rows.index, kept)), [shape[d] for d in rows]).ravel()
        size = size_of(kept, shape)
        axis = messages.destination(at, step, targets, size, how) if kept else Axis("graph", 1)
        pooled = messages.Messages(at, targets, axis).combined(step, how)
        step, title = pooled, messages.describe(pooled, how, step)
    with_ones = tuple(1 if d in dims else size for d, size in enumerate(shape))
    letter = "S" if across else "T" if within else ""
    yield Proposal(step, kept, letter, title, with_ones, is_guess=bool(across))


def _along_columns(
    at: Lowering, tensor: Tensor, rows: Dims, within: Dims, how: str
) -> tuple[Step, str]:
    H, count = at.matrix(tensor, rows), size_of(within, tensor.shape)
    width, share = H.columns.size // count, constant(1 / count, f"1/{count}")
    if how == "linalg_vector_norm":
        squares = _totals(H * H, tensor, rows, within)
        return squares.apply(Function("√", np.sqrt)), "length"
    if not within:
        return H, ""
    if how in ("amax", "amin") or (isinstance(H.operation, Concat) and width > 1):
        if count > MOST_HEADS:
            raise ValueError("too many columns to compare one by one")
        parts = [at.matrix(x, rows) for x in tensor.blocks(within)]
        if how == "amax":
            return reduce(_larger, parts), "take the largest"
        if how == "amin":
            return -1 * reduce(_larger, [-1 * x for x in parts]), "take the least"
        total = reduce(add, parts)
    else:
        total = _totals(H, tensor, rows, within)
    where = "each head" if within[-1] == len(tensor.shape) - 1 else "the parts"
    return (
        share * total if how == "mean" else total,
        f"{how} of {where if width > 1 else 'each row'}",
    )


def _larger(A: Step, B: Step) -> Step:
    return A.apply(Larger(), B)


def _totals(H: Step, tensor: Tensor, rows: Dims, within: Dims) -> Step:
    columns = others(rows, tensor.shape)
    kept = tuple(k for k, d in enumerate(columns) if d not in within)
    groups = tensors.positions(kept, [tensor.shape[d] for d in columns]).ravel()
    if not groups.any():
        return H.apply(Total(1))
    axis = open_axis("column", int(groups.max()) + 1)
    return regroup(H, np.arange(len(groups)), groups, axis, "headsum")
