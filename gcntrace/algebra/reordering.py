"""Rewrites that give a formula's numbers for less work. The maths stays the same."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.evaluation import Values, changes_with
from gcntrace.algebra.operations.arithmetic import Input, Product, Transpose
from gcntrace.algebra.operations.learning import Combination
from gcntrace.algebra.steps import Step, make, rewrite, walk
from gcntrace.algebra.storage import Array, Value

MOST_ROWS = 0.75  # past this share of the nodes, picking rows costs more than it saves


def weights_first(output: Step, *, always: bool = False) -> Step:
    """Turn (ÂH)W into Â(HW) wherever W makes H narrower, however many times Â was applied."""

    def change(step: Step) -> Step:
        if not isinstance(step.operation, Product):
            return step
        left, right = step.operands
        flipped = isinstance(right.operation, Transpose) and step.columns.is_nodes
        H, W = (right.T, left.T) if flipped else (left, right)  # W Sᵀ is (S Wᵀ)ᵀ
        if not _mixed(H) or W.rows.is_nodes or not (always or W.shape[1] < W.shape[0]):
            return step
        result = _times_early(H, W)
        result = make(Transpose(), result) if flipped else result
        return result.named(step.key, step.symbol, step.title)

    return rewrite([output], change)[output]


def _mixed(step: Step) -> tuple[Step, ...]:
    """The operands whose rows this step mixes, if it treats every column alike."""
    if isinstance(step.operation, Product):
        return step.operands[1:] if step.operands[1].rows.is_nodes else ()
    return step.operands[1:] if isinstance(step.operation, Combination) else ()


def _times_early(H: Step, W: Step) -> Step:
    """H W, with W applied before any mixing."""
    chain, pending = set(), [H]
    while pending:
        if (step := pending.pop()) not in chain:
            chain.add(step)
            pending += _mixed(step)
    new: dict[Step, Step] = {}
    for step in filter(chain.__contains__, walk([H])):
        mixed = [new[operand] for operand in _mixed(step)]
        new[step] = make(step.operation, step.operands[0], *mixed) if mixed else step @ W
    return new[H]


def only_rows(
    output: Step, rows: Array, values: Values, changing: Collection[str]
) -> tuple[Step, Values]:
    """A formula for these rows of the output, which touches only their receptive field."""
    order = walk([output])
    live = changes_with(order, changing)
    size = output.rows.size
    wanted: dict[Step, list[Array | None]] = {output: [rows]}
    kept: dict[Step, Array | None] = {}  # the rows that each step computes; None for all
    asked: dict[Step, list[Array | None]] = {}  # the rows that it needs of each operand
    pieces: dict[str, Value] = {}
    axes: dict[int, Axis] = {}

    def axis(positions: Array | None) -> Axis:
        if positions is None:
            return output.rows
        return axes.setdefault(id(positions), Axis("node", len(positions)))

    def piece(value: Value, rows: Axis, columns: Axis) -> Step:
        name = f"piece {len(pieces)}"
        pieces[name] = value
        return make(Input(name, rows, columns))

    def spreads(step: Step) -> bool:
        is_product = isinstance(step.operation, Product)
        return is_product and step.operands[0] not in live and step.operands[1].rows.is_nodes

    for step in reversed(order):
        if step not in live:
            continue
        first, *others = wanted[step]
        splits = step.operation.rowwise or isinstance(step.operation, Product)
        mine = kept[step] = first if splits and all(other is first for other in others) else None
        if mine is not None and spreads(step):
            field = storage.used_columns(storage.take(values[step.operands[0]], mine))
            asked[step] = [None, field if len(field) < MOST_ROWS * size else None]
        elif isinstance(step.operation, Product):
            asked[step] = [mine, None]
        else:
            asked[step] = [None if x.rows is SINGLE else mine for x in step.operands]
        for operand, part in zip(step.operands, asked[step], strict=True):
            wanted.setdefault(operand, []).append(part)

    new: dict[Step, Step] = {}
    cut: dict[tuple[Step, int], Step] = {}

    def fetch(step: Step, part: Array | None) -> Step:
        if part is None or kept.get(step) is part:
            return new.get(step, step)
        if step in live:
            count = len(part)
            picker = storage.from_entries(np.arange(count), part, np.ones(count), (count, size))
            return piece(picker, axis(part), output.rows) @ new[step]
        if (step, id(part)) not in cut:  # one copy, so a mask shares its matrix's indices
            cut[step, id(part)] = piece(storage.take(values[step], part), axis(part), step.columns)
        return cut[step, id(part)]

    for step in filter(live.__contains__, order):
        operands = [fetch(*pair) for pair in zip(step.operands, asked[step], strict=True)]
        if kept[step] is not None and spreads(step):
            block = storage.take(values[step.operands[0]], kept[step], asked[step][1])
            operands[0] = piece(block, axis(kept[step]), axis(asked[step][1]))
        height = step.rows if kept[step] is None else axis(kept[step])
        same = tuple(operands) == step.operands
        new[step] = step if same else replace(step, operands=tuple(operands), rows=height)
    return fetch(output, rows), values.fork(pieces)
