"""The graph as inline SVG."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.display import notation
from gcntrace.display.formats.layout import shorten
from gcntrace.display.formats.page import colours, edges, placing
from gcntrace.display.formats.page.markup import Markup, join, tag
from gcntrace.display.formats.page.placing import Room, count_overlaps, make_boxes, measure_text
from gcntrace.display.reports.windows import MEDIUM, Windows
from gcntrace.tracing.trace import SMALL
from gcntrace.training.result import Fit
from gcntrace.training.trust import AGREED, GIVEN, NO_PATH, REVIEW

SIZE = 400
_WHOLE_UP_TO, _NEIGHBOURHOOD = 120, 40  # nodes
_ANGLES = np.linspace(-np.pi, np.pi, 24, endpoint=False)  # where a name may go, around its disc
_RINGS = {GIVEN: "given", AGREED: "agreed", REVIEW: "review", NO_PATH: "cut"}
_GAPS = np.array([4, 9, 14])  # and how far from it


class Drawing:
    """It shows a small graph whole, and of a large one the followed node's neighbourhood."""

    def __init__(self, windows: Windows, fit: Fit | None) -> None:
        self.fit, self.graph = fit, windows.trace.graph
        nodes = np.arange(len(self.graph.nodes))
        if len(nodes) > _WHOLE_UP_TO:
            A = self.graph.adjacency
            gathered = A if edges.rows_gather(windows.trace) else A.T
            nodes = _find_nearest(gathered, windows.followed, max(2, windows.reach.depth))
        self.nodes: list[int] = nodes.tolist()
        self.names = [notation.visible(self.graph.nodes[node]) for node in self.nodes]
        self.colourings = list(colours.list_colourings(windows, fit, self.nodes))
        telling_step = windows.trace.model.layers[-1].telling_step
        self.colouring = colours.choose_colouring(self.colourings, telling_step)
        self.weightings = list(edges.list_weightings(windows, nodes))
        self.weighting = next((x for x in self.weightings if x.is_attention), self.weightings[0])

        self._radius = _choose_radius(len(nodes))
        self._font_size = 6.5 + self._radius / 4
        self._short = shorten(self.names, 18 if len(nodes) <= SMALL else 12)
        self._lay_out(storage.dense(storage.take(self.graph.adjacency, nodes, nodes)) != 0)

    def _lay_out(self, links: Array) -> None:
        """Place the discs, the edges, the names that have room, and then the edges' numbers."""
        radius = self._radius
        widest = max(measure_text(x, self._font_size)[0] for x in self._short.values())
        self._points = placing.place_nodes(links, SIZE, radius, max(3.4 * radius, widest + 6))
        outward = edges.find_outward_angles(self._points, links)
        curves = [edges.Curves(x, self._points, outward, radius) for x in self.weightings]
        along = [x.at(np.linspace(0.1, 0.9, 9)) for x in curves]
        heads = np.vstack(
            [make_boxes(x.locate_arrowheads(), edges.head_size(radius) + 2) for x in curves[:2]]
        )
        solid = np.vstack([make_boxes(self._points, 2 * radius + 4), heads])
        loops = [make_boxes(dots[x.is_loop], 10) for x, dots in zip(curves, along, strict=True)]
        room = Room(np.vstack([solid, *loops[:2]]))
        first_name = len(room.taken)
        lines = make_boxes(along[0], 4)
        self._places = {
            k: self._place_name(k, outward[k], room, lines)
            for k, name in enumerate(self.names)
            if not self._fits_inside(name)
        }
        rooms = [Room(np.vstack([solid, room.taken[first_name:]])) for _ in curves]
        self.edges = [
            x.draw(self.nodes, self.names, free) for x, free in zip(curves, rooms, strict=True)
        ]
        self.box = _frame(
            np.vstack([*(x.taken for x in rooms), *(make_boxes(x, 4) for x in along)])
        )

    def _fits_inside(self, name: str) -> bool:
        return 0 < len(name) <= (4 if self._radius > 7 else 3)

    def _place_name(self, k: int, outward: float, room: Room, lines: Array) -> Array | None:
        """Return a place beside the disc, across few edges and inside the frame if it can be."""
        size = measure_text(self._short[self.names[k]], self._font_size)
        angles, gaps = (x.ravel() for x in np.meshgrid(_ANGLES, _GAPS))
        ways = edges.to_directions(outward + angles)
        ways /= np.abs(ways).max(1, keepdims=True)
        centres = self._points[k] + ways * (size / 2 + self._radius + gaps[:, None])
        # A name nearer to another disc would be read as that node's.
        apart = np.maximum(np.abs(centres[:, None] - self._points) - size / 2, 0)
        is_own = np.linalg.norm(apart, axis=2).argmin(1) == k
        crossed = count_overlaps(make_boxes(centres, size), lines)
        beyond = np.maximum(np.abs(centres[:, 0] - SIZE / 2) + size[0] / 2 - SIZE / 2, 0)
        aslant = np.abs(ways).min(1)
        cost = crossed + beyond / 20 + aslant + np.abs(angles) / 10 + gaps
        return room.claim(centres[is_own][np.argsort(cost[is_own], kind="stable")], size)

    def describe(self) -> str:
        if len(self.nodes) == len(self.graph.nodes):
            return notation.visible(self.graph.describe())
        return f"{len(self.nodes)} of {len(self.graph.nodes)} nodes, around node {self.names[0]}"

    def describe_crowding(self) -> str:
        count = sum(place is None for place in self._places.values())
        return f"No room for {count} of the names: point at a node." if count else ""

    def describe_rings(self) -> dict[str, str]:
        """Return what each kind of ring on a drawn node means."""
        used = set(self.fit.statuses[self.nodes]) if self.fit else ()
        return {kind: status for status, kind in _RINGS.items() if status in used}

    def draw(self) -> Markup:
        fills = self.colouring.fills if self.colouring else [colours.PLAIN] * len(self.nodes)
        shown = [x.name for x in self.weightings].index(self.weighting.name)
        return join(
            [
                _define_arrowhead(edges.head_size(self._radius)),
                tag("g", self.edges[shown], id="edges"),
                *(self._draw_node(k, fill) for k, fill in enumerate(fills)),
            ]
        )

    def _draw_node(self, k: int, fill: str) -> Markup:
        node, name, radius = self.nodes[k], self.names[k], self._radius
        return tag(
            f"g.node.{_RINGS[self.fit.statuses[node]]}" if self.fit else "g.node",
            tag("title", name),
            tag("circle.light", r=radius + 7),
            tag("circle.ring", r=radius + 3),
            tag("circle.disc", r=radius, fill=fill),
            self._draw_name(k),
            data_node=node,
            transform="translate({:.1f} {:.1f})".format(*self._points[k]),
            tabindex=0,
            role="button",
            aria_label=f"node {name}",
        )

    def _draw_inside(self, text: str) -> Markup:
        font_size = self._radius * min(0.9, 1.9 / measure_text(text or " ", 1)[0])
        return tag("text", text, dy=".35em", font_size=float(font_size))

    def _draw_name(self, k: int) -> Markup | None:
        name = self.names[k]
        if self._fits_inside(name):
            return self._draw_inside(name)
        if (place := self._places[k]) is None:
            has_large_disc = len(self.nodes) <= SMALL
            return self._draw_inside(shorten(self.names, 6)[name]) if has_large_disc else None
        x, y = place - self._points[k]
        return tag(
            "text.beside", self._short[name], x=x, y=y, dy=".35em", font_size=self._font_size
        )


