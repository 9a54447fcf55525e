"""Watching each step as it is computed: overflow, lost precision, and where the maths surprises."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations.functions import Relu, Sigmoid, Softmax
from gcntrace.algebra.steps import Step, superscript
from gcntrace.algebra.storage import Value
from gcntrace.errors import GcntraceError, counted
from gcntrace.graph.graph import Graph
from gcntrace.models.model import Model

WHOLE_UP_TO = 2**53  # float64 holds every integer below this
_SATURATED = 1e-3
_TWIN_STEPS = 2_000_000  # cells: in larger matrices, do not look for likenesses


class Remarks:
    def __init__(
        self, graph: Graph, model: Model, steps: Mapping[str, Step], values: Values, exact: bool
    ) -> None:
        self._graph, self._steps, self._values, self._exact = graph, steps, values, exact
        self._model = model
        self.notes: dict[Step, list[str]] = {}
        self.extents: dict[
            Step, tuple[int, float, float]
        ] = {}  # non-zeros: how many, and their range
        self.largest: dict[Step, float] = {}
        self.rounded: set[Step] = set()  # powers whose whole numbers cannot be trusted
        self._first_spread = 0.0
        self._said: set[str] = set()

    def observe(self, step: Step) -> None:
        """Compute a step. Those before it must have been observed."""
        if step in self.notes:
            return
        value = self._values[step]
        count, low, high = self.extents[step] = storage.extent(value)
        self.largest[step] = max(abs(low), abs(high)) if count else 0
        family, number = step.key[0], step.key[1:]
        if not math.isfinite(self.largest[step]):
            fix = "Use a smaller K, or --normalized."
            fix = fix if "L" in self._steps else "Use fewer layers, or smaller weights or features."
            raise GcntraceError(f"{step.key} overflows: its values pass 1.8e308. {fix}")
        notes = [*self._activation(step, value), *self._loops(step)]
        if number.isdecimal() and int(number) > 0:
            is_last = f"{family}{int(number) + 1}" not in self._steps
            if family == "H" and "AH0" in self._steps:
                notes += self._layer(step, value, int(number), is_last)
            if family == "X":
                notes += self._precision(step, value)
                notes += self._powers(step, int(number)) if is_last else ()
        self.notes[step] = notes

    def _once(self, topic: str) -> bool:
        is_new = topic not in self._said
        self._said.add(topic)
        return is_new

    def _loops(self, step: Step) -> Iterator[str]:
        if step.key == "A_tilde" and (loops := self._graph.self_loops):
            stays = self._model.convention == "pyg"
            rule = "stays w, as in PyG (the paper makes it w + 1)"
            rule = rule if stays else "becomes w + 1 (with --convention pyg it stays w)"
            yield f"A already has {counted(loops, 'self-loop')}: a loop of weight w {rule}."

    def _activation(self, step: Step, value: Value) -> Iterator[str]:
        cells = math.prod(step.shape)
        if isinstance(step.operation, Relu):
            if zeroed := np.count_nonzero(storage.stored(self._values[step.operands[0]]) < 0):
                yield f"ReLU zeroed {zeroed} of {counted(cells, 'cell')} in {step.symbol}."
        elif isinstance(step.operation, Sigmoid):
            flat = np.count_nonzero(np.minimum(value, 1 - value) < _SATURATED)
            if 4 * flat >= cells:
                yield (
                    f"The sigmoid is saturated in {flat} of {counted(cells, 'cell')} of "
                    f"{step.symbol}: within {_SATURATED} of 0 or 1, where its slope is almost 0."
                )

    def _layer(self, step: Step, H: Value, layer: int, is_last: bool) -> Iterator[str]:
        W = self._steps[f"W{layer - 1}"]
        if _has_equal_rows(self._values[W].T) and _has_equal_rows(H.T) and self._once("columns"):
            yield f"The columns of {step.symbol} are equal because those of {W.symbol} are."
        if math.prod(step.shape) > _TWIN_STEPS:
            return
        A_hat = self._steps["A_hat"]
        if layer == 1 and _has_equal_rows(H) and _has_equal_rows(self._values[A_hat]):
            yield (
                f"The rows of {step.symbol} are equal because those of Â are: every node is "
                "linked to every other, so each takes the same average."
            )
        if layer == 1:
            self._first_spread = self._spread(self._unshifted(step))
        elif is_last and self._first_spread > 1e-9 and "Loss" not in self._steps:
            first, last = self._unshifted(self._steps["H1"]), self._unshifted(step)
            before, after = self._first_spread, self._spread(last)
            if after < min(before / 3, 0.1) and self.largest[last]:
                yield (
                    f"The rows grow alike with depth (over-smoothing): allowing for degree, they "
                    f"differ by {100 * before:.2g}% of their size in {first.symbol} and "
                    f"{100 * after:.2g}% in {last.symbol}."
                )

    def _unshifted(self, H: Step) -> Step:
        """An activation that moves 0 gives all rows a common part, so look at what it was given."""
        return H.operands[0] if isinstance(H.operation, Sigmoid | Softmax) else H

    def _spread(self, step: Step) -> float:
        """How far H is from where repeated mixing ends: each row one vector times √degree."""
        degrees = storage.total(self._graph.adjacency, 1) + 1
        limit = np.sqrt(degrees.clip(0)) if "D_inv_sqrt" in self._steps else np.ones_like(degrees)
        H = storage.dense(self._values[step])
        H = H / (storage.largest(H) or 1)
        limit = limit / (np.linalg.norm(limit) or 1)
        return float(np.linalg.norm(H - limit @ (limit.T @ H)) / (np.linalg.norm(H) or 1))

    def _precision(self, step: Step, value: Value) -> Iterator[str]:
        L, previous = step.operands
        if previous in self.rounded:
            self.rounded.add(step)
        elif 2 * self.largest[L] * self.largest[previous] * len(self._graph.nodes) >= WHOLE_UP_TO:
            sizes = (storage.entrywise(np.abs, self._values[x]) for x in step.operands)
            with np.errstate(over="ignore"):
                is_rounded = storage.largest(storage.product(*sizes)) >= WHOLE_UP_TO
            if is_rounded:
                self.rounded.add(step)
                where = "decimals" if self._exact else "values"
                yield (
                    f"Precision is lost from {step.symbol} on: its sums pass 2^53, past which "
                    f"float64 skips whole numbers, so the {where} are rounded."
                )

    def _powers(self, step: Step, K: int) -> Iterator[str]:
        first, last = self.largest[self._steps["X0"]], self.largest[step]
        is_small = len(self._graph.nodes) <= storage.DENSE_NODES and not self._graph.directed
        spectrum = np.linalg.eigvalsh(self._values[self._steps["L"]]) if is_small else None
        if last > 2 * first:
            growth = (
                f"The powers grow: the largest magnitude goes from {_size(first)} to {_size(last)}"
            )
            if spectrum is not None:
                top = np.abs(spectrum).max()
                growth += f", and the norm by up to ×{top:.3g} a step (L's top eigenvalue)"
            yield f"{growth}."
        if spectrum is not None:
            distinct = 1 + np.count_nonzero(np.diff(spectrum) > 1e-12 * np.abs(spectrum).max())
            if distinct <= K:
                yield (
                    f"L has {counted(int(distinct), 'distinct eigenvalue')}, so the powers from "
                    f"x{superscript(int(distinct))} on add nothing: each combines the earlier ones."
                )


def _size(x: float) -> str:
    return f"{x:.0f}" if 1e5 < x < 1e12 else f"{x:.6g}"


def _has_equal_rows(m: Value) -> bool:
    if m.shape[0] < 2 or storage.is_sparse(m):
        return False
    near = 1e-12 * storage.largest(m[:1])
    with np.errstate(over="ignore"):
        return all(storage.largest(part - m[0]) <= near for part in (m[1:2], m))
