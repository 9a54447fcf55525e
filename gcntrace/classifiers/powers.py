"""L = D - A, and its powers applied to the features."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations import Cell, Difference
from gcntrace.algebra.operations.arithmetic import Product
from gcntrace.algebra.operations.learning import Combination
from gcntrace.algebra.steps import Step, given, superscript
from gcntrace.classifiers.spectrum import spectral_remarks
from gcntrace.errors import GcntraceError, by, counted, quoted
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer, PartialTrace, require_steps
from gcntrace.layers.scope import Scope
from gcntrace.system import limits
from gcntrace.system.limits import WHOLE_UP_TO

DEFAULT_K = 10
_FILL_IN = 3_000_000  # non-zeros that a power of L may reach by default


@dataclass(frozen=True)
class Powers(Layer):
    """x⁽⁰⁾ = X and x⁽ᵏ⁾ = L x⁽ᵏ⁻¹⁾ up to k = K, all N×F."""

    k: int = DEFAULT_K
    normalized: bool = False

    name = "powers"
    overflow_fix = "Use a smaller K, or --normalized."
    telling_step = "X1"

    def __post_init__(self) -> None:
        require_steps(self.k)

    def __call__(self, H: Step, at: Scope) -> Step:
        return self.powers(H, at, "x")[-1]

    def powers(self, X: Step, at: Scope, letter: str) -> list[Step]:
        L = at.graph.L_normalized if self.normalized else at.graph.L
        multiply = Product() if self.normalized else _Differences()
        x = [X]
        for k in range(1, self.k + 1):
            key, symbol = f"{letter.upper()}{k}", letter + superscript(k)
            power = L.apply(multiply, x[-1])
            x.append(at.show_named(power.named(key, symbol, "Differences from neighbours")))
        return x

    def input_name(self, *, is_scaled: bool) -> tuple[str, str]:
        return "X0", "x⁽⁰⁾"

    def describe(self) -> str:
        which = "normalised Laplacian" if self.normalized else "Laplacian"
        return f"powers of the {which} up to K = {self.k}"

    def examples(self, steps: Mapping[str, Step]) -> list[Step]:
        return [steps["X1"]] if "X1" in steps else []

    def shapes(self, output: Step) -> str:
        return f"L is N×N, so every power keeps the shape of X, {by(output.shape)}."

    def remarks(self, step: Step, trace: PartialTrace) -> Iterator[str]:
        if re.fullmatch(r"X\d+", step.key):
            yield from _precision(step, trace)
        if step.key == f"X{self.k}":
            yield from _growth(step, self.k, trace)
        yield from spectral_remarks(step, trace, normalized=self.normalized)


class _Differences(Product):
    """(D - A) x, whose rows are the sums of a node's differences from its neighbours."""

    def differences(self, step: Step, i: int, j: int, values: Values) -> list[Difference]:
        L, x = step.operands
        A = L.operands[1]
        weights = storage.row(values[A], i)
        return [
            Difference(None if weights[k] == 1 else Cell(A, i, k), Cell(x, i, j), Cell(x, k, j))
            for k in np.flatnonzero(weights).tolist()
            if k != i
        ]


def default_k(graph: Graph, *, whole_powers: bool) -> tuple[int, list[str]]:
    """Return K = N up to a cap, or less if powers of a sparse X would fill in, and any note."""
    size = len(graph.nodes)
    K = min(size, DEFAULT_K)
    if whole_powers and fills_in(graph):
        step = storage.entrywise(np.abs, graph.adjacency) + graph.features
        power = step
        for k in range(1, K):
            if storage.product_size(step, power) > _FILL_IN:
                return k, [f"K = {k}, since higher powers of L take much memory. -k sets it."]
            power = storage.product(step, power)
    if size > K:
        return K, [
            f"The Laplacian method takes K = N = {size}; the default stops at {K}. -k sets it."
        ]
    return K, []


def fills_in(graph: Graph) -> bool:
    """Return whether X is a large I, so that the powers are those of L itself."""
    return storage.is_sparse(graph.features) and not graph.has_features


