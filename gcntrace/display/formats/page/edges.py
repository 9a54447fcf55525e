"""The drawing's edges: their curves, and the numbers that they carry."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.operations.edges import EdgeSoftmax
from gcntrace.algebra.storage import Array
from gcntrace.display.formats.page.markup import Markup, join, tag
from gcntrace.display.formats.page.placing import Room, measure_text
from gcntrace.display.reports.steps import name_learned
from gcntrace.display.reports.windows import Windows
from gcntrace.layers.operators import CONVENTIONS
from gcntrace.tracing.trace import Trace

_MOST_ATTENTION = 10_000  # arrows on one page, over all layers and heads
_MOST_PAIRS = 400  # arrows of attention between all nodes; more would hide the graph
_NUMBERED_UP_TO = 30  # edges; past it a number is only in its edge's tooltip
_FONT_SIZE = 10
_STOPS = np.array([0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8])  # along an edge, where its number may go


class Weighting(NamedTuple):
    """It is one way to draw the edges: an arrow from a to b for each of `pairs`."""

    name: str
    meaning: str
    pairs: Array
    values: Array | None  # None if every edge weighs 1
    is_directed: bool
    is_attention: bool = False
    is_reversed: bool = False  # the arrow from a to b lies on the edge A[b,a]


def rows_gather(trace: Trace) -> bool:
    """Say whether the edge A[i,j] brings j to i, and not i to j."""
    oriented = CONVENTIONS[trace.model.convention].oriented
    return not trace.graph.directed or oriented(trace.output) is trace.output


def list_weightings(windows: Windows, nodes: Array) -> Iterator[Weighting]:
    """Yield the graph's own edges, then the attention of each layer and head."""
    trace, graph = windows.trace, windows.trace.graph
    A = storage.dense(storage.take(graph.adjacency, nodes, nodes))
    pairs = np.argwhere(A if graph.directed else np.triu(A))
    weights = A[tuple(pairs.T)]
    if (weights == 1).all():
        yield Weighting("graph", "", pairs, None, graph.directed)
    else:
        meaning = f"Width shows weight, {_format_span(weights)}."
        yield Weighting("weights", meaning, pairs, weights, graph.directed)
    count = 0
    for step in trace.steps.values():
        name = "attention" if isinstance(step.operation, EdgeSoftmax) else name_learned(step)
        if name and step.is_node_by_node and count < _MOST_ATTENTION:
            sent = storage.dense(storage.take(trace.value(step), nodes, nodes)).T
            pairs = np.argwhere((sent != 0) & np.isfinite(sent))
            if not len(pairs) or (len(pairs) > _MOST_PAIRS and not step.pattern):
                continue
            values = sent[tuple(pairs.T)]
            meaning = f"Width shows the {name} {step.key}, {_format_span(values)}. "
            meaning += "Arrows point to the node that gathers."
            count += len(pairs)
            yield Weighting(
                step.key,
                meaning,
                pairs,
                values,
                is_directed=True,
                is_attention=True,
                is_reversed=rows_gather(trace),
            )


def _format_weight(x: float) -> str:
    return f"{x:,.0f}" if 1000 <= abs(x) < 1e7 else f"{x:.3g}"


def _format_span(values: Array) -> str:
    return f"from {_format_weight(values.min())} to {_format_weight(values.max())}"


