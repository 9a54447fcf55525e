"""The operations that only a recorded model needs. Each holds numbers or indices from its run."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.operations import (
    TIGHT,
    Arithmetic,
    Call,
    Cell,
    Operation,
    Reads,
    Term,
    as_function,
    times,
)
from gcntrace.algebra.operations.activations import odds
from gcntrace.algebra.operations.arithmetic import Product
from gcntrace.algebra.operations.edges import OnEdges
from gcntrace.algebra.operations.entrywise import Entrywise, Same
from gcntrace.algebra.steps import Step, make
from gcntrace.algebra.storage import Array, Value

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values


class Recorded(Operation):
    """Stand for numbers that were taken from the run. With no operands they are a constant."""

    is_recorded = is_blind = True

    def __init__(self, numbers: Value, rows: Axis, columns: Axis, name: str = "") -> None:
        self.numbers, self.rows, self.columns, self.name = numbers, rows, columns, name
        self.exact = not name and storage.is_whole(numbers)

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return self.rows, self.columns

    def value(self, *operands: Value) -> Value:
        return self.numbers

    def notation(self, *operands: Step) -> list[str | Step]:
        return as_function(self.name or "matrix", *operands) if operands else []


class Pairs(Recorded):
    """Stand for a 1 at each target and source. On a large graph few of these are ever built."""

    def __init__(self, targets: Array, sources: Array, rows: Axis, columns: Axis) -> None:
        self.targets, self.sources, self.rows, self.columns = targets, sources, rows, columns
        self.name, self.exact = "", True

    def value(self, *operands: Value) -> Value:
        ones, shape = np.ones(len(self.targets)), (self.rows.size, self.columns.size)
        return storage.nonzero(storage.from_entries(self.targets, self.sources, ones, shape))


class Gather(Product):
    """Take some rows of H. It is a product with a matrix of 0s and 1s, which is not shown."""

    precedence = TIGHT
    mixes = False

    def __init__(self, name: str, index: Array) -> None:
        self.name, self.index = name, index

    def value(self, *operands: Value) -> Value:
        storage.require_room(len(self.index), operands[1].shape[1])
        return storage.take(operands[1], self.index)

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        return times(Cell(step.operands[1], int(self.index[i]), j))

    def notation(self, *operands: Step) -> list[str | Step]:
        return as_function(self.name, operands[1])

    def links(self, step: Step) -> Step:
        return step.operands[0]


def gather(H: Step, index: Array, rows: Axis, name: str = "rows") -> Step:
    ones = make(Pairs(np.arange(len(index)), index, rows, H.rows))
    return ones.apply(Gather(name, index), H)


class Regroup(Product):
    """Make each column from some of H's. It is a product too, and that matrix is not shown."""

    precedence = TIGHT

    def __init__(self, name: str, sources: Array, targets: Array) -> None:
        self.name, self.sources, self.targets = name, sources, targets

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        columns = self.sources[self.targets == j].tolist()
        return Arithmetic(tuple(Term((Cell(step.operands[0], i, k),)) for k in columns))

    def notation(self, *operands: Step) -> list[str | Step]:
        if self.name != "columns":
            return as_function(self.name, operands[0])
        listed = [*map(str, self.sources[:4]), *"…" * (len(self.sources) > 4)]
        return as_function(self.name, operands[0], *listed)

    def links(self, step: Step) -> None:
        return None


def regroup(H: Step, sources: Array, targets: Array, columns: Axis, name: str) -> Step:
    ones = make(Pairs(sources, targets, H.columns, columns))
    return H.apply(Regroup(name, sources, targets), ones)


