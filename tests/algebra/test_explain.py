import numpy as np
import pytest
from helpers import operations, random_graph, random_weights, recomputed

import gcntrace
from gcntrace.algebra.explain import arithmetic
from gcntrace.algebra.operations import Cell, Operation, Rowwise
from gcntrace.algebra.operations.edges import OnEdges
from gcntrace.algebra.operations.entrywise import Diagonal, DiagonalOf, Entrywise, Flat, Same
from gcntrace.algebra.operations.learning import DropoutMask, Entry
from gcntrace.algebra.pruning import _Pick


def by_degree(graph):
    """Labels that the ridge model needs its part for the degrees to tell."""
    degrees = np.count_nonzero(graph.adjacency + graph.adjacency.T, axis=1)
    return (degrees > np.median(degrees)).tolist()


def every_kind_of_trace(seed):
    graph = random_graph(seed, 5, directed=seed % 2 == 1)
    for convention, activation in zip(
        ("paper", "pyg", "dgl", "pygcn"), ("relu", "none", "tanh", "softmax"), strict=True
    ):
        yield gcntrace.forward(
            graph,
            weights=random_weights(seed, 3, 2, 2),
            convention=convention,
            activation=activation,
            last_activation="log-softmax",
        )
    formula = "S = (I + L)^-1 D^0.3 D^1/2 D^-1/2; S log(exp(X)) / norm(X) + tr(S) colmax(X)"
    yield gcntrace.forward(graph, formula=f"{formula} + ones ones^T X - max(X, 0) * rowmax(X)")
    yield gcntrace.laplacian(graph, k=2, normalized=True)
    yield gcntrace.fit(
        random_graph(seed, 12), labels=by_degree(random_graph(seed, 12)), model="ridge"
    ).trace
    layers = "gat:1:heads=2,elu,linear:2,relu,sage:2:aggr=max:normalize=yes,leaky-relu"
    yield gcntrace.fit(graph, labels=list("ababa"), layers=layers, epochs=3, backward=True).trace
    for labels in (["a", "b", "a", None, None], ["a", "b", "c", None, None]):
        for options in (
            {"model": "laplacian", "k": 2},
            {"model": "laplacian", "k": 1, "normalized": True},
            {"model": "gcn", "scale": "rows", "dims": [2, len(set(labels)) - 1]},
            {
                "model": "gcn",
                "activation": "softmax",
                "last_activation": "log-softmax",
                "dims": [2, len(set(labels)) - 1],
            },
            {"model": "appnp", "k": 2, "scale": "rows", "dims": [2, len(set(labels)) - 1]},
        ):
            yield gcntrace.fit(graph, labels=labels, epochs=3, backward=True, **options).trace


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.slow), 1])
def test_a_cells_terms_recompute_it_for_every_kind_of_step(seed):
    met = set()
    for trace in every_kind_of_trace(seed):
        met |= {type(step.operation) for step in trace.order}
        for step in (step for step in trace.steps.values() if not step.is_given):
            for i, j in np.ndindex(step.shape):
                working = arithmetic(Cell(step, i, j), trace.numbers)
                expected = pytest.approx(trace.numbers[step][i, j], abs=1e-10)
                assert recomputed(working, trace.numbers) == expected, step
    bases = {Operation, Rowwise, Entrywise, Flat, OnEdges}
    never_shown = {Same, DropoutMask, Entry, Diagonal, DiagonalOf, _Pick}
    assert operations() - bases - never_shown <= met


def test_the_tutorials_cell_by_source_node():
    found = gcntrace.forward().explain("H1", 0, 0)
    assert found.by_node == pytest.approx({"0": 0.05, "1": 0.163299, "2": 0.122474}, abs=1e-6)
    assert found.bias == 0


@pytest.mark.parametrize("size", [8, 300])
def test_shares_match_a_replay_of_one_node_with_the_gates_held(size):
    graph, weights = random_graph(size, size), random_weights(1, 3, 4, 4, 2)
    trace = gcntrace.forward(graph, weights=weights, last_activation="none")
    found, A_hat = trace.explain("H3:1,1"), np.asarray(trace["A_hat"])
    assert sum(found.by_node.values()) + found.bias == pytest.approx(found.value)
    for node, share in list(found.by_node.items())[:8]:
        H = graph.features * (np.arange(size) == int(node))[:, None]
        for k in range(2):
            H = A_hat @ H @ weights[f"W{k}"] * (np.asarray(trace[f"Z{k + 1}"]) > 0)
        assert share == pytest.approx((A_hat @ H @ weights["W2"])[1, 1])


def test_past_another_activation_the_pre_activation_is_split(cli):
    found = cli.json("forward --activation sigmoid --explain H1:0,0")["explain"]
    assert (found["split"], sum(found["by_node"].values())) == (
        "Z1",
        pytest.approx(0.335774, abs=1e-6),
    )
    assert "splits the number before it, Z⁽¹⁾[0,0]" in cli.prose(
        "forward --activation sigmoid --explain H1:0,0"
    )
    assert "The split stops at the activation" in cli.prose(
        "forward --dims 2,2 --activation tanh --explain Z2:0,0"
    )


def test_written_out(cli):
    text = cli("forward --explain H1:0,0")
    assert "0.0500 + 0.1633 + 0.1225" in text
    assert "1/20 + 7/(10√6)" in text
    assert "(73 - 189) + (73 - 102) = -145" in cli("laplacian --explain X1:x1,R")
    assert "(1 zero term left out)" in cli.prose("forward --explain AH0:1,f0")


@pytest.mark.parametrize(
    "command",
    [
        "forward",
        "laplacian -k 2 --normalized",
        pytest.param("fit --backward --epochs 2 -k 2", marks=pytest.mark.slow),
        pytest.param("fit --model gcn --backward --epochs 2", marks=pytest.mark.slow),
    ],
)
def test_every_step_can_be_explained(cli, command):
    for step in cli.json(command)["steps"]:
        explain = "--explain", f"{step['key']}:0,0"
        found = cli.json(command, "--show", "none", *explain)["explain"]
        assert found["value"] == step["values"][0][0]
        assert f"[{step['key']}]" in cli(command, *explain)


@pytest.mark.parametrize(
    ("place", "offer"),
    [
        ("x1:x1,R", "Nearest: X1"),
        ("X1:x7,R", "Nearest: x"),
        ("X1:x1,Q", "R, G, B"),
        ("X1", "X1:x1,R"),
    ],
)
def test_a_wrong_place_gets_valid_ones(cli, place, offer):
    assert offer in cli.error("laplacian --explain", place)


def test_a_label_may_hold_a_comma_and_numbers_are_labels_not_positions():
    trace = gcntrace.forward(gcntrace.Graph(edges=[("Doe, J.", "7")]))
    assert trace.explain("A:Doe, J.,7").value == 1
    with pytest.raises(gcntrace.GcntraceError, match='no row "0"'):
        trace.explain("A:0,7")


def test_what_cannot_be_split_exactly_says_so(cli):
    def shown(layers, cell):
        return cli.prose("forward --layers", layers, "--explain", cell)

    assert "each attention fixed as in this run" in shown("gat:2", "H1:0,0")
    assert "each maximum and ReLU fixed" in shown("sage:2:aggr=max,relu", "H1:0,0")
    for layers in ("sage:2:normalize=yes", "gcn:2,tanh,residual"):
        text = shown(layers, "H1:0,0")
        assert "cannot be split" in text
        assert "By the node" not in text
    assert "cannot be split" not in shown("gcn", "H0:0,0")
