"""A node table as analysts have it: categories, columns to leave out, ids, and odd labels."""

import shlex

import numpy as np
import pytest
from helpers import labelled

import gcntrace
from gcntrace import GcntraceError
from gcntrace.algebra import storage

EDGES = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e")]
TABLE = """node,age,office,town,member,mail,kind
a,30,2,Oslo,True,a@x,p
b,40,10,Rome,False,b@x,q
c,50,2,,TRUE,c@x,
d,60,,Oslo,False,d@x,p
e,70,10,Oslo,False,e@x,q
"""
OFFICE = {"office=2": [1, 0, 1, 0, 0], "office=10": [0, 1, 0, 0, 1], "office=": [0, 0, 0, 1, 0]}
AGE = {"age": [30, 40, 50, 60, 70]}


@pytest.fixture(autouse=True)
def files(in_empty_folder, write):
    write("g.csv", "source,target\n" + "".join(f"{s},{t}\n" for s, t in EDGES))
    write("t.csv", TABLE)


def features(graph):
    return dict(zip(graph.feature_names, storage.dense(graph.features).T.tolist(), strict=True))


def load(**options):
    return gcntrace.load("g.csv", **{"features": "t.csv"} | options)


def frame():
    return pytest.importorskip("pandas").read_csv("t.csv")


def network():
    graph = pytest.importorskip("networkx").Graph(EDGES)
    for node, age, office in zip("abcde", AGE["age"], [2, 10, 2, None, 10], strict=True):
        graph.nodes[node].update({"age": age, "mail": f"{node}@x"})
        graph.nodes[node].update({"office": office} if office else {})
    return graph


@pytest.mark.parametrize("name", ["office", "OFFICE", 3, "3", ["office"]])
def test_a_numeric_column_becomes_categories_with_a_blank_of_its_own(name):
    assert features(load(categorical=name)) == AGE | OFFICE


@pytest.mark.parametrize("ending", ["gml", "graphml"])
def test_attributes_of_a_graph_file(ending):
    getattr(pytest.importorskip("networkx"), f"write_{ending}")(network(), f"g.{ending}")
    graph = gcntrace.load(f"g.{ending}", categorical="office", ignore="age", id="mail")
    assert features(graph) == OFFICE
    assert graph.nodes == tuple(f"{node}@x" for node in "abcde")


def test_a_workbook():
    pytest.importorskip("openpyxl")
    frame().to_excel("t.xlsx", index=False)
    assert features(load(features="t.xlsx", categorical="office", ignore="age")) == OFFICE


def test_an_array_by_column_numbers(write):
    write("g.csv", "1,2\n2,3\n")
    np.save("t.npy", [[7, 3, 0.5, 9], [np.nan, 1, 1.5, 9], [7, 2, 2.5, np.nan]])
    graph = load(features="t.npy", categorical=1, id=2, ignore=4)
    assert graph.nodes == ("3", "1", "2")
    assert features(graph) == {"f2": [0.5, 1.5, 2.5], "f0=7": [1, 0, 1], "f0=": [0, 1, 0]}


def test_python_objects():
    options = {"categorical": "office", "ignore": ["member"]}
    table = frame()[::-1]
    assert features(gcntrace.forward(network(), categorical="office").graph) == AGE | OFFICE
    joined = gcntrace.forward(network(), features=table, id="node", **options)
    assert features(joined.graph) == AGE | OFFICE
    built = gcntrace.Graph(edges=EDGES, features=table.set_index("node").fillna({"office": 2}))
    assert features(gcntrace.forward(built, **options).graph)["office=2"] == [1, 0, 1, 1, 0]
    assert built.feature_names == ("age", "office", "member")
    assert "not features: town (text), mail (text), kind (text)" in labelled(built).notes[0]
    assert features(labelled(built).with_all_evidence())["town=Oslo"] == [1, 0, 0, 1, 1]


def test_leaving_out_a_nameless_column_keeps_the_names_of_the_others(write):
    write("t.csv", "".join(f"{node},{k},7\n" for k, node in enumerate("abcde")))
    assert features(load(ignore=2)) == {"f1": [7] * 5}


def test_codes_that_are_only_mostly_numbers(cli, write):
    write("t.csv", "node,room\na,1\nb,2b\nc,2B\nd,1\ne,1.0\n")
    assert "--categorical" in cli.error("forward g.csv --features t.csv")
    graph = load(categorical="room")
    assert features(graph)["room=1"] == [1, 0, 0, 1, 1]
    assert "2B and 2b differ only in case" in graph.notes[0]


def test_an_ignored_column_is_neither_the_labels_nor_the_split(write):
    write("t.csv", "node,label,class,split\na,x,p,even\nb,y,q,odd\n")
    found = labelled(load(ignore="label,split")).labels
    assert (found.names[:2], found.splits) == (["p", "q"], None)


