import csv
import io
import json
import os
import subprocess
import tracemalloc
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from helpers import arrays, program, random_graph
from numpy.testing import assert_array_equal
from rich.console import Console

import gcntrace

NASTY = ["</script>", "[/x]", "50%_&", "a|b", "=1+2", "\x1b[31m", "\\input{x}$#^~", "北京", "$$`*"]


def nasty_fit():
    graph = gcntrace.Graph(edges=pairwise(NASTY))
    return gcntrace.fit(
        graph, labels={NASTY[0]: "@<b>", NASTY[-1]: "\\end{document}"}, k=1, node="[/x]"
    )


def test_json_and_npz_give_back_every_value():
    trace = gcntrace.forward(random_graph(0, 1100), dims=[4, 2], init="glorot")
    trace.save("t.json")
    trace.save("t.npz")
    steps = {step["key"]: step for step in json.loads(Path("t.json").read_text())["steps"]}
    with np.load("t.npz", allow_pickle=False) as file:
        assert file["nodes"].tolist() == list(trace.graph.nodes)
        for key, values in arrays(trace).items():
            if values.shape == (1100, 1100):
                i, j, x = zip(*steps[key]["entries"], strict=True)
                assert_array_equal(
                    scipy.sparse.coo_array((x, (i, j)), values.shape).toarray(), values
                )
                parts = tuple(file[f"{key}.{name}"] for name in ("data", "indices", "indptr"))
                assert_array_equal(
                    scipy.sparse.csr_array(parts, file[f"{key}.shape"]).toarray(), values
                )
            else:
                assert_array_equal(steps[key]["values"], values)
                assert_array_equal(file[key], values)


def test_the_shape_of_the_json(cli):
    found = cli.json("forward --show A_hat,A --explain H1:0,0")
    assert found["version"] == 1
    assert found["graph"] == {
        "nodes": ["0", "1", "2"],
        "edges": 2,
        "self_loops": 0,
        "features": ["f0", "f1"],
        "directed": False,
    }
    assert [(step["key"], step["symbol"], step["shape"]) for step in found["steps"]] == [
        ("A", "A", [3, 3]),
        ("A_hat", "Â", [3, 3]),
    ]
    assert found["steps"][1]["exact"][0] == ["1/3", "1/√6", "1/√6"]
    assert found["explain"]["value"] == pytest.approx(0.335774, abs=1e-6)
    assert '"values": [[-145, 202, -170]' in cli("laplacian --format json")


def test_csv_is_one_matrix_or_the_labels(cli):
    assert cli("laplacian -k 1 --format csv").splitlines()[:2] == ["node,R,G,B", "x1,-145,202,-170"]
    assert float(
        cli("forward --show A_hat --format csv --digits 1").splitlines()[1].split(",")[2]
    ) == pytest.approx(6**-0.5, abs=1e-15)
    assert "one matrix" in cli.error("forward --show A,I --format csv")
    cli("fit -o labels.csv")
    rows = list(csv.DictReader(io.StringIO(Path("labels.csv").read_text())))
    assert [(row["label"], row["given"]) for row in rows[:2]] == [("1", "true"), ("0", "false")]


@pytest.mark.parametrize("form", ["text", "json", "markdown", "latex", "html"])
def test_show_filters_every_format(cli, form):
    assert "0.3358" not in cli("forward --show A_hat --format", form)
    assert "0.335" in cli("forward --show H1 --format", form)


def test_users_text_stays_text():
    fit, texts = nasty_fit(), {}
    for suffix in ("txt", "md", "tex", "html", "csv", "json"):
        fit.save(f"t.{suffix}")
        texts[suffix] = Path(f"t.{suffix}").read_text(encoding="utf-8")
        assert "\x1b" not in texts[suffix]
    assert "[/x]" in texts["txt"]
    assert texts["html"].count("</script>") == 2
    assert "@<b>" not in texts["html"]
    assert texts["tex"].count("\\end{document}") == 1
    assert "\\input" not in texts["tex"]
    assert "| a\\|b |" in texts["md"]
    assert "<" not in texts["md"]
    assert {line for line in texts["md"].splitlines() if "$" in line} == {"$$"}
    assert not any(
        cell.startswith(("=", "@")) for row in csv.reader(io.StringIO(texts["csv"])) for cell in row
    )
    assert sorted(json.loads(texts["json"])["graph"]["nodes"]) == sorted(NASTY)


