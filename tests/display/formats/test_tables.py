"""Workbooks and GEXF, read back by openpyxl and networkx."""

import csv
from pathlib import Path

import numpy as np
import pytest

import gcntrace
from gcntrace.display import output
from gcntrace.display.formats import tables
from gcntrace.training import fitting

openpyxl = pytest.importorskip("openpyxl")
nx = pytest.importorskip("networkx")

FIT = "fit g.csv --model gcn --epochs 3 --ignore zip,floor --missing mean"
OURS = ["node", "label", "given", "score", "status", "predicted", "graph_alone"]
HEADER = [*OURS, "score_=A1", "score_no", "Score (input)", "zip", "floor", "note", "label (input)"]
NODES = ["007", "=1+1", "<a&b>", "d\\x01"]


@pytest.fixture(autouse=True)
def files(in_empty_folder, write):
    write("g.csv", "source,target,weight\n007,=1+1,2.5\n<a&b>,=1+1,1\nd\1,d\1,3\n")
    write(
        "g.features.csv",
        "node,Score,zip,floor,note,label\n007,1.5,01,3,=SUM(A1),=A1\n=1+1,,02,4,#REF!,\n"
        '<a&b>,3,10,,"say ""é""",no\nd\1,4,,5,x\2\uffff,\n',
    )


def sheet(name):
    return openpyxl.load_workbook(name).active


def test_a_fit_as_a_workbook(cli):
    cli(FIT, "-o", "out.xlsx")
    header, *rows = sheet("out.xlsx").values
    assert list(header) == HEADER
    assert [row[0] for row in rows] == NODES
    assert [row[9:] for row in rows] == [
        (1.5, "01", 3, "=SUM(A1)", "=A1"),
        (None, "02", 4, "#REF!", None),
        (3, "10", None, 'say "é"', "no"),
        (4, None, 5, "x\\x02\\uffff", None),
    ]
    assert not {cell.data_type for row in sheet("out.xlsx") for cell in row} & {"f", "e"}
    plain = csv.DictReader(cli(FIT, "--format", "csv").splitlines())
    for row, line in zip(rows, plain, strict=True):
        assert (row[1], row[2]) == (line["label"].lstrip("'"), line["given"] == "true")
        assert row[3] == row[header.index(f"score_{row[1]}")] == pytest.approx(float(line["score"]))
        assert row[7] + row[8] == pytest.approx(1)


@pytest.mark.parametrize("directed", [False, True])
def test_a_fit_for_gephi(directed):
    options = {"ignore": "zip,floor", "missing": "mean", "directed": directed}
    fit = gcntrace.fit("g.csv", model="gcn", epochs=3, **options)
    fit.save("out.gexf")
    graph = nx.read_gexf("out.gexf")
    assert (list(graph), graph.is_directed()) == (NODES, directed)
    A = [[0, 2.5, 0, 0], [0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 3]]
    assert (nx.to_numpy_array(graph) == (A if directed else np.maximum(A, np.transpose(A)))).all()
    first = graph.nodes["007"]
    assert set(first) | {"graph_alone"} == set(HEADER)
    assert [first[name] for name in ("label", "given", "zip", "floor")] == ["=A1", True, "01", 3]
    assert [graph.nodes[x]["score_no"] for x in NODES] == fit.probabilities[:, 1].tolist()
    assert "Score (input)" not in graph.nodes["=1+1"]


def test_other_commands_write_one_matrix(cli):
    H = gcntrace.forward()["H1"]
    cli("forward -o h.xlsx")
    header, *rows = sheet("h.xlsx").values
    assert (header[0], [row[0] for row in rows]) == ("node", list(H.rows))
    np.testing.assert_allclose([row[1:] for row in rows], H.values)
    cli("laplacian -k 1 --show X1 -o x.gexf")
    X = gcntrace.laplacian(k=1)["X1"]
    first = next(iter(nx.read_gexf("x.gexf").nodes.values()))
    assert (
        [x for name, x in first.items() if name != "label"] == [-145, 202, -170] == [*X.values[0]]
    )
    assert "--show" in cli.error("forward --show W0 -o w.gexf")
    assert "one matrix" in cli.error("forward --show A,H0 -o w.xlsx")


@pytest.mark.parametrize(
    ("module", "name", "value", "message"),
    [
        (tables, "ROWS", 4, "4 rows, and this one needs 5"),
        (tables, "COLUMNS", 13, "13 columns, and this one needs 14"),
        (output, "find_spec", lambda name: None, "formats extra"),
    ],
)
def test_what_cannot_be_written_is_refused_before_training(
    cli, monkeypatch, module, name, value, message
):
    monkeypatch.setattr(module, name, value)
    monkeypatch.delattr(fitting, "fit")
    assert message in cli.error(FIT, "-o", "out.xlsx")


def test_a_long_cell_is_not_cut(cli, write):
    write("t.csv", f"node,label,note\n007,a,{'x' * 40_000}\n=1+1,b,y\n")
    assert "32,767" in cli.error("fit g.csv --features t.csv --model gcn --epochs 1 -o out.xlsx")
    assert not Path("out.xlsx").exists()
