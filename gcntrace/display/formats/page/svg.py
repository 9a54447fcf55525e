"""The page's drawing as a file of its own, with its legend below it."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator

from gcntrace.display.formats.page.drawing import Drawing
from gcntrace.display.formats.page.markup import Markup, tag
from gcntrace.display.formats.page.placing import measure_text
from gcntrace.display.formats.tables import clean_for_xml
from gcntrace.display.reports.windows import Windows
from gcntrace.tracing.view import Shown, View
from gcntrace.training.result import Fit

# The page's light colours, written out: slide and drawing programs know no CSS variables.
_STYLE = """
marker { fill: #5f6978; }
.edge { fill: none; stroke: #5f6978; stroke-opacity: .5; stroke-width: 1.4; }
.negative { stroke-dasharray: 5 3; }
.disc { stroke: #5f6978; stroke-width: .8; }
.light { fill: none; }
.ring { fill: #fff; }
.given .ring { stroke: #1c222b; stroke-width: 2.5; }
.agreed .ring { stroke: #5f6978; stroke-dasharray: 2.5 2.5; }
.review .ring { stroke: #d92d20; stroke-width: 3; stroke-dasharray: 5 2; }
.cut .ring { stroke: #a55eea; stroke-width: 3; stroke-dasharray: 0.1 5; stroke-linecap: round; }
text { text-anchor: middle; fill: #11151b; font-family: sans-serif; }
.legend text { text-anchor: start; }
"""
_FONT_SIZE, _LINE, _MARGIN, _SWATCH = 11, 19, 8, 17


def render_svg(result: Shown, view: View) -> Iterator[str]:
    windows = Windows(result.trace, view, width=100)
    drawing = Drawing(windows, result if isinstance(result, Fit) else None)
    left, top, width, height = drawing.box
    legend = _draw_legend(drawing, width)
    picture = tag(
        "svg",
        tag("title", drawing.describe()),
        tag("style", Markup(_STYLE)),
        _outline_texts(drawing.draw()),
        tag("g.legend", *legend.items, transform=f"translate({left} {top + height})"),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"{left} {top} {width} {height + legend.y + _LINE}",
        width=width,
    )
    return (clean_for_xml(line) + "\n" for line in picture.split("\n"))


def _outline_texts(drawn: Markup) -> Markup:
    """Put a white copy under each text, since not every program knows `paint-order`."""
    outline = '<g stroke="#fff" stroke-width="3" stroke-opacity=".7" aria-hidden="true">'
    return Markup(re.sub("<text [^>]*>[^<]*</text>", rf"{outline}\g<0></g>\g<0>", drawn))


class _Legend:
    """It sets words and swatches from left to right, and wraps them."""

    def __init__(self, width: int) -> None:
        self.items: list[Markup] = []
        self.width, self.x, self.y = width, float(_MARGIN), 0

    def start(self, text: str = "") -> None:
        for line in textwrap.wrap(text, int(self.width / (0.66 * _FONT_SIZE))) or [""]:
            self.x, self.y = _MARGIN, self.y + _LINE
            if line:
                self.add(line)

    def add(self, text: str, swatch: Markup | None = None, kind: str = "") -> None:
        indent = _SWATCH if swatch else 0
        needed = indent + measure_text(text, _FONT_SIZE)[0]
        if self.x > _MARGIN and self.x + needed > self.width - _MARGIN:
            self.start()
        words = tag("text", text, x=indent, dy=".35em", font_size=_FONT_SIZE)
        place = f"translate({self.x:.0f} {self.y})"
        self.items.append(tag(f"g.{kind}", swatch, words, transform=place))
        self.x += needed + _MARGIN


def _draw_legend(drawing: Drawing, width: int) -> _Legend:
    lines = _Legend(width)
    if colouring := drawing.colouring:
        lines.start(colouring.title)
        if colouring.legend:
            lines.start()
        for fill, text in colouring.legend:
            lines.add(text, tag("circle.disc", cx=6, r=6, fill=fill))
    if marks := drawing.describe_rings():
        lines.start()
        for kind, meaning in marks.items():
            lines.add(meaning, tag("circle.ring", cx=6, r=6), kind)
    for remark in filter(None, (drawing.weighting.meaning, drawing.describe_crowding())):
        lines.start(remark)
    return lines
