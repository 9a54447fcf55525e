"""No guess invents a class, and no label that was held out or filled in is learned from."""

import re
import shlex

import numpy as np
import pytest
from helpers import labelled, pyg

import gcntrace
from gcntrace import GcntraceError

NODES = "abcdef"
PARTS = ["train", "train", "val", "test", "test", ""]


@pytest.fixture(autouse=True)
def path(in_empty_folder, write):
    write("e.csv", "source,target\na,b\nb,c\nc,d\nd,e\ne,f\n")


@pytest.fixture
def table(write):
    def write_table(name="n.csv", **columns):
        rows = zip(["node", *NODES], *([x, *y] for x, y in columns.items()), strict=True)
        return write(name, "".join(",".join(map(str, row)) + "\n" for row in rows))

    return write_table


def cells(text):
    return [cell.replace("_", "") for cell in text.split()]


@pytest.mark.parametrize(
    "blank", ["null", "NULL", "\\N", "<NA>", "unlabeled", "Unlabelled", "NA", "None", "-", "-1"]
)
def test_one_list_of_blanks(table, blank):
    name = table(label=["0", blank, blank, blank, "1", "1"], age=[1, 2, 3, 4, 5, 6])
    assert labelled("e.csv", features=name).labels.names == cells("0 _ _ _ 1 1")
    if blank != "-1":
        graph = labelled("e.csv", features=table(age=[1, blank, 3, 4, 5, 2], label="pqpqpq"))
        assert graph.features[:, 0].tolist() == [1, 3, 3, 4, 5, 2]


@pytest.mark.parametrize(
    "labels", ["NA NA EU _ APAC EU", "-1 0 1 _ -1 0", "-1 1 1 -1 1 1", "none mild severe _ none _"]
)
def test_a_file_has_one_mark_for_none(table, labels):
    assert labelled("e.csv", labels=table(label=cells(labels))).labels.names == cells(labels)


@pytest.mark.parametrize("labels", ["NA red blue _ red NA", "-1 0 1 0 1 0"])
def test_a_doubtful_value_is_asked_about(cli, table, labels):
    line = f"fit e.csv --model gcn --epochs 1 --labels {table(label=cells(labels))}"
    flags = re.findall(r"--blank \S+|--unlabelled\S+", cli.error(line))
    assert [len(cli.json(line, *shlex.split(x))["fit"]["classes"]) for x in flags] == [3, 2]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("10.00 10.74 11.48 12.22 _ _", "a quantity"),
        ("$10 $12 $15 $19 _ _", "a quantity"),
        ("red red;blue blue _ _ red", "several labels"),
        ("a|b b|c d _ _ d", "several labels"),
    ],
)
def test_quantities_and_lists_are_no_classes(cli, table, labels, cause):
    assert cause in cli.error("fit e.csv --labels", name := table(label=cells(labels)))
    assert labelled("e.csv", features=name, categorical="label").labels.names[0]


@pytest.mark.parametrize(
    "labels", ["0.5 1.5 2.5 0.5 1.5 2.5", "1 2 3 4 _ _", '"a,X" "b,X" c _ _ c']
)
def test_other_odd_labels_are_classes(table, labels):
    assert len(set(labelled("e.csv", labels=table(label=cells(labels))).labels.names)) > 2


@pytest.mark.parametrize("form", ["{}_mask", "is_{}", "{}", "{}Mask0"])
@pytest.mark.parametrize(("yes", "no"), [(1, 0), (True, False)])
@pytest.mark.parametrize("place", ["one table", "beside the labels", "beside the features"])
def test_masks_are_the_split(table, form, yes, no, place):
    masks = {form.format(x): [yes if x == y else no for y in PARTS] for x in filter(None, PARTS)}
    age, label = {"age": range(6)}, {"label": "pqpqpq"}
    if place == "one table":
        graph = labelled("e.csv", features=table(**age, **label, **masks))
    else:
        here, there = (masks, {}) if place == "beside the labels" else ({}, masks)
        graph = labelled(
            "e.csv", features=table(**age, **there), labels=table("l.csv", **label, **here)
        )
    assert (graph.labels.splits, graph.with_all_evidence().feature_names) == (PARTS, ("age",))


@pytest.mark.parametrize("name", ["split", "Split", "set", "partition"])
def test_a_split_is_no_feature_and_testing_is_test(table, name):
    parts = {name: ["training", "train", "dev", "testing", "TEST", ""]}
    graph = labelled("e.csv", features=table(age=range(6), **parts), labels=list("pqpqpq"))
    assert (graph.labels.splits, graph.with_all_evidence().feature_names) == (PARTS, ("age",))


@pytest.mark.parametrize(
    "columns",
    [
        {"given": "110010"},
        {"is_valid": "111001"},
        {"env": ["dev", "test"] * 3},
        {"training": "111000", "test": "101010"},
        {"month": ["01", "02", "11", "12", "01", "03"]},
    ],
    ids=str,
)
def test_ordinary_columns_are_features(table, columns):
    graph = labelled("e.csv", features=table(label="pqpqpq", **columns)).with_all_evidence()
    assert (graph.labels.names, graph.labels.splits) == (list("pqpqpq"), None)
    assert {name.partition("=")[0] for name in graph.feature_names} == set(columns)


def test_a_mask_in_other_words_is_refused(cli, table):
    name = table(label="pqpqpq", train_mask=["WAHR", "FALSCH"] * 3)
    assert "must hold 1 and 0" in cli.error("fit e.csv --features", name)


