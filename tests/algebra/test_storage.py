import numpy as np
import pytest
import scipy.sparse
from helpers import arrays, random_graph

import gcntrace
from gcntrace.algebra import storage
from gcntrace.algebra.storage import csr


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


@pytest.fixture
def uneven(monkeypatch):
    """Empty rows at both ends and in the middle, and a row longer than a block."""
    monkeypatch.setattr(storage, "THREADED_WORK", 0)
    monkeypatch.setattr(csr, "_BLOCK", 32)
    random = np.random.default_rng(0)
    m = random.normal(size=(60, 90)) * (random.random((60, 90)) < 0.1)
    m[[0, 1, 30, 58, 59]] = 0
    m[[20, 57]] = random.normal(size=(2, 90))
    return scipy.sparse.csr_array(m)


@pytest.mark.parametrize("cached", [0, 10**6])
def test_a_product_in_blocks_has_scipys_digits(uneven, monkeypatch, cached):
    monkeypatch.setattr(csr, "CACHED", cached)
    b = np.random.default_rng(1).normal(size=(90, 5))
    assert np.array_equal(storage.product(uneven, b), uneven @ b)


@pytest.mark.parametrize("shape", [(60, 1), (1, 90)])
def test_scaling_in_blocks_has_scipys_digits(uneven, shape):
    factors = np.random.default_rng(1).normal(size=shape)
    scaled = storage.multiply(uneven, factors)
    assert np.array_equal(scaled.toarray(), uneven.toarray() * factors)
