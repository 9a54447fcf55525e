"""From a recording to steps. A rule only proposes a step, which is kept if it gives the numbers.

Where none does, the step is the operation's name and its recorded value. So a wrong rule costs
detail, and never a number.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations import Constant
from gcntrace.algebra.operations.arithmetic import Columns, Concat, Hadamard, Transpose
from gcntrace.algebra.operations.recorded import (
    Rearrange,
    Recorded,
    Regroup,
    Relabel,
    gather,
    regroup,
)
from gcntrace.algebra.steps import Step, constant, given, make, walk
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import by
from gcntrace.graph.graph import Graph
from gcntrace.recording import tensors
from gcntrace.recording.running import Recording
from gcntrace.recording.tape import MOVES, SAME, Kind, Op
from gcntrace.recording.tensors import Dims, EdgeAxis, Tensor, fold, open_axis, part_of

MASKED = 1e8  # a number as large as this only stands for an infinity
_MOST_CHECKED = 2**18  # numbers in a table of edges; a larger one is checked where it is summed
_MOST_COMPARED = 8  # earlier constants that a new one may equal
_UNKNOWN = {"edit": "changed in place", "outside": "computed outside PyTorch"}


class Told(NamedTuple):
    """What to say of a step. With no letter it is written inside the steps that use it."""

    op: Op
    letter: str = ""
    title: str = ""


class Proposal(NamedTuple):
    step: Step
    rows: Dims  # of the tensor
    letter: str = ""
    title: str = ""
    shape: tuple[int, ...] | None = None  # in which the tensor has those rows, if not its own
    is_guess: bool = False


Rule = Callable[["Lowering", Op], Iterable[Proposal | Tensor]]


class Lowering:
    def __init__(self, recording: Recording, graph: Graph, rules: Callable[[Op], Rule]) -> None:
        self.recording, self.nodes = recording, graph.node_axis
        self.inputs: dict[str, Value] = {}
        self.told: dict[Step, Told] = {}  # in the order of the run
        self.results: dict[Step, tuple[Op, Proposal]] = {}  # of the operations
        self.rescalers: dict[Step, Callable[[Array], Step]] = {}  # M H, with the rows of M scaled
        self._tensors: dict[Op, Tensor] = {}
        self._constants: dict[tuple[object, ...], list[tuple[Step, Value]]] = defaultdict(list)
        self._shared: dict[tuple[object, ...], Step] = {}
        self.ops = needed_for(recording.output, recording.ops)
        self.op = recording.output  # the one that is being lowered

        self.features = self._start(graph)
        for op in self.ops:
            if op.kind is Kind.LIVE and op not in self._tensors:
                self.op = op
                self._tensors[op] = self._lower(rules(op))
        output = self.tensor(recording.output)
        self.output = self.matrix(
            output, (0,) if len(output.shape) == 2 else tensors.choose_rows(output)
        )

    def _start(self, graph: Graph) -> Step | None:
        for op in (x for x in self.recording.features[::-1] if x in self.ops):
            rows = (op.shape.index(self.nodes.size),)
            X = self.inputs["X"] = storage.compact(_folded(op.value, rows))
            is_graphs = X.shape == graph.features.shape
            names = graph.feature_names if is_graphs else [f"f{k}" for k in range(X.shape[1])]
            step = given("X", self.nodes, Axis("feature", names))
            step = step.named("H0", "H⁽⁰⁾", "Features", role=Role.FEATURES)
            self._tensors[op] = self._keep(op, Proposal(step, rows))
            return step
        return None

    def _lower(self, rule: Rule) -> Tensor:
        op = self.op
        with suppress(Exception):  # a rule may fail in any way on a use that it did not foresee
            for found in rule(self, op) if 0 not in op.shape else ():
                if isinstance(found, Tensor):
                    return found._replace(op=op)
                is_large = found.step.rows.kind == "edge" and np.prod(op.shape) > _MOST_CHECKED
                if (is_large and not found.is_guess) or self._gives(found, op):
                    return self._keep(op, found)
        return self._keep(op, self._unknown(op))

    def _keep(self, op: Op, found: Proposal) -> Tensor:
        if found.step not in self.results:
            self.results[found.step] = op, found
            if found.letter or found.step not in self.told:
                self.told.pop(found.step, None)
                self.tell(found.step, found.letter, found.title)
        tensor = tensors.unfold(op, found.step, found.rows, found.shape or op.shape)
        return tensor.reshape(*op.shape) if found.shape else tensor

    def _gives(self, found: Proposal, op: Op) -> bool:
        theirs = _folded(op.value, found.rows, found.shape)
        # What is left of a subtraction has the rounding of what was subtracted.
        scale = max(_magnitude(x.value) for x in op.sources) if op.name in ("add", "sub") else 0
        return self.is_close(self.compute(found.step), theirs, scale)

    def _unknown(self, op: Op) -> Proposal:
        sources = [x for x in op.sources if x.kind is not Kind.CONSTANT and 0 not in x.shape]
        operands = list(dict.fromkeys(map(self.matrix_of, sources)))
        rows = tensors.choose_rows(Tensor(op, None, (np.broadcast_to(0, op.shape),)))
        axis = open_axis("row", tensors.size_of(rows, op.shape))
        for tensor in map(self.tensor, sources):
            dims = tensor.row_dims
            fits = dims and all(op.shape[d : d + 1] == tensor.shape[d : d + 1] for d in dims)
            if tensor.step and fits and op["dim"] not in (dims[0], dims[0] - len(tensor.shape)):
                rows, axis = dims, self.matrix(tensor, dims).rows
                break
        numbers = storage.cast(_folded(op.value, rows), float)
        name = re.sub(r"[\W_]", "", op.name) or "constant"
        operation = Recorded(numbers, axis, open_axis("column", numbers.shape[1]), name)
        what = _UNKNOWN.get(op.name) or f"unknown operation {op.name.strip('_')}"
        title = f"{what}, {by(op.shape) or 'one number'}, as recorded"
        return Proposal(make(operation, *operands), rows, "U", title)

    # The recorded numbers

    def recorded(self, step: Step) -> Value:
        """Return what the model itself computed for this step, if it did, and else compute it."""
        if step.is_given or step not in self.results:
            return self.compute(step)
        op, found = self.results[step]
        numbers = _folded(op.value, found.rows, found.shape)
        if numbers.shape != step.shape:  # the tensor repeats a single row or column
            numbers = numbers[: step.rows.size, : step.columns.size]
        return storage.cast(numbers, float)

    def compute(self, step: Step, values: Values | None = None) -> Value:
        """Return a step's value from the model's own numbers for the steps before it."""
        values = (values or Values({})).fork(self.inputs)
        for operand in {x for one in walk([step], known=self.results) for x in one.operands}:
            if operand in self.results:
                values.assume(operand, self.recorded(operand))
        return values[step]

    def gives(self, ours: Step, theirs: Step, values: Values) -> bool:
        is_alike = ours.shape == theirs.shape
        return is_alike and self.is_close(self.compute(ours, values), self.recorded(theirs))

    def find(self, ours: Value, after: Step | None = None) -> Step | None:
        """Return the first of the model's results that has these numbers."""
        steps, largest = list(self.results), storage.largest(ours)
        for step in steps[steps.index(after) + 1 if after in self.results else 0 :]:
            if step.shape == ours.shape and not step.is_given and step.rows.kind != "edge":
                op, found = self.results[step]
                theirs = _folded(op.value, found.rows, found.shape)
                first_rows = storage.take(ours, [0]), storage.take(theirs, [0])
                if self.is_close(*first_rows, largest) and self.is_close(ours, theirs):
                    return step
        return None

    def is_close(self, ours: Value, theirs: Value, scale: float = 0.0) -> bool:
        """Return whether they differ only by the model's rounding. A NaN must be on both sides."""
        if np.broadcast_shapes(ours.shape, theirs.shape) != theirs.shape:
            return False
        tolerance = self.recording.tolerance
        noise = tolerance * max(scale, _magnitude(theirs))
        with np.errstate(all="ignore"):
            if storage.largest_gap(ours, theirs) <= noise:
                return True
            if storage.largest(theirs) < MASKED:
                return False
            return np.allclose(*map(storage.dense, (ours, theirs)), tolerance, noise, True)

    # For the rules

    def tell(self, step: Step, letter: str, title: str) -> Step:
        self.told.setdefault(step, Told(self.op, letter, title))
        return step

    def tensor(self, op: Op) -> Tensor:
        if op.kind is Kind.LIVE:
            return self._tensors[op]
        return Tensor(op, None, (storage.dense(op.value),))

    def matrix_of(self, op: Op) -> Step:
        tensor = self.tensor(op)
        return self.matrix(tensor, tensors.choose_rows(tensor))

    def matrix(self, tensor: Tensor, rows: Dims, *, broadcasts: bool = False) -> Step:
        """Return the step that a tensor folds into. It `broadcasts` a side that only repeats."""
        folded = [fold(x, rows) for x in tensor.arrays]
        whole = [
            tensors.size_of(x, tensor.shape) for x in (rows, tensors.others(rows, tensor.shape))
        ]
        shape = np.broadcast_shapes(*(x.shape for x in folded)) if broadcasts else whole
        if not tensor.step:
            return self.fixed(tensor.op, np.broadcast_to(folded[0], shape))
        step = self._cut(tensor.step, *(np.broadcast_to(x, shape) for x in folded))
        sides = zip((step.rows, step.columns), whole, strict=True)
        axes = [SINGLE if axis.size < size else axis for axis, size in sides]
        return step if axes == [step.rows, step.columns] else step.apply(Relabel(*axes))

    def _cut(self, step: Step, rows: Array, columns: Array) -> Step:
        """Return the matrix whose cells lie in these rows and columns of a step."""
        by_row, by_column = (set(tensors.varying(tensors.compact(x))) for x in (rows, columns))
        if by_row <= {0} and by_column <= {1}:
            return self._rows(self.columns(step, columns[0]), rows[:, 0])
        if by_row <= {1} and by_column <= {0}:
            return turned(self._rows(self.columns(step, columns[:, 0]), rows[0]))
        axes = open_axis("row", len(rows)), open_axis("column", rows.shape[1])
        moved = step.apply(Rearrange(rows * step.columns.size + columns, *axes))
        return self.tell(moved, "R", "rearrange")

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
        if isinstance(operation, Regroup) and operation.name != "headsum":
            if not np.array_equal(index, np.arange(step.columns.size)):
                return self.columns(step.operands[0], operation.sources[index])
        if not np.array_equal(index, np.arange(start, start + len(index))):
            name = "repeat" if len(np.unique(index)) < len(index) else "columns"
            return regroup(
                step, index, np.arange(len(index)), open_axis("column", len(index)), name
            )
        if len(index) == step.columns.size:
            return step
        if isinstance(operation, Hadamard) and step.operands[0].is_number:
            return step.operands[0] * self.columns(step.operands[1], index)
        before = 0
        for part in step.operands if isinstance(operation, Concat) else ():
            if before <= start and start + len(index) <= before + part.columns.size:
                return self.columns(part, index - before)
            before += part.columns.size
        columns = step.apply(Columns(start, part_of(step.columns, index)))
        return self._shared.setdefault((step, start, len(index)), columns)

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
            title = "random numbers" if is_random(op) else "a constant"
            return self.constant(numbers, *axes, Told(self.op, "C", title))
        whole = root.value
        if whole.ndim == 2 and not _is_same(whole, numbers) and _is_same(whole.T, numbers):
            return turned(self.fixed(root, whole))
        return self._weight(root, np.array(storage.dense(numbers)))

    def _weight(self, root: Op, numbers: Array) -> Step:
        name = re.sub(r"[^\w.]", "_", root.name)
        is_whole, count = numbers.size == np.prod(root.shape), 0
        while True:
            key = f"weight {name}" + ("" if is_whole and not count else f".part{count + 1}")
            if key not in self.inputs:
                break
            if _is_same(self.inputs[key], numbers):
                return self._shared[key,]
            count += 1
        self.inputs[key] = numbers
        axes = open_axis("row", len(numbers)), open_axis("column", numbers.shape[1])
        role = Role.WEIGHT if root.kind is Kind.WEIGHT else Role.STORED
        step = self._shared[key,] = given(key, *axes, role=role)
        self.told[step] = Told(self.op, "W", root.name)
        return step

    def constant(self, numbers: Value, rows: Axis, columns: Axis, told: Told) -> Step:
        """Return numbers that the model took from the graph, or from nowhere."""
        alike = self._constants[told.letter, numbers.shape, rows.kind, columns.kind]
        for step, known in alike[-_MOST_COMPARED:]:
            if _is_same(known, numbers):
                return step
        numbers = numbers if storage.is_sparse(numbers) else numbers.copy()
        alike.append((step := make(Recorded(numbers, rows, columns)), numbers))
        self.told[step] = told
        return step


