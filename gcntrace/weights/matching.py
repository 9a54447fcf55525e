"""Finding the arrays of each layer in a list: by our keys, by their order, or by a library's."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, counted, listed
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer, Weighted, typed
from gcntrace.layers.gcn import Gcn
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import LIST
from gcntrace.weights import alternatives, keys
from gcntrace.weights.binding import Weights, orient
from gcntrace.weights.files import Contents
from gcntrace.weights.libraries import Module, layer_names, split_modules


class Slot(NamedTuple):
    """One layer of the list."""

    layer: Layer
    number: int  # of its block
    stated: Collection[str]  # the options that were typed

    def __str__(self) -> str:
        return f"layer {self.number + 1} ({self.layer.describe()})"

    @property
    def needed(self) -> dict[str, bool]:
        """Return the keys that it cannot do without, each with whether it is a vector's."""
        steps = keys.parameters_of(self.layer).items()
        return {keys.numbered(x, self.number): keys.is_vector(step) for x, step in steps}


@dataclass
class Match:
    layers: list[Layer] = field(default_factory=list)
    arrays: dict[str, Array] = field(default_factory=dict)
    left: list[str] = field(default_factory=list)  # what no layer took
    sources: list[str] = field(default_factory=list)  # what went where
    doubts: list[str] = field(default_factory=list)
    unsure: dict[str, Module] = field(default_factory=dict)  # matrices that may be transposed


def match(contents: Contents, options: ModelOptions, graph: Graph) -> Weights:
    """Return the weights of `--layers`. If they are one copy's, every copy shares them."""
    name, features, copies = contents.name, len(graph.feature_names), options.copies
    layers = (options.layer_list() or ()) * copies
    slots = list(map(Slot, layers, keys.block_numbers(layers), options.stated() * copies))
    length = len(layers) // copies
    found, shifts = _match_slots(contents, slots[:length], features), [0]
    if found.left:
        found = _match_slots(contents, slots, features)
    elif copies > 1:
        require_repeatable(name, found.layers, features)
        shifts = [x.number - slots[length - 1].number for x in slots[length - 1 :: length]]
        found.arrays = keys.copied(found.arrays, shifts)

    model = keys.build_model(found.layers * len(shifts), graph)
    if left := found.left or [key for key in found.arrays if key not in model.parameters]:
        raise GcntraceError(
            f"{name} has weights that no layer takes: {listed(left, 8)}. List every layer."
        )
    arrays = {key: found.arrays[key] for key in model.parameters if key in found.arrays}
    for key, x in arrays.items():
        if keys.letter_of(key) == "v" and x.min() < 0:
            raise GcntraceError(f"{name}: {key} holds variances, which cannot be negative.")
    vectors = [k for k, x in arrays.items() if x.ndim == 1 or keys.is_vector(model.parameters[k])]
    unsure = dict.fromkeys([*vectors, *keys.copied(found.unsure, shifts)])
    weights = orient(model, Weights(name, arrays, layers=model.layers, preset=LIST, unsure=unsure))

    squares = {k: x for k, x in found.unsure.items() if x.is_in_doubt and x.kind.name != "linear"}
    open_k = [i for i, x in enumerate(slots) if x.layer.name == "sgc" and "k" not in x.stated]
    others = alternatives.transposed(weights, [*keys.copied(squares, shifts)])
    others += alternatives.with_other_hops(weights, open_k)
    notes = [f"{name}: {listed(found.sources, 12)}."] if found.sources else []
    notes += found.doubts
    notes += alternatives.layout_notes([f"{x.name} is {x.layout}" for x in squares.values()])
    return weights._replace(notes=tuple(notes), others=tuple(others))


def require_repeatable(name: str, layers: Sequence[Layer], features: int) -> None:
    widths = [layer.columns for layer in layers if isinstance(layer, Weighted)]
    if widths and widths[-1] != features:
        raise GcntraceError(
            f"--repeat cannot use {name} again: it takes {counted(features, 'column')} but gives "
            f"{widths[-1]}. Make the two equal, or give weights for every copy."
        )


def conflict(given: Layer, found: Layer, stated: Collection[str]) -> str:
    """Return the first option that was typed and that the weights contradict."""
    for option in sorted(stated):
        ours, theirs = getattr(given, option), getattr(found, option)
        is_rounded = isinstance(ours, float) and math.isclose(ours, theirs, rel_tol=1e-6)
        if ours != theirs and not is_rounded:
            return option
    return ""


def _require_agreement(slot: Slot, found: Layer, name: str) -> None:
    if option := conflict(slot.layer, found, slot.stated):
        ours, theirs = typed(getattr(slot.layer, option)), typed(getattr(found, option))
        raise GcntraceError(
            f"--layers gives {slot} {option}={ours}, but {name} has {option}={theirs}. "
            f"Leave the {option} out, and the weights will set it."
        )


def _match_slots(contents: Contents, slots: list[Slot], features: int) -> Match:
    needed = {key: is_vector for slot in slots for key, is_vector in slot.needed.items()}
    if not contents.are_named:
        return _by_order(contents, slots, needed)
    letters = set(map(keys.letter_of, needed))
    given = contents.arrays | {
        k: x for k, x in contents.steps.items() if keys.is_own_key(k, letters)
    }
    # W1, b1, … are someone's own names if the list has a W0, and as many matrices.
    is_whole = "W0" in needed and len(needed) == sum(key.startswith("W") for key in given)
    counts_from_one = is_whole and all(re.fullmatch(r"[Wb][1-9]\d*", key) for key in given)
    if all(keys.is_own_key(key, letters) for key in given) and not counts_from_one:
        return _by_keys(contents.name, keys.with_numbers(given), slots)
    return _by_modules(contents, slots, features)


