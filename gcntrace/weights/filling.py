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
from gcntrace.layers.sgc import Sgc
from gcntrace.models.model import Model, blocks_of
from gcntrace.models.presets import LIST
from gcntrace.weights import groups, handwritten, matching, readings
from gcntrace.weights.files import OWN_KEY, Contents, require_finite
from gcntrace.weights.found import Weights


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
    squares: dict[str, str] = field(default_factory=dict)  # how each was assumed to lie, by key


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
    weights = Weights(contents.name, arrays, notes=(*told, *filling.doubts), listed=model.layers)
    # Copies that share a matrix must all turn it.
    shared = [filling.arrays[key] for key in filling.squares]
    squares = [key for key, x in filling.arrays.items() if any(x is m for m in shared)]
    open_k = [i for i, x in enumerate(slots) if isinstance(x.layer, Sgc) and "k" not in x.stated]
    others = [*readings.turned(weights, squares), *readings.with_other_hops(weights, open_k)]
    doubts = [readings.layout_note([*filling.squares.values()])] if squares else []
    return readings.offered(weights, others, doubts)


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
    if all(map(OWN_KEY.fullmatch, contents.arrays)) and not _counts_from_one(contents, slots):
        keyed = {(x if KEY.fullmatch(x) else f"{x}0"): m for x, m in contents.arrays.items()}
        return _by_keys(contents.name, keyed, slots)
    return _by_modules(contents, slots, features)


def _counts_from_one(contents: Contents, slots: list[Slot]) -> bool:
    """Whether W1, b1, … are someone's own names, since the list has a W0."""
    keys = contents.arrays
    has_W0 = any("W0" in slot.layer.weight_keys(slot.number) for slot in slots)
    matrices = sum(len(slot.layer.weight_keys(slot.number)) for slot in slots)
    is_whole = matrices == sum(key.startswith("W") for key in keys)
    return has_W0 and is_whole and all(re.fullmatch(r"[Wb][1-9]\d*", key) for key in keys)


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
    expects_cheb = any(slot.layer.name == "cheb" for slot in slots)
    filling, unused = Filling(), groups.grouped(contents.arrays, expects_cheb=expects_cheb)
    groups.refuse_lacking(contents.name, unused)
    turned = matching.turned_families(unused, columns)
    outer = {x: next((y for y in unused if x != y and x.startswith(y)), None) for x in unused}
    for slot in slots:
        dense = {x: matching.dense_for(slot.layer, x, unused[x], columns, turned) for x in unused}
        offers = {
            x: found for x in unused if (found := matching.offer(slot.layer, unused[x], dense[x]))
        }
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
        found, module = offers[prefix], groups.named(prefix, unused.pop(prefix))
        if found.inputs not in (None, columns):
            raise GcntraceError(
                f"shapes do not fit: {slot} is given {counted(columns, 'column')}, but {module} "
                f"in {contents.name} takes {found.inputs}."
            )
        _require_agreement(slot, found.layer, f"{module} in {contents.name}")
        rivals = [
            x
            for x in ranks
            if ranks[x] == ranks[prefix] and groups.family(x) != groups.family(prefix)
        ]
        if rivals:
            filling.doubts.append(
                f"{rivals[0].rstrip('.')} fits {slot} as well as {module}, and a state dict does "
                "not say which runs first. If this is wrong, number them in their names."
            )

        filling.layers.append(found.layer)
        filling.arrays |= {numbered(x, slot.number): m for x, m in found.matrices.items()}
        filling.told.append(f"{module} fills layer {slot.number + 1}'s {slot.layer.name}")
        if (one := dense[prefix]) and one.is_in_doubt and not isinstance(slot.layer, Linear):
            filling.squares[f"W{slot.number}"] = f"{module} is {one.layout}"
        if isinstance(found.layer, Weighted):
            columns = found.layer.columns
    filling.left = [groups.named(prefix, group) for prefix, group in unused.items()]
    return filling


def _doubts(slot: Slot, prefix: str, found: Filled) -> list[bool]:
    """What speaks against this module for this layer, the weightiest first."""
    is_named_linear = handwritten.is_named_linear(prefix)
    return [
        bool(conflict(slot.layer, found.layer, slot.stated)),
        found.is_guess,
        found.is_guess and is_named_linear and not isinstance(slot.layer, Linear),
    ]


def _described(unused: dict[str, Arrays]) -> str:
    def kind(group: Arrays) -> str:
        return " or ".join(groups.kinds(group)) or f"no layer has the keys {listed(group)}"

    return ", ".join(
        f"{groups.named(x, group)} ({kind(group)})" for x, group in [*unused.items()][:4]
    )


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
