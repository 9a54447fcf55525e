import json

import numpy as np
import pytest
import scipy.sparse
from helpers import edges_of

import gcntrace


@pytest.fixture(autouse=True)
def edges(in_empty_folder, write):
    write("g.csv", "source,target\n0,1\n1,2\n")


@pytest.fixture
def load(write):
    return lambda text, name="f.csv", **options: gcntrace.load(
        "g.csv", features=write(name, text), **options
    )


def rows(graph):
    X = graph.features.tolist()
    return [X[graph.nodes.index(node)] for node in sorted(graph.nodes)]


FLAGS = [[1, 0, 1, 1], [0, 1, 0, 0], [0, 0, 1, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "node_id\tfeature\tlabel\n2\t0,0,1,1\t1\n0\t1,0,1,1\t0\n1\t0,1,0,0\t0\n",
        "0\t1,0,1,1\n1\t0,1,0,0\n2\t0,0,1,1\n",
        "node_id\tfeature(feature_amount:3)\tlabel\n0\t3,0,2,3\t0\n1\t1\t0\n2\t2,3\t1\n",
        'node_id,label,feat\n0,0,"1.0, 0, 1, 1"\n1,0,"0, 1, 0, 0"\n2,1,"0, 0, 1, 1e0"\n',
        "node,h\n0,[1. 0. 1. 1.]\n1,[0. 1. 0. 0.]\n2,[0. 0. 1. 1.]\n",
        'node,tags\n0,"[0, 2, 3]"\n1,[1]\n2,"[2, 3]"\n',
        'feat\n"1,0,1,1"\n"0,1,0,0"\n"0,0,1,1"\n',
        'node,a,feat,feat2\n0,1,"0, 1",[1]\n1,0,"1, 0",[0]\n2,0,"0, 1",[1]\n',
        "user,embedding\n0,1 0 1 1\n1,0 1 0 0\n2,0 0 1 1\n",
        '{"2": [2, 3], "0": [0, 2, 3, 3], "1": [1]}',
        '{\n"0": [1, 0, 1, 1],\n"1": [0, 1, 0, 0],\n"2": [0, 0, 1, 1]\n}',
        "node_id,feature_id,value\n0,0,1\n0,2,1\n0,3,1\n0,3,1\n1,1,1\n2,2,1\n2,3,1\n",
    ],
)
def test_lists_of_numbers(load, text):
    graph = load(text)
    assert rows(graph) == FLAGS
    assert any("f.csv" in note for note in graph.notes)


def test_a_declared_amount_of_features_and_the_labels(load):
    graph = load("node_id\tfeature(feature_amount:4)\tlabel\n0\t1,2\ta\n1\t\tb\n2\t0,1\ta\n")
    assert rows(graph) == [[0, 1, 1, 0], [0, 0, 0, 0], [1, 1, 0, 0]]
    assert graph.table.texts == {"label": ["a", "b", "a"]}


def test_other_lists_stay_text(load):
    graph = load("node,x,phone\n0,1,55 12 34\n1,2,55 98 76\n2,3,55 11 22\n")
    assert graph.feature_names == ("x",)


@pytest.mark.slow
def test_wide_features_stay_sparse(load):
    scipy.sparse.save_npz("x.npz", scipy.sparse.coo_array(([1, 1], ([0, 2], [5, 49_999]))))
    for graph in (
        load(json.dumps({0: [5], 1: [], 2: [49_999]}), "f.json"),
        load("node,feature(feature_amount:50000)\n0,5\n1,\n2,49999\n"),
        gcntrace.load("g.csv", features="x.npz"),
    ):
        assert dict(graph.features.todok().items()) == {(0, 5): 1, (2, 49_999): 1}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('node,feat\n0,"0,1,0"\n1,"0,1"\n2,"1,1,0"\n', "line 3, column 2 (feat): the vector has 2"),
        ('node,feat\n0,"0.5,1"\n1,\n2,"1.5,1"\n', 'line 3, column feat_0: node "1" has no number'),
        ('{"0": [1], "1": "x", "2": [2]}', 'node "1": this is not a list of numbers'),
        ('{"0": [1], "0": [2, 3]}', 'node "0" is listed twice'),
        ('{"0": [1],\n"1": [', "this is not JSON"),
        ('{"0": [1, 99999999999], "1": [2], "2": []}', "Number them from 0"),
        ("graph_id,node_id,x\n0,0,1\n0,1,2\n0,2,3\n1,0,4\n", "collection of graphs"),
        ("node_id,feature_id,value\n0,1,1\n0,1,2\n", "line 3, column 3 (value): an earlier row"),
        ("town\nRome\nOslo\nRome\n", "4 rows for 3 nodes"),
        ('node,x\n0,"1,234"\n1,"9,000"\n2,7\n', "decimal comma or a thousands comma"),
        ('node,x\n0,"1,234,567"\n1,"9,5"\n2,7\n', "not all alike"),
    ],
)
def test_refusals(cli, write, text, words):
    assert words in cli.error("forward g.csv --features", write("f.csv", text))


