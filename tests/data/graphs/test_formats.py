import json
import sys

import numpy as np
import pytest
import scipy.sparse
from helpers import edges_of

import gcntrace

PATH = {"0-1": 2, "1-2": 1, "2-3": 3}
A = np.array([[0, 2, 0, 0], [2, 0, 1, 0], [0, 1, 0, 3], [0, 0, 3, 0]])


@pytest.mark.parametrize(
    "text",
    [
        "0,2,0,0\n2,0,1,0\n0,1,0,3\n0,0,3,0\n",
        "0 2 0 0\n2 0 1 0\n0 1 0 3\n0 0 3 0\n",
        "0,1,2,3\n0,2,0,0\n2,0,1,0\n0,1,0,3\n0,0,3,0\n",
        '"","V1","V2","V3","V4"\n"0",0,2,0,0\n"1",2,0,1,0\n"2",0,1,0,3\n"3",0,0,3,0\n',
        "  0 1 2 3\n0 0 2 0 0\n1 2 0 1 0\n2 0 1 0 3\n3 0 0 3 0\n",
        ",2,,\n2,,1,\n,1,,3\n,,3,\n",
        ",0,1,2,3\n0,0,2,0,0\n1,2,0,1,0\n2,0,1,0,3\n3,0,0,3,0\n",
        "node;3;2;1;0\n0;;;2;\n1;;1;;2\n2;3;;1;\n3;;3;;\n",
    ],
)
def test_adjacency_matrices(write, text):
    assert edges_of(gcntrace.load(write("g.csv", text))) == PATH


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,0,1,0\nb,1,0,1\nc,0,1,0\n",
        "  a b c\na 0 1 0\nb 1 0 1\nc 0 1 0\n",
        "from/to,a,b,c\na,,1,\nb,,,1\nc,,,\n",
        "a,0,1,0\nb,1,0,1\nc,0,1,0\n",
    ],
)
def test_labelled_matrices(write, text):
    assert edges_of(gcntrace.load(write("g.csv", text))) == {"a-b": 1, "b-c": 1}


@pytest.mark.parametrize("text", ["0,1,1\n1,0,0\n0,1,0\n", "0,2,3\n2,0,4\n3,4,0\n", "0,1\n1,0\n"])
def test_a_table_that_could_be_either_is_asked_about(cli, write, text):
    message = cli.error("forward", write("g.csv", text))
    assert "--matrix" in message
    assert "--columns" in message
    assert len(gcntrace.load("g.csv", matrix=True).nodes) == text.count("\n")
    assert gcntrace.load("g.csv", columns="1,2").edges > 0


def test_other_square_tables_are_edge_lists(write):
    assert edges_of(gcntrace.load(write("g.csv", "0,1,2\n1,2,1\n2,3,3\n"))) == PATH


def test_a_matrix_with_a_row_missing_is_not_read_as_edges(cli, write):
    assert "not square" in cli.error(
        "forward", write("g.csv", "0,1,0,0,0\n1,0,1,0,0\n0,1,0,1,0\n0,0,1,0,1\n")
    )


def test_a_symmetric_matrix_is_not_doubled_by_sum(write):
    np.savetxt("g.csv", A, delimiter=",")
    assert edges_of(gcntrace.load("g.csv", duplicates="sum")) == PATH


def test_numpy_matrix_market_and_sif(write):
    np.save("g.npy", A)
    np.save("index.npy", [[0, 1, 5], [1, 2, 2]])
    write("g.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 1\n2 1 0.5\n")
    write("g.sif", "a pp b c\nd\n")
    scipy.sparse.save_npz("g.npz", scipy.sparse.csr_array(A))
    assert edges_of(gcntrace.load("g.npy")) == edges_of(gcntrace.load("g.npz")) == PATH
    assert list(edges_of(gcntrace.load("index.npy"))) == ["0-1", "1-2", "2-5"]
    assert edges_of(gcntrace.load("g.mtx")) == {"1-2": 0.5}
    assert edges_of(gcntrace.load("g.sif")) == {"a-b": 1, "a-c": 1}
    assert gcntrace.load("g.sif").nodes == tuple("abcd")


