"""The ridge model against the same regression done with whole matrices."""

import shlex

import numpy as np
import pytest
from helpers import communities, outside, random_graph, some
from numpy.testing import assert_allclose

import gcntrace
from gcntrace.classifiers.parts import PARTS
from gcntrace.training import regression, solving


def by_hand(F, targets, weights, penalty):
    """Weighted ridge regression with a free intercept, by its normal equations."""
    design = np.c_[F, np.ones(len(F))]
    penalties = np.diag([penalty] * F.shape[1] + [0])
    return np.linalg.solve(design.T * weights @ design + penalties, design.T * weights @ targets)


def problem():
    random = np.random.default_rng(0)
    F, targets = random.normal(size=(15, 4)), np.eye(3)[np.arange(15) % 3]
    return F + targets @ np.eye(3, 4), targets, random.uniform(0.5, 2, 15)


@pytest.mark.parametrize("hidden", [0, 4])
def test_the_left_out_predictions_are_those_of_solving_again(hidden):
    F, targets, weights = problem()
    known = np.arange(15) >= hidden
    inverse = regression.inverse_of(F @ F.T, weights, 0.3)
    found = regression.solve(inverse, np.where(known[:, None], targets, 99), weights, known)
    W = by_hand(F[known], targets[known], weights[known], 0.3)
    assert_allclose(F[known].T @ found.duals, W[:-1], atol=1e-10)
    for i in range(hidden, 15):
        rest = known & (np.arange(15) != i)
        W = by_hand(F[rest], targets[rest], weights[rest], 0.3)
        assert_allclose(found.left_out[i - hidden], np.r_[F[i], 1] @ W, atol=1e-10)


def test_iterating_gives_the_same_duals():
    F, targets, weights = problem()
    duals = regression.iterated_duals(lambda V: F @ (F.T @ V), targets, weights, 0.3)
    assert_allclose(F.T @ duals, by_hand(F, targets, weights, 0.3)[:-1], atol=1e-4)


@pytest.mark.parametrize("best", regression.PENALTIES)
def test_the_penalty_moves_to_the_least_error(best):
    assert regression.best_penalty(lambda x: abs(np.log(x / best)), 1.0) == best


def unit_rows(m):
    lengths = np.linalg.norm(m, axis=1, keepdims=True)
    return m / np.where(lengths > 0, lengths, 1)


def bells(G, centres):
    T = (G - G.mean(0)) / G.std(0)
    return np.hstack([np.exp(-((T - c) ** 2) / 2) for c in centres])


def means(E, G):
    return E @ G / np.where(E.any(1), E.sum(1), 1)[:, None]


def matrices(A, X):
    """Each part's F, as the manual defines it."""
    size, power, five = len(A), np.linalg.matrix_power, range(-2, 3)
    B, E, V = np.log1p(np.maximum(A, A.T).clip(0)), np.log1p(abs(A)), np.sign(A) * np.log1p(abs(A))
    degrees = np.where(B.any(1), B.sum(1), 1)
    S, Q = B / np.sqrt(np.outer(degrees, degrees)), B / degrees[:, None]
    P, H = (np.eye(size) + S) / 2, (X - X.mean(0)) / X.std(0)
    sizes = np.log1p(np.c_[(B > 0).sum(1), B.sum(1)])
    flow = np.log1p(np.c_[(E > 0).sum(1), (E > 0).sum(0), E.sum(1), E.sum(0)])
    flow = np.c_[flow, flow[:, 0] - flow[:, 1]]
    values = np.c_[V.sum(1) / (A != 0).sum(1).clip(1), V.sum(0) / (A != 0).sum(0).clip(1)]
    return {
        "walk": unit_rows(power(P, 6)),
        "rows": unit_rows(S),
        "sides": np.c_[unit_rows(E), unit_rows(E.T)],
        "degree": bells(np.c_[sizes, Q @ sizes], five),
        "flow": bells(np.c_[flow, means(E, flow), means(E.T, flow)], five),
        "signs": bells(values, five),
        "own": H,
        "bands": np.c_[H, *(np.exp(-((2 * H - c) ** 2) / 2) for c in range(-4, 5))],
        "near": Q @ H,
        "far": Q @ Q @ H,
        "spread": power(P, 8) @ H,
    }


@pytest.mark.parametrize("part", [name for name in PARTS if name != "spectral"])
@pytest.mark.parametrize(("most_labels", "most_direct"), [(400, 400), (20, 400), (20, 20)])
def test_each_part_is_the_regression_on_its_matrix(monkeypatch, part, most_labels, most_direct):
    monkeypatch.setattr(solving, "PARTS", {part: PARTS[part]})
    monkeypatch.setattr(solving, "_MOST_LABELS", most_labels)
    monkeypatch.setattr(solving, "_MOST_DIRECT", most_direct)
    monkeypatch.setattr("gcntrace.training.task.FEWEST_TO_HOLD_OUT", 100)
    monkeypatch.setattr(regression, "best_penalty", lambda *_: 0.5)
    monkeypatch.setattr(regression, "sharpness", lambda *_: 1.0)
    graph, truth = random_graph(0, 60, directed=True), np.arange(60) % 3
    A = graph.adjacency * np.random.default_rng(0).choice([1, 1, -1], (60, 60))
    graph = gcntrace.Graph(A, graph.features)
    fit = gcntrace.fit(graph, labels=some(truth, 30), model="ridge", scale="columns")

    F = matrices(A, graph.features)[part]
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
    assert "The features that were tried (f0) did not help" in " ".join(fit.notes)


def test_skewed_columns_are_logged_and_categories_only_centred():
    graph, truth = communities(2, 200, alike=0, signal=4)
    X = np.c_[graph.features[:, 0], np.exp(3 * graph.features[:, 3]), np.arange(200) < 4]
    fit = gcntrace.fit(gcntrace.Graph(graph.adjacency, X), labels=some(truth, 60), model="ridge")
    tamed = np.c_[X[:, 0], np.log1p(X[:, 1]), X[:, 2]]
    assert_allclose(fit.trace["H0"], (tamed - tamed.mean(0)) / [*tamed.std(0)[:2], 1], atol=1e-12)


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
