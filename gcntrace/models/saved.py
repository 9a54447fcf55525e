"""The file that `fit --save` writes: an .npz of the weights, with the settings as JSON text."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array
from gcntrace.data.reading import SavedReading
from gcntrace.errors import GcntraceError, by, quoted
from gcntrace.layers import LAYERS
from gcntrace.layers.base import Layer
from gcntrace.models.model import Model
from gcntrace.models.prediction import require_scores
from gcntrace.models.presets import preset_named

VERSION = 3
MARK = "format_version"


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
        for migrate in (_from_format_1, _from_format_2)[version - 1 :]:
            settings |= migrate(settings)
        model = _model(settings | _join_appnp(settings))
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


def _model(settings: Mapping[str, Any]) -> Model:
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
        preset=preset_named(settings["kind"]),
        features=features,
        layers=tuple(map(_layer, settings["layers"])),
        classes=classes,
        scaling=settings["scaling"],
        convention=settings["convention"],
        reading=SavedReading(**settings["reading"]),
        rule=(bool(rule["by_graph"]), float(rule["threshold"]))
        if (rule := settings["rule"])
        else None,
    )
    require_scores(model.formula_without_graph()[-1], len(classes))
    return model


def _matrix(array: Array, step: Step) -> Array:
    matrix = array.astype(float)
    if matrix.shape != step.shape or not np.isfinite(matrix).all():
        raise ValueError(f"{step.key} is not a finite {by(step.shape)} matrix")
    return matrix


def _from_format_1(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the layers of format 2. Format 1 had one set of options for three kinds of model."""
    kind, dims, bias, k = (settings[key] for key in ("kind", "dims", "bias", "k"))
    layers: list[dict[str, Any]] = []
    if kind == "laplacian":
        layers = [{"name": kind, "k": k, "normalized": settings["normalized"], "bias": any(bias)}]
    elif kind == "appnp":
        first, last = ({"name": "linear", "width": width} for width in dims)
        layers = [first, {"name": "relu"}, last, {"name": "pagerank", "k": k}]
    else:
        for width, has_bias in zip(dims, bias, strict=True):
            layers.append({"name": "gcn", "width": width, "bias": has_bias})
            layers.append({"name": settings["activation"]})
        layers[-1] = {"name": settings["last_activation"]}
    return {"layers": layers}


def _from_format_2(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return what format 3 adds or changes. Format 2 read its data by the defaults of its time."""
    layers = settings["layers"]
    if any(layer["name"] == "formula" for layer in layers):
        from gcntrace.formula.migration import from_format_2

        layers = [from_format_2(x) if x["name"] == "formula" else x for x in layers]
    reading = {"directed": False, "duplicates": "max", "predates_format_3": True}
    return {"layers": layers, "reading": reading, "rule": None}


def _join_appnp(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return APPNP as its one layer, where a file lists it as linear, relu, linear and pagerank."""
    if settings["kind"] != "appnp" or len(settings["layers"]) == 1:
        return {}
    first, _, _, pagerank = settings["layers"]
    return {"layers": [pagerank | {"name": "appnp", "hidden": first["width"]}]}
