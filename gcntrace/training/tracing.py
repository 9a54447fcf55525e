"""A trained model as `fit` traces it: prediction, loss and one step of learning."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import LEARNED, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.steps import Step, walk, with_role
from gcntrace.algebra.storage import Array
from gcntrace.data.dataset import Dataset
from gcntrace.errors import listed
from gcntrace.models.inputs import values_for
from gcntrace.models.model import Model
from gcntrace.models.prediction import class_scores, loss, loss_inputs
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import View
from gcntrace.training.selection import Outcome
from gcntrace.training.task import Task


def trace(
    graph: Dataset,
    task: Task,
    outcome: Outcome,
    notes: list[str],
    *,
    backward: bool,
    lr: float | None,
    exact: bool | None,
    view: View,
) -> Trace:
    model, inputs = outcome.trained.model.for_tracing(graph), dict(outcome.trained.weights)
    formula, notes = model.formula(graph.node_axis), notes + model.notes(graph)
    if backward and (learning := model.for_training()) != model:
        # Training differentiates through the statistics. A saved model's may be another graph's.
        was_trained_here = outcome.trained.is_fresh or outcome.trained.losses
        if was_trained_here or _measures_as_stored(learning, graph, inputs):
            formula = learning.formula(graph.node_axis)
        else:
            notes.append(
                "The stored means and variances are not this graph's, so the gradients hold them "
                "fixed. Training would measure them again: see its gradients with --epochs 1."
            )
    y, further = formula[-1], []
    if len(task.train):
        further.append(loss(y, len(task.train)))
        inputs |= loss_inputs(y, task.weighted_targets(task.train))
    values = values_for(graph, formula, inputs)
    moved: list[Step] = []
    if backward:
        Loss = further[0]
        learned = with_role(walk([Loss]), *LEARNED)
        grads = gradients(Loss, learned)
        rate, effect = _plain_rate(Loss, grads, values, outcome.winner.recipe.rate, lr)
        moved = [_after_descent(W, grads[W], rate) for W in learned]
        further += [*(G for x, G in grads.items() if x.key and x is not Loss), *moved]
        notes += [effect, *_zero_gradient_notes(grads, values)]
    result = Trace(
        graph, model, formula, values, further=further, notes=notes, exact=exact, view=view
    )

    basis = model.preset.basis(model, graph)
    result.value(y)
    if outcome.trained.is_fresh:
        result.opening_notes += basis.notes_on_start()
    result.opening_notes += basis.compare_scores(class_scores(y, values), outcome.trained.scores)
    if digits := basis.digits(result.steps, values, view.digits):
        result.significant = dict.fromkeys([*with_role(result.order, *LEARNED), *moved], digits)
    return result


def _measures_as_stored(learning: Model, graph: Dataset, weights: Mapping[str, Array]) -> bool:
    formula = learning.formula(graph.node_axis)
    values, measured = values_for(graph, formula, weights), with_role(walk(formula), Role.STORED)
    return all(np.allclose(values[x], weights[x.key], 1e-9, 1e-12) for x in measured)


def _zero_gradient_notes(grads: Mapping[Step, Step], values: Values) -> list[str]:
    """Say why some weights get no gradient at the very start."""
    learned = with_role(grads, *LEARNED)
    zeros = [W.key for W in with_role(learned, Role.WEIGHT) if not storage.largest(values[W])]
    still = [grads[W].key for W in learned if not storage.largest(values[grads[W]])]
    if not (zeros and still) or len(still) == len(learned):
        return []
    return [
        f"{listed(still)} is 0 because {listed(zeros)} starts at 0, so nothing that it multiplies "
        "can change the loss yet. See the next step with --epochs 1."
    ]


def _after_descent(W: Step, grad: Step, rate: float) -> Step:
    return (W - rate * grad).named(f"{W.key}_next", f"{W.symbol}′", "One step of descent")


def _plain_rate(
    Loss: Step, grads: Mapping[Step, Step], values: Values, adams: float, asked: float | None
) -> tuple[float, str]:
    """Return the rate of one plain step of descent, and a note on what that step does."""

    def loss_at(rate: float) -> float:
        moved = {W.key: values[W - rate * grads[W]] for W in with_role(grads, *LEARNED)}
        return float(Values({**values.inputs, **moved})[Loss][0, 0])

    # A recipe's rate is for Adam, and plain descent at that rate can overshoot by far.
    before, rates = values[Loss][0, 0], [adams / 10**k for k in range(40)]
    downhill = next((x for x in rates if loss_at(x) <= before), adams)
    rate = asked or downhill
    note = (
        f"One plain step at rate {rate:g} takes the loss from {before:.6g} to {loss_at(rate):.6g}."
    )
    if rate != downhill:
        note += f" It overshoots; --lr {downhill:g} does not."
    return rate, note
