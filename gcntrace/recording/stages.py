"""A live model's weights, by the order and the way in which its steps use them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.operations.arithmetic import Concat, Hadamard, Product, Sum
from gcntrace.algebra.operations.edges import NeighbourMax
from gcntrace.algebra.steps import Step, downstream, walk
from gcntrace.algebra.storage import Array
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.batchnorm import BatchNorm
from gcntrace.recording.layers import batch_norms
from gcntrace.recording.lowering import Lowering
from gcntrace.weights.keys import Arrays, by_key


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


class Stage(NamedTuple):
    """It holds the weights that lie behind equally many other matrices, as one layer's do."""

    matrices: list[tuple[int, Array]]  # in×out, each with the mixings on its longest path
    biases: list[Array]
    attention: list[Array]
    heads: list[Step]  # the matrices that mix by attention


def find_stages(at: Lowering) -> list[Stage]:
    main, order = main_path(at), walk([at.output])
    live = downstream(order, lambda step: step is at.features)
    learned = downstream(order, lambda step: step.is_given) - live
    on_main = set(walk(x for step in main for x in step.operands if x in learned))
    before, after = _count_mixings(main)

    stages: list[Stage] = []
    modules: list[str] = []
    depth = dict.fromkeys(order, 0)
    for step in (x for x in order if x in live):
        operation, is_main = step.operation, step in before
        used = [x for x in step.operands if x in learned]
        is_matrix = type(operation) is Product and used == [step.operands[1]]
        is_matrix = is_matrix and not on_main.isdisjoint(walk(used))  # else it scores the edges
        depth[step] = max((depth[x] for x in step.operands), default=0) + is_matrix
        if depth[step] > len(stages):
            stages.append(Stage([], [], [], []))
            modules.append(_path_of(at, step))
        if not depth[step] or (step in at.captions and "norm" in at.captions[step].op.name):
            continue
        stage = stages[depth[step] - 1]
        if is_main and is_mixing(step) and live.issuperset(step.operands):
            stage.heads.append(step.operands[0])
        elif is_matrix and is_main:
            H = step.operands[0]
            parts = H.operands if isinstance(H.operation, Concat) else (H,)
            if len({before.get(x) for x in parts}) == 1:  # parts that are mixed alike are heads
                parts = (H,)
            ends = np.cumsum([x.columns.size for x in parts])[:-1]
            pieces = np.split(storage.dense(at.recorded(used[0])), ends)
            stage.matrices.extend(
                zip((before.get(x, 0) + after[step] for x in parts), pieces, strict=True)
            )
        elif used and is_main and isinstance(operation, Sum):
            stage.biases.append(at.recorded(used[0]))
        elif used and not (is_main or is_matrix) and isinstance(operation, Product | Hadamard):
            stage.attention.append(storage.dense(at.recorded(used[0])).ravel())

    # A bias that was declared and never added was meant all the same.
    for stage, path in zip(stages, modules, strict=True):
        shape = (stage.matrices[0][1].shape[1],)
        unused = [x for x in at.unused_weights() if x.name.startswith(path) and x.shape == shape]
        if len(unused) == 1 and not stage.biases:
            stage.biases.append(unused[0].value[None])
    return stages


def _count_mixings(main: list[Step]) -> tuple[dict[Step, int], dict[Step, int]]:
    """Return the most mixings that lie before each step, and after it."""
    before, after = dict.fromkeys(main, 0), dict.fromkeys(main, 0)
    for step in main:
        before[step] = max((before.get(x, 0) for x in step.operands), default=0) + is_mixing(step)
    for step in reversed(main):
        for x in after.keys() & step.operands:
            after[x] = max(after[x], after[step] + is_mixing(step))
    return before, after


def _path_of(at: Lowering, step: Step) -> str:
    call = at.captions[step].op.call if step in at.captions else None
    return f"{call.owner.path}." if call and call.owner.path else ""


def own_shares(at: Lowering) -> Iterator[float]:
    """Yield the 1 + ε of each sum of a node's own row and its neighbours'."""
    for step in main_path(at):
        if isinstance(step.operation, Sum) and any(map(is_mixing, step.operands)):
            scales = [x.operands[0] for x in step.operands if isinstance(x.operation, Hadamard)]
            yield next((at.recorded(x).item() for x in scales if x.shape == (1, 1)), 1.0)


def arrange(
    stages: list[Stage], meant: Sequence[Layer], at: Lowering
) -> Iterator[Arrays | list[Array]]:
    """Yield the weights under our keys, in each order that their use leaves open."""
    if meant[0].name == "formula":
        for way in -1, 1:
            yield [x for stage in stages for x in (*_matrices(stage)[::way], *_bias(stage))]
        return
    if len(stages) != sum(isinstance(layer, Weighted) for layer in meant):
        return
    found: list[Arrays] = []
    for is_swapped, is_by_head in product([False, True], repeat=2):
        waiting, norms, matrices = iter(stages), batch_norms(at), []
        with suppress(ValueError, StopIteration):
            for layer in meant:
                own = next(norms).matrices if isinstance(layer, BatchNorm) else {}
                if isinstance(layer, Weighted):
                    own = _letters(layer, next(waiting), is_swapped, is_by_head)
                matrices.append(own)
            arrays = by_key(meant, matrices)
            if not any(all(map(np.array_equal, arrays.values(), x.values())) for x in found):
                found.append(arrays)
    yield from found


def _distinct(arrays: Iterable[Array]) -> list[Array]:
    return list({(x.shape, x.tobytes()): x for x in arrays}.values())


def _matrices(stage: Stage) -> list[Array]:
    """Return its matrices, those whose rows are mixed least first."""
    return _distinct(W for _, W in sorted(stage.matrices, key=lambda x: x[0]))


def _bias(stage: Stage) -> list[Array]:
    is_one_shape = len({x.shape for x in stage.biases}) == 1
    return [np.sum(_distinct(stage.biases), axis=0).ravel()] if is_one_shape else []


def _letters(layer: Layer, stage: Stage, is_swapped: bool, is_by_head: bool) -> Arrays:
    """Return a layer's matrices by letter, or raise ValueError if the stage has others."""
    matrices, found = _matrices(stage), dict(zip("b", _bias(stage), strict=False))
    if layer.name == "sage" and len(matrices) <= 2:
        if is_swapped and len({mixings for mixings, _ in stage.matrices}) == 1:
            matrices = matrices[::-1]
        return found | {"W": matrices[-1], "V": matrices[0]}  # with one, its own term is missing
    if layer.name == "cheb":
        return found | {f"W_{k}": W for k, W in enumerate(matrices)}
    if layer.name != "gat":
        (found["W"],) = matrices
        return found

    # The vectors come head by head, or half by half, and nothing says which half is which.
    heads, vectors = max(len(stage.heads), 1), np.concatenate(stage.attention)
    both = (
        vectors.reshape(heads, 2, -1)
        if is_by_head
        else vectors.reshape(2, heads, -1).swapaxes(0, 1)
    )
    for head, W in enumerate(np.hsplit(np.hstack(matrices), heads)):
        part = f"_{head + 1}" if heads > 1 else ""
        a_dst, a_src = both[head, ::-1] if is_swapped else both[head]
        found |= {f"W{part}": W, f"a_dst{part}": a_dst[:, None], f"a_src{part}": a_src[:, None]}
    return found
