"""A live model's weights for the layers that were meant, by the order and the way of their use."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.operations.arithmetic import Concat, Hadamard, Product, Sum
from gcntrace.algebra.operations.edges import NeighbourMax
from gcntrace.algebra.steps import Step, downstream, walk
from gcntrace.algebra.storage import Array
from gcntrace.data.dataset import Dataset
from gcntrace.data.pyg import as_array, is_data
from gcntrace.errors import GcntraceError
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.batchnorm import BatchNorm
from gcntrace.layers.gin import Gin
from gcntrace.models.model import blocks_of
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import LIST
from gcntrace.recording import repeats
from gcntrace.recording.layers import Part, batch_norms, in_blocks
from gcntrace.recording.lowering import Lowering
from gcntrace.recording.readings import Reading, Run
from gcntrace.recording.running import module_of
from gcntrace.weights import reading
from gcntrace.weights.binding import Weights
from gcntrace.weights.keys import Arrays, by_key, parameters_of

NAME = "the model"
_OWN_LAYERS = (
    "No layers= or formula= says what was meant, so the model is held to its own layers. A missing "
    "or wrong layer then passes."
)
_STATING = "layers", "formula", "dims", "repeat", "init", "activation", "last_activation"


class Case(NamedTuple):
    """It is one reading of what the model ran on. The options hold its weights."""

    graph: Dataset
    options: ModelOptions


def case_of(found: Reading, options: ModelOptions, weights: Weights) -> Case:
    if found.uncounted is not None:
        weights = repeats.with_counts(weights, found.uncounted)
    return Case(found.graph, replace(options, weights=weights, convention=found.convention))


def cases_to_check(
    given: Any, graph: Dataset, options: ModelOptions, inputs: Any, *, has_output: bool
) -> tuple[list[Case], Run | None]:
    """Return what to check a model against: the layers stated, else its own, else its keys'."""
    convention = options.convention or ("pyg" if is_data(given) else None)
    try:
        run = Run(given, graph, options, inputs)
    except GcntraceError:
        if has_output and inputs is None:  # the caller ran it, so its weights are all we need
            model = module_of(options.weights)
            if is_data(given) and given.x is not None:
                graph = graph.with_matrices(features=as_array(given.x))
            return [Case(graph, replace(options, weights=model, convention=convention))], None
        raise
    if run.recording.has_graph_layers or not (has_output or run.recording.is_on_matrix):
        convention = convention or "pyg"
    if run.own and not stated(options):
        run.graph.notes.append(_OWN_LAYERS)
        candidates = [own_weights(run.own)]
    else:
        candidates = weights_for(run, options)
    return [
        case_of(found, options, weights)
        for weights in candidates
        for found in run.as_meant(convention or weights.convention or "paper")
    ], run


def stated(options: ModelOptions) -> list[str]:
    """Return the arguments that say what the model is."""
    return [f"{name}=" for name in _STATING if getattr(options, name) is not None]


def own_weights(parts: Sequence[Part]) -> Weights:
    layers = tuple(part.layer for part in parts)
    return Weights(NAME, by_key(layers, (x.matrices for x in parts)), layers=layers, preset=LIST)


def weights_for(run: Run, options: ModelOptions) -> list[Weights]:
    """Return the readings of its weights that fill the stated layers, the likeliest first."""
    meant = (options.layer_list() or ()) * options.copies
    if options.layers is not None and run.own and not _first_other_layer(meant, run.own):
        return [_with_own_eps(own_weights(run.own).arrays, run, options)]
    found = []
    for arrays in _by_use(run.steps, meant) if meant else ():
        with suppress(GcntraceError):
            found.append(_with_own_eps(arrays, run, options))
    try:
        found.append(
            reading.read(replace(options, weights=run.recording.calls[0].module), run.graph)
        )
    except GcntraceError as error:
        if not found and options.layers is not None and run.own:
            raise GcntraceError(_first_other_layer(meant, run.own)) from error
        if not found:
            raise
    return found


def _with_own_eps(arrays: Arrays | list[Array], run: Run, options: ModelOptions) -> Weights:
    """Return the arrays as weights. GIN's eps is one too, but no matrix holds it."""
    weights = reading.read(replace(options, weights=arrays), run.graph)
    modules = (call.module for call in run.recording.calls)
    found = (float(x.eps) for x in modules if hasattr(getattr(x, "eps", None), "item"))
    layers = list(weights.layers)
    for place, typed in enumerate(options.stated() * options.copies):
        if isinstance(layers[place], Gin) and (eps := next(found, 0)) and not typed:
            layers[place] = Gin(eps)
    return weights._replace(name=NAME, layers=tuple(layers), notes=())


def _first_other_layer(meant: Sequence[Layer], own: Sequence[Part]) -> str:
    """Say where the model's layers first have other parameters than those that were meant."""
    for number, (ours, parts) in enumerate(
        zip_longest(blocks_of(meant), in_blocks(own), fillvalue=()), 1
    ):
        if _with_parameters(ours) != _with_parameters([x.layer for x in parts]):
            names = (x.call.label if x.call else x.layer.name for x in parts)
            return (
                f"the model departs from the list in layer {number}: the list has "
                f"{', '.join(x.name for x in ours) or 'nothing'}, and the model has "
                f"{', then '.join(names) or 'nothing'}, so its weights do not fit. It runs: "
                f"{','.join(x.layer.describe() for x in own)}"
            )
    return ""


def _with_parameters(block: Sequence[Layer]) -> list[str]:
    return [layer.name for layer in block if layer.opens_block or parameters_of(layer)]


