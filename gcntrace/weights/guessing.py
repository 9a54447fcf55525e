"""Weights with no list of layers: which layers their keys stand for, and what that assumes."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, permutations

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.classifiers.laplacian import LaplacianClassifier
from gcntrace.errors import GcntraceError, counted, listed
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import natural
from gcntrace.layers import LAYERS
from gcntrace.layers.base import Layer
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.linear import Linear
from gcntrace.models.presets import GCN, LIST, preset_named
from gcntrace.weights import alternatives, keys
from gcntrace.weights.binding import Weights, orient
from gcntrace.weights.files import Contents
from gcntrace.weights.libraries import Module, layer_names, split_modules

_MOST_ORDERS = 50_000


def guess(contents: Contents, graph: Graph, activation: Layer) -> Weights:
    """Return the weights with the layers that they seem to be for, and `activation` between."""
    given = contents.arrays.keys()
    is_one_module = given in ({"W"}, {"W", "b"})  # a layer written by hand
    if not is_one_module and all(key == "h" or keys.is_own_key(key) for key in given):
        return _from_own_keys(contents)
    modules = _guess_modules(contents, len(graph.feature_names))
    return _from_modules(contents.name, modules, graph, activation)


def _from_own_keys(contents: Contents) -> Weights:
    """Return a plain GCN's weights, or the Laplacian classifier's."""
    name, given = contents.name, contents.arrays
    if not contents.are_named and not any(key.startswith("b") for key in given):
        given = _with_biases(given)
    if {"h", "W"} <= set(given) <= {"h", "W", "b"}:
        arrays = {key: np.atleast_2d(x) for key, x in given.items()}
        layer = LaplacianClassifier(arrays["h"].shape[1] - 1, bias="b" in arrays)
        return Weights(name, arrays, layers=(layer,), preset=preset_named("laplacian"))

    blocks = _gcn_blocks(name, given)
    matrices = [
        {x: given[key].reshape(1, -1) if x == "b" else given[key] for x, key in sorted(own.items())}
        for own in blocks
    ]
    layers = tuple(keys.resize(Gcn(), own) for own in matrices)
    renamed = [f"W{k} = {own['W']}" for k, own in enumerate(blocks) if own["W"] != f"W{k}"]
    notes = (f"{name}: {listed(renamed, 4)}.",) if renamed else ()
    return Weights(name, keys.by_key(layers, matrices), layers=layers, notes=notes)


def _with_biases(given: keys.Arrays) -> dict[str, Array]:
    """Return a list such as [W, b, W, b] by key: a flat array after a matrix is its bias."""
    keyed: dict[str, Array] = {}
    layers = 0
    for x in given.values():
        if x.ndim == 1 and layers and f"b{layers - 1}" not in keyed:
            keyed[f"b{layers - 1}"] = x
        else:
            keyed[f"W{layers}"] = x
            layers += 1
    return keyed


def _gcn_blocks(name: str, given: keys.Arrays) -> list[dict[str, str]]:
    """Return the keys of each layer's W and b, by letter. Any other key is refused."""
    blocks: dict[int, dict[str, str]] = {}
    for key in given:
        if re.fullmatch(r"[Wb]\d+", key):
            blocks.setdefault(int(key[1:]), {})[key[0]] = key
    whole = [own for own in blocks.values() if "W" in own and given[own["W"]].ndim == 2]
    unknown = [key for key in given if not any(key in own.values() for own in whole)]
    if unknown or not blocks:
        problem = f"has keys that belong to no GCN layer: {listed(unknown, 8)}"
        raise GcntraceError(
            f"{name} {problem if unknown else 'is empty'}. Give matrices W0, W1, … and "
            "rows b0, b1, …, or a state dict. List other layers with --layers."
        )
    for number, following in pairwise(sorted(blocks)):
        if following > number + 1:
            raise GcntraceError(f"{name} lacks W{number + 1}. Number the layers without a gap.")
    return [blocks[number] for number in sorted(blocks)]


