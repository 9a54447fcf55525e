"""Opening weights, wherever they are kept, without asking which layers they are for."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array
from gcntrace.data import arrays, binary, brackets, libraries
from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError
from gcntrace.models import saved
from gcntrace.models.model import Model
from gcntrace.weights.keys import is_own_key
from gcntrace.weights.libraries import LIBRARY_KEY, with_shared_once

PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin")
_EXPORT = 'np.savez("weights.npz", **{k: v.cpu().numpy() for k, v in model.state_dict().items()})'
_HOLDS_MODEL = re.compile(r"((model|net)_?)?(state(_dict)?|weights|params)|model|net(work)?")
_HOLDS_TRAINING = re.compile(r"optim|^opt(_|$)|sched|scaler|config|args|param(eter)?s$|metric")
_WRAPPER = "module."  # of DataParallel


@dataclass(frozen=True)
class Contents:
    """Named arrays, as they were stored. They can be given as `weights` again."""

    name: str
    arrays: dict[str, Array]
    are_named: bool = True  # else only their order tells, and they are called W0, b0, W1, …
    are_ordered: bool = True
    model: Model | None = None
    files: tuple[Path, ...] = ()
    steps: Mapping[str, Array] = field(default_factory=dict)  # the rest of a saved trace


def read(given: Any, encoding: str | None = None) -> Contents:
    """Return the arrays of a file, CSV files, a state dict or a list of matrices."""
    if isinstance(given, Contents):
        return given
    if hasattr(given, "state_dict"):
        given = given.state_dict()
    if isinstance(given, Mapping):
        return _to_contents("the set of weights", _find_state_dict(given))
    items = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not (items and all(isinstance(item, str | os.PathLike) for item in items)):
        are_rows = getattr(given, "ndim", 0) == 2 or all(map(_is_row, items))
        return _to_contents("the set of weights", [given] if are_rows else items)

    sources = [
        brackets.opened(x, "matrix of weights", encoding)
        for item in items
        for x in _split_paths(item)
    ]
    if len(sources) > 1 and any(x.suffix in PICKLES for x in sources):
        raise GcntraceError(
            f"give one PyTorch file with all the weights, or export them: {_EXPORT}"
        )
    name = ", ".join(dict.fromkeys(source.name for source in sources))
    if len(sources) == 1 and sources[0].suffix in (".npz", ".safetensors", ".json", *PICKLES):
        contents = _read_archive(sources[0])
    else:
        contents = _read_one_per_file(name, sources)
    return replace(contents, files=tuple(path for source in sources for path in source.files))


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple) and all(isinstance(x, Real) for x in item)


def _split_paths(item: Any) -> list[Any]:
    return [item] if os.path.exists(item) else brackets.split(str(item))


def _to_contents(name: str, given: Mapping[Any, Any] | list[Any]) -> Contents:
    if isinstance(given, list):
        given = {f"arr_{k}": x for k, x in enumerate(given)}
    found = {}
    for key, value in given.items():
        key = re.sub(r"^arr_(?=\d+$)", "W", str(key))  # np.savez without names
        found[key] = storage.dense(arrays.of_array(value, f"{name}: {key}").values)
    are_named = found.keys() == set(map(str, given))
    return Contents(name, with_shared_once(found), are_named)


def _read_archive(source: Source) -> Contents:
    found = _read_stored(source)
    if isinstance(found, list):
        return _to_contents(source.name, found)
    if saved.MARK in found:
        model, weights = saved.from_arrays(source.name, found)
        return Contents(source.name, weights, model=model)
    steps = {}
    if "nodes" in found:  # a whole trace, in which a new layer's weights may have any letter
        steps = {key: x for key, x in found.items() if not (is_own_key(key) or key == "h")}
        found = {key: x for key, x in found.items() if key not in steps}
    contents = _to_contents(source.name, _find_state_dict(found))
    return replace(contents, are_ordered=source.suffix != ".safetensors", steps=steps)


def _read_stored(source: Source) -> Mapping[str, Any] | list[Any]:
    if source.suffix == ".npz":
        return binary.read_npz(source)
    if source.suffix == ".safetensors":
        return binary.read_safetensors(source)
    if source.suffix in PICKLES:
        loaded = binary.read_torch(source, _EXPORT)
        if isinstance(loaded, Mapping):
            return loaded
        return list(loaded) if isinstance(loaded, list | tuple) else [loaded]
    with libraries.parsing(source, "a JSON object of matrices"):
        document = json.loads(source.text())
        if isinstance(document, list):
            return document if isinstance(document[0][0], list) else [document]
        return dict(document)


def _read_one_per_file(name: str, sources: list[Source]) -> Contents:
    """Return the matrices by their files' names if those are keys, and else by their order."""
    matrices = [brackets.numbers(x) if x.is_typed else arrays.read(x).values for x in sources]
    if matrices[0].ndim == 1 and sources[0].is_typed:  # after a matrix, it would be its bias
        matrices[0] = matrices[0][:, None]
    stems = [re.sub(r"^w(?=\d+$)", "W", source.path.stem) for source in sources]
    if _are_keys(stems):
        return _to_contents(name, dict(zip(stems, matrices, strict=True)))
    are_biases = [bool(re.fullmatch(r"b\d*|.*bias.*", stem.lower())) for stem in stems]
    has_one_each = 2 * sum(are_biases) == len(stems)
    found: dict[str, Array] = {}
    layers = biases = 0
    for source, matrix, is_bias in zip(sources, matrices, are_biases, strict=True):
        key = f"b{biases if has_one_each else layers - 1}" if is_bias else f"W{layers}"
        if key in found or key == "b-1":
            raise GcntraceError(f"{source.name}: put each bias right after its layer's weights.")
        found[key], layers, biases = matrix, layers + (not is_bias), biases + is_bias
    return replace(_to_contents(name, found), are_named=False)


