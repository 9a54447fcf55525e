"""Users' text is never taken for our notation."""

import re

import pytest
from helpers import slow

import gcntrace
from gcntrace.display import notation, output
from gcntrace.display.document import Table
from gcntrace.display.formats import latex

FORMATS = ["text", "latex", *slow("ascii", "markdown", "html"), "json"]
SIGNS = ["Ã→σ√2·", *slow("Â", "×", "αŷ", "2×4Wᵀ₁")]
COMMANDS = [
    "forward {0}.csv --node {0}",
    "forward {0}.csv --explain Z1:{0},0",
    "forward {0}.csv --explain AH0:{0},{0}",
    "laplacian {0}.csv -k 1 --node {0}",
    "fit {0}.csv --model gcn --epochs 2 --node b",
    "fit {0}.csv --model gcn --epochs 2 --node {0} --show none",
    "check {0}.csv --against {0}.out.csv",
]


def outputs(cli, write, name, form):
    """With the name as a node, a feature, a class and a file."""
    write(f"{name}.csv", f"from,to\n{name},b\nb,c\n")
    write(f"{name}.features.csv", f"node,{name},y\n{name},1,2\nb,3,5\nc,0,1\nd,1,1\n")
    write(f"{name}.labels.csv", f"node,label\n{name},{name}\nc,0\n")
    write(f"{name}.out.csv", f"node,0,1,2\n{name},99,9,9\nb,1,1,1\nc,1,1,1\nd,1,1,1\n")
    for command in COMMANDS:
        done = cli.run(command.format(name), "--format", form, code=None)
        assert done.exit_code < 2, done.output
        yield done.stdout


@pytest.mark.parametrize("form", ["ascii", *slow("latex")])
@pytest.mark.parametrize("name", SIGNS)
def test_a_name_is_printed_wherever_a_plain_one_would_be(cli, write, monkeypatch, form, name):
    monkeypatch.setenv("COLUMNS", "200")
    plain = "".join(x if x.isascii() else "é" for x in name)
    pairs = zip(outputs(cli, write, name, form), outputs(cli, write, plain, form), strict=True)
    for text, expected in pairs:
        assert text.count(name) == expected.count(plain) > 0


@pytest.mark.parametrize("form", FORMATS)
def test_no_fence_is_printed(cli, write, form):
    for text in outputs(cli, write, "Â", form):
        assert not re.search("[\u2068\u2069]|u206[89]", text)


@pytest.mark.parametrize("form", FORMATS[:-1])
def test_a_name_cannot_forge_a_fence(cli, write, form):
    for text in outputs(cli, write, "q\u2068z\u2069", form):
        assert not re.search("[\u2068\u2069]|qz", text)


def test_a_node_that_looks_like_a_gap(cli, write):
    write("g.csv", "from,to\n…,⋮\n")
    assert re.search(r"… \|.*\n⋮ \||⋮ \|.*\n… \|", cli("forward g.csv --show A --format ascii"))
    assert r"\vdots" not in cli("forward g.csv --show A --format latex")


def test_our_signs_in_notes_are_still_translated(cli, write):
    write("g.csv", "0,1,0,0\n1,0,1,0\n0,1,0,1\n0,0,1,0\n")
    assert "the 4x4 adjacency matrix" in cli("forward g.csv --format ascii")
    write("g.csv", f"a,{'b' * 60}\n")
    assert cli("forward g.csv --node a --format ascii").isascii()
    graph = gcntrace.Graph(edges=[(k, k + 1) for k in range(2999)])
    fit = gcntrace.fit(graph, labels={0: "a", 2999: "b"}, model="laplacian", k=2, epochs=0)
    fit.save("fit.txt", format="ascii")
    with open("fit.txt", encoding="utf-8") as file:
        assert file.read().isascii()


def test_a_column_that_looks_like_a_shape(cli, write):
    write("2×2.csv", "2×4,to\na,b\n")
    text = cli("forward 2×2.csv --columns 2×4,to --format ascii")
    assert "2×2.csv" in text
    assert "between 2×4 and" in text


def test_a_name_in_a_message(capsys, monkeypatch):
    monkeypatch.setattr(notation, "SYMBOLS", "\ud800")  # no encoding has it
    output.print_message('Â.csv is 3×2, and has no node "σ→2×4".')
    assert capsys.readouterr().err == 'Â.csv is 3x2, and has no node "σ→2×4".\n'


def test_a_name_that_is_cut_in_a_latex_table_stays_text():
    table = Table(["node"], [[notation.fence("Â" * 500)]], "l")
    assert "Â" * 159 + r"\ldots{} \\" in latex.format_document("", [table])
