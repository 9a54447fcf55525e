"""HTML and SVG elements, and blocks as HTML. Text is escaped unless it is Markup already."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from html import escape
from itertools import zip_longest

from gcntrace.algebra import symbols
from gcntrace.algebra.operations import Cell
from gcntrace.algebra.symbols import Piece, Symbol
from gcntrace.display import notation
from gcntrace.display.document import (
    Block,
    Curve,
    Entry,
    Equation,
    Flow,
    Grid,
    Heading,
    Item,
    Pattern,
    Table,
    Text,
)
from gcntrace.display.formats.layout import group_terms, shorten


class Markup(str):
    """It is text that is HTML already."""


def join(parts: Iterable[str | None]) -> Markup:
    return Markup("".join(x if isinstance(x, Markup) else _escape(x) for x in parts if x))


def tag(selector: str, *children: str | None, **attributes: object) -> Markup:
    """Return an element, with its classes after dots. Attributes that are None are left out.

    >>> tag("td.zero", "<0>", data_cell="A:0,0")
    '<td class="zero" data-cell="A:0,0">&lt;0&gt;</td>'
    """
    name, *classes = selector.split(".")
    attributes = {"class": " ".join(filter(None, classes)) or None} | attributes
    written = "".join(_format_attribute(key, x) for key, x in attributes.items() if x is not None)
    return Markup(f"<{name}{written}>{join(children)}</{name}>")


def _escape(text: str) -> str:
    return escape(notation.unfence(text))


def _format_attribute(key: str, value: object) -> str:
    text = f"{value:.1f}" if isinstance(value, float) else _escape(str(value))
    return f' {key.replace("_", "-")}="{text}"'


def format_sections(blocks: Iterable[Block]) -> Markup:
    parts: list[list[Markup]] = [[]]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append([])
        parts[-1].append(_format_block(block))
    headed = (tag("section", *x, id=f"section-{k}") for k, x in enumerate(parts[1:], 1))
    return join([tag("section.opening", *parts[0]), *headed])


def format_blocks(blocks: Iterable[Block]) -> Markup:
    return join(map(_format_block, blocks))


def _format_maths(formula: str) -> Markup:
    return join(map(_format_piece, symbols.read(notation.unfence(formula))))


def _format_piece(piece: Piece) -> str:
    if not isinstance(piece, Symbol):
        return piece.replace(" - ", " − ")
    parts = [unicodedata.normalize("NFC", piece.letter + piece.accents)]
    marks = ("sub", piece.name + piece.index), ("sup", piece.superscript), ("sup", piece.power)
    parts += [tag(element, mark.replace("-", "−")) for element, mark in marks if mark]
    if piece.has_prime:
        parts.append("′")
    if piece.is_transposed:
        parts.append(tag("sup", "T"))
    return join(parts)


def _format_block(block: Block) -> Markup:
    match block:
        case Heading(title, formula, key, number, is_group):
            return tag(
                "h2.group" if is_group else "h2",
                tag("span.number", str(number)) if number else None,
                tag("span", title),
                tag("span.formula", _format_maths(formula)) if formula else None,
                tag("code", key) if key else None,
            )
        case Text(text, "formula"):
            return tag("p.formula", _format_maths(text.strip()))
        case Text(text, kind):
            return tag(f"p.{kind}", text.strip())
        case Equation(items):
            return tag(
                "div.equation",
                *(tag("div.term", *map(_format_item, x)) for x in group_terms(items)),
            )
        case Table(nodes=nodes) if nodes:
            return _format_labels_table(block)
        case Table():
            return _format_table(block)
        case Flow(stops, arrows):
            first, *rest = (tag("b", _format_maths(stop)) for stop in stops)
            links = (tag("span.arrow", _format_maths(arrow)) for arrow in arrows)
            return tag("p.flow", first, *(tag("span", *x) for x in zip(links, rest, strict=True)))
        case Curve():
            return _format_curve(block)


def _format_item(item: Item) -> Markup:
    if isinstance(item, str):
        return tag("span.sign", _format_maths(f" {item} "))
    return _format_pattern(item) if isinstance(item, Pattern) else _format_grid(item)


def _format_pattern(pattern: Pattern) -> Markup:
    size = len(pattern.filled)
    dots = "".join(f"M{j} {i}h1v1h-1z" for i, j in zip(*pattern.filled.nonzero(), strict=True))
    return tag(
        "figure",
        tag("figcaption", tag("b", _format_maths(pattern.symbol)), " non-zeros"),
        tag("svg.pattern", tag("path", d=dots), viewBox=f"0 0 {size} {size}", aria_hidden="true"),
    )


def _format_labels(names: list[str], scope: str) -> list[Markup]:
    short = shorten(names, 18)
    wholes = [None if short[x] == x else notation.fence(x) for x in names]
    return [
        tag("th", notation.fence(short[name]), scope=scope, title=whole)
        for name, whole in zip(names, wholes, strict=True)
    ]


def _format_grid(grid: Grid) -> Markup:
    heads = _format_labels(grid.columns or [], "col")
    sides = _format_labels(grid.rows or [], "row")
    rows = (
        tag("tr", side, *map(_format_entry, row or ()))
        for side, row in zip_longest(sides, grid.entries)
    )
    head = tag("thead", tag("tr", tag("th") if sides else None, *heads)) if heads else None
    caption = tag("b", _format_maths(grid.symbol)), f" {grid.size} ", tag("code", grid.typed)
    return tag(
        "figure.matrix.result" if grid.is_result else "figure.matrix",
        tag("figcaption", *caption, f" {grid.remark}"),
        tag("table", head, tag("tbody", *rows)),
    )


def _format_entry(entry: Entry) -> Markup:
    kinds = {"negative": entry.shade < 0, "zero": entry.text == "0", "marked": entry.marked}
    return tag(
        ".".join(["td", *filter(kinds.get, kinds)]),
        entry.text,
        data_cell=format_address(entry.cell) if entry.cell else None,
        style=f"--shade:{abs(entry.shade):.2f}" if entry.shade else None,
    )


def _format_table(table: Table) -> Markup:
    def row(texts: Iterable[str], name: str, share: float | None = None) -> Markup:
        parts = [tag(f"{name}.{side}", x) for x, side in zip(texts, table.align, strict=True)]
        if share:
            bar = tag(
                "i.bar" if share > 0 else "i.bar.negative", style=f"width:{8 * abs(share):.2f}em"
            )
            parts.append(tag("td", bar))
        return tag("tr", *parts)

    body = (row(texts or (), "td", share) for texts, share in zip_longest(table.rows, table.bars))
    return tag(
        "div.list", tag("table", tag("thead", row(table.headers, "th")), tag("tbody", *body))
    )


def _format_labels_table(table: Table) -> Markup:
    """Return a table whose rows are nodes, with the controls that labels.js brings to life."""
    menus = (
        tag("select", tag("option", f"any {x}", value=""), id=x, aria_label=x, autocomplete="off")
        for x in ("status", "label")
    )
    search = Markup('<input id="search" type="search" placeholder="Find a node" aria-label="node">')
    rows = (
        tag("tr", *(tag("td", text) for text in texts), data_node=node)
        for texts, node in zip(table.rows, table.nodes, strict=True)
    )
    head = tag("thead", tag("tr", *(tag("th", text) for text in table.headers)))
    return join(
        [
            tag("p.filters.live", search, *menus, tag("button", id="save")),
            tag("div.list.all-labels", tag("table", head, tag("tbody", *rows), id="labels")),
        ]
    )


def _format_curve(curve: Curve) -> Markup:
    """Return the curve with its scale as plain text, which keeps its size on any screen."""
    means, epochs = curve.means(300), len(curve.losses)
    top, step = max(means) or 1, 400 / max(len(means) - 1, 1)
    points = (f"{k * step:.1f},{100 - 100 * mean / top:.1f}" for k, mean in enumerate(means))
    marks, first = [tag("polyline", points=" ".join(points))], "epoch 1"
    if curve.kept:
        marks.append(
            tag("path.kept", d=f"M{400 * (curve.kept - 1) / max(epochs - 1, 1):.1f} 0v100")
        )
        first += f"; the dashes mark {curve.kept}, which was kept"
    return tag(
        "div.curve",
        tag("span", f"loss {top:.3g}"),
        tag("span.low", "0"),
        tag("svg", *marks, viewBox="0 0 400 100", preserveAspectRatio="none", aria_hidden="true"),
        tag("span.first", first),
        tag("span", f"epoch {epochs}"),
    )


def format_address(cell: Cell) -> str:
    return f"{cell.step.key}:{cell.row},{cell.column}"
