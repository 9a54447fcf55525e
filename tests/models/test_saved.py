import json
from pathlib import Path

import numpy as np
import pytest
from helpers import communities, some
from numpy.testing import assert_allclose, assert_array_equal

import gcntrace

VERSION_1 = Path(__file__).parent.parent / "golden"


@pytest.mark.parametrize(
    "options",
    [{"model": "laplacian"}, {"normalized": True}, {"model": "gcn"}, {"model": "appnp"}],
    ids=str,
)
def test_a_saved_model_applies_without_labels_and_finds_its_features_by_name(options):
    graph, truth = communities(0, 30)
    fit = gcntrace.fit(graph, labels=some(truth, 6), epochs=10, save="m.npz", **options)
    other = gcntrace.Graph(
        graph.adjacency,
        np.c_[truth, graph.features[:, ::-1]],
        feature_names=["new", "f3", "f2", "f1", "f0"],
    )
    again = gcntrace.fit(other, weights="m.npz", epochs=0)
    assert_allclose(again.probabilities, fit.probabilities, atol=1e-12)
    assert again.classes == fit.classes
    assert not any(row.given for row in again.labels)
    resumed = gcntrace.fit(graph, labels=some(truth, 6), weights="m.npz", epochs=5)
    assert np.mean(resumed.losses) < fit.losses[0]


def test_forward_uses_the_stored_scaling_and_activations():
    fit = gcntrace.fit(model="gcn", activation="tanh", epochs=10, save="m.npz")
    assert_array_equal(gcntrace.forward(fit.trace.graph, weights="m.npz")["H2"], fit.trace["H2"])
    one = gcntrace.Graph([[0]], fit.trace.graph.features[:1], feature_names="RGB")
    assert_array_equal(gcntrace.forward(one, weights="m.npz")["H0"], fit.trace["H0"].values[:1])


def test_a_fits_npz_serves_as_a_model_too():
    fit = gcntrace.fit()
    fit.save("all.npz")
    assert gcntrace.fit(weights="all.npz", epochs=0).labels == fit.labels


@pytest.mark.parametrize("kind", ["laplacian", "gcn", "appnp"])
def test_version_1_files_still_give_their_answers(kind):
    expected = json.loads((VERSION_1 / "models-v1.json").read_text())[kind]
    fit = gcntrace.fit(weights=VERSION_1 / f"{kind}-v1.npz", epochs=0)
    assert_allclose(fit.probabilities[:, 1], expected, atol=1e-9)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 4}, "newer gcntrace"),
        ({"format_version": "x"}, "damaged"),
        ({"model": "{"}, "damaged"),
        ({"model": '{"kind": "gcn", "features": 3}'}, "damaged"),
        ({"W1": np.zeros((2, 2))}, "damaged (W1 is not a finite 16×2"),
        ({"W1": None}, "damaged (it lacks 'W1')"),
    ],
)
def test_a_damaged_or_newer_file(cli, change, words):
    with np.load(VERSION_1 / "gcn-v1.npz") as file:
        np.savez("m.npz", **{key: x for key, x in (dict(file) | change).items() if x is not None})
    assert words in cli.error("fit --epochs 0 --weights m.npz")


def test_a_cut_file_and_missing_features(cli, write):
    assert "damaged" in cli.error(
        "fit --weights", write("m.npz", (VERSION_1 / "gcn-v1.npz").read_bytes()[:900])
    )
    assert "lacks: R, G, B" in cli.error("forward --weights", VERSION_1 / "gcn-v1.npz")


@pytest.mark.parametrize("kind", ["laplacian", "gcn", "appnp"])
def test_version_1_saved_again_lists_its_layers_and_keeps_its_weights(kind):
    gcntrace.fit(weights=VERSION_1 / f"{kind}-v1.npz", epochs=0, save="m.npz")
    old, new = (np.load(path) for path in (VERSION_1 / f"{kind}-v1.npz", "m.npz"))
    before, settings = (json.loads(str(file["model"])) for file in (old, new))
    names = "gcn relu gcn softmax" if kind == "gcn" else kind
    assert [x["name"] for x in settings.pop("layers")] == names.split()
    assert (settings.pop("reading")["duplicates"], new["format_version"]) == ("max", 3)
    assert settings.pop("rule") == {"by_graph": False, "threshold": 1}
    assert settings.keys() == {"kind", "features", "classes", "scaling", "convention", "dims"}
    assert settings.items() <= before.items()
    for key in set(old) - {"format_version", "model"}:
        assert_array_equal(new[key], old[key])


@pytest.mark.parametrize(
    "layers",
    [[], [{"name": "gru"}], [{"name": "gcn", "width": "2"}], [{"name": "gcn", "depth": 2}], 3],
    ids=str,
)
def test_damaged_layers(cli, layers):
    gcntrace.fit(model="gcn", epochs=0, save="m.npz")
    held = dict(np.load("m.npz"))
    held["model"] = json.dumps(json.loads(str(held["model"])) | {"layers": layers})
    np.savez("m.npz", **held)
    assert "damaged" in cli.error("fit --epochs 0 --weights m.npz")


def test_saving_prints_a_command_that_applies_the_model_to_the_same_reading(cli, write):
    write("g.csv", "u,v,day,amount\na,b,1,9\nb,c,2,1\nc,d,3,5\n")
    write("n.csv", "node,x,kind\na,1,p\nb,,\nc,3,\nd,5,q\n")
    line = "fit g.csv --features n.csv --columns u,v,amount --missing mean --labels kind"
    run = cli.run(line, "--model", "gcn", "--save", "m.npz", "--format", "json", "--show", "H2")
    again = cli.json(run.stderr.partition("To apply it: gcntrace ")[2], "--show", "H2")
    assert again["steps"] == json.loads(run.stdout)["steps"]
