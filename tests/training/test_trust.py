"""The baselines that a model is judged against, and when a lead over them counts."""

import numpy as np
import pytest
from helpers import random_adjacency

import gcntrace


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
    if "The graph may help" in notes:
        return "could be chance"
    if "The graph does not help" in notes:
        return "does not help"
    return "helps"


@pytest.mark.parametrize(
    ("wins", "losses", "ties", "expected"),
    [
        (4, 0, 5, "helps"),  # σ = √(wins + losses), so these three are 2σ exactly
        (12, 4, 5, "helps"),
        (4, 0, 100, "helps"),
        (3, 0, 5, "could be chance"),  # 1.7σ
        (11, 4, 5, "could be chance"),  # 1.8σ
        (3, 0, 57, "could be chance"),  # a lead of a twentieth
        (3, 0, 58, "does not help"),
        (4, 4, 5, "does not help"),
        (1, 9, 5, "does not help"),
    ],
)
def test_the_graph_helps_from_two_sigma_in_a_sign_test(write, wins, losses, ties, expected):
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
