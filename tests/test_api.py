import numpy as np
import pytest
import scipy.sparse

import gcntrace


def test_the_public_names():
    names = "load Graph forward laplacian fit check Trace Matrix Fit Check GcntraceError"
    assert sorted(gcntrace.__all__) == sorted(names.split())


def test_nothing_prints(capsys):
    gcntrace.check(against=gcntrace.forward()["H1"])
    gcntrace.laplacian().save("t.html")
    gcntrace.fit()
    assert capsys.readouterr() == ("", "")


def test_a_trace_is_a_read_only_mapping():
    trace = gcntrace.forward()
    trace["A"].values[0, 0] = np.asarray(trace["A"])[0, 1] = 9
    assert np.asarray(trace["A"])[0].tolist() == [0, 1, 1]
    assert trace.get("nothing") is None
    assert trace["A_hat"].formula == "Â = D̃^-1/2 Ã D̃^-1/2"
    with pytest.raises(TypeError):
        trace["A"] = 0
    with pytest.raises(KeyError, match="Nearest: H1"):
        trace["h1"]


def test_a_graph_from_arrays_scipy_or_pairs():
    A, X = (
        np.array([[0, 1, 1], [1, 0, 0], [1, 0, 0]]),
        np.array([[0.1, 0.2], [0.2, 0.6], [0.4, 0.2]]),
    )
    graphs = [
        gcntrace.Graph(A, X),
        gcntrace.Graph(scipy.sparse.coo_matrix(A), scipy.sparse.csr_array(X)),
        gcntrace.Graph(edges=[(0, 1), (2, 0)], features=X),
    ]
    A[:] = X[:] = 0  # a graph keeps its own copy
    for graph in graphs:
        np.testing.assert_array_equal(gcntrace.forward(graph)["H1"], gcntrace.forward()["H1"])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: gcntrace.Graph(np.ones((2, 3))), "2×3, not square"),
        (lambda: gcntrace.Graph(np.eye(2), np.ones((3, 1))), "3×1, but A is 2×2"),
        (lambda: gcntrace.Graph([[np.nan]]), "finite"),
        (lambda: gcntrace.Graph(np.eye(2), nodes="aa"), "must all differ"),
        (lambda: gcntrace.Graph(edges=[]), "no nodes"),
        (lambda: gcntrace.forward(gcntrace.Graph([[0]]), directed=True), "for reading a file"),
        (lambda: gcntrace.forward(activation="swish"), "Choose from: relu"),
        (lambda: gcntrace.fit(labels=["a", "b"]), "2 labels for 6 nodes"),
    ],
)
def test_bad_arguments(make, words):
    with pytest.raises(gcntrace.GcntraceError, match=words):
        make()


def test_pandas_rows_join_by_their_index():
    pd = pytest.importorskip("pandas")
    edges, table = (
        pd.DataFrame([("a", "b"), ("b", "c")]),
        pd.DataFrame({"u": [3, 1, 2]}, list("cab")),
    )
    graph = gcntrace.Graph(edges=edges, features=table)
    assert (graph.feature_names, graph.features.tolist()) == (("u",), [[1], [2], [3]])
    fit = gcntrace.fit(graph, labels=pd.Series(["yes", "no", None], list("cab")), epochs=1)
    assert [(row.node, row.label) for row in fit.labels if row.given] == [("a", "no"), ("c", "yes")]
    with pytest.raises(gcntrace.GcntraceError, match="lacks b"):
        gcntrace.Graph(edges=edges, features=table[:2])


def test_progress_is_reported():
    calls = []
    gcntrace.fit(epochs=7, progress=lambda *call: calls.append(call))
    assert ("Training laplacian", 7, 7) in calls


def test_a_file_and_an_array_together_are_refused_with_the_way_out(samples):
    for graph, features in (("graph.csv", np.eye(3)), (np.eye(3), "graph.features.csv")):
        with pytest.raises(gcntrace.GcntraceError, match="both as files, or both in memory"):
            gcntrace.forward(graph, features=features)