def _define_arrowhead(size: float) -> Markup:
    marker = tag(
        "marker",
        tag("path", d="M0 0L8 4L0 8z"),
        id="arrow",
        viewBox="0 0 8 8",
        refX=7,
        refY=4,
        markerWidth=size,
        markerHeight=size,
        markerUnits="userSpaceOnUse",
        orient="auto",
    )
    return tag("defs", marker)


def _frame(drawn: Array) -> tuple[int, int, int, int]:
    """Return the left, top, width and height of a frame around boxes, at least SIZE wide."""
    (left, top), (right, bottom) = drawn[:, :2].min(0) - 8, drawn[:, 2:].max(0) + 8
    width = max(right - left, SIZE)
    return round((left + right - width) / 2), round(top), round(width), round(bottom - top)


def _choose_radius(count: int) -> int:
    if count <= SMALL:
        return 18
    return 10 if count <= MEDIUM else 7


def _find_nearest(A: Value, centre: int, most_hops: int) -> Array:
    """Return the nodes nearest to one, ring by ring."""
    nodes = ring = np.array([centre])
    for _ in range(most_hops):
        ring = np.setdiff1d(storage.used_columns(storage.take(A, ring)), nodes)
        nodes = np.concatenate([nodes, ring])
        if len(nodes) >= _NEIGHBOURHOOD or not len(ring):
            break
    return nodes[:_NEIGHBOURHOOD]
