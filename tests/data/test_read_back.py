"""The files that gcntrace writes can be read again, and `check` goes by a file's node names."""

import numpy as np
import pytest
from helpers import random_graph

import gcntrace

NODES = ["@ann", "=bob", "+cy", "-di", "'@ed", "'tis", "@a\u200eb"]


@pytest.fixture
def graph(write):
    write("g.csv", "from,to\n" + "".join(f"{NODES[k]},{NODES[k + 1]}\n" for k in range(6)))
    rows = "".join(f"{node},{k + 1},{k * k}\n" for k, node in enumerate([*NODES, "@alone"]))
    return gcntrace.load("g.csv", features=write("x.csv", f"node,@x,-y\n{rows}"))


def test_labels(graph):
    fit = gcntrace.fit(graph, labels={"@ann": "+", "'@ed": "-"}, model="gcn", epochs=20)
    fit.save("labels.csv")
    again = gcntrace.fit(graph, labels="labels.csv", model="gcn", epochs=0)
    assert again.classes == ["+", "-"]
    assert [row[:3] for row in again.labels if row.given] == [
        ("@ann", "+", True),
        ("'@ed", "-", True),
    ]


def test_labels_without_a_header(graph, write):
    fit = gcntrace.fit(graph, labels=write("y.csv", "'@ann,x\n'=bob,y\n"), model="gcn", epochs=0)
    assert [row.node for row in fit.labels if row.given] == ["@ann", "=bob"]


def test_features(graph):
    gcntrace.forward(graph)["H0"].save("ours.csv")
    again = gcntrace.load("g.csv", features="ours.csv")
    assert again.nodes == (*NODES, "@alone")
    assert again.feature_names == ("@x", "-y")
    assert np.array_equal(again.features, graph.features)


def test_against_in_any_order(graph, write, tmp_path):
    gcntrace.forward(graph).save("out.csv")
    header, *rows = (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines()
    assert gcntrace.check(graph, against=write("out.csv", "\n".join([header, *rows[::-1]])))


@pytest.mark.parametrize(
    ("names", "fault"),
    [
        ("abx", "(not in the graph: x; missing: c)"),
        ("abb", "(missing: c; listed twice: b)"),
        ("ab", "(missing: c)"),
        ("123", "(not in the graph: 1, 2, 3; missing: a, b, c)"),
    ],
)
def test_names_that_do_not_match_are_refused(cli, write, names, fault):
    write("g.csv", "a,b\nb,c\n")
    write("out.csv", "node,0,1,2\n" + "".join(f"{name},1,2,3\n" for name in names))
    np.savez("out.npz", nodes=list(names), H1=np.ones((3, 3)))
    for path in ("out.csv", "out.npz"):
        assert fault in cli.error("check g.csv --against", path)


@pytest.mark.slow
@pytest.mark.parametrize("size", [7, 250])
@pytest.mark.parametrize("kind", [int, str, bytes])
def test_the_nodes_of_an_npz_order_each_axis_of_nodes(size, kind):
    graph = random_graph(1, size, directed=True)
    trace, order = gcntrace.forward(graph), np.random.default_rng(0).permutation(size)
    theirs = {
        "A_hat": np.asarray(trace["A_hat"])[order][:, order],
        "D_tilde": np.asarray(trace["D_tilde"]).diagonal()[order],
        "W0": np.asarray(trace["W0"]),
        "H1": np.asarray(trace["H1"])[order],
    }
    np.savez("out.npz", nodes=order.astype(kind), **theirs)
    assert gcntrace.check(graph, against="out.npz")
    assert gcntrace.check(graph, against=theirs | {"nodes": order})
    assert not gcntrace.check(graph, against=theirs)
