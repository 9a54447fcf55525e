"""Which rule lowers which operation, and the rules that move, join or change entries."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.operations import activations as act
from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.operations.edges import EdgeSoftmax
from gcntrace.algebra.operations.entrywise import Inverse, InverseLength, InverseRoot, Larger
from gcntrace.algebra.operations.recorded import ActivationFunction, Function, Rearrange
from gcntrace.algebra.steps import Step, constant
from gcntrace.algebra.storage import Array
from gcntrace.recording import messages, products, tensors
from gcntrace.recording.lowering import MASKED, Lowering, Proposal, Rule, Told, is_number, number
from gcntrace.recording.tape import MOVES, SAME, Kind, Op
from gcntrace.recording.tensors import Dims, Tensor, choose_rows, open_axis, others, unify

_ACTIVATIONS: dict[str, Callable[[Op], Operation]] = {
    "relu": lambda _: act.Relu(),
    "leaky_relu": lambda op: act.LeakyRelu(op["negative_slope"]),
    "_prelu_kernel": lambda op: act.LeakyRelu(op["weight"].value.item()),
    "elu": lambda _: act.Elu(),
    "tanh": lambda _: act.Tanh(),
    "sigmoid": lambda _: act.Sigmoid(),
}
_OTHER_ACTIVATIONS = {"gelu", "silu", "mish", "celu", "softplus", "hardtanh", "hardswish"}
_OTHER_ACTIVATIONS |= {"hardsigmoid", "log_sigmoid_forward", "threshold", *_ACTIVATIONS}
BATCH_NORMS = "native_batch_norm", "_native_batch_norm_legit_no_training", "cudnn_batch_norm"


def rule_for(op: Op) -> Rule:
    if op.name in _RULES:
        return _RULES[op.name]
    return _function if op.has_tag("pointwise") else lambda *_: ()


# Moving entries


def _same(at: Lowering, op: Op) -> Iterator[Tensor]:
    before, after = op.sources[0].as_tensor(), op.as_tensor()
    if (
        after.is_floating_point()
        or after.dtype == before.dtype
        or storage.is_whole(op.sources[0].value)
    ):
        yield at.tensor(op.sources[0])


def _moved(at: Lowering, op: Op) -> Iterator[Tensor]:
    """Yield where each entry came from, by running the operation on the cells' positions."""
    import torch

    def move(positions: Array) -> Array:
        if op.name.endswith("view"):
            return tensors.compact(positions.reshape(op.shape))
        core = positions[tuple(slice(None if x else 1) for x in positions.strides)]
        given = torch.from_numpy(np.array(core)).expand(positions.shape)
        name = getattr(torch.ops.aten, op.name)  # which is not in place
        moved = op.run(lambda x: given if x is source else x.as_tensor().cpu(), name)
        return tensors.compact(moved.numpy())

    source, *indices = op.sources
    if source.kind is Kind.LIVE and all(x.kind is Kind.CONSTANT for x in indices):
        yield at.tensor(source).map(move)


def _joined(at: Lowering, op: Op) -> Iterator[Proposal | Tensor]:
    dim = op["dim"] % len(op.shape)
    parts = [at.tensor(x) for x in op["tensors"] if 0 not in x.shape]
    if op.name == "stack":
        parts = [x.map(lambda array: np.expand_dims(array, dim)) for x in parts]
    rows = max((choose_rows(x) for x in parts), key=len)
    steps = [at.matrix(x, rows) for x in parts]
    if dim in rows or len(parts) == 1 or not rows:
        yield from _filled(at, op, parts[0] if len(parts) == 1 else None)
        return
    # The parts may interleave, as when the halves of each head are joined.
    pieces = [tensors.unfold(op, step, rows, x.shape) for step, x in zip(steps, parts, strict=True)]
    columns, start = [], 0
    for piece, step in zip(pieces, steps, strict=True):
        first = tuple(slice(1 if d in rows else None) for d in range(len(op.shape)))
        columns.append(piece.arrays[1][first] + start)
        start += step.columns.size
    step = at.tell(products.side_by_side(steps), "K", "put side by side")
    places = tensors.positions(rows, op.shape), np.concatenate(columns, dim)
    yield Tensor(op, step, tuple(np.broadcast_to(x, op.shape) for x in places))


