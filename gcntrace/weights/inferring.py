"""A state dict with no list of layers: which layers its keys stand for, and what that assumes."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, counted, listed
from gcntrace.graph.names import natural
from gcntrace.layers import LAYERS
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.batchnorm import BatchNorm
from gcntrace.layers.cheb import Chebyshev
from gcntrace.layers.filled import Arrays, Filled, numbered
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.gin import Gin
from gcntrace.layers.linear import Linear
from gcntrace.layers.sgc import Sgc
from gcntrace.models.model import blocks_of
from gcntrace.weights import groups, handwritten, readings
from gcntrace.weights.files import Contents
from gcntrace.weights.found import Weights
from gcntrace.weights.handwritten import Dense
from gcntrace.weights.ordering import in_order


@dataclass
class Module:
    prefix: str
    group: Arrays
    layer: Layer
    dense: Dense | None = None  # if it is one matrix, and so might be another layer
    network: list[Module] = field(default_factory=list)  # GIN's

    @property
    def name(self) -> str:
        return groups.named(self.prefix, self.group)

    @property
    def source(self) -> str:
        """The key of its one matrix."""
        assert self.dense
        is_numbered = handwritten.is_numbered(self.name.rpartition(".")[2])
        return self.name if is_numbered else self.prefix + self.dense.key

    @property
    def is_gcnconv(self) -> bool:
        return "lin.weight" in self.group and self.group.keys() <= {"lin.weight", "bias"}

    def filled(self) -> Filled:
        if self.dense and isinstance(self.layer, Weighted):
            return self.layer.filled({"W": self.dense.W}, self.dense.b)
        found = self.layer.from_library(self.group)
        assert found
        return found

    def shapes(self) -> list[tuple[int, int]]:
        """In×out, the likeliest first."""
        if self.network:
            return [(self.network[0].shapes()[0][0], self.network[-1].shapes()[0][1])]
        found = self.filled()
        inputs = found.inputs or 0
        shape = inputs, found.layer.columns if isinstance(found.layer, Weighted) else inputs
        return [shape, shape[::-1]] if self.dense and not self.dense.is_sure else [shape]


def read(contents: Contents, features: int, activation: Layer) -> Weights:
    """X has `features` columns. `activation` goes between the layers."""
    modules = _with_networks(contents.name, _modules(contents))
    _tell_linear_from_graph(modules)
    guessed = [x.prefix for x in modules if isinstance(x.layer, Gcn) and not x.is_gcnconv]
    groups.refuse_shared_layer(contents.name, guessed)
    modules = _arranged(contents.name, modules, features, is_ordered=contents.are_ordered)
    _lay_out(modules, features)
    modules = [x for module in modules for x in (module, *module.network)]

    fillings = [module.filled() for module in modules]
    blocks = blocks_of([x.layer for x in fillings])
    numbers = [number for number, block in enumerate(blocks) for _ in block]
    arrays: dict[str, Array] = {}
    for found, number in zip(fillings, numbers, strict=True):
        arrays |= {numbered(letter, number): x for letter, x in found.matrices.items()}
    layers = _activated([x.layer for x in fillings], activation)
    weights = Weights(contents.name, arrays, listed=layers)

    others = _other_readings(weights, modules, numbers)
    if all(isinstance(x.layer, Gcn) for x in modules):
        weights = weights._replace(listed=(), notes=(_plain_note(contents.name, modules),))
    else:
        _require_chain(contents.name, modules, features)
        weights = weights._replace(notes=(_list_note(weights, modules),))
    return readings.offered(weights, others, _doubts(modules))


def _modules(contents: Contents) -> list[Module]:
    """In the file's order."""
    grouped = groups.grouped(contents.arrays)
    groups.refuse_lacking(contents.name, grouped)
    modules, unknown = [], []
    for prefix, group in grouped.items():
        if dense := handwritten.dense(group, is_linear=handwritten.is_named_linear(prefix)):
            modules.append(Module(prefix, group, Gcn(), dense))
        elif kinds := groups.kinds(group):
            modules.append(Module(prefix, group, LAYERS[kinds[0]]()))
        else:
            unknown += [prefix + key for key in sorted(group)]
    if unknown:
        raise GcntraceError(
            f"{contents.name} has keys that belong to no layer that gcntrace knows: "
            f"{listed(unknown, 8)}. Expected are matrices W0, W1, … and rows b0, b1, …, or the "
            "state dict of layers that --layers lists. Leave other keys out."
        )
    keys = [f"{key}." for key in contents.arrays]
    return sorted(modules, key=lambda x: [key.startswith(x.prefix) for key in keys].index(True))


