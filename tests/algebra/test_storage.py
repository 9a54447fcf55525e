import numpy as np
import pytest
import scipy.sparse
from helpers import arrays, random_graph

import gcntrace
from gcntrace.algebra import storage


@pytest.mark.parametrize("convention", ["paper", "pyg", "dgl", "pygcn"])
def test_sparse_storage_gives_what_dense_does(convention, monkeypatch):
    def run():
        A = random_graph(1, 40, directed=True).adjacency
        graph = gcntrace.Graph(A, np.eye(40, 25) * 2, directed=True)
        options = {"model": "gcn", "convention": convention, "epochs": 0, "backward": True}
        return gcntrace.fit(graph, labels={0: "a", 1: "b"}, **options).trace

    dense = arrays(run())
    monkeypatch.setattr(storage, "SPARSE_CELLS", 100)
    trace = run()
    assert scipy.sparse.issparse(trace["A_hat"].values)
    assert scipy.sparse.issparse(trace["H0"].values)
    for key, values in arrays(trace).items():
        np.testing.assert_allclose(values, dense[key], atol=1e-13)


def test_threads_change_no_digit(monkeypatch):
    A, X = random_graph(0, 500).adjacency, np.random.default_rng(0).normal(size=(500, 5))
    monkeypatch.setattr(storage, "THREADED_WORK", 1)
    np.testing.assert_array_equal(storage.product(A, X), A @ X)
