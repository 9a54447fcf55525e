"""GraphML, GEXF, GML, Pajek and JSON, as the programs that write them vary them."""

import gzip
import json
import tracemalloc
from pathlib import Path

import pytest
from helpers import edges_of

import gcntrace


@pytest.fixture
def nx():
    return pytest.importorskip("networkx")


def test_id_may_name_the_column_that_holds_the_ids_already(write):
    nodes = [{"id": "a", "x": 1}, {"id": "b", "x": 2}]
    write("g.json", json.dumps({"nodes": nodes, "links": [{"source": "a", "target": "b"}]}))
    graph = gcntrace.load("g.json", id="1")
    assert (graph.nodes, graph.feature_names) == (("a", "b"), ("x",))


@pytest.mark.parametrize(
    "namespace", ["http://www.gexf.net/1.3", "http://gexf.net/1.2", "http://www.gephi.org/gexf", ""]
)
def test_gexf_with_defaults_and_mixed_directions(nx, write, namespace):
    text = f"""<gexf xmlns="{namespace}"><graph><attributes class="node">
    <attribute id="0" title="age" type="short"><default>9</default></attribute></attributes>
    <nodes><node id="a"><attvalues><attvalue for="0" value="1"/></attvalues></node>
    <node id="b"><spells><spell start="1"/></spells></node><node id="c"/></nodes><edges>
    <edge source="a" target="b" weight="2"/><edge source="c" target="b" type="directed"/>
    </edges></graph></gexf>"""
    graph = gcntrace.load(write("g.gexf", text), directed=True)
    assert edges_of(graph) == {"a-b": 2, "b-a": 2, "c-b": 1}
    assert graph.features.tolist() == [[1], [9], [9]]


def test_graphml_padded_nested_and_mixed(nx, write):
    text = """<graphml><key id="k" for="node" attr.name="seen" attr.type="boolean"/>
    <key id="w" for="edge" attr.name="weight" attr.type="double"><default> 3 </default></key>
    <graph edgedefault="directed"><node id="a"><data key="k"> true </data></node>
    <node id="b"><graph><node id="c"/><edge source="c" target="a" directed="false"/></graph></node>
    <edge source="a" target="b"><data key="w">2</data></edge></graph></graphml>"""
    write("g.graphml", text)
    assert edges_of(gcntrace.load("g.graphml")) == {"a-b": 2, "a-c": 3, "c-a": 3}
    assert edges_of(gcntrace.load("g.graphml", directed=False, duplicates="sum")) == {
        "a-b": 2,
        "a-c": 3,
    }


def test_yed_positions_are_no_features(nx, write):
    text = """<graphml xmlns:y="http://www.yworks.com/xml/graphml">
    <key id="d" for="node" yfiles.type="nodegraphics"/><graph><node id="a"><data key="d">
    <y:ShapeNode><y:Geometry x="1" y="2"/></y:ShapeNode></data></node></graph></graphml>"""
    assert not gcntrace.load(write("g.graphml", text)).has_features
    wanted = gcntrace.load("g.graphml", model_features=["x", "y"])
    assert wanted.features.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("keys", "features"),
    [("x y age", "x y age"), ("x y size r g b age", "age"), ("index x y vx vy age", "age")],
)
def test_a_drawing_is_no_features(write, keys, features):
    nodes = [{"id": name} | dict.fromkeys(keys.split(), 1.5) for name in "ab"]
    write("g.json", json.dumps({"nodes": nodes, "links": [{"source": "a", "target": "b"}]}))
    graph = gcntrace.load("g.json")
    assert graph.feature_names == tuple(features.split())
    assert ("x (for drawing)" in " ".join(graph.notes)) == (keys != features)


def test_gml_strings_stay_as_written(nx, write):
    text = """graph [ node [ id 1 label "a 3e5 b" ] node [ id 2 label "multigraph 1" ]
    edge [ source 1 target 2 weight 3e5 ] edge [ source 1 target 2 ] ]"""
    assert edges_of(gcntrace.load(write("g.gml", text))) == {"a 3e5 b-multigraph 1": 3e5 + 1}


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("*Vertices 3\n*Matrix\n0 2 0\n0 0\n1.5\n0 0 0\n", {"1-2": 2, "2-3": 1.5}),
        ("*Vertices 3 1\n*Matrix\n1 2\n", {"1-2": 1, "1-3": 2}),
        ('*Vertices 3 1\n1 O\'Neil\n*Edges :1 "likes"\n1 3 c Red\n', {"3-O'Neil": 1}),
        ("*Vertices 2\n1 a\n2 a\n*Arcs\n1 2\n*Partition p\n*Vertices 2\n1\n2\n", {"1-2": 1}),
    ],
)
def test_pajek(write, text, edges):
    assert edges_of(gcntrace.load(write("g.net", text))) == edges


@pytest.mark.slow
def test_blank_lines_in_pajek_take_no_room():
    Path("g.net.gz").write_bytes(
        gzip.compress(b"*Vertices 2\n" + b"\n" * 20_000_000 + b"*Arcs\n1 2")
    )
    tracemalloc.start()
    graph = gcntrace.load("g.net.gz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert graph.edges == 1
    assert peak < 50e6


NODES = [{"data": {"id": "a", "age": 1}, "position": {"x": 5}}, {"data": {"id": "b", "age": 2}}]
EDGES = [{"data": {"id": "e", "source": "a", "target": "b", "weight": 2}}]
DESKTOP = {
    "nodes": [{"data": {"id": f"6{k}", "SUID": k, "name": "ab"[k], "age": k + 1}} for k in (0, 1)],
    "edges": [{"data": {"source": "60", "target": "61", "weight": 2}}],
}


@pytest.mark.parametrize(
    "document",
    [
        {"elements": {"nodes": NODES, "edges": EDGES}},
        {"elements": EDGES + NODES},
        {"nodes": NODES, "edges": EDGES},
        NODES + EDGES,
        {"elements": DESKTOP},
    ],
)
def test_cytoscape(write, document):
    graph = gcntrace.load(write("g.cyjs", json.dumps(document)))
    assert edges_of(graph) == {"a-b": 2}
    assert graph.features.tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("g.cyjs", str({"elements": NODES}), "as Python prints it, not JSON"),
        ("g.json", '{"a": ["b"]}', "Its keys are a."),
        ("g.json", '{"a": 1}\n{"a": 2}', "JSON Lines"),
        ("g.json", '{"nodes": [1], "links": [{"from": 1}]}', 'lacks "source"'),
        ("g.net", "a b\n", "no *Vertices line"),
        ("g.net", "*Vertices 2\n*Matrix\n0 1\n", "must be 2×2"),
        ("g.graphml", "<graphml><graph><hyperedge/></graph></graphml>", "hypergraph"),
        ("g.graphml", "<gexf/>", "starts with <gexf>"),
    ],
)
def test_a_valid_file_that_is_not_read_is_not_called_damaged(nx, cli, write, name, text, words):
    message = cli.error("forward", write(name, text))
    assert words in message
    assert "damaged" not in message
