"""A cell may be off by as much as docs/check.md says, and by no more."""

import numpy as np
import pytest
from helpers import slow

import gcntrace

EDGES_OF_THE_RANGE = pytest.mark.parametrize(
    ("share", "agrees"),
    [(0.9, True), (-0.9, True), (1.1, False), pytest.param(-1.1, False, marks=pytest.mark.slow)],
)


def check(X, against):
    """With no edges, W = I and no activation, the right output is X itself."""
    graph = gcntrace.Graph(np.zeros((len(X), len(X))), X)
    return gcntrace.check(graph, weights=[np.eye(2)], last_activation="none", against=against)


@EDGES_OF_THE_RANGE
@pytest.mark.parametrize("largest", [1e-6, *slow(1), -1e6])
@pytest.mark.parametrize("size", [3, *slow(250)])
def test_an_array_may_be_off_by_1e_5_of_its_largest_value(size, largest, share, agrees):
    X = largest * np.linspace(0.01, 1, 2 * size).reshape(size, 2)
    theirs = X.copy()
    theirs[0, 0] += share * 1e-5 * largest
    assert check(X, theirs).agrees == agrees


@EDGES_OF_THE_RANGE
@pytest.mark.parametrize(
    ("text", "half_a_digit"),
    [("[[0.13 0.27] [0.51 0.99]]", 5e-3), ("[[0.1301 0.2701] [0.5101 0.9901]]", 5e-5)],
)
def test_text_may_also_be_off_by_half_of_its_last_digit(text, half_a_digit, share, agrees):
    X = np.array(text.replace("[", "").replace("]", "").split(), float).reshape(2, 2)
    X[0, 0] += share * (half_a_digit + 1e-5 * X.max())
    assert check(X, text).agrees == agrees


@EDGES_OF_THE_RANGE
def test_float16_may_be_off_by_4e_3(share, agrees):
    theirs = np.array([[0.125, 0.25], [0.5, 1]], np.float16)
    X = theirs.astype(float)
    X[0, 0] += share * 4e-3
    assert check(X, theirs).agrees == agrees


@pytest.mark.parametrize(
    ("text", "off_by"),
    [
        ("tensor([[0.1250, 0.2500], [0.5000, 1.0000]], dtype=torch.float16)", 4e-3),
        ("array([[0.1250, 0.2500], [0.5000, 1.0000]], dtype=float16)", 4e-3),
        ("tensor([[0.1250, 0.2500], [0.5000, 1.0000]], dtype=torch.bfloat16, grad_fn=<F>)", 1.6e-2),
    ],
)
@EDGES_OF_THE_RANGE
def test_printed_half_precision_is_known_by_its_dtype(text, off_by, share, agrees):
    X = np.array([[0.125 + share * off_by, 0.25], [0.5, 1]])
    assert check(X, text).agrees == agrees


@EDGES_OF_THE_RANGE
def test_large_printed_values_may_be_off_by_half_of_their_last_digit(share, agrees):
    X = np.array([[1.2346e8, -2.0001e8], [1.5e8, 1.1111e8]])
    X[0, 0] += share * (5e3 + 1e-5 * 2e8)
    assert (
        check(X, "tensor([[1.2346e+08, -2.0001e+08], [1.5000e+08, 1.1111e+08]])").agrees == agrees
    )
