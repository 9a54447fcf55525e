import json
import os
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import gcntrace
from gcntrace.data import exercise


@pytest.mark.parametrize("seeds", [20, pytest.param(200, marks=pytest.mark.slow)])
def test_every_exercise_is_connected_and_whole_and_has_an_answer(write, seeds):
    distinct = set()
    for seed in range(seeds):
        files = exercise.files(seed)
        distinct.add(tuple(files.values()))
        for name, text in files.items():
            write(name, text)
        trace = gcntrace.forward("exercise.csv", weights="exercise.weights.json")
        A, X, W, Z, H = (trace[key].values for key in ("A", "H0", "W0", "Z1", "H1"))
        assert trace.graph.nodes[0] == "0"
        assert A.shape == (4, 4)
        assert connected_components(A)[0] == 1
        assert set(X.flat) <= {0, 1, 2, 3}
        assert set(W.flat) <= {-2, -1, 1, 2}
        assert W.tolist() == json.loads(files["exercise.weights.json"])["W0"]
        assert H.max() > 0.1
        assert Z.min() < -0.1
        assert np.array_equal(H, Z.clip(min=0))
    assert len(distinct) == seeds


def test_the_seed_picks_the_files(cli):
    cli("sample exercise --seed 7")
    written = {name: Path(name).read_text() for name in os.listdir()}
    assert written == exercise.files(7) != exercise.files(0)
    assert written["exercise.weights.json"] == '{"W0": [[2, -2], [-1, 2]]}\n'  # in every release
    H1 = cli.json("forward exercise.csv --weights exercise.weights.json --exact")["steps"][-1]
    assert H1["exact"][1] == ["-1 + 3/(2√2)", "2 - 1/√2"]  # by hand, from ÂX = 1/√2, 1 + 1/(2√2)


def test_one_file_in_the_way_stops_all_three(cli, write):
    write("exercise.weights.json", "mine")
    assert "will not overwrite exercise.weights.json" in cli.error("sample exercise --seed 1")
    assert os.listdir() == ["exercise.weights.json"]
    assert Path("exercise.weights.json").read_text() == "mine"


def test_a_seed_that_would_do_nothing_is_refused(cli):
    assert "Drop --seed" in cli.error("sample karate --seed 0")
    assert "sample exercise --seed 3" in cli.error("sample --seed 3")
    assert "--seed" in cli.error("sample exercise --seed -1")
    assert os.listdir() == []
