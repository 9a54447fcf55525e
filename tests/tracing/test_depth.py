import json
from pathlib import Path

import numpy as np
import pytest
from helpers import SAMPLES, benchmark, random_graph

import gcntrace


@pytest.mark.parametrize("size", [9, 250])
def test_the_table_holds_each_layers_figures(cli, size):
    trace = gcntrace.forward(random_graph(0, size, directed=True), dims=5, repeat=4, init="glorot")
    trace.save("out.json")
    table = json.loads(Path("out.json").read_text())["depth"]
    assert list(table) == ["H0", "H1", "H2", "H3", "H4"]
    for key, row in table.items():
        H = trace[key].values
        unit = np.array([x / np.linalg.norm(x) for x in H if x.any()])
        apart = np.sqrt(((unit - unit.mean(0)) ** 2).sum(1).mean())
        expected = {"apart": apart, "dead_columns": (~H.any(0)).sum(), "largest": np.abs(H).max()}
        assert row == pytest.approx(expected, abs=1e-7)


def test_it_ends_a_trace_of_four_layers_or_more(cli):
    assert "Layer by layer" not in cli("forward --repeat 3")
    text = cli("forward --init identity --repeat 4")
    assert text.index("Shapes") < text.index("Layer by layer")
    assert "depth" not in cli.json("forward --repeat 3")


@pytest.mark.parametrize("features", [None, np.arange(34.0)[:, None] - 16])
def test_repeated_averaging_brings_the_rows_together(features):
    graph = gcntrace.Graph(gcntrace.load(SAMPLES / "karate.csv").adjacency, features)
    options = {"init": "identity", "activation": "none", "convention": "pygcn"}
    summaries = gcntrace.forward(graph, repeat=100, **options).remarks.summaries
    first, *_, last = (x.apart for x in summaries.values())
    assert first > 0.9
    assert last < 0.01


def test_a_deep_gcn_over_smooths_cora():
    trace = gcntrace.forward(benchmark("cora")[0], dims=16, repeat=32, init="glorot", show="none")
    assert "H⁽³²⁾" in str(trace)
    summaries = trace.remarks.summaries
    assert summaries[trace.step("H32")].apart < summaries[trace.step("H1")].apart / 4


def test_another_seed_is_suggested_only_where_it_could_help():
    def is_told(**options):
        trace = gcntrace.forward(dims=1, **options)
        return not trace["H1"].values.any(), "another --seed" in " ".join(trace.notes)

    assert {is_told(init="glorot", seed=seed) for seed in range(8)} == {
        (True, True),
        (False, False),
    }
    assert is_told(init=-1) == (True, False)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--init identity --repeat 4", "over-smoothing"),
        ("--formula relu(D^-1@(A+I)@H) --repeat 30", "over-smoothing"),
        ("--layers linear:3 --repeat 4", "Equal weights made the rows parallel"),
        ("--layers sage:3 --repeat 4", "Equal weights made the rows parallel"),
        ("--layers linear:3,sigmoid --repeat 6 --init glorot", "even without the edges"),
        ("--layers sage:3,sigmoid --repeat 6 --init glorot", "even without the edges"),
        ("--layers linear --repeat 4 --init identity", "A dead column is 0 for every node."),
    ],
)
def test_it_is_over_smoothing_only_if_the_edges_did_it(cli, options, words):
    text = cli.prose(f"forward {options} --show none")
    assert words in text
    assert ("over-smoothing" in text) == (words == "over-smoothing")


def test_a_layer_of_zeros_has_no_negative_magnitude(cli):
    printed = cli("forward --layers gcn:2,relu --repeat 5 --init glorot --show none").split()
    assert "magnitude" in printed
    assert "-0" not in printed