def _guess_modules(contents: Contents, columns: int) -> list[Module]:
    """Return a state dict's modules as layers, in the order of the calls."""
    name, modules = contents.name, _read_modules(contents)
    networks = {x.prefix: _network(name, x, modules) for x in modules if x.kind.name == "gin"}
    inside = {x.prefix for network in networks.values() for x in network}
    modules = [
        x._replace(shape=(own[0].shape[0], own[-1].shape[1]))
        if (own := networks.get(x.prefix))
        else x
        for x in modules
        if x.prefix not in inside
    ]
    modules = _with_linears(modules)
    _refuse_shared_layer(name, modules)

    chain = []
    for module in _arrange(name, modules, columns, is_ordered=contents.are_ordered):
        chain.append(module.taking(columns))
        columns = chain[-1].shape[1]
    if _ends_in_linear(chain):
        chain[-1] = chain[-1].transposed()._replace(kind=Linear())
    return [x for module in chain for x in (module, *networks.get(module.prefix, ()))]


def _read_modules(contents: Contents) -> list[Module]:
    """Return each module as its likeliest layer, in the file's order."""
    modules = split_modules(contents.name, contents.arrays)
    unknown = [x.prefix + k for x in modules if not layer_names(x.arrays) for k in sorted(x.arrays)]
    if unknown:
        raise GcntraceError(
            f"{contents.name} has keys that belong to no layer that gcntrace knows: "
            f"{listed(unknown, 8)}. Give matrices W0, W1, … and rows b0, b1, …, or the "
            "state dict of layers that --layers lists. Leave other keys out."
        )
    given = [f"{key}." for key in contents.arrays]
    modules.sort(key=lambda x: [key.startswith(x.prefix) for key in given].index(True))
    return [x.read_as(Gcn()) or _read_as(x, layer_names(x.arrays)[0]) for x in modules]


def _read_as(module: Module, layer: str) -> Module:
    found = module.read_as(LAYERS[layer]())
    assert found
    return found


def _network(name: str, gin: Module, modules: list[Module]) -> list[Module]:
    """Return the modules inside a GIN layer, in order."""
    inside = [x for x in modules if x is not gin and x.prefix.startswith(gin.prefix)]
    inside = [_read_as(x, "linear") if x.key else x for x in inside]
    linears = [x for x in inside if x.key]
    if not linears or not all(x.key or _is_norm(x) for x in inside):
        raise GcntraceError(
            f"{name}: {gin.name} looks like a GIN layer, but its network is not made of Linears."
        )
    return _arrange(name, inside, linears[0].shape[0], is_ordered=True)


def _is_norm(module: Module) -> bool:
    return module.kind.name == "batchnorm"


def _with_linears(modules: list[Module]) -> list[Module]:
    """Return the modules, as Linears if they look like one beside others that do not."""
    main = [x for x in modules if not _is_norm(x)]
    bare = [x for x in main if x.key == "weight"]
    named = [x for x in main if x.key and x.is_named_linear]
    linears = {x.prefix for x in named if not x.is_gcnconv} if len(named) < len(main) else set()
    if len(bare) < len(main):
        linears |= {x.prefix for x in bare}
    kinds = dict.fromkeys(linears, "linear") if len(linears) < len(main) else {}
    graph_layers = [x for x in main if x.prefix not in kinds]
    if len(graph_layers) == 1 and graph_layers[0].arrays.keys() == {"lin.weight", "lin.bias"}:
        kinds[graph_layers[0].prefix] = "sgc"
    return [_read_as(x, kinds[x.prefix]) if x.prefix in kinds else x for x in modules]


