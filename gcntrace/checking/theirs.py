"""The user's numbers, lined up with the steps that they should equal."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, nearest, quoted
from gcntrace.graph import Graph
from gcntrace.names import clean
from gcntrace.readers import arrays, binary
from gcntrace.readers.arrays import Numbers
from gcntrace.readers.samples import require_file
from gcntrace.readers.source import Source
from gcntrace.readers.weights import PICKLES

FLOAT32 = 1e-5  # of the matrix's largest value: what a dozen layers in single precision stay within
_OF_SOME_CONVENTIONS = ("D_inv", "D_inv_sqrt", "D_out", "D_out_inv_sqrt")


class Target(NamedTuple):
    """One of their matrices, and how far a cell may be from it."""

    values: Value
    tolerance: Array | float
    precision: str

    def gaps(self, ours: Value) -> Value:
        with np.errstate(all="ignore"):
            return storage.entrywise(np.abs, storage.add(self.values, ours, -1))

    def wrong(self, ours: Value) -> int:
        """How many cells differ. A NaN always does."""
        gaps = self.gaps(ours)
        gaps = storage.stored(gaps) if np.ndim(self.tolerance) == 0 else storage.dense(gaps)
        return int(gaps.size - np.count_nonzero(gaps <= self.tolerance))


class Theirs(NamedTuple):
    name: str
    targets: dict[str, Target]  # in the order of the steps
    files: list[Path]


def read(against: Any, steps: Mapping[str, Step], graph: Graph) -> Theirs:
    last, files = list(steps)[-1], []
    if (
        isinstance(against, str)
        and ("\n" in against or "[[" in against)
        and not os.path.exists(against)
    ):
        name = "your text"
        found = {last: arrays.read(Source.of_text(name, against), len(graph.nodes))}
    elif isinstance(against, str | os.PathLike):
        files = [Path(against)]
        name, found = _of_file(Source(against, graph.origin.encoding), last, len(graph.nodes))
    else:
        name, given = "your output", against if isinstance(against, Mapping) else {last: against}
        found = {key: arrays.of_array(x, f"{name}, {key},") for key, x in given.items()}

    if len(found) == 1 and not set(found) <= set(steps):
        (only,) = found.values()
        found = {last: only} if only.values.shape == steps[last].shape else found
    if "X" in found and "X" not in steps:
        found["H0"] = found.pop("X")
    found = {key: x for key, x in found.items() if key in steps or key not in _OF_SOME_CONVENTIONS}
    for key in (key for key in found if key not in steps):
        raise GcntraceError(f"{name}: there is no step {quoted(key)}. {nearest(key, list(steps))}")
    if not found:
        raise GcntraceError(f"{name} is empty. Save the model's output in it.")
    return Theirs(
        name, {k: _target(found[k], x, name) for k, x in steps.items() if k in found}, files
    )


def _of_file(source: Source, last: str, height: int) -> tuple[str, dict[str, Numbers]]:
    if source.suffix in PICKLES:
        raise GcntraceError(
            f"{source.name} is a pickle, which gcntrace never opens. Export it: "
            'np.save("out.npy", out.detach().cpu().numpy())'
        )
    require_file(source.path)
    if source.suffix != ".npz":
        return source.name, {last: arrays.read(source, height)}
    held = binary.read_npz(source)
    return source.name, {
        key: arrays.of_array(x, f"{source.name}: {key}")
        for key, x in held.items()
        if key != "nodes"
    }


def _target(numbers: Numbers, step: Step, name: str) -> Target:
    values, rounding = numbers.values, numbers.rounding
    rows, columns = step.shape
    if values.shape == (rows,) and step.key.startswith("D"):  # degrees are often kept as a vector
        values = storage.diagonal(values)
    elif values.shape in ((rows * columns,), (1, *step.shape), (1, rows * columns)) and (
        1 in step.shape or values.ndim == 3
    ):
        values = values.reshape(step.shape)
        rounding = np.reshape(rounding, step.shape) if np.ndim(rounding) else rounding
    if values.shape != step.shape:
        fix = "Give a row for each node, and the --weights or --dims that made its columns."
        fix = "Transpose it." if values.shape == (columns, rows) else fix
        raise GcntraceError(
            f"shapes do not fit: {name} is {'×'.join(map(str, values.shape)) or 'one number'}, but "
            f"{step.key} is {rows}×{columns}. {fix}"
        )
    names = list(map(clean, numbers.names or ()))
    if names and step.rows.is_nodes and set(names) == set(step.rows.labels):
        row_of = {node: row for row, node in enumerate(names)}
        order = [row_of[node] for node in step.rows.labels]
        values, rounding = values[order], np.broadcast_to(rounding, step.shape)[order]
    finite = storage.entrywise(lambda x: np.nan_to_num(x, posinf=0, neginf=0), values)
    tolerance = rounding + FLOAT32 * storage.largest(finite)
    return Target(
        values if np.ndim(rounding) else storage.compact(values), tolerance, numbers.precision
    )