def test_id_chooses_between_two_columns_of_ids(write):
    write("t.csv", "id,who,x\n" + "".join(f"{k},{n},{k}\n" for k, n in enumerate("edcba")))
    graph = load(id="who")
    assert (graph.nodes, features(graph)) == (tuple("edcba"), {"x": [0, 1, 2, 3, 4]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--features t.csv --categorical ofice", 'no column "ofice". Nearest: office'),
        ("--features t.csv --ignore 8", "from 1 to 7"),
        ("--features t.csv --ignore age --categorical age", "both name"),
        ("--features t.csv --ignore office --categorical node", "--id"),
        ("--features t.csv --ignore office --id town", "line 4, column 4 (town)"),
        ("--id who", "--features"),
    ],
)
def test_wrong_choices(cli, options, message):
    assert message in cli.error(f"forward g.csv {options}")


def test_text_columns_are_taken_unasked_but_never_the_labels():
    graph = labelled(load(ignore="office"), labels="kind")
    wider = graph.with_all_evidence()
    assert features(wider) == AGE | {
        "town=": [0, 0, 1, 0, 0],
        "town=Oslo": [1, 0, 0, 1, 1],
        "town=Rome": [0, 1, 0, 0, 0],
        "member=False": [0, 1, 0, 1, 1],
        "member=True": [1, 0, 1, 0, 0],
    }
    assert wider.notes == [
        "t.csv: as categories: town (3 values), member (2 values); not features: "
        "mail (nearly all distinct), office (ignored)."
    ]
    assert (wider.columns.unasked, graph.columns.unasked) == (["town", "member"], [])
    assert features(graph) == AGE


def test_the_labels_are_no_feature_even_if_called_categorical():
    graph = labelled(load(categorical="office,kind"), labels="kind")
    assert features(graph) == AGE | OFFICE


def test_many_categories_stay_sparse(write):
    write("g.csv", "source,target\n" + "".join(f"{k},{k + 1}\n" for k in range(999)))
    write("t.csv", "node,x,town\n" + "".join(f"{k},{k},t{k % 100}\n" for k in range(1000)))
    X = load().with_all_evidence().features
    assert storage.is_sparse(X)
    assert (X.shape, X[205, 0], X[205, 6]) == ((1000, 101), 205, 1)


def test_a_saved_model_builds_its_categories_with_no_flag(write):
    write("t.csv", "node,zip,zip=1,kind\na,01,5,p\nb,02,6,q\nc,,7,\nd,01,8,p\ne,02,9,q\n")
    options = {"features": "t.csv", "labels": "kind"}
    first = gcntrace.fit("g.csv", **options, categorical="zip", model="gcn", epochs=2, save="m.npz")
    again = gcntrace.fit("g.csv", **options, weights="m.npz", epochs=0)
    np.testing.assert_allclose(again.probabilities, first.probabilities)
    write("t.csv", "node,zip=1,zip\na,5,01\nb,6,03\nc,7,\nd,8,01\ne,9,01\n")
    for flag in (None, "zip"):
        graph = gcntrace.forward("g.csv", features="t.csv", weights="m.npz", categorical=flag).graph
        assert features(graph) == {
            "zip=1": [5, 6, 7, 8, 9],
            "zip=01": [1, 0, 0, 1, 1],
            "zip=02": [0, 0, 0, 0, 0],
            "zip=": [0, 0, 1, 0, 0],
        }
        assert "m.npz never saw zip=03 (1 cell), which is read as all zeros." in graph.notes


def test_the_options_are_in_the_arguments_that_read_it_again():
    graph = load(categorical="office,town", ignore="age", id=1, unlabelled=0)
    assert shlex.join(graph.arguments()) == (
        "g.csv --features t.csv --categorical office,town --ignore age --id 1 --unlabelled 0"
    )


@pytest.mark.parametrize(
    ("given", "mark", "names", "note"),
    [
        (["p", "q", -1, "p", -1.0], None, ["p", "q", "", "p", ""], "-1 means unlabelled: 2"),
        ([1, 2, 3, 1, 1], None, ["1", "2", "3", "1", "1"], "--unlabelled VALUE"),
        ([1, 2, -1, 1, 0], [-1, "0.0"], ["1", "2", "", "1", ""], ""),
        (["p", "q", "none", "p", ""], "None", ["p", "q", "none", "p", ""], "Nearest: none"),
    ],
)
def test_labels_that_stand_for_none(given, mark, names, note):
    found = labelled("g.csv", unlabelled=mark, labels=given).labels
    assert found.names == names
    assert note in " ".join(found.notes)


def test_a_labelled_node_with_no_edge_is_isolated(cli, write):
    write("l.csv", "node,label\na,p\nz,q\ne,q\n")
    fit = gcntrace.fit("g.csv", labels="l.csv", model="gcn", epochs=1)
    assert (fit.labels[-1].node, fit.labels[-1].label) == ("z", "q")
    assert fit.trace["A"].values.sum(1).tolist() == [1, 2, 2, 2, 1, 0]
    assert "1 node in l.csv but in no edge, so isolated: z." in fit.notes
    assert "--missing" in cli.error("fit g.csv --features t.csv --ignore office --labels l.csv")
    graph = labelled(load(categorical="office", missing="mean"), labels="l.csv")
    assert storage.dense(graph.features)[-1].tolist() == [50, 0, 0, 1]
    write("l.csv", "node,label\nA,p\nB,q\ne,q\n")
    with pytest.raises(GcntraceError, match=r'line 2.*no node "A".*Nearest: a'):
        gcntrace.fit("g.csv", labels="l.csv")