def _with_networks(name: str, modules: list[Module]) -> list[Module]:
    """With the modules inside each GIN layer as its network."""
    for gin in [x for x in modules if isinstance(x.layer, Gin)]:
        inside = [x for x in modules if x is not gin and x.prefix.startswith(gin.prefix)]
        linears = [x for x in inside if x.dense]
        if not linears or not all(x.dense or isinstance(x.layer, BatchNorm) for x in inside):
            raise GcntraceError(f"{name}: {gin.name} is no GIN layer with a network of Linears.")
        for module in linears:
            _make_linear(module)
        gin.network = _arranged(name, inside, linears[0].shapes()[0][0], is_ordered=True)
        modules = [x for x in modules if x is gin or not x.prefix.startswith(gin.prefix)]
    return modules


def _make_linear(module: Module) -> None:
    module.layer, module.dense = Linear(), handwritten.dense(module.group, is_linear=True)


def _tell_linear_from_graph(modules: list[Module]) -> None:
    """One matrix is a graph layer, unless it looks like a Linear beside others that do not."""
    main = [x for x in modules if not isinstance(x.layer, BatchNorm)]
    bare = [x for x in main if x.dense and x.dense.key == "weight"]
    named = [x for x in main if x.dense and handwritten.is_named_linear(x.prefix)]
    linears = {x.prefix for x in named if not x.is_gcnconv} if len(named) < len(main) else set()
    if len(bare) < len(main):
        linears |= {x.prefix for x in bare}
    if len(linears) < len(main):
        for module in main:
            if module.prefix in linears:
                _make_linear(module)
    graph_layers = [x for x in main if not isinstance(x.layer, Linear)]
    if len(graph_layers) == 1 and graph_layers[0].group.keys() == {"lin.weight", "lin.bias"}:
        graph_layers[0].layer = Sgc()


def _arranged(name: str, modules: list[Module], columns: int, *, is_ordered: bool) -> list[Module]:
    """In the order of the calls. Each batch norm follows the next layer of its width."""
    is_one_list = len({groups.family(x.prefix) for x in modules}) == 1
    norms = [x for x in modules if isinstance(x.layer, BatchNorm) and not is_one_list]
    main = {x.prefix: x for x in modules if is_one_list or not isinstance(x.layer, BatchNorm)}
    shapes = {prefix: x.shapes() for prefix, x in main.items()}
    order = [main[x] for x in in_order(name, shapes, columns, is_ordered=is_ordered)]
    norms.sort(key=lambda x: natural(x.prefix))
    has_enough_graph_layers = sum(not isinstance(x.layer, Linear) for x in order) >= len(norms)
    arranged = []
    for module in order:
        arranged.append(module)
        columns = next((width for rows, width in module.shapes() if rows == columns), 0)
        is_passed_over = isinstance(module.layer, Linear) and has_enough_graph_layers
        if norms and norms[0].shapes()[0][0] == columns and not is_passed_over:
            arranged.append(norms.pop(0))
    if norms:
        raise GcntraceError(
            f"{name}: the shapes do not show where {norms[0].name} runs. List the layers with "
            "--layers, and check that the features are the model's."
        )
    return arranged


def _lay_out(modules: list[Module], columns: int) -> None:
    """Turn each matrix that fits only so. Square ones follow the others with their key."""
    turned = set()
    last = modules[-1]
    for module in modules:
        if module.dense and module.dense.taking(columns) is not module.dense:
            module.dense = module.dense.turned()
            if module is last and _stands_apart(last, modules) and _is_only_turned(last, modules):
                module.layer = Linear()
            else:
                turned.add((module.dense.key, module.layer.name))
        columns = module.shapes()[0][1]
    for module in modules:
        dense = module.dense
        if dense and dense.is_in_doubt and (dense.key, module.layer.name) in turned:
            module.dense = dense.turned()