def _refuse_shared_layer(name: str, modules: list[Module]) -> None:
    """Refuse unlike matrices in one numbered module, as in a hand-written SAGE: no GCN has them."""
    firsts: dict[str, Module] = {}
    for module in modules:
        if module.kind.name == "gcn" and not module.is_gcnconv:
            parent = module.prefix.rstrip(".").rpartition(".")[0]
            first = firsts.setdefault(parent, module)
            if parent[-1:].isdecimal() and first.family != module.family:
                raise GcntraceError(
                    f"{name}: {parent} holds both {first.name} and {module.name}, which are the "
                    "keys of no layer that gcntrace knows. Give its formula with --formula."
                )


def _arrange(name: str, modules: list[Module], columns: int, *, is_ordered: bool) -> list[Module]:
    """Return the modules in the order of the calls. A batch norm follows a layer of its width."""
    if len({x.family for x in modules}) == 1:
        return sorted(modules, key=_by_name)
    norms = sorted(filter(_is_norm, modules), key=_by_name)
    order = _order(name, [x for x in modules if not _is_norm(x)], columns, is_ordered=is_ordered)
    has_enough_graph_layers = sum(x.kind.name != "linear" for x in order) >= len(norms)
    arranged = []
    for module in order:
        arranged.append(module)
        columns = _output_columns([module], columns)
        is_passed_over = module.kind.name == "linear" and has_enough_graph_layers
        if norms and norms[0].shape[0] == columns and not is_passed_over:
            arranged.append(norms.pop(0))
    if norms:
        raise GcntraceError(
            f"{name}: the shapes do not show where {norms[0].name} runs. List the layers with "
            "--layers, and check that the features are the model's."
        )
    return arranged


def _by_name(module: Module) -> tuple[object, ...]:
    return natural(module.prefix)


def _order(name: str, modules: list[Module], columns: int, *, is_ordered: bool) -> list[Module]:
    """Return the modules by number; else as the file lists them, or as their shapes chain."""
    families: dict[str, list[Module]] = {}
    for module in sorted(modules, key=_by_name):
        families.setdefault(module.family, []).append(module)
    if len(families) == 1:
        return sorted(modules, key=_by_name)
    for as_usual in (True, False):
        if is_ordered and _output_columns(modules, columns, as_usual=as_usual):
            return modules
        # Modules that share a name but for its number keep their order, and move as one.
        parts = islice(permutations(families.values()), _MOST_ORDERS)
        orders = ([x for family in order for x in family] for order in parts)
        fitting = [x for x in orders if _output_columns(x, columns, as_usual=as_usual)]
        if len(fitting) > 1:
            names = listed([x.prefix.rstrip(".") for x in modules])
            raise GcntraceError(
                f"{name}: the order of the layers {names} is ambiguous, as their shapes fit in "
                "several. Number them in their names, list them with --layers, or export an .npz, "
                "which keeps the order."
            )
        if fitting:
            return fitting[0]
    return modules


def _output_columns(modules: Sequence[Module], columns: int, *, as_usual: bool = False) -> int:
    """Return the columns that these give in turn, or 0 if their shapes do not chain."""
    for module in modules:
        inputs, width = (module if as_usual else module.taking(columns)).shape
        if inputs != columns:
            return 0
        columns = width
    return columns


def _ends_in_linear(chain: list[Module]) -> bool:
    """Return whether the last fits only out×in, as a Linear does, after one that is in×out."""

    def is_reversed(module: Module) -> bool:
        return bool(module.key and module.shape != module.matrices["W"].shape)

    *before, last = chain
    in_by_out = (x.key and x.is_transposed == is_reversed(x) and not x.is_in_doubt for x in before)
    return is_reversed(last) and not last.is_transposed and _ends_apart(chain) and any(in_by_out)


def _ends_apart(modules: list[Module]) -> bool:
    """Return whether the last is named unlike all those before it."""
    return len(modules) > 1 and all(x.family != modules[-1].family for x in modules[:-1])


