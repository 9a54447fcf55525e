"""A table reads the same through Polars, through NumPy and the careful way."""

import random
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, edges_of

import gcntrace
from gcntrace.data import joining, source
from gcntrace.data.graphs import GraphFile, edge_list
from gcntrace.data.tables import Table, fast

ODD_CELLS = [
    *["", " ", "NA", "nan", "null", "+NaN", "inf", "1e999", "x", "1_0", "0x1F", "1d2", "1e", "."],
    *["007", "+7", "-0", "-7", "7.0", " 7", "7 ", "７", "1e3", ".5", "5.", "9" * 20, "1,5"],
    *[
        '"7"',
        '"a,b"',
        '"a\nb"',
        '""',
        '"',
        'a"b',
        "#7",
        "# x",
        "%",
        "\ufeff7",
        "x^",
        "é",
        "e\u0301",
    ],
]
ODD_LINES = ["", " ", "\t", "# note", "#note", ",", ",,", ",,,", ";;;", "7", "1,2,3,4,5", "\xa0"]


@pytest.fixture(params=["numpy", "polars"])
def engine(request, monkeypatch):
    monkeypatch.setattr(fast, "LARGE_BYTES", 0)
    monkeypatch.setattr(source, "CHUNK", 300)
    monkeypatch.setattr(fast, "POLARS_CHUNK", 300)
    if request.param == "polars":
        pytest.importorskip("polars", reason="needs the large extra")
    else:
        monkeypatch.setattr(fast, "find_spec", lambda name: None)
    return request.param


def outcome(**options):
    try:
        graph = gcntrace.load("g.csv", **options)
    except gcntrace.GcntraceError as error:
        return str(error)
    features = graph.features.tobytes() if graph.has_features else None
    lines = graph.table.lines.tolist() if "features" in options else None
    said = graph.notes, graph.provenance.description, graph.provenance.negative_edges
    return graph.nodes, graph.adjacency.tolist(), features, graph.table.texts, lines, said


def table(chance, header, rows, faults):
    separator = chance.choice(",,,;\t ")
    for _ in range(faults):
        row = chance.choice(rows[100:])  # past the lines that settle the layout
        row[chance.randrange(len(row))] = chance.choice(ODD_CELLS)
    lines = [separator.join(row) for row in [header, *rows]]
    for _ in range(chance.randrange(faults + 1)):
        lines.insert(chance.randrange(100, len(lines)), chance.choice(ODD_LINES))
    end = chance.choice(["\n", "\n", "\r\n", "\r\r\n", f"{separator}\n"])
    return end.join(lines) + end


@pytest.mark.parametrize("seed", range(24))
def test_awkward_tables_read_as_they_do_the_careful_way(write, monkeypatch, engine, seed):
    chance = random.Random(seed)
    prefix, width = chance.choice(["", "n"]), chance.choice([2, 3])
    nodes = [f"{prefix}{k}" for k in range(140)]
    edges = [[*chance.sample(nodes, 2), chance.choice(["1", "2.5", "-3"])][:width] for _ in nodes]
    header = ["source", "target", "weight"][:width]
    write("g.csv", table(chance, header, edges, faults=2 * (seed % 2)))
    rows = [
        [x, repr(chance.gauss(0, 9)), str(chance.randrange(3)), "ab"[len(x) % 2]] for x in nodes
    ]
    write("f.csv", table(chance, ["node", "x", "y", "label"], rows, faults=seed % 3))

    def outcomes():
        return [outcome(), outcome(features="f.csv"), outcome(features="f.csv", missing="mean")]

    quick = outcomes()
    monkeypatch.setattr(fast, "find_spec", lambda name: None)
    monkeypatch.setattr(fast, "read_chunk", lambda *_: None)
    assert quick == outcomes()


@pytest.mark.parametrize("odd", ["007", "+7", "-0", "00", "7.5", "9" * 20])
def test_an_id_is_not_the_integer_that_it_spells(write, engine, odd):
    graph = gcntrace.load(write("g.csv", "0,7\n" * 200 + f"{odd},7\n" + "0,7\n" * 200))
    assert sorted(graph.nodes) == sorted(["0", "7", odd])
    assert set(edges_of(graph)) == {"0-7", "-".join(sorted([odd, "7"]))}


