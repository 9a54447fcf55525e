"""On a large graph, suspects are first tried on a small part of it. That must clear no culprit."""

import numpy as np
import pytest
from helpers import random_weights

import gcntrace
from gcntrace.checking import search

SIZE, WEIGHTS = 1500, random_weights(0, 3, 3, 2)


@pytest.fixture(params=[False, True], ids=["undirected", "directed"])
def graph(request, monkeypatch):
    monkeypatch.setattr(search, "FEWEST_NODES", 1000)
    random = np.random.default_rng(0)
    edges = np.c_[random.integers(SIZE, size=(SIZE, 2)), random.integers(1, 4, SIZE)]
    features = random.normal(size=(SIZE, 3))
    return gcntrace.Graph(edges=edges, features=features, nodes=range(SIZE), directed=request.param)


@pytest.mark.slow
@pytest.mark.parametrize("convention", ["pygcn", "dgl"])
def test_the_causes_are_those_of_the_whole_graph(graph, convention, monkeypatch):
    bare = {key: x for key, x in WEIGHTS.items() if key[0] == "W"}
    theirs = gcntrace.forward(graph, weights=bare, convention=convention)["Z2"].values
    sizes, matches = [], search.Search._endings_that_match

    def counted(self, suspect):
        sizes.append(len(self._graph.nodes))
        return matches(self, suspect)

    monkeypatch.setattr(search.Search, "_endings_that_match", counted)
    causes = gcntrace.check(graph, weights=WEIGHTS, against=theirs).causes
    assert [f"convention-{convention}", "no-bias"] in causes
    assert sizes.count(SIZE) < len(sizes) / 3

    monkeypatch.setattr(search, "FEWEST_NODES", SIZE + 1)
    assert gcntrace.check(graph, weights=WEIGHTS, against=theirs).causes == causes
