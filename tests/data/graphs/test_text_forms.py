"""The forms that are text but no plain edge list, each with its variants."""

import gzip
from pathlib import Path

import pytest
from helpers import edges_of

import gcntrace

PATH = {"a-b": 1, "b-c": 1}
NUMBERED = {"0-1": 1, "1-2": 1}


@pytest.fixture
def load(write):
    return lambda name, text, **options: gcntrace.load(write(name, text), **options)


@pytest.mark.parametrize(
    "text",
    [
        "0,1,1,2\n1,0,2,1\n",
        "# edge_index\n0 1 1 2 2\n1 0 2 1 1\n",
        "0.0e+00\t1.0e+00\t1.0e+00\t2.0e+00\n1.0\t0.0\t2.0\t1.0\n",
        "0,1,2,3\n0,1,1,2\n1,0,2,1\n",
        ",0,1,2,3,4\n0,0,1,1,2,2\n1,1,0,2,1,1\n",
        '"","V1","V2","V3","V4"\n"1",0,1,1,2\n"2",1,0,2,1\n',
        "source;0;1;1;2\ntarget;1;0;2;1\n",
    ],
)
def test_edge_index(load, text):
    assert edges_of(load("g.csv", text)) == NUMBERED


@pytest.mark.parametrize(
    "rows", ["0,1,{}\n1,2,{'weight': 1}\n", "0 1 1 2 2\n1 0 2 1 1\n", "# GMT 2024\n1,0,2\n2\n"]
)
def test_a_comment_that_names_both_ends_hides_no_form(load, rows):
    graph = load("g.csv", "# source,target\n" + rows)
    assert edges_of(graph) == NUMBERED
    assert "edges between" not in graph.provenance.description


def test_an_edge_index_points_down_and_yields_to_columns(load):
    text = "5 5 7 8 9\n6 7 8 9 5\n"
    assert set(edges_of(load("g.txt", text, directed=True))) == {"5-6", "5-7", "7-8", "8-9", "9-5"}
    assert edges_of(load("g.txt", text, columns="1,2")) == {"5-5": 1, "6-7": 1}
    assert edges_of(load("g.txt", "0 1 5 2020\n1 2 6 2021\n")) == NUMBERED
    assert edges_of(load("edge_index.txt", "0 1 2\n1 2 1\n")) == NUMBERED


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.adjlist", "b a c # the hub\nz\n"),
        ("g.adjlist", "a,b\nb,a,c\nz\n"),
        ("g.adjlist", "b: a, c\nz:\n"),
        ("g.txt", "#save.py\n# GMT Mon Jan  1 00:00:00 2024\n# \na b\nb c\nc\nz\n"),
        ("g.sif", "b pp a c\nz\n"),
        ("g.lgl", "# b\na\nc\n# z\n"),
        ("g.txt", "# a\nb\n# b\nc 1\n# z\n"),
    ],
)
def test_lists_of_neighbours_keep_isolated_nodes(load, name, text):
    graph = load(name, text)
    assert (edges_of(graph), graph.nodes) == (PATH, ("a", "b", "c", "z"))


def test_lgl_has_weights_and_comments_alone_do_not_make_it(load):
    assert edges_of(load("g.txt", "# a\nb 2\nc 4\n# b\nc 3\n")) == {"a-b": 2, "a-c": 4, "b-c": 3}
    assert edges_of(load("g.txt", "# 0\n0 1\n# 1\n1 2\n")) == NUMBERED


@pytest.mark.parametrize(
    ("name", "text", "weights"),
    [
        ("g.graph", "4 2\n2\n1 4\n\n2\n", (1, 1)),
        ("g.txt", "% a comment\n4 2\n2\n1 4\n\n2\n\n", (1, 1)),
        ("g.metis", "4 2 001\n2 5\n1 5 4 7\n\n2 7\n", (5, 7)),
        ("g.graph", "4 2 11 2\n9 9 2 5\n9 9 1 5 4 7\n9 9\n9 9 2 7\n", (5, 7)),
    ],
)
def test_metis(load, name, text, weights):
    graph = load(name, text, duplicates="sum")
    assert edges_of(graph) == dict(zip(["1-2", "2-4"], weights, strict=True))
    assert graph.nodes == ("1", "2", "3", "4")


