"""A live model's trace explains its cells, splits them by node, and knows who reaches whom."""

import ast
import json
import math
import re
from functools import cache
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from helpers import SCALAR, pyg, slow
from recording.convolutions import CONVOLUTIONS
from recording.hand_written import HAND_WRITTEN

import gcntrace
from gcntrace.algebra.operations import Call
from gcntrace.tracing.reach import Reach

torch, nn = pyg()
ZOO = HAND_WRITTEN | CONVOLUTIONS
EDGES = [[0, 1, 2, 0, 1, 3, 4, 5, 5, 3, 6], [1, 2, 0, 2, 1, 4, 5, 3, 4, 5, 3]]
PATH = [[*range(8), *range(1, 9)], [*range(1, 9), *range(8)]]


def data(edges=EDGES):
    from torch_geometric.data import Data

    torch.manual_seed(0)
    size = np.max(edges) + 1
    batch = (torch.arange(size) >= size // 2).long()
    return Data(torch.randn(size, 3), torch.tensor(edges), batch=batch)


def built(name, graph):
    model = ZOO[name].build(3, len(graph.x)).eval()
    with torch.no_grad():
        for weight in model.parameters():
            weight.add_(0.1 * torch.randn_like(weight))
    return model


@cache
def traced(name):
    graph = data()
    model = built(name, graph)
    return gcntrace.forward(graph, weights=model, inputs=ZOO[name].inputs(graph)), model


class Written(torch.nn.Module):
    """Its forward is a function of itself, x and edge_index."""

    def __init__(self, function):
        super().__init__()
        self.function = function
        self.first, self.second = nn.GCNConv(3, 3), nn.GCNConv(3, 3)

    def forward(self, x, edge_index):
        return self.function(self, x, edge_index)


def written(function, edges=EDGES, **options):
    graph = data(edges)
    return gcntrace.forward(graph, weights=Written(function).eval(), **options)


def opaque(model, x, edges):
    return model.second(model.first(x, edges).cumsum(0), edges)


def opaque_key(trace):
    (key,) = (x.key for x in trace.steps.values() if x.operation.is_recorded and x.operands)
    return key


def prose(result, **showing):
    result.save("out.txt", **showing)
    return " ".join(Path("out.txt").read_text(encoding="utf-8").split())


def page_data(result):
    result.save("page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])


def explained(trace, step, i, j):
    return trace.explain(step.key, step.rows.labels[i], step.columns.labels[j])


def some_quick(*quick, among=ZOO):
    return [*quick, *slow(*(name for name in among if name not in quick))]


# Cells


def recomputed(arithmetic, values):
    """Work it out as it is written. A function that is not one of ours is PyTorch's."""

    def factor(x):
        if not isinstance(x, Call):
            return values[x.step][x.row, x.column]
        argument = recomputed(x.argument, values)
        if x.function in SCALAR:
            return SCALAR[x.function](argument)
        others = ast.literal_eval(f"[{x.others}]")
        return getattr(torch.ops.aten, x.function)(torch.tensor(float(argument)), *others).item()

    return sum(term.sign * math.prod(map(factor, term.factors)) for term in arithmetic.terms)


@pytest.mark.parametrize("name", some_quick("edge_heads", "attention_pool"))
def test_a_cell_of_every_step_is_recomputed_and_its_shares_add_up(name):
    (trace, _), random = traced(name), np.random.default_rng(0)
    for step in trace.steps.values():
        filled = np.argwhere(np.asarray(trace[step.key]))
        found = explained(trace, step, *(random.choice(filled) if len(filled) else (0, 0)))
        assert (found.arithmetic is not None) == step.has_arithmetic
        if found.arithmetic:
            assert recomputed(found.arithmetic, trace.numbers) == pytest.approx(found.value, 1e-5)
        if found.shares:
            split = trace.numbers[found.shares.split][found.cell[1:]]
            assert sum(found.by_node.values()) + found.bias == pytest.approx(split, abs=1e-9)
        if step is trace.output or not (step.rows.is_nodes and step.has_arithmetic):
            assert step.symbol in str(found)


def test_an_opaque_cell_and_a_recorded_constant_say_what_they_are():
    unknown = written(opaque)
    for trace, key, words in [
        (unknown, opaque_key(unknown), "gcntrace does not know the operation that made it"),
        (traced("mean_pool")[0], "P1", "the number that the model used"),
    ]:
        assert words in prose(trace.explain(key, 0, 0))
        assert words in page_data(trace)["cells"][f"{key}:0,0"]["lines"][0]
        trace.save("out.json", explain=f"{key}:0,0")
        assert words in json.loads(Path("out.json").read_bytes())["explain"]["arithmetic"]


def test_an_edge_is_named_by_its_ends():
    trace, _ = traced("mlp_links")
    found = trace.explain(f"{trace.output.key}:2->0")
    assert found.cell.row == 2
    assert "[edge 2→0]" in str(found)


def test_the_columns_of_a_linear_are_called_columns():
    trace, _ = traced("mean_pool")
    assert "[graph 1, column 2]" in str(trace.explain(trace.output.key, 1, 2))


# Shares

LINEAR = "index_add", "own_sage", "edge_mlp", "scatter_max", "max_pool", "whole_mean", "LEConv"


@pytest.mark.parametrize("name", some_quick("mean_pool", "mlp_links", among=LINEAR))
def test_shares_are_gradient_times_input(name):
    (trace, model), graph = traced(name), data()
    graph.x.requires_grad_()
    row = trace.output.rows.size // 2
    model(*ZOO[name].inputs(graph)).reshape(trace.output.shape)[row, 0].backward()
    found = explained(trace, trace.output, row, 0)
    expected = (graph.x.grad * graph.x).sum(1).detach()
    assert found.shares.split is trace.output
    np.testing.assert_allclose(found.shares.by_node, expected, atol=1e-5)
    text = prose(found)
    assert "What each node adds" in text
    assert ("(self)" in text or "hops" in text) == trace.output.rows.is_nodes


@pytest.mark.parametrize(
    ("name", "held"),
    [("edge_heads", "attention"), ("sparse_gates", "learned matrix"), ("GPSConv", "attention")],
)
def test_a_learned_matrix_is_held_fixed(name, held):
    trace, _ = traced(name)
    found = explained(trace, trace.output, 2, 0)
    assert found.shares.is_whole
    assert re.search(f"with each {held}( and ReLU)? fixed as in this run", prose(found))


def test_what_stops_a_split_is_named():
    trace = written(opaque)
    text = prose(explained(trace, trace.output, 2, 0))
    assert f"stops at the unknown operation in {trace[opaque_key(trace)].symbol}" in text
    trace = written(lambda model, x, edges: opaque(model, x, edges) + x)
    text = prose(explained(trace, trace.output, 2, 0))
    assert f"the nodes through the unknown operation in {trace[opaque_key(trace)].symbol}" in text
    assert "product" not in text
    trace, _ = traced("dot_links")
    assert "are multiplied together" in prose(explained(trace, trace.output, 2, 0))


# Receptive fields


class Twice(torch.nn.Module):
    def __init__(self, name, graph):
        super().__init__()
        self.first = built(name, graph)
        width = self.first(*ZOO[name].inputs(graph)).shape[1]
        self.second = ZOO[name].build(width, len(graph.x))

    def forward(self, x, edges):
        return self.second(self.first(x, edges).tanh(), edges)


ATTENTION = "edge_attention", "dot_product_attention", "sparse_gates", "GATv2Conv", "CGConv"


@pytest.mark.parametrize("name", some_quick("edge_heads", "dense_attention", among=ATTENTION))
def test_two_layers_of_attention_reach_two_hops(name):
    edges = [[*PATH[0], 0], [*PATH[1], 5]]  # one edge goes one way only
    graph = data(edges)
    model = Twice(name, graph).eval()
    reach = Reach(gcntrace.forward(graph, weights=model, inputs=ZOO[name].inputs(graph)))
    backwards = nx.DiGraph(zip(*edges[::-1], strict=True))
    assert reach.depth == 2
    for node in backwards:
        hops = {j: count for j, count in enumerate(reach.hops(node)) if count >= 0}
        assert hops == nx.single_source_shortest_path_length(backwards, node, 2)


def test_a_dense_product_with_the_adjacency_keeps_to_the_edges():
    A = torch.zeros(9, 9)
    A[PATH[0], PATH[1]] = 1
    trace = written(lambda _, x, edges: (A * (x @ x.T).sigmoid()) @ x, PATH)
    assert Reach(trace).hops(4).tolist() == [-1, -1, -1, 1, 0, 1, -1, -1, -1]


def test_the_field_is_not_known_past_an_opaque_step():
    trace = written(opaque, PATH)
    words = f"not known past {trace[opaque_key(trace)].symbol}"
    assert re.search(rf"1 3 3, 5 The field is {words}", prose(trace, node=4, show="none"))
    field = page_data(trace)["fields"]["4"]
    assert field["nodes"] == [3, 4, 5]
    assert words in field["text"]


def test_an_opaque_step_may_leave_rows_that_are_not_nodes():
    trace = written(lambda model, x, edges: 2 * model.first(x, edges).median(0).values)
    assert "The field is not known past" in prose(trace, node=4, show="none")
    assert "cannot follow the nodes" in prose(explained(trace, trace.output, 0, 0))


def test_a_step_may_have_a_column_for_each_node():
    trace = written(lambda model, x, edges: torch.ones(2, 3) @ model.first(x, edges).T, PATH)
    assert trace.output.columns.is_nodes
    assert Reach(trace).hops(4).tolist() == [-1, -1, -1, 1, 0, 1, -1, -1, -1]


def test_an_output_from_outside_pytorch_has_no_known_field():
    trace, _ = traced("WLConv")
    assert "its sources are not known" in prose(trace, node=4, show="none")
    assert "its sources are not known" in page_data(trace)["fields"]["4"]["text"]


@pytest.mark.parametrize(
    ("name", "node", "words"),
    [
        ("attention_pool", 4, "goes into graph 1."),
        ("max_pool", 0, "goes into graph 0."),
        ("dot_links", 2, "goes into edges 1→2, 2→0, 0→2."),
    ],
)
def test_a_node_is_followed_into_a_pooled_output(name, node, words):
    trace, _ = traced(name)
    text = prose(trace, node=node, show="none")
    assert words in text
    assert re.search(r"Its receptive field in \S+, of 7 nodes: hop nodes newly reached 1 ", text)
    assert re.findall(r"coefficient in (\S+)", text) == ["Â"]
    assert page_data(trace)["fields"][str(node)]["text"].endswith(f"{words}</p>")


def test_recorded_matrices_are_not_tried_without_the_edges():
    M = torch.full((7, 7), 1 / 7) + 0.01 * torch.eye(7)

    def smoothing(_, x, edges):
        for _ in range(5):
            x = (M @ x).tanh()
        return x

    text = prose(written(smoothing))
    assert "Layer by layer" in text
    assert "without the edges" not in text.lower()
