"""A result as a page that works offline, or as a fragment for a notebook."""

from __future__ import annotations

import json
from pathlib import Path
from string import Template
from typing import Any

from gcntrace.algebra.terms import Cell
from gcntrace.display import notation
from gcntrace.display.document import (
    Block,
    Equation,
    Grid,
)
from gcntrace.display.formats.page import cells
from gcntrace.display.formats.page.blocks import sections
from gcntrace.display.formats.page.drawing import Drawing, first_colouring
from gcntrace.display.formats.page.markup import Markup, joined, tag
from gcntrace.display.reports import result as report
from gcntrace.display.reports.windows import Windows
from gcntrace.errors import clipped
from gcntrace.tracing.view import Shown, View
from gcntrace.training.result import Fit

_WIDTH = 110  # characters, for choosing windows


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def fragment(result: Shown, view: View) -> str:
    windows = Windows(result.trace, view, _WIDTH)
    body = sections(report.blocks(result, windows))
    return f'<style>{_asset("blocks.css")}</style><div class="gcntrace">{body}</div>'


def page(result: Shown, view: View) -> str:
    windows = Windows(result.trace, view, _WIDTH)
    blocks = list(report.blocks(result, windows))
    drawing = Drawing(windows, result if isinstance(result, Fit) else None)
    colourings = list(drawing.colourings())
    start = first_colouring(colourings)
    data = {
        **cells.embedded(_cells_of(blocks), windows, drawing.nodes),
        "colourings": [x | {"column": notation.visible(x["column"])} for x in colourings],
        "start": colourings.index(start) if start else None,
        "fields": drawing.fields(),
    }
    return Template(_asset("template.html")).substitute(
        title=report.title(result),
        style=_asset("blocks.css") + _asset("page.css") + _asset("drawing.css"),
        graph=drawing.svg(start),
        caption=joined([notation.visible(drawing.caption())]),
        legend=_legend(drawing, start),
        body=sections(blocks),
        # With no < in it, nothing in a name can end the script element.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=_asset("page.js") + _asset("drawing.js"),
    )


def _cells_of(blocks: list[Block]) -> dict[Cell, None]:
    items = (x for block in blocks if isinstance(block, Equation) for x in block.items)
    entries = (x for grid in items if isinstance(grid, Grid) for row in grid.entries for x in row)
    return dict.fromkeys(entry.cell for entry in entries if entry.cell)


def _legend(drawing: Drawing, start: dict[str, Any] | None) -> Markup:
    """The script shows the classes' colours only while the nodes have them."""
    if not drawing.fit:
        colouring = f"Coloured by {start['step']}, column {start['column']}." if start else ""
        return tag("p", notation.visible(colouring), id="legend")
    classes = (
        tag(
            "span",
            tag("i", style=f"background:{drawing.class_colour(name)}"),
            notation.visible(clipped(name, 20)),
        )
        for name in drawing.fit.classes[:10]
    )
    hidden = None if start and start["step"] == "labels" else ""
    rings = tag("span", tag("i.given"), "given"), tag("span", tag("i.filled"), "filled in")
    return joined([tag("p", *classes, id="legend", hidden=hidden), tag("p", *rings)])
