"""The rules for softmax, batch norm and layer norm."""

from __future__ import annotations

from collections.abc import Iterator

from gcntrace.algebra import storage
from gcntrace.algebra.operations import activations as act
from gcntrace.algebra.operations.arithmetic import Total
from gcntrace.algebra.operations.edges import EdgeSoftmax
from gcntrace.algebra.operations.entrywise import InverseRoot
from gcntrace.algebra.steps import Step, constant
from gcntrace.recording import tensors
from gcntrace.recording.lowering import MASKED, Lowering, Proposal
from gcntrace.recording.matrices import Caption, number
from gcntrace.recording.rules import products
from gcntrace.recording.tape import Kind, Op
from gcntrace.recording.tensors import Dims, Tensor, choose_rows, others, unify

BATCH_NORMS = "native_batch_norm", "_native_batch_norm_legit_no_training", "cudnn_batch_norm"


def softmax(at: Lowering, op: Op) -> Iterator[Proposal]:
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


def _attention(at: Lowering, op: Op, rows: Dims, heads: Dims) -> Iterator[Proposal]:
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
            caption = Caption(masked, "C", "the pairs that the mask keeps")
            C = at.constant(storage.compact(ones), E.rows, E.columns, caption)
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
        at.caption(part, words[0], f"{words[1]}, head {head}")
    step = at.caption(products.side_by_side(parts), "K", "put the heads side by side")
    # The step has each head's columns together, and the tensor may not.
    head = tensors.fold(tensors.positions(heads, op.shape), rows)[0]
    yield Proposal(at.columns(step, head.argsort(kind="stable").argsort()), rows, is_guess=True)


def norm(at: Lowering, op: Op) -> Iterator[Proposal]:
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
        centred = at.caption(H - share * H.apply(Total(axis)), "D", "subtract the mean")
        variance = at.caption(share * (centred * centred).apply(Total(axis)), "v", "variances")
    step = centred * (variance + number(op["eps"] or op["epsilon"] or 0)).apply(InverseRoot())
    if op["weight"]:
        step = at.caption(step, "N", "standardise") * row("weight")
    step = step + row("bias") if op["bias"] else step
    yield Proposal(step, rows, "N", "rescale and shift" if op["weight"] else "standardise")