def _filled(at: Lowering, op: Op, only: Tensor | None = None) -> Iterator[Proposal | Tensor]:
    """Yield a tensor that takes each entry from one of several, by running it on their positions."""
    import torch

    if only:
        yield only
    parts = op["tensors"] or [op["self"], op["values"] or op["src"] or op["source"]]
    steps, places, start = [], {}, 0
    for part in dict.fromkeys(x for x in parts if x):
        tensor = at.tensor(part)
        rows = choose_rows(tensor)
        places[part] = torch.zeros(part.shape, dtype=torch.long)
        if 0 not in part.shape:
            steps.append(step := at.matrix(tensor, rows, broadcasts=not tensor.step))
            i, j = tensors.unfold(part, step, rows, part.shape).arrays
            places[part] = torch.tensor(start + i * step.columns.size + j)
            start += step.rows.size * step.columns.size
    function = getattr(torch.ops.aten, op.name.replace("_index_put_impl", "index_put"))
    filled = op.run(lambda x: places[x] if x in places else x.as_tensor().cpu(), function).numpy()
    rows = (0,) if len(op.shape) == 1 else choose_rows(Tensor(op, None, (filled,)))
    filled = tensors.fold(filled, rows)
    axes = [
        open_axis(kind, size) for kind, size in zip(("row", "column"), filled.shape, strict=True)
    ]
    kinds = {x.rows.kind for x in steps}
    if (
        len(kinds) == 1
        and steps[0].rows.is_entities
        and sum(x.rows.size for x in steps) == len(filled)
    ):
        axes[0] = tensors.joined([x.rows for x in steps])
    yield Proposal(steps[0].apply(Rearrange(filled, *axes), *steps[1:]), rows, "R", "put together")


def _either(*rules: Rule) -> Rule:
    return lambda at, op: chain.from_iterable(rule(at, op) for rule in rules)


# Entry by entry


def _operands(at: Lowering, op: Op, *given: Any) -> tuple[Dims, list[Step]]:
    """Return the dimensions that are rows, and tensors or numbers as steps that fit each other."""
    found = {x: at.tensor(x).broadcast(op.shape) for x in given if isinstance(x, Op)}
    rows = choose_rows(*found.values())
    steps = [
        at.matrix(found[x], rows, broadcasts=True) if isinstance(x, Op) else number(x)
        for x in given
    ]
    unify(*(x.rows for x in steps))
    unify(*(x.columns for x in steps))
    return rows, steps


def _alone(at: Lowering, op: Op) -> tuple[Dims, Step]:
    tensor = at.tensor(op.sources[0])
    rows = choose_rows(tensor)
    return rows, at.matrix(tensor, rows)


def _sum(at: Lowering, op: Op) -> Iterator[Proposal]:
    rows, (A, B) = _operands(at, op, op["self"], op["other"])
    A, B = (B, A) if op.name == "rsub" else (A, B)
    B = B if op["alpha"] == 1 else number(op["alpha"]) * B
    if op.name != "add":
        yield Proposal(A - B, rows, "Y", "subtract")
    for zero, other in (A, B), (B, A):
        if is_number(zero) and not at.compute(zero).any():  # as Python's sum() begins
            yield Proposal(other, rows)
    letter = "" if is_number(A) or is_number(B) else "Y"
    yield Proposal(
        A + B, rows, letter, "add the bias" if B.is_given and B.rows is SINGLE else "add"
    )


def _times(at: Lowering, op: Op) -> Iterator[Proposal]:
    other = -1 if op.name == "neg" else op["other"]
    rows, (A, B) = _operands(at, op, op["self"], other)
    if op.name == "div":
        yield from _normalised(at, op, rows, A, B)
        if is_number(B) and (divisor := at.compute(B).item()):
            B = constant(1 / divisor, f"1/{divisor:.6g}")
        else:
            B = B.apply(Inverse())
    A, B = (B, A) if B.shape == (1, 1) else (A, B)
    for S, scale in (A, B), (B, A):
        if S in at.rescalers and (column := messages.constant_column(at, scale)) is not None:
            yield Proposal(at.rescalers[S](column), rows, "S", at.told[S].title)
    title = "divide" if op.name == "div" else "multiply entry by entry"
    yield Proposal(A * B, rows, "" if A.shape == (1, 1) else "Q", title)


def _normalised(at: Lowering, op: Op, rows: Dims, A: Step, B: Step) -> Iterator[Proposal]:
    """Yield what a division may be the end of."""
    for step in messages.edge_softmax(at, A, B):
        yield Proposal(step, rows, "α", "attention", is_guess=True)
    divisor = op["other"].origin if isinstance(op["other"], Op) else op
    if divisor.name in ("clamp_min", "linalg_vector_norm"):
        step = A * A.apply(InverseLength())
        yield Proposal(step, rows, "N", "scale each row to length 1", is_guess=True)


