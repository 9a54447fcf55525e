"""The baselines that a model is judged against, and when a lead over them counts."""

import json

import numpy as np
import pytest
import scipy.stats
from helpers import communities, random_adjacency, some

import gcntrace
from gcntrace.display.formats import data
from gcntrace.training import trust as statuses
from gcntrace.training.trust import COMMONEST, GRAPH_ALONE, Score, Trial, Trust


def verdict(write, wins, losses, ties):
    """On val nodes where the graph alone beats, loses to and ties with the commonest class, a.

    Each hangs from one labelled node, whose class the graph alone gives it.
    """
    val = [("b1", "b")] * wins + [("b1", "a")] * losses + [("a1", "a")] * ties
    edges = [("a1", "a2"), *((anchor, f"v{i}") for i, (anchor, _) in enumerate(val))]
    rows = ["node,label,split", "a1,a,train", "a2,a,train", "b1,b,train"]
    rows += [f"v{i},{label},val" for i, (_, label) in enumerate(val)]
    always_a = {"W0": np.zeros((3 + len(val), 2)), "b0": [1, 0]}
    labels = write("labels.csv", "\n".join(rows))
    fit = gcntrace.fit(gcntrace.Graph(edges=edges), labels=labels, weights=always_a, epochs=0)
    notes = " ".join(fit.notes)
    if "too few to tell it from" in notes:
        return "too few"
    if "The graph may help" in notes:
        return "could be chance"
    if "The graph does not help" in notes:
        return "does not help"
    return "helps"


@pytest.mark.parametrize(
    ("wins", "losses", "ties", "expected"),
    [
        (6, 0, 5, "helps"),  # σ = √(wins + losses), and the better of two methods needs 2.24σ
        (13, 3, 5, "helps"),
        (6, 0, 100, "helps"),
        (4, 0, 30, "could be chance"),  # 2σ
        (14, 5, 15, "could be chance"),  # 2.06σ
        (3, 0, 57, "could be chance"),  # a lead of a twentieth
        (3, 0, 58, "does not help"),
        (4, 4, 22, "does not help"),
        (4, 4, 21, "too few"),
        (1, 9, 25, "does not help"),
    ],
)
def test_the_graph_helps_from_a_lead_that_chance_seldom_gives(write, wins, losses, ties, expected):
    assert verdict(write, wins, losses, ties) == expected


def graph_alone(graph, labels):
    fit = gcntrace.fit(graph, labels=labels, model="gcn", epochs=0)
    return {row.node: row.graph_alone for row in fit.labels}


def test_labels_spread_with_the_arrows_and_against_them():
    edges = [("a", "after a"), ("before a", "a"), ("b", "after b"), ("before b", "b"), ("x", "y")]
    found = graph_alone(gcntrace.Graph(edges=edges, directed=True), {"a": "A", "b": "B"})
    assert found["after a"] == found["before a"] == "A"
    assert found["after b"] == found["before b"] == "B"
    assert found["x"] is found["y"] is None


def test_a_tie_between_labels_gives_no_answer():
    graph = gcntrace.Graph(edges=[("a", "middle"), ("middle", "b")])
    assert graph_alone(graph, {"a": "A", "b": "B"})["middle"] is None


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("size", [40, 250])
def test_the_graph_alone_is_twenty_steps_of_pagerank(size, directed):
    A = random_adjacency(np.random.default_rng(0), size, directed=directed)
    A_tilde = np.maximum(A, A.T) + np.eye(size)
    A_hat = A_tilde / np.sqrt(np.outer(A_tilde.sum(1), A_tilde.sum(1)))
    P = P0 = np.vstack([np.eye(3), np.eye(3), np.zeros((size - 6, 3))])
    for _ in range(20):
        P = 0.9 * A_hat @ P + 0.1 * P0
    expected = ["abc"[row.argmax()] if row.any() else None for row in P]

    found = graph_alone(gcntrace.Graph(A, directed=directed), dict(enumerate("abcabc")))
    assert list(found.values()) == expected


@pytest.mark.parametrize(("correct", "total"), [(0, 5), (13, 14), (40, 50), (500, 500)])
def test_the_interval_is_wilsons(correct, total):
    expected = scipy.stats.binomtest(correct, total).proportion_ci(method="wilsoncc")
    assert Score(correct, total).interval() == pytest.approx(tuple(expected), abs=1e-4)


@pytest.mark.parametrize(("count", "words"), [(12, "12 labels are too few to tell"), (60, "95%")])
def test_the_held_out_score_comes_with_an_interval(count, words):
    graph, truth = communities(0)
    assert words in str(gcntrace.fit(graph, labels=some(truth, count), model="ridge", show="none"))


def imbalanced():
    random = np.random.default_rng(0)
    truth = (np.arange(600) % 10 == 0).astype(int)
    X = random.normal(size=(600, 2)) + 0.9 * truth[:, None]
    return gcntrace.Graph(np.zeros((600, 600)), X), truth


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"model": "ridge"}, {"model": "gcn"}, {"normalized": True, "k": 0}], ids=str
)
def test_balanced_finds_the_rare_class(options):
    graph, truth = imbalanced()
    plain, balanced = (
        gcntrace.fit(graph, labels=some(truth, 300), balanced=x, **options) for x in (False, True)
    )
    found = [(x.predicted[300:][truth[300:] == 1] == 1).mean() for x in (plain, balanced)]
    assert found[0] < 0.4 < 0.6 < found[1]
    assert "--balanced weighs" in " ".join(plain.notes)
    assert "--balanced weighs" not in " ".join(balanced.notes)
    by_class = [x.correct / x.total for x in balanced.trust.by_class(balanced.classes).values()]
    assert balanced.trust.accuracy(balanced.trust.model) == pytest.approx(np.mean(by_class))


