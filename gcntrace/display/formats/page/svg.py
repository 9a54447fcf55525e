"""The page's drawing as a file of its own."""

from __future__ import annotations

from gcntrace.display import notation
from gcntrace.display.formats.columns import xml_text
from gcntrace.display.formats.page.drawing import SIZE, Drawing, first_colouring
from gcntrace.display.formats.page.markup import Markup, tag
from gcntrace.display.reports.windows import Windows
from gcntrace.tracing.view import Shown, View
from gcntrace.training.result import Fit

# The page's light colours, written out: slide and drawing programs know no CSS variables.
_STYLE = """
marker { fill: #5f6978; }
.edge { fill: none; stroke: #5f6978; stroke-opacity: .5; stroke-width: 1.4; }
.disc { stroke: #5f6978; stroke-width: .8; }
.ring { fill: #fff; }
.given .ring { stroke: #1c222b; stroke-width: 2.5; }
.filled .ring { stroke: #5f6978; stroke-dasharray: 2.5 2.5; }
text { text-anchor: middle; fill: #11151b; font-family: sans-serif; font-weight: 600; }
text.below { font-weight: 400; }
"""


def document(result: Shown, view: View) -> str:
    windows = Windows(result.trace, view, width=100)
    drawing = Drawing(windows, result if isinstance(result, Fit) else None)
    picture = drawing.svg(
        first_colouring(list(drawing.colourings())),
        tag("title", notation.visible(drawing.caption())),
        tag("style", Markup(_STYLE)),
        xmlns="http://www.w3.org/2000/svg",
        width=SIZE,
    )
    return "".join(xml_text(line) + "\n" for line in picture.split("\n"))
