"""The file that `fit --save` writes: an .npz of the weights, with the settings as JSON text."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError
from gcntrace.models.model import Model

VERSION = 1
MARK = "format_version"


def to_arrays(model: Model, weights: Mapping[str, Array]) -> dict[str, Array]:
    return {MARK: np.array(VERSION), "model": np.array(json.dumps(asdict(model))), **weights}


def from_arrays(name: str, arrays: Mapping[str, Array]) -> tuple[Model, dict[str, Array]]:
    try:
        version = int(arrays[MARK].item())
        if version > VERSION:
            raise _Newer
        settings = json.loads(str(arrays["model"]))
        settings |= {key: tuple(x) for key, x in settings.items() if isinstance(x, list)}
        model = Model(**settings)
        _check(model, version)
        weights = {key: arrays[key].astype(float) for key in model.weights()}
        for key, step in model.weights().items():
            if weights[key].shape != step.shape or not np.isfinite(weights[key]).all():
                raise ValueError(f"{key} is not a finite {step.shape[0]}×{step.shape[1]} matrix")
    except _Newer:
        raise GcntraceError(
            f"{name} was saved by a newer gcntrace, in format {version}; this one reads up to "
            f"format {VERSION}. Upgrade gcntrace."
        ) from None
    except (AttributeError, GcntraceError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise GcntraceError(f"{name} is damaged ({cause}). Save the model again.") from error
    return model, weights


class _Newer(Exception):
    pass


def _check(model: Model, version: int) -> None:
    if version < 1:
        raise ValueError(f"there is no format {version}")
    if not all(isinstance(name, str) for name in (*model.features, *model.classes)):
        raise ValueError("its names are not text")
    if len(set(model.classes)) < 2:
        raise ValueError("it has fewer than two classes")
    if model.kind == "gcn" and len(model.bias) != len(model.dims):
        raise ValueError("its layers do not add up")
