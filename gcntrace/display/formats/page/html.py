"""A result as a page that works offline, or as a fragment for a notebook."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import Any

from gcntrace.algebra.operations import Cell
from gcntrace.display.document import Block, Equation, Grid, Heading
from gcntrace.display.formats.page.colours import Colouring
from gcntrace.display.formats.page.drawing import Drawing
from gcntrace.display.formats.page.edges import rows_gather
from gcntrace.display.formats.page.markup import Markup, format_sections, join, tag
from gcntrace.display.formats.page.selection import describe_cells, describe_node
from gcntrace.display.reports.result import choose_title, report_result
from gcntrace.display.reports.windows import Windows
from gcntrace.tracing.view import Shown, View
from gcntrace.training.result import Fit

_WIDTH = 110  # characters, for choosing windows


def _read_asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def render_fragment(result: Shown, view: View) -> str:
    windows = Windows(result.trace, view, _WIDTH)
    body = format_sections(report_result(result, windows))
    return f'<style>{_read_asset("blocks.css")}</style><div class="gcntrace">{body}</div>'


def render_page(result: Shown, view: View) -> Iterator[str]:
    windows = Windows(result.trace, view, _WIDTH)
    drawing = Drawing(windows, result if isinstance(result, Fit) else None)
    blocks = list(report_result(result, windows, drawing.nodes))
    data = {
        **describe_cells(_list_cells(blocks), windows, drawing.nodes),
        **_describe_drawing(drawing, windows),
    }
    yield Template(_read_asset("template.html")).substitute(
        title=choose_title(result),
        style=_read_asset("blocks.css") + _read_asset("page.css") + _read_asset("drawing.css"),
        graph=_draw_graph(drawing),
        caption=join([drawing.describe()]),
        legend=_draw_legend(drawing),
        links=_link_sections(blocks) if drawing.fit else "",
        body=format_sections(blocks),
        # With no < in it, nothing in a name can end the script element.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=_read_asset("page.js") + _read_asset("drawing.js"),
    )


def _list_cells(blocks: list[Block]) -> dict[Cell, None]:
    items = (x for block in blocks if isinstance(block, Equation) for x in block.items)
    entries = (x for grid in items if isinstance(grid, Grid) for row in grid.entries for x in row)
    return dict.fromkeys(entry.cell for entry in entries if entry.cell)


def _link_sections(blocks: list[Block]) -> Markup:
    """Return a link to each section. The first of the numbered steps stands for them all."""
    headings = (block for block in blocks if isinstance(block, Heading))
    titles: dict[str, int] = {}
    for k, heading in enumerate(headings, 1):
        titles.setdefault("The trace" if heading.number else heading.title, k)
    return tag("nav", *(tag("a", title, href=f"#section-{k}") for title, k in titles.items()))


def _draw_graph(drawing: Drawing) -> Markup:
    box = " ".join(map(str, drawing.box))
    return tag("svg.graph", drawing.draw(), viewBox=box, role="group", aria_label="The graph")


def _draw_legend(drawing: Drawing) -> Markup:
    marks = [tag("span", tag(f"i.{kind}"), text) for kind, text in drawing.describe_rings().items()]
    return join(
        [
            tag("p", _draw_key(drawing.colouring) if drawing.colouring else None, id="legend"),
            tag("p", *marks) if marks else None,
            tag("p.quiet", drawing.weighting.meaning, id="meaning"),
            tag("p.quiet", drawing.describe_crowding()),
        ]
    )


def _describe_drawing(drawing: Drawing, windows: Windows) -> dict[str, Any]:
    colourings = [
        {
            "step": x.step,
            "column": x.column,
            "fills": x.fills,
            "texts": x.texts,
            "legend": _draw_key(x),
        }
        for x in drawing.colourings
    ]
    weightings = [
        {"name": x.name, "meaning": x.meaning, "isDirected": x.is_directed, "edges": edges}
        for x, edges in zip(drawing.weightings, drawing.edges, strict=True)
    ]
    return {
        "colourings": colourings,
        "start": drawing.colourings.index(drawing.colouring) if drawing.colouring else None,
        "weightings": weightings,
        "firstWeighting": drawing.weighting.name,
        "rowsGather": rows_gather(windows.trace),
        "fields": {
            node: describe_node(node, windows, drawing.fit, drawing.nodes) for node in drawing.nodes
        },
    }


def _draw_key(colouring: Colouring) -> Markup:
    swatches = (
        tag("span", tag("i", style=f"background:{fill}"), text) for fill, text in colouring.legend
    )
    return join([tag("b", colouring.title), " ", *swatches])