def is_mixing(step: Step) -> bool:
    is_product = type(step.operation) in (Product, NeighbourMax)
    return is_product and step.operands[0].is_relation and not step.is_relation


def main_path(at: Lowering) -> list[Step]:
    """Return the steps that carry the features to the output, and not only into attention."""
    order, wanted = walk([at.output]), {at.output}
    for step in reversed(order):
        if step in wanted:
            wanted.update(step.operands[is_mixing(step) :])
    live = downstream(order, lambda step: step is at.features)
    return [step for step in order if step in wanted and step in live]


class _Stage(NamedTuple):
    """It holds the weights that lie behind equally many other matrices, as one layer's do."""

    matrices: list[tuple[int, Array]]  # in×out, each with the mixings on its longest path
    biases: list[Array]
    attention: list[Array]
    heads: list[Step]  # the matrices that mix by attention


def _stages(at: Lowering) -> list[_Stage]:
    main = main_path(at)
    order = walk([at.output])
    live = downstream(order, lambda step: step is at.features)
    learned = downstream(order, lambda step: step.is_given) - live
    before, after = dict.fromkeys(main, 0), dict.fromkeys(main, 0)
    for step in reversed(main):
        for x in after.keys() & step.operands:
            after[x] = max(after[x], after[step] + is_mixing(step))

    stages: list[_Stage] = []
    depth = dict.fromkeys(order, 0)
    for step in (x for x in order if x in live):
        depth[step] = max((depth[x] for x in step.operands), default=0)
        if step in before:
            before[step] = max((before.get(x, 0) for x in step.operands), default=0) + is_mixing(
                step
            )
        if depth[step] and step in before and is_mixing(step) and step.operands[0] in live:
            stages[depth[step] - 1].heads.append(step.operands[0])
        used = [x for x in step.operands if x in learned]
        if not used or (step in at.told and "norm" in at.told[step].op.name):
            continue
        W, H = storage.dense(at.recorded(used[0])), step.operands[0]
        if step in before and type(step.operation) is Product and H in live:
            depth[step] += 1
            stages += [_Stage([], [], [], [])] * (depth[step] > len(stages))
            parts = H.operands if isinstance(H.operation, Concat) else (H,)
            if len({before.get(x) for x in parts}) == 1:  # as the heads of the layer before are
                parts = (H,)
            pieces = np.split(W, np.cumsum([x.columns.size for x in parts])[:-1])
            hops = (before.get(x, 0) + after[step] for x in parts)
            stages[depth[step] - 1].matrices.extend(zip(hops, pieces, strict=True))
        elif depth[step] and step in before and isinstance(step.operation, Sum):
            stages[depth[step] - 1].biases.append(W)
        elif depth[step] and step not in before and isinstance(step.operation, Product | Hadamard):
            stages[depth[step] - 1].attention.append(W.ravel())
    return stages


def _by_use(at: Lowering, meant: Sequence[Layer]) -> Iterator[Arrays | list[Array]]:
    """Yield the weights under our keys. Nothing says which half of an attention vector is which."""
    stages = _stages(at)
    if meant[0].name == "formula":
        for sign in 1, -1:
            matrices = (
                [W for _, W in sorted(x.matrices, key=lambda m: -sign * m[0])] for x in stages
            )
            yield [
                x
                for own, stage in zip(matrices, stages, strict=True)
                for x in (*own, *_bias(stage))
            ]
        return
    if len(stages) != sum(isinstance(layer, Weighted) for layer in meant):
        return
    for halves in (("a_dst", "a_src"), ("a_src", "a_dst"))[: 1 + any(x.attention for x in stages)]:
        waiting, norms = iter(stages), batch_norms(at)
        with suppress(ValueError, StopIteration):
            matrices_of = []
            for layer in meant:
                is_norm = isinstance(layer, BatchNorm)
                own = _letters(layer, next(waiting), halves) if isinstance(layer, Weighted) else {}
                matrices_of.append(next(norms).matrices if is_norm else own)
            yield by_key(meant, matrices_of)


def _bias(stage: _Stage) -> list[Array]:
    return (
        [np.sum(stage.biases, axis=0).ravel()] if len({x.shape for x in stage.biases}) == 1 else []
    )


def _letters(layer: Layer, stage: _Stage, halves: tuple[str, str]) -> Arrays:
    """Return a layer's matrices by letter, or raise ValueError if the stage has others."""
    matrices = [W for _, W in sorted(stage.matrices, key=lambda x: x[0])]
    found = dict(zip("b", _bias(stage), strict=False))
    if layer.name == "sage" and len(matrices) <= 2:
        return found | {"W": matrices[-1], "V": matrices[0]}  # with one, its own term is missing
    if layer.name == "cheb":
        return found | {f"W_{k}": W for k, W in enumerate(matrices)}
    if layer.name != "gat":
        (found["W"],) = matrices
        return found

    # Each head has its own module, or they share one W, and the vectors have a part for each.
    W, vectors = np.hstack(matrices), stage.attention
    heads = max(len(stage.heads), 1)
    if len(matrices) == 1 and len(vectors) == 2:
        both = np.stack(vectors).reshape(2, heads, -1).swapaxes(0, 1)
    else:
        both = np.concatenate(vectors).reshape(heads, 2, -1)
    for head, own in enumerate(np.hsplit(W, heads)):
        part = f"_{head + 1}" if heads > 1 else ""
        found[f"W{part}"] = own
        found |= {f"{x}{part}": a[:, None] for x, a in zip(halves, both[head], strict=True)}
    return found
