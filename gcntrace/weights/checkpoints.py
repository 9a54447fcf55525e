"""Finding the state dict in what a training script saved."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from gcntrace.algebra.storage import Array

_HOLDS_MODEL = re.compile(r"((model|net)_?)?(state(_dict)?|weights|params)|model|net(work)?")
_HOLDS_TRAINING = re.compile(r"optim|^opt(_|$)|sched|scaler|config|args|param(eter)?s$|metric")
_WRAPPER = "module."  # of DataParallel


def state_dict(saved: Mapping[Any, Any]) -> dict[str, Any]:
    """Flat, without the state of training, and without the prefixes that wrappers add."""
    inner = {str(key): x for key, x in saved.items() if _is_nested(x)}
    models = [key for key in inner if _HOLDS_MODEL.fullmatch(key)]
    if len(models) == 1:
        model = inner[models[0]]
        return state_dict(model if isinstance(model, Mapping) else model.state_dict())
    if inner:
        saved = {key: x for key, x in saved.items() if not _is_of_training(str(key), x)}
    flat = {key.replace("_orig_mod.", ""): x for key, x in _flattened(saved)}  # torch.compile's
    while flat and all(key.startswith(_WRAPPER) for key in flat):
        flat = {key.removeprefix(_WRAPPER): x for key, x in flat.items()}
    return flat


def with_shared_once(arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Up to PyG 2.4, a GAT layer lists its one matrix as both lin_src and lin_dst."""
    names: dict[str, str] = {}
    for prefix in [key.removesuffix("att_src") for key in arrays if key.endswith("att_src")]:
        # safetensors keeps only one of two keys that share a tensor.
        keys = [key for x in ("src", "dst") if (key := f"{prefix}lin_{x}.weight") in arrays]
        if all(np.array_equal(arrays[key], arrays[keys[0]]) for key in keys):
            names |= dict.fromkeys(keys, f"{prefix}lin.weight")
    return {names.get(key, key): x for key, x in arrays.items()}


def _is_nested(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "state_dict")


def _is_of_training(key: str, value: Any) -> bool:
    is_single = isinstance(value, str | int | float | None) or getattr(value, "ndim", 1) == 0
    return is_single or bool(_HOLDS_TRAINING.search(key))


def _flattened(saved: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in saved.items():
        name = prefix + str(key).replace("/", ".").removesuffix(":0")  # Keras: conv/kernel:0
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{name}.")
        else:
            yield name, value
