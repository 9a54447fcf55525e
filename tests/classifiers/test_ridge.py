"""The ridge model against the same regression done with whole matrices."""

import shlex

import numpy as np
import pytest
from helpers import communities, outside, random_graph, some
from numpy.testing import assert_allclose

import gcntrace
from gcntrace.classifiers.ridge import PARTS
from gcntrace.training import solving
from gcntrace.training import solving as regression


def by_hand(F, targets, weights, penalty):
    """Weighted ridge regression with a free intercept, by its normal equations."""
    design = np.c_[F, np.ones(len(F))]
    penalties = np.diag([penalty] * F.shape[1] + [0])
    return np.linalg.solve(design.T * weights @ design + penalties, design.T * weights @ targets)


def problem():
    random = np.random.default_rng(0)
    F, targets = random.normal(size=(15, 4)), np.eye(3)[np.arange(15) % 3]
    return F + targets @ np.eye(3, 4), targets, random.uniform(0.5, 2, 15)


def test_the_left_out_predictions_are_those_of_solving_again():
    F, targets, weights = problem()
    found = regression.best_solution(F @ F.T, targets, weights)
    assert_allclose(F.T @ found.duals, by_hand(F, targets, weights, found.penalty)[:-1], atol=1e-10)
    for i in range(15):
        rest = np.arange(15) != i
        W = by_hand(F[rest], targets[rest], weights[rest], found.penalty)
        assert_allclose(found.left_out[i], np.r_[F[i], 1] @ W, atol=1e-10)


def test_iterating_gives_the_same_duals():
    F, targets, weights = problem()
    found = regression.best_solution(F @ F.T, targets, weights)
    duals = regression.iterated_duals(lambda V: F @ (F.T @ V), targets, weights, found.penalty)
    assert_allclose(duals, found.duals, atol=1e-4)


def unit_rows(m):
    lengths = np.linalg.norm(m, axis=1, keepdims=True)
    return m / np.where(lengths > 0, lengths, 1)


@pytest.mark.parametrize("part", ["walk", "rows", "own", "near", "far", "spread"])
@pytest.mark.parametrize("most_labels", [400, 20])
def test_each_part_is_the_regression_on_its_matrix(monkeypatch, part, most_labels):
    monkeypatch.setattr(solving, "PARTS", {part: PARTS[part]})
    monkeypatch.setattr(solving, "_MOST_LABELS", most_labels)
    monkeypatch.setattr("gcntrace.training.task.FEWEST_TO_HOLD_OUT", 100)
    monkeypatch.setattr(regression, "PENALTIES", [0.5])
    monkeypatch.setattr(regression, "sharpness", lambda *_: 1.0)
    graph, truth = random_graph(0, 60, directed=True), np.arange(60) % 3
    fit = gcntrace.fit(graph, labels=some(truth, 30), model="ridge", scale="none")

    B = np.log1p(np.maximum(graph.adjacency, graph.adjacency.T))
    degrees = np.where(B.any(1), B.sum(1), 1)
    S, Q, X = B / np.sqrt(np.outer(degrees, degrees)), B / degrees[:, None], graph.features
    P, power = (np.eye(60) + S) / 2, np.linalg.matrix_power
    F = {"walk": unit_rows(power(P, 6)), "rows": unit_rows(S), "own": X, "near": Q @ X}
    F = (F | {"far": Q @ Q @ X, "spread": power(P, 8) @ X})[part]
    sample = np.sort(np.random.default_rng(0).choice(30, min(30, most_labels), replace=False))
    F = F / np.sqrt(F[sample].var(0).sum())
    W = by_hand(F[:30], np.eye(3)[truth[:30]], np.ones(30), 0.5)
    assert_allclose(fit.trace["Z"], np.c_[F, np.ones(60)] @ W, atol=1e-3)


def test_a_walk_is_shown_step_by_step_and_never_as_a_power():
    graph, truth = communities(1, 300, alike=1)
    fit = gcntrace.fit(gcntrace.Graph(graph.adjacency), labels=some(truth, 30), model="ridge")
    assert [fit.trace[f"V_walk{k}"].shape for k in range(1, 7)] == [(300, 3)] * 6
    assert (fit.predicted == truth).mean() > 0.95
    assert (fit.model, fit.losses) == ("ridge", [])
    assert "X = I" not in " ".join(fit.notes)


def test_a_saved_walk_needs_the_same_nodes_in_any_order():
    graph, truth = communities(1, 60, alike=1)
    fit = gcntrace.fit(gcntrace.Graph(graph.adjacency), labels=some(truth, 15), model="ridge")
    assert "fits only these nodes" in " ".join(fit.notes)
    fit.save_model("m.npz")
    backwards = gcntrace.Graph(graph.adjacency[::-1, ::-1], nodes=graph.nodes[::-1])
    again = gcntrace.fit(backwards, weights="m.npz", epochs=0)
    assert_allclose(again.probabilities[::-1], fit.probabilities, atol=1e-12)
    with pytest.raises(gcntrace.GcntraceError, match=r"needs the same nodes.*: 59"):
        gcntrace.fit(gcntrace.Graph(graph.adjacency[:59, :59]), weights="m.npz", epochs=0)


