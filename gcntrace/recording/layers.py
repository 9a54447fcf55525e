"""Finding our own layers among a model's steps, so that they show as they do under `--layers`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from gcntrace.algebra import storage
from gcntrace.algebra.operations.activations import LeakyRelu
from gcntrace.algebra.operations.arithmetic import Product, Sum
from gcntrace.algebra.steps import Step, downstream, walk
from gcntrace.data.pyg import as_array, pyg_class
from gcntrace.layers.activations import ACTIVATIONS, LeakyReluLayer
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.batchnorm import BatchNorm
from gcntrace.layers.cheb import Chebyshev
from gcntrace.layers.gat import Gat
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.gin import Gin
from gcntrace.layers.linear import Linear
from gcntrace.layers.pagerank import PageRank
from gcntrace.layers.residual import Residual
from gcntrace.layers.sage import AGGREGATIONS, Sage
from gcntrace.layers.sgc import Sgc
from gcntrace.models.model import blocks_of
from gcntrace.recording.lowering import Lowering
from gcntrace.recording.rules.normalising import BATCH_NORMS
from gcntrace.recording.tape import Call, Op
from gcntrace.weights.keys import Arrays, resize
from gcntrace.weights.libraries import Module

# Their options are attributes, which no operation shows as such.
_PYG: dict[str, Callable[[Any], Layer | None]] = {
    "GCNConv": lambda _: Gcn(),
    "SAGEConv": lambda m: _sage(str(m.aggr).replace("add", "sum"), bool(m.normalize)),
    "GATConv": lambda m: Gat(concat=bool(m.concat), slope=float(m.negative_slope)),
    "GINConv": lambda m: Gin(eps=m.eps.item()),
    "ChebConv": lambda _: Chebyshev(),
    "SGConv": lambda m: Sgc(k=m.K),
    "APPNP": lambda m: PageRank(k=m.K, alpha=float(m.alpha)) if 0 <= m.alpha <= 1 else None,
}
_MIXING = PageRank(k=1, alpha=0.0)  # Â H and nothing else


class Part(NamedTuple):
    """It is one of our layers that may stand for the steps from `start` to `result`."""

    layer: Layer
    matrices: Arrays
    start: Step
    result: Step
    call: Call | None = None  # if it is a module of PyG's


def _sage(aggr: str, normalize: bool) -> Sage | None:
    return Sage(aggr=aggr, normalize=normalize) if aggr in AGGREGATIONS else None


def pyg_layers(at: Lowering) -> Iterator[Part]:
    for call in at.recording.calls:
        module, name = call.module, type(call.module).__name__
        if name not in _PYG or type(module) is not pyg_class("nn", name):
            continue
        result, layer = call.result, _PYG[name](module)
        if isinstance(layer, Gin):  # its network is the layers after it
            result = next(
                x.first for x in at.recording.calls if x.outer is call and x.module is module.nn
            )
        if not (layer and call.first in at.ops and result in at.ops and call.first and result):
            continue
        matrices: Arrays = {}
        if isinstance(layer, Weighted):
            arrays = {key: as_array(x) for key, x in module.state_dict().items()}
            if (found := Module("", arrays).read_as(layer)) is None or found.is_guess:
                continue
            layer, matrices = found.layer, found.matrices
        start, end = at.matrix_of(call.first), at.matrix_of(result)
        is_whole = all(x in at.results or x.is_given for x in (start, end))
        if is_whole and start is not end and start.rows.is_nodes:
            yield Part(layer, matrices, start, end, call)


def own_layers(at: Lowering) -> list[Part] | None:
    """Return the model as a list of our layers, if its steps have that form.

    Whether a graph layer gives the model's numbers depends on the graph, and is not tested here.
    """
    modules = {part.result: part for part in pyg_layers(at)}
    order = walk([at.output])
    live = downstream(order, lambda step: step is at.features)
    path, step = [], at.output
    while step is not at.features:
        if not (step in live and (part := modules.get(step) or _part(at, step, live))):
            return None
        path.append(part)
        step = part.start
    parts: list[Part] = []
    for part in reversed(path):
        if not _extend(parts, part):
            return None
    return parts or None


def _part(at: Lowering, step: Step, live: set[Step]) -> Part | None:
    """Return the layer that one step is. A bias is a bare Layer, with only its b."""
    operation, operands = step.operation, step.operands
    op = at.captions[step].op if step in at.captions else None
    if op and op.name in BATCH_NORMS:
        return _batch_norm(at, op, step)
    if not step.rows.is_nodes or step.is_relation:
        return None
    if isinstance(operation, LeakyRelu):
        return Part(LeakyReluLayer(operation.slope), {}, operands[0], step)
    for layer in (kind() for kind in ACTIVATIONS.values()):
        if operation.is_like(layer.operation):
            return Part(layer, {}, operands[0], step)
    fixed = [x for x in operands if x not in live]
    if type(operation) is Product and fixed == [operands[1]]:
        return _weighted(Linear(), {"W": storage.dense(at.recorded(fixed[0]))}, operands[0], step)
    if type(operation) is Product and fixed and fixed[0].is_node_by_node:
        return Part(_MIXING, {}, operands[1], step)
    if not (isinstance(operation, Sum) and operation.sign > 0):
        return None
    if fixed:
        (H,) = live.intersection(operands)
        is_bias = fixed[0].shape == (1, H.columns.size)
        return Part(Layer(), {"b": at.recorded(fixed[0])}, H, step) if is_bias else None
    place = list(at.captions).index
    is_plain = all(x in at.captions for x in operands)
    return Part(Residual(), {}, max(operands, key=place), step) if is_plain else None


def _weighted(layer: Layer, matrices: Arrays, start: Step, result: Step) -> Part:
    return Part(resize(layer, matrices), matrices, start, result)


def batch_norms(at: Lowering) -> Iterator[Part]:
    for step, (op, _) in at.results.items():
        if op.name in BATCH_NORMS and (part := _batch_norm(at, op, step)):
            yield part


def _batch_norm(at: Lowering, op: Op, step: Step) -> Part | None:
    names = "running_mean", "running_var", "weight", "bias"
    arrays = {name: op[name].value.astype(float) for name in names if op[name]}
    found = None if op["training"] else Module("", arrays).read_as(BatchNorm(op["eps"] or 1e-5))
    return found and Part(found.layer, found.matrices, at.matrix_of(op["input"]), step)


def in_blocks(parts: Sequence[Part]) -> list[list[Part]]:
    waiting = iter(parts)
    return [[next(waiting) for _ in block] for block in blocks_of([x.layer for x in parts])]


def _extend(parts: list[Part], part: Part) -> bool:
    """Add a part, or join it to the one before. Return whether that is possible."""
    last = parts[-1] if parts else part._replace(layer=Layer())
    is_linear = isinstance(last.layer, Linear) and not last.layer.bias
    if type(part.layer) is Layer:
        if not isinstance(last.layer, Weighted):
            return False
        matrices = {**last.matrices, "b": last.matrices.get("b", 0) + part.matrices["b"]}
        parts[-1] = Part(replace(last.layer, bias=True), matrices, last.start, part.result)
    elif isinstance(part.layer, Residual):
        starts = [block[0].start for block in in_blocks(parts)]
        skipped = next(x for x in part.result.operands if x is not part.start)
        if skipped not in starts:
            return False
        parts.append(part._replace(layer=Residual(len(starts) - starts.index(skipped))))
    elif (last.layer == _MIXING and isinstance(part.layer, Linear)) or (
        part.layer == _MIXING and is_linear
    ):
        parts[-1] = _weighted(Gcn(), {**last.matrices, **part.matrices}, last.start, part.result)
    else:
        parts.append(part)
    return True
