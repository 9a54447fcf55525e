import numpy as np
import pytest
import scipy.sparse
from helpers import arrays, random_graph

import gcntrace
from gcntrace.algebra import storage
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
def test_shortcuts_give_the_formulas_numbers(options, size):
    graph = random_graph(size, size, 6, directed=True)
    fit = gcntrace.fit(graph, labels={0: "a", 1: "b", 2: "c"}, epochs=2, **options)
    Z, rows = weights_first(fit.y.operands[0]), np.array([1, 5, size - 1])
    part, values = only_rows(
        Z if Z.rows.is_nodes else Z.T, rows, fit.trace.numbers, fit.weights.keys() - {"mean", "s"}
    )
    (scores,) = Replay([part], values, fit.weights, float)(fit.weights)
    np.testing.assert_allclose(scores, fit.scores[rows], atol=1e-10)


@pytest.mark.parametrize("convention", ["paper", "pyg", "dgl", "pygcn"])
def test_sparse_storage_gives_what_dense_does(convention, monkeypatch):
    def run():
        A = random_graph(1, 40, directed=True).adjacency
        graph = gcntrace.Graph(A, np.eye(40, 25) * 2, directed=True)
        options = {"model": "gcn", "convention": convention, "epochs": 0, "backward": True}
        return gcntrace.fit(graph, labels={0: "a", 1: "b"}, **options).trace

    dense = arrays(run())
    monkeypatch.setattr(storage.construction, "SPARSE_CELLS", 100)
    trace = run()
    assert scipy.sparse.issparse(trace["A_hat"].values)
    assert scipy.sparse.issparse(trace["H0"].values)
    for key, values in arrays(trace).items():
        np.testing.assert_allclose(values, dense[key], atol=1e-13)


def test_threads_change_no_digit(monkeypatch):
    A, X = random_graph(0, 500).adjacency, np.random.default_rng(0).normal(size=(500, 5))
    monkeypatch.setattr(storage.arithmetic, "THREADED_WORK", 1)
    np.testing.assert_array_equal(storage.product(A, X), A @ X)


def test_a_trace_that_frees_its_values_shows_the_same(monkeypatch):
    graph = random_graph(0, 300)
    kept = gcntrace.forward(graph, dims=[4, 2], init="glorot")
    monkeypatch.setattr("gcntrace.tracing.trace._KEPT_CELLS", 0)
    freed = gcntrace.forward(graph, dims=[4, 2], init="glorot")
    np.testing.assert_array_equal(freed["H1"], kept["H1"])
    assert str(freed) == str(kept)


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