def test_a_saved_model_of_the_features_fits_other_nodes():
    graph, truth = communities(2, 90, alike=0, signal=4)
    fit = gcntrace.fit(graph, labels=some(truth, 45), model="ridge", save="m.npz")
    assert "fits only" not in " ".join(fit.notes)
    other, truth = communities(3, 120, alike=0, signal=4)
    assert (gcntrace.fit(other, weights="m.npz", epochs=0).predicted == truth).mean() > 0.9


@pytest.mark.slow
def test_a_useless_table_does_not_spoil_auto_and_is_called_so():
    graph, truth = communities(5, 150, alike=1)
    followers = np.random.default_rng(0).lognormal(8, 2, (150, 1))
    fit = gcntrace.fit(gcntrace.Graph(graph.adjacency, followers), labels=some(truth, 30))
    assert (fit.model, (fit.predicted == truth).mean() > 0.95) == ("ridge", True)
    assert "without the features" in fit.trust.trials
    assert "The features did not help" in " ".join(fit.notes)


def test_skewed_columns_are_logged_and_categories_only_centred():
    graph, truth = communities(2, 200, alike=0, signal=4)
    X = np.c_[graph.features[:, 0], np.exp(3 * graph.features[:, 3]), np.arange(200) < 4]
    fit = gcntrace.fit(gcntrace.Graph(graph.adjacency, X), labels=some(truth, 60), model="ridge")
    tamed = np.c_[X[:, 0], np.log1p(X[:, 1]), X[:, 2]]
    assert_allclose(fit.trace["H0"], (tamed - tamed.mean(0)) / [*tamed.std(0)[:2], 1], atol=1e-12)


def test_a_nodes_margin_is_split_by_part_and_by_node():
    graph, truth = communities(0)
    fit = gcntrace.fit(graph, labels=some(truth, 60), model="ridge", node=100, show="none")
    first, second = np.argsort(-fit.scores[100])[:2]
    b = fit.weights["b"][0]
    parts = sum(fit.margin_by_part(100).values())
    assert parts + b[first] - b[second] == pytest.approx(fit.margin(100).size)
    assert "by whose features or weights" in " ".join(str(fit).split())


@pytest.mark.parametrize(
    ("options", "words"),
    [("--lr 0.1", "no --lr"), ("--epochs 5", "no --epochs"), ("--epochs 0", "add --weights")],
)
def test_it_is_solved_not_trained(cli, options, words):
    assert words in cli.error(f"fit --model ridge {options}")


@pytest.mark.parametrize("edges", [[(0, 1)], [(0, 0), (1, 1)], [(0, 1, -1), (1, 2, 1e300)]])
def test_the_smallest_graphs(edges):
    fit = gcntrace.fit(gcntrace.Graph(edges=edges), labels={0: "a", 1: "b"}, model="ridge")
    assert np.isfinite(fit.probabilities).all()
    assert "ridge regression" in str(fit)


def test_follower_counts_do_not_hide_the_parties():
    folder = outside("networks", "ukmps")
    fit = gcntrace.fit(
        folder / "edges.csv", features=folder / "nodes.csv", labels=folder / "labels-0.csv"
    )
    assert fit.test.correct / fit.test.total > 0.9


@pytest.fixture
def table(write):
    """Edges that say nothing, and a text column that tells the class but for a few slips."""
    graph, truth = communities(0, 90, alike=0)
    edges = zip(*np.nonzero(np.triu(graph.adjacency)), strict=True)
    write("g.csv", "source,target\n" + "".join(f"{s},{t}\n" for s, t in edges))
    desks = [f"d{(k + (i % 20 == 7)) % 3}" for i, k in enumerate(truth)]
    rows = (f"{i},P{i},{desks[i]},t{k},{f'c{k}' if i < 45 else ''}\n" for i, k in enumerate(truth))
    write("g.features.csv", "node,person,desk,team,label\n" + "".join(rows))
    return truth


@pytest.mark.slow
@pytest.mark.parametrize("options", ["", "--model ridge", "--epochs 60"])
def test_categories_need_no_flag_and_the_winners_command_repeats_them(cli, table, options):
    found = cli.json(f"fit g.csv --ignore team --show none {options}")
    assert found["graph"]["features"] == ["desk=d0", "desk=d1", "desk=d2"]
    labels = found["fit"]["labels"]
    assert np.mean([x["label"] == f"c{k}" for x, k in zip(labels, table, strict=True)]) > 0.9
    assert "gives the label away" not in " ".join(found["notes"])
    if command := found["fit"]["command"]:
        assert cli.json("", *shlex.split(command)[1:])["fit"]["labels"] == labels


def test_a_category_that_gives_the_label_away_is_named(cli, table):
    assert "team alone gives the label away" in cli.prose("fit g.csv --model ridge --show none")
    assert "desk=d0" not in cli.json("fit g.csv --model gcn --epochs 0")["graph"]["features"]