def test_an_edge_list_may_end_in_graph(load):
    assert edges_of(load("g.graph", "1 2\n0 1\n")) == NUMBERED


def test_the_sides_of_a_two_mode_list_are_different_nodes(load):
    graph = load("out.g", "% bip positive\n% 3 2 2\n1 1 4\n1 2 5\n2 1 6\n")
    assert edges_of(graph) == {"u1-v1": 4, "u1-v2": 5, "u2-v1": 6}
    assert "two-mode" in " ".join(graph.notes)


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ('"interaction","name"\n"pp","a (pp) b"\n"pd","b (pd) c"\n', PATH),
        (
            "SUID,shared name,weight\n71,a (binds to) b,2\n72,b (binds to) c,3\n",
            {"a-b": 2, "b-c": 3},
        ),
        ("name,interaction\na (x) 1 (pp) b,pp\n", {"a (x) 1-b": 1}),
        ("name,source,target\nx (pp) y,a,b\ny (pp) z,b,c\n", PATH),
    ],
)
def test_cytoscapes_edge_table(load, text, edges):
    assert edges_of(load("g.csv", text)) == edges


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ('"","a","b","c"\n"a",FALSE,TRUE,FALSE\n"b",TRUE,FALSE,TRUE\n"c",FALSE,TRUE,FALSE\n', PATH),
        ("a;b;c\nFalse;True;False\nTrue;False;True\nFalse;True;False\n", PATH),
        ("false true false\ntrue false true\nfalse true false\n", NUMBERED),
        ("source,target,seen\na,b,FALSE\nb,c,TRUE\n", PATH),
    ],
)
def test_a_matrix_of_true_and_false(load, text, edges):
    assert edges_of(load("g.csv", text)) == edges


def test_graphs_that_share_no_node_are_read_as_one(load):
    assert edges_of(load("g.csv", "graph_id,src,dst\n1,a,b\n2,c,d\n")) == {"a-b": 1, "c-d": 1}
    assert edges_of(load("g.csv", "graph_id,u,v\n7,a,b\n7,b,c\n")) == PATH
    assert edges_of(load("g.csv", "graph_id,u,v\n1,a,b\n2,b,c\n", columns="u,v")) == PATH


def test_an_ogb_folder_is_read_only_if_it_has_one_graph(cli, load):
    Path("num-node-list.csv.gz").write_bytes(gzip.compress(b"3\n"))
    assert edges_of(load("edge.csv.gz", gzip.compress(b"0,1\n1,2\n"))) == NUMBERED
    Path("num-node-list.csv.gz").write_bytes(gzip.compress(b"2\n3\n"))
    assert "holds 2 graphs" in cli.error("forward edge.csv.gz")


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("g.csv", "graph_id,src_id,dst_id\n0,0,1\n1,0,2\n", "graph_id names 2 graphs"),
        ("g.dot", "graph { a -- b }\n", "Graphviz"),
        ("g.txt", '// drawn\nstrict digraph "my net"\n{\na -> b;\n}\n', "Graphviz"),
        ("g.dl", "dl\nn=2\ndata:\n0 1\n1 0\n", "UCINET"),
        ("g.dat", "DL\nN=2 NM=1\nDATA:\n0 1\n1 0\n", "UCINET"),
        ("g.graph", "3 9\n2\n1 3\n2\n", "looks like a METIS file"),
        ("g.graph", "3 2\n2\n1 4\n2\n", 'line 3: "4" is not a node'),
        ("g.lgl", "a b\n", 'line 1: "a b" is not LGL'),
        ("g.lgl", "# a\nb heavy\n", 'line 2: the weight "heavy"'),
        ("g.adjlist", "a 1\nb {}\nb 0\n", "multiline"),
        ("g.adjlist", "# nothing\n", "is empty"),
        ("g.txt", "1 2 3 4\n2 1\n3 1 4\n4 1 3\n5 1\n", ".adjlist"),
        ("g.csv", "name,x\na (pp) b,1\nb (pp) c,1\nd,1\n", "line 4, column 1 (name)"),
    ],
)
def test_refusals_name_the_form(cli, write, name, text, words):
    assert words in cli.error("forward", write(name, text))
