import json
import os

import numpy as np
import pytest
from helpers import random_weights
from numpy.testing import assert_array_equal

import gcntrace
from gcntrace.weights.building import open_early

OURS = random_weights(0, 2, 4, 3)
W0, b0, W1, b1 = OURS.values()


def output(weights):
    return gcntrace.forward(weights=weights, last_activation="none")["H2"].values


@pytest.mark.parametrize(
    "named",
    [
        {
            "convs.10.bias": b1,
            "convs.10.lin.weight": W1.T,
            "convs.2.bias": b0,
            "convs.2.lin.weight": W0.T,
        },
        {"layers.0.weight": W0, "layers.0.bias": b0, "layers.1.weight": W1, "layers.1.bias": b1},
        {"gc2.weight": W1, "gc2.bias": b1, "gc1.weight": W0, "gc1.bias": b0},
        {"end.weight": W1, "end.bias": b1, "start.weight": W0, "start.bias": b0},
    ],
)
def test_each_librarys_names(write, named):
    np.savez("w.npz", **named)
    write("w.json", json.dumps({key: x.tolist() for key, x in named.items()}))
    for weights in (named, "w.npz", "w.json"):
        assert_array_equal(output(weights), output(OURS))


def test_one_csv_for_each_layer(cli):
    for key, x in OURS.items():
        np.savetxt(f"{key}.csv", np.atleast_2d(x), delimiter=",")
    assert_array_equal(output("W0.csv,b0.csv,W1.csv,b1.csv"), output(OURS))
    last = cli.json("forward --weights W0.csv --weights W1.csv --last-activation none")["steps"][-1]
    assert_array_equal(last["values"], output([W0, W1]))


@pytest.mark.parametrize(
    "files",
    [
        {"W2": W1, "b2": b1, "W1": W0, "b1": b0},
        {"first": W0, "second": W1, "bias0": b0, "bias1": b1},
        {"c1.lin.weight": W0.T, "c1.bias": b0, "c2.lin.weight": W1.T, "c2.bias": b1},
    ],
)
def test_the_names_of_csv_files_count(files):
    for name, x in files.items():
        np.savetxt(f"{name}.csv", x, delimiter=",")
    assert_array_equal(output([f"{name}.csv" for name in files]), output(OURS))


def test_a_square_pyg_weight_is_transposed_by_its_name():
    graph = gcntrace.Graph([[0]], [[1, 0]])
    assert gcntrace.forward(graph, weights={"c.lin.weight": [[1, 3], [2, 4]]})[
        "Z1"
    ].values.tolist() == [[1, 2]]


def test_an_order_that_nothing_gives_is_asked_for(cli):
    safetensors = pytest.importorskip("safetensors.numpy")
    square = {"up.weight": np.eye(2), "down.weight": np.ones((2, 2))}
    safetensors.save_file(square, "w.safetensors")
    assert "ambiguous" in cli.error("forward --weights w.safetensors")
    assert_array_equal(gcntrace.forward(weights=square)["W0"], np.eye(2))


@pytest.mark.parametrize(
    ("named", "words"),
    [
        (
            {"c.lin.weight": W0.T, "bn.weight": b0, "bn.running_mean": b0},
            "bn.running_mean, bn.weight",
        ),
        ({"c.lin.weight": W0.T, "head.weight": np.ones((5, 7))}, "head in w.npz takes 7 columns"),
        ({"W0": W1}, "W0 in w.npz is 4×3, but X has 2 columns"),
        ({"W0": W0, "W1": W0}, "W1 in w.npz is 2×4, but W0 is 2×4"),
        ({"W0": W0, "b0": b1}, "b0 in w.npz is 1×3, but W0 is 2×4"),
        ({"W0": W0, "W2": W1}, "lacks W1"),
        ({"W0": W0 * np.nan}, "NaN"),
        ({"W0": np.array([{}])}, "never unpickles"),
        ({}, "is empty"),
    ],
)
def test_bad_weights(cli, named, words):
    np.savez("w.npz", **named)
    assert words in cli.error("forward --weights w.npz")


def test_a_pickle_gets_the_line_that_exports_it(cli, write):
    assert "np.savez(" in cli.error("forward --weights", write("model.pt", b"\x80\x04"))


def test_a_saved_trace_serves_as_weights():
    gcntrace.forward(weights=OURS).save("trace.npz")
    assert_array_equal(output("trace.npz"), output(OURS))


def test_an_npz_that_was_opened_early_is_not_opened_again():
    np.savez("w.npz", **OURS)
    opened = open_early(["w.npz"])
    os.remove("w.npz")
    assert_array_equal(output(opened), output(OURS))
    for other in (opened, OURS, "W0.csv", None):
        assert open_early(other) is other
