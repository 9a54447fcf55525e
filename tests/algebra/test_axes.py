"""Rows that are edges or graphs are as ordinary as rows that are nodes."""

import numpy as np
import pytest
import scipy.sparse
from helpers import recomputed

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.explain import arithmetic
from gcntrace.algebra.gradient import gradients
from gcntrace.algebra.operations import Cell
from gcntrace.algebra.operations.activations import Relu
from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.operations.edges import EdgeDot, EdgeSoftmax, NeighbourMax
from gcntrace.algebra.pruning import only_rows
from gcntrace.algebra.reordering import weights_first
from gcntrace.algebra.shares import shares
from gcntrace.algebra.steps import given, walk

NODES, EDGES, GRAPHS = Axis("node", 400), Axis("edge", 600), Axis("graph", 110)
FEATURES, COLUMNS = Axis("feature", 3), Axis("column", 2)
X = given("X", NODES, FEATURES, role=Role.FEATURES)
X_edge = given("X_edge", EDGES, COLUMNS, role=Role.FEATURES)
W, V = (given(key, FEATURES, COLUMNS, role=Role.WEIGHT) for key in "WV")
b = given("b", SINGLE, COLUMNS, role=Role.BIAS)
S = given("S", EDGES, NODES)  # each edge's sender
R = given("R", NODES, EDGES)  # the edges that each node receives
P = given("P", GRAPHS, NODES)  # each graph's nodes

RANDOM = np.random.default_rng(0)
LINKS = {
    "S": np.eye(400)[RANDOM.integers(400, size=600)],
    "R": np.eye(400)[RANDOM.integers(400, size=600)].T,
    "P": np.eye(110)[np.arange(400) % 110].T,
}
DENSE = LINKS | {x.key: RANDOM.normal(size=x.shape) for x in (X, X_edge, W, V, b)}
SPARSE = DENSE | {key: scipy.sparse.csr_array(x) for key, x in LINKS.items()}

H = (X @ W + b).apply(Relu()).named("H")
MESSAGES = (S @ X @ W + X_edge).apply(Relu()).named("M")
RECEIVED = R.apply(EdgeSoftmax(), R.apply(EdgeDot(), H, MESSAGES)) @ MESSAGES
OUTPUTS = {
    "edges": MESSAGES,
    "nodes from edges": R @ MESSAGES + H,
    "attention over edges": RECEIVED,
    "sum of each graph": P @ X @ W + b,
    "maximum of each graph": P.apply(NeighbourMax(), H),
    "attention in each graph": P.apply(EdgeSoftmax(), P.apply(EdgeDot(), P @ X @ V, H)) @ H,
    "mean of one graph": (1 / 400) * H.apply(Total(0)) + b,
}
each_output = pytest.mark.parametrize("output", OUTPUTS.values(), ids=OUTPUTS)


@each_output
def test_reordered_and_pruned_rows_have_the_right_values_and_gradients(output):
    rows = np.unique([0, output.rows.size // 2])
    seed, nudge = np.ones((len(rows), 2)), 1e-7 * np.arange(6.0).reshape(3, 2)
    values = Values(SPARSE | {"seed": seed})
    part, values = only_rows(weights_first(output), rows, values, ["W", "V", "b"])
    assert part.rows.kind == output.rows.kind
    np.testing.assert_allclose(values[part], Values(DENSE)[output][rows], atol=1e-10)

    dW = gradients(part, [W], given("seed", part.rows, part.columns))[W]
    up, down = (Values(SPARSE | {"W": DENSE["W"] + x})[output] for x in (nudge, -nudge))
    assert (values[dW] * nudge).sum() == pytest.approx((up - down)[rows].sum() / 2, rel=1e-4)


def test_pruning_passes_through_edges():
    part, _ = only_rows(RECEIVED, np.array([0, 1]), Values(SPARSE), ["W"])
    assert max(step.rows.size for step in walk([part])) < 20


def test_attention_over_edges_stays_sparse_in_the_gradient():
    values = Values(SPARSE | {"seed": np.ones(RECEIVED.shape)})
    dW = gradients(RECEIVED, [W], given("seed", NODES, COLUMNS))[W]
    assert all(storage.is_sparse(values[x]) for x in walk([dW]) if min(x.shape) >= 400)


@each_output
def test_a_cell_is_explained_and_split_by_node(output):
    values, row = Values(SPARSE), output.rows.size // 2
    expected = pytest.approx(values[output][row, 1])
    assert recomputed(arithmetic(Cell(output, row, 1), values), values) == expected
    split = shares(output, row, np.array([0.0, 1.0]), values)
    assert len(split.by_node) == NODES.size
    assert split.by_node.sum() + split.bias == expected
