import re
import shlex

import numpy as np
import pytest
from helpers import SAMPLES, arrays, benchmark, communities, some
from numpy.testing import assert_allclose

import gcntrace


def accuracy(fit, truth):
    return np.mean([row.label == f"c{truth[int(row.node)]}" for row in fit.labels if not row.given])


def test_the_tutorial():
    fit = gcntrace.fit()
    m = arrays(fit.trace)
    assert_allclose(m["y"], [[0.9998, 0.0003, 0.9827, 0.0126, 0.0122, 1]], atol=5e-5)
    assert (m["mask"].tolist(), m["target"].tolist()) == (
        [[1, 0, 1, 1, 1, 0]],
        [[1, 0, 1, 0, 0, 0]],
    )
    assert m["Loss"][0, 0] == pytest.approx(6e-4, abs=5e-5)
    assert (fit.losses[0], len(fit.losses), fit.held_out) == (1, 300, None)
    assert "too few" in " ".join(fit.notes)
    assert "No label was set aside" in " ".join(fit.notes)


@pytest.mark.parametrize("arguments", ["colors.csv", "karate.csv", "karate.csv --normalized"])
def test_the_printed_h_and_w_give_the_printed_y(cli, samples, arguments):
    def printed(key):
        result = cli(f"fit {arguments} --full --show {key}").partition(f"{key} 1×")[2]
        rows = re.findall("│(.*)│", result)
        return np.array(" ".join(rows).split(), float)

    L, X = (
        np.array(step["values"], float)
        for step in cli.json(f"fit {arguments} --show L,X0")["steps"]
    )
    S = sum(h * np.linalg.matrix_power(L, k) @ X for k, h in enumerate(printed("h")))
    assert_allclose(1 / (1 + np.exp(-printed("W") @ S.T)), printed("y"), atol=6e-5)


def test_karate():
    nx = pytest.importorskip("networkx")
    clubs = nx.karate_club_graph().nodes(data="club")
    rows = gcntrace.fit(SAMPLES / "karate.csv").labels
    assert sum(row.label == clubs[int(row.node)] for row in rows if not row.given) == 31


def test_a_k_that_loses_precision_is_noted_or_refused():
    assert "Precision is lost at K = 60" in " ".join(gcntrace.fit(k=60).notes)
    with pytest.raises(gcntrace.GcntraceError, match="smaller -k"):
        gcntrace.fit(k=200)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [{"model": "laplacian"}, {"normalized": True}, {"model": "gcn"}, {"model": "appnp"}],
    ids=str,
)
def test_each_model_learns(options, classes):
    graph, truth = communities(0, 240, classes, signal=2)
    fit = gcntrace.fit(graph, labels=some(truth, 6), **options)
    assert fit.losses[-1] < fit.losses[0] / 2
    assert accuracy(fit, truth) > 0.8


def test_a_seed_fixes_the_result(cli):
    assert (
        cli("fit --model gcn --seed 3") == cli("fit --model gcn --seed 3") != cli("fit --model gcn")
    )


def test_scaling_is_a_visible_step():
    def H0(scale):
        return gcntrace.fit(model="gcn", epochs=0, scale=scale).trace["H0"].values

    assert H0("none")[0].tolist() == [73, 191, 112]
    assert_allclose(H0("rows").sum(1), 1)
    assert_allclose([H0("auto").mean(0), H0("columns").std(0)], [[0] * 3, [1] * 3], atol=1e-12)


def test_auto_scales_counts_by_row_but_not_a_table_with_an_income():
    counts = np.random.default_rng(0).poisson(0.2, (20, 30))
    for X, scaling in ((counts, "row-sums"), (np.c_[counts, np.arange(20) * 1e3], "standardise")):
        fit = gcntrace.fit(
            gcntrace.Graph(np.eye(20), X), labels={0: "a", 1: "b"}, model="gcn", epochs=0
        )
        assert fit.trace.model.scaling == scaling


def split_file(write, truth, test_label):
    splits = ["train"] * 15 + ["val"] * 30 + [""] * 5 + ["test"] * 70
    rows = (
        f"{i},{test_label(i) if split == 'test' else f'c{truth[i]}'},{split}\n"
        for i, split in enumerate(splits)
    )
    return write("l.csv", "node,label,split\n" + "".join(rows))


def test_test_labels_are_scored_and_decide_nothing(write):
    graph, truth = communities(1)
    honest = gcntrace.fit(
        graph, labels=split_file(write, truth, lambda i: f"c{truth[i]}"), epochs=40
    )
    wrong = gcntrace.fit(
        graph, labels=split_file(write, truth, lambda i: "new" * (i % 2)), epochs=40
    )
    assert honest.labels == wrong.labels
    assert honest.test == (round(70 * accuracy(honest, truth)), 70)
    assert wrong.test == (0, 35)
    assert honest.held_out.total == 30
    assert [row.given for row in honest.labels] == [True] * 50 + [False] * 70
    assert honest.trace["mask"].values.sum() == 15
    assert f"Test accuracy: {honest.test}" in str(honest)


@pytest.mark.slow
def test_a_spreadsheet_with_15_labels_and_the_winners_command(cli, write):
    graph, truth = communities(2, 200, signal=1.5)
    X = graph.features * [12, 20000, 1, 300] + [45, 60000, 3, 0]
    write(
        "g.csv",
        "".join(f"{s},{t}\n" for s, t in zip(*np.nonzero(np.triu(graph.adjacency)), strict=True)),
    )
    rows = (f"{i},{','.join(map(str, X[i]))},{f'c{truth[i]}' * (i < 15)}\n" for i in range(200))
    write("n.csv", "id,age,income,visits,balance,segment\n" + "".join(rows))
    fit = cli.json("fit g.csv --features n.csv --labels segment --show none")["fit"]
    assert (
        np.mean([row["label"] == f"c{t}" for row, t in zip(fit["labels"], truth, strict=True)])
        > 0.85
    )
    assert fit["held_out"]["total"] == 15
    assert set(fit["comparison"]) >= {"ridge", "graph alone", "commonest class"}
    assert cli.json("", *shlex.split(fit["command"])[1:])["fit"]["labels"] == fit["labels"]


