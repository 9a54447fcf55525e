"""Opening weights, wherever they are kept, without asking which layers they are for."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array
from gcntrace.data import arrays, binary, brackets, libraries
from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError
from gcntrace.models import saved
from gcntrace.models.model import Model
from gcntrace.weights import checkpoints

PICKLES = (".pt", ".pth", ".pkl", ".pickle", ".ckpt", ".bin")
_EXPORT = 'np.savez("weights.npz", **{k: v.cpu().numpy() for k, v in model.state_dict().items()})'
_LETTERS = "W|V|b|a_dst|a_src|gamma|beta|mu|v"
OWN_KEY = re.compile(rf"({_LETTERS})(\d{{1,6}}(_\d+)?)?")
_THEIR_KEY = re.compile(r".+\.(weight|bias|att_src|att_dst|eps|running_mean|running_var)")


class Contents(NamedTuple):
    name: str
    arrays: dict[str, Array]
    are_named: bool = True  # else only their order tells, and they are called W0, b0, W1, …
    are_ordered: bool = True
    model: Model | None = None
    files: tuple[Path, ...] = ()


def read(given: Any, encoding: str | None = None) -> Contents:
    """From a file, CSV files, a state dict or a list of matrices."""
    if hasattr(given, "state_dict"):
        given = given.state_dict()
    if isinstance(given, Mapping):
        return _contents("the weights", checkpoints.state_dict(given))
    items = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not all(isinstance(item, str | os.PathLike) for item in items):
        are_rows = getattr(given, "ndim", 0) == 2 or all(map(_is_row, items))
        return _contents("the weights", [given] if are_rows else items)

    sources = [
        brackets.opened(x, "matrix of weights", encoding) for item in items for x in _parts(item)
    ]
    if len(sources) > 1 and any(x.suffix in PICKLES for x in sources):
        raise GcntraceError(
            f"give one PyTorch file with all the weights, or export them: {_EXPORT}"
        )
    name = ", ".join(dict.fromkeys(source.name for source in sources))
    if len(sources) == 1 and sources[0].suffix in (".npz", ".safetensors", ".json", *PICKLES):
        contents = _archive(sources[0])
    else:
        contents = _one_per_file(name, sources)
    return contents._replace(files=tuple(path for source in sources for path in source.files))


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple) and all(isinstance(x, Real) for x in item)


def _parts(item: Any) -> list[Any]:
    return [item] if os.path.exists(item) else brackets.split(str(item))


def _contents(name: str, given: Mapping[Any, Any] | list[Any]) -> Contents:
    if isinstance(given, list):
        given = {f"arr_{k}": x for k, x in enumerate(given)}
    found = {}
    for key, value in given.items():
        key = re.sub(r"^arr_(?=\d+$)", "W", str(key))  # np.savez without names
        found[key] = storage.dense(arrays.of_array(value, f"{name}: {key}").values)
    are_named = found.keys() == set(map(str, given))
    return Contents(name, checkpoints.with_shared_once(found), are_named)


def _archive(source: Source) -> Contents:
    found = _stored(source)
    if isinstance(found, list):
        return _contents(source.name, found)
    if saved.MARK in found:
        model, weights = saved.from_arrays(source.name, found)
        return Contents(source.name, weights, model=model)
    if "nodes" in found:  # a whole trace
        found = {key: x for key, x in found.items() if OWN_KEY.fullmatch(key) or key == "h"}
    found = checkpoints.state_dict(found)
    are_sorted = source.suffix == ".safetensors"
    return _contents(source.name, found)._replace(are_ordered=not are_sorted)


def _stored(source: Source) -> Mapping[str, Any] | list[Any]:
    if source.suffix == ".npz":
        return binary.read_npz(source)
    if source.suffix == ".safetensors":
        return binary.read_safetensors(source)
    if source.suffix in PICKLES:
        held = binary.read_torch(source, _EXPORT)
        if isinstance(held, Mapping):
            return held
        return list(held) if isinstance(held, list | tuple) else [held]
    with libraries.parsing(source, "a JSON object of matrices"):
        document = json.loads(source.text())
        if isinstance(document, list):
            return document if isinstance(document[0][0], list) else [document]
        return dict(document)


def _one_per_file(name: str, sources: list[Source]) -> Contents:
    """Files named like keys have those keys. Others count by the order in which they are given."""
    matrices = [brackets.numbers(x) if x.is_typed else arrays.read(x).values for x in sources]
    if matrices[0].ndim == 1 and sources[0].is_typed:  # after a matrix, it would be its bias
        matrices[0] = matrices[0][:, None]
    stems = [re.sub(r"^w(?=\d+$)", "W", source.path.stem) for source in sources]
    if _are_keys(stems):
        return _contents(name, dict(zip(stems, matrices, strict=True)))
    are_biases = [bool(re.fullmatch(r"b\d*|.*bias.*", stem.lower())) for stem in stems]
    has_one_each = 2 * sum(are_biases) == len(stems)
    found: dict[str, Array] = {}
    layers = biases = 0
    for source, matrix, is_bias in zip(sources, matrices, are_biases, strict=True):
        key = f"b{biases if has_one_each else layers - 1}" if is_bias else f"W{layers}"
        if key in found or key == "b-1":
            raise GcntraceError(f"{source.name}: put each bias right after its layer's weights.")
        found[key], layers, biases = matrix, layers + (not is_bias), biases + is_bias
    return _contents(name, found)._replace(are_named=False)


def _are_keys(stems: list[str]) -> bool:
    if len(set(stems)) < len(stems) or not all(
        OWN_KEY.fullmatch(x) or _THEIR_KEY.fullmatch(x) for x in stems
    ):
        return False
    bare = {x for x in stems if OWN_KEY.fullmatch(x) and not x[-1].isdecimal()}
    # Without a number, only W beside another of one layer's matrices is more than a file's name.
    return not bare or (bare == set(stems) and bare > {"W"} and bare != {"W", "b"})


def require_finite(contents: Contents) -> None:
    for key, x in contents.arrays.items():
        if not (x.size and np.isfinite(x).all()):
            raise GcntraceError(f"{contents.name}: {key} is empty, or holds a NaN or an infinity.")