def _choice(at: Lowering, op: Op) -> Iterator[Proposal]:
    """Yield `where` or `masked_fill` as a sum of products with the mask."""
    given = (op["condition"], op["self"], op["other"])
    rows, (mask, A, B) = _operands(
        at, op, *(given if given[0] else (op["mask"], op["value"], op["self"]))
    )
    terms = [
        x * y for x, y in ((mask, A), (1 - mask, B)) if not is_number(y) or at.compute(y).any()
    ]
    if terms:
        yield Proposal(sum(terms[1:], terms[0]), rows, "Q", "mask")


def _larger(at: Lowering, op: Op) -> Iterator[Proposal]:
    rows, (A, B) = _operands(at, op, op["self"], op["other"])
    if A.shape == B.shape:
        yield Proposal(A.apply(Larger(), B), rows, "T", "take the larger")


def _function(at: Lowering, op: Op) -> Iterator[Proposal]:
    """Yield one of our activations, or else PyTorch's own function in double precision."""
    import torch

    def compute(x: Array) -> Array:
        given = torch.from_numpy(np.array(x, float))
        packet = getattr(torch.ops.aten, op.name)  # which is not in place
        return np.asarray(
            op.run(lambda y: given if y is source else y.as_tensor().item(), packet), float
        )

    source, *rest = op.sources
    if op.place or any(np.prod(x.shape) > 1 for x in rest) or source.shape != op.shape:
        return
    rows, H = _alone(at, op)
    if op.name in _ACTIVATIONS:
        yield Proposal(
            H.apply(_ACTIVATIONS[op.name](op)), rows, "F", "activate", is_guess=op.name == "elu"
        )
    if any(x.kind is Kind.LIVE for x in rest):
        return
    if op.name == "pow" and op["exponent"] == 2:
        yield Proposal(H * H, rows, "Q", "square")
    given = [
        x.value.item() if isinstance(x, Op) else x
        for x in (*op.arguments, *op.keywords.values())
        if x is not source
    ]
    name, more = (
        op.name.replace("_", ""),
        ", ".join(f"{x:.6g}" if isinstance(x, float) else str(x) for x in given),
    )
    try:
        compute(np.ones(1))
    except (RuntimeError, TypeError):  # it takes no floats
        return
    if op.name in _OTHER_ACTIVATIONS:
        yield Proposal(H.apply(ActivationFunction(name, compute, more)), rows, "F", "activate")
    yield Proposal(H.apply(Function(name, compute, more)), rows, "F", f"{name} of each entry")


# Normalising


def _softmax(at: Lowering, op: Op) -> Iterator[Proposal]:
    tensor, is_log = at.tensor(op["self"]), "log" in op.name
    shape, kind = tensor.shape, act.LogSoftmax if is_log else act.Softmax
    dim, rows = op["dim"] % len(shape), choose_rows(tensor)
    if rows == (dim,):
        H = at.matrix(tensor, rows)
        yield from () if is_log else _attention(at, op, others(rows, shape), ())
        yield Proposal(H.apply(kind(0)), rows, "F", "softmax down each column")
        return
    rows = tuple(d for d in rows if d != dim)
    heads = tuple(d for d in others((*rows, dim), shape) if shape[d] > 1)
    if tensors.size_of(heads, shape) > products.MOST_HEADS:
        return
    yield from () if is_log else _attention(at, op, rows, heads)
    parts = [at.matrix(x, rows).apply(kind(1)) for x in tensor.blocks(heads)]
    yield from _by_heads(at, op, parts, rows, heads)


