"""Saved models of each format from 2 on, one of each preset and layer, keep their answers.

GCNTRACE_UPDATE=1 adds the file of a new case, in today's format. It never rewrites one: users hold
files like these.
"""

import json

import numpy as np
import pytest
from helpers import ROOT, UPDATE, every_ridge_part
from numpy.testing import assert_allclose

import gcntrace
from gcntrace.layers import LAYERS
from gcntrace.models.presets import MODELS
from gcntrace.models.saved import VERSION

GOLDEN = ROOT / "tests" / "golden"
GRAPH, NEWEST = GOLDEN / "models-v2" / "graph.csv", GOLDEN / f"models-v{VERSION}"
STORED = sorted(GOLDEN.glob("models-v*/*.npz"))
LABELS = {"a": "x", "c": "x", "f": "y", "g": "y", "k": "z", "l": "z"}

CASES = {
    "preset-laplacian": {"model": "laplacian", "k": 2},
    "preset-laplacian-normalized": {"model": "laplacian", "k": 2, "normalized": True},
    "preset-gcn": {"model": "gcn", "dims": "4,3", "convention": "dgl"},
    "preset-appnp": {"model": "appnp", "dims": "4,3"},
    "preset-ridge": {"model": "ridge", "directed": True},
    "preset-formula": {"formula": "P = D^-1 A; softmax(P relu(P X W0 + b0) W1)"},
    "gcn": {"layers": "gcn:4,batchnorm,relu,gcn:4,residual,log-softmax,linear"},
    "sage": {"layers": "sage:4:aggr=max,elu,sage:aggr=sum:normalize=yes"},
    "gat": {"layers": "gat:2:heads=2,leaky-relu,gat:heads=2:concat=no:slope=0.1"},
    "gin": {"layers": "gin:eps=0.5,linear:4,tanh,linear"},
    "cheb": {"layers": "cheb:4:k=3,sigmoid,cheb"},
    "sgc": {"layers": "sgc:4:k=2,none,linear,pagerank,softmax"},
}


def add(name):
    options, record = CASES[name], NEWEST / "answers.json"
    NEWEST.mkdir(exist_ok=True)
    with every_ridge_part():
        epochs = None if options.get("model") == "ridge" else 5
        fit = gcntrace.fit(GRAPH, labels=LABELS, epochs=epochs, **options)
    fit.save_model(NEWEST / f"{name}.npz")
    answers = json.loads(record.read_text()) if record.exists() else {}
    answers[name] = fit.probabilities[:, 0].round(12).tolist()
    lines = (f"{json.dumps(key)}: {json.dumps(x)}" for key, x in answers.items())
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def opened(path):
    return gcntrace.fit(GRAPH, weights=path, epochs=0)


@pytest.mark.parametrize("name", CASES)
def test_each_case_is_stored_in_todays_format(name):
    if UPDATE and not (NEWEST / f"{name}.npz").exists():
        add(name)
    assert np.load(NEWEST / f"{name}.npz")["format_version"] == VERSION


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_it_gives_the_answers_that_it_gave_when_it_was_saved(path):
    fit, answers = opened(path), json.loads(path.with_name("answers.json").read_text())
    assert fit.classes == ["x", "y", "z"]
    assert_allclose(fit.probabilities[:, 0], answers[path.stem], atol=1e-9)


def test_every_preset_and_layer_has_a_case():
    models = [opened(NEWEST / f"{name}.npz").trace.model for name in CASES]
    assert {model.preset.name for model in models} == {*MODELS, "layers", "formula"}
    assert {layer.name for model in models for layer in model.layers} == set(LAYERS)
