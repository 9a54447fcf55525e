"""Why a cell holds its number: its arithmetic, and each node's share in it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.operations.arithmetic import Hadamard, Product, Sum, Transpose
from gcntrace.algebra.operations.functions import Relu, Same
from gcntrace.algebra.operations.learning import Combination
from gcntrace.algebra.reordering import weights_first
from gcntrace.algebra.steps import Step, by_key, downstream, given, make, rewrite, walk
from gcntrace.algebra.storage import Array
from gcntrace.algebra.terms import Arithmetic, Call, Cell, Term

FEATURE_KEYS = ("H0", "X0")
_PIECEWISE_LINEAR = (Product, Sum, Hadamard, Transpose, Combination, Relu, Same)


def arithmetic(cell: Cell, values: Values) -> Arithmetic:
    """The cell in terms of cells that have a symbol, with zero products left out and counted."""
    step, i, j = cell
    return _expanded(step.operation.terms(step, i, j, values), values)


def _expanded(working: Arithmetic, values: Values) -> Arithmetic:
    terms: list[Term] = []
    zeros = working.zeros
    for term in working.terms:
        factors, sign = [], term.sign
        for factor in (_opened(factor, values) for factor in term.factors):
            if not (isinstance(factor, Call) and factor.function == ""):
                factors.append(factor)
            elif len(term.factors) == 1:  # brackets around a whole term say nothing
                zeros += factor.argument.zeros
                terms += [Term(t.factors, t.sign * sign) for t in factor.argument.terms]
            elif len(factor.argument.terms) == 1:  # nor do those around a single product
                factors += factor.argument.terms[0].factors
                sign *= factor.argument.terms[0].sign
            else:
                factors.append(factor)
        if factors:
            terms.append(Term(tuple(factors), sign))
    return Arithmetic(tuple(terms), zeros)


def _opened(factor: Cell | Call, values: Values) -> Cell | Call:
    if isinstance(factor, Call):
        return Call(factor.function, _expanded(factor.argument, values))
    step = factor.step
    if step.key or not step.operands or (step.symbol and not isinstance(step.operation, Transpose)):
        return factor
    return Call("", arithmetic(factor, values))


def cells_in(working: Arithmetic) -> Iterator[Cell]:
    for term in working.terms:
        for factor in term.factors:
            yield from cells_in(factor.argument) if isinstance(factor, Call) else [factor]


class Shares(NamedTuple):
    """`split` at one node equals Σ by_node + bias, each share coming from a row of `source`."""

    split: Step
    source: Step
    by_node: Array
    bias: float

    def named(self) -> dict[str, float]:
        labels = self.source.rows.labels
        return {labels[j]: float(self.by_node[j]) for j in np.flatnonzero(self.by_node).tolist()}


def shares(step: Step, node: int, mix: Array, values: Values) -> Shares | None:
    """Split Σⱼ mix[j] × step[node, j] by source node. None if the step is no node's value.

    With each ReLU held open or shut as it fell, the step is linear in the features and the
    biases, so gradient × input adds up exactly. No other activation can be held like that: the
    split starts before the step's own, and stops at the last one below it.
    """
    if step.operands and not step.operation.exact:
        step = step.operands[0]
    if not (step.rows.is_nodes or step.columns.is_nodes):
        return None
    features = [x for key, x in by_key([step]).items() if key in FEATURE_KEYS]
    if not features or not _is_forward(step):
        return None
    order = walk([step], known=features)
    reached = downstream([*features, *order], features.__contains__)
    bent = [x for x in order if x in reached and not isinstance(x.operation, _PIECEWISE_LINEAR)]
    source = bent[-1] if bent else features[0]

    # Multiplying by W and by the mix first keeps every gradient narrow, even where X = I.
    start = given("source", source.rows, source.columns)
    output = rewrite([step], lambda x: start if x is source else x)[step]
    output = output if step.rows.is_nodes else make(Transpose(), output)
    output = weights_first(output @ given("mix", output.columns, SINGLE), always=True)
    seed = np.zeros((source.rows.size, 1))
    seed[node] = 1
    values = values.fork({"source": values[source], "mix": mix[:, None], "seed": seed})

    order = walk([output])
    entries = [x for x in order if start in x.operands]
    biases = [x for x in order if x.is_given and x.key.rstrip("0123456789") == "b"]
    G = gradients(output, entries + biases, given("seed", source.rows, SINGLE))

    def effect(x: Step) -> Array:
        return storage.total(storage.multiply(values[G[x]], values[x]), 1)[:, 0]

    by_node = np.sum([effect(x) for x in entries], axis=0)
    return Shares(step, source, by_node, float(sum(effect(x).sum() for x in biases)))


def _is_forward(step: Step) -> bool:
    """The labels enter only with the loss, so what depends on them is not a node's own value."""
    return "target" not in by_key([step])
