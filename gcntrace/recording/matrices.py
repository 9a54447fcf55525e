"""Making the step that a tensor stands for: a part of another step, a weight or a constant."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.operations import Constant
from gcntrace.algebra.operations.arithmetic import Columns, Concat, Hadamard, Transpose
from gcntrace.algebra.operations.recorded import (
    Pairs,
    Rearrange,
    Recorded,
    Regroup,
    Relabel,
    gather,
    regroup,
    spread,
)
from gcntrace.algebra.steps import Step, constant, given, make
from gcntrace.algebra.storage import Array, Value
from gcntrace.recording import tensors
from gcntrace.recording.tape import MOVES, SAME, Kind, Op
from gcntrace.recording.tensors import Dims, EdgeAxis, Tensor, fold, open_axis, part_of, settled

_MOST_COMPARED = 8  # earlier constants that a new one may equal


class Caption(NamedTuple):
    """What to say of a step. With no letter it is written inside the steps that use it."""

    op: Op
    letter: str = ""
    title: str = ""


class Matrices:
    def __init__(self, nodes: Axis, op: Op) -> None:
        self.nodes, self.op = nodes, op  # the operation that is being lowered
        self.inputs: dict[str, Value] = {}
        self.captions: dict[Step, Caption] = {}  # in the order of the run
        self.tensors: dict[Op, Tensor] = {}
        self._constants: dict[tuple[object, ...], list[tuple[Step, Value]]] = defaultdict(list)
        self._weights: dict[str, Step] = {}
        self._columns: dict[tuple[Step, int, int], Step] = {}

    def caption(self, step: Step, letter: str, title: str) -> Step:
        self.captions.setdefault(step, Caption(self.op, letter, title))
        return step

    def tensor(self, op: Op) -> Tensor:
        if op.kind is Kind.LIVE:
            return self.tensors[op]
        return Tensor(op, None, (storage.dense(op.value),))

    def matrix_of(self, op: Op) -> Step:
        tensor = self.tensor(op)
        return self.matrix(tensor, tensors.choose_rows(tensor))

    def matrix(self, tensor: Tensor, rows: Dims, *, broadcasts: bool = False) -> Step:
        """Return the step that a tensor folds into. It `broadcasts` a side that only repeats."""
        folded = [fold(x, rows) for x in tensor.arrays]
        sides = rows, tensors.others(rows, tensor.shape)
        whole = [tensors.size_of(dims, tensor.shape) for dims in sides]
        shape = np.broadcast_shapes(*(x.shape for x in folded)) if broadcasts else whole
        if not tensor.step:
            return self.fixed(tensor.op, np.broadcast_to(folded[0], shape))
        step = self._cut(tensor.step, *(np.broadcast_to(x, shape) for x in folded))
        own = [step.rows, step.columns]
        axes = [SINGLE if x.size < size else x for x, size in zip(own, whole, strict=True)]
        return step if axes == own else step.apply(Relabel(*axes))

    def _cut(self, step: Step, rows: Array, columns: Array) -> Step:
        """Return the matrix whose cells lie in these rows and columns of a step."""
        by_row, by_column = (set(tensors.varying(tensors.compact(x))) for x in (rows, columns))
        if by_row <= {0} and by_column <= {1}:
            return self._rows(self.columns(step, columns[0]), rows[:, 0])
        if by_row <= {1} and by_column <= {0}:
            return transpose(self._rows(self.columns(step, columns[:, 0]), rows[0]))
        edges = settled(step.rows)
        if isinstance(edges, EdgeAxis) and not by_column and rows.size == edges.size:
            pairs = make(Pairs(edges.targets, edges.sources, edges.nodes, edges.nodes))
            if np.array_equal((edges.targets[rows], edges.sources[rows]), np.indices(pairs.shape)):
                return self.caption(
                    spread(step, int(columns[0, 0]), pairs), "R", "the pairs as a matrix"
                )
        axes = open_axis("row", len(rows)), open_axis("column", rows.shape[1])
        moved = step.apply(Rearrange(rows * step.columns.size + columns, *axes))
        return self.caption(moved, "R", "rearrange")

    def _rows(self, step: Step, index: Array) -> Step:
        if np.array_equal(index, np.arange(step.rows.size)):
            return step
        size = step.rows.size
        if step.rows.is_nodes and len(index) == size * size > 1:  # it was broadcast to all pairs
            targets, sources = np.divmod(np.arange(size * size), size)
            for name, ends in ("source", sources), ("target", targets):
                if np.array_equal(index, ends):
                    return gather(step, index, EdgeAxis(sources, targets, self.nodes), name)
        return gather(step, index, part_of(step.rows, index))

    def columns(self, step: Step, index: Array) -> Step:
        """Return some columns of a step. If it is made of heads, they may be one of those."""
        start, operation = int(index[0]), step.operation
        if np.array_equal(index, np.arange(step.columns.size)):
            return step
        if isinstance(operation, Regroup) and len(operation.sources) == step.columns.size:
            return self.columns(step.operands[0], operation.sources[index])
        if not np.array_equal(index, np.arange(start, start + len(index))):
            name = "repeat" if len(np.unique(index)) < len(index) else "columns"
            axis = open_axis("column", len(index))
            return regroup(step, index, np.arange(len(index)), axis, name)
        if isinstance(operation, Hadamard) and step.operands[0].is_number:
            return step.operands[0] * self.columns(step.operands[1], index)
        before = 0
        for part in step.operands if isinstance(operation, Concat) else ():
            if before <= start and start + len(index) <= before + part.columns.size:
                return self.columns(part, index - before)
            before += part.columns.size
        columns = step.apply(Columns(start, part_of(step.columns, index)))
        return self._columns.setdefault((step, start, len(index)), columns)

    def fixed(self, op: Op, numbers: Value) -> Step:
        """Return a weight or a constant as a step. One that is used again is the same step."""
        root = op
        while root.sources and (root.name in MOVES or root.name in SAME):
            root = root.sources[0]
        if root.kind is Kind.CONSTANT and numbers.shape == (1, 1):
            return number(numbers[0, 0])
        numbers = storage.cast(numbers, float)
        is_named = root.name and not (root.function or root.sources or storage.is_sparse(numbers))
        if root.kind is Kind.CONSTANT and not (is_named and numbers.size == np.prod(root.shape)):
            axes = open_axis("row", numbers.shape[0]), open_axis("column", numbers.shape[1])
            title = "random numbers" if _is_random(op) else "a constant"
            return self.constant(numbers, *axes, Caption(self.op, "C", title))
        whole = root.value
        if whole.ndim == 2 and not _is_same(whole, numbers) and _is_same(whole.T, numbers):
            return transpose(self.fixed(root, whole))
        return self._weight(root, np.array(storage.dense(numbers)))

    def _weight(self, root: Op, numbers: Array) -> Step:
        name = re.sub(r"[^\w.]", "_", root.name)
        is_whole, count = numbers.size == np.prod(root.shape), 0
        while True:
            key = f"weight {name}" + ("" if is_whole and not count else f".part{count + 1}")
            if key not in self.inputs:
                break
            if _is_same(self.inputs[key], numbers):
                return self._weights[key]
            count += 1
        self.inputs[key] = numbers
        axes = open_axis("row", len(numbers)), open_axis("column", numbers.shape[1])
        role = Role.WEIGHT if root.kind is Kind.WEIGHT else Role.STORED
        step = self._weights[key] = given(key, *axes, role=role)
        self.captions[step] = Caption(self.op, "W", root.name)
        return step

    def constant(self, numbers: Value, rows: Axis, columns: Axis, caption: Caption) -> Step:
        """Return numbers that the model took from the graph, or from nowhere."""
        alike = self._constants[caption.letter, numbers.shape, rows.kind, columns.kind]
        for step, known in alike[-_MOST_COMPARED:]:
            if _is_same(known, numbers):
                return step
        numbers = numbers if storage.is_sparse(numbers) else numbers.copy()
        alike.append((step := make(Recorded(numbers, rows, columns)), numbers))
        self.captions[step] = caption
        return step


def number(value: float) -> Step:
    return constant(float(value), f"{float(value):.6g}")


def is_number(step: Step) -> bool:
    return isinstance(step.operation, Constant)


def transpose(step: Step) -> Step:
    """Return the transpose. `Step.T` would open a product that has no name yet."""
    return step.operands[0] if isinstance(step.operation, Transpose) else step.apply(Transpose())


def _is_random(op: Op) -> bool:
    pending, seen = [op], set()
    while pending:
        if (op := pending.pop()).has_tag("nondeterministic_seeded"):
            return True
        seen.add(op)
        pending += [x for x in op.sources if x.kind is Kind.CONSTANT and x not in seen]
    return False


def _is_same(a: Value, b: Value) -> bool:
    if a.shape != b.shape or storage.is_sparse(a) != storage.is_sparse(b):
        return False
    if storage.is_sparse(a):
        return bool(a.nnz == b.nnz and a.data.sum() == b.data.sum() and not (a != b).nnz)
    return np.array_equal(a, b, equal_nan=True)
