import numpy as np
import pytest
import scipy.sparse
from helpers import arrays, random_graph

import gcntrace
from gcntrace.algebra import storage
from gcntrace.algebra.evaluation import Replay
from gcntrace.algebra.reordering import only_rows, weights_first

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
