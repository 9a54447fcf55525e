"""The rules that work entry by entry."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.operations import activations as act
from gcntrace.algebra.operations.entrywise import Inverse, InverseLength, Larger
from gcntrace.algebra.operations.recorded import ActivationFunction, Function
from gcntrace.algebra.steps import Step, constant
from gcntrace.algebra.storage import Array
from gcntrace.recording.lowering import Lowering, Proposal
from gcntrace.recording.matrices import is_number, number
from gcntrace.recording.rules import messages
from gcntrace.recording.tape import Kind, Op, leaves
from gcntrace.recording.tensors import Dims, choose_rows, unify

_ACTIVATIONS: dict[str, Callable[[Op], Operation]] = {
    "relu": lambda _: act.Relu(),
    "leaky_relu": lambda op: act.LeakyRelu(op["negative_slope"]),
    "_prelu_kernel": lambda op: act.LeakyRelu(op["weight"].value.item()),
    "elu": lambda _: act.Elu(),
    "tanh": lambda _: act.Tanh(),
    "sigmoid": lambda _: act.Sigmoid(),
}
ACTIVATIONS = {"gelu", "silu", "mish", "celu", "softplus", "hardtanh", "hardswish"}
ACTIVATIONS |= {"hardsigmoid", "log_sigmoid_forward", "threshold", *_ACTIVATIONS}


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


def _is_zero(at: Lowering, step: Step) -> bool:
    return is_number(step) and not at.compute(step).any()


def added(at: Lowering, op: Op) -> Iterator[Proposal]:
    rows, (A, B) = _operands(at, op, op["self"], op["other"])
    A, B = (B, A) if op.name == "rsub" else (A, B)
    B = B if op["alpha"] == 1 else number(op["alpha"]) * B
    if op.name != "add":
        yield Proposal(A - B, rows, "Y", "subtract")
    for zero, other in (A, B), (B, A):
        if _is_zero(at, zero):  # as Python's sum() begins
            yield Proposal(other, rows)
    letter = "" if is_number(A) or is_number(B) else "Y"
    is_bias = B.is_given and B.rows is SINGLE
    yield Proposal(A + B, rows, letter, "add the bias" if is_bias else "add")


def multiplied(at: Lowering, op: Op) -> Iterator[Proposal]:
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
            yield Proposal(at.rescalers[S](column), rows, "S", at.captions[S].title)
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


def masked(at: Lowering, op: Op) -> Iterator[Proposal]:
    """Yield `where` or `masked_fill` as a sum of products with the mask."""
    names = ("condition", "self", "other") if op.name == "where" else ("mask", "value", "self")
    rows, (mask, A, B) = _operands(at, op, *(op[name] for name in names))
    terms = [x * y for x, y in ((mask, A), (1 - mask, B)) if not _is_zero(at, y)]
    if terms:
        yield Proposal(sum(terms[1:], terms[0]), rows, "Q", "mask")


def larger(at: Lowering, op: Op) -> Iterator[Proposal]:
    rows, (A, B) = _operands(at, op, op["self"], op["other"])
    if A.shape == B.shape:
        yield Proposal(A.apply(Larger(), B), rows, "T", "take the larger")


def function(at: Lowering, op: Op) -> Iterator[Proposal]:
    """Yield one of our activations, or else PyTorch's own function in double precision."""
    source, *rest = op.sources
    if op.place or any(np.prod(x.shape) > 1 for x in rest) or source.shape != op.shape:
        return
    rows = choose_rows(at.tensor(source))
    H = at.matrix(at.tensor(source), rows)
    if op.name in _ACTIVATIONS:
        yield Proposal(
            H.apply(_ACTIVATIONS[op.name](op)), rows, "F", "activate", is_guess=op.name == "elu"
        )
    if op.name == "pow" and op["exponent"] == 2:
        yield Proposal(H * H, rows, "Q", "square")
    if all(x.kind is not Kind.LIVE for x in rest):
        name, is_activation = op.name.replace("_", ""), op.name in ACTIVATIONS
        kind = ActivationFunction if is_activation else Function
        step = H.apply(kind(name, *_in_numpy(op)))
        yield Proposal(step, rows, "F", "activate" if is_activation else f"{name} of each entry")


def _in_numpy(op: Op) -> tuple[Callable[[Array], Array], str]:
    """Return an operation as a function of its first tensor, and its other arguments as text."""
    import torch

    def plain(x: Any) -> Any:
        return x.value.item() if isinstance(x, Op) else x

    def compute(x: Array) -> Array:
        given = torch.tensor(x, dtype=torch.float64)
        result = packet(*arguments[:place], given, *arguments[place:], **keywords)
        return np.asarray(leaves(result)[0], float)

    packet = getattr(torch.ops.aten, op.name)  # which is not in place
    place = op.arguments.index(op.sources[0])
    arguments = [plain(x) for k, x in enumerate(op.arguments) if k != place]
    keywords = {key: plain(x) for key, x in op.keywords.items()}
    others = (*arguments, *keywords.values())
    return compute, ", ".join(f"{x:.6g}" if isinstance(x, float) else str(x) for x in others)
