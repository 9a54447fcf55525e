"""Giving each layer of a list its weights: by our keys, by their order, or by a library's keys."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, counted, listed
from gcntrace.layers.base import Layer, Weighted, typed
from gcntrace.layers.filled import KEY, Arrays, Filled, numbered
from gcntrace.layers.linear import Linear
from gcntrace.models.model import Model, blocks_of
from gcntrace.models.presets import LIST
from gcntrace.readers.weights import groups
from gcntrace.readers.weights.files import OWN_KEY, Contents, require_finite
from gcntrace.readers.weights.found import Weights
from gcntrace.readers.weights.plain import LINEAR


class Slot(NamedTuple):
    """A listed layer."""

    layer: Layer
    number: int  # of its block
    stated: Collection[str]  # the options that were typed

    def __str__(self) -> str:
        return f"layer {self.number + 1} ({self.layer.describe()})"


@dataclass
class Filling:
    layers: list[Layer] = field(default_factory=list)
    arrays: dict[str, Array] = field(default_factory=dict)
    told: list[str] = field(default_factory=list)  # what went where
    doubts: list[str] = field(default_factory=list)
    left: list[str] = field(default_factory=list)


def fill(
    contents: Contents,
    layers: tuple[Layer, ...],
    features: int,
    copies: int = 1,
    stated: Sequence[Collection[str]] = (),
) -> Weights:
    """`layers` is one copy of the list. If the weights are one copy's, every copy shares them."""
    require_finite(contents)
    slots = _slots(layers * copies, [*(stated or [()] * len(layers))] * copies)
    filling = _filling(contents, slots[: len(layers)], features)
    if filling.left:
        filling = _filling(contents, slots, features)
    elif copies > 1:
        require_repeatable(contents.name, filling.layers, features)
        ends = [slot.number for slot in slots[len(layers) - 1 :: len(layers)]]
        filling.arrays = copied(filling.arrays, [end - ends[0] for end in ends])
        filling.layers *= copies

    # The features' names are of no account here.
    model = Model(preset=LIST, features=("",) * features, layers=tuple(filling.layers))
    if left := filling.left or [key for key in filling.arrays if key not in model.parameters]:
        raise GcntraceError(
            f"{contents.name} has weights that no layer takes: {listed(left, 8)}. List every layer."
        )
    told = [f"{contents.name}: {listed(filling.told, 12)}."] if filling.told else []
    arrays = _shaped(contents.name, filling.arrays, model)
    return Weights(contents.name, arrays, notes=(*told, *filling.doubts), listed=model.layers)


def require_repeatable(name: str, layers: Sequence[Layer], features: int) -> None:
    widths = [layer.columns for layer in layers if isinstance(layer, Weighted)]
    if widths and widths[-1] != features:
        raise GcntraceError(
            f"--repeat cannot use {name} again: it takes {counted(features, 'column')} but gives "
            f"{widths[-1]}. Make the two equal, or give weights for every copy."
        )


def copied(arrays: Arrays, shifts: Sequence[int]) -> dict[str, Array]:
    """The same matrices again, under numbers that are higher by each shift."""
    keys = [key for key in map(KEY.fullmatch, arrays) if key]
    return {
        f"{key['letter']}{int(key['number']) + shift}{key['part']}": arrays[key[0]]
        for shift in shifts
        for key in keys
    }


def conflict(given: Layer, found: Layer, stated: Collection[str]) -> str:
    """The first option that was typed and that the weights contradict."""
    for option in sorted(stated):
        ours, theirs = getattr(given, option), getattr(found, option)
        is_rounded = isinstance(ours, float) and math.isclose(ours, theirs, rel_tol=1e-6)
        if ours != theirs and not is_rounded:
            return option
    return ""


def _slots(layers: Sequence[Layer], stated: Sequence[Collection[str]]) -> list[Slot]:
    numbers = [number for number, block in enumerate(blocks_of(layers)) for _ in block]
    return list(map(Slot, layers, numbers, stated))


def _filling(contents: Contents, slots: list[Slot], features: int) -> Filling:
    if not contents.are_named:
        return _by_order(contents, slots)
    if all(map(OWN_KEY.fullmatch, contents.arrays)):
        keyed = {(x if KEY.fullmatch(x) else f"{x}0"): m for x, m in contents.arrays.items()}
        return _by_keys(contents.name, keyed, slots)
    return _by_modules(contents, slots, features)


def _by_keys(name: str, arrays: Arrays, slots: list[Slot]) -> Filling:
    filling = Filling(arrays={key: np.atleast_1d(x) for key, x in arrays.items()})
    needed = set()
    for slot in slots:
        layer = slot.layer.from_keys(filling.arrays, slot.number)
        _require_agreement(slot, layer, name)
        keys = layer.weight_keys(slot.number)
        if lacking := [key for key in keys if key not in arrays]:
            has = listed(arrays, 8) or "no keys"
            raise GcntraceError(f"{name} lacks {listed(lacking)} for {slot}. It has {has}.")
        needed.update(keys)
        filling.layers.append(layer)
    filling.left = [key for key in arrays if key not in needed and not re.match(r"b\d", key)]
    return filling


