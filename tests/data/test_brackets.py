"""Matrices in brackets, in the place of a file or inside one."""

import json

import numpy as np
import pytest
from helpers import arrays, outside

import gcntrace
from gcntrace import GcntraceError

A = [[0, 1, 0], [1, 0, 2], [0, 2, 0]]
TEXTS = [
    "[[0,1,0],[1,0,2],[0,2,0]]",
    " [[0 1 0] [1 0 2] [0 2 0]] ",
    "[\n [0, 1, 0,],\n [1, 0, 2],\n [0, 2e0, 0],\n]",
    str(np.array(A, float)),
    repr(np.array(A, np.float32)),
    "matrix([[0, 1, 0],\n        [1, 0, 2],\n        [0, 2, 0]])",
    "Parameter containing:\ntensor([[0., 1., 0.],\n [1., 0., 2.],\n [0., 2., 0.]], grad_fn=<Mm>)",
    f"np.array({A}, shape=(3, 3))",
    "[[0,1,0],[1,0,2]," + " " * 300 + "[0,2,0]]",
]


@pytest.mark.parametrize("text", TEXTS)
def test_it_stands_wherever_a_file_does(text, write):
    for given in (text, write("m.txt", text)):
        found = arrays(gcntrace.forward(given, features=given, weights=given))
        for key in ("A", "H0", "W0"):
            assert found[key].tolist() == A
    assert arrays(gcntrace.forward(np.array(A), features=text, weights=A))["H0"].tolist() == A
    assert gcntrace.check(text, features=text, layers="linear", init="identity", against=text)


def test_in_json_and_on_standard_input(cli, write):
    assert arrays(gcntrace.forward(write("a.json", str(A))))["A"].tolist() == A
    assert "standard input: the 3×3 adjacency" in cli.prose("forward -", stdin=TEXTS[4])


def test_it_is_no_path(write):
    write("text.features.csv", "node,x\n0,1\n1,2\n")
    trace = gcntrace.forward("[[0,1],[1,0]]", weights="[[1],[2]]")
    assert trace.inputs == []
    assert not trace.graph.has_features
    assert trace.graph.provenance.description.startswith("Read the typed matrix: the 2×2 adjacency")


def test_names_with_brackets_stay_names(write):
    graph = gcntrace.load(write("[1].csv", "[[a]],[[b]]\n[[b]],[[c]]\n[[c]],[[d]]\n"))
    assert graph.nodes == ("[[a]]", "[[b]]", "[[c]]", "[[d]]")
    with pytest.raises(GcntraceError, match="no such file"):
        gcntrace.load("[2].csv")


@pytest.mark.parametrize("options", [{"activation": "none"}, {"layers": "gcn,gcn"}])
def test_several_weights(options, write):
    weights = f"[[1, 2]], tensor([3, 4], dtype=int8),{write('w.csv', '5' + chr(10) + '6')}"
    found = arrays(gcntrace.forward("[[0]]", features="[2]", weights=weights, **options))
    assert found["H2"].tolist() == [[(2 * 1 + 3) * 5 + (2 * 2 + 4) * 6]]


def test_a_flat_list_is_a_column():
    options = {"features": "[1, 2, 3]", "layers": "linear", "weights": "[2]"}
    assert gcntrace.check(str(A), against="[2, 4, 6]", **options)
    assert not gcntrace.check(str(A), against="[2, 4, 7]", **options)


@pytest.mark.parametrize(
    ("text", "given"),
    [
        ("[0, None, 1]", ["0", "1"]),
        ("tensor([0., nan, 1.])", ["0", "1"]),
        ("[a b,,c]", ["a b", "c"]),
        ("array(['a, b', '', 'c'], dtype='<U4')", ["a, b", "c"]),
    ],
)
def test_labels(text, given, write):
    for labels in (text, write("l.txt", text)):
        fit = gcntrace.fit(str(A), labels=labels, model="gcn", epochs=1)
        assert [row.label for row in fit.labels if row.given] == given


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[0,1],[1]]", "row 2 has 1 cell, but the first has 2"),
        ("[[0,1],[1,2],[2,0]]", "is 3×2, but a graph in brackets is A"),
        ("[[0, ..., 1],[1, ..., 0]]", "in place of some numbers"),
        ("[[a,1],[b,0]]", '"a" in row 1, column 1 is not a number'),
        ("[[0,,1],[1,,0]]", "column 2 is not a number"),
        ("[[0,nan],[1,0]]", "NaN"),
        ("[[0,1],[1,0]", "never closed"),
        ("[[0,1],7,[1,0]]", "one list of rows"),
        ("array([[0,1],[0,0]]).T", "follows the closing bracket"),
        ("[[]]", "nothing in the brackets"),
    ],
)
def test_faults(text, message, write):
    for given in (text, write("m.txt", text)):
        with pytest.raises(GcntraceError, match=message):
            gcntrace.load(given)


def test_courses_examples(cli, write):
    lessons = json.loads(outside("lessons.json").read_text(encoding="utf-8"))
    for lesson in (x for x in lessons if "--formula" not in x["args"]):
        for name, text in lesson.get("files", {}).items():
            write(name, text)
        cli(*lesson["args"], "-o", "out.npz")
        with np.load("out.npz") as found:
            assert found["H1"] == pytest.approx(np.array(lesson["last"]), abs=2e-4)