def compiled(name):
    done = subprocess.run(
        [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", name],
        capture_output=True,
    )
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-1500:]
    return log


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "forward --exact",
        "forward --explain H1:0,0 --node 1",
        "fit colors.csv --backward",
        "fit karate.csv --model gcn --node 8",
        "forward karate.csv --full --show A_hat",
        "laplacian pixels.csv --normalized",
        "forward probe.csv --weights probe.weights.json --convention dgl",
    ],
)
def test_latex_compiles_and_stays_on_the_page(cli, samples, command):
    cli(command, "-o", "t.tex")
    assert "Overfull" not in compiled("t.tex")


@pytest.mark.slow
def test_latex_compiles_with_any_names():
    nasty_fit().save("t.tex")
    assert "Output written" in compiled("t.tex")


@pytest.mark.parametrize("form", ["latex", "markdown"])
def test_exact_values_as_fractions(cli, form):
    assert r"\frac{1}{\sqrt{6}}" in cli("forward --format", form)


def test_an_input_is_never_overwritten(cli, samples):
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    assert "is an input" in cli.error("forward graph.csv -o ./graph.csv")
    assert "is an input" in cli.error("forward graph.csv -o graph.features.csv")
    assert "is an input" in cli.error("fit colors.csv -o colors.labels.csv")
    assert "is an input" in cli.error(
        "forward probe.csv --weights probe.weights.json -o probe.weights.json"
    )
    assert before == {name: Path(name).read_bytes() for name in os.listdir()}


@pytest.mark.parametrize(
    ("failure", "code"), [(KeyboardInterrupt, 130), (OSError(28, "No space"), 2)]
)
@pytest.mark.parametrize("option", ["-o", "--save"])
def test_a_failed_write_leaves_the_old_file_whole(cli, write, monkeypatch, failure, code, option):
    def fail(*_, **__):
        raise failure

    monkeypatch.setattr("gcntrace.models.saved.to_arrays", fail)
    cli.run("fit --epochs 1", option, write("old.npz", "old"), code=code)
    assert (os.listdir(), Path("old.npz").read_text()) == (["old.npz"], "old")


def test_results_display_themselves():
    fit = gcntrace.fit()
    for result in (fit, fit.trace, fit.trace["y"]):
        console = Console(file=io.StringIO(), width=70)
        console.print(result)
        for text in (console.file.getvalue(), result._repr_html_(), str(result)):
            assert "0.9827" in text
        assert "<script" not in result._repr_html_()


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def path_graph(nodes):
    return gcntrace.Graph(edges=pairwise(nodes), nodes=nodes)


def test_one_long_id_does_not_fill_memory_or_disk(monkeypatch):
    nodes = ["北" * 5000, *map(str, range(999))]  # 20 MB once padded
    trace = gcntrace.forward(path_graph(nodes))
    assert peak_bytes(lambda: trace.save("t.npz")) < 3e6
    assert os.path.getsize("t.npz") < 1e6
    with np.load("t.npz", allow_pickle=False) as file:
        assert file["nodes"].tolist() == nodes
    monkeypatch.setattr("gcntrace.system.limits.UNPACKED", 20_000_000 - 1)
    with pytest.raises(gcntrace.GcntraceError, match='Shorten the id "北'):
        trace.save("t.npz")


def test_json_is_written_a_few_rows_at_a_time(monkeypatch):
    monkeypatch.setattr("gcntrace.display.formats.data._BLOCK", 500)
    trace = gcntrace.forward(path_graph(range(1001)), dims=100, init="glorot", show="A_hat,Z1")
    Z1 = trace["Z1"].values
    assert peak_bytes(lambda: trace.save("t.json")) < 3 * Z1.nbytes
    A_hat, found = json.loads(Path("t.json").read_text())["steps"]
    assert len(A_hat["entries"]) == 3001
    assert_array_equal(found["values"], Z1)


def test_the_limit_on_json_counts_the_cells_written(monkeypatch):
    trace = gcntrace.forward(path_graph(range(1001)), dims=2, show="A,H0,W0")
    cells = 2000 + 1001 + 1001 * 2
    monkeypatch.setattr("gcntrace.system.limits.JSON_CELLS", cells)
    trace.save("t.json")
    monkeypatch.setattr("gcntrace.system.limits.JSON_CELLS", cells - 1)
    trace["W0"].save("t.json")
    with pytest.raises(gcntrace.GcntraceError, match="cells for JSON: 5,003"):
        trace.save("t.json")
