"""Which rule lowers which of PyTorch's operations. A rule yields its proposals, the best first."""

from __future__ import annotations

from collections.abc import Collection
from itertools import chain

from gcntrace.recording.lowering import Rule
from gcntrace.recording.rules import entries, loops, messages, moving, normalising, products
from gcntrace.recording.tape import MOVES, SAME, Op


def _either(*rules: Rule) -> Rule:
    return lambda at, op: chain.from_iterable(rule(at, op) for rule in rules)


_OPERATIONS: dict[Rule, Collection[str]] = {
    moving.same: SAME,
    moving.moved: MOVES,
    moving.joined: ["cat", "stack"],
    moving.filled: ["copy", "slice_scatter", "select_scatter"],
    loops.edited: ["edit"],
    entries.added: ["add", "sub", "rsub"],
    entries.multiplied: ["mul", "div", "neg"],
    entries.masked: ["where", "masked_fill"],
    entries.larger: ["maximum"],
    entries.function: entries.ACTIVATIONS,
    normalising.softmax: ["_softmax", "_log_softmax", "_safe_softmax", "_sparse_softmax"],
    normalising.norm: [*normalising.BATCH_NORMS, "native_layer_norm"],
    products.product: products.PRODUCTS,
    products.reduction: ["sum", "mean", "amax", "amin", "max", "min", "linalg_vector_norm"],
    _either(messages.gathered, moving.moved): messages.GATHERS,
    _either(messages.scattered, moving.filled): messages.SCATTERS,
    messages.sparse_matrix: ["_sparse_coo_tensor_with_dims_and_tensors"],
}
_RULES = {name: rule for rule, names in _OPERATIONS.items() for name in names}


def rule_for(op: Op) -> Rule:
    if op.name in _RULES:
        return _RULES[op.name]
    return entries.function if op.has_tag("pointwise") else lambda *_: ()