def _are_keys(stems: list[str]) -> bool:
    if len(set(stems)) < len(stems) or not all(
        is_own_key(x) or LIBRARY_KEY.fullmatch(x) for x in stems
    ):
        return False
    bare = {x for x in stems if is_own_key(x) and not x[-1].isdecimal()}
    # Without a number, only W beside another of one layer's matrices is more than a file's name.
    return not bare or (bare == set(stems) and bare > {"W"} and bare != {"W", "b"})


def _find_state_dict(checkpoint: Mapping[Any, Any]) -> dict[str, Any]:
    """Return a checkpoint's weights, flat, without the state of training or wrappers' prefixes."""
    inner = {str(key): x for key, x in checkpoint.items() if _is_nested(x)}
    models = [key for key in inner if _HOLDS_MODEL.fullmatch(key)]
    if len(models) == 1:
        model = inner[models[0]]
        return _find_state_dict(model if isinstance(model, Mapping) else model.state_dict())
    if inner:
        checkpoint = {key: x for key, x in checkpoint.items() if not _is_of_training(str(key), x)}
    flat = {key.replace("_orig_mod.", ""): x for key, x in _flatten(checkpoint)}  # torch.compile's
    while flat and all(key.startswith(_WRAPPER) for key in flat):
        flat = {key.removeprefix(_WRAPPER): x for key, x in flat.items()}
    return flat


def _is_nested(value: Any) -> bool:
    return isinstance(value, Mapping) or hasattr(value, "state_dict")


def _is_of_training(key: str, value: Any) -> bool:
    is_single = isinstance(value, str | int | float | None) or getattr(value, "ndim", 1) == 0
    return is_single or bool(_HOLDS_TRAINING.search(key))


def _flatten(checkpoint: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in checkpoint.items():
        name = prefix + str(key).replace("/", ".").removesuffix(":0")  # Keras: conv/kernel:0
        if isinstance(value, Mapping):
            yield from _flatten(value, f"{name}.")
        else:
            yield name, value
