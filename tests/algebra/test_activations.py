"""Values and gradients at the points that random inputs never hit."""

import numpy as np
import pytest
from helpers import arrays

import gcntrace
from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.steps import given

# exp overflows in the first row and underflows in the second, so no one shift serves both.
EXTREME = np.array([[1000.0, 1001, 1002], [-1000, -999, -998], [0, 1, 2]])
SOFTMAX = np.tile(np.exp([0, 1, 2]) / np.exp([0, 1, 2]).sum(), (3, 1))  # of each of those rows


def without_edges(X):
    """Â = I, so a layer with W = I has Z = X."""
    return gcntrace.Graph(np.zeros((len(X), len(X))), X)


@pytest.mark.parametrize(
    ("name", "expected"), [("softmax", SOFTMAX), ("log-softmax", np.log(SOFTMAX))]
)
def test_softmax_of_extreme_rows(name, expected):
    trace = gcntrace.forward(without_edges(EXTREME), weights=[np.eye(3)], last_activation=name)
    np.testing.assert_allclose(trace["H1"].values, expected, rtol=1e-12)


def test_softmax_and_cross_entropy_of_extreme_columns():
    graph, weights = without_edges(np.tile(EXTREME, (2, 1))), {"h": [[1.0]], "W": np.eye(3)}
    fit = gcntrace.fit(graph, labels=list("abcabc"), weights=weights, epochs=0)
    expected = np.tile(SOFTMAX, (2, 1))
    np.testing.assert_allclose(fit.trace["y"].values, expected.T, rtol=1e-12)
    np.testing.assert_allclose(fit.probabilities, expected, rtol=1e-12)
    assert fit.trace["Loss"].values[0, 0] == pytest.approx(-np.log(SOFTMAX[0]).mean())


def test_sigmoid_of_extreme_values():
    graph = without_edges([[-1000], [-50], [0], [1000]])
    trace = gcntrace.forward(graph, weights=[np.eye(1)], activation="sigmoid")
    np.testing.assert_allclose(trace["H1"].values[:, 0], [0, np.exp(-50), 0.5, 1], rtol=1e-12)


def test_relu_passes_no_gradient_at_exactly_zero():
    X = [[0, 1, -1], [1e-9, -1e-9, 0]]
    fit = gcntrace.fit(
        without_edges(X),
        labels=["a", "b"],
        weights={"W0": np.eye(3), "W1": [[1, 0], [2, 0], [3, 0]]},
        scale="none",
        epochs=0,
        backward=True,
    )
    m = arrays(fit.trace)
    np.testing.assert_array_equal(m["Z1"], X)
    assert m["dH1"].all()
    np.testing.assert_array_equal(m["dZ1"], m["dH1"] * [[0, 1, 0], [1, 0, 0]])


def test_what_is_subtracted_gets_the_opposite_gradient():
    """No model learns a subtracted step, so this needs a formula of its own."""
    a, b, c = (given(key, SINGLE, SINGLE) for key in "abc")
    slopes = gradients(((a - b) * c).named("y"), [a, b])
    values = Values({"a": np.array([[7.0]]), "b": np.array([[2.0]]), "c": np.array([[3.0]])})
    assert (values[slopes[a]].item(), values[slopes[b]].item()) == (3, -3)
