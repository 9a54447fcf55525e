import re

import numpy as np
import pytest
import scipy.sparse
from helpers import SAMPLES, arrays, random_adjacency
from numpy.testing import assert_allclose, assert_array_equal

import gcntrace


def test_the_tutorial():
    m = arrays(gcntrace.laplacian())
    assert list(m) == ["A", "D", "L", *(f"X{k}" for k in range(7))]
    assert_array_equal(m["D"], np.diag([2, 4, 4, 2, 4, 2]))
    assert m["X1"].T.tolist() == [
        [-145, 266, -124, -201, 408, -204],
        [202, -548, -72, -57, 440, 35],
        [-170, 460, 170, 63, -536, 13],
    ]
    assert m["X6"][0].tolist() == [86647, 692770, -740238]


@pytest.mark.parametrize("size", [4, 7, 12, 30, 250])
def test_agrees_with_networkx(size):
    nx = pytest.importorskip("networkx")
    G = nx.from_numpy_array(random_adjacency(np.random.default_rng(size), size))
    for normalized, oracle in (
        (False, nx.laplacian_matrix),
        (True, nx.normalized_laplacian_matrix),
    ):
        trace = gcntrace.laplacian(gcntrace.Graph(G), k=2, normalized=normalized)
        assert_allclose(trace["L"], oracle(G).toarray(), atol=1e-13)
        assert_allclose(trace["X2"], (oracle(G) @ oracle(G)).toarray(), atol=1e-11)


def test_networkx_weights_karate_and_the_sample_does_not():
    nx = pytest.importorskip("networkx")
    assert gcntrace.laplacian(gcntrace.Graph(nx.karate_club_graph()))["L"].values[0, 0] == 42
    assert gcntrace.laplacian(SAMPLES / "karate.csv")["L"].values[0, 0] == 16


def test_pixels_is_the_edge_detector():
    m = arrays(gcntrace.laplacian(SAMPLES / "pixels.csv", k=1))
    x = np.pad(m["X0"].reshape(7, 7), 1, "edge")
    stencil = 4 * x[1:-1, 1:-1] - x[2:, 1:-1] - x[:-2, 1:-1] - x[1:-1, 2:] - x[1:-1, :-2]
    assert_array_equal(m["X1"].reshape(7, 7), stencil)


def test_lost_precision_is_noted_and_overflow_refused(cli, samples):
    assert "Precision" not in cli("laplacian karate.csv -k 12 --show X12")
    text = cli("laplacian karate.csv -k 13 --show X13")
    assert "Precision is lost from x⁽¹³⁾" in text
    assert not re.search(r"\d{14}", text.partition("x⁽¹³⁾ 34×34")[2])
    assert "smaller K, or --normalized" in cli.error("laplacian karate.csv -k 300")


def test_a_negative_degree_matters_only_when_normalising(cli, write):
    write("g.csv", "a,b,-2\nb,c,5\n")
    assert cli.json("laplacian g.csv")["steps"][1]["values"][0][0] == -2
    assert 'line 1: negative weights give node "a"' in cli.error("laplacian g.csv --normalized")


def test_on_a_large_graph_without_features_nothing_fills_in():
    graph = gcntrace.Graph(edges=np.random.default_rng(0).integers(4000, size=(20000, 2)))
    trace = gcntrace.laplacian(graph)
    assert "X5" not in trace
    assert "take much memory" in " ".join(trace.notes)
    fit = gcntrace.fit(graph, labels={0: "a", 1: "b"}, epochs=20)
    assert "S" not in fit.trace
    for matrix in (*trace.values(), *fit.trace.values()):
        assert min(matrix.shape) < 20 or scipy.sparse.issparse(matrix.values)
    m = {key: fit.trace[key].values for key in ("L", "h", "W", "Z")}
    u, Z = m["W"][0], 0
    for h in m["h"][0]:
        u, Z = m["L"] @ u, Z + h * u
    assert_allclose(m["Z"][0], Z, atol=1e-9)
