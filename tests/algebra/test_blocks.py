"""Work done in blocks of rows gives SciPy's own numbers, to the last bit."""

import numpy as np
import pytest
import scipy.sparse

from gcntrace.algebra import storage
from gcntrace.algebra.storage import csr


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
def test_a_product(uneven, monkeypatch, cached):
    monkeypatch.setattr(csr, "CACHED", cached)
    b = np.random.default_rng(1).normal(size=(90, 5))
    assert np.array_equal(storage.product(uneven, b), uneven @ b)


@pytest.mark.parametrize("shape", [(60, 1), (1, 90)])
def test_scaling(uneven, shape):
    factors = np.random.default_rng(1).normal(size=shape)
    scaled = storage.multiply(uneven, factors)
    assert np.array_equal(scaled.toarray(), uneven.toarray() * factors)
