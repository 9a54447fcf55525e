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
