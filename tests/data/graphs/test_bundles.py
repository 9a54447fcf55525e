"""Named arrays in .npz and .mat files, Parquet, workbooks, and what is said of other binaries."""

import bz2
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from helpers import edges_of, labelled

import gcntrace

PAIRS = np.array([[0, 1], [1, 2], [2, 3]])
PATH = {"0-1": 1, "1-2": 1, "2-3": 1}
A = np.zeros((5, 5))  # the last node is in no edge
A[PAIRS[:, 0], PAIRS[:, 1]] = A[PAIRS[:, 1], PAIRS[:, 0]] = 1
X = np.arange(10.0).reshape(5, 2)
Y = np.array([0, 1, 0, 1, 1])
SPARSE = scipy.sparse.csr_array


def parts(prefix, matrix):
    return {prefix + x: getattr(SPARSE(matrix), x) for x in ("data", "indices", "indptr", "shape")}


def saved(name, **arrays):
    if name.endswith(".mat"):
        scipy.io.savemat(name, arrays)
    else:
        np.savez(name, **arrays)
    return name


def notes(graph):
    return " ".join(graph.notes)


@pytest.mark.parametrize(
    ("name", "arrays"),
    [
        ("g.npz", {"edges": PAIRS, "node_features": X, "node_labels": Y}),
        ("g.npz", {"edge_index": PAIRS.T, "x": X, "y": Y[:, None]}),
        ("g.npz", {"src": PAIRS[:, 0], "dst": PAIRS[:, 1], "feat": X, "label": Y}),
        ("g.npz", parts("adj_", A) | parts("attr_", X) | {"labels": Y}),
        ("g.npz", parts("adj_matrix.", A) | parts("attr_matrix.", X) | {"labels": Y}),
        ("g.mat", {"Network": SPARSE(A), "Attributes": SPARSE(X), "Label": Y}),
        ("g.mat", {"W": A, "fea": X.T, "group": SPARSE(np.eye(2)[Y])}),
        ("g.mat", {"Problem": {"A": SPARSE(A), "name": "path"}, "X": X, "gnd": Y * 1.0}),
    ],
)
def test_a_bundle_brings_features_and_labels(name, arrays):
    graph = gcntrace.load(saved(name, **arrays))
    assert edges_of(graph) == PATH
    assert graph.features.tolist() == X.tolist()
    assert labelled(graph).labels.names == list("01011")
    assert gcntrace.fit(graph, epochs=1).classes == ["0", "1"]
    assert "features from" in notes(graph)


MASKS = np.array([[1, 1, 0, 0, 0], [0, 0, 1, 0, 0], [0, 0, 0, 1, 0]], bool)


@pytest.mark.parametrize(
    ("name", "keys", "arrays"),
    [
        ("g.npz", "train_mask val_mask test_mask", MASKS),
        ("g.npz", "train_masks val_masks test_masks", [np.stack([x, ~x]) for x in MASKS]),
        ("g.npz", "train_mask val_mask test_mask", [np.stack([x, ~x]).T for x in MASKS]),
        ("g.npz", "idx_train idx_val idx_test", [[0, 1], [2], [3]]),
        ("g.mat", "train_idx valid_idx test_idx", [[1, 2], [3], [4]]),
    ],
)
def test_a_split(name, keys, arrays):
    graph = gcntrace.load(saved(name, A=A, y=Y, **dict(zip(keys.split(), arrays, strict=True))))
    assert labelled(graph).labels.splits == ["train", "train", "val", "test", ""]


def test_matlab_edges_count_from_1():
    graph = gcntrace.load(saved("g.mat", edges=PAIRS + 1, weights=[2, 3, 4], X=X))
    assert edges_of(graph) == {"1-2": 2, "2-3": 3, "3-4": 4}
    assert graph.nodes == tuple("12345")


def test_what_a_bundle_cannot_use_is_noted():
    graph = gcntrace.load(saved("g.npz", A=A, group=np.ones((5, 2)), meta=np.array([{}])))
    assert "never unpickles: meta" in notes(graph)
    assert "several labels" in notes(graph)


@pytest.mark.parametrize(
    ("arrays", "words"),
    [
        ({"p": A, "q": A}, "among: p (5×5), q (5×5)"),
        ({"A": A, "x": X[:3]}, "x is 3×2, but the graph has 5 nodes"),
        ({"A": A * 1j}, "complex numbers"),
        ({"A": np.array([{}])}, "never unpickles"),
        ({"edge_index": PAIRS.T, "num_nodes_list": [2, 2]}, "collection of 2 graphs"),
    ],
)
def test_a_bundle_that_is_refused(cli, arrays, words):
    assert words in cli.error("forward", saved("g.npz", **arrays))