def test_a_saved_class_named_none_is_no_blank(table):
    name = table(label=cells("none none _ mild _ severe"))
    gcntrace.fit("e.csv", labels=name, model="gcn", epochs=1, save="m.npz")
    again = gcntrace.fit("e.csv", labels=name, weights="m.npz", epochs=0)
    assert [row.label for row in again.labels if row.given] == cells("none none mild severe")


def test_masks_in_pandas_and_a_test_mask_alone():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": range(3), "label": [0, 1, 1], "test_mask": [False, False, True]})
    graph = labelled(gcntrace.Graph(edges=[(0, 1), (1, 2)], features=frame))
    assert (graph.labels.splits, graph.feature_names) == (["train", "train", "test"], ("x",))


def test_the_masks_of_a_pyg_data():
    torch, _ = pyg()
    from torch_geometric.data import Data

    masks = {f"{x}_mask": torch.tensor([x == y for y in PARTS]) for x in ("train", "val", "test")}
    data = Data(torch.eye(6), torch.tensor([[0], [1]]), **masks)
    assert labelled(data, labels=list("pqpqpq")).labels.splits == PARTS


def test_a_node_in_two_parts_is_held_out():
    np.savez("g.npz", A=np.ones((3, 3)), y=[0, 1, 1], train_mask=[1, 1, 1], test_mask=[0, 0, 1])
    assert labelled("g.npz").labels.splits == ["train", "train", "test"]


@pytest.mark.parametrize("output", ["e.labels.csv", "out.xlsx", "out.gexf"])
def test_our_own_guesses_are_not_read_back_as_given(table, output):
    pytest.importorskip("openpyxl"), pytest.importorskip("networkx")
    features = table(age=range(6), team=cells("p _ _ _ q q"))
    gcntrace.fit("e.csv", features=features, labels="team", model="gcn", epochs=2).save(output)
    graph, options = "e.csv", {"features": output}
    if output.endswith("gexf"):
        graph, options = output, {}
    elif output.endswith("csv"):
        options = {"features": features}
    again = labelled(graph, **options)
    assert (again.labels.names, again.feature_names) == (cells("p _ _ _ q q"), ("age",))


def test_a_label_that_was_corrected_since_is_given(table):
    name = table(label="ppqqqq", given=[True, *[False] * 4, True], predicted="pppqqq")
    assert labelled("e.csv", labels=name).labels.names == cells("p _ q _ _ q")


def test_a_named_table_beats_a_file_that_was_not_named(table):
    table("e.labels.csv", label="xyxyxy")
    assert labelled("e.csv", features=table(label="ppqqpp")).labels.names == list("ppqqpp")
    assert labelled("e.csv", features=table(Label="ABCDEF")).labels.names == list("xyxyxy")


@pytest.mark.parametrize("name", ["column 2", "2"])
def test_labels_by_a_columns_number(write, name):
    write("n.txt", "".join(f"{x} {'red' if x < 'c' else 'blue'} {'MF'[x > 'd']}\n" for x in NODES))
    assert labelled("e.csv", features="n.txt", labels=name).labels.names[1:3] == ["red", "blue"]


def test_a_table_joins_by_the_column_that_names_the_nodes(cli, write):
    rows = "".join(f"{k},{node},{'red' if k < 2 else 'blue'}\n" for k, node in enumerate(NODES))
    graph = labelled("e.csv", features=write("n.csv", f"Id,Label,team\n{rows}"), labels="team")
    assert (graph.nodes, graph.labels.names[:3]) == (tuple(NODES), ["red", "red", "blue"])
    write("n.csv", "Id,team\n1,red\n2,blue\n")
    assert "--id" in cli.error("fit e.csv --features n.csv --labels team --missing mean")


@pytest.mark.parametrize(
    ("form", "unit"),
    [('"${},200"', 1000), ("{}.200 €", 1000), ('"£{},200.00"', 1000), ("{}20%", 1)],
)
def test_money_and_percentages_are_numbers(table, form, unit):
    graph = gcntrace.load("e.csv", features=table(paid=[form.format(k) for k in range(1, 7)]))
    assert graph.features[:, 0].tolist() == pytest.approx([(k + 0.2) * unit for k in range(1, 7)])


def test_two_currencies_are_refused(table):
    with pytest.raises(GcntraceError, match=r"line 4.*is in €, but others in the column are in \$"):
        gcntrace.load("e.csv", features=table(paid=cells("$1 $2 €3 $4 $5 $6")))


@pytest.mark.slow
def test_a_code_is_no_number_and_is_written_back_as_typed(write):
    openpyxl = pytest.importorskip("openpyxl")
    write("g.csv", "".join(f"{k},{k + 1}\n" for k in range(149)))
    rows = "".join(f"{k},{'02134' if k > 140 else 90210},{k},{k % 2}\n" for k in range(150))
    fit = gcntrace.fit("g.csv", features=write("n.csv", f"node,zip,x,label\n{rows}"), model="ridge")
    assert fit.trace.graph.feature_names == ("x", "zip=02134", "zip=90210")
    fit.save("out.xlsx")
    assert "02134" in list(openpyxl.load_workbook("out.xlsx").active.values)[-1]


def test_fit_fills_a_blank_and_forward_names_its_node(cli, table):
    name = table(age=cells("1 _ 3 4 5 2"), label=cells("p _ _ _ q q"))
    fit = gcntrace.fit("e.csv", features=name)
    assert fit.trace.graph.features[1, 0] == 3
    assert "Filled 1 missing feature with their column's mean." in fit.notes
    assert 'node "b" has no number' in cli.error("forward e.csv --features", name)
    assert "--missing" in cli.error("fit e.csv --missing error --features", name)
