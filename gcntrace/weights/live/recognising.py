"""From the calls that a model made to a list of our layers, or a refusal that names the call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data.pyg import as_array
from gcntrace.errors import GcntraceError
from gcntrace.layers.activations import (
    ACTIVATIONS,
    EluLayer,
    LeakyReluLayer,
    ReluLayer,
    SigmoidLayer,
    TanhLayer,
)
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.batchnorm import BatchNorm
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.linear import Linear
from gcntrace.layers.pagerank import PageRank
from gcntrace.layers.residual import Residual
from gcntrace.models.model import blocks_of
from gcntrace.weights.keys import by_key, resize
from gcntrace.weights.libraries import Module
from gcntrace.weights.live import convolutions
from gcntrace.weights.live.convolutions import Loaded, unknown
from gcntrace.weights.live.recording import Call, Recording

_PRODUCTS = "matmul", "mm", "spmm", "sparse_mm", "dsmm"
_SUMS = "add", "iadd", "radd"
_MIXING = PageRank(k=1, alpha=0.0)  # Â H and nothing else


class Recognised(NamedTuple):
    features: Array
    layers: tuple[Layer, ...]
    arrays: dict[str, Array]
    blocks: list[list[Call]]  # the calls that make each numbered block


@dataclass
class _Part:
    """One of our layers, and the calls that it stands for."""

    loaded: Loaded
    calls: list[Call]
    entered: Call


def recognise(recording: Recording) -> Recognised:
    start, *calls = _main_path(recording)
    parts: list[_Part] = []
    entered = start
    for call in calls:
        if not changes_nothing(call):
            _extend(parts, call, entered)
            entered = call
    if not parts or start.result is None:
        raise GcntraceError("the model returns its features as they are, so it has no layers.")

    layers = tuple(part.loaded.layer for part in parts)
    arrays = by_key(layers, (part.loaded.matrices for part in parts))
    blocks = [[call for part in block for call in part.calls] for block in _blocks(parts)]
    return Recognised(start.result, layers, arrays, blocks)


def _main_path(recording: Recording) -> list[Call]:
    """Return the calls from the features to the output, always by the latest source."""
    if recording.last is None:
        raise unknown("where the output comes from", "It is not made from x, as with an embedding")
    place = {call: k for k, call in enumerate(recording.calls)}
    path = [recording.last]
    while path[-1].sources:
        path.append(max(path[-1].sources, key=place.__getitem__))
    if path[-1].module is not None:
        raise unknown(f"the input of {path[-1].where}", "It is not made from x")
    return path[::-1]


def _blocks(parts: list[_Part]) -> list[list[_Part]]:
    waiting = iter(parts)
    layers = [part.loaded.layer for part in parts]
    return [[next(waiting) for _ in block] for block in blocks_of(layers)]


def changes_nothing(call: Call) -> bool:
    """Return whether the call is one such as dropout in eval mode, a copy or a cast."""
    if len(call.sources) != 1 or call.module is not None or call.name in _LAYERS:
        return False
    before, after = call.sources[0].result, call.result
    if before is None or after is None or before.shape != after.shape:
        return False
    return call.name not in (*_PRODUCTS, *_SUMS) and np.allclose(before, after, rtol=2e-7, atol=0)


def _extend(parts: list[_Part], call: Call, entered: Call) -> None:
    if call.name in _SUMS and len(call.sources) == 1:
        _add_bias(parts, call)
        return
    loaded = _residual(parts, call, entered) if call.name in _SUMS else _layer(call)
    if parts and (joined := _as_gcn(parts[-1].loaded, loaded)):
        parts[-1] = _Part(joined, [*parts[-1].calls, call], parts[-1].entered)
    else:
        parts.append(_Part(loaded, [call], entered))


def _layer(call: Call) -> Loaded:
    if call.module is not None:
        return convolutions.as_layer(call.module, call.where)
    if "dropout" in call.name:
        raise unknown(call.where, "It stays on in eval mode: pass it training=self.training")
    is_known = len(call.sources) == 1 and call.result is not None
    if is_known and call.name in _PRODUCTS and len(call.arguments) > 1:
        return _product(call)
    if is_known and call.name in _LAYERS and call.argument(0, "input") is call.sources[0]:
        return _LAYERS[call.name](call)
    raise unknown(call.where)


def _product(call: Call) -> Loaded:
    """Recognise H W, or a matrix of the graph times H, as layers written by hand have them."""
    left, right = call.arguments[:2]
    if isinstance(left, Call):
        return _load(Linear(), as_array(right), None)
    if left.shape[0] != left.shape[1]:
        raise unknown(call.where)
    return Loaded(_MIXING)


def _load(layer: Layer, W: Array, b: Array | None) -> Loaded:
    matrices = {"W": W} if b is None else {"W": W, "b": b.reshape(1, -1)}
    return Loaded(resize(layer, matrices), matrices)


def _as_gcn(first: Loaded, second: Loaded) -> Loaded | None:
    """Recognise mixing and a linear layer in either order, if no bias comes between them."""
    if first.layer == _MIXING and isinstance(second.layer, Linear):
        linear = second
    elif second.layer == _MIXING and isinstance(first.layer, Linear) and not first.layer.bias:
        linear = first
    else:
        return None
    return _load(Gcn(), linear.matrices["W"], linear.matrices.get("b"))


def _add_bias(parts: list[_Part], call: Call) -> None:
    added = [x for x in call.arguments if not isinstance(x, Call)]
    layer = parts[-1].loaded.layer if parts else None
    is_row = len(added) == 1 and hasattr(added[0], "numel")
    if not (is_row and isinstance(layer, Weighted) and added[0].numel() == layer.columns):
        raise unknown(call.where, "What it adds is neither a layer's bias nor a layer's input")
    matrices = dict(parts[-1].loaded.matrices)
    matrices["b"] = matrices.get("b", 0) + as_array(added[0]).reshape(1, -1)
    parts[-1].loaded = Loaded(replace(layer, bias=True), matrices)
    parts[-1].calls.append(call)


def _residual(parts: list[_Part], call: Call, latest: Call) -> Loaded:
    others = [x for x in map(_origin, call.sources) if x is not latest]
    for span, block in enumerate(reversed(_blocks(parts)), 1):
        if others == [block[0].entered]:
            return Loaded(Residual(span))
    raise unknown(call.where, "It adds two branches, and neither is the input of a layer")


def _origin(call: Call) -> Call:
    while changes_nothing(call):
        call = call.sources[0]
    return call


def _linear(call: Call) -> Loaded:
    W, b = call.argument(1, "weight"), call.argument(2, "bias")
    return _load(Linear(), as_array(W).T, None if b is None else as_array(b))


def _batch_norm(call: Call) -> Loaded:
    names = "running_mean", "running_var", "weight", "bias"
    given = {name: call.argument(place, name) for place, name in enumerate(names, 1)}
    group = {name: as_array(x) for name, x in given.items() if x is not None}
    found = Module("", group).read_as(BatchNorm(float(call.argument(7, "eps", 1e-5))))
    if found is None:
        raise unknown(call.where, "It keeps no running mean and variance")
    return Loaded(found.layer, found.matrices)


def _softmax(name: str, call: Call) -> Loaded:
    if call.argument(1, "dim") in (0, -2):
        raise unknown(f"{call.where} over the nodes", "A node's classes lie along dim=1")
    return Loaded(ACTIVATIONS[name]())


def _prelu(call: Call) -> Loaded:
    slopes = as_array(call.argument(1, "weight"))
    if slopes.size > 1:
        raise unknown(f"{call.where} with a slope for each column")
    return Loaded(LeakyReluLayer(slopes.item()))


_LAYERS: dict[str, Callable[[Call], Loaded]] = {
    "linear": _linear,
    "batch_norm": _batch_norm,
    "relu": lambda _: Loaded(ReluLayer()),
    "elu": lambda _: Loaded(EluLayer()),
    "tanh": lambda _: Loaded(TanhLayer()),
    "sigmoid": lambda _: Loaded(SigmoidLayer()),
    "leaky_relu": lambda x: Loaded(LeakyReluLayer(float(x.argument(1, "negative_slope", 0.01)))),
    "prelu": _prelu,
    "softmax": partial(_softmax, "softmax"),
    "log_softmax": partial(_softmax, "log-softmax"),
}