class Curves:
    """It holds a weighting's edges as cubic Bézier curves, from rim to rim."""

    def __init__(self, weighting: Weighting, points: Array, outward: Array, radius: int) -> None:
        self.weighting, self.radius = weighting, radius
        present = {(a, b) for a, b in weighting.pairs.tolist()}
        controls = [
            _shape_loop(points[a], outward[a], radius)
            if a == b
            else _shape_link(points[a], points[b], radius, is_bent=(b, a) in present)
            for a, b in weighting.pairs.tolist()
        ]
        self.controls = np.reshape(controls, (-1, 4, 2))
        self.is_loop = weighting.pairs[:, 0] == weighting.pairs[:, 1]

    def at(self, t: Array) -> Array:
        """Return each edge's point at each share t of the way."""
        basis = np.stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3], axis=1)
        return np.asarray(basis @ self.controls)

    def locate_arrowheads(self) -> Array:
        """Return the middle of each arrowhead."""
        if not self.weighting.is_directed:
            return np.zeros((0, 2))
        tips = self.controls[:, 3]
        return np.asarray(
            tips + _normalise(self.controls[:, 2] - tips) * head_size(self.radius) / 2
        )

    def draw(self, nodes: list[int], names: list[str], room: Room) -> Markup:
        weighting, paths, numbers = self.weighting, [], []
        for k, (a, b) in enumerate(weighting.pairs.tolist()):
            ends = f"{nodes[b]} {nodes[a]}" if weighting.is_reversed else f"{nodes[a]} {nodes[b]}"
            title, style, kind = None, None, ""
            if weighting.values is not None:
                value = weighting.values[k]
                sign = "→" if weighting.is_directed else "–"
                title = tag("title", f"{names[a]} {sign} {names[b]}: {value:g}")
                share = abs(value) / np.abs(weighting.values).max()
                style = f"stroke-width:{0.8 + share * (1.2 + self.radius / 8):.2f}"
                kind = "negative" if value < 0 else ""
                numbers.append(self._draw_weight(k, _format_weight(value), ends, room))
            line = "M{:.1f} {:.1f}C{:.1f} {:.1f} {:.1f} {:.1f} {:.1f} {:.1f}"
            paths.append(
                tag(
                    f"path.edge.{kind}",
                    title,
                    data_ends=ends,
                    d=line.format(*self.controls[k].ravel()),
                    style=style,
                    marker_end="url(#arrow)" if weighting.is_directed else None,
                )
            )
        return join([*paths, *numbers])

    def _draw_weight(self, k: int, text: str, ends: str, room: Room) -> Markup | None:
        """Draw an edge's number, if there is room: on it, or just past the top of a loop."""
        if len(self.controls) > _NUMBERED_UP_TO:
            return None
        size, stops = measure_text(text, _FONT_SIZE), self.at(_STOPS)[k]
        if self.is_loop[k]:
            stops = stops + _normalise(stops - self.controls[k, [0, 3]].mean(0)) * (size / 2 + 2)
        if (place := room.claim(stops, size)) is None:
            return None
        x, y = place
        return tag("text.weight", text, data_ends=ends, x=x, y=y, dy=".35em", font_size=_FONT_SIZE)


def head_size(radius: int) -> float:
    return 4 + radius / 3


def find_outward_angles(points: Array, links: Array) -> Array:
    """Return for each node the angle in the middle of the widest gap between its edges."""
    angles = np.full(len(points), -np.pi / 2)
    others = (links | links.T) & ~np.eye(len(points), dtype=bool)
    for node in np.flatnonzero(others.any(1)):
        x, y = (points[others[node]] - points[node]).T
        taken = np.sort(np.arctan2(y, x))
        gaps = np.diff(taken, append=taken[0] + 2 * np.pi)
        angles[node] = taken[gaps.argmax()] + gaps.max() / 2
    return angles


def to_directions(angles: Array) -> Array:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def _normalise(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def _shape_loop(centre: Array, angle: float, radius: int) -> Array:
    rim, far = radius + 3, 3.1 * radius + 4
    ways = to_directions(angle + np.array([-0.45, -0.55, 0.55, 0.45]))
    return np.asarray(centre + ways * np.array([[rim], [far], [far], [rim]]))


def _shape_link(start: Array, end: Array, radius: int, *, is_bent: bool) -> Array:
    """Return the control points. An edge with one coming back bends right, so they lie apart."""
    middle = (start + end) / 2
    if is_bent:
        x, y = end - start
        middle = middle + _normalise(np.array([-y, x])) * min(0.18 * np.hypot(x, y), 1.5 * radius)
    start, end = (x + _normalise(middle - x) * (radius + 3) for x in (start, end))
    return np.array([start, (start + 2 * middle) / 3, (end + 2 * middle) / 3, end])
