"""Run a formula: on demand, on exact numbers, or over and over."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.exact import NotExact, Surd
from gcntrace.algebra.operations import Constant, Input, Undefined
from gcntrace.algebra.operations.arithmetic import Product
from gcntrace.algebra.steps import Step, downstream, walk
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError
from gcntrace.system import limits


class Values:
    """Compute the value of a step from the named inputs, when it is first asked for."""

    def __init__(self, inputs: Mapping[str, Value]) -> None:
        self.inputs = inputs
        self._known: dict[Step, Value] = {}

    def __getitem__(self, step: Step) -> Value:
        if step not in self._known:
            order = walk([step], self._known)
            for current, spent in zip(order, _last_uses(order), strict=True):
                self._known[current] = self._compute(current)
                for operand in spent:
                    if not operand.key:
                        del self._known[operand]
        return self._known[step]

    def _compute(self, step: Step) -> Value:
        if isinstance(step.operation, Input):
            return step.operation.read(self.inputs)
        operands = [self._known[operand] for operand in step.operands]
        try:
            with np.errstate(all="ignore"):  # whoever asked reports overflow, in its own words
                return step.operation.value(*operands)
        except Undefined as error:
            raise GcntraceError(f"{step.origin or step.key}: {error}") from None
        except limits.TooLarge as error:
            if not step.origin:
                raise
            raise GcntraceError(
                f"{step.origin}: {error.excess} Make it one product with a narrow matrix, as in "
                "A^3 X W, or keep to the edges, as in A * (H H^T)."
            ) from None

    def fork(self, inputs: Mapping[str, Value]) -> Values:
        """Return a scratch copy with more inputs.

        It starts with all that is known here, even what was computed from an input that changes.
        """
        twin = Values({**self.inputs, **inputs})
        twin._known = dict(self._known)
        return twin

    def assume(self, step: Step, value: Value) -> None:
        """Take this for the step's value, so that nothing behind it is computed."""
        self._known[step] = value

    def keep_only(self, steps: Iterable[Step]) -> None:
        """Free the rest. It is computed again if it is asked for."""
        self._known = {step: self._known[step] for step in steps if step in self._known}


def _last_uses(order: Sequence[Step]) -> list[list[Step]]:
    """Return, for each step in order, the earlier ones among them that nothing after it needs."""
    last = {operand: place for place, step in enumerate(order) for operand in step.operands}
    spent: list[list[Step]] = [[] for _ in order]
    for step in order:
        if step in last:
            spent[last[step]].append(step)
    return spent


class ExactValues:
    """Compute the same steps on exact numbers. A step that has no exact form gives None.

    So does one that would take more than `budget` products of fractions, with those before it.
    """

    def __init__(self, values: Values, budget: int) -> None:
        self._values, self._budget = values, budget
        self._known: dict[Step, Array | None] = {}
        self._cost: dict[Step, int] = {}

    def __getitem__(self, step: Step) -> Array | None:
        for current in walk([step], self._known):
            try:
                self._known[current] = self._compute(current)
            except NotExact:
                self._known[current] = None
        return self._known[step]

    def _compute(self, step: Step) -> Array:
        operands = [x for x in map(self._known.get, step.operands) if x is not None]
        if len(operands) < len(step.operands) or not step.operation.exact:
            raise NotExact
        before = max((self._cost[operand] for operand in step.operands), default=0)
        self._cost[step] = before + _exact_cost(step, operands)
        if self._cost[step] > self._budget:
            raise NotExact
        if isinstance(step.operation, Constant) and isinstance(step.operation.number, Fraction):
            return np.full((1, 1), Surd({1: step.operation.number}))  # 1/3 has no exact float
        return storage.exact(step.operation.value(*operands) if operands else self._values[step])


def _exact_cost(step: Step, operands: Sequence[Array]) -> int:
    """Return about how many products of fractions the step takes."""
    lengths = [storage.term_counts(operand) for operand in operands]
    if isinstance(step.operation, Product):
        return int(lengths[0].sum(0) @ lengths[1].sum(1))
    return max([step.rows.size * step.columns.size, *(int(x.sum()) for x in lengths)])


class Replay:
    """Run a formula many times while a few of its inputs change.

    What does not depend on them is computed once, and each value is freed after its last use.
    """

    def __init__(
        self, outputs: Sequence[Step], values: Values, changing: Collection[str], dtype: Any
    ) -> None:
        order = walk(outputs)
        live = changes_with(order, changing)
        order = [step for step in order if step in live]
        needed = [*outputs, *(operand for step in order for operand in step.operands)]
        self._fixed = {x: storage.cast(values[x], dtype) for x in set(needed) - live}
        self._outputs = outputs
        self._program = [
            (step, [operand for operand in spent if operand not in outputs])
            for step, spent in zip(order, _last_uses(order), strict=True)
        ]

    def __call__(self, inputs: Mapping[str, Value]) -> list[Value]:
        known = dict(self._fixed)
        for step, spent in self._program:
            if isinstance(step.operation, Input):
                known[step] = inputs[step.operation.name]
            else:
                known[step] = step.operation.value(*[known[operand] for operand in step.operands])
            for operand in spent:
                del known[operand]
        return [known[step] for step in self._outputs]


def changes_with(order: Sequence[Step], inputs: Collection[str]) -> set[Step]:
    """Return the steps whose values depend on these inputs, or on chance."""

    def is_source(step: Step) -> bool:
        operation = step.operation
        return operation.random or (isinstance(operation, Input) and operation.name in inputs)

    return downstream(order, is_source)