def test_edges_that_are_noise():
    graph, truth = communities(3, 300, alike=0, signal=2)
    fit = gcntrace.fit(graph, labels=some(truth, 150), epochs=60)
    assert "The graph does not help" in " ".join(fit.notes)
    assert not fit.rule.by_graph
    right = {
        x: np.mean([r.label == f"c{truth[int(r.node)]}" for r in fit.labels if r.status == x])
        for x in ("agreed", "review")
    }
    assert right["agreed"] > right["review"] + 0.1


def test_when_the_graph_alone_is_better_that_comes_first():
    graph, truth = communities(4, alike=1, signal=0)
    fit = gcntrace.fit(graph, labels=some(truth, 45), k=0, normalized=True, show="none")
    assert (
        str(fit)
        .split("How far to trust it")[1]
        .splitlines()[1]
        .startswith("Spreading the labels did better")
    )
    assert all(row.graph_alone in (None, f"c{truth[int(row.node)]}") for row in fit.labels)


@pytest.mark.parametrize("far", [10, 300])
def test_with_nothing_held_out_nothing_is_agreed(far):
    edges = [(0, 1), (1, 2), (2, 3), (3, 4), *((k, k + 1) for k in range(5, far))]
    rows = gcntrace.fit(gcntrace.Graph(edges=edges), labels={0: "a", 4: "b"}).labels
    assert [row.status for row in rows[:6]] == ["given", *["review"] * 3, "given", "no path"]


def test_no_path_does_not_deny_a_neighbour_whose_label_was_set_aside(tmp_path):
    labels = tmp_path / "labels.csv"
    labels.write_text("node,label,split\na,x,train\nc,y,train\nd,x,val\n")
    graph = gcntrace.Graph(edges=[("a", "b"), ("b", "c"), ("d", "e"), ("f", "g")])
    lines = str(gcntrace.fit(graph, labels=labels, node="e", show="none")).splitlines()
    rows = {line.split()[0]: line.rstrip() for line in lines if line.strip()}
    assert rows["e"].endswith(" d=x")
    assert rows["f"].endswith("(no path to a training label)")
    assert "Status: no path (not connected to any training label)." in lines
    assert "Right answers on the 1 val label:" in lines
    assert any(line.startswith("1 label is too few") for line in lines)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [{"model": "laplacian"}, {"normalized": True}, {"model": "gcn"}, {"model": "appnp"}],
    ids=str,
)
def test_a_nodes_margin_splits_exactly(options, classes):
    graph, truth = communities(5, 30, classes)
    fit = gcntrace.fit(graph, labels=some(truth, 6), epochs=20, node=9, **options)
    margin = fit.margin(9)
    second, first = np.sort(fit.probabilities[9])[-2:]
    assert margin.winner == fit.labels[9].label
    assert margin.shares.by_node.sum() + margin.shares.bias == pytest.approx(np.log(first / second))
    assert f"Node 9: {margin.winner} beats {margin.runner_up}" in str(fit)


def test_a_class_that_is_missed_is_named_and_a_tie_is_not_agreed():
    graph, _ = communities(7, alike=0, signal=0)
    labels = {node: "rare" if node < 5 else "common" for node in range(60)}
    assert "fewer than half of: rare (0/5)" in " ".join(
        gcntrace.fit(graph, labels=labels, model="gcn").notes
    )
    untrained = gcntrace.fit(SAMPLES / "karate.csv", epochs=0, node=1)
    assert {row.status for row in untrained.labels} == {"given", "review"}
    assert "Mr. Hi ties with Officer" in str(untrained)


def test_auto_tries_less_on_a_large_graph(monkeypatch):
    monkeypatch.setattr("gcntrace.training.candidates.size", lambda graph: 10**7)
    graph, truth = communities(6)
    fit = gcntrace.fit(graph, labels=some(truth, 50), epochs=5)
    assert "laplacian --normalized, appnp (too slow on a graph this large)" in " ".join(fit.notes)
    assert {"features alone", "gcn"} <= set(fit.trust.trials)
    assert fit.held_out.total == 10


def test_gcn_on_cora():
    graph, folder = benchmark("cora")
    assert gcntrace.fit(graph, labels=folder / "labels.csv", model="gcn").test.correct > 795


def test_auto_on_texas():
    graph, folder = benchmark("texas")
    fit = gcntrace.fit(graph, labels=folder / "labels-0.csv")
    assert fit.model in ("ridge", "laplacian")  # those that can ignore the edges
    assert fit.test.correct >= 28


@pytest.mark.parametrize(("model", "has_dropout"), [("laplacian", False), ("gcn", True)])
def test_the_last_loss_that_is_told_is_the_traced_one(cli, model, has_dropout):
    Loss = gcntrace.fit(model=model, epochs=1).trace["Loss"].values[0, 0]
    text = cli.prose("fit --epochs 1 --model", model)
    assert f"to {Loss:.4f} in 1 epoch." in text
    assert ("include dropout" in text) == has_dropout


def test_options_select_the_model_that_takes_them_all():
    assert gcntrace.fit(dims=[8, 2], k=3, epochs=1).model == "appnp"
    assert gcntrace.fit(dims=[8, 2], epochs=1).model == "gcn"
    assert gcntrace.fit(k=3, epochs=1).model == "laplacian"
