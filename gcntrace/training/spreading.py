"""Label propagation: the labels spread along every positive edge, in both directions."""

from __future__ import annotations

from collections.abc import Sequence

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


def spread_labels(graph: Graph, task: Task, sources: Sequence[Array]) -> list[Array]:
    """Return each node's class, or TIE, or NONE if no label reaches it, from each set of nodes."""
    A, nodes = graph.adjacency, graph.node_axis
    if storage.has_negatives(A):
        A = storage.entrywise(lambda x: np.maximum(x, 0), A)
    values = Values(graph.inputs() | {"A": storage.maximum(A, A.T) if graph.directed else A})
    labels = np.hstack([task.targets(rows) for rows in sources])  # one pass over A serves them all
    start = given("labels", nodes, Axis("column", labels.shape[1]))
    spread = PageRank(STEPS)(start, Scope(Operators(nodes), [start]))
    (scores,) = Replay([spread], values, ["labels"], float)({"labels": labels})
    return [_winners(x) for x in np.split(scores, len(sources), axis=1)]


def _winners(scores: Array) -> Array:
    second, first = np.sort(scores, axis=1)[:, -2:].T
    return np.select([first > second * (1 + 1e-9), first > 0], [scores.argmax(1), TIE], NONE)