def test_a_feature_that_gives_the_label_away_is_named():
    graph, truth = communities(0, 90)
    leak = 10 * truth + np.random.default_rng(0).random(90)

    def notes(extra, count):
        twin = gcntrace.Graph(graph.adjacency, np.c_[graph.features, extra])
        return " ".join(gcntrace.fit(twin, labels=some(truth, count), model="ridge").notes)

    assert "f4 alone gives the label away" in notes(leak, 30)
    assert "gives the label away" not in notes(leak, 4)  # so few could line up by chance
    assert "gives the label away" not in notes(leak % 10, 30)


def test_labels_that_are_a_quantity_are_warned_of_before_the_training():
    graph, heard = communities(0, 120)[0], []

    def fit(labels):
        heard.clear()
        listen = lambda task, *_: heard.append(task)  # noqa: E731
        return gcntrace.fit(graph, labels=labels, model="ridge", progress=listen)

    assert "look like a quantity" in " ".join(fit({i: 100 + i % 21 for i in range(110)}).notes)
    assert "look like a quantity" in heard[0]
    assert "quantity" not in " ".join(fit({i: i % 22 for i in range(88)}).notes)


def judged(truth, answers, *, tries=1, is_folded=True):
    """The later an answer, the higher its score. The graph alone says nothing."""
    truth, count = np.array(truth), len(truth)
    trials = {
        "model": Trial(np.array(answers), np.linspace(0.5, 1, count)[:, None], uses_graph=True),
        GRAPH_ALONE: Trial(np.full(count, -1), np.ones((count, 1)), uses_graph=True),
        COMMONEST: Trial(np.zeros(count, int), np.ones((count, 1)), uses_graph=False),
    }
    return Trust("model", trials, truth, "", tries > 1, tries, is_folded)


def with_mistakes(count, wrong, **options):
    truth = np.arange(count) % 2
    return judged(truth, truth ^ (np.arange(count) < wrong), **options)


def test_on_its_own_the_score_sends_twice_as_many_to_review_as_were_wrong():
    rule = statuses.earned_rule(with_mistakes(100, 15))
    assert (rule.by_graph, rule.agreed, rule.review) == (False, (70, 70), (15, 30))


def test_a_rule_is_plain_data():
    for rule in (statuses.earned_rule(with_mistakes(100, 15)), statuses.earned_rule(None)):
        assert json.loads(json.dumps(rule, allow_nan=False))[:2] == [rule.by_graph, rule.threshold]


@pytest.mark.parametrize("count", [8, 12, 30, 2000])
def test_every_held_out_label_right_earns_agreed(count):
    assert statuses.earned_rule(with_mistakes(count, 0, tries=5)).agreed


def test_the_best_of_several_models_must_do_better_than_one_alone():
    one, best = (with_mistakes(30, 7, tries=tries) for tries in (1, 5))
    assert (one.beats_chance, best.beats_chance) == (True, False)
    assert best.interval()[0] < one.interval()[0] < one.score("model").interval()[0]
    assert best.interval()[1] == one.interval()[1]
    alone = with_mistakes(30, 7, is_folded=False)
    assert alone.interval() == pytest.approx(alone.score("model").interval(), abs=1e-4)


@pytest.mark.parametrize(
    "answers",
    [[0] * 100, [1] * 2 + [0] * 98, [1] * 36 + [0] * 64],
    ids=["always no", "a lead of two", "better than chance but not than always no"],
)
def test_nothing_is_agreed_by_a_model_that_does_not_beat_the_commonest_class(answers):
    assert statuses.earned_rule(judged([1] * 16 + [0] * 84, answers)) == statuses.NOTHING_PASSES


def test_coin_flips_are_seldom_trusted():
    claims = []
    for seed in range(25):
        flips = np.random.default_rng([seed, 1]).integers(2, size=24)
        graph = gcntrace.Graph(communities(seed, 40)[0].adjacency)
        fit = gcntrace.fit(graph, labels=some(flips, 24), model="ridge", show="none")
        found = json.loads("".join(data.render_json(fit, fit.view)))["fit"]
        claims.append(["agreed" in fit.statuses, found["interval"][0] > 0.5, found["graph_helps"]])
    assert (np.array(claims, bool).sum(0) <= 1).all()


@pytest.mark.parametrize(
    "options", [{"model": "ridge"}, {"layers": "linear:16,relu,linear"}], ids=str
)
def test_a_better_use_of_the_features_is_not_credited_to_the_graph(options):
    graph, _ = communities(0, 150, alike=0)
    x = graph.features[:, 3]
    labels = some(abs(x) > 0.67, 100)  # no straight line parts these
    fit = gcntrace.fit(gcntrace.Graph(graph.adjacency, x), labels=labels, **options)
    assert fit.trust.lead(fit.trust.model, COMMONEST).deviations > 2
    assert not fit.trust.graph_helps


def test_an_untested_fit_ends_in_each_guess_and_its_y(cli):
    y = gcntrace.fit().trace["y"].values[0]
    ending = f"x2 0 {y[1]:.4f} x1=1, x3=1, x4=0, x5=0 x6 1 {y[5]:.4f} x3=1, x5=0"
    text = cli.prose("fit --labels")
    assert text.endswith(f"otherwise 0. node label y labelled neighbours {ending}")
    assert "review" not in text