@pytest.mark.slow
@pytest.mark.parametrize("prefix", ["", "n"])
@pytest.mark.parametrize("end", ["\n", "\r\r\n", "\n\n", "\n \n", "\n,\n", "\n# note\n"])
def test_blank_lines_and_cells_keep_to_the_quick_way(write, monkeypatch, engine, prefix, end):
    monkeypatch.delattr(Table, "_carefully")
    if engine == "polars":
        monkeypatch.delattr(fast, "parse_with_numpy")
    nodes = [f"{prefix}{k}" for k in range(150)]
    rows = [f"{node},{k}.5,1,2," for k, node in enumerate(nodes)]
    rows[3], rows[120] = f"{nodes[3]},3.5,1,2,a", f"{nodes[120]},,,2,b"
    write("g.csv", "source,target\n" + end.join(f"{nodes[0]},{node}" for node in nodes[1:]))
    write("f.csv", "node,x,y,z,label\n" + end.join(rows))
    graph = gcntrace.load("g.csv", features="f.csv", missing="zero")
    expected = np.array([[k + 0.5, 1, 2] for k in range(150)])
    expected[120, :2] = 0
    assert (graph.nodes, graph.edges) == (tuple(nodes), 149)
    assert np.array_equal(graph.features, expected)
    assert graph.table.texts["label"][119:122] == ["", "b", ""]
    line = 122 if end == "\n" else 242
    assert f"line {line}, column 2 (x): node " in outcome(features="f.csv")


def test_ids_that_share_a_hash_stay_apart(monkeypatch):
    pl = pytest.importorskip("polars", reason="needs the large extra")
    monkeypatch.setattr(pl.Series, "hash", lambda ids: ids.str.len_bytes())
    names, places = fast.number_ids([pl.Series(["bo", "ann"]), pl.Series(["cy", "bo"])])
    assert sorted(names) == ["ann", "bo", "cy"]
    assert names.gather(places).to_list() == ["bo", "ann", "cy", "bo"]


def test_text_ids_are_listed_in_order_of_appearance(write, engine):
    chance = random.Random(0)
    pairs = [[f"n{chance.randrange(300)}" for _ in "st"] for _ in range(400)]
    path = write("g.csv", "source,target\n" + "\n".join(map(",".join, pairs)))
    parsed = edge_list.read_edge_list(GraphFile(source.Source(path)))
    assert parsed.names == list(dict.fromkeys(name for pair in pairs for name in pair))
    assert np.array(parsed.names)[np.transpose(parsed.edges[:2])].tolist() == pairs


@pytest.mark.parametrize("prefix", ["", "n"])
@pytest.mark.parametrize("directed", [False, True])
def test_many_edges_give_the_graph_that_few_do(write, monkeypatch, engine, prefix, directed):
    chance = random.Random(0)
    nodes = [f"{prefix}{k}" for k in chance.sample(range(300), 300)]
    rows = [",".join([*chance.choices(nodes[:280], k=2), chance.choice("123")]) for _ in nodes]
    write("g.csv", "source,target,weight\n" + "\n".join(rows))
    write("f.csv", "node,x\n" + "\n".join(f"{node},1" for node in nodes[20:]))
    few = gcntrace.load("g.csv", features="f.csv", missing="zero", directed=directed)
    monkeypatch.setattr(joining, "_MANY_EDGES", 0)
    many = gcntrace.load("g.csv", features="f.csv", missing="zero", directed=directed)
    assert (many.nodes, many.notes) == (few.nodes, few.notes)
    assert np.array_equal(many.adjacency.toarray(), few.adjacency.toarray())
    assert np.array_equal(many.edge_list[:3], few.edge_list[:3])


def test_a_short_row_is_not_taken_for_one_with_a_blank_cell(write, engine):
    write("g.csv", "source,target,kind\n" + "a,b,\n" * 200 + "a,b\n")
    assert "line 202" in outcome()
    assert "has 2 cells, not 3" in outcome()


def test_a_decimal_comma_far_from_the_points_is_refused(write, engine):
    write("g.csv", "a;b;weight\n" + "1;2;1.0\n" * 200 + "1;2;1\n" * 200 + "1;2;1,5\n")
    assert "line 402" in outcome()
    assert "other numbers in the column have a point" in outcome()


def test_a_small_file_does_not_import_polars(write):
    code = "import sys, gcntrace; gcntrace.load(sys.argv[1]); assert 'polars' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, ROOT / "samples/karate.csv"], cwd=ROOT, check=True)


@pytest.mark.parametrize("is_installed", [False, True])
def test_a_long_read_names_the_extra_once(cli, write, monkeypatch, capsys, is_installed):
    monkeypatch.setattr(fast, "find_spec", lambda name: is_installed or None)
    write("g.csv", "1,2\n2,3\n")
    write("g.features.csv", "node,x\n1,1\n2,2\n3,3\n")
    short = cli.run("forward g.csv --format json")
    monkeypatch.setattr("gcntrace.display.output._LONG_READ", 0)
    long = cli.run("forward g.csv --format json")
    assert (short.stderr, short.stdout) == ("", long.stdout)
    assert long.stderr.count("large extra") == (0 if is_installed else 1)
    assert "large extra" not in cli.error("forward", write("bad.csv", "1,2,3\n1,2,x\n"))
    gcntrace.load("g.csv")
    assert capsys.readouterr() == ("", "")