class Rearrange(Operation):
    """Fill each cell from one cell of an operand. They are counted row by row, through them all."""

    is_blind = True

    def __init__(self, places: Array, rows: Axis, columns: Axis) -> None:
        self.places, self.rows, self.columns = places, rows, columns

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return self.rows, self.columns

    def value(self, *operands: Value) -> Value:
        return np.concatenate([storage.dense(x).ravel() for x in operands])[self.places]

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        place = int(self.places[i, j])
        for operand in step.operands:
            if place < operand.rows.size * operand.columns.size:
                break
            place -= operand.rows.size * operand.columns.size
        return times(Cell(operand, *divmod(place, operand.columns.size)))

    def notation(self, *operands: Step) -> list[str | Step]:
        return as_function("rearrange", *operands)


class Relabel(Same):
    """Give the operand other axes of the same sizes, as a single row needs to be broadcast."""

    def __init__(self, rows: Axis, columns: Axis) -> None:
        self.rows, self.columns = rows, columns

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return self.rows, self.columns

    def reads(self, step: Step) -> list[Reads]:
        return [Reads.ALL if self.rows.size == 1 else Reads.OWN]


class Function(Entrywise):
    """Apply one of the library's own functions."""

    exact = keeps_zero = False

    def __init__(self, name: str, function: Callable[[Array], Array], others: str = "") -> None:
        self.name, self.function, self.others = name, function, others

    def of(self, x: Array) -> Array:
        return self.function(x)


class ActivationFunction(Function):
    activates = True


class GroupSoftmax(Operation):
    """Take the softmax down each column, among the rows that are in the same group."""

    exact = mixes = False

    def __init__(self, groups: Array, name: str, rivals: Step) -> None:
        self.groups, self.name, self.rivals = groups, name, rivals

    def value(self, *operands: Value) -> Value:
        columns = []
        for scores in storage.dense(operands[0]).T:  # NumPy groups a flat array far more quickly
            tops = np.full(self.groups.max(initial=0) + 1, -np.inf)
            np.maximum.at(tops, self.groups, scores)
            powers = np.exp(scores - tops[self.groups])
            columns.append(powers / np.bincount(self.groups, powers)[self.groups])
        return np.stack(columns, axis=1)

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        (E,) = step.operands
        rivals = np.flatnonzero(self.groups == self.groups[i]).tolist()
        return times(Call("1/", odds([Cell(E, k, j) for k in rivals], Cell(E, i, j))))

    def notation(self, *operands: Step) -> list[str | Step]:
        return ["softmax(", operands[0], "by", self.name, ")"]

    def reads(self, step: Step) -> list[Reads]:
        return [Reads.NEIGHBOURS]

    def links(self, step: Step) -> Step:
        return self.rivals


class Spread(OnEdges):
    """Write one column of a table of edges as a matrix. Repeated edges add up."""

    def __init__(self, pairs: Pairs, head: int, incidence: Step, *, sparse: bool) -> None:
        self.targets, self.sources, self.head = pairs.targets, pairs.sources, head
        self.incidence, self.sparse = incidence, sparse

    def value(self, *operands: Value) -> Value:
        pattern, table = operands
        numbers, shape = storage.column(table, self.head), pattern.shape
        return storage.from_entries(self.targets, self.sources, numbers, shape, sparse=self.sparse)

    def edge_terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        edges = np.flatnonzero((self.targets == i) & (self.sources == j)).tolist()
        return Arithmetic(tuple(Term((Cell(step.operands[1], k, self.head),)) for k in edges))

    def notation(self, *operands: Step) -> list[str | Step]:
        table = operands[1]
        return as_function("matrix", table, *[f"column {self.head}"] * (table.columns.size > 1))

    def reads(self, step: Step) -> list[Reads]:
        return [Reads.OWN, Reads.NEIGHBOURS]

    def links(self, step: Step) -> Step:
        return self.incidence


def spread(table: Step, head: int, edges: Step, *, sparse: bool = False) -> Step:
    """Return a column of a table as a matrix. `edges` is the `Pairs` that its rows stand for."""
    pairs = edges.operation
    assert isinstance(pairs, Pairs)
    incidence = make(Pairs(pairs.targets, np.arange(table.rows.size), edges.rows, table.rows))
    return edges.apply(Spread(pairs, head, incidence, sparse=sparse), table)
