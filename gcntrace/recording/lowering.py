"""From a recording to steps. A rule only proposes a step, which is kept if it gives the numbers.

Where none does, the step is the operation's name and its recorded value. So a wrong rule costs
detail, and never a number.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations.recorded import Recorded
from gcntrace.algebra.steps import Step, given, make, subscript, walk
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import by
from gcntrace.graph.graph import Graph
from gcntrace.recording import tensors
from gcntrace.recording.matrices import Matrices
from gcntrace.recording.running import Recording
from gcntrace.recording.tape import Kind, Op
from gcntrace.recording.tensors import Dims, Tensor, open_axis

MASKED = 1e8  # a number as large as this only stands for an infinity
_MOST_CHECKED = 2**18  # numbers in a table of edges; a larger one is checked where it is summed
_UNKNOWN = {"edit": "changed in place", "outside": "computed outside PyTorch"}


class Proposal(NamedTuple):
    """It is a step that may be an operation's result, when these dimensions are the rows."""

    step: Step
    rows: Dims
    letter: str = ""
    title: str = ""
    shape: tuple[int, ...] | None = None  # in which the tensor has those rows, if not its own
    is_guess: bool = False  # then it is checked however large it is


Rule = Callable[["Lowering", Op], Iterable[Proposal | Tensor]]


class Lowering(Matrices):
    def __init__(self, recording: Recording, graph: Graph, rules: Callable[[Op], Rule]) -> None:
        super().__init__(graph.node_axis, recording.output)
        self.recording, self.ops = recording, _needed_for(recording.output, recording.ops)
        self.results: dict[Step, tuple[Op, Proposal]] = {}  # of the operations
        self.rescalers: dict[Step, Callable[[Array], Step]] = {}  # M H, with the rows of M scaled
        self.assembled: set[Step] = set()  # M H that was put together row by row

        self.features = self._start(graph)
        for op in self.ops:
            if op.kind is Kind.LIVE and op not in self.tensors:
                self.op = op
                self.tensors[op] = self._lower(rules(op))
        output = self.tensor(recording.output)
        rows = (0,) if len(output.shape) == 2 else tensors.choose_rows(output)
        self.output = self.matrix(output, rows)

    def _start(self, graph: Graph) -> Step | None:
        """Make a step of each input that has features for the nodes, and return the first."""
        steps: list[Step] = []
        for op in (x for x in self.recording.features if x in self.ops):
            rows = (op.shape.index(self.nodes.size),)
            numbers = storage.compact(_folded(op.value, rows))
            names: Sequence[str] = [f"f{k}" for k in range(numbers.shape[1])]
            if steps:
                key = f"X{len(steps) + 1}"
                step = given(key, self.nodes, Axis("feature", names), role=Role.DESCRIPTOR)
                step = step.named(
                    key, f"X{subscript(len(steps) + 1)}", "More features", role=step.role
                )
            else:
                key = "X"
                if numbers.shape == graph.features.shape:
                    names = graph.feature_names
                step = given(key, self.nodes, Axis("feature", names))
                step = step.named("H0", "H⁽⁰⁾", "Features", role=Role.FEATURES)
            self.inputs[key], self.tensors[op] = numbers, self._keep(op, Proposal(step, rows))
            steps.append(step)
        return steps[0] if steps else None

    def _lower(self, rule: Rule) -> Tensor:
        op, is_known = self.op, False
        with suppress(Exception):  # a rule may fail in any way on a use that it did not foresee
            for found in rule(self, op) if 0 not in op.shape else ():
                if isinstance(found, Tensor):
                    return found._replace(op=op)
                is_large = found.step.rows.kind == "edge" and np.prod(op.shape) > _MOST_CHECKED
                if (is_large and not found.is_guess) or self._gives(found, op):
                    return self._keep(op, found)
                # The operation is known if only a NaN or an infinity was in the way.
                is_known = not storage.is_finite(op.value)
        return self._keep(op, self._as_recorded(op, is_known=is_known))

    def _keep(self, op: Op, found: Proposal) -> Tensor:
        if found.step not in self.results:
            self.results[found.step] = op, found
            if found.letter or found.step not in self.captions:
                self.captions.pop(found.step, None)
                self.caption(found.step, found.letter, found.title)
        tensor = tensors.unfold(op, found.step, found.rows, found.shape or op.shape)
        return tensor.reshape(*op.shape) if found.shape else tensor

    def _gives(self, found: Proposal, op: Op) -> bool:
        theirs = _folded(op.value, found.rows, found.shape)
        # What is left of a subtraction has the rounding of what was subtracted.
        scale = max(_magnitude(x.value) for x in op.sources) if op.name in ("add", "sub") else 0
        return self.is_close(self.compute(found.step), theirs, scale)

    def _as_recorded(self, op: Op, *, is_known: bool) -> Proposal:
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
        what = _UNKNOWN.get(op.name) or "unknown operation " * (not is_known) + op.name.strip("_")
        title = f"{what}, {by(op.shape) or 'one number'}, as recorded"
        return Proposal(make(operation, *operands), rows, "U", title)

    def unused_weights(self) -> list[Op]:
        weights = (op for op in self.recording.ops if op.kind is Kind.WEIGHT and not op.sources)
        return [op for op in weights if op not in self.ops]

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

    def find(self, ours: Value, after: Step | None) -> Step | None:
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
            ours, theirs = storage.dense(ours), storage.dense(theirs)
            return np.allclose(ours, theirs, rtol=tolerance, atol=noise, equal_nan=True)


def _needed_for(output: Op, ops: list[Op]) -> dict[Op, int]:
    """Return the operations that the output is made from, each with its place in the run."""
    needed = {output}
    for op in reversed(ops):
        if op in needed:
            needed.update(op.sources)
    return {op: place for place, op in enumerate(ops) if op in needed}


def _folded(value: Value, rows: Dims, shape: tuple[int, ...] | None = None) -> Value:
    if storage.is_sparse(value):
        return value if rows == (0,) else value.T
    value = np.real(value).reshape(shape or value.shape)
    value = value if value.dtype.kind == "f" else value.astype(float)
    columns = tensors.others(rows, value.shape)
    sizes = [tensors.size_of(dims, value.shape) for dims in (rows, columns)]
    return value.transpose(rows + columns).reshape(sizes)


def _magnitude(value: Value) -> float:
    """Return the largest magnitude, less any mask's."""
    numbers = storage.stored(value)
    if (largest := storage.largest(numbers if numbers.dtype != bool else 1 * numbers)) < MASKED:
        return largest
    sizes = np.abs(numbers[np.isfinite(numbers)])
    return float(sizes[sizes < sizes.max(initial=0) / 2].max(initial=0))
