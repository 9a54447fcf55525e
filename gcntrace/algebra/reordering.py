"""Take a formula's products in a cheaper order. The maths stays the same."""

from __future__ import annotations

from collections.abc import Mapping

from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.operations.arithmetic import Hadamard, Product, Sum, Transpose
from gcntrace.algebra.operations.learning import Combination
from gcntrace.algebra.steps import Outside, Step, make, rewrite, walk

_RESULTS = Role.FEATURES, Role.SCORE, Role.HIDDEN


def weights_first(output: Step, *, always: bool = False) -> Step:
    """Turn (ÂH)W into Â(HW) wherever W makes H narrower, however many times Â was applied."""

    def change(step: Step) -> Step:
        if not isinstance(step.operation, Product):
            return step
        left, right = step.operands
        is_transposed = isinstance(right.operation, Transpose) and step.columns.is_entities
        H, W = (right.T, left.T) if is_transposed else (left, right)  # W Sᵀ is (S Wᵀ)ᵀ
        if W.rows.is_entities or not (always or W.shape[1] < W.shape[0]):
            return step
        chain = _find_chain(H, through_results=always)
        if not any(chain.values()):
            return step
        result = _multiply_early(H, W, chain)
        return (make(Transpose(), result) if is_transposed else result).named_like(step)

    return rewrite([output], change)[output]


def _find_inner_operands(step: Step) -> list[Step]:
    """Return the operands that W can go to instead, since the step treats every column alike."""
    operation, operands = step.operation, step.operands
    wide = [x for x in operands if x.columns is not SINGLE]
    if isinstance(operation, Product):
        return [operands[1]] if operands[1].rows.is_entities else []
    if isinstance(operation, Combination):
        return list(operands[1:])
    if isinstance(operation, Sum) and len(wide) == 2:
        return wide
    return wide if isinstance(operation, Hadamard) and len(wide) == 1 else []


def _find_chain(H: Step, *, through_results: bool) -> dict[Step, list[Step]]:
    """Return each step that W passes, with where W goes next, or stops at, with nothing."""
    chain: dict[Step, list[Step]] = {}
    pending = [H]
    while pending:
        step = pending.pop()
        if step not in chain:
            is_reused = step.role in _RESULTS and not through_results
            chain[step] = [] if is_reused else _find_inner_operands(step)
            pending += chain[step]
    return chain


def _multiply_early(H: Step, W: Step, chain: Mapping[Step, list[Step]]) -> Step:
    """Return H W, with W applied before any mixing."""
    new: dict[Step, Step] = {}
    for step in walk([H], known=Outside(chain)):
        if chain[step]:
            operands = (new[x] if x in chain[step] else x for x in step.operands)
            new[step] = make(step.operation, *operands)
        else:
            new[step] = step @ W
    return new[H]