def test_repeats_in_a_sparse_matrix_add_up():
    scipy.sparse.save_npz("g.npz", SPARSE(([1.0, 2.0], [1, 1], [0, 2, 2]), shape=(2, 2)))
    assert edges_of(gcntrace.load("g.npz")) == {"0-1": 3}
    assert "1 repeated entry" in notes(gcntrace.load("g.npz"))


def test_parquet():
    pl = pytest.importorskip("polars")
    pl.DataFrame({"who": ["a", "b"], "whom": ["b", "c, d"]}).write_parquet("g.parquet")
    table = {"v": [[1, 2], [3, 4], [5, 6]], "raw": [b"\0"] * 3, "id": ["b", "a", "c, d"]}
    pl.DataFrame(table).write_parquet("x.parquet")
    graph = gcntrace.load("g.parquet", features="x.parquet")
    assert edges_of(graph) == {"a-b": 1, "b-c, d": 1}
    assert (graph.nodes[0], graph.features.tolist()) == ("b", table["v"])
    assert "not read: raw" in notes(graph)


def workbook(name, sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    for title, rows in sheets:
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(name)
    return name


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("titles", [("Nodes", "Edges"), ("People", "Sheet2")])
def test_sheets_of_nodes_and_edges(order, titles):
    tables = [["id", "age"], ["a", 1], ["b", 2], ["c", 3]], [["from", "to"], ["a", "b"]]
    name = workbook("g.xlsx", list(zip(titles, tables, strict=True))[::order])
    for graph in (gcntrace.load(name), gcntrace.load(name, features=name)):
        assert edges_of(graph) == {"a-b": 1}
        assert graph.features.tolist() == [[1], [2], [3]]


@pytest.mark.parametrize(
    ("result", "weight"), [("<v></v>", None), ("<v>0</v>", None), ("<v>2</v>", 2)]
)
def test_a_formula_counts_only_once_it_is_calculated(cli, result, weight):
    workbook("made.xlsx", [("Edges", [["from", "to", "weight"], ["a", "b", "=1+1"]])])
    with zipfile.ZipFile("made.xlsx") as made, zipfile.ZipFile("g.xlsx", "w") as changed:
        for name in made.namelist():
            xml = made.read(name).decode().replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
            changed.writestr(name, xml.replace("<v></v>", result))
    if weight:
        assert edges_of(gcntrace.load("g.xlsx")) == {"a-b": weight}
    else:
        assert "cell C2: this formula was never calculated" in cli.error("forward g.xlsx")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("g.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(400), "save -v7"),
        ("g.h5", b"\x89HDF\r\n\x1a\n" + bytes(40), "HDF5"),
        ("g.pkl", pickle.dumps([1]), "pickle"),
        ("g.npy", pickle.dumps([1]), "pickle"),
        ("g.csv.bz2", bz2.compress(b"a,b\n"), "Unpack it"),
        ("g.xlsx", b"\xd0\xcf\x11\xe0" + bytes(40), "Office"),
        ("g.dat", np.arange(99.0).tobytes(), "a binary file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_binary_file_is_named(cli, name, content, words):
    Path(name).write_bytes(content)
    message = cli.error("forward", name)
    assert words in message
    assert "--encoding" not in message
    assert "damaged" not in message


def test_a_sheet_that_explains_the_columns_is_no_sheet_of_nodes():
    matrix = [["node", "a", "b"], ["a", 0, 2], ["b", 2, 0]]
    about = [["name", "meaning"], ["cell", "calls made"]]
    graph = gcntrace.load(workbook("g.xlsx", [("Calls", matrix), ("About", about)]))
    assert (graph.nodes, edges_of(graph)) == (("a", "b"), {"a-b": 2})
    assert "not read: About" in notes(graph)


def test_edges_alone_name_their_nodes():
    assert gcntrace.load(saved("g.npz", edges=[[7, 9], [9, 500], [7, 500]])).nodes == (
        "7",
        "9",
        "500",
    )


def test_a_parquet_header_of_numbers_is_no_row(write):
    pl = pytest.importorskip("polars")
    pl.DataFrame({"0": [0.5, 1.5], "1": [2.5, 3.5]}).write_parquet("x.parquet")
    graph = gcntrace.load(write("g.csv", "source,target\n0,1\n"), features="x.parquet")
    assert graph.features.tolist() == [[0.5, 2.5], [1.5, 3.5]]


def test_features_that_could_lie_either_way_need_a_count_of_the_nodes(cli):
    by_column = np.arange(24.0).reshape(6, 4)
    assert "as num_nodes" in cli.error("forward", saved("g.npz", edges=PAIRS, x=by_column))
    for count in ({"num_nodes": 4}, {"y": Y[:4]}):
        graph = gcntrace.load(saved("g.npz", edges=PAIRS, x=by_column, **count))
        assert graph.features.tolist() == by_column.T.tolist()
