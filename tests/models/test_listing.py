import numpy as np
import pytest
from helpers import arrays, random_graph

import gcntrace


def test_dims_is_short_for_a_list():
    graph = random_graph(0)
    short = arrays(gcntrace.forward(graph, dims=[4, 2], init="glorot"))
    listed = arrays(gcntrace.forward(graph, layers="gcn:4,relu,gcn:2,relu", init="glorot"))
    assert list(short) == list(listed)
    for key in short:
        np.testing.assert_array_equal(short[key], listed[key])


def test_identity_keeps_the_width_unless_dims_cuts_or_pads_it():
    A_hat, X = (gcntrace.forward()[key].values for key in ("A_hat", "H0"))
    expected = np.linalg.matrix_power(A_hat, 5) @ X
    for options in ({}, {"layers": "gcn"}, {"layers": ["sgc", "relu"]}):
        trace = gcntrace.forward(init="identity", repeat=5, **options)
        np.testing.assert_allclose(trace["H5"], expected)
    padded = gcntrace.forward(init="identity", dims=3)["H1"]
    np.testing.assert_allclose(padded, np.c_[A_hat @ X, np.zeros(3)])


@pytest.mark.parametrize(
    ("convention", "row"), [("paper", [0, 1, 0]), ("pyg", [0, 0, 1]), ("pygcn", [0, 1, 1])]
)
def test_the_convention_says_along_which_edges_a_node_gathers(convention, row):
    graph = gcntrace.Graph(edges=[(0, 1, 5), (2, 0, 2)], directed=True)
    trace = gcntrace.forward(graph, layers="gin", convention=convention)
    assert trace["C"].values[0].tolist() == row
    assert "gin layer ignores the edges' weights" in " ".join(trace.notes)


def test_no_two_steps_share_a_key():
    layers = "batchnorm,relu,tanh,relu,batchnorm,gat:2:heads=2,cheb:4:k=3,residual,residual,sage"
    trace = gcntrace.fit(layers=layers, repeat=2, epochs=1, backward=True).trace
    assert len([step for step in trace.order if step.key]) == len(trace)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("forward --layers gatv2", "Choose from: gcn, sage, gat"),
        ("forward --layers gcn,,relu", 'no layer ""'),
        ("forward --layers gat:4,heads=2", "Options follow a colon"),
        ("forward --layers gat:head=2", "It takes a width, heads=1, concat=yes, slope=0.2."),
        ("forward --layers relu:3", "relu has no width"),
        ("forward --layers sage:max", "name=value"),
        ("forward --layers sage:aggr=min", "mean, sum, max"),
        ("forward --layers gcn:0", "a whole number from 1"),
        ("forward --layers gcn:2:3", "width twice"),
        ("forward --layers pagerank:alpha=nan", "a number"),
        ("forward --layers gat:heads=0", "from 1 to 64 heads"),
        ("forward --layers gcn:3,residual", "gives that layer 2 columns"),
        ("forward --layers gcn --dims 3", "Drop --dims"),
        ("forward --repeat 0", "from 1 to 1000"),
        ("fit --layers gcn:5", "5 columns, but there are 2 classes"),
        ("fit --layers gat:heads=3", "concat=no"),
        ("fit --layers gcn --model gcn", "Give one"),
        ("fit --layers gcn -k 2", "-k belongs to"),
    ],
)
def test_a_wrong_list_gets_the_right_words(cli, line, words):
    assert words in cli.error(line)