@pytest.mark.parametrize(
    "text",
    [
        'node,x\n0,"9,000"\n1,"1,061,000.5"\n2,-480.25\n',
        "node;x\n0;9.000\n1;1.061.000,5\n2;-480,25\n",
        "node;x\n0;9\u202f000\n1;1 061 000,5\n2;-480,25\n",
        "node,x\n0,9'000\n1,1'061'000.5\n2,-480.25\n",
        "x;y\n9.000;1\n1.061.000,5;1\n-480,25;1\n",
    ],
)
def test_thousands(load, text):
    graph = load(text)
    assert graph.features[:, 0].tolist() == [9000, 1061000.5, -480.25]
    assert "f.csv: x has thousands separators." in graph.notes


@pytest.mark.parametrize(
    ("early", "late", "weights"),
    [("7", "1,234,567", (7, 1234567)), ("1.200", "1.234,5", (1200, 1234.5))],
)
def test_thousands_in_weights_that_a_late_row_proves(write, early, late, weights):
    text = "source;target;weight\n" + f"a;b;{early}\n" * 300 + f"b;c;{late}\n"
    assert (
        tuple(edges_of(gcntrace.load(write("w.csv", text), duplicates="max")).values()) == weights
    )


@pytest.mark.parametrize(("pairs", "nodes"), [("0,1\n1,3", "01234"), ("1,2\n4,5", "12345")])
def test_the_edges_number_the_rows(write, load, pairs, nodes):
    write("g.csv", f"source,target\n{pairs}\n")
    X = [[k + 0.5, 7] for k in range(5)]
    np.save("x.npy", X)
    table = "".join(f"{a},{b}\n" for a, b in X)
    for graph in (load(table), gcntrace.load("g.csv", features="x.npy")):
        assert (graph.nodes, graph.features.tolist()) == (tuple(nodes), X)
        assert f"taken as the nodes {nodes[0]}" in graph.notes[0]


def test_rows_that_the_edges_may_not_number(cli, write):
    np.save("x.npy", np.ones((4, 2)))
    assert "node 0 or node 1" in cli.error("forward --features x.npy", write("e.csv", "1,2\n2,3\n"))
    assert "one row for each node" in cli.error("forward [[0,1],[1,0]] --features x.npy")
    assert gcntrace.load(write("T_A.txt", "1, 2\n2, 3\n"), features="x.npy").nodes == tuple("1234")


def test_the_only_column_that_matches_the_edges(load):
    graph = load("id,days,label,new_id\n91,10,a,2\n97,20,b,0\n94,30,b,1\n")
    assert rows(graph) == [[20], [30], [10]]
    assert "only new_id names the edges' nodes" in graph.notes[0]
    fit = gcntrace.fit("g.csv", labels="f.csv", epochs=1)
    assert {row.node: row.label for row in fit.labels} == {"0": "b", "1": "b", "2": "a"}
    assert rows(load("x,rank\n5.5,2\n6.5,0\n7.5,1\n")) == [[5.5, 2], [6.5, 0], [7.5, 1]]


@pytest.mark.parametrize(
    ("text", "width", "flag"),
    [
        ("0\n1\n2\n", 1, "--id 1"),
        ("f0,f1\n0,5\n1,6\n2,7\n", 2, "--id 1"),
        ("0.0 5.0\n1.0 6.0\n2.0 7.0\n", 2, "--id 1"),
        ("0,5\n1,6\n2,7\n", 1, "--id none"),
        ("rank,age\n0,5\n1,6\n2,7\n", 1, "--id none"),
    ],
)
def test_a_column_that_counts(load, text, width, flag):
    graph = load(text)
    assert len(graph.feature_names) == width
    assert flag in graph.notes[0]
    assert load(text, id="none").features[:, 0].tolist() == [0, 1, 2]


def test_a_feature_named_none_and_one_graphs_id(load):
    assert load("node,None,graph_id\n0,1,0\n1,0,0\n2,1,0\n").feature_names == ("None",)


def test_ids_as_floats(load, write):
    assert rows(load("node,x\n2.0,7\n0.0,5\n1.000e+00,6\n")) == [[5], [6], [7]]
    fit = gcntrace.fit("g.csv", labels=write("l.csv", "2.0,a\n0.0,b\n"), epochs=1)
    assert {row.node: row.label for row in fit.labels if row.given} == {"0": "b", "2": "a"}


@pytest.mark.parametrize(
    ("cells", "X", "words"),
    [
        ("1,0 0,1 1,1", [[1, 0], [0, 1], [1, 1]], "vectors"),
        ("0,1,2 0 1", [[1, 1, 1], [1, 0, 0], [0, 1, 0]], "indices"),
        ("1,4 0 3,2", [[1.4], [0], [3.2]], "put them in brackets"),
        ("1,4,2 0,1,3 3,2,7", [[1, 4, 2], [0, 1, 3], [3, 2, 7]], "feature(feature_amount:N)"),
    ],
)
def test_short_lists_say_how_they_were_read(load, cells, X, words):
    graph = load("id\tfeature\n" + "".join(f"{k}\t{x}\n" for k, x in enumerate(cells.split())))
    assert rows(graph) == X
    assert words in graph.notes[-1]


def test_a_pandas_header_is_no_isolated_node(load):
    assert rows(load("0,1\n" + "0.5,2\n" * 4)) == [[0.5, 2]] * 4


def test_float_ids_that_count_are_ids_if_the_edges_have_floats_too(load, write):
    write("g.csv", "0.0 1.0\n1.0 2.0\n2.0 0.0\n")
    assert rows(load("0.0 5.0\n1.0 6.0\n2.0 7.0\n")) == [[5], [6], [7]]
