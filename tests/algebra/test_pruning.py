import numpy as np
import pytest
from helpers import random_graph

import gcntrace
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.evaluation import Replay, Values
from gcntrace.algebra.operations.activations import Relu
from gcntrace.algebra.pruning import only_rows
from gcntrace.algebra.reordering import weights_first
from gcntrace.algebra.steps import given, walk
from gcntrace.layers.operators import Operators

MODELS = [
    {"model": "gcn"},
    {"model": "gcn", "dims": [9, 4, 3]},
    {"model": "appnp"},
    {"model": "laplacian"},
]


@pytest.mark.parametrize("size", [30, 400])
@pytest.mark.parametrize("options", MODELS, ids=str)
def test_reordering_and_pruning_give_the_formulas_numbers(options, size):
    graph = random_graph(size, size, 6, directed=True)
    fit = gcntrace.fit(graph, labels={0: "a", 1: "b", 2: "c"}, epochs=2, **options)
    Z, rows = weights_first(fit.y.operands[0]), np.array([1, 5, size - 1])
    part, values = only_rows(
        Z if Z.rows.is_nodes else Z.T, rows, fit.trace.numbers, fit.weights.keys() - {"mean", "s"}
    )
    (scores,) = Replay([part], values, fit.weights, float)(fit.weights)
    np.testing.assert_allclose(scores, fit.scores[rows], atol=1e-10)


def test_pruning_survives_a_skip_connection():
    graph = random_graph(0, 2000, directed=True)
    A, X = Operators(graph.node_axis).A, given("X", graph.node_axis, Axis("feature", 3))
    H = X @ given("W", X.columns, X.columns)
    for _ in range(2):
        H = (A @ H + H).apply(Relu())
    values, rows = Values(graph.inputs() | {"W": np.eye(3)}), np.array([0, 1])
    part, pieces = only_rows(H, rows, values, ["W"])
    np.testing.assert_allclose(pieces[part], values[H][rows])

    step = graph.adjacency.toarray() + np.eye(2000)
    field = np.count_nonzero((step[rows] @ step).any(0))
    assert max(x.rows.size for x in walk([part])) == field < 200
