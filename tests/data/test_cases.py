"""One small file for each awkward form, with its right result. They are outside data."""

import json

import numpy as np
import pytest
from helpers import outside


def entries():
    try:
        listed = json.loads(outside("cases", "expected.json").read_text(encoding="utf-8"))
    except pytest.skip.Exception as absent:
        return [pytest.param(None, marks=pytest.mark.skip(reason=absent.msg))]
    return [pytest.param(entry, id=" ".join(entry["args"])) for entry in listed]


@pytest.mark.parametrize("entry", entries())
def test_read_right_or_refused_by_name(cli, monkeypatch, entry):
    monkeypatch.chdir(outside("cases"))
    run = cli.run("forward --format json", *entry["args"], code=None)
    if run.exit_code == 2 and "or_refused_with" in entry:
        assert any(word in run.stderr for word in entry["or_refused_with"])
        return
    assert run.exit_code == 0, run.stderr
    found = cli.json("forward --undirected --duplicates max", *entry["args"])
    graph, steps = found["graph"], {step["key"]: step for step in found["steps"]}
    assert len(graph["nodes"]) == entry["nodes"]
    assert (graph["edges"], graph["self_loops"]) == (entry["edges"], entry["self_loops"])
    assert np.triu(steps["A"]["values"], 1).sum() == pytest.approx(entry["weight"])
    if entry["features"] is None:  # X = I, so the nodes name its columns
        assert graph["features"] == graph["nodes"]
    else:
        assert len(graph["features"]) == entry["features"]
    if "X" in entry:
        assert steps["H0"]["values"] == entry["X"]
