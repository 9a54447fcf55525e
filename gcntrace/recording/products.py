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
from gcntrace.recording import messages, tensors
from gcntrace.recording.lowering import Lowering, Proposal, number
from gcntrace.recording.tape import Kind, Op
from gcntrace.recording.tensors import Dims, Tensor, open_axis, others, size_of, unify

PRODUCTS = "mm", "bmm", "mv", "dot", "addmm", "baddbmm", "addmv", "_sparse_addmm"
PRODUCTS += ("_sparse_mm_reduce_impl",)  # type: ignore[assignment]
MOST_HEADS = 64


def product(at: Lowering, op: Op) -> Iterator[Proposal]:
    *added, a, b = op.sources
    sizes = a.shape[-2] if len(a.shape) > 1 else 1, b.shape[-1] if len(b.shape) > 1 else 1
    shape = (a.shape[0] if len(a.shape) == 3 else 1, *sizes)
    if op.place:
        return
    left, right = _stacked(at, a, *shape[:2], -1), _stacked(at, b, shape[0], -1, shape[2])
    if not added and any(x.row_dims == (0,) for x in (left, right)):
        yield _row_by_row(at, left, right)
    heads: Dims = (0,)
    if left.step and shape[0] == 1 and {1, 2} <= set(left.column_dims):
        # A Linear has seen the heads of each row as so many rows.
        size = left.step.rows.size
        ways = [left.reshape(-1, size, a.shape[1]), left.reshape(size, -1, a.shape[1])]
        left = min(ways, key=lambda x: len(x.row_dims))
        heads, shape = others((*left.row_dims, 2), left.shape)[:1], (*left.shape[:2], shape[2])
        right = right.broadcast((shape[heads[0]], *right.shape[1:]))
    if shape[heads[0]] > MOST_HEADS:
        return

    own = 1 - heads[0]
    is_turned = right.row_dims == (2,) if not left.step else left.row_dims == (2,)
    if left.step and right.step:
        is_turned = is_turned and right.step.is_relation and not left.step.is_relation
    parts, words = [], ("", "")
    for k, (A, B) in enumerate(zip(left.blocks(heads), right.blocks((0,)), strict=True)):
        step, *words = _multiply(
            at, op, *((B, (2,), A, (2,)) if is_turned else (A, (own,), B, (1,)))
        )
        parts.append(step)
        if shape[heads[0]] > 1:
            at.tell(step, words[0], f"{words[1]}, head {k + 1}")
    step, rows = side_by_side(parts), (2,) if is_turned else (own,)
    if len(parts) > 1:
        words = "K", "put the heads side by side"
    if op["alpha"] not in (None, 1):
        step = number(op["alpha"]) * step
    for c in added if op["beta"] != 0 else ():
        if c.kind is not Kind.CONSTANT or c.value.any():
            C = at.matrix(at.tensor(c).broadcast(op.shape).reshape(*shape), rows, broadcasts=True)
            step = step + (C if op["beta"] == 1 else number(op["beta"]) * C)
    yield Proposal(step, rows, *words, shape=None if shape == op.shape else shape)


def _row_by_row(at: Lowering, left: Tensor, right: Tensor) -> Proposal:
    """Return a product of two small matrices for each node or edge, as products of columns."""
    shape = *left.shape, right.shape[2]
    left = left.map(lambda x: x[..., None]).broadcast(shape)
    right = right.map(lambda x: x[:, None]).broadcast(shape)
    step = at.matrix(left, (0,), broadcasts=True) * at.matrix(right, (0,), broadcasts=True)
    step = _totals(step, left, (0,), (2,)) if shape[2] > 1 else step
    return Proposal(step, (0,), "T", "multiply within each row")


def _stacked(at: Lowering, op: Op, *shape: int) -> Tensor:
    """Return a factor as a stack of matrices. A sparse constant is never made dense."""
    if op.kind is Kind.CONSTANT and storage.is_sparse(op.value):
        return Tensor(op, None, (np.broadcast_to(0.0, (1, *op.shape)),))
    return at.tensor(op).reshape(*shape)


def _multiply(
    at: Lowering, op: Op, left: Tensor, left_rows: Dims, right: Tensor, right_rows: Dims
) -> tuple[Step, str, str]:
    if right.op.kind is Kind.CONSTANT and storage.is_sparse(m := right.op.value):
        B = at.fixed(right.op, m if right_rows == (1,) else m.T)
    else:
        B = at.matrix(right, right_rows)
    size = at.nodes.size
    if left.op.kind is Kind.CONSTANT:
        if not storage.is_sparse(m := left.op.value):
            m = left.arrays[0].reshape(left.shape[1:])
        m = storage.compact(m if left_rows == (1,) else m.T)
        if m.shape == (size, size):
            unify(B.rows, at.nodes)
        rows = at.nodes if m.shape[0] == size else open_axis("row", m.shape[0])
        if B.rows.is_nodes and m.shape[0] < size and storage.row_counts(m.T).max() == 1:
            rows = Axis("graph", m.shape[0])
        if op["reduce"] in ("max", "amax"):
            C = messages.mixer(at, storage.nonzero(m), rows, B.rows)
            return C.apply(NeighbourMax(), B), "S", "take the largest neighbour"
        if op["reduce"] == "mean":
            m = storage.multiply(m, 1 / np.maximum(storage.row_counts(m), 1)[:, None])
        if B.rows.is_entities:
            S = messages.mixed(at, m, rows, B)
            return S, "S", messages.describe(S, "sum", B)
        A = at.fixed(left.op, m)
    else:
        A = at.matrix(left, left_rows)
    unify(A.columns, B.rows)
    if A.columns.is_nodes and A.rows.size == size and left.row_dims != (2,):
        unify(A.rows, at.nodes)
    if A.is_relation:
        return A @ B, "S", messages.describe(A, "sum", B)
    return A @ B, "G", "multiply" if right.step else "mix features"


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
            at.tell(step, "T", title)
        targets = tensors.positions(tuple(map(rows.index, kept)), [shape[d] for d in rows]).ravel()
        size, is_pooled = size_of(kept, shape), step.rows.kind in ("node", "chosen node")
        axis = messages.destination(at, step, size, is_pooled=is_pooled or not kept)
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
            return reduce(lambda a, b: a.apply(Larger(), b), parts), "take the largest"
        if how == "amin":
            return -1 * reduce(
                lambda a, b: a.apply(Larger(), b), [-1 * x for x in parts]
            ), "take the least"
        total = reduce(add, parts)
    else:
        total = _totals(H, tensor, rows, within)
    where = (
        "each row"
        if width == 1
        else "each head"
        if within[-1] == len(tensor.shape) - 1
        else "the heads"
    )
    return (share * total, f"mean of {where}") if how == "mean" else (total, f"sum of {where}")


def _totals(H: Step, tensor: Tensor, rows: Dims, within: Dims) -> Step:
    columns = others(rows, tensor.shape)
    kept = tuple(k for k, d in enumerate(columns) if d not in within)
    groups = tensors.positions(kept, [tensor.shape[d] for d in columns]).ravel()
    if not groups.any():
        return H.apply(Total(1))
    axis = open_axis("column", int(groups.max()) + 1)
    return regroup(H, np.arange(len(groups)), groups, axis, "headsum")