def _stands_apart(module: Module, modules: list[Module]) -> bool:
    families = [groups.family(x.prefix) for x in modules]
    return len(modules) > 1 and families.count(groups.family(module.prefix)) == 1


def _is_only_turned(module: Module, modules: list[Module]) -> bool:
    """Whether it is out×in, as a Linear is, after layers that are seen to be in×out."""
    before = [x.dense for x in modules if x is not module and x.dense]
    is_turned = bool(module.dense and module.dense.is_turned)
    return is_turned and any(not (x.is_turned or x.is_in_doubt) for x in before)


def _activated(layers: list[Layer], activation: Layer) -> tuple[Layer, ...]:
    activated = []
    for layer, following in pairwise(layers):
        activated.append(layer)
        if not (isinstance(layer, Gin) or isinstance(following, BatchNorm)):
            activated.append(activation)
    return (*activated, layers[-1])


def _require_chain(name: str, modules: list[Module], columns: int) -> None:
    for module in modules:
        inputs, width = module.shapes()[0]
        if inputs != columns:
            raise GcntraceError(
                f"shapes do not fit: {module.name} in {name} takes {counted(inputs, 'column')}, "
                f"but is given {columns}. Check the features, or list the layers with --layers."
            )
        if not module.network:
            columns = width


def _may_be_head(modules: list[Module]) -> bool:
    last = modules[-1]
    return len(modules) > 1 and bool(last.dense) and not last.is_gcnconv


def _other_readings(weights: Weights, modules: list[Module], numbers: list[int]) -> list[Weights]:
    in_doubt = {
        f"W{number}": x
        for x, number in zip(modules, numbers, strict=True)
        if x.dense and x.dense.is_in_doubt
    }
    squares = [key for key, x in in_doubt.items() if isinstance(x.layer, Gcn)]
    is_plain = all(isinstance(x.layer, Gcn) for x in modules)
    others = readings.turned(weights._replace(listed=()) if is_plain else weights, squares)
    places = [place for place, x in enumerate(weights.listed) if isinstance(x, Sgc)]
    others += readings.with_other_hops(weights, places)
    if _may_be_head(modules):
        head, last = readings.with_other_head(weights), f"W{numbers[-1]}"
        heads = [head, *readings.turned(head, [key for key in squares if key != last])]
        others += heads
        if last in in_doubt:
            others += [x for head in heads for x in readings.turned(head, [last])]
    return others


def _plain_note(name: str, modules: list[Module]) -> str:
    told = [
        f"W{k} = {x.source}" + (" transposed" if x.dense and x.dense.is_turned else "")
        for k, x in enumerate(modules)
    ]
    return f"{name}: {listed(told, 4)}."


def _list_note(weights: Weights, modules: list[Module]) -> str:
    return (
        f"{weights.name}: read {listed([x.name for x in modules], 12)} as "
        f"{','.join(x.describe() for x in weights.listed)}. A state dict holds no activations, "
        "aggr, k, residuals or order of calls, so those are assumed; --layers settles it."
    )


def _assumption(module: Module, modules: list[Module]) -> str:
    """What it was taken for, if its keys would fit another layer."""
    if isinstance(module.layer, Chebyshev):
        return "ChebConv, not TAGConv"
    if not module.dense or module.is_gcnconv:
        return ""
    if isinstance(module.layer, Sgc):
        return "sgc with k=1"
    if isinstance(module.layer, Linear):
        return "a linear layer, which ignores the graph" if module is modules[-1] else ""
    might_be_head = module is modules[-1] and _stands_apart(module, modules)
    return "a graph layer" if might_be_head or module.dense.is_turned else ""


def _doubts(modules: list[Module]) -> list[str]:
    doubts = []
    if assumed := [f"{x.name} is {kind}" for x in modules if (kind := _assumption(x, modules))]:
        doubts.append(
            f"The keys fit other layers too. Assumed: {readings.in_brief(assumed)}. "
            "--layers settles it."
        )
    squares = [
        f"{x.source} is {x.dense.layout}"
        for x in modules
        if x.dense and x.dense.is_in_doubt and isinstance(x.layer, Gcn)
    ]
    if squares:
        doubts.append(readings.layout_note(squares))
    return doubts
