"""The rules that only move entries: views, copies, joins and assignments."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.operations.recorded import Rearrange
from gcntrace.algebra.steps import make
from gcntrace.algebra.storage import Array
from gcntrace.recording import tensors
from gcntrace.recording.lowering import Lowering, Proposal
from gcntrace.recording.rules import loops, products
from gcntrace.recording.tape import Kind, Op
from gcntrace.recording.tensors import Tensor, choose_rows, open_axis


def same(at: Lowering, op: Op) -> Iterator[Tensor]:
    """Yield a copy as its source, unless it was cut to whole numbers."""
    source, dtype = op.sources[0], op["dtype"]
    if dtype is None or dtype.is_floating_point or storage.is_whole(source.value):
        yield at.tensor(source)


def moved(at: Lowering, op: Op) -> Iterator[Tensor]:
    """Yield where each entry came from, by running the operation on the cells' positions."""
    import torch

    def move(positions: Array) -> Array:
        if op.name.endswith("view"):
            return tensors.compact(positions.reshape(op.shape))
        core = positions[tuple(slice(None if x else 1) for x in positions.strides)]
        given = torch.from_numpy(np.array(core)).expand(positions.shape)
        name = getattr(torch.ops.aten, op.name)  # which is not in place
        moved = op.run(lambda x: given if x is source else x.as_tensor().cpu(), name)
        return tensors.compact(moved.numpy())

    source, *indices = op.sources
    if source.kind is Kind.LIVE and all(x.kind is Kind.CONSTANT for x in indices):
        yield at.tensor(source).map(move)


def joined(at: Lowering, op: Op) -> Iterator[Proposal | Tensor]:
    dim = op["dim"] % len(op.shape)
    parts = [at.tensor(x) for x in op["tensors"] if 0 not in x.shape]
    if op.name == "stack":
        parts = [x.map(lambda array: np.expand_dims(array, dim)) for x in parts]
    rows = max((choose_rows(x) for x in parts), key=len)
    if not rows and dim == 0 and len(op.shape) == 2:  # single rows, one under another
        rows = (0,)
    if len(parts) == 1 and parts[0].step:
        yield parts[0]
    if dim in rows:
        yield from filled(at, op)
        return
    steps = [at.matrix(x, rows) for x in parts]
    # The parts may interleave, as when the halves of each head are joined.
    pieces = [tensors.unfold(op, step, rows, x.shape) for step, x in zip(steps, parts, strict=True)]
    columns, start = [], 0
    for piece, step in zip(pieces, steps, strict=True):
        first = tuple(slice(1 if d in rows else None) for d in range(len(op.shape)))
        columns.append(piece.arrays[1][first] + start)
        start += step.columns.size
    step = at.caption(products.side_by_side(steps), "K", "put side by side")
    places = tensors.positions(rows, op.shape), np.concatenate(columns, dim)
    yield Tensor(op, step, tuple(np.broadcast_to(x, op.shape) for x in places))


def filled(at: Lowering, op: Op) -> Iterator[Proposal]:
    """Yield a tensor whose entries come from several, by running it on their positions."""
    import torch

    parts = op["tensors"] or [op["self"], op["values"] or op["src"] or op["source"]]
    steps, places, start = [], {}, 0
    for part in dict.fromkeys(x for x in parts if x):
        tensor = at.tensor(part)
        rows = choose_rows(tensor)
        places[part] = torch.zeros(part.shape, dtype=torch.long)
        if 0 not in part.shape:
            steps.append(step := at.matrix(tensor, rows, broadcasts=0 in tensor.arrays[0].strides))
            i, j = tensors.unfold(part, step, rows, part.shape).arrays
            places[part] = torch.tensor(start + i * step.columns.size + j)
            start += step.rows.size * step.columns.size
    function = getattr(torch.ops.aten, op.name.replace("_index_put_impl", "index_put"))
    taken = op.run(lambda x: places[x] if x in places else x.as_tensor().cpu(), function).numpy()
    rows = (0,) if len(op.shape) == 1 else choose_rows(Tensor(op, None, (taken,)))
    taken = tensors.fold(taken, rows)
    width, first = taken.shape[1], taken[:, :1]
    if {x.columns.size for x in steps} == {width} and (taken == first + np.arange(width)).all():
        with suppress(ValueError):
            yield from loops.assembled(at, steps, first[:, 0] // width)
    axis, own = open_axis("row", len(taken)), [x.rows for x in steps]
    is_stacked = sum(x.size for x in own) == len(taken) and len({x.kind for x in own}) == 1
    if is_stacked and own[0].is_entities:
        axis = at.nodes if len(own) == len(taken) == at.nodes.size else tensors.joined(own)
    elif op["self"] and own[0].size == len(taken):
        axis = own[0]
    operation = Rearrange(taken, axis, open_axis("column", taken.shape[1]))
    yield Proposal(make(operation, *steps), rows, "R", "assign" if op["self"] else "stack")
