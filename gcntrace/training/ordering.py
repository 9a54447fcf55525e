"""Training sees the nodes in the order of their ids, so the order of a file's rows decides nothing.

Folds, initial weights, dropout masks, samples and rounding all go by position. Sorting once, and
putting the results back, makes all of them go by the ids.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.operations.arithmetic import Concat, Hadamard, Product, Sum
from gcntrace.algebra.steps import Step, walk
from gcntrace.algebra.storage import Array
from gcntrace.data.dataset import Dataset
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import NodeTable
from gcntrace.graph.names import natural
from gcntrace.models.inputs import values_for
from gcntrace.models.model import Model
from gcntrace.models.prediction import class_scores
from gcntrace.models.presets import Recipe
from gcntrace.training.selection import Outcome
from gcntrace.training.task import NONE, Task


class ById:
    """A graph and its task with the nodes sorted by id, and without the test labels."""

    def __init__(self, graph: Dataset, task: Task) -> None:
        self._given, self._rows = graph, _sorted(graph.nodes)
        self._back = np.argsort(self._rows)
        self._columns = np.arange(len(graph.feature_names))
        # The columns of X = I are nodes too, in whichever order a saved model lists them.
        if len(self._columns) == len(self._rows) and set(graph.feature_names) == set(graph.nodes):
            self._columns = _sorted(graph.feature_names)
        is_sorted = all((np.diff(x) > 0).all() for x in (self._rows, self._columns))
        self.graph = graph if is_sorted else self._sorted_graph()
        self.task = task._replace(
            truth=np.where(task.given, task.truth, NONE)[self._rows],
            train=np.sort(self._back[task.train]),
            val=np.sort(self._back[task.val]),
            test=task.test[:0],
            given=task.given[self._rows],
        )

    def _sorted_graph(self) -> Dataset:
        graph, rows, columns = self._given, self._rows, self._columns
        X = storage.take(graph.features, rows, columns) if graph.has_features else None
        if isinstance(X, np.ndarray):  # how it lies in memory decides how its sums round
            X = np.asarray(X, order="F" if np.isfortran(graph.features) else "C")
        names = [graph.feature_names[j] for j in columns] if graph.has_features else []
        twin = graph.with_table(NodeTable(numbers=X, numeric=names), [graph.nodes[i] for i in rows])
        return twin.with_matrices(adjacency=storage.take(graph.adjacency, rows, rows))

    def sorted_weights(self, model: Model, weights: Mapping[str, Array]) -> dict[str, Array]:
        if self.graph is self._given:
            return dict(weights)
        return _reordered(model, weights, self._rows, self._columns)

    def sorted_recipe(self, model: Model, recipe: Recipe) -> Recipe:
        starts = {key: getattr(x.operation, "start", None) for key, x in model.parameters.items()}
        stated = {key: x for key, x in starts.items() if isinstance(x, np.ndarray)}
        return recipe._replace(stated=self.sorted_weights(model, stated))

    def restored(self, outcome: Outcome) -> Outcome:
        """Return what was found on the sorted graph, in the order of the given one."""
        if self.graph is self._given:
            return outcome
        trained, back = outcome.trained, self._back
        model, weights = trained.model, trained.weights
        # The trace adds up in another order, and its rounding could break a tie another way.
        y = model.for_tracing(self.graph).formula(self.graph.node_axis)[-1]
        scores = class_scores(y, values_for(self.graph, [y], weights))
        trained = trained._replace(
            model=replace(model, node_names=self._given.nodes) if model.node_names else model,
            weights=_reordered(model, weights, back, np.argsort(self._columns)),
            scores=trained.scores[back],
        )
        return outcome._replace(
            trained=trained, graph_alone=outcome.graph_alone[back], scores=scores[back]
        )


def _sorted(names: Sequence[str]) -> Array:
    """Return the positions of the names in their natural order."""
    if all(name.isascii() and name.isdigit() and len(name) < 16 for name in names):
        numbers = np.fromiter(map(int, names), np.int64, len(names))  # far lighter than the keys
        if len(np.unique(numbers)) == len(names):
            return np.argsort(numbers)
    return np.array(sorted(range(len(names)), key=lambda i: natural(names[i])))


def _reordered(
    model: Model, weights: Mapping[str, Array], nodes: Array, features: Array
) -> dict[str, Array]:
    """Return the weights of the same model once its nodes and features are in these orders."""
    steps = walk(model.formula(Axis("node", len(nodes))))
    orders, moved = _orders(steps, {"node": nodes, "feature": features}), dict(weights)
    for step in steps:
        # Weights of the wrong shape are left for `bind` to refuse.
        if step.key in weights and weights[step.key].shape == step.shape:
            moved[step.key] = storage.take(weights[step.key], *map(orders.get, _axes(step)))
    return {key: np.ascontiguousarray(x) for key, x in moved.items()}


def _orders(steps: Sequence[Step], by_kind: Mapping[str, Array]) -> dict[Axis, Array]:
    """Return each axis's order. It follows those that it is joined from, as in concat(X, A X) W."""
    orders = {x: by_kind[x.kind] for step in steps for x in _axes(step) if x.kind in by_kind}
    known = 0
    while known < len(orders):
        known = len(orders)
        for step in steps:
            parts = [x.columns for x in step.operands]
            is_joined = isinstance(step.operation, Concat)
            if is_joined and not orders.keys().isdisjoint(parts):
                starts = np.cumsum([0, *(x.size for x in parts)])
                pieces = (orders.get(x, np.arange(x.size)) + starts[k] for k, x in enumerate(parts))
                orders[step.columns] = np.concatenate(list(pieces))
            elif is_joined and (np.diff(orders.get(step.columns, [])) < 0).any():
                raise GcntraceError(
                    "with no features, X = I has a column for each node, and this model adds it to "
                    "joined matrices. The order of the nodes would then decide its labels. Put a "
                    "linear layer first."
                )
            for a, b in _matched(step):
                if a.size == b.size and (a in orders) != (b in orders):
                    orders[a] = orders[b] = orders[a if a in orders else b]
    return orders


def _axes(step: Step) -> tuple[Axis, Axis]:
    return step.rows, step.columns


def _matched(step: Step) -> Iterator[tuple[Axis, Axis]]:
    if isinstance(step.operation, Product):
        yield step.operands[0].columns, step.operands[1].rows
    elif isinstance(step.operation, Sum | Hadamard):
        yield from zip(*map(_axes, step.operands), strict=True)
