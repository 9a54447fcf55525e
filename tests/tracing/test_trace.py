import numpy as np
from helpers import random_graph

import gcntrace


def test_a_trace_that_frees_its_values_shows_the_same(monkeypatch):
    graph = random_graph(0, 300)
    kept = gcntrace.forward(graph, dims=[4, 2], init="glorot")
    monkeypatch.setattr("gcntrace.tracing.trace._KEPT_CELLS", 0)
    freed = gcntrace.forward(graph, dims=[4, 2], init="glorot")
    np.testing.assert_array_equal(freed["H1"], kept["H1"])
    assert str(freed) == str(kept)
