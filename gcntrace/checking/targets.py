"""The user's numbers, lined up with the steps that they should equal."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.steps import Step, with_role
from gcntrace.algebra.storage import Array, Value
from gcntrace.data import arrays, binary, brackets
from gcntrace.data.arrays import Numbers
from gcntrace.data.dataset import Dataset
from gcntrace.data.samples import require_file
from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError, by, nearest, quoted
from gcntrace.graph.names import match_nodes
from gcntrace.layers.operators import OPTIONAL_KEYS
from gcntrace.weights.files import PICKLES

FLOAT32 = 1e-5  # of the matrix's largest value: what a dozen layers in single precision stay within


class Target(NamedTuple):
    """It holds one of their matrices, and how far a cell may be from it."""

    values: Value
    tolerance: Array | float
    precision: str
    rows: Array | None = None  # those of ours that it stands for, if not all

    def take_rows(self, theirs: Array, ours: Array) -> Target:
        tolerance = self.tolerance
        if np.ndim(tolerance):
            tolerance = storage.take(tolerance, theirs)
        return Target(storage.take(self.values, theirs), tolerance, self.precision, ours)

    def measure_gaps(self, ours: Value) -> Value:
        if self.rows is not None:
            ours = storage.take(ours, self.rows)
        with np.errstate(all="ignore"):
            return storage.entrywise(np.abs, storage.add(self.values, ours, -1))

    def count_wrong(self, ours: Value) -> int:
        """Return how many cells differ. A NaN always does."""
        gaps = self.measure_gaps(ours)
        gaps = storage.stored(gaps) if np.ndim(self.tolerance) == 0 else storage.dense(gaps)
        return int(gaps.size - np.count_nonzero(gaps <= self.tolerance))

    def is_wrong(self, ours: Value, cell: tuple[int, int]) -> bool:
        tolerance = np.broadcast_to(self.tolerance, self.values.shape)[cell]
        return not abs(float(self.values[cell]) - float(ours[cell])) <= tolerance

    def find_worst(self, ours: Value) -> tuple[int, int]:
        """Return the cell that is furthest past its tolerance."""
        rows, columns, gaps = storage.entries(self.measure_gaps(ours))
        if np.ndim(self.tolerance):
            gaps = gaps - np.asarray(self.tolerance)[rows, columns]
        return int(rows[gaps.argmax()]), int(columns[gaps.argmax()])


class Theirs(NamedTuple):
    name: str
    targets: dict[str, Target]  # in the order of the steps
    files: list[Path]


def read_targets(against: Any, steps: Mapping[str, Step], graph: Dataset) -> Theirs:
    """Read the user's numbers from a file, pasted text or arrays, and match them to steps."""
    if isinstance(against, Theirs):  # standard input can be read only once
        return against
    last, files = list(steps)[-1], []
    if _is_pasted(against):
        name = "your text"
        found = {last: arrays.read(Source.of_text(name, against), len(graph.nodes))}
    elif isinstance(against, str | os.PathLike):
        files = [Path(against)]
        name, found = _read_file(Source(against, graph.reading.encoding), last, len(graph.nodes))
    else:
        name = "your output"
        found = _read_arrays(against if isinstance(against, Mapping) else {last: against}, name)
    found = _match_keys(found, steps, name)
    in_order = [step for key, step in steps.items() if key in found]
    return Theirs(
        name, {x.key: _build_target(found[x.key], x, name, graph) for x in in_order}, files
    )


def _is_pasted(against: Any) -> bool:
    if not isinstance(against, str) or os.path.exists(against):
        return False
    return "\n" in against or "[[" in against or brackets.is_typed(against)


def _match_keys(
    found: dict[str, Numbers], steps: Mapping[str, Step], name: str
) -> dict[str, Numbers]:
    last = list(steps.values())[-1]
    if len(found) == 1 and not set(found) <= set(steps):
        (only,) = found.values()
        if only.values.shape == last.shape:
            return {last.key: only}
    if "X" in found and "X" not in steps:
        found[with_role(steps.values(), Role.FEATURES)[0].key] = found.pop("X")
    for key in found:
        if key not in steps and key not in OPTIONAL_KEYS:
            suggestion = nearest(key, list(steps))
            raise GcntraceError(f"{name}: there is no step {quoted(key)}. {suggestion}")
    found = {key: numbers for key, numbers in found.items() if key in steps}
    if not found:
        raise GcntraceError(f"{name} is empty. Save the model's output in it.")
    return found


def _read_file(source: Source, last: str, height: int) -> tuple[str, dict[str, Numbers]]:
    require_file(source.path)
    if source.suffix in PICKLES:
        loaded = binary.read_torch(source, 'np.save("out.npy", out.detach().cpu().numpy())')
        if not isinstance(loaded, Mapping):
            loaded = {last: loaded}
        return source.name, _read_arrays({str(key): x for key, x in loaded.items()}, source.name)
    if source.suffix != ".npz":
        return source.name, {last: arrays.read(source, height)}
    return source.name, _read_arrays(binary.read_npz(source), source.name)


def _read_arrays(loaded: Mapping[str, Any], name: str) -> dict[str, Numbers]:
    """Return the matrices by key. The key `nodes` names the nodes of them all."""
    nodes = _read_node_names(loaded["nodes"]) if "nodes" in loaded else None
    return {
        key: arrays.of_array(x, f"{name}: {key}")._replace(names=nodes)
        for key, x in loaded.items()
        if key != "nodes"
    }


def _read_node_names(given: Any) -> list[str]:
    names = np.asarray(given, dtype=object).ravel().tolist()
    return [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in names]


def _reshape_to(step: Step, numbers: Numbers, name: str) -> tuple[Value, Array | float]:
    """Return their values and rounding in the step's shape, also from a vector or a batch."""
    values, rounding = numbers.values, numbers.rounding
    rows, columns = step.shape
    is_vector = 1 in step.shape and values.shape in ((rows * columns,), (1, rows * columns))
    if values.shape == (rows,) and step.is_node_by_node:  # degrees are often kept as a vector
        values = storage.diagonal(values)
    elif is_vector or values.shape == (1, rows, columns):
        values = values.reshape(step.shape)
        rounding = np.reshape(rounding, step.shape) if np.ndim(rounding) else rounding
    if values.shape != step.shape:
        fix = (
            "It needs a row for each node. To set the columns, give your model's --weights, "
            "--dims or --layers."
        )
        if values.shape == (columns, rows):
            fix = "Transpose it."
        raise GcntraceError(
            f"shapes do not fit: {name} is {by(values.shape) or 'one number'}, but "
            f"{step.key} is {rows}×{columns}. {fix}"
        )
    return values, rounding


def _build_target(numbers: Numbers, step: Step, name: str, graph: Dataset) -> Target:
    order = None
    if numbers.names is not None and (step.rows.is_nodes or step.columns.is_nodes):
        order = match_nodes(numbers.names, graph.nodes, name)
    values, rounding = _reshape_to(step, numbers, name)
    if order is not None:
        places = [order if axis.is_nodes else None for axis in (step.rows, step.columns)]
        values = storage.take(values, *places)
        rounding = storage.take(rounding, *places) if np.ndim(rounding) else rounding
    finite = storage.entrywise(lambda x: np.nan_to_num(x, posinf=0, neginf=0), values)
    tolerance = rounding + FLOAT32 * storage.largest(finite)
    if np.ndim(rounding) == 0:
        values = storage.compact(values)
    return Target(values, tolerance, numbers.precision)
