"""Saved models of format 2, one of each preset and layer, keep giving their answers.

GCNTRACE_UPDATE=1 adds the file of a new case. It never rewrites one: users hold files like these.
"""

import json

import pytest
from helpers import ROOT, UPDATE, every_ridge_part
from numpy.testing import assert_allclose

import gcntrace
from gcntrace.layers import LAYERS
from gcntrace.models.presets import MODELS

FOLDER = ROOT / "tests" / "golden" / "models-v2"
GRAPH, ANSWERS = FOLDER / "graph.csv", FOLDER / "answers.json"
LABELS = {"a": "x", "c": "x", "f": "y", "g": "y", "k": "z", "l": "z"}

CASES = {
    "preset-laplacian": {"model": "laplacian", "k": 2},
    "preset-laplacian-normalized": {"model": "laplacian", "k": 2, "normalized": True},
    "preset-gcn": {"model": "gcn", "dims": "4,3", "convention": "dgl"},
    "preset-appnp": {"model": "appnp", "dims": "4,3"},
    "preset-ridge": {"model": "ridge"},
    "preset-formula": {"formula": "P = D^-1 A; softmax(P relu(P X W0 + b0) W1)"},
    "gcn": {"layers": "gcn:4,batchnorm,relu,gcn:4,residual,log-softmax,linear"},
    "sage": {"layers": "sage:4:aggr=max,elu,sage:aggr=sum:normalize=yes"},
    "gat": {"layers": "gat:2:heads=2,leaky-relu,gat:heads=2:concat=no:slope=0.1"},
    "gin": {"layers": "gin:eps=0.5,linear:4,tanh,linear"},
    "cheb": {"layers": "cheb:4:k=3,sigmoid,cheb"},
    "sgc": {"layers": "sgc:4:k=2,none,linear,pagerank,softmax"},
}


def add(name):
    path, options = FOLDER / f"{name}.npz", CASES[name]
    with every_ridge_part():
        epochs = None if options.get("model") == "ridge" else 5
        fit = gcntrace.fit(GRAPH, labels=LABELS, epochs=epochs, save=path, **options)
    answers = json.loads(ANSWERS.read_text()) if ANSWERS.exists() else {}
    answers[name] = fit.probabilities[:, 0].round(12).tolist()
    lines = (f"{json.dumps(key)}: {json.dumps(x)}" for key, x in answers.items())
    ANSWERS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def opened(name):
    return gcntrace.fit(GRAPH, weights=FOLDER / f"{name}.npz", epochs=0)


@pytest.mark.parametrize("name", CASES)
def test_it_gives_the_answers_that_it_gave_when_it_was_saved(name):
    if UPDATE and not (FOLDER / f"{name}.npz").exists():
        add(name)
    fit = opened(name)
    assert fit.classes == ["x", "y", "z"]
    assert_allclose(fit.probabilities[:, 0], json.loads(ANSWERS.read_text())[name], atol=1e-9)


def test_every_preset_and_layer_has_a_file():
    models = [opened(name).trace.model for name in CASES]
    assert {model.preset.name for model in models} == {*MODELS, "layers", "formula"}
    assert {layer.name for model in models for layer in model.layers} == set(LAYERS)
