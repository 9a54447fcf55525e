"""Learning adds these operations: weighted sums of matrices, cross-entropy and dropout."""

from __future__ import annotations

from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations import SUM, Arithmetic, Call, Cell, Operation, Rowwise, Term
from gcntrace.algebra.operations.activations import LogSoftmax
from gcntrace.algebra.operations.arithmetic import Columns, joint_pattern
from gcntrace.algebra.steps import Step, constant, subscript
from gcntrace.algebra.storage import Value

if TYPE_CHECKING:
    from gcntrace.algebra.evaluation import Values


class Combination(Rowwise):
    """Compute h₀X₀ + … + hₖXₖ from the row h and the matrices."""

    precedence = SUM
    linear = True

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return super().axes(*operands[1:])

    def value(self, *operands: Value) -> Value:
        h, *matrices = operands
        parts = (storage.multiply(X, h[:, k : k + 1]) for k, X in enumerate(matrices))
        return reduce(storage.add, parts)

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        h, *matrices = step.operands
        if index == 0:
            return G.apply(Overlaps(h.columns), *matrices)
        return h.apply(Entry(index - 1)) * G

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        h, *matrices = step.operands
        return Arithmetic(
            tuple(Term((Cell(h, 0, k), Cell(X, i, j))) for k, X in enumerate(matrices))
        )

    def notation(self, *operands: Step) -> list[str | Step]:
        h, *matrices = operands
        parts = [f"{h.symbol}{subscript(k)}{X.symbol}" for k, X in enumerate(matrices)]
        return [" + ".join(_abridge(parts))]

    def pattern(self, step: Step) -> Step | None:
        return joint_pattern(step.operands[1:])


class Overlaps(Operation):
    """Compute the row whose k-th entry is the sum of G ⊙ Xₖ: a Combination's gradient for h."""

    def __init__(self, columns: Axis) -> None:
        self.columns = columns

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return SINGLE, self.columns

    def value(self, *operands: Value) -> Value:
        G, *matrices = operands
        return np.hstack([storage.total(storage.multiply(G, X), None) for X in matrices])

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        first, *matrices = step.operands
        if index == 0:
            return G.apply(Combination(), *matrices)
        return G.apply(Entry(index - 1)) * first

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        G, X = step.operands[0], step.operands[j + 1]
        places = storage.nonzero_places(storage.multiply(values[G], values[X]))
        terms = tuple(Term((Cell(G, *place), Cell(X, *place))) for place in places)
        return Arithmetic(terms, G.rows.size * G.columns.size - len(terms))

    def notation(self, *operands: Step) -> list[str | Step]:
        G, *matrices = operands
        parts = [f"sum({G.symbol} ⊙ {X.symbol})" for X in matrices]
        return [f"({', '.join(_abridge(parts))})"]


def _abridge(parts: list[str]) -> list[str]:
    return parts if len(parts) <= 3 else [parts[0], "…", parts[-1]]


class Entry(Columns):
    """Take one number of a row, which is written h₂."""

    def __init__(self, position: int) -> None:
        super().__init__(position, SINGLE)

    def notation(self, *operands: Step) -> list[str | Step]:
        return [operands[0].symbol + subscript(self.start)]


class CrossEntropy(Operation):
    """Compute the mean of -ln softmax(Z) at the given labels, from Z, the target and their miss M.

    It is one operation because its gradient is simply M/n, while the gradients of its parts
    divide by probabilities that may round to 0.
    """

    exact = False

    def __init__(self, axis: int, count: int) -> None:
        self.log, self.count = LogSoftmax(axis), count
        self.mean = constant(1 / count, f"1/{count}")

    def axes(self, *operands: Step) -> tuple[Axis, Axis]:
        return SINGLE, SINGLE

    def value(self, *operands: Value) -> Value:
        Z, target, _ = operands
        return 0 - storage.total(self.log.value(Z) * target, None) / self.count

    def gradient(self, step: Step, G: Step, index: int) -> Step | None:
        Z, _, M = step.operands
        if index == 0:
            return G * self.mean * M
        if index == 1:
            return -1 * G * self.mean * Z.apply(self.log)
        return None  # M is there only for Z's gradient

    def terms(self, step: Step, i: int, j: int, values: Values) -> Arithmetic:
        Z, target, _ = step.operands
        log = Z.apply(self.log).named("", f"logsoftmax({Z.symbol})")
        logs = tuple(Term((Cell(log, *x),)) for x in storage.nonzero_places(values[target]))
        return Arithmetic((Term((Cell(self.mean, 0, 0), Call("", Arithmetic(logs))), -1),))

    def notation(self, *operands: Step) -> list[str | Step]:
        Z, target, _ = operands
        return [f"-1/{self.count} sum(", target, "⊙", Z.apply(self.log), ")"]


class DropoutMask(Rowwise):
    """Draw a fresh random mask in the shape of its operand. Only training uses it."""

    random = True

    def __init__(self, rate: float, random: np.random.Generator) -> None:
        self.rate, self.generator = rate, random

    def value(self, *operands: Value) -> Value:
        return storage.dropout_mask(operands[0], self.rate, self.generator)

    def gradient(self, step: Step, G: Step, index: int) -> None:
        return None  # it takes only the operand's shape