def _attention(at: Lowering, op: Op, rows: Dims, heads: Dims) -> Iterator[Proposal | Tensor]:
    """Yield a softmax over edges, where a mask has hidden the other pairs of a dense matrix."""
    masked = op["self"]
    if op.name == "_sparse_softmax":
        E = at.matrix_of(masked)
        yield Proposal((E.pattern or E).apply(EdgeSoftmax(), E), rows, "α", "attention")
    edges = Tensor(op, None, (1.0 * (masked.value > -MASKED),))
    if edges.arrays[0].all() or tensors.size_of(rows, op.shape) < 2:
        return
    scores = [masked]
    if masked.name in ("where", "masked_fill", "add"):
        scores = [x for x in masked.sources if x.kind is Kind.LIVE and x.shape == op.shape] + scores
    for source in scores:
        parts = []
        for block, mask in zip(at.tensor(source).blocks(heads), edges.blocks(heads), strict=True):
            E, ones = at.matrix(block, rows), tensors.fold(mask.arrays[0], rows)
            if E.shape == (at.nodes.size,) * 2:
                unify(E.rows, E.columns, at.nodes)
            told = Told(masked, "C", "the pairs that the mask keeps")
            C = at.constant(storage.compact(ones), E.rows, E.columns, told)
            parts.append(C.apply(EdgeSoftmax(), E))
        yield from _by_heads(at, op, parts, rows, heads)


def _by_heads(
    at: Lowering, op: Op, parts: list[Step], rows: Dims, heads: Dims
) -> Iterator[Proposal]:
    is_attention = parts[0].is_relation
    words = ("α", "attention") if is_attention else ("F", "activate")
    if len(parts) == 1:
        yield Proposal(parts[0], rows, *words)
        return
    for head, part in enumerate(parts, 1):
        at.tell(part, words[0], f"{words[1]}, head {head}")
    columns = others(rows, op.shape)
    order = [
        *(columns.index(d) for d in heads),
        *(k for k, d in enumerate(columns) if d not in heads),
    ]
    step = products.side_by_side(parts)
    at.tell(step, "K", "put the heads side by side")
    sizes = [op.shape[d] for d in columns]
    index = (
        np.arange(step.columns.size).reshape([sizes[k] for k in order]).transpose(np.argsort(order))
    )
    yield Proposal(at.columns(step, index.ravel()), rows, is_guess=True)


def _norm(at: Lowering, op: Op) -> Iterator[Proposal]:
    """Yield a batch norm, which standardises each column, or a layer norm, each row."""
    tensor = at.tensor(op["input"])
    is_batch = op.name in BATCH_NORMS
    dims = (1,) if is_batch else tuple(range(len(op.shape)))[-len(op["normalized_shape"]) :]
    rows, sizes = others(dims, op.shape), [n if d in dims else 1 for d, n in enumerate(op.shape)]
    H = at.matrix(tensor, rows)

    def row(name: str) -> Step:
        return at.matrix(at.tensor(op[name]).reshape(*sizes), rows, broadcasts=True)

    if op.place:
        return
    if op["running_mean"] and not op["training"]:
        centred, variance = H - row("running_mean"), row("running_var")
    else:
        axis = 0 if is_batch else 1
        share = constant(1 / H.shape[axis], f"1/{H.shape[axis]}")
        centred = at.tell(H - share * H.apply(Total(axis)), "D", "subtract the mean")
        variance = at.tell(share * (centred * centred).apply(Total(axis)), "v", "variances")
    step = centred * (variance + number(op["eps"] or op["epsilon"] or 0)).apply(InverseRoot())
    if op["weight"]:
        step = at.tell(step, "N", "standardise") * row("weight")
    step = step + row("bias") if op["bias"] else step
    yield Proposal(step, rows, "N", "rescale and shift" if op["weight"] else "standardise")


_RULES: dict[str, Rule] = {
    **dict.fromkeys(SAME, _same),
    **dict.fromkeys(MOVES, _moved),
    **dict.fromkeys(("cat", "stack"), _joined),
    **dict.fromkeys(("copy", "slice_scatter", "select_scatter"), _filled),
    **dict.fromkeys(("add", "sub", "rsub"), _sum),
    **dict.fromkeys(("mul", "div", "neg"), _times),
    **dict.fromkeys(("where", "masked_fill"), _choice),
    **dict.fromkeys(_OTHER_ACTIVATIONS, _function),
    **dict.fromkeys(("_softmax", "_log_softmax", "_safe_softmax", "_sparse_softmax"), _softmax),
    **dict.fromkeys((*BATCH_NORMS, "native_layer_norm"), _norm),
    **dict.fromkeys(products.PRODUCTS, products.product),
    **dict.fromkeys(("sum", "mean", "amax", "amin", "max", "min"), products.reduction),
    **dict.fromkeys(messages.GATHERS, _either(messages.gathered, _moved)),
    **dict.fromkeys(messages.SCATTERS, _either(messages.scattered, _filled)),
    "linalg_vector_norm": products.reduction,
    "maximum": _larger,
    "_sparse_coo_tensor_with_dims_and_tensors": messages.sparse_matrix,
}