def _by_keys(name: str, given: keys.Arrays, slots: list[Slot]) -> Match:
    found = Match(arrays={key: np.atleast_1d(x) for key, x in given.items()})
    needed: dict[str, bool] = {}
    for slot in slots:
        layer = keys.resize(slot.layer, keys.by_letter(found.arrays, slot.number))
        _require_agreement(slot, layer, name)
        own = slot._replace(layer=layer).needed
        if missing := [key for key in own if key not in given]:
            has = listed(given, 8) or "no keys"
            raise GcntraceError(f"{name} lacks {listed(missing)} for {slot}. It has {has}.")
        needed |= own
        found.layers.append(layer)
    found.left = [key for key in given if key not in needed and keys.letter_of(key) != "b"]
    return found


def _by_order(contents: Contents, slots: list[Slot], needed: dict[str, bool]) -> Match:
    """Give out the matrices in the order of the keys. A bias belongs to the matrix before it."""
    order, taken = list(needed), 0
    given: dict[str, Array] = {}
    left = []
    for place, (name, x) in enumerate(contents.arrays.items(), 1):
        key = order[taken] if taken < len(order) else ""
        if name.startswith("b") or (x.ndim == 1 and taken and not needed.get(key)):
            # A file of biases has been given the place of its matrix: b2 goes with the third.
            is_placed = name.startswith("b") and int(name[1:]) < len(order)
            if not (is_placed or taken):
                raise GcntraceError(
                    f"{contents.name}: put each bias right after its layer's weights."
                )
            matrix = order[int(name[1:]) if is_placed else taken - 1]
            given[keys.KEY.sub(r"b\g<number>", matrix)] = x
        elif key:
            given[key], taken = x, taken + 1
        else:
            left.append(f"matrix {place}")
    found = _by_keys(contents.name, given, slots)
    found.left += left
    if len(given) + len(left) < len(contents.arrays):
        found.left.append("a second bias for one layer")
    if len(given) > 1 and list(given) != list(contents.arrays):
        found.sources = [f"matrix {place} is {key}" for place, key in enumerate(given, 1)]
    return found


def _by_modules(contents: Contents, slots: list[Slot], columns: int) -> Match:
    """Give each layer a module that fits it, since a state dict's order is not the calls'."""
    name, found = contents.name, Match()
    expects_cheb = any(slot.layer.name == "cheb" for slot in slots)
    unused = {x.prefix: x for x in split_modules(name, contents.arrays, expects_cheb=expects_cheb)}
    outer = {x: next((y for y in unused if x != y and x.startswith(y)), None) for x in unused}
    taken: list[tuple[Slot, Module]] = []
    for slot in slots:
        candidates = _candidates(slot, unused.values(), columns)
        if not candidates:
            if slot.needed:
                raise GcntraceError(f"{name} has no weights for {slot}. {_describe(unused)}")
            found.layers.append(slot.layer)
            continue

        ranks = {
            x.prefix: (  # what speaks against it, the weightiest first
                x.shape[0] not in (0, columns),
                outer[x.prefix] in unused,  # GIN's network never comes before its eps,
                outer[x.prefix] is None,  # and comes right after it
                bool(conflict(slot.layer, x.layer, slot.stated)),
                x.is_guess,
                x.is_guess and x.is_named_linear and slot.layer.name != "linear",
            )
            for x in candidates
        }
        module = min(candidates, key=lambda x: ranks[x.prefix])
        del unused[module.prefix]
        if module.shape[0] not in (0, columns):
            raise GcntraceError(
                f"shapes do not fit: {slot} is given {counted(columns, 'column')}, but "
                f"{module.name} in {name} takes {module.shape[0]}."
            )
        _require_agreement(slot, module.layer, f"{module.name} in {name}")
        ties = [x for x in candidates if ranks[x.prefix] == ranks[module.prefix]]
        if rival := next((x for x in ties if x.family != module.family), None):
            found.doubts.append(
                f"{rival.prefix.rstrip('.')} fits {slot} as well as {module.name}, and a state "
                "dict does not say which runs first. If this is wrong, number them in their names."
            )
        taken.append((slot, module))
        found.layers.append(module.layer)
        columns = module.shape[1] or columns

    # A square matrix lies as those of its family do whose shapes show it.
    transposed = {module.family for _, module in taken if _fits_only_transposed(module)}
    for slot, module in taken:
        if module.is_in_doubt and module.family in transposed and slot.layer.name != "linear":
            module = module.transposed()
        if module.is_unsure:
            found.unsure[f"W{slot.number}"] = module
        found.arrays |= {keys.numbered(x, slot.number): m for x, m in module.matrices.items()}
        found.sources.append(f"{module.name} fills layer {slot.number + 1}'s {slot.layer.name}")
    found.left = [x.name for x in unused.values()]
    return found


def _candidates(slot: Slot, modules: Collection[Module], columns: int) -> list[Module]:
    """Return the modules that can be this layer. PyG's GCNConv, with its bias, is no other."""
    read = filter(None, (x.read_as(slot.layer) for x in modules))
    is_gcn = slot.layer.name == "gcn"
    return [x.taking(columns) for x in read if is_gcn or not (x.is_gcnconv and "bias" in x.arrays)]


def _fits_only_transposed(module: Module) -> bool:
    as_usual = module.read_as(Gcn())
    return as_usual is not None and as_usual.shape != module.shape


def _describe(unused: dict[str, Module]) -> str:
    def describe(x: Module) -> str:
        kinds = " or ".join(layer_names(x.arrays)) or f"no layer has the keys {listed(x.arrays)}"
        return f"{x.name} ({kinds})"

    names = ", ".join(map(describe, [*unused.values()][:4]))
    return f"Still unused: {names}." if unused else "The layers before it took them all."