def _precision(step: Step, trace: PartialTrace) -> Iterator[str]:
    L, previous = step.operands
    if previous in trace.rounded:
        trace.rounded.add(step)
        return
    if 2 * trace.largest[L] * trace.largest[previous] * L.rows.size < WHOLE_UP_TO:
        return
    sizes = (storage.entrywise(np.abs, trace.values[x]) for x in step.operands)
    with np.errstate(over="ignore"):
        is_rounded = storage.largest(storage.product(*sizes)) >= WHOLE_UP_TO
    if is_rounded:
        trace.rounded.add(step)
        where = "decimals" if trace.is_exact else "values"
        yield (
            f"Precision is lost from {step.symbol} on: its sums pass 2^53, past which float64 "
            f"skips whole numbers, so the {where} are rounded."
        )


def _growth(step: Step, K: int, trace: PartialTrace) -> Iterator[str]:
    first, last = trace.largest[trace.steps["X0"]], trace.largest[step]
    growth = f"The powers grow: the largest magnitude goes from {_size(first)} to {_size(last)}"
    if len(trace.graph.nodes) > storage.DENSE_NODES or trace.graph.directed:
        if last > 2 * first:
            yield f"{growth}."
        return
    spectrum = np.linalg.eigvalsh(trace.values[trace.steps["L"]])
    top = np.abs(spectrum).max()
    if last > 2 * first:
        yield f"{growth}, and the norm by up to ×{top:.3g} a step (L's top eigenvalue)."
    distinct = 1 + int(np.count_nonzero(np.diff(spectrum) > 1e-12 * top))
    if distinct <= K:
        yield (
            f"L has {counted(distinct, 'distinct eigenvalue')}, so the powers from "
            f"x{superscript(distinct)} on add nothing: each combines the earlier ones."
        )


def _size(x: float) -> str:
    return f"{x:.0f}" if 1e5 < x < 1e12 else f"{x:.6g}"


_FIX = "Give h0,h1,... as decimals with commas between, such as 1,-0.25."


@dataclass(frozen=True)
class Filter(Powers):
    """S = h₀ x⁽⁰⁾ + … + hₖ x⁽ᵏ⁾."""

    name = "filter"
    telling_step = ""
    overflow_fix = "Give --filter fewer or smaller numbers, or use --normalized."

    def __call__(self, H: Step, at: Scope) -> Step:
        powers = Axis("power", self.k + 1)
        h = given("h", SINGLE, powers, title="Weight of each power", role=Role.COEFFICIENT)
        S = h.apply(Combination(), *self.powers(H, at, "x"))
        return at.show_named(S.named("S", title="Combine the powers"))

    def describe(self) -> str:
        return f"a filter on {super().describe()}"


def coefficients(typed: str | float | Iterable[float], k: int | None) -> list[float]:
    """Return the h of `--filter`, whose length leaves `-k` no choice.

    >>> coefficients("1, -0.25", None)
    [1.0, -0.25]
    """
    if isinstance(typed, str) or not isinstance(typed, Iterable):
        h = [_number(word.strip()) for word in str(typed).split(",")]
    else:
        h = [_number(str(item)) for item in typed]
    if not h:
        raise GcntraceError(f"--filter has no numbers. {_FIX}")
    limits.require("powers in --filter", len(h) - 1, limits.DEPTH, "Give fewer numbers.")
    if k is not None and k != len(h) - 1:
        raise GcntraceError(
            f"--filter has {counted(len(h), 'number')}, so K is {len(h) - 1}, not {k}. Drop -k."
        )
    return h


def _number(word: str) -> float:
    numerator, is_fraction, denominator = word.partition("/")
    try:
        number = float(numerator) / float(denominator) if is_fraction else float(word)
    except (ValueError, ZeroDivisionError):
        number = math.nan
    if not math.isfinite(number):
        what = f"{quoted(word)}, which is not a finite number" if word else "an empty place"
        raise GcntraceError(f"--filter has {what}. {_FIX}")
    return number
