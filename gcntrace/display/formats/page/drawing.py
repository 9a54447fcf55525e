"""The graph as inline SVG, with the colours that its nodes can take."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array, Value
from gcntrace.display import notation
from gcntrace.display.formats.page import placing
from gcntrace.display.formats.page.markup import Markup, tag
from gcntrace.display.reports.windows import MEDIUM, Windows
from gcntrace.errors import clipped
from gcntrace.tracing.trace import SMALL
from gcntrace.training.result import Fit

SIZE = 400
_WHOLE_UP_TO, _NEIGHBOURHOOD = 120, 40  # nodes
_CLASS_COLOURS = (
    "#3b7dd8", "#e8862b", "#2fa37a", "#c9529c", "#8a6bd4", "#b99a1a", "#2aa6c4", "#d1524b",
    "#7f9a3a", "#9a7560",
)  # fmt: skip
_NEGATIVE, _NEUTRAL, _POSITIVE = (224, 108, 48), (228, 231, 236), (47, 111, 208)
_ARROWHEAD = Markup(
    '<defs><marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" markerHeight="8" '
    'markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z"/></marker></defs>'
)


class Drawing:
    """A small graph whole; of a large one, the neighbourhood of the followed node."""

    def __init__(self, windows: Windows, fit: Fit | None) -> None:
        self.windows, self.fit, self.trace = windows, fit, windows.trace
        graph = self.trace.graph
        nodes = np.arange(len(graph.nodes))
        if len(nodes) > _WHOLE_UP_TO:
            nodes = _around(graph.adjacency, windows.followed, max(2, windows.reach.depth))
        self.nodes: list[int] = nodes.tolist()
        self.links = storage.dense(storage.take(graph.adjacency, nodes, nodes)) != 0

    def caption(self) -> str:
        graph = self.trace.graph
        if len(self.nodes) == len(graph.nodes):
            return graph.describe()
        centre = graph.nodes[self.nodes[0]]
        return f"{len(self.nodes)} of {len(graph.nodes)} nodes, around node {centre}"

    def colourings(self) -> Iterator[dict[str, Any]]:
        """Each way to colour the nodes: by label, as RGB, or by a column of a step."""
        if self.fit:
            labels = [row.label for row in self.fit.rows(self.nodes)]
            fills = [self.class_colour(label) for label in labels]
            texts = list(map(notation.visible, labels))
            yield {"step": "labels", "column": "", "fills": fills, "texts": texts}
        chosen = set(self.trace.selected(self.windows.view))
        for step in self.trace.sweep():
            if step.is_by_node and step in chosen:
                yield from self._colourings_by(step)

    def _colourings_by(self, step: Step) -> Iterator[dict[str, Any]]:
        m, axis = self.trace.numbers[step], step.columns
        if not step.rows.is_nodes:
            m, axis = m.T, step.rows
        values = storage.dense(storage.take(m, self.nodes))
        is_rgb = [name.lower()[:1] for name in axis.labels[:4]] == ["r", "g", "b"]
        if step.is_given and is_rgb and 0 <= values.min() <= values.max() <= 255:
            fills = [_hex(row * (255 if values.max() <= 1 else 1)) for row in values]
            texts = [", ".join(f"{x:g}" for x in row) for row in values]
            yield {"step": step.key, "column": "RGB", "fills": fills, "texts": texts}
        used = np.flatnonzero(values.any(0)) if axis.size > SMALL else np.arange(axis.size)
        for j in used[:SMALL].tolist():
            column = values[:, j].tolist()
            top, write = max(map(abs, column)) or 1, self.windows.formatter(step, column)
            fills, texts = [_shade(x / top) for x in column], list(map(write, column))
            yield {"step": step.key, "column": axis.labels[j], "fills": fills, "texts": texts}

    def class_colour(self, label: str) -> str:
        classes = self.fit.classes if self.fit else []
        known = label in classes
        return _CLASS_COLOURS[classes.index(label) % len(_CLASS_COLOURS)] if known else "#8b93a1"

    def fields(self) -> dict[int, dict[str, Any]]:
        """For each drawn node, the drawn nodes in its receptive field, and how large that is."""
        found = {}
        for node in self.nodes:
            hops = self.windows.reach.hops(node)
            sizes = np.cumsum(np.bincount(hops[hops >= 0]))[1:].tolist() or [1]
            text = f"Receptive field of {self.trace.graph.nodes[node]}: "
            text += f"{' → '.join(map(str, [1, *sizes]))} of {len(hops)} nodes, hop by hop."
            inside = [other for other in self.nodes if hops[other] >= 0]
            found[node] = {"nodes": inside, "text": notation.visible(text)}
        return found

    def svg(self, colouring: dict[str, Any] | None, *head: Markup, **attributes: object) -> Markup:
        count = len(self.nodes)
        radius = _radius(count)
        points = placing.positions(self.links, SIZE, radius)
        fills = colouring["fills"] if colouring else [_shade(0)] * count
        pairs = np.argwhere(self.links if self.trace.graph.directed else np.triu(self.links))
        top, bottom = points[:, 1].min() - 2 * radius, points[:, 1].max() + 2 * radius + 6
        return tag(
            "svg.graph",
            *head,
            _ARROWHEAD,
            *(self._edge(a, b, points, radius) for a, b in pairs),
            *(self._node(*x, radius) for x in zip(self.nodes, points, fills, strict=True)),
            viewBox=f"0 {top:.0f} {SIZE} {bottom - top:.0f}",
            role="group",
            aria_label="The graph",
            **attributes,
        )

    def _edge(self, a: int, b: int, points: Array, radius: int) -> Markup:
        ends, start, end = f"{self.nodes[a]} {self.nodes[b]}", points[a], points[b]
        if a == b:
            x, y = start + 0.75 * radius * np.array([1, -1])
            return tag("circle.edge", data_ends=ends, cx=x, cy=y, r=0.6 * radius)
        arrow = "url(#arrow)" if self.trace.graph.directed else None
        if arrow:  # stop at the disc's rim, where the head shows
            end = end - (end - start) / np.hypot(*(end - start)) * (radius + 2)
        line = "M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*start, *end)
        return tag("path.edge", data_ends=ends, d=line, marker_end=arrow)

    def _node(self, node: int, point: Array, fill: str, radius: int) -> Markup:
        name = notation.visible(self.trace.graph.nodes[node])
        kind = ""
        if self.fit:
            kind = "given" if self.fit.task.given[node] else "filled"
        if 0 < len(name) <= 4 and radius > 7:
            label = tag("text", name, dy=".35em", font_size=radius * min(0.8, 3.1 / len(name)))
        else:
            label = tag("text.below", clipped(name, 12), y=radius + 10, font_size=7 + radius / 4)
        return tag(
            f"g.node.{kind}",
            tag("title", name),
            tag("circle.ring", r=radius + 3),
            tag("circle.disc", r=radius, fill=fill),
            label,
            data_node=node,
            transform="translate({:.1f} {:.1f})".format(*point),
            tabindex=0,
            role="button",
            aria_label=f"node {name}",
        )


def first_colouring(colourings: list[dict[str, Any]]) -> dict[str, Any] | None:
    """The nodes' own colours, else their labels, else the last step's first column."""
    plain = [x for x in colourings if x["column"] == "RGB"]
    plain += [x for x in colourings if x["step"] == "labels"]
    last = [x for x in colourings if x["step"] == colourings[-1]["step"]]
    return next(iter(plain or last), None)


def _radius(count: int) -> int:
    if count <= SMALL:
        return 22
    return 12 if count <= MEDIUM else 7


def _around(A: Value, centre: int, most_hops: int) -> Array:
    """The nodes nearest to one, ring by ring."""
    nodes = ring = np.array([centre])
    for _ in range(most_hops):
        ring = np.setdiff1d(storage.used_columns(storage.take(A, ring)), nodes)
        nodes = np.concatenate([nodes, ring])
        if len(nodes) >= _NEIGHBOURHOOD or not len(ring):
            break
    return nodes[:_NEIGHBOURHOOD]


def _shade(share: float) -> str:
    end = np.array(_POSITIVE if share > 0 else _NEGATIVE)
    return _hex(_NEUTRAL + abs(share) * (end - _NEUTRAL))


def _hex(colour: Array) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in colour.tolist())
