"""HTML and SVG elements. Text is escaped unless it is Markup, so no name can be missed."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape

from gcntrace.display import notation


class Markup(str):
    """Text that is HTML already."""


def joined(parts: Iterable[str | None]) -> Markup:
    return Markup("".join(x if isinstance(x, Markup) else _escaped(x) for x in parts if x))


def tag(selector: str, *children: str | None, **attributes: object) -> Markup:
    """An element, with its classes after dots. Attributes that are None are left out.

    >>> tag("td.zero", "<0>", data_cell="A:0,0")
    '<td class="zero" data-cell="A:0,0">&lt;0&gt;</td>'
    """
    name, *classes = selector.split(".")
    attributes = {"class": " ".join(filter(None, classes)) or None} | attributes
    written = "".join(_attribute(key, x) for key, x in attributes.items() if x is not None)
    return Markup(f"<{name}{written}>{joined(children)}</{name}>")


def _escaped(text: str) -> str:
    return escape(notation.unfenced(text))


def _attribute(key: str, value: object) -> str:
    text = f"{value:.1f}" if isinstance(value, float) else _escaped(str(value))
    return f' {key.replace("_", "-")}="{text}"'
