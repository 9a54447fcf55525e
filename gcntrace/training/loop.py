"""Training: replay a model's formula and its gradient, and step with Adam."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import LEARNED, SINGLE, Role
from gcntrace.algebra.evaluation import Replay
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.operations.activations import LogSoftmax, Sigmoid
from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.operations.learning import DropoutMask
from gcntrace.algebra.pruning import only_rows
from gcntrace.algebra.reordering import weights_first
from gcntrace.algebra.steps import Step, by_key, given, rewrite, walk, with_role
from gcntrace.algebra.storage import Array
from gcntrace.data.dataset import Dataset
from gcntrace.errors import GcntraceError
from gcntrace.models import scaling
from gcntrace.models.inputs import initial_weights, values_for
from gcntrace.models.model import Model
from gcntrace.models.prediction import loss, loss_inputs, prediction, scores_of, two_sided
from gcntrace.models.presets import Recipe
from gcntrace.training.task import Task

DROPOUT = 0.5
_RAMP = 100  # epochs over which the consistency term comes in
_MEMORY, _SHARPNESS = 0.8, 1 / 0.3


class Trained(NamedTuple):
    model: Model  # solving may have chosen its parts
    weights: dict[str, Array]  # in the formula's own terms, with any stored scaling
    scores: Array  # N×C, before the softmax
    losses: Sequence[float] = ()
    epoch: int = 0  # whose weights these are
    is_fresh: bool = False  # whether they are still the recipe's starting weights


class Trainer:
    """One model on one graph, which can be trained on any of the labels."""

    def __init__(
        self,
        graph: Dataset,
        model: Model,
        recipe: Recipe,
        seed: int,
        start: Mapping[str, Array] | None = None,
    ) -> None:
        self.model, self.recipe, self.seed = model, recipe, seed
        self.basis = model.preset.basis(model, graph)
        given = dict(start or {})
        is_applied = bool(given) and not recipe.epochs
        learning = model if is_applied else model.for_training()
        self.y = self.basis.formula(learning.formula(graph.node_axis)[-1])

        known = scaling.measured(graph.features, model.scaling) | given
        stored = with_role(learning.parameters.values(), Role.STORED)
        self.stored = {step.key: known[step.key] for step in stored}
        self.values = values_for(graph, [self.y], self.stored | self.basis.inputs)

        learned = [step.key for step in with_role(model.parameters.values(), *LEARNED)]
        self.given = {key: given[key] for key in learned if key in given}
        if self.given:
            self.start = self.basis.from_formula(self.given)
        else:
            initial = initial_weights(model, recipe.init, seed) | dict(recipe.stated)
            self.start = self.basis.start({key: initial[key] for key in learned})
        # Single precision halves the work on a large graph. The trace is always double.
        is_large = storage.is_sparse(graph.adjacency) or storage.is_sparse(graph.features)
        self.dtype = np.float32 if is_large and recipe.dropout else np.float64

    def train(self, task: Task, rows: Array, val: Array, tick: Callable[[], None]) -> Trained:
        """Learn from `rows`. With `val` rows, keep the epoch that did best on them."""
        weights = {key: x.astype(self.dtype) for key, x in self.start.items()}
        losses: list[float] = []
        best, kept = self.start, 0
        if self.recipe.epochs and weights:
            with np.errstate(all="ignore"):
                best, losses, kept = self._descend(weights, task, rows, val, tick)
        best = {key: x.astype(float) for key, x in best.items()}
        Z, values = _cheap_scores(self.y), self.values.fork(best)
        scores = two_sided(storage.dense(values[Z]))
        measured = {x.key: values[x] for x in with_role(walk([Z]), Role.STORED)}
        if not (np.isfinite(scores).all() and np.isfinite(losses).all()):
            raise GcntraceError("training overflowed. Use a smaller --lr, or --scale columns.")
        is_fresh = not (self.given or losses)
        own = self.given if self.given and not losses else self.basis.to_formula(best)
        return Trained(self.model, own | self.stored | measured, scores, losses, kept, is_fresh)

    def _descend(
        self,
        weights: dict[str, Array],
        task: Task,
        rows: Array,
        val: Array,
        tick: Callable[[], None],
    ) -> tuple[dict[str, Array], list[float], int]:
        recipe = self.recipe
        step = self._gradient(task, rows)
        validate = self._validator(task, val) if (task.truth[val] >= 0).any() else None
        # The squared loss is a sum where cross-entropy is a mean, so its decay grows to match.
        scale = len(rows) if isinstance(self.y.operation, Sigmoid) else 1
        optimisers = []
        for key, matrix in weights.items():
            parameter = self.model.parameters[key]
            rate = recipe.rate * recipe.rate_factor(parameter)
            decay = scale * recipe.decay(parameter)
            optimisers.append(Adam(matrix, rate, decay))
        pull = _Consistency(len(task.truth), len(task.classes), self.dtype)
        best, best_score, kept = weights, (-1.0, 0.0), recipe.epochs
        losses: list[float] = []
        for epoch in range(1, recipe.epochs + 1):
            Loss, y, *grads = step(weights | pull.inputs(epoch, recipe.consistency))
            losses.append(float(Loss[0, 0]))
            if not math.isfinite(losses[-1]):
                break
            if recipe.consistency:
                pull.remember(y)
            for optimiser, grad in zip(optimisers, grads, strict=True):
                optimiser.step(grad)
            if validate and (score := validate(weights)) > best_score:
                best, best_score, kept = {key: x.copy() for key, x in weights.items()}, score, epoch
            tick()
        return best, losses, kept

    def _with_dropout(self) -> Step:
        recipe, mask = self.recipe, DropoutMask(DROPOUT, np.random.default_rng([self.seed, 1]))

        def drop(H: Step) -> Step:
            if recipe.dropout and recipe.dropout(H):
                return (H * H.apply(mask)).named_like(H)
            if recipe.node_dropout(H):
                return (H * H.apply(Total(1)).apply(mask)).named_like(H)
            return H

        return rewrite([self.y], drop)[self.y]

    def _gradient(self, task: Task, rows: Array) -> Replay:
        """Return a replay of the loss, the prediction and each gradient, with fresh dropout."""
        Z, values = _cheap_scores(self._with_dropout()), self.values
        target = task.weighted_targets(rows)
        if not self.recipe.consistency:  # then no other node matters
            Z, values = only_rows(Z, rows, values, self.start)
            target = target[rows]
        y = prediction(Z)
        Loss = objective = loss(y, len(rows))
        if self.recipe.consistency:
            gap = y - given("goal", y.rows, y.columns)
            objective += given("pull", SINGLE, SINGLE) * (gap * gap).apply(Total(0)).apply(Total(1))

        sources = [step for key, step in by_key([Z]).items() if key in self.start]
        grads = {step.key: G for step, G in gradients(objective, sources).items() if step.is_given}
        outputs = [Loss, y, *(grads[key] for key in self.start)]
        values = values.fork(loss_inputs(y, target))
        return Replay(outputs, values, {*self.start, "goal", "pull"}, self.dtype)

    def _validator(self, task: Task, val: Array) -> Callable[..., tuple[float, float]]:
        """Return what scores weights on the val rows: likelihood, which is steadier than a count.

        Consistency inflates confidence on purpose, so with it the count comes first.
        """
        Z, values = only_rows(_cheap_scores(self.y), val, self.values, self.start)
        replay, truth = Replay([Z], values, self.start, self.dtype), task.truth[val]
        known, counts = np.flatnonzero(truth >= 0), task.weights(val)

        def score(weights: dict[str, Array]) -> tuple[float, float]:
            logs = LogSoftmax().value(two_sided(replay(weights)[0]))
            right = counts @ (logs.argmax(1) == truth) if self.recipe.consistency else 0
            return float(right), float(counts[known] @ logs[known, truth[known]])

        return score


def _cheap_scores(y: Step) -> Step:
    return weights_first(scores_of(y))


class _Consistency:
    """The goal that unlabelled nodes learn from: their recent predictions, made more decided."""

    def __init__(self, nodes: int, classes: int, dtype: Any) -> None:
        self.recent = np.full((nodes, classes), 1 / classes, dtype)

    def remember(self, y: Array) -> None:
        self.recent += (1 - _MEMORY) * (y - self.recent)

    def inputs(self, epoch: int, strength: float) -> dict[str, Array]:
        if not strength:
            return {}
        goal = self.recent**_SHARPNESS
        pull = strength * min(1, epoch / _RAMP) / len(goal)
        return {"goal": goal / storage.total(goal, 1), "pull": np.full((1, 1), pull, goal.dtype)}


class Adam:
    """Kingma and Ba's optimiser for one matrix, which it changes in place."""

    def __init__(self, weights: Array, rate: float, decay: float) -> None:
        self.weights, self.rate, self.decay = weights, rate, decay
        self.mean, self.square, self.steps = np.zeros_like(weights), np.zeros_like(weights), 0

    def step(self, grad: Array) -> None:
        self.steps += 1
        grad = storage.dense(grad) + self.decay * self.weights
        self.mean += 0.1 * (grad - self.mean)
        self.square += 0.001 * (grad * grad - self.square)
        size = np.sqrt(self.square / (1 - 0.999**self.steps)) + 1e-8
        self.weights -= self.rate / (1 - 0.9**self.steps) * self.mean / size
