"""A result as a page that works offline, or as a fragment for a notebook."""

from __future__ import annotations

import json
from pathlib import Path
from string import Template

from gcntrace.algebra.operations import Cell
from gcntrace.display.document import (
    Block,
    Equation,
    Grid,
    Heading,
)
from gcntrace.display.formats.page import cells, panel
from gcntrace.display.formats.page.blocks import sections
from gcntrace.display.formats.page.drawing import Drawing
from gcntrace.display.formats.page.markup import Markup, joined, tag
from gcntrace.display.reports import result as report
from gcntrace.display.reports.windows import Windows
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
    drawing = Drawing(windows, result if isinstance(result, Fit) else None)
    blocks = list(report.blocks(result, windows, drawing.nodes))
    data = {
        **cells.embedded(_cells_of(blocks), windows, drawing.nodes),
        **panel.embedded(drawing, windows),
    }
    return Template(_asset("template.html")).substitute(
        title=report.title(result),
        style=_asset("blocks.css") + _asset("page.css") + _asset("drawing.css"),
        graph=panel.picture(drawing),
        caption=joined([drawing.caption()]),
        legend=panel.legend(drawing),
        links=_links(blocks) if drawing.fit else "",
        body=sections(blocks),
        # With no < in it, nothing in a name can end the script element.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=_asset("page.js") + _asset("drawing.js"),
    )


def _cells_of(blocks: list[Block]) -> dict[Cell, None]:
    items = (x for block in blocks if isinstance(block, Equation) for x in block.items)
    entries = (x for grid in items if isinstance(grid, Grid) for row in grid.entries for x in row)
    return dict.fromkeys(entry.cell for entry in entries if entry.cell)


def _links(blocks: list[Block]) -> Markup:
    """To each section. The first of the numbered steps stands for them all."""
    headings = (block for block in blocks if isinstance(block, Heading))
    titles: dict[str, int] = {}
    for k, heading in enumerate(headings, 1):
        titles.setdefault("The trace" if heading.number else heading.title, k)
    return tag("nav", *(tag("a", title, href=f"#section-{k}") for title, k in titles.items()))
