"""What the graph alone says: label propagation."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.evaluation import Replay, Values
from gcntrace.algebra.steps import given
from gcntrace.algebra.storage import Array
from gcntrace.graph.graph import Graph
from gcntrace.layers.operators import Operators
from gcntrace.layers.pagerank import PageRank
from gcntrace.layers.scope import Scope
from gcntrace.training.task import NONE, TIE, Task

STEPS = 20


class Propagation:
    """Labels spread along every positive edge, in both directions."""

    def __init__(self, graph: Graph) -> None:
        A, self._nodes = graph.adjacency, graph.node_axis
        if storage.has_negatives(A):
            A = storage.entrywise(lambda x: np.maximum(x, 0), A)
        self._graph, self._A = graph, storage.maximum(A, A.T) if graph.directed else A

    def labels(self, task: Task, rows: Array) -> Array:
        """Each node's class by the labels of `rows`; TIE, or NONE if they do not reach it."""
        start = given("labels", self._nodes, Axis("class", task.classes))
        spread = PageRank(STEPS)(start, Scope(Operators(self._nodes), [start]))
        values = Values(self._graph.inputs() | {"A": self._A})
        (scores,) = Replay([spread], values, ["labels"], float)({"labels": task.targets(rows)})
        second, first = np.sort(scores, axis=1)[:, -2:].T
        return np.select([first > second * (1 + 1e-9), first > 0], [scores.argmax(1), TIE], NONE)
