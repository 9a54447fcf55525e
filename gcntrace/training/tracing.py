"""A trained model as `fit` traces it: prediction, loss and one step of learning."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.operations.learning import Combination
from gcntrace.algebra.steps import Step, by_key, substitute
from gcntrace.algebra.storage import Array
from gcntrace.graph.graph import Graph
from gcntrace.models import laplacian
from gcntrace.models.loss import loss
from gcntrace.models.model import Model
from gcntrace.tracing.inputs import bind
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import View
from gcntrace.training.basis import too_deep
from gcntrace.training.choosing import Outcome
from gcntrace.training.loop import loss_inputs, two_sided
from gcntrace.training.task import Task

_CELLS_OF_POWERS = 5_000_000
_NO_S = (
    "S is not formed, since the powers of L would fill in. W is applied first, which gives the "
    "same Z: u⁽ᵏ⁾ = x⁽ᵏ⁾ Wᵀ."
)


def trace(
    graph: Graph,
    task: Task,
    outcome: Outcome,
    notes: list[str],
    *,
    backward: bool,
    lr: float | None,
    exact: bool | None,
    view: View,
) -> tuple[Trace, Step]:
    """The winner's trace, and the step in it that is the prediction."""
    model, rate, weights = outcome.winner.model, outcome.winner.recipe.rate, outcome.trained.weights
    formula, more_notes = _prediction(graph, model)
    y, inputs = formula[-1], dict(weights)
    if len(task.train):
        formula.append(loss(y, len(task.train)))
        inputs |= loss_inputs(y, task.targets(task.train))
    values = bind(graph, formula, inputs)
    if backward:
        steps, effect = _backward(formula[-1], values, rate, may_shrink=lr is None)
        formula, more_notes = formula + steps, [*more_notes, effect]
    result = Trace(graph, model, formula, values, notes=notes + more_notes, exact=exact, view=view)
    if model.kind == "laplacian":
        result.opening_notes += _drift(
            result.value(y.operands[0]).T, outcome.trained.scores, model.k
        )
        digits = _significant_digits(result.steps, values, view.digits)
        result.significant = {key + end: digits for key in ("h", "W", "b") for end in ("", "_next")}
    return result, y


def _drift(Z: Array, trained: Array, K: int) -> list[str]:
    """The formula's own h cancels heavily at a high K, so hold its Z against the trained one."""
    drift = storage.largest(two_sided(Z) - trained)
    if drift > max(0.01, 1e-4 * storage.largest(trained)):
        raise too_deep(K)
    if drift <= 1e-6:
        return []
    return [
        f"Precision is lost at K = {K}: the terms of S cancel, so Z is only within {drift:.0e} of "
        "the trained model's."
    ]


def _prediction(graph: Graph, model: Model) -> tuple[list[Step], list[str]]:
    """The model's landmarks, and a note if they had to be reordered to fit in memory."""
    formula = model.formula(graph.node_axis)
    cells = math.prod(graph.features.shape) * model.k
    fills_in = storage.is_sparse(graph.features) and not graph.has_features
    if model.kind != "laplacian" or not model.k or not (fills_in or cells > _CELLS_OF_POWERS):
        return formula, []
    steps = by_key(formula)
    S, W, Z = steps["S"], steps["W"], steps["Z"]
    u = laplacian.powers(
        steps["L"], (steps["X0"] @ W.T).named("U0", "u⁽⁰⁾", "Weigh the features"), model.k, "u"
    )
    U = S.operands[0].apply(S.operation, *u)
    U = U.named("U", title=S.title)
    scores = U.T + steps["b"] if "b" in steps else U.T
    return [steps["L"], *u, substitute(formula[-1], {Z.key: lambda _: scores})], [_NO_S]


def _backward(Loss: Step, values: Values, rate: float, may_shrink: bool) -> tuple[list[Step], str]:
    """Every gradient back to the weights, each weight after a plain step, and what that does."""
    steps = by_key([Loss])
    sources = [x for key, x in steps.items() if x.is_given and key[0] in "Wbh"]
    slopes = gradients(Loss, sources)

    def loss_at(rate: float) -> float:
        moved = {W.key: values[W - rate * slopes[W]] for W in sources}
        return float(Values({**values.inputs, **moved})[Loss][0, 0])

    # A recipe's rate is for Adam, and plain descent at that rate can overshoot by far.
    before, rates = values[Loss][0, 0], [rate / 10**k for k in range(40)]
    downhill = next((x for x in rates if loss_at(x) <= before), rate)
    rate = downhill if may_shrink else rate
    note = (
        f"One plain step at rate {rate:g} takes the loss from {before:.6g} to {loss_at(rate):.6g}."
    )
    if rate != downhill:
        note += f" It overshoots; --lr {downhill:g} does not."
    after = (
        (W - rate * slopes[W]).named(f"{W.key}_next", f"{W.symbol}′", "One step of descent")
        for W in sources
    )
    return [*(G for x, G in slopes.items() if x.key and x is not Loss), *after], note


def _significant_digits(steps: Mapping[str, Step], values: Values, decimals: int) -> int:
    """How many digits of h and W give y back. The terms of Z cancel, so it may be many."""
    combination = next(x for x in steps.values() if isinstance(x.operation, Combination))
    h, *powers = combination.operands
    weigh = np.abs(values[steps["W"]]).T if combination.key == "S" else None
    reach = 0.0
    for factor, power in zip(values[h][0], powers, strict=True):
        sizes = storage.entrywise(np.abs, values[power])
        reach += abs(factor) * storage.largest(sizes if weigh is None else sizes @ weigh)
    return min(17, max(6, math.ceil(math.log10(min(reach, 1e20) + 1)) + decimals + 2))
