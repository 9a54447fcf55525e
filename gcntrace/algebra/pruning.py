"""Find the rows that a result is made from, and a formula that computes only those."""

from __future__ import annotations

import math
from collections.abc import Collection, Container
from typing import TypeAlias

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.evaluation import Values, changes_with
from gcntrace.algebra.operations import Input, Reads
from gcntrace.algebra.operations.arithmetic import Product
from gcntrace.algebra.steps import Outside, Step, make, walk
from gcntrace.algebra.storage import Array, Value

Rows: TypeAlias = "Array | None"  # positions in ascending order; None is all of them

MOST_ROWS = 0.75  # past this share of the nodes, picking rows costs more than it saves


class ReceptiveField:
    """Follow some rows of the output back through the `live` steps.

    A share of a step's rows past `most` counts as all of them.
    """

    def __init__(
        self, output: Step, rows: Array, values: Values, live: Container[Step], most: float = 1.0
    ) -> None:
        self._values, self._live, self._most = values, live, most
        self._found: dict[tuple[Step, bytes], Rows] = {}
        self.order = walk([output], known=Outside(live))
        self.wanted: dict[Step, Rows] = {output: rows}  # by all the steps that use it
        self.depth = {output: 0}  # the most mixings between a step and the output
        for step in reversed(self.order):
            for place, reads in enumerate(step.operation.reads(step)):
                operand, (asked, is_hop) = step.operands[place], self._follow(step, place, reads)
                self.wanted[operand] = union(asked, self.wanted.get(operand, asked))
                depth = self.depth[step] + 1 if is_hop else self.depth[step]
                self.depth[operand] = max(depth, self.depth.get(operand, 0))

    def _follow(self, step: Step, place: int, reads: Reads) -> tuple[Rows, bool]:
        """Return the rows that a step needs of one operand, and whether that is a hop."""
        return self.asked(step, reads), reads is not Reads.OWN and step.operation.mixes

    def computed(self, step: Step) -> Rows:
        """Return the rows that a step gives: all of them, unless it is worked row by row."""
        return self.wanted[step] if Reads.OWN in step.operation.reads(step) else None

    def asked(self, step: Step, reads: Reads) -> Rows:
        """Return the rows that a step needs of an operand that it reads in this way."""
        if reads is Reads.OWN:
            return self.computed(step)
        return self.neighbours(step) if reads is Reads.NEIGHBOURS else None

    def neighbours(self, step: Step) -> Rows:
        """Return the neighbours of the rows that a step gives, if its links never change."""
        rows, links = self.computed(step), step.operation.links(step)
        if rows is None or links is None or any(x in self._live for x in walk([links])):
            return None
        key = links, rows.tobytes()
        if key not in self._found:
            found = storage.used_columns(storage.take(self._values[links], rows))
            is_few = self._most == 1 or len(found) < self._most * links.columns.size
            self._found[key] = found if is_few else None
        return self._found[key]


def union(a: Rows, b: Rows) -> Rows:
    if a is None or b is None:
        return None
    return a if a is b else np.union1d(a, b)


def only_rows(
    output: Step, rows: Array, values: Values, changing: Collection[str]
) -> tuple[Step, Values]:
    """Return a formula for these rows of the output, which touches only their receptive field."""
    live = changes_with(walk([output]), changing)
    pruner = _Pruner(ReceptiveField(output, rows, values, live, MOST_ROWS), values)
    return pruner.part(output, rows, None), values.fork(pruner.inputs)


class _Pick(Product):
    """Multiply by a matrix that picks rows or columns, which picks the edges with them."""

    def pattern(self, step: Step) -> Step | None:
        A, B = step.operands
        return (A.pattern or A) @ (B.pattern or B) if A.pattern or B.pattern else None


class _Pruner:
    """Rebuild each live step on the parts of its operands that it reads."""

    def __init__(self, field: ReceptiveField, values: Values) -> None:
        self._field, self._values = field, values
        self.inputs: dict[str, Value] = {}
        self._pieces: dict[tuple[Step | bytes | None, ...], Step] = {}
        self._pruned: dict[Step, Step] = {}
        for step in field.order:
            self._pruned[step] = self._rebuild(step)

    def _rebuild(self, step: Step) -> Step:
        operands = []
        for operand, reads in zip(step.operands, step.operation.reads(step), strict=True):
            is_links = reads is Reads.OWN and operand.is_relation
            scales_columns = step.pattern and operand.rows is SINGLE and operand.columns.is_entities
            columns = self._field.neighbours(step) if is_links or scales_columns else None
            operands.append(self.part(operand, self._field.asked(step, reads), columns))
        if tuple(operands) == step.operands:
            return step
        return make(step.operation, *operands).named_like(step)

    def part(self, step: Step, rows: Rows, columns: Rows) -> Step:
        if step not in self._pruned:
            return self._piece(step, rows, columns)
        part = self._pruned[step]
        if picker := self._picker(self._field.computed(step), rows, step):
            part = make(_Pick(), picker, part)
        kept = self._field.neighbours(step) if step.pattern else None
        if picker := self._picker(kept, columns, step.T):
            part = make(_Pick(), part, picker.T)
        return part

    def _piece(self, step: Step, rows: Rows, columns: Rows) -> Step:
        """Return a part of a fixed step, cut out once so that its users share its indices."""
        if rows is None and columns is None:
            return step
        key = step, *(None if x is None else x.tobytes() for x in (rows, columns))
        if key not in self._pieces:
            block = storage.take(self._values[step], rows, columns)
            self._pieces[key] = self._input(block, step.rows, step.columns)
        return self._pieces[key]

    def _picker(self, kept: Rows, wanted: Rows, step: Step) -> Step | None:
        """Return the 0s and 1s that take the wanted rows from those kept, if they differ."""
        if kept is wanted:
            return None
        have, want = (np.arange(step.rows.size) if x is None else x for x in (kept, wanted))
        if np.array_equal(have, want):
            return None
        _, places, sources = np.intersect1d(want, have, assume_unique=True, return_indices=True)
        sparse = bool(step.pattern) and math.prod(step.shape) > storage.SPARSE_CELLS
        shape = len(want), len(have)
        picker = storage.from_entries(places, sources, np.ones(len(places)), shape, sparse=sparse)
        return self._input(picker, step.rows, step.rows)

    def _input(self, value: Value, rows: Axis, columns: Axis) -> Step:
        """Return a new input for this value, whose rows and columns are some of those."""
        name, (height, width) = f"piece {len(self.inputs)}", value.shape
        self.inputs[name] = value
        return make(Input(name, rows.resized(height), columns.resized(width)))
