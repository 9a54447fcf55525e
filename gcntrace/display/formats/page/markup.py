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


def _format_curve(curve: Curve) -> Markup:
    heights = curve.heights(300)
    step = 400 / max(len(heights) - 1, 1)
    points = (f"{k * step:.1f},{100 - 100 * height:.1f}" for k, height in enumerate(heights))
    labels = (
        ("loss", -5, 8),
        ("0", -5, 100),
        ("1", 5, 114),
        (f"epoch {len(curve.losses)}", 400, 114),
    )
    return tag(
        "svg.curve",
        tag("path", d="M0 0V100H400"),
        tag("polyline", points=" ".join(points)),
        *(tag("text", text, x=x, y=y, text_anchor="end") for text, x, y in labels),
        viewBox="-34 -8 444 126",
        role="img",
        aria_label="The loss by epoch",
    )


def format_address(cell: Cell) -> str:
    return f"{cell.step.key}:{cell.row},{cell.column}"