def _by_order(contents: Contents, slots: list[Slot]) -> Filling:
    """Matrices in the order of the layers' letters. A bias belongs to the matrix before it."""
    keys = [key for slot in slots for key in slot.layer.weight_keys(slot.number)]
    given: dict[str, Array] = {}
    matrices: list[str] = []
    left = []
    for place, (name, x) in enumerate(contents.arrays.items(), 1):
        waiting = keys[len(matrices) :]
        takes_a_row = bool(waiting) and waiting[0][0] not in "WV"
        if name.startswith("b") or (x.ndim == 1 and matrices and not takes_a_row):
            given[_bias_key(contents, name, matrices, keys)] = x
        elif waiting:
            matrices.append(waiting[0])
            given[waiting[0]] = x
        else:
            left.append(f"matrix {place}")
    filling = _by_keys(contents.name, given, slots)
    filling.left += left
    if len(given) + len(left) < len(contents.arrays):
        filling.left.append("a second bias for one layer")
    if len(given) > 1 and list(given) != list(contents.arrays):
        filling.told = [f"matrix {place} is {key}" for place, key in enumerate(given, 1)]
    return filling


def _bias_key(contents: Contents, name: str, before: list[str], keys: list[str]) -> str:
    """A file of biases has been given the place of its matrix: b2 goes with the third."""
    is_placed = name.startswith("b") and int(name[1:]) < len(keys)
    matrix = KEY.fullmatch(keys[int(name[1:])] if is_placed else "".join(before[-1:]))
    if not matrix:
        raise GcntraceError(f"{contents.name}: put each bias right after its layer's weights.")
    return f"b{matrix['number']}"


def _by_modules(contents: Contents, slots: list[Slot], columns: int) -> Filling:
    """A state dict's order is not that of the calls, so each layer takes a module that fits it."""
    filling, unused = Filling(), groups.grouped(contents.arrays)
    outer = {x: next((y for y in unused if x != y and x.startswith(y)), None) for x in unused}
    for slot in slots:
        offers = {x: found for x in unused if (found := slot.layer.from_library(unused[x]))}
        if not offers:
            if slot.layer.weight_keys(slot.number):
                has = f"Still unused: {_described(unused)}." if unused else "All are taken."
                raise GcntraceError(f"{contents.name} has no weights for {slot}. {has}")
            filling.layers.append(slot.layer)
            continue

        ranks = {}
        for x, offer in offers.items():
            # GIN's network comes right after its eps, and never before.
            turn = [outer[x] in unused, outer[x] is None]
            ranks[x] = [offer.inputs not in (None, columns), *turn, *_doubts(slot, x, offer)]
        prefix = min(ranks, key=ranks.__getitem__)
        found, module = offers[prefix], _module(prefix, unused.pop(prefix))
        if found.inputs not in (None, columns):
            raise GcntraceError(
                f"shapes do not fit: {slot} is given {counted(columns, 'column')}, but {module} "
                f"in {contents.name} takes {found.inputs}."
            )
        _require_agreement(slot, found.layer, f"{module} in {contents.name}")
        rivals = [x for x in ranks if ranks[x] == ranks[prefix] and _family(x) != _family(prefix)]
        if rivals:
            filling.doubts.append(
                f"{rivals[0].rstrip('.')} fits {slot} as well as {module}, and a state dict does "
                "not say which runs first. If this is wrong, number them in their names."
            )

        filling.layers.append(found.layer)
        filling.arrays |= {numbered(x, slot.number): m for x, m in found.matrices.items()}
        filling.told.append(f"{module} fills layer {slot.number + 1}'s {slot.layer.name}")
        if isinstance(found.layer, Weighted):
            columns = found.layer.columns
    filling.left = [_module(prefix, group) for prefix, group in unused.items()]
    return filling


def _doubts(slot: Slot, prefix: str, found: Filled) -> list[bool]:
    """What speaks against this module for this layer, the weightiest first."""
    is_named_linear = bool(LINEAR.fullmatch(prefix))
    return [
        bool(conflict(slot.layer, found.layer, slot.stated)),
        found.is_guess,
        found.is_guess and is_named_linear and not isinstance(slot.layer, Linear),
    ]


def _family(prefix: str) -> str:
    return re.sub(r"\d+", "0", prefix)


def _module(prefix: str, group: Arrays) -> str:
    return prefix.rstrip(".") or next(iter(group))


def _described(unused: dict[str, Arrays]) -> str:
    def kind(group: Arrays) -> str:
        return " or ".join(groups.kinds(group)) or f"no layer has the keys {listed(group)}"

    return ", ".join(f"{_module(x, group)} ({kind(group)})" for x, group in [*unused.items()][:4])


def _require_agreement(slot: Slot, found: Layer, name: str) -> None:
    if option := conflict(slot.layer, found, slot.stated):
        ours, theirs = typed(getattr(slot.layer, option)), typed(getattr(found, option))
        raise GcntraceError(
            f"--layers gives {slot} {option}={ours}, but {name} has {option}={theirs}. "
            "Leave it out of the list."
        )


def _shaped(name: str, arrays: Arrays, model: Model) -> dict[str, Array]:
    """A bias or an attention vector may have been written as a row, as a column or flat."""
    shaped = {}
    for key, step in model.parameters.items():
        if key not in arrays:
            raise GcntraceError(f"{name} lacks {key}. It has {listed(arrays, 8)}.")
        x = arrays[key]
        is_vector = key[0] not in "WV" or (x.ndim == 1 and 1 in step.shape)
        shaped[key] = x.reshape(step.shape) if is_vector and x.size == math.prod(step.shape) else x
        if key[0] == "v" and x.min() < 0:
            raise GcntraceError(f"{name}: {key} holds variances, which cannot be negative.")
    return shaped
