"""The graph as inline SVG, with the colours that its nodes can take."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array
from gcntrace.display import notation, reach
from gcntrace.display.windows import MEDIUM, Windows
from gcntrace.errors import clipped
from gcntrace.trace import SMALL
from gcntrace.training.result import Fit

SIZE = 400
_WHOLE_UP_TO, _NEIGHBOURHOOD = 120, 40  # nodes
_CLASS_COLOURS = (
    "#3b7dd8", "#e8862b", "#2fa37a", "#c9529c", "#8a6bd4", "#b99a1a", "#2aa6c4", "#d1524b",
    "#7f9a3a", "#9a7560",
)  # fmt: skip
_NEGATIVE, _NEUTRAL, _POSITIVE = (224, 108, 48), (228, 231, 236), (47, 111, 208)


class Drawing:
    """A small graph whole; of a large one, the neighbourhood of the followed node."""

    def __init__(self, windows: Windows, fit: Fit | None) -> None:
        self.windows, self.fit, self.trace = windows, fit, windows.trace
        graph = self.trace.graph
        nodes = np.arange(len(graph.nodes))
        if len(nodes) > _WHOLE_UP_TO:
            start = windows.followed
            rings = reach.rings(graph.adjacency, start, max(2, reach.depth(self.trace)))
            nodes = np.array([start])
            while len(nodes) < _NEIGHBOURHOOD and (ring := next(rings, None)) is not None:
                nodes = np.concatenate([nodes, ring])[:_NEIGHBOURHOOD]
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
            yield {"step": "labels", "column": "", "fills": fills, "texts": labels}
        chosen = set(self.trace.selected(self.windows.view))
        for step in self.trace.sweep():
            if step.rows.is_nodes == step.columns.is_nodes or step not in chosen:
                continue
            m, axis = self.trace.numbers[step], step.columns if step.rows.is_nodes else step.rows
            values = storage.dense(storage.take(m if step.rows.is_nodes else m.T, self.nodes))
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
        m, depth = self.trace.numbers[reach.mixer(self.trace)], reach.depth(self.trace)
        found = {}
        for node in self.nodes:
            hops = reach.hops(m, node, depth)
            sizes = np.cumsum(np.bincount(hops[hops >= 0]))[1:].tolist() or [1]
            text = f"Receptive field of {self.trace.graph.nodes[node]}: "
            text += f"{' → '.join(map(str, [1, *sizes]))} of {len(hops)} nodes, hop by hop."
            inside = [other for other in self.nodes if hops[other] >= 0]
            found[node] = {"nodes": inside, "text": notation.visible(text)}
        return found

    def svg(self, colouring: dict[str, Any] | None) -> str:
        graph, count = self.trace.graph, len(self.nodes)
        radius = 22 if count <= SMALL else 12 if count <= MEDIUM else 7
        points = _spread(self._positions(), radius)
        parts = []
        for a, b in zip(
            *np.nonzero(self.links if graph.directed else np.triu(self.links)), strict=True
        ):
            ends = f'data-ends="{self.nodes[a]} {self.nodes[b]}"'
            if a == b:
                x, y = points[a] + 0.75 * radius * np.array([1, -1])
                parts.append(
                    f'<circle class="edge" {ends} cx="{x:.1f}" cy="{y:.1f}" r="{0.6 * radius:.1f}"/>'
                )
                continue
            along = points[b] - points[a]
            tip = points[b] - along / np.hypot(*along) * (radius + 2) * graph.directed
            arrow = ' marker-end="url(#arrow)"' * graph.directed
            parts.append(
                f'<path class="edge" {ends} d="M{points[a][0]:.1f} {points[a][1]:.1f}L{tip[0]:.1f} {tip[1]:.1f}"{arrow}/>'
            )
        for k, (node, (x, y)) in enumerate(zip(self.nodes, points, strict=True)):
            name = notation.visible(graph.nodes[node])
            kind = "" if not self.fit else " given" if self.fit.task.given[node] else " filled"
            fill = colouring["fills"][k] if colouring else _hex(np.array(_NEUTRAL))
            inside = len(name) <= 4 and radius > 7
            place = f'y="{radius + 10}" class="below"' if not inside else 'dy=".35em"'
            size = min(0.8 * radius, 3.1 * radius / max(len(name), 1)) if inside else 7 + radius / 4
            parts.append(
                f'<g class="node{kind}" data-node="{node}" transform="translate({x:.1f} {y:.1f})" '
                f'tabindex="0" role="button" aria-label="node {escape(name)}"><title>{escape(name)}</title>'
                f'<circle class="ring" r="{radius + 3}"/><circle class="disc" r="{radius}" fill="{fill}"/>'
                f'<text {place} font-size="{size:.1f}">{escape(clipped(name, 12))}</text></g>'
            )
        top, bottom = points[:, 1].min() - 2 * radius, points[:, 1].max() + 2 * radius + 6
        return (
            f'<svg class="graph" viewBox="0 {top:.0f} {SIZE} {bottom - top:.0f}" role="group" aria-label="The graph">'
            '<defs><marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="8" '
            'markerHeight="8" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0L8 4L0 8z"/>'
            f"</marker></defs>{''.join(parts)}</svg>"
        )

    def _positions(self) -> Array:
        """An image's pixels in place; else distances on the page as near to hops as they can be."""
        count = len(self.nodes)
        if count == len(self.trace.graph.nodes) and (size := reach.lattice(self.links)):
            return np.stack(np.divmod(np.arange(count), size[1])[::-1], axis=1).astype(float)
        hops = np.where(self.links | self.links.T, 1.0, np.inf)
        np.fill_diagonal(hops, 0)
        for k in range(count):
            hops = np.minimum(hops, hops[:, k, None] + hops[k])
        hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() + 1
        hops **= 0.8  # so that a path bends instead of running off in a line
        pull = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
        points = np.random.default_rng(1).normal(size=(count, 2))
        for _ in range(300 * (count > 1)):  # stress majorisation, damped
            apart = points[:, None] - points
            length = np.maximum(np.linalg.norm(apart, axis=2), 1e-9)
            wanted = points + apart * (hops / length)[..., None]
            points = (points + 3 * (pull[..., None] * wanted).sum(1) / pull.sum(1)[:, None]) / 4
        points -= points.mean(0)
        return np.asarray(points @ np.linalg.eigh(points.T @ points)[1][:, ::-1])  # widest across


def _spread(points: Array, radius: int) -> Array:
    """Scaled to the drawing's width, with discs that overlap pushed apart."""
    margin = 2 * radius + 8
    for _ in range(40):
        points = points - (points.min(0) + points.max(0)) / 2
        points *= (SIZE / 2 - margin) / max(np.abs(points).max(), 1e-9)
        apart = points[:, None] - points
        length = np.maximum(np.linalg.norm(apart, axis=2, keepdims=True), 1e-9)
        points += (apart / length * np.maximum(0, 2.6 * radius - length)).sum(1) / 3
    return np.asarray(points + SIZE / 2)


def _shade(share: float) -> str:
    end = np.array(_POSITIVE if share > 0 else _NEGATIVE)
    return _hex(_NEUTRAL + abs(share) * (end - _NEUTRAL))


def _hex(colour: Array) -> str:
    return "#" + "".join(f"{round(channel):02x}" for channel in colour.tolist())
