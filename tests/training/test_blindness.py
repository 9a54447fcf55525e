"""What must decide nothing: the order of the rows, and the labels of `test` rows."""

import re
import zipfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from helpers import communities, every_ridge_part, some
from numpy.testing import assert_allclose

import gcntrace
from gcntrace.training import candidates, selection, solving

MODELS = {
    "auto": {"epochs": 4},
    "ridge": {"model": "ridge"},
    "laplacian": {"model": "laplacian", "k": 2, "epochs": 4},
    "gcn": {"model": "gcn", "epochs": 4},
    "appnp": {"model": "appnp", "k": 2, "epochs": 4},
    "layers": {"layers": "gat:2:heads=2,batchnorm,relu,sage", "epochs": 4},
    "formula": {"formula": "concat(X, A X) W", "epochs": 4},
}


@pytest.fixture(autouse=True)
def with_a_brief_baseline(monkeypatch):
    """Its 150 epochs would take most of the time, and auto tries it anyway."""
    brief = partial(candidates.features_alone, options=candidates.Options(epochs=1))
    monkeypatch.setattr(
        selection, "features_alone", lambda graph, classes, _: brief(graph, classes)
    )


def shuffled(graph, seed, *, has_features):
    rows = np.random.default_rng(seed).permutation(len(graph.nodes)) if seed else slice(None)
    X = graph.features[rows] if has_features else None
    return gcntrace.Graph(graph.adjacency[rows][:, rows], X, nodes=np.array(graph.nodes)[rows])


def assert_same(fit, other):
    assert sorted(fit.labels) == sorted(other.labels)
    y = other.trace[other.y.key].values
    y = y if other.y.rows.is_nodes else y.T
    assert_allclose(y, other.probabilities, atol=1e-9)  # the trace is of that same model


@pytest.mark.parametrize(
    ("size", "has_features"),
    [(30, True), (30, False), pytest.param(210, False, marks=pytest.mark.slow)],
)
@pytest.mark.parametrize("name", MODELS)
def test_the_order_of_the_nodes_decides_nothing(monkeypatch, name, size, has_features):
    monkeypatch.setattr(solving, "_MOST_LABELS", 12)
    graph, truth = communities(0, size)
    graphs = (shuffled(graph, seed, has_features=has_features) for seed in (0, 1))
    with every_ridge_part():
        assert_same(*(gcntrace.fit(x, labels=some(truth, 18), **MODELS[name]) for x in graphs))


@pytest.mark.parametrize(
    "options",
    [{"layers": "gcn:12,residual,linear"}, {"formula": "(X W0 + A X W1 + X) W2"}],
    ids=str,
)
def test_columns_that_are_added_to_those_of_the_identity_move_with_them(options):
    graph, truth = communities(0, 12)
    options = options | {"labels": some(truth, 6), "epochs": 4}
    options |= {"dims": [12, 12, 3]} if "formula" in options else {}
    graphs = (shuffled(graph, seed, has_features=False) for seed in (0, 1))
    assert_same(*(gcntrace.fit(x, **options) for x in graphs))


def test_a_model_that_cannot_be_put_back_in_order_is_refused():
    graph, truth = communities(0, 12)
    options = {"layers": "gat:6:heads=2,residual,linear", "labels": some(truth, 6), "epochs": 1}
    with pytest.raises(gcntrace.GcntraceError, match="order of the nodes"):
        gcntrace.fit(shuffled(graph, 1, has_features=False), **options)


@pytest.mark.parametrize("epochs", [0, 3])
def test_a_saved_model_of_the_identity_goes_on_alike_in_any_order(epochs):
    graph, truth = communities(0, 30)
    graphs = [shuffled(graph, seed, has_features=False) for seed in (1, 0, 2)]
    first = gcntrace.fit(graphs[0], labels=some(truth, 6), model="gcn", epochs=5, save="m.npz")
    fits = [gcntrace.fit(x, labels=some(truth, 6), weights="m.npz", epochs=epochs) for x in graphs]
    for other in fits:
        assert_same(fits[0] if epochs else first, other)


def test_the_order_of_the_lines_of_each_file_decides_nothing(cli, write):
    graph, truth = communities(1, 40)
    files = {
        "g.csv": (
            "source,target",
            [f"n{s},n{t}" for s, t in np.argwhere(np.triu(graph.adjacency))],
        ),
        "n.csv": ("node,x,team", [f"n{i},{x[0]},t{i % 4}" for i, x in enumerate(graph.features)]),
        "l.csv": ("node,label", [f"n{i},c{truth[i]}" for i in range(20)]),
    }

    def table(seed):
        for name, (header, lines) in files.items():
            write(name, "\n".join([header, *np.random.default_rng(seed).permutation(lines)]))
        line = "fit g.csv --features n.csv --labels l.csv --epochs 5 --format csv"
        return sorted(cli(line).splitlines())

    assert table(0) == table(1)


ENDINGS = ["txt", "md", "tex", "html", "svg", "csv", "json", "npz", "gexf"]
ENDINGS += ["xlsx"] if find_spec("openpyxl") else []
MAY_CHANGE = r'Test accuracy: \d+/\d+|"test": \{[^}]*\}|Only test rows have [^.]*\.'


def contents(path):
    if not zipfile.is_zipfile(path):
        return re.sub(MAY_CHANGE, "", " ".join(Path(path).read_text(encoding="utf-8").split()))
    with zipfile.ZipFile(path) as archive:  # its dates differ from run to run
        return {x: archive.read(x) for x in archive.namelist() if x != "docProps/core.xml"}


@pytest.mark.parametrize("name", MODELS)
def test_the_labels_of_test_rows_change_nothing_but_the_test_score(write, name):
    graph, truth = communities(0, 24, alike=1, signal=3)
    val = 6 if name in ("auto", "gcn", "appnp", "formula") else 0
    splits = ["train"] * (15 - val) + ["val"] * val + ["test"] * 9

    def outputs(tested):
        labels = [*(f"c{k}" for k in truth[:15]), *tested]
        rows = (f"{i},{labels[i]},{splits[i]}" for i in range(24))
        file = write("l.csv", "\n".join(["node,label,split", *rows]))
        fit = gcntrace.fit(graph, labels=file, node=20, **MODELS[name])
        fit.save_model("model.npz")
        for ending in ENDINGS:
            fit.save(f"out.{ending}")
        return fit, {x: contents(x) for x in ["model.npz", *(f"out.{x}" for x in ENDINGS)]}

    honest, before = outputs(["odd", *(f"c{k}" for k in truth[16:])])
    changed, after = outputs(["new", "new", *["c2"] * 7])
    assert [x for x in before if before[x] != after[x]] == []
    assert changed.test.correct == (changed.predicted[17:] == 2).sum()
    assert [x for x in changed.notes if x not in honest.notes] == [
        "Only test rows have the class new, so the model cannot predict that."
    ]
