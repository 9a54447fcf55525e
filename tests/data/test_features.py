import gzip

import numpy as np
import pytest
from helpers import outside

import gcntrace


@pytest.fixture(autouse=True)
def edges(in_empty_folder, write):
    write("g.csv", "source,target\na,b\nb,c\n")


def rows(graph):
    return dict(zip(graph.nodes, graph.features.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "node,x,y\nc,5,6\na,1,2.5\nb,3,4\n",
        "x,ID,y\n1,a,2.5\n3,b,4\n5,c,6\n",
        "person,x,y\na,1,2.5\nb,3,4\nc,5,6\n",
        "a 1 2.5\nb 3 4\nc 5 6\n",
        "x,y\n1,2.5\n3,4\n5,6\n",
        "1,2.5\n3,4\n5,6\n",
        "0,1\n1,2.5\n3,4\n5,6\n",
        ",user_id,x,y\n0,c,5,6\n1,a,1,2.5\n2,b,3,4\n",
        "node;x;y\na;1;2,5\nb;3;4\nc;5;6\n",
        ",name,x,y\n0,a,1,2.5\n1,b,3,4\n2,c,5,6\n",
        "id,name,x,y\n7,a,1,2.5\n8,b,3,4\n9,c,5,6\n",
        "node,town,x,rare,y,label,split\na,Rome,1,,2.5,1,train\nb,Oslo,3,9,4,0,test\nc,7,5,,6,,\n",
    ],
)
def test_features_join_by_id(write, text):
    graph = gcntrace.load("g.csv", features=write("f.csv", text))
    assert rows(graph) == {"a": [1, 2.5], "b": [3, 4], "c": [5, 6]}


def test_a_pandas_series_keeps_its_header(write):
    assert rows(gcntrace.load("g.csv", features=write("f.csv", ",x\n0,5\n1,6\n2,7\n")))["c"] == [7]
    assert not gcntrace.load(
        "g.csv", features=write("f.csv", ",label\na,1\nb,0\nc,1\n")
    ).has_features


def test_a_first_row_that_names_a_node_is_no_header(write):
    assert given(labels=write("l.csv", "a,target\nb,other\n")) == {"a": "target", "b": "other"}
    assert given(labels=write("l.csv", "a,none\nb,1\nc,1\n"))["a"] == "none"


def test_decisions_are_noted(write):
    graph = gcntrace.load(
        "g.csv", features=write("f.csv", "town,x,rare\nRome,1,\nOslo,3,9\nRome,5,\n")
    )
    assert "town (text), rare (mostly blank)" in graph.notes[-1]
    assert "natural order" in graph.notes[0]


def test_rows_follow_the_features_and_a_node_only_there_is_isolated(write):
    write("g.features.csv.gz", gzip.compress(b"node,x\nz,9\nc,3\nb,2\na,1\n"))
    trace = gcntrace.forward("g.csv")
    assert trace["H1"].rows == tuple("zcba")
    assert trace["A_hat"].values[0].tolist() == [1, 0, 0, 0]
    assert not gcntrace.laplacian("g.csv", normalized=True)["L"].values[0].any()
    assert "isolated: z" in trace.notes[0]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "node,x\na,1\nb,\nc,3\n",
            'line 3, column 2 (x): node "b" has no number. Fill it in, or use --missing',
        ),
        ("node,x\na,1\nb,oops\nc,3\n", 'line 3, column 2 (x): "oops" is not a number'),
        ("node,x\na,1\nb,1e999\nc,3\n", "is infinite"),
        (
            "node,x\na,1\nb,2\n",
            'g.csv, line 3: node "c" has no row in f.csv. Add a row, or use --missing',
        ),
        (
            "node,x\na,1\nb,2\na,3\nc,4\n",
            'line 4, column 1 (node): node "a" is listed twice, first on line 2',
        ),
        ("who,x\na,1\nb,2\nb,3\n", "listed twice"),
        ("x,y\n1,2\n3,4\n", "2 rows for 3 nodes"),
        ("node,x,x\na,1,1\nb,2,2\nc,3,3\n", 'two columns are named "x"'),
        ("node,x\na,1\nb,2\nc,3\nTotal,6\n", "line 5, column 1 (node): this row looks like totals"),
    ],
)
def test_bad_features(cli, write, text, words):
    assert words in cli.error("forward g.csv --features", write("f.csv", text))


