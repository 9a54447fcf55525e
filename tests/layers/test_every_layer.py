"""What every registered layer must get right, on a tiny graph and on a directed, sparse one."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import random_graph, recomputed
from numpy.testing import assert_allclose

import gcntrace
from gcntrace.algebra import storage
from gcntrace.algebra.evaluation import Replay, Values
from gcntrace.algebra.explain import arithmetic
from gcntrace.algebra.pruning import only_rows
from gcntrace.algebra.reordering import weights_first
from gcntrace.algebra.roles import LEARNED
from gcntrace.algebra.steps import with_role
from gcntrace.algebra.terms import Cell
from gcntrace.layers import LAYERS
from gcntrace.layers.base import Weighted
from gcntrace.layers.laplacian.classifier import LaplacianClassifier
from gcntrace.layers.linear import Linear
from gcntrace.models import saved
from gcntrace.models.model import Model
from gcntrace.models.presets import LIST
from gcntrace.tracing.reach import Reach

LABELS = {0: "a", 1: "b", 2: "c", 3: "a"}


def model_around(kind):
    """The layer between two others, unless it is a whole classifier."""
    layer = kind()
    if isinstance(layer, LaplacianClassifier):
        return (replace(layer, k=3, normalized=True, bias=True),)
    if isinstance(layer, Weighted):
        layer = replace(layer, width=4, bias=True)
    return Linear(4, bias=True), layer, Linear(3, bias=True)


@pytest.fixture(scope="module", params=[(x, n) for x in LAYERS for n in (6, 230)], ids=str)
def fit(request, tmp_path_factory):
    name, size = request.param
    graph = random_graph(size, size, directed=size > 200)
    layers = model_around(LAYERS[name])
    model = Model(preset=LIST, features=graph.feature_names, layers=layers, classes=tuple("abc"))
    random = np.random.default_rng(0)
    weights = {key: random.uniform(-1, 1, x.shape) for key, x in model.parameters.items()}
    path = tmp_path_factory.mktemp("model") / "start.npz"
    np.savez(path, **saved.to_arrays(model, weights))
    return gcntrace.fit(graph, labels=LABELS, weights=path, epochs=2, backward=True)


def learned(fit):
    return [step.key for step in with_role(fit.trace.order, *LEARNED)]


def test_gradients_match_finite_differences(fit):
    trace, random = fit.trace, np.random.default_rng(0)
    for key in learned(fit):
        nudge = 1e-7 * random.normal(size=fit.weights[key].shape)
        up, down = (
            Values({**trace.numbers.inputs, key: fit.weights[key] + x})[trace.step("Loss")][0, 0]
            for x in (nudge, -nudge)
        )
        change = (trace[f"d{key}"].values * nudge).sum()
        assert change == pytest.approx((up - down) / 2, rel=1e-4, abs=1e-13), key


def test_a_cells_terms_recompute_it(fit):
    values = fit.trace.numbers
    for step in (step for step in fit.trace.steps.values() if not step.is_given):
        rows, columns, _ = storage.entries(values[step])
        cells = [*list(zip(rows, columns, strict=True))[:6], (0, 0), np.subtract(step.shape, 1)]
        for i, j in cells:
            terms = arithmetic(Cell(step, int(i), int(j)), values)
            assert recomputed(terms, values) == pytest.approx(values[step][i, j], abs=1e-9), step


def test_shares_add_up_and_come_from_the_receptive_field(fit):
    margin = fit.margin(1)
    assert margin.shares.by_node.sum() + margin.shares.bias == pytest.approx(margin.size)
    reached = Reach(fit.trace).hops(1) >= 0
    assert margin.shares.by_node[reached].any()
    assert not margin.shares.by_node[~reached].any()


def test_pruning_gives_the_full_results_rows(fit):
    Z, rows = weights_first(fit.y.operands[0]), np.array([1, 4, len(fit.scores) - 1])
    part, values = only_rows(Z if Z.rows.is_nodes else Z.T, rows, fit.trace.numbers, learned(fit))
    (scores,) = Replay([part], values, learned(fit), float)(fit.weights)
    assert_allclose(scores, fit.scores[rows], atol=1e-10)


def test_it_is_saved_and_loaded(fit):
    fit.save_model("model.npz")
    again = gcntrace.fit(fit.trace.graph, weights="model.npz", epochs=0)
    assert again.trace.model.layers == fit.trace.model.layers
    assert_allclose(again.scores, fit.scores, atol=1e-12)


def test_every_format_holds_every_step(fit):
    titles = [step.title for step in fit.trace.steps.values() if not step.is_given]
    titles = [title for title in titles if title.isascii()]
    for ending in ("txt", "md", "tex", "html"):
        fit.save(f"out.{ending}", node=1)
        text = Path(f"out.{ending}").read_text(encoding="utf-8")
        assert [title for title in titles if title not in text] == []
    fit.save("ascii.txt", format="ascii")
    assert Path("ascii.txt").read_bytes().isascii()

    for ending in ("json", "npz", "csv"):
        fit.save(f"out.{ending}")
    assert [x["key"] for x in json.loads(Path("out.json").read_text())["steps"]] == [*fit.trace]
    assert_allclose(np.load("out.npz")[fit.y.key], fit.trace[fit.y.key])
    assert len(Path("out.csv").read_text().splitlines()) == 1 + len(fit.labels)
