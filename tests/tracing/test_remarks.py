import numpy as np
import pytest
from helpers import SAMPLES

import gcntrace
from gcntrace import forward, laplacian

COMPLETE = gcntrace.Graph(1 - np.eye(4), np.arange(8).reshape(4, 2))
KARATE = SAMPLES / "karate.csv"


@pytest.mark.parametrize(
    ("words", "applies", "does_not"),
    [
        ("columns of H⁽¹⁾ are equal", forward, lambda: forward(init="glorot")),
        ("ReLU zeroed 9 of 9", lambda: forward(init=-1), forward),
        ("rows of H⁽¹⁾ are equal", lambda: forward(COMPLETE), forward),
        (
            "rows grow alike",
            lambda: forward(dims=[3] * 8),
            lambda: forward(KARATE, dims=[8, 8], init="glorot"),
        ),
        ("from 233 to 548", lambda: laplacian(k=1), lambda: laplacian(k=1, normalized=True)),
        ("4 distinct eigenvalues", lambda: laplacian(k=4), lambda: laplacian(k=3)),
        (
            "saturated",
            lambda: forward(init=50, activation="sigmoid"),
            lambda: forward(activation="sigmoid"),
        ),
        ("default stops at 10", lambda: laplacian(KARATE), laplacian),
        ("X = I", lambda: forward(KARATE), forward),
    ],
)
def test_a_note_is_there_only_when_it_applies(words, applies, does_not):
    assert words in " ".join(applies().notes)
    assert words not in " ".join(does_not().notes)


def test_the_complete_graph_averages_everything():
    np.testing.assert_allclose(forward(COMPLETE)["A_hat"], 0.25)


@pytest.mark.parametrize("ending", ["log-softmax", "softmax", "sigmoid"])
def test_a_last_activation_is_not_taken_for_over_smoothing(ending):
    def notes(depth):
        options = {"init": "glorot", "activation": "none", "last_activation": ending}
        return " ".join(forward(KARATE, dims=[8] * depth, **options).notes)

    assert "over-smoothing" not in notes(2)
    assert "over-smoothing" in notes(40)


def test_a_bias_that_makes_the_rows_alike_is_no_over_smoothing():
    graph = gcntrace.Graph(edges=[(k, (k + 1) % 9) for k in range(9)], features=np.eye(9)[:, :2])
    weights = {"W0": np.eye(2), "W1": 1e-4 * np.eye(2), "b1": np.ones(2)}
    assert "over-smoothing" not in " ".join(gcntrace.forward(graph, weights=weights).notes)


def test_a_negative_degree_keeps_its_line_when_fit_sorts_the_nodes(cli, write):
    write("n.csv", "node,x,label\nc,1,p\nb,2,q\na,3,\n")
    write("g.csv", "from,to,weight\na,b,1\nb,c,-5\n")
    assert "g.csv, line 3" in cli.error("fit g.csv --features n.csv --model gcn")
