"""A layer that follows docs/architecture.md needs one new file, and no other change."""

import ast
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, communities, pyg, random_graph, recomputed, some
from numpy.testing import assert_allclose

import gcntrace
import gcntrace.layers

MANUAL = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
FILES = sorted((Path(__file__).parent / "layers").glob("*.py"))
ENDINGS = "txt", "md", "tex", "html", "svg", "json", "csv", "npz"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Stands for gcntrace/layers/, with the new files in it."""
    folder = tmp_path / "layers"
    folder.mkdir()
    for file in FILES:
        shutil.copy(file, folder)
    (example,) = re.findall(r"```python\n([^`]*class Contrast[^`]*)```", MANUAL)
    (folder / "contrast.py").write_text(example, encoding="utf-8")
    monkeypatch.setattr(gcntrace.layers, "__path__", [*gcntrace.layers.__path__, str(folder)])
    yield folder
    for file in folder.glob("*.py"):
        sys.modules.pop(f"gcntrace.layers.{file.stem}", None)


def saves_every_format(result, key):
    for ending in ENDINGS:
        result.save(f"out.{ending}")
    assert_allclose(np.load("out.npz")[key], np.asarray(result.trace[key]))
    assert key in Path("out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_the_manual_names_all_that_they_use(file):
    nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
    imports = [x for x in nodes if isinstance(x, ast.ImportFrom) and "gcntrace" in x.module]
    names = {alias.name for x in imports for alias in x.names}
    names |= {x.attr for x in nodes if isinstance(x, ast.Attribute)} - {"full", "shape"}
    assert [name for name in names if not re.search(rf"\b{name}\b", MANUAL)] == []


def test_the_manuals_own_example():
    fit = gcntrace.fit(layers="contrast:share=0.5", epochs=20, backward=True, save="m.npz")
    assert fit.trace["Loss"].values[0, 0] < fit.losses[0]
    trace = gcntrace.forward(fit.trace.graph, weights="m.npz")
    m = {key: matrix.values for key, matrix in trace.items()}
    expected = (m["H0"] - 0.5 * m["A_hat"] @ m["H0"]) @ fit.weights["W0"] + fit.weights["b0"]
    assert_allclose(m["H1"], expected)
    found = trace.explain("H1:x1,0")
    assert sum(found.by_node.values()) + found.bias == pytest.approx(expected[0, 0])
    saves_every_format(trace, "C0")


def test_changing_a_layers_steps_changes_its_headline(cli, folder):
    text = (folder / "contrast.py").read_text(encoding="utf-8").replace('"contrast"', '"sharpen"')
    text = text.replace("at.graph.A_hat @ H", "at.graph.A_hat @ (at.graph.A_hat @ H)")
    (folder / "sharpen.py").write_text(text.replace("H - self", "H + self"), encoding="utf-8")
    assert "H⁽¹⁾ = (H⁽⁰⁾ - 0.5 Â H⁽⁰⁾) W⁽⁰⁾\n" in cli("forward --layers contrast:share=0.5")
    assert "H⁽¹⁾ = (H⁽⁰⁾ + 0.5 Â^2 H⁽⁰⁾) W⁽⁰⁾\n" in cli("forward --layers sharpen:share=0.5")


@pytest.mark.parametrize("size", [5, pytest.param(300, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["readout", "pool"])
def test_a_readout_traces_explains_and_saves(name, size):
    graph = random_graph(1, size, directed=True)
    layers = f"gcn:4,relu,{name},linear:2,softmax"
    trace = gcntrace.forward(graph, layers=layers, init="glorot")
    assert_allclose(trace["H2"].values, trace["H1"].values.mean(0, keepdims=True))
    assert trace["H3"].shape == (1, 2)
    assert trace["H2"].values[0, 1] > 0
    for key in ("H2", "Z3", "H3"):
        found = trace.explain(key, 0, 1)
        assert recomputed(found.arithmetic, trace.numbers) == pytest.approx(trace[key].values[0, 1])
        assert f"{found.value:.4f}".rstrip("0") in str(found)
    saves_every_format(trace, "H3")
    assert gcntrace.check(graph, layers=layers, weights="out.npz", against="out.npz")
    trace.save("node.html", node=1)
    assert "Node 1" in Path("node.html").read_text(encoding="utf-8")


def test_a_readout_is_exact():
    assert gcntrace.forward(layers="gcn:1,readout", exact=True)["H2"].exact == [["2/15 + 1/(3√6)"]]


@pytest.mark.parametrize("layers", ["gcn,relu,{},linear", "gcn,{}", "{},linear,softmax"])
@pytest.mark.parametrize("name", ["readout", "pool"])
def test_fit_refuses_a_readout_in_words(cli, name, layers):
    assert "pools them into 1 row" in cli.error("fit --layers", layers.format(name))


@pytest.mark.parametrize("name", ["readout", "pool"])
def test_a_layer_that_needs_nodes_is_refused_after_a_readout(cli, name):
    assert "gcn needs a row for each node" in cli.error(f"forward --layers {name},gcn")


@pytest.mark.parametrize("size", [6, 300])
def test_gatv2_matches_pyg(size):
    torch, nn = pyg()
    graph = random_graph(2, size, directed=True, weighted=False)
    trace = gcntrace.forward(graph, layers="gatv2:4", init="glorot", convention="pyg")
    theirs = nn.GATv2Conv(3, 4, bias=False).double()
    m = {key: torch.tensor(np.asarray(matrix)) for key, matrix in trace.items()}
    weights = {"lin_l.weight": m["W0"].T, "lin_r.weight": m["V0"].T, "att": m["a0"][None]}
    theirs.load_state_dict(weights)
    assert_allclose(m["H1"], theirs(m["H0"], m["A"].nonzero().T).detach(), atol=1e-12)


def test_gatv2_traces_explains_and_saves():
    trace = gcntrace.forward(layers="gatv2:2,elu,gatv2:2", init="glorot")
    S, G, a, C = (trace[key].values for key in ("S0", "G0", "a0", "C_tilde"))
    pairs = S[:, None] + G[None]
    powers = C * np.exp(np.where(pairs > 0, pairs, 0.2 * pairs) @ a[0])
    assert_allclose(trace["alpha0"].values, powers / powers.sum(1, keepdims=True))
    for key in ("E0", "alpha0", "H2"):
        found = trace.explain(key, 0, 1)
        assert recomputed(found.arithmetic, trace.numbers) == pytest.approx(found.value)
    saves_every_format(trace, "alpha1")


def test_fit_trains_gatv2_on_a_directed_graph_of_300_nodes():
    undirected, truth = communities(0, 300)
    A = np.triu(undirected.adjacency.toarray())
    graph = gcntrace.Graph(A, undirected.features, directed=True)
    options = {"labels": some(truth, 30), "layers": "gatv2:4,elu,gatv2", "epochs": 30, "lr": 0.05}
    fit = gcntrace.fit(graph, backward=True, save="m.npz", **options)
    assert fit.losses[-1] < 0.7 * fit.losses[0]
    assert (fit.predicted == truth).mean() > 0.6
    assert np.abs(fit.trace["da0"].values).max() > 0
    again = gcntrace.fit(graph, weights="m.npz", epochs=0)
    assert_allclose(again.probabilities, fit.probabilities, atol=1e-12)
