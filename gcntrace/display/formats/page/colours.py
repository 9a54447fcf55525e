"""The colours that the drawing's nodes can take, each with its legend."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array
from gcntrace.display import notation
from gcntrace.display.formats.layout import shorten
from gcntrace.display.reports.windows import Windows
from gcntrace.tracing.trace import SMALL
from gcntrace.training.result import Fit

PLAIN, _FAULT = "#e4e7ec", "#e5689b"
_CLASS_COLOURS = (
    "#3b7dd8", "#e8862b", "#2fa37a", "#c9529c", "#8a6bd4", "#b99a1a", "#2aa6c4", "#d1524b",
    "#7f9a3a", "#9a7560",
)  # fmt: skip
_NEGATIVE, _NEUTRAL, _POSITIVE = (224, 108, 48), (228, 231, 236), (47, 111, 208)
_SCALE_STOPS = 5


class Colouring(NamedTuple):
    step: str
    column: str
    fills: list[str]  # for each drawn node, as are the texts
    texts: list[str]
    legend: list[tuple[str, str]]  # a fill, and what it stands for
    is_result: bool = False  # of a layer, so not an input or a gradient
    axis: int = 1  # along which the step has its columns of nodes' values
    position: int | None = None  # of this one

    @property
    def title(self) -> str:
        if self.step == "labels":
            return "Labels:"
        if not self.legend:
            return f"Each node has its own colour from {self.step}."
        return f"{self.step}, column {self.column}:"


def list_colourings(windows: Windows, fit: Fit | None, nodes: list[int]) -> Iterator[Colouring]:
    """Yield each way to colour the nodes: by label, as RGB, or by a column of a step."""
    if fit:
        yield _colour_by_label(fit, nodes)
    chosen = set(windows.trace.selected(windows.view))
    for step in windows.trace.sweep():
        if step.is_by_node and step in chosen:
            yield from _colour_by_step(step, windows, nodes)


def choose_colouring(found: list[Colouring], telling_step: str) -> Colouring | None:
    """Return the labels, or the nodes' own colours, or the step that tells most, or the last."""
    plain = [x for x in found if x.step == "labels"] + [x for x in found if not x.legend]
    if plain or not found:
        return next(iter(plain), None)
    varied = [x for x in found if len(x.legend) > 1] or found
    results = [x for x in varied if x.step == telling_step] or [x for x in varied if x.is_result]
    results = results or varied
    last = [x for x in results if x.step == results[-1].step]
    return max(last, key=lambda x: len(set(x.texts)))


def _colour_by_label(fit: Fit, nodes: list[int]) -> Colouring:
    labels = [notation.visible(row.label) for row in fit.rows(nodes)]
    classes = dict.fromkeys([*map(notation.visible, fit.classes), *labels])
    drawn = [name for name in classes if name in labels]
    fills = dict(zip(drawn, _pick_class_colours(len(drawn)), strict=True))
    short = shorten(drawn, 24)
    legend = [(fills[name], short[name]) for name in drawn]
    return Colouring("labels", "", [fills[x] for x in labels], labels, legend)


def _pick_class_colours(count: int) -> list[str]:
    """Return the colours chosen by hand, and then each the furthest from all before it."""
    chosen = list(_CLASS_COLOURS[:count])
    candidates = np.array(list(product(range(60, 240, 28), repeat=3)))
    while len(chosen) < count:
        taken = np.array([list(bytes.fromhex(fill[1:])) for fill in chosen])
        nearest = np.linalg.norm(candidates[:, None] - taken, axis=2).min(1)
        nearest[np.ptp(candidates, axis=1) < 60] = 0  # greys look like no class at all
        chosen.append(_to_hex(candidates[nearest.argmax()]))
    return chosen


def _colour_by_step(step: Step, windows: Windows, nodes: list[int]) -> Iterator[Colouring]:
    m, axis = windows.trace.numbers[step], step.columns
    if not step.rows.is_nodes:
        m, axis = m.T, step.rows
    values = storage.dense(storage.take(m, nodes))
    is_rgb = [name.lower()[:1] for name in axis.labels[:4]] == ["r", "g", "b"]
    if step.is_given and is_rgb and 0 <= values.min() <= values.max() <= 255:
        fills = [_to_hex(row * (255 if values.max() <= 1 else 1)) for row in values]
        texts = [", ".join(f"{x:g}" for x in row) for row in values]
        yield Colouring(step.key, "RGB", fills, texts, legend=[])
    used = np.flatnonzero(values.any(0))
    shown = (j for j in windows.choose_positions(axis, SMALL, windows.focus) if j is not None)
    for j in sorted({*used[:SMALL].tolist(), *islice(shown, 2 * SMALL)}):
        column = values[:, j].tolist()
        finite = list(filter(math.isfinite, column))
        faults = sorted({str(x) for x in column if not math.isfinite(x)})
        low, high = min(finite, default=0), max(finite, default=0)
        write = windows.choose_formatter(step, column)
        if write(low) == write(high):  # what differs is too small to print, so also to colour
            low = high
        yield Colouring(
            step=step.key,
            column=notation.visible(axis.labels[j]),
            fills=[_shade(x, low, high) for x in column],
            texts=list(map(write, column)),
            legend=[(_shade(x, low, high), write(x)) for x in _pick_stops(finite, low, high)]
            + [(_FAULT, text) for text in faults],
            is_result=step.role in (Role.SCORE, Role.HIDDEN) or step is windows.trace.output,
            axis=int(step.rows.is_nodes),
            position=j,
        )


def _pick_stops(column: list[float], low: float, high: float) -> list[float]:
    """Return values of the column itself, spread evenly over its range."""
    wanted = np.linspace(low, high, _SCALE_STOPS).tolist()
    return sorted({min(column, key=lambda x: abs(x - stop)) for stop in wanted if column})


def _shade(x: float, low: float, high: float) -> str:
    """Return blue above 0 and orange below. Values of one sign use all of their colour's range."""
    if not math.isfinite(x):
        return _FAULT
    if low == high:
        return PLAIN
    palest = min(max(0, low), high)
    share = abs(x - palest) / max(high - palest, palest - low)
    end = np.array(_POSITIVE if x > palest else _NEGATIVE)
    return _to_hex(_NEUTRAL + share * (end - _NEUTRAL))


def _to_hex(colour: Array) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in colour.tolist())
