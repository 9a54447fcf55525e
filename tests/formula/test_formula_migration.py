"""A formula from a saved model of format 2 gives the numbers that it gave when it was saved."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import gcntrace
from gcntrace.formula.migration import from_format_2

GRAPH = gcntrace.Graph(np.array([[1, 2], [1, 0]]), np.array([[1.0], [2.0]]), directed=True)


@pytest.mark.parametrize(
    ("text", "expected"),  # as the last release that wrote format 2 computed them
    [
        (r"2\frac{1}{2} X W", [31.5, 63.0]),
        (r"X W / \frac{1}{2}", [1.5, 3.0]),
        (r"\mathbf{2}\mathbf{3} X W_{1}2", [69.0, 138.0]),
        (r"A^12 \mathbf{X} W", [24573.0, 12291.0]),
        ("A = A + I; D^-1 A X W", [6.0, 9.0]),
        ("I = 2 I; X = 3 X; ReLU(Â H W) + X", [8.74264069, 10.0606602]),
        ("H^(l) W + A H^(l-1) W", [18.0, 9.0]),
        (r"X W \Theta", [9.0, 18.0]),
        ("X W_1 + A X W^{(1)}", [18.0, 9.0]),
        ("(Â + 0.5 diag(Â)) X W", [7.99264069, 6.31066017]),
        ("P = A A; (P + diag(P)) X W", [48.0, 33.0]),
        ("A 1 X W", [15.0, 3.0]),
        ("1^T X W", [3.0, 6.0]),
        ("A^2^3 X W", [381.0, 195.0]),
        ("D^3/2 X W^1", [40.5, 3.0]),
        ("T = 3; A^T X W", [9.0, 6.0]),
        ("T = 3; A^T X(2) W", [18.0, 12.0]),
        ("ones = A X; H0 = 2 X; ones W + H W", [18.0, 9.0]),
        ("LReLU(Σ(A X W))", [24.0, -12.0]),
    ],
)
def test_a_formula_keeps_its_numbers(text, expected):
    settings = from_format_2({"name": "formula", "text": text, "dims": "1"})
    assert (settings["name"], settings["dims"]) == ("formula", "1")
    trace = gcntrace.forward(GRAPH, formula=settings["text"], weights=[np.array([[3.0]])])
    assert_allclose(trace.value(trace.output).ravel(), expected)


@pytest.mark.parametrize(
    "text",
    [
        "relu(D^-1 A H W + b)",
        "B = A + I; R = diag(rowsum(B))^-1/2; softmax(R B R X W0)",
        "Ã = A + I; 0.5 D̃^-1 Ã X Θ",
        r"H^{(l+1)} = \text{ReLU}\left(\tilde{\mathbf{D}}^{-\frac{1}{2}} H^{(l)} W^{(l)}\right)",
    ],
)
def test_a_formula_that_means_the_same_keeps_its_text(text):
    assert from_format_2({"text": text}) == {"text": text}
