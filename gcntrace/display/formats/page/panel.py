"""The page's side panel: the drawing, its legend, and what the script needs to change them."""

from __future__ import annotations

from typing import Any

from gcntrace.display.formats.page import fields
from gcntrace.display.formats.page.colours import Colouring
from gcntrace.display.formats.page.drawing import Drawing
from gcntrace.display.formats.page.edges import rows_gather
from gcntrace.display.formats.page.markup import Markup, joined, tag
from gcntrace.display.reports.windows import Windows


def picture(drawing: Drawing) -> Markup:
    box = " ".join(map(str, drawing.box))
    return tag("svg.graph", drawing.shapes(), viewBox=box, role="group", aria_label="The graph")


def legend(drawing: Drawing) -> Markup:
    marks = [tag("span", tag(f"i.{kind}"), text) for kind, text in drawing.marks().items()]
    return joined(
        [
            tag("p", _key(drawing.colouring) if drawing.colouring else None, id="legend"),
            tag("p", *marks) if marks else None,
            tag("p.quiet", drawing.weighting.meaning, id="meaning"),
            tag("p.quiet", drawing.crowding()),
        ]
    )


def embedded(drawing: Drawing, windows: Windows) -> dict[str, Any]:
    colourings = [
        {"step": x.step, "column": x.column, "fills": x.fills, "texts": x.texts, "legend": _key(x)}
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
            node: fields.describe(node, windows, drawing.fit, drawing.nodes)
            for node in drawing.nodes
        },
    }


def _key(colouring: Colouring) -> Markup:
    swatches = (
        tag("span", tag("i", style=f"background:{fill}"), text) for fill, text in colouring.legend
    )
    return joined([tag("b", colouring.title), " ", *swatches])
