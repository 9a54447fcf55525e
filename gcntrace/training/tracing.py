"""A trained model as `fit` traces it: prediction, loss and one step of learning."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.learning import Combination
from gcntrace.algebra.steps import Step, by_key, substitute
from gcntrace.algebra.storage import Array
from gcntrace.binding import bind
from gcntrace.graph import Graph
from gcntrace.models import laplacian
from gcntrace.models.loss import loss
from gcntrace.models.model import SCALING_KEYS, Model
from gcntrace.trace import Trace
from gcntrace.training.basis import too_deep
from gcntrace.training.choosing import Outcome
from gcntrace.training.loop import loss_inputs, two_sided
from gcntrace.training.task import Task
from gcntrace.view import View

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
    backward: bool,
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
    if backward:
        formula += _backward(formula[-1], weights, rate)
    values = bind(graph, formula, inputs)
    result = Trace(graph, model, formula, values, notes=notes + more_notes, exact=exact, view=view)
    if backward:
        result.opening_notes.append(_effect_of_step(formula, values, rate))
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


def _backward(Loss: Step, weights: Mapping[str, Array], rate: float) -> list[Step]:
    """Every gradient from the loss back to the weights, then each weight after a plain step."""
    sources = [x for key, x in by_key([Loss]).items() if key in weights and key not in SCALING_KEYS]
    slopes = gradients(Loss, sources)
    steps = [G for step, G in slopes.items() if step.key and step is not Loss]
    for W in sources:
        moved = W - rate * slopes[W]
        steps.append(moved.named(f"{W.key}_next", f"{W.symbol}′", "Take a step downhill"))
    return steps


def _effect_of_step(formula: list[Step], values: Values, rate: float) -> str:
    steps = by_key(formula)
    moved = {key.removesuffix("_next"): values[x] for key, x in steps.items() if "_next" in key}
    before, after = (x[steps["Loss"]][0, 0] for x in (values, Values({**values.inputs, **moved})))
    advice = (
        " It overshoots: plain descent needs a far smaller --lr here."
        if not after <= before
        else ""
    )
    return (
        f"One plain step at rate {rate:g} takes the loss from {before:.6g} to {after:.6g}.{advice}"
    )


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
