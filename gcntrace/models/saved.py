"""The file that `fit --save` writes: an .npz of the weights, with the settings as JSON text."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from gcntrace.algebra.axes import Axis
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array
from gcntrace.classifiers.laplacian import LaplacianClassifier
from gcntrace.data.reading import SavedReading
from gcntrace.errors import GcntraceError, by, quoted
from gcntrace.layers import LAYERS
from gcntrace.layers.base import Layer
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.pagerank import PageRank
from gcntrace.models.model import Model
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import APPNP, FORMULA, LIST, PRESETS

VERSION = 3
MARK = "format_version"
# Formats 1 and 2 do not say how their data was read. These were the defaults.
_READING_BEFORE_3 = {"directed": False, "duplicates": "max", "predates_format_3": True}


def to_arrays(model: Model, weights: Mapping[str, Array]) -> dict[str, Array]:
    settings = {
        "kind": model.preset.name,
        "features": model.features,
        "classes": model.classes,
        **({"node_names": model.node_names} if model.node_names else {}),
        "scaling": model.scaling,
        "convention": model.convention,
        "layers": [{"name": layer.name, **asdict(layer)} for layer in model.layers],
        "reading": asdict(model.reading),
        "rule": model.rule and dict(zip(("by_graph", "threshold"), model.rule, strict=True)),
        **model.preset.settings(model),
    }
    return {MARK: np.array(VERSION), "model": np.array(json.dumps(settings)), **weights}


def from_arrays(name: str, arrays: Mapping[str, Array]) -> tuple[Model, dict[str, Array]]:
    with _damage(name):
        version = int(arrays[MARK].item())
    if version > VERSION:
        raise GcntraceError(
            f"{name} was saved by a newer gcntrace, in format {version}; this one reads up to "
            f"format {VERSION}. Upgrade gcntrace."
        )
    with _damage(name):
        if version < 1:
            raise ValueError(f"there is no format {version}")
        settings = json.loads(str(arrays["model"]))
        if version < 3:
            settings |= {"reading": _READING_BEFORE_3, "rule": None}
        if version == 2:
            settings["layers"] = list(map(_from_format_2, settings["layers"]))
        layers = _format_1(settings) if version == 1 else tuple(map(_layer, settings["layers"]))
        model = _model(settings, layers)
        return model, {key: _matrix(arrays[key], step) for key, step in model.parameters.items()}


@contextmanager
def _damage(name: str) -> Iterator[None]:
    try:
        yield
    except (AttributeError, GcntraceError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise GcntraceError(f"{name} is damaged ({cause}). Save the model again.") from error


def _layer(settings: Mapping[str, Any]) -> Layer:
    options = dict(settings)
    name = options.pop("name")
    if name not in LAYERS:
        raise ValueError(f"there is no layer {quoted(str(name))}")
    for option in fields(LAYERS[name]):
        kind = type(option.default)
        given = type(options.get(option.name, option.default))
        if given is not kind and (kind, given) != (float, int):
            raise ValueError(f"the {option.name} of {name} is no {kind.__name__}")
    return LAYERS[name](**options)


def _from_format_2(layer: Mapping[str, Any]) -> Mapping[str, Any]:
    if layer["name"] != "formula":
        return layer
    from gcntrace.formula.migration import from_format_2

    return from_format_2(layer)


def _format_1(settings: Mapping[str, Any]) -> tuple[Layer, ...]:
    """It had three kinds of model, and one set of options for them all."""
    kind, dims, bias, k = (settings[key] for key in ("kind", "dims", "bias", "k"))
    if kind == "laplacian":
        return (LaplacianClassifier(k, settings["normalized"], any(bias)),)
    if kind == "appnp":
        return APPNP.of(dims, PageRank(k))
    options = ModelOptions(activation=settings["activation"])
    layers = [Gcn(width, has_bias) for width, has_bias in zip(dims, bias, strict=True)]
    return options.activated(layers, ending=settings["last_activation"])


def _model(settings: Mapping[str, Any], layers: tuple[Layer, ...]) -> Model:
    features, classes = tuple(settings["features"]), tuple(settings["classes"])
    node_names = tuple(settings.get("node_names", ()))
    if not all(isinstance(name, str) for name in (*features, *classes, *node_names)):
        raise ValueError("its names are not text")
    if len(set(classes)) < 2:
        raise ValueError("it has fewer than two classes")
    nodes = settings.get("nodes", len(node_names))
    if type(nodes) is not int or nodes < 0:
        raise ValueError("its number of nodes is no whole number")
    model = Model(
        nodes=nodes,
        node_names=node_names,
        preset=(PRESETS | {LIST.name: LIST, FORMULA.name: FORMULA})[settings["kind"]],
        features=features,
        layers=layers,
        classes=classes,
        scaling=settings["scaling"],
        convention=settings["convention"],
        reading=SavedReading(**settings["reading"]),
        rule=(bool(rule["by_graph"]), float(rule["threshold"]))
        if (rule := settings["rule"])
        else None,
    )
    y = model.formula(Axis("node", model.nodes))[-1]
    if y.rows.is_nodes and y.columns.size != len(classes):
        raise ValueError("its last layer does not have a column for each class")
    return model


def _matrix(array: Array, step: Step) -> Array:
    matrix = array.astype(float)
    if matrix.shape != step.shape or not np.isfinite(matrix).all():
        raise ValueError(f"{step.key} is not a finite {by(step.shape)} matrix")
    return matrix
