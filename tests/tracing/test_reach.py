"""A node's receptive field is as deep as the model, in the text and on the page."""

import json
import re
from pathlib import Path

import pytest

import gcntrace
from gcntrace.classifiers.parts import PARTS
from gcntrace.training import solving

NODE = 6
LABELS = {0: "a", 12: "b"}
MODELS = {  # each with the number of hops that it reaches
    "one layer": (gcntrace.forward, {}, 1),
    "three layers": (gcntrace.forward, {"dims": [2, 2, 2]}, 3),
    "powers": (gcntrace.laplacian, {"k": 2}, 2),
    "fitted gcn": (gcntrace.fit, {"model": "gcn"}, 2),
    "fitted appnp": (gcntrace.fit, {"model": "appnp", "k": 3}, 3),
    "fitted laplacian": (gcntrace.fit, {"model": "laplacian", "k": 4}, 4),
}


def path(size, directed=False):
    return gcntrace.Graph(edges=[(k, k + 1) for k in range(size - 1)], directed=directed)


def run(name, size):
    function, options, depth = MODELS[name]
    if function is gcntrace.fit:
        options = options | {"labels": LABELS, "epochs": 0}
    return function(path(size), node=NODE, show="none", **options), depth


def table(result):
    """Each row of --node's table: the hop, the nodes so far, and those newly reached."""
    after_heading = str(result).split("newly reached\n")[1]
    rows = re.match(r"( +\d.*\n?)+", after_heading)[0].splitlines()
    return [[int(x) for x in re.findall(r"\d+", row)] for row in rows]


def fields(result):
    result.save("page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])["fields"]


@pytest.mark.parametrize("size", [13, 250])
@pytest.mark.parametrize("name", MODELS)
def test_the_table_has_a_row_for_each_hop(name, size):
    result, depth = run(name, size)
    assert table(result) == [[k, 2 * k + 1, NODE - k, NODE + k] for k in range(1, depth + 1)]


@pytest.mark.parametrize("name", MODELS)
def test_the_page_lights_the_nodes_within_reach(name):
    result, depth = run(name, 13)
    found = fields(result)
    for node in range(13):
        assert found[str(node)]["nodes"] == [x for x in range(13) if abs(x - node) <= depth]
    sizes = " → ".join(str(2 * k + 1) for k in range(depth + 1))
    assert f": {sizes} of 13 nodes" in found[str(NODE)]["text"]


@pytest.mark.parametrize("size", [13, 250])
@pytest.mark.parametrize(("convention", "step"), [("paper", 1), ("pyg", -1), ("dgl", -1)])
def test_on_a_directed_graph_the_field_lies_where_the_messages_come_from(convention, step, size):
    trace = gcntrace.forward(
        path(size, directed=True), dims=[2, 2], convention=convention, node=NODE, show="none"
    )
    assert table(trace) == [[1, 2, NODE + step], [2, 3, NODE + 2 * step]]
    assert f": 1 → 2 → 3 of {size} nodes" in fields(trace)[str(NODE)]["text"]


def ridge_of(monkeypatch, part):
    monkeypatch.setattr(solving, "PARTS", {part: PARTS[part]})
    return gcntrace.fit(path(13), labels={0: "a", 5: "b"}, model="ridge", node=NODE, show="none")


def test_the_degree_part_reads_the_neighbours_degrees(monkeypatch):
    fit = ridge_of(monkeypatch, "degree")
    assert table(fit) == [[1, 3, NODE - 1, NODE + 1]]
    assert fields(fit)[str(NODE)]["nodes"] == [NODE - 1, NODE, NODE + 1]
    margin = fit.margin(NODE)
    assert margin.shares.by_node.sum() + margin.shares.bias == pytest.approx(margin.size)


def test_eigenvectors_come_from_the_whole_graph(monkeypatch):
    text = str(ridge_of(monkeypatch, "spectral"))
    assert "found from the whole graph" in text
    assert "itself alone" not in text
