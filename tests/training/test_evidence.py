"""`fit` with no flags finds the label wherever the input holds it, and says what decided."""

import shlex

import numpy as np
import pytest
from helpers import communities, every_ridge_part, random_graph, some
from numpy.testing import assert_allclose

import gcntrace
from gcntrace.training import selection
from gcntrace.training.loop import Trained, Trainer
from gcntrace.training.trust import Trial, Trust

NODES, GIVEN = 300, 100


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def pairs(random):
    """Distinct random edges, which say nothing of their own."""
    found = np.unique(random.integers(NODES, size=(5 * NODES, 2)), axis=0)
    return found[found[:, 0] != found[:, 1]]


@pytest.fixture
def save(write):
    def table(name, **columns):
        rows = zip(*columns.values(), strict=True)
        return write(name, "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows]))

    return table


def filled(truth, **options):
    """The fit of g.csv, and the share of the other labels that it gets right."""
    fit = gcntrace.fit("g.csv", labels=some(truth, GIVEN), **options)
    right = [row.label == f"c{truth[int(row.node)]}" for row in fit.labels if not row.given]
    return fit, np.mean(right)


def said(fit):
    return " ".join(str(fit).split())


def test_the_middle_of_a_range(random, pairs, save):
    age = random.integers(18, 80, NODES)
    save("g.csv", source=pairs[:, 0], target=pairs[:, 1])
    save("g.features.csv", node=range(NODES), noise=random.normal(size=NODES), age=age)
    fit, right = filled((age > 35) & (age < 62), node=int(np.argmax(age == 48)), show="none")
    assert right > 0.93
    assert "did not help" not in said(fit)
    assert fit.margin(fit.view.node).reasons[0][::2] == ("age", True)
    assert "evidence adds age " in said(fit)


def test_more_edges_out_than_in(pairs, save):
    save("g.csv", source=pairs[:, 0], target=pairs[:, 1])
    truth = np.bincount(pairs[:, 0], minlength=NODES) > np.bincount(pairs[:, 1], minlength=NODES)
    fit, right = filled(truth, directed=True)
    assert right > 0.9
    assert "The graph helped: ridge" in said(fit)
    assert fit.margin(200).reasons[0].name == "out- less in-degree"
    assert "Not tried, of the edges: their direction (--directed)" in said(filled(truth)[0])


@pytest.fixture
def ratings(random, pairs):
    """A third of the nodes are rated below 0."""
    truth = np.arange(NODES) % 3 == 0
    return truth, random.integers(1, 10, len(pairs)) * np.where(truth[pairs[:, 1]], -1, 1)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("others", [(), ("time",), ("type", "year")], ids=str)
def test_ratings_below_0(pairs, ratings, save, directed, others):
    truth, values = ratings
    extra = {name: 1_300_000_000 + np.arange(len(pairs)) for name in others}
    save("g.csv", source=pairs[:, 0], target=pairs[:, 1], rating=values, **extra)
    fit, right = filled(truth, directed=directed, save="m.npz")
    assert right > 0.93
    assert gcntrace.fit("g.csv", weights="m.npz", epochs=0).predicted.tolist() == [*fit.predicted]


@pytest.mark.parametrize("heading", ["1", "2", "4", "rating (raw)"])
def test_a_saved_model_finds_a_spare_column_whatever_its_heading(pairs, ratings, save, heading):
    truth, values = ratings
    time = 1_300_000_000 + np.arange(len(pairs))
    save("g.csv", source=pairs[:, 0], target=pairs[:, 1], time=time, **{heading: values})
    fit, right = filled(truth, directed=True, save="m.npz")
    assert right > 0.93
    assert gcntrace.fit("g.csv", weights="m.npz", epochs=0).predicted.tolist() == [*fit.predicted]


@pytest.mark.parametrize("options", [{}, {"epochs": 2}], ids=str)
def test_auto_does_not_fail_for_negative_weights(monkeypatch, pairs, ratings, options):
    monkeypatch.setattr("gcntrace.training.candidates.size", lambda graph: 10**7)
    edges = np.c_[pairs, ratings[1]].tolist()
    graph = gcntrace.Graph(edges=edges, features=np.arange(NODES) % 7, nodes=range(NODES))
    fit = gcntrace.fit(graph, labels=some(ratings[0], GIVEN), **options)
    assert fit.model == ("laplacian" if options else "ridge")
    assert np.isfinite(fit.probabilities).all()


@pytest.mark.parametrize("spoilt", ["0", "", "n/a", "high"])
def test_a_spare_column_never_deletes_an_edge_or_stops_the_fit(pairs, ratings, save, spoilt):
    truth, values = ratings
    values = [*values[:-1], spoilt]
    save("g.csv", source=pairs[:, 0], target=pairs[:, 1], rating=values, time=values)
    fit, _ = filled(truth, directed=True)
    assert fit.trace.graph.adjacency.sum() == len(pairs)
    assert "--columns 1,2,3" in said(fit)
    assert "Not tried, of the edges: the column rating, the column time" in said(fit)


def test_a_saved_bar_on_the_score_needs_no_labels(pairs, ratings, save):
    save("g.csv", source=pairs[:, 0], target=pairs[:, 1], rating=ratings[1])
    fit, _ = filled(ratings[0], directed=True, save="m.npz", node=200, show="none")
    applied = gcntrace.fit("g.csv", weights="m.npz", epochs=0)
    assert [*applied.statuses[GIVEN:]] == [*fit.statuses[GIVEN:]]
    assert "agreed" in applied.statuses
    assert "itself alone" not in said(fit)
    assert "above 1.000 " not in said(fit)


def test_only_auto_and_ridge_take_a_spare_column(pairs, ratings, save):
    save("g.csv", source=pairs[:, 0], target=pairs[:, 1], rating=ratings[1], time=ratings[1])
    for graph in (gcntrace.load("g.csv"), filled(ratings[0], model="gcn", epochs=1)[0].trace.graph):
        assert graph.adjacency.max() == 1


def test_how_often_a_pair_is_listed(pairs, save):
    truth = np.arange(NODES) % 3
    times = np.where(truth[pairs[:, 0]] == truth[pairs[:, 1]], 30, 1)
    save("g.csv", source=pairs[:, 0].repeat(times), target=pairs[:, 1].repeat(times))
    fit, right = filled(truth, save="m.npz")
    assert right > filled(truth, duplicates="max")[1] + 0.3
    assert gcntrace.fit("g.csv", weights="m.npz", epochs=0).predicted.tolist() == [*fit.predicted]


def test_a_few_stray_repeats_change_nothing(pairs, save):
    results, pairs = [], np.unique(np.sort(pairs), axis=0)
    for rows in (pairs, np.r_[pairs, pairs[:7]], np.r_[pairs, pairs[:, ::-1]]):
        save("g.csv", source=rows[:, 0], target=rows[:, 1])
        results.append(filled(np.arange(NODES) % 3)[0].labels)
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("kind", ["directed", "repeats", "spare"])
def test_a_trained_winners_command_reads_the_same_graph(cli, monkeypatch, save, kind):
    def choose_gcn(self, trust):
        return next(x for x in self._candidates if x.name == "gcn")

    monkeypatch.setattr(selection.ModelSelection, "_choose", choose_gcn)
    graph, truth = communities(0, 60)
    s, t = (x.repeat(1 + (kind == "repeats")) for x in np.nonzero(np.triu(graph.adjacency)))
    extra = {"score": 1 + s % 3, "type": t} if kind == "spare" else {}
    save("g.csv", source=s, target=t, **extra)
    labels = [f"c{k}" if i < 30 else "" for i, k in enumerate(truth)]
    save("g.features.csv", node=range(60), x=graph.features[:, 0], label=labels)
    found = cli.json("fit g.csv --show none" + " --directed" * (kind == "directed"))["fit"]
    flag = {"directed": "--convention pygcn", "repeats": "--duplicates sum"}
    assert flag.get(kind, "--columns source,target,score") in found["command"]
    again = cli.json("", *shlex.split(found["command"])[1:])["fit"]
    assert [x["score"] for x in again["labels"]] == [x["score"] for x in found["labels"]]


def test_what_did_not_help_stands_beside_what_was_left_out(random, save):
    graph, truth = communities(1, NODES, alike=1)
    sources, targets = graph.adjacency.nonzero()
    save("g.csv", source=sources, target=targets)
    titles = [f"paper {i}" for i in range(NODES)]
    save("g.features.csv", node=range(NODES), noise=random.normal(size=NODES), title=titles)
    text = said(filled(truth)[0])
    assert "The features that were tried (noise) did not help" in text
    assert "without. Not tried: title (nearly all distinct)." in text
    assert "The graph helped" in text


@pytest.mark.parametrize("labels", [{}, {"labels": "label"}], ids=str)
def test_the_labels_column_is_never_a_feature(pairs, save, labels):
    save("g.csv", source=pairs[:, 0], target=pairs[:, 1])
    classes = [i % 2 if i < GIVEN else "" for i in range(NODES)]
    save("g.features.csv", node=range(NODES), x=range(NODES), label=classes)
    assert gcntrace.fit("g.csv", categorical="label", **labels).trace.graph.feature_names == ("x",)


def test_a_rare_class_by_hand():
    truth = np.array([1] * 4 + [0] * 16)
    score = np.array([0.9, 0.8, 0.3, 0.1, 0.7, 0.2, *[0.0] * 14])
    trial = Trial((score > 0.5).astype(int), np.c_[1 - score, score], uses_graph=True)
    trust = Trust("model", {"model": trial}, truth, "", False, 1, False)
    assert trust.rare_classes(["common", "rare"]) == {"rare": ((2, 4), (2, 3), (3, 4))}


def test_a_rare_class_is_reported(cli, random, pairs, save):
    views = random.lognormal(8, 2, NODES)
    labels = [
        ("top" if x > np.quantile(views, 0.9) else "usual") * (i < 200) for i, x in enumerate(views)
    ]
    save("g.csv", source=pairs[:, 0], target=pairs[:, 1])
    save("g.features.csv", node=range(NODES), views=views, label=labels)
    (name, found), *others = cli.json("fit g.csv --show none")["fit"]["rare_classes"].items()
    assert (name, others, found["recall"]["total"]) == ("top", [], labels.count("top"))
    assert found["recall"]["correct"] > 0.8 * labels.count("top")
    recall = "{correct}/{total}".format(**found["recall"])
    assert f"top is rare. The model finds {recall} (recall" in cli.prose("fit g.csv --show none")


@pytest.mark.parametrize("by", ["degree", "f0", "f1", "chance"])
def test_labelled_nodes_that_are_unlike_the_rest(random, pairs, by):
    X = np.c_[random.integers(18, 80, NODES), random.random(NODES) < 0.3]
    graph = gcntrace.Graph(edges=pairs.tolist(), features=X, nodes=range(NODES))
    degrees = graph.adjacency.astype(bool).sum(1)
    key = {"degree": degrees, "f0": X[:, 0], "f1": X[:, 1], "chance": random.random(NODES)}[by]
    picked, rest = np.split(np.argsort(-key, kind="stable"), [60])
    fit = gcntrace.fit(graph, labels={int(i): int(i % 2) for i in picked}, model="ridge")
    words = f"their median {by} is {np.median(key[picked]):g} against {np.median(key[rest]):g}."
    if by == "f1":
        words = f"f1 holds for 100% against {key[rest].mean():.0%}."
    assert (f"unlike the rest: {words}" in said(fit)) == (by != "chance")
    assert bool(fit.warnings) == (by != "chance")


def test_the_columns_shares_are_those_of_the_formula():
    graph = random_graph(0, 40, directed=True)
    with every_ridge_part():
        fit = gcntrace.fit(graph, labels=some(np.arange(40) % 2, 20), model="ridge")
    margin, value = fit.margin(30), lambda key: np.asarray(fit.trace[key])
    mix = np.where(np.array(fit.classes) == margin.winner, 1, -1)
    found = {reason[::2]: reason.adds for reason in margin.reasons}

    H, F, Q, P = map(value, ("H0", "F_bands", "Q", "P"))
    width = H.shape[1]
    bands = ((F[30] - F.mean(0)) * (value("W_bands") @ mix)).reshape(-1, width).sum(0)
    mixers = {"own": np.eye(40), "near": Q, "far": Q @ Q, "spread": np.linalg.matrix_power(P, 8)}
    adds = sum(M[30][:, None] * H * (value(f"W_{x}") @ mix) for x, M in mixers.items())
    assert_allclose([found[f"f{j}", True] for j in range(width)], bands + adds[30], atol=1e-9)
    assert_allclose(
        [found[f"f{j}", False] for j in range(width)], adds.sum(0) - adds[30], atol=1e-9
    )
    assert found["Scores from walks in the graph", True] == pytest.approx(value("Z_walk")[30] @ mix)
    signs = sum(found[f"mean edge weight {way}", True] for way in ("given", "received"))
    assert signs == pytest.approx((value("Z_signs")[30] - value("Z_signs").mean(0)) @ mix)
    assert margin.shares.by_node.sum() + margin.shares.bias == pytest.approx(margin.size)


@pytest.fixture
def trainings(monkeypatch):
    """The names of the models that are trained, once for each time."""
    names, train = [], Trainer.train

    def counting(self, *arguments):
        names.append(self.model.preset.label(self.model))
        return train(self, *arguments)

    monkeypatch.setattr(Trainer, "train", counting)
    return names


def test_no_model_is_trained_where_the_edges_alone_decide(trainings):
    graph, truth = communities(1, alike=1, signal=0)
    fit = gcntrace.fit(graph, labels=some(truth, 60))
    assert trainings == []
    assert "Left out of the comparison: logistic model of the features, laplacian" in said(fit)


def with_words(signal):
    graph, truth = communities(1, alike=0, signal=signal)
    return gcntrace.Graph(graph.adjacency, graph.features > signal / 2), truth


def test_a_rival_that_is_not_ahead_is_trained_once(trainings):
    graph, truth = with_words(9)
    fit = gcntrace.fit(graph, labels=some(truth, 60))
    assert trainings == ["features alone", "laplacian --normalized"]
    assert "(dropped after a trial in which ridge did as well)" in said(fit)


def test_a_rival_that_is_clearly_ahead_still_wins(monkeypatch):
    graph, truth = with_words(2)
    train = Trainer.train

    def knowing(self, *arguments):
        return Trained(*train(self, *arguments)[:2], np.eye(3)[truth])

    monkeypatch.setattr(Trainer, "train", knowing)
    monkeypatch.setattr("gcntrace.classifiers.laplacian.Smoothing.compare_scores", lambda *_: [])
    fit = gcntrace.fit(graph, labels=some(truth, 100))
    assert (fit.trust.model, fit.held_out) == ("features alone", (100, 100))