@pytest.mark.parametrize("suffix", ["graphml", "gml", "gexf", "json"])
def test_graph_formats_bring_features_and_labels(write, suffix):
    nx = pytest.importorskip("networkx")
    G = nx.Graph([("a", "b", {"weight": 2.5}), ("b", "c")])
    for node, age, club in zip("abc", (30, 40, 50), "xyx", strict=True):
        G.nodes[node].update(age=age, club=club)
    if suffix == "json":
        write("g.json", json.dumps(nx.node_link_data(G, edges="edges")))
    else:
        getattr(nx, f"write_{suffix}")(G, f"g.{suffix}")
    for graph in (gcntrace.load(f"g.{suffix}"), gcntrace.Graph(G)):
        assert edges_of(graph) == {"a-b": 2.5, "b-c": 1}
        assert (graph.feature_names, graph.features.tolist()) == (("age",), [[30], [40], [50]])
        assert gcntrace.fit(graph, labels="club", epochs=1).classes == ["x", "y"]
    assert len(edges_of(gcntrace.load(f"g.{suffix}", directed=True))) == 4


def test_d3_links_by_position(write):
    write(
        "g.json",
        '{"nodes": [{"name": "a"}, {"name": "b"}], '
        '"links": [{"source": 1, "target": 0, "value": 3}]}',
    )
    assert edges_of(gcntrace.load("g.json")) == {"a-b": 3}


def test_pajek_with_several_sections_and_gml_with_repeats(write):
    pytest.importorskip("networkx")
    write(
        "g.net",
        '% c\n*Vertices 4\n1 "a a"\n2 "b"\n3 "c"\n*Arcs\n1 2 2\n*Edges\n2 3\n*Edgeslist\n4 1 2\n',
    )
    assert edges_of(gcntrace.load("g.net", directed=False)) == {
        "a a-b": 2,
        "b-c": 1,
        "4-a a": 1,
        "4-b": 1,
    }
    assert gcntrace.load("g.net").edges == 7
    write(
        "g.gml",
        "graph [ node [ id 1 ] node [ id 2 ]" + " edge [ source 1 target 2 value 3 ]" * 2 + " ]",
    )
    assert edges_of(gcntrace.load("g.gml")) == {"1-2": 6}


def test_weights_that_networkx_would_misread(cli, write):
    pytest.importorskip("networkx")
    write("g.gml", "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 weight 1e-05 ] ]")
    assert edges_of(gcntrace.load("g.gml")) == {"1-2": 1e-5}
    assert edges_of(gcntrace.load(write("g.net", "*Vertices 2\n*Edges\n1 2 0,5\n"))) == {"1-2": 0.5}
    assert '"2 4" is not' in cli.error("forward", write("g.net", "*Vertices 3\n*Edges\n2 4\n"))


def test_a_workbook(cli):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    for row in (["Title"], [], ["From", "To", "Weight"], [0, 1, 2], [1.0, 2, 1], [2, 3, "3"]):
        book.active.append(row)
    book.save("g.xlsx")
    assert edges_of(gcntrace.load("g.xlsx")) == PATH
    book.active.append([3, 4])
    book.save("g.xlsx")
    assert "g.xlsx, line 7, column 3 (Weight)" in cli.error("forward g.xlsx")


@pytest.mark.parametrize("suffix", ["npy", "mtx", "graphml", "gml", "gexf", "net", "json", "xlsx"])
def test_a_damaged_file_is_one_message(cli, write, suffix):
    assert f"g.{suffix}" in cli.error("forward", write(f"g.{suffix}", "not what it seems\n"))


def test_an_array_of_objects_is_never_unpickled(cli):
    np.save("g.npy", np.array([{}]), allow_pickle=True)
    assert "never unpickles" in cli.error("forward g.npy")


def test_without_the_extra_the_message_says_how_to_install_it(cli, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "networkx", None)
    assert 'pip install ".[formats]"' in cli.error("forward", write("g.gml", "graph [ ]"))