def number(value: float) -> Step:
    return constant(float(value), f"{float(value):.6g}")


def is_number(step: Step) -> bool:
    return isinstance(step.operation, Constant)


def turned(step: Step) -> Step:
    """Return the transpose. `Step.T` would open a product that has no name yet."""
    return step.operands[0] if isinstance(step.operation, Transpose) else step.apply(Transpose())


def needed_for(output: Op, ops: list[Op]) -> dict[Op, int]:
    """Return the operations that the output is made from, each with its place in the run."""
    needed = {output}
    for op in reversed(ops):
        if op in needed:
            needed.update(op.sources)
    return {op: place for place, op in enumerate(ops) if op in needed}


def is_random(op: Op) -> bool:
    pending, seen = [op], set()
    while pending:
        if (op := pending.pop()).has_tag("nondeterministic_seeded"):
            return True
        seen.add(op)
        pending += [x for x in op.sources if x.kind is Kind.CONSTANT and x not in seen]
    return False


def _folded(value: Value, rows: Dims, shape: tuple[int, ...] | None = None) -> Value:
    if storage.is_sparse(value):
        return value if rows == (0,) else value.T
    value = np.real(value).reshape(shape or value.shape)
    columns = tensors.others(rows, value.shape)
    sizes = [tensors.size_of(dims, value.shape) for dims in (rows, columns)]
    return value.transpose(rows + columns).reshape(sizes)


def _magnitude(value: Value) -> float:
    """Return the largest magnitude, less any mask's."""
    numbers = storage.stored(value)
    if numbers.dtype == bool or (largest := storage.largest(numbers)) < MASKED:
        return 1.0 if numbers.dtype == bool else largest
    sizes = np.abs(numbers[np.isfinite(numbers)])
    return float(sizes[sizes < sizes.max(initial=0) / 2].max(initial=0))


def _is_same(a: Value, b: Value) -> bool:
    if a.shape != b.shape or storage.is_sparse(a) != storage.is_sparse(b):
        return False
    if storage.is_sparse(a):
        a, b = a.tocsr(), b.tocsr()
        return all(
            map(np.array_equal, (a.data, a.indices, a.indptr), (b.data, b.indices, b.indptr))
        )
    return np.array_equal(a, b, equal_nan=True)
