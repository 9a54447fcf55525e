"""What every registered layer must get right, on a tiny graph and on a directed, sparse one."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import every_ridge_part, random_graph, recomputed
from numpy.testing import assert_allclose

import gcntrace
from gcntrace.algebra import storage
from gcntrace.algebra.axes import LEARNED
from gcntrace.algebra.evaluation import Replay, Values
from gcntrace.algebra.explain import arithmetic
from gcntrace.algebra.operations import Cell
from gcntrace.algebra.pruning import only_rows
from gcntrace.algebra.reordering import weights_first
from gcntrace.algebra.steps import with_role
from gcntrace.classifiers.parts import PARTS
from gcntrace.layers import LAYERS
from gcntrace.tracing.reach import Reach

LABELS = {0: "a", 1: "b", 2: "c", 3: "a"}


VARIANTS = [
    "sage:aggr=sum:normalize=yes",
    "sage:aggr=max",
    "gat:2:heads=2",
    "gat:heads=3:concat=no:slope=0.1",
    "gin:eps=0.5",
    "cheb:k=4",
    "sgc:k=2",
    "gcn:4,batchnorm,relu,residual",
]
FORMULAS = [
    "P = D^-1 A; softmax(P relu(P X W0 + b0) W1)",
    "M = concat(X, D^-1 (A X)); y = relu(M W0); dW0 = y W1^T; dW0 - 1/3 A^2 y V1",
    "tanh(D_tilde^-1/2 A_tilde D_tilde^1/2 H W + H V + b) / 2",
]
ON_EDGES = "G = X W; (A * (G G^T)) G + G"  # a large graph takes it edge by edge
NAMES = [name for name in LAYERS if name != "formula"]
CASES = [(name, size) for name in (*NAMES, *VARIANTS, *FORMULAS) for size in (6, 230)]
CASES.append((ON_EDGES, 230))


@pytest.fixture(scope="module", params=CASES, ids=str)
def fit(request):
    """The layer between two others, unless it is a whole classifier."""
    name, size = request.param
    options = {"layers": f"linear:4,{name},linear"}
    if name == "residual":
        options = {"layers": "linear:4,gcn:4,residual,linear"}
    if name == "ridge":
        return ridge_with_every_part(random_graph(size, max(size, 12), directed=True))
    if name == "laplacian":
        options = {"model": name, "k": 3, "normalized": True}
    if name == "appnp":
        options = {"model": name, "k": 3, "dims": "4,3"}
    if name in (*FORMULAS, ON_EDGES):
        options = {"formula": name, "repeat": 2 if "H" in name else None}
    graph = random_graph(size, size, directed=size > 200)
    return gcntrace.fit(graph, labels=LABELS, epochs=3, backward=True, **options)


def ridge_with_every_part(graph):
    with every_ridge_part():
        labels = dict(enumerate("abcab"))
        fit = gcntrace.fit(graph, labels=labels, model="ridge", backward=True)
    assert fit.trace.model.layers[0].kinds == list(PARTS.values())
    return fit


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


@pytest.mark.slow
def test_every_format_holds_every_step(fit):
    titles = [step.title for step in fit.trace.steps.values() if not step.is_given]
    titles = [title for title in titles if title.isascii() and "'" not in title]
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
