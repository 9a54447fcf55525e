"""A saved model reads data as its training data was read."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import communities
from numpy.testing import assert_allclose

import gcntrace
from gcntrace import GcntraceError

SIZE = 24
QUICK = {"model": "gcn", "epochs": 5, "save": "m.npz"}
APPLY = {"weights": "m.npz", "epochs": 0}


@pytest.fixture
def edges(write):
    random = np.random.default_rng(0)
    rows = np.c_[random.integers(SIZE, size=(150, 2)), random.integers(1, 9, (150, 2))]
    return write(
        "g.csv", "u,v,distance,calls\n" + "".join(f"{a},{b},{c},{d}\n" for a, b, c, d in rows)
    )


@pytest.fixture
def nodes(write):
    def write_table(truth=("True", "False"), ages=range(SIZE)):
        rows = (
            f"{k},{ages[k]},{truth[k % 3 > 0]},{truth[k % 2] if k < 12 else ''}\n"
            for k in range(SIZE)
        )
        return write("n.csv", "node,age,member,churn\n" + "".join(rows))

    return write_table


@pytest.mark.parametrize(
    "options",
    [
        {"directed": True},
        {"duplicates": "sum"},
        {"columns": "u,v,calls", "duplicates": "max"},
        {"columns": "2,1,3", "directed": True},
        {"categorical": "age"},
        {"ignore": "age", "categorical": "member"},
        {"missing": "zero"},
    ],
    ids=str,
)
def test_the_same_data_gets_the_same_labels_with_no_flag(edges, nodes, options):
    features = nodes(ages=["", *range(1, SIZE)])
    first = gcntrace.fit(edges, features=features, labels="churn", **QUICK, **options)
    again = gcntrace.fit(edges, features=features, **APPLY)
    assert_allclose(again.probabilities, first.probabilities, atol=1e-12)
    assert [row[:3] for row in again.labels] == [row[:3] for row in first.labels]
    assert_allclose(
        gcntrace.forward(edges, features=features, weights="m.npz")["H2"], first.trace["H2"]
    )


@pytest.mark.parametrize("model", ["ridge", "gcn"])
@pytest.mark.parametrize("has_val", [False, True])
def test_the_same_data_gets_the_same_statuses(write, model, has_val):
    graph, truth = communities(0, 150, alike=0.7)
    rows = (f"{k},{truth[k]},{'val' if has_val and k >= 30 else 'train'}\n" for k in range(90))
    labels = write("l.csv", "node,label,split\n" + "".join(rows))
    first = gcntrace.fit(graph, labels=labels, model=model, save="m.npz")
    statuses = [row.status for row in first.labels]
    assert {"agreed", "review"} <= set(statuses)
    assert [row.status for row in gcntrace.fit(graph, labels=labels, **APPLY).labels] == statuses


def test_a_flag_overrides_it_and_a_graph_in_memory_follows_it(edges, nodes):
    first = gcntrace.fit(edges, features=nodes(), labels="churn", directed=True, **QUICK)
    assert not gcntrace.fit(edges, features="n.csv", directed=False, **APPLY).trace.graph.directed
    again = gcntrace.fit(gcntrace.load(edges, features="n.csv"), **APPLY)
    assert_allclose(again.probabilities, first.probabilities, atol=1e-12)


def test_its_columns_are_not_forced_on_another_table(edges, nodes, write):
    gcntrace.fit(edges, features=nodes(), labels="churn", columns="2,1,4", **QUICK)
    other = write("other.csv", "source,target,weight\n0,1,7\n")
    assert gcntrace.fit(other, features="n.csv", **APPLY).trace["A"].values[0, 1] == 7


@pytest.mark.parametrize("missing", [None, "mean"])
def test_blanks_get_the_stored_means(edges, nodes, missing):
    gcntrace.fit(edges, features=nodes(), labels="churn", **QUICK)
    features = nodes(ages=["", *[900] * (SIZE - 1)])
    graph = gcntrace.fit(edges, features=features, missing=missing, **APPLY).trace.graph
    assert graph.features[0, 0] == pytest.approx(11.5)


@pytest.mark.parametrize("before", [("True", "False"), ("1", "0")])
@pytest.mark.parametrize(
    "after", [("TRUE", "FALSE"), ("1", "0"), ("1.0", "0.0"), ("true", "false")]
)
def test_truth_may_be_spelled_in_any_way(edges, nodes, before, after):
    chosen = {"categorical": "member"} if before[0] == "True" else {}
    first = gcntrace.fit(edges, features=nodes(before), labels="churn", **QUICK, **chosen)
    again = gcntrace.fit(edges, features=nodes(after), **APPLY)
    assert_allclose(again.probabilities, first.probabilities, atol=1e-12)
    assert [row.label for row in again.labels] == [row.label for row in first.labels]


def test_a_column_of_unknown_values_is_refused(edges, nodes):
    gcntrace.fit(edges, features=nodes(), labels="churn", categorical="member", **QUICK)
    with pytest.raises(GcntraceError, match='none of the values in the column "member"'):
        gcntrace.fit(edges, features=nodes(("gold", "plain")), **APPLY)


def test_an_older_file_reads_by_the_defaults_of_its_day(write, nodes):
    text = "u,v,distance\n0,1,2\n0,1,3\n1,0,1\n"
    gcntrace.fit(write("g.csv", text), features=nodes(), labels="churn", **QUICK)
    held = dict(np.load("m.npz"))
    settings = {
        k: x for k, x in json.loads(str(held["model"])).items() if k not in ("reading", "rule")
    }
    np.savez("m.npz", **held | {"format_version": 2, "model": json.dumps(settings)})
    matrix = np.zeros((SIZE, SIZE))
    matrix[0, 1] = 3
    np.save("A.npy", matrix)
    for graph in ("g.csv", "A.npy"):
        A = gcntrace.fit(Path(graph), features="n.csv", **APPLY).trace["A"].values
        assert (A[0, 1], A[1, 0]) == (3, 3)


def test_an_older_formula_keeps_its_meaning():
    first = gcntrace.fit(formula="D = D; A = A + I; D^-1 A X W", epochs=5, save="m.npz")
    held = dict(np.load("m.npz"))
    text = str(held["model"]).replace("D = D; ", "")
    np.savez("m.npz", **held | {"format_version": 2, "model": text})
    assert_allclose(gcntrace.fit(**APPLY).probabilities, first.probabilities)


@pytest.mark.parametrize("reading", [3, {"directed": "no"}, {"means": {"x": None}}, {"depth": 1}])
def test_a_damaged_reading(cli, reading):
    gcntrace.fit(**QUICK)
    held = dict(np.load("m.npz"))
    held["model"] = json.dumps(json.loads(str(held["model"])) | {"reading": reading})
    np.savez("m.npz", **held)
    assert "damaged" in cli.error("fit --epochs 0 --weights m.npz")