@pytest.mark.parametrize(("rule", "fill"), [("zero", [0, 0]), ("mean", [2, 5])])
def test_missing_numbers_and_rows(write, rule, fill):
    graph = gcntrace.load(
        "g.csv", features=write("f.csv", "node,x,y\na,1,4\nb,NA,5\nd,3,6\n"), missing=rule
    )
    assert rows(graph) == {"a": [1, 4], "b": [fill[0], 5], "d": [3, 6], "c": fill}


def test_features_from_numpy(cli):
    np.save("f.npy", [[1, 2], [3, 4], [5, np.nan]])
    assert 'f.npy, column f1: node "c" has no number' in cli.error("forward g.csv --features f.npy")
    assert rows(gcntrace.load("g.csv", features="f.npy", missing="mean"))["c"] == [5, 3]


def given(**options):
    return {
        row.node: row.label
        for row in gcntrace.fit("g.csv", epochs=1, **options).labels
        if row.given
    }


@pytest.mark.parametrize("blank", ["", "?", "unknown", "Unknow", "NA", "NaN", "#N/A"])
def test_words_for_unlabelled(write, blank):
    assert given(labels=write("l.csv", f"node,label\na,1.0\nb,{blank}\nc,0\n")) == {
        "a": "1",
        "c": "0",
    }


@pytest.mark.parametrize(
    "text",
    [
        "c,y\na,x\n",
        "who,team\na,x\nc,y\n",
        "Class;Id\nx;a\ny;c\n",
        ",node,kind\n0,a,x\n1,c,y\n",
        "label\nx\n?\ny\n",
    ],
)
def test_label_files(write, text):
    assert given(labels=write("l.csv", text)) == {"a": "x", "c": "y"}


def test_labels_from_a_column_stay_out_of_the_features(write):
    write("f.csv", "node,x,tier\na,1,2\nb,2,\nc,3,1\n")
    assert given(features="f.csv", labels="tier") == {"a": "2", "c": "1"}
    assert given(features=write("h.tsv", "a\t1\tspam\nb\t2\tham\nc\t3\t?\n")) == {
        "a": "spam",
        "b": "ham",
    }
    loaded = gcntrace.load("g.csv", features=write("f.csv", "node,x,tier\na,1,2\nb,2,2\nc,3,1\n"))
    fit = gcntrace.fit(loaded, labels="tier", epochs=1)
    assert (fit.classes, fit.trace["X0"].columns) == (["1", "2"], ("x",))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "node,label\na,x\nbb,y\n",
            'line 3, column 1 (node): there is no node "bb" in the graph. Nearest: b',
        ),
        ("node,label\na,x\nb,y\na,y\n", "listed twice"),
        ("node,label\na,1\nb,1.0\n", 'a single class, "1"'),
        ("node,label\na,?\n", "no node has a label"),
        ("node,label,split\na,x,train\nb,y,trian\n", 'line 3, column 3 (split): "trian"'),
        ("node,label\na,Ann\nb,Bob\nc,Cy\n", "look like names"),
    ],
)
def test_bad_labels(cli, write, text, words):
    assert words in cli.error("fit g.csv --labels", write("l.csv", text))


def test_labels_that_differ_in_case_get_a_warning(cli, write):
    assert "Spam and spam differ only in case" in cli.prose(
        "fit g.csv --labels", write("l.csv", "a,spam\nb,Spam\n")
    )


def test_cora_as_tutorials_have_it():
    folder = outside("data", "cora-linqs")
    fit = gcntrace.fit(
        folder / "cora.cites", features=folder / "cora.content.gz", model="gcn", epochs=1
    )
    assert (fit.trace["X"].shape, fit.trace.graph.edges, len(fit.classes)) == (
        (2708, 1433),
        5278,
        7,
    )
