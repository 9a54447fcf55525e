"""The graph convolution of Kipf and Welling (2017)."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations.activations import Sigmoid, Softmax
from gcntrace.algebra.steps import Step, with_role
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError
from gcntrace.layers.base import PartialTrace, Weighted
from gcntrace.layers.scope import Scope

_LIKENESS_CELLS = 2_000_000  # in larger matrices, do not look for likenesses


class Gcn(Weighted):
    """Z = Â H W + b, from N×N Â, N×F H and F×width W."""

    name = "gcn"

    def __call__(self, H: Step, at: Scope) -> Step:
        W = at.weight("W", H.columns, at.columns(self.width))
        AH = at.show(at.graph.A_hat @ H, "ÂH", "mix neighbours")
        return self.biased(AH @ W, at)

    def remarks(self, step: Step, trace: PartialTrace) -> Iterator[str]:
        if step.role is not Role.HIDDEN:
            return
        H, W = trace.values[step], trace.steps[f"W{step.layer}"]
        if _has_equal_rows(trace.values[W].T) and _has_equal_rows(H.T) and trace.once("columns"):
            yield f"The columns of {step.symbol} are equal because those of {W.symbol} are."
        if step.layer != 0:
            yield from _over_smoothing(step, trace)
        elif _has_equal_rows(H) and _has_equal_rows(trace.values[trace.steps["A_hat"]]):
            yield (
                f"The rows of {step.symbol} are equal because those of Â are: every node is "
                "linked to every other, so each takes the same average."
            )


def _over_smoothing(step: Step, trace: PartialTrace) -> Iterator[str]:
    if step is not list(trace.steps.values())[-1]:  # only where the trace ends in it
        return
    results = with_role(trace.steps.values(), Role.HIDDEN)
    first, last = _unshifted(results[0]), _unshifted(step)
    if max(math.prod(first.shape), math.prod(last.shape)) > _LIKENESS_CELLS:
        return
    before, after = (_spread(trace.values[x], _limit(trace)) for x in (first, last))
    if not (before > 1e-9 and after < min(before / 3, 0.1) and trace.largest[last]):
        return
    # Biases and activations can make rows alike too, and they still do where there is no edge.
    with np.errstate(all="ignore"), suppress(GcntraceError):
        alone = Values({**trace.values.inputs, "A": trace.values.inputs["I"]})[last]
        if not after < _spread(alone, np.ones((last.rows.size, 1))) / 3:
            return
        yield (
            f"The rows grow alike with depth (over-smoothing): allowing for degree, they differ by "
            f"{100 * before:.2g}% of their size in {first.symbol} and {100 * after:.2g}% in "
            f"{last.symbol}."
        )


def _unshifted(H: Step) -> Step:
    """Return the input of an activation that moves 0, since that gives all rows a common part."""
    return H.operands[0] if isinstance(H.operation, Sigmoid | Softmax) else H


def _limit(trace: PartialTrace) -> Array:
    """Return where repeated mixing ends: each row is one vector times this, √degree or 1."""
    degrees = storage.total(trace.graph.adjacency, 1) + 1
    return np.sqrt(degrees.clip(0)) if "D_inv_sqrt" in trace.steps else np.ones_like(degrees)


def _spread(H: Value, limit: Array) -> float:
    """Return how far H is from that limit, as a share of its size."""
    limit = limit / (np.linalg.norm(limit) or 1)
    H = storage.dense(H) / (storage.largest(H) or 1)
    return float(np.linalg.norm(H - limit @ (limit.T @ H)) / (np.linalg.norm(H) or 1))


def _has_equal_rows(m: Value) -> bool:
    if m.shape[0] < 2 or storage.is_sparse(m):
        return False
    near = 1e-12 * storage.largest(m[:1])
    with np.errstate(over="ignore"):
        return all(storage.largest(part - m[0]) <= near for part in (m[1:2], m))
