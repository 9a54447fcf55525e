"""Blocks as HTML."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from itertools import zip_longest

from gcntrace.algebra import symbols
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
    Pattern,
    Table,
    Text,
)
from gcntrace.display.formats.page.cells import address
from gcntrace.display.formats.page.markup import Markup, joined, tag
from gcntrace.display.formats.wrapping import Item, grouped
from gcntrace.display.shortening import shortened


def sections(blocks: Iterable[Block]) -> Markup:
    parts: list[list[Markup]] = [[]]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append([])
        parts[-1].append(_block(block))
    headed = (tag("section", *x, id=f"section-{k}") for k, x in enumerate(parts[1:], 1))
    return joined([tag("section.opening", *parts[0]), *headed])


def _maths(formula: str) -> Markup:
    return joined(map(_piece, symbols.read(notation.unfenced(formula))))


def _piece(piece: Piece) -> str:
    if not isinstance(piece, Symbol):
        return piece.replace(" - ", " − ")
    parts = [unicodedata.normalize("NFC", piece.letter + piece.accents)]
    marks = ("sub", piece.name + piece.index), ("sup", piece.superscript), ("sup", piece.power)
    parts += [tag(element, mark.replace("-", "−")) for element, mark in marks if mark]
    if piece.has_prime:
        parts.append("′")
    if piece.is_transposed:
        parts.append(tag("sup", "T"))
    return joined(parts)


def _block(block: Block) -> Markup:
    match block:
        case Heading(title, formula, key, number):
            return tag(
                "h2",
                tag("span.number", str(number)) if number else None,
                tag("span", title),
                tag("span.formula", _maths(formula)) if formula else None,
                tag("code", key) if key else None,
            )
        case Text(text, "formula"):
            return tag("p.formula", _maths(text.strip()))
        case Text(text, kind):
            return tag(f"p.{kind}", text.strip())
        case Equation(items):
            return tag("div.equation", *(tag("div.term", *map(_item, x)) for x in grouped(items)))
        case Table():
            return _table(block)
        case Flow(stops, arrows):
            first, *rest = (tag("b", _maths(stop)) for stop in stops)
            links = (tag("span.arrow", _maths(arrow)) for arrow in arrows)
            return tag("p.flow", first, *(tag("span", *x) for x in zip(links, rest, strict=True)))
        case Curve():
            return _curve(block)


def _item(item: Item) -> Markup:
    if isinstance(item, str):
        return tag("span.sign", _maths(f" {item} "))
    return _pattern(item) if isinstance(item, Pattern) else _grid(item)


def _pattern(pattern: Pattern) -> Markup:
    size = len(pattern.filled)
    dots = "".join(f"M{j} {i}h1v1h-1z" for i, j in zip(*pattern.filled.nonzero(), strict=True))
    return tag(
        "figure",
        tag("figcaption", tag("b", _maths(pattern.symbol)), " non-zeros"),
        tag("svg.pattern", tag("path", d=dots), viewBox=f"0 0 {size} {size}", aria_hidden="true"),
    )


def _labels(names: list[str], scope: str) -> list[Markup]:
    short = shortened(names, 18)
    wholes = [None if short[x] == x else notation.verbatim(x) for x in names]
    return [
        tag("th", notation.verbatim(short[name]), scope=scope, title=whole)
        for name, whole in zip(names, wholes, strict=True)
    ]


def _grid(grid: Grid) -> Markup:
    heads = _labels(grid.columns or [], "col")
    sides = _labels(grid.rows or [], "row")
    rows = (
        tag("tr", side, *map(_entry, row or ())) for side, row in zip_longest(sides, grid.entries)
    )
    head = tag("thead", tag("tr", tag("th") if sides else None, *heads)) if heads else None
    caption = tag("b", _maths(grid.symbol)), f" {grid.size} ", tag("code", grid.typed)
    return tag(
        "figure.matrix.result" if grid.is_result else "figure.matrix",
        tag("figcaption", *caption, f" {grid.remark}"),
        tag("table", head, tag("tbody", *rows)),
    )


def _entry(entry: Entry) -> Markup:
    kinds = {"negative": entry.shade < 0, "zero": entry.text == "0", "marked": entry.marked}
    return tag(
        ".".join(["td", *filter(kinds.get, kinds)]),
        entry.text,
        data_cell=address(entry.cell) if entry.cell else None,
        style=f"--shade:{abs(entry.shade):.2f}" if entry.shade else None,
    )


def _table(table: Table) -> Markup:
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


def _curve(curve: Curve) -> Markup:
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