def _from_modules(name: str, modules: list[Module], graph: Graph, activation: Layer) -> Weights:
    layers = tuple(x.layer for x in modules)
    is_plain = all(isinstance(x, Gcn) for x in layers)
    if not is_plain:
        _require_chain(name, modules, len(graph.feature_names))
    W = [f"W{number}" for number in keys.block_numbers(layers)]
    networks = tuple(x.prefix for x in modules if x.kind.name == "gin")  # Linears, and so out×in
    unsure = {
        key: (x.key, x.kind.name)
        for key, x in zip(W, modules, strict=True)
        if x.is_unsure and not x.prefix.startswith(networks)
    }
    arrays = keys.by_key(layers, (x.matrices for x in modules))
    activated = tuple(_activated(layers, activation))
    weights = Weights(name, arrays, layers=activated, preset=LIST, unsure=unsure)
    as_list = orient(keys.build_model(activated, graph), weights)
    weights = as_list._replace(layers=layers, preset=GCN) if is_plain else as_list

    modules = [
        x.transposed() if x.key and key in weights.transposed else x
        for key, x in zip(W, modules, strict=True)
    ]
    squares = {
        key: f"{x.source} is {x.layout}"
        for key, x in zip(W, modules, strict=True)
        if x.is_in_doubt and x.kind.name == "gcn"
    }
    others = alternatives.transposed(weights, [*squares])
    places = [place for place, x in enumerate(as_list.layers) if x.name == "sgc"]
    others += alternatives.with_other_hops(as_list, places)
    if len(modules) > 1 and modules[-1].key and not modules[-1].is_gcnconv:
        heads = [alternatives.with_other_head(as_list)]
        heads += alternatives.transposed(heads[0], [key for key in squares if key != W[-1]])
        last = W[-1:] if modules[-1].is_in_doubt else []
        others += [*heads, *(x for head in heads for x in alternatives.transposed(head, last))]
    notes = *_notes(weights, modules), *alternatives.layout_notes([*squares.values()])
    return weights._replace(notes=notes, others=tuple(others))


def _activated(layers: Sequence[Layer], activation: Layer) -> Iterator[Layer]:
    for layer, following in pairwise(layers):
        yield layer
        if layer.name != "gin" and following.name != "batchnorm":
            yield activation
    yield layers[-1]


def _require_chain(name: str, modules: list[Module], columns: int) -> None:
    for module in modules:
        inputs, width = module.shape
        if inputs != columns:
            raise GcntraceError(
                f"shapes do not fit: {module.name} in {name} takes {counted(inputs, 'column')}, "
                f"but is given {columns}. Check the features, or list the layers with --layers."
            )
        if module.kind.name != "gin":  # whose shape is that of the network after it
            columns = width


def _notes(weights: Weights, modules: list[Module]) -> Iterator[str]:
    """Yield what the modules were read as, and where their keys would fit other layers."""
    if weights.preset is GCN:
        sources = [x.source + (" transposed" if x.is_transposed else "") for x in modules]
        yield f"{weights.name}: {listed([f'W{k} = {x}' for k, x in enumerate(sources)], 4)}."
    else:
        yield (
            f"{weights.name}: read {listed([x.name for x in modules], 12)} as "
            f"{','.join(x.describe() for x in weights.layers)}. A state dict holds no activations, "
            "aggr, k, residuals or order of calls, so those are assumed. Set them with --layers."
        )
    if assumed := [f"{x.name} is {kind}" for x in modules if (kind := _assumption(x, modules))]:
        yield (
            f"The keys fit other layers too. Assumed: {alternatives.join_briefly(assumed)}. "
            "If that is wrong, use --layers."
        )


def _assumption(module: Module, modules: list[Module]) -> str:
    """Return what it was taken for, if its keys would fit another layer."""
    is_last = module is modules[-1]
    if module.kind.name == "cheb":
        return "ChebConv, not TAGConv"
    if not module.key or module.is_gcnconv:
        return ""
    if module.kind.name == "sgc":
        return "sgc with k=1"
    if module.kind.name == "linear":
        return "a linear layer, which ignores the graph" if is_last else ""
    return "a graph layer" if module.is_transposed or (is_last and _ends_apart(modules)) else ""
