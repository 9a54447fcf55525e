"""A result as a page that works offline, or as a fragment for a notebook."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import Any

from gcntrace.algebra.operations import Cell
from gcntrace.display.document import Block, Equation, Grid, Heading, Table
from gcntrace.display.formats.page.colours import Colouring
from gcntrace.display.formats.page.drawing import Drawing
from gcntrace.display.formats.page.edges import rows_gather
from gcntrace.display.formats.page.markup import Markup, format_sections, join, tag
from gcntrace.display.formats.page.nodes import describe_field, describe_labels
from gcntrace.display.formats.page.selection import describe_cells
from gcntrace.display.reports.result import choose_title, report_result
from gcntrace.display.reports.windows import Windows
from gcntrace.tracing.view import Shown, View
from gcntrace.training.result import Fit

_WIDTH = 110  # characters, for choosing windows
_STYLES: tuple[str, ...] = "blocks.css", "drawing.css", "page.css"
_SCRIPTS: tuple[str, ...] = "page.js", "panel.js", "drawing.js", "zoom.js", "paper.js"  # as one


def _read_asset(name: str) -> str:
    """Return a file without its indentation and its lines of comment."""
    lines = map(str.strip, Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith(("//", "/*")))


def render_fragment(result: Shown, view: View) -> str:
    windows = Windows(result.trace, view, _WIDTH)
    body = format_sections(report_result(result, windows))
    return f'<style>{_read_asset("blocks.css")}</style><div class="gcntrace">{body}</div>'


def render_page(result: Shown, view: View) -> Iterator[str]:
    windows = Windows(result.trace, view, _WIDTH)
    fit = result if isinstance(result, Fit) else None
    drawing = Drawing(windows, fit)
    blocks = list(report_result(result, windows, is_page=True))
    data = describe_cells(_list_cells(blocks), windows, drawing) | _describe_drawing(
        drawing, windows
    )
    styles, scripts = _STYLES, _SCRIPTS
    if table := next((x for x in blocks if isinstance(x, Table) and x.nodes), None):
        assert fit is not None
        data["labels"] = describe_labels(fit, table.nodes, drawing.nodes, windows)
        styles, scripts = (*styles, "labels.css"), (*scripts, "labels.js")
    yield Template(_read_asset("template.html")).substitute(
        title=choose_title(result),
        style="".join(map(_read_asset, styles)),
        graph=_draw_graph(drawing),
        legend=_draw_legend(drawing),
        links=_link_sections(blocks) if table else "",
        node="why it got its label" if table else "who reaches it",
        body=format_sections(blocks),
        # With no < in it, nothing in a name can end the script element.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        script="".join(map(_read_asset, scripts)),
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
            tag("p.quiet", drawing.describe()),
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
            "axis": x.axis,
            "position": x.position,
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
        "colouring": drawing.colourings.index(drawing.colouring) if drawing.colouring else None,
        "weightings": weightings,
        "weighting": [x.name for x in drawing.weightings].index(drawing.weighting.name),
        "rowsGather": rows_gather(windows.trace),
        "fields": {node: describe_field(node, windows, drawing.nodes) for node in drawing.nodes},
    }


def _draw_key(colouring: Colouring) -> Markup:
    def draw(fill: str, text: str) -> Markup:
        swatch = tag("i", style=f"background:{fill}")
        if colouring.step == "labels":
            return tag("button", swatch, text, data_fill=fill)
        return tag("span", swatch, text)

    swatches = (draw(*entry) for entry in colouring.legend)
    return join([tag("b", colouring.title), " ", *swatches])
