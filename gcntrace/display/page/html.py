"""Blocks as HTML: a page that works offline, or a fragment for a notebook."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from string import Template
from typing import Any

from gcntrace.algebra.terms import Cell
from gcntrace.display import notation, report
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
from gcntrace.display.page import cells
from gcntrace.display.page.drawing import Drawing
from gcntrace.display.windows import Windows
from gcntrace.display.wrapping import grouped
from gcntrace.errors import clipped
from gcntrace.training.result import Fit
from gcntrace.view import Shown, View

_WIDTH = 110  # characters, for choosing windows


def _asset(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def escape(text: str) -> str:
    return html.escape(notation.visible(text))


def _maths(formula: str) -> str:
    text = re.sub(r"\^(-1(?:/2)?)", r"<sup>\1</sup>", escape(formula)).replace("ᵀ", "<sup>T</sup>")
    text = re.sub("⁽.*?⁾", lambda x: f"<sup>{x[0].translate(notation.SUPERSCRIPTS)}</sup>", text)
    return text.replace(" - ", " − ").replace(">-1", ">−1")


def fragment(result: Shown, view: View) -> str:
    windows = Windows(result.trace, view, _WIDTH)
    body = _sections(report.blocks(result, windows))
    return f'<style>{_asset("blocks.css")}</style><div class="gcntrace">{body}</div>'


def page(result: Shown, view: View) -> str:
    windows = Windows(result.trace, view, _WIDTH)
    blocks = list(report.blocks(result, windows))
    drawing = Drawing(windows, result if isinstance(result, Fit) else None)
    colourings = list(drawing.colourings())
    plain = [x for x in colourings if x["column"] == "RGB"]
    plain += [x for x in colourings if x["step"] == "labels"]
    last = [x for x in colourings if x["step"] == colourings[-1]["step"]]
    start = next(iter(plain or last), None)
    drawn = set(drawing.nodes)
    shown = islice(_cells_of(blocks), cells.MOST_CELLS)
    data = {
        "cells": {cells.address(x): cells.describe(x, windows, drawn) for x in shown},
        "colourings": [x | {"column": notation.visible(x["column"])} for x in colourings],
        "start": colourings.index(start) if start else None,
        "fields": drawing.fields(),
    }
    return Template(_asset("template.html")).substitute(
        title=report.title(result),
        style=_asset("blocks.css") + _asset("page.css"),
        graph=drawing.svg(start),
        caption=escape(drawing.caption()),
        legend=_legend(drawing, start),
        body=_sections(blocks),
        # With no < in it, nothing in a name can end the script element.
        data=json.dumps(data, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c"),
        script=_asset("page.js"),
    )


def _cells_of(blocks: list[Block]) -> dict[Cell, None]:
    items = (x for block in blocks if isinstance(block, Equation) for x in block.items)
    entries = (x for grid in items if isinstance(grid, Grid) for row in grid.entries for x in row)
    return dict.fromkeys(entry.cell for entry in entries if entry.cell)


def _legend(drawing: Drawing, start: dict[str, Any] | None) -> str:
    """The script shows the classes' colours only while the nodes have them."""
    if not drawing.fit:
        colouring = f"Coloured by {start['step']}, column {start['column']}." if start else ""
        return f'<p id="legend">{escape(colouring)}</p>'

    def swatch(attribute: str, name: str) -> str:
        return f"<span><i {attribute}></i>{escape(clipped(name, 20))}</span>"

    classes = "".join(
        swatch(f'style="background:{drawing.class_colour(x)}"', x) for x in drawing.fit.classes[:10]
    )
    hidden = " hidden" * (not start or start["step"] != "labels")
    rings = swatch('class="given"', "given") + swatch('class="filled"', "filled in")
    return f'<p id="legend"{hidden}>{classes}</p><p>{rings}</p>'


def _sections(blocks: Iterable[Block]) -> str:
    return f'<section class="opening">{"".join(map(_block, blocks))}</section>'


def _block(block: Block) -> str:
    match block:
        case Heading(title, formula, key, number):
            count = f'<span class="number">{number}</span>' * bool(number)
            maths = f'<span class="formula">{_maths(formula)}</span>' * bool(formula)
            typed = f"<code>{key}</code>" * bool(key)
            return f"</section><section><h2>{count}<span>{escape(title)}</span>{maths}{typed}</h2>"
        case Text(text, kind):
            return f'<p class="{kind}">{escape(text.strip())}</p>' if text else ""
        case Equation(items):
            terms = ("".join(map(_item, group)) for group in grouped(items))
            return (
                '<div class="equation">'
                + "".join(f'<div class="term">{x}</div>' for x in terms)
                + "</div>"
            )
        case Table():
            return _table(block)
        case Flow(stops, arrows):
            steps = (
                f'<span><span class="arrow">{_maths(arrow)}</span><b>{_maths(stop)}</b></span>'
                for arrow, stop in zip(arrows, stops[1:], strict=True)
            )
            return f'<p class="flow"><b>{_maths(stops[0])}</b>{"".join(steps)}</p>'
        case Curve():
            return _curve(block)


def _item(item: Grid | Pattern | str) -> str:
    if isinstance(item, str):
        return f'<span class="sign">{_maths(f" {item} ")}</span>'
    if isinstance(item, Pattern):
        size = len(item.filled)
        dots = "".join(f"M{j} {i}h1v1h-1z" for i, j in zip(*item.filled.nonzero(), strict=True))
        return (
            f'<figure><figcaption><b>{_maths(item.symbol)}</b> non-zeros</figcaption><svg class="pattern" '
            f'viewBox="0 0 {size} {size}" role="img" aria-label="non-zeros"><path d="{dots}"/></svg></figure>'
        )

    def label(text: str, scope: str) -> str:
        return f'<th scope="{scope}">{escape(clipped(text, 18))}</th>'

    head = "".join(label(x, "col") for x in item.columns or ())
    head = f"<thead><tr>{'<th></th>' * bool(item.rows)}{head}</tr></thead>" * bool(head)
    body = "".join(
        f"<tr>{label(item.rows[k], 'row') if item.rows else ''}{''.join(map(_entry, row))}</tr>"
        for k, row in enumerate(item.entries)
    )
    key = f" <code>{item.typed}</code>" * bool(item.typed)
    return (
        f'<figure class="matrix{" result" * item.is_result}"><figcaption><b>{_maths(item.symbol)}</b> '
        f"{item.size}{key} {item.remark}</figcaption><table>{head}<tbody>{body}</tbody></table></figure>"
    )


def _entry(entry: Entry) -> str:
    kinds = (
        ["negative"] * (entry.shade < 0)
        + ["zero"] * (entry.text == "0")
        + ["marked"] * entry.marked
    )
    attributes = f' class="{" ".join(kinds)}"' * bool(kinds)
    attributes += f' data-cell="{cells.address(entry.cell)}"' if entry.cell else ""
    attributes += f' style="--shade:{abs(entry.shade):.2f}"' * bool(entry.shade)
    return f"<td{attributes}>{entry.text}</td>"


def _table(table: Table) -> str:
    def row(texts: Iterable[str], tag: str, bar: float | None) -> str:
        parts = (
            f'<{tag} class="{side}">{escape(x)}</{tag}>'
            for x, side in zip(texts, table.align, strict=True)
        )
        drawn = (
            f'<i class="bar{" negative" * (bar < 0)}" style="width:{8 * abs(bar):.2f}em"></i>'
            if bar
            else ""
        )
        return f"<tr>{''.join(parts)}{f'<td>{drawn}</td>' * bool(table.bars)}</tr>"

    bars = [*table.bars, *[None] * len(table.rows)]
    body = "".join(row(texts, "td", bar) for texts, bar in zip(table.rows, bars, strict=False))
    return f'<div class="list"><table><thead>{row(table.headers, "th", None)}</thead><tbody>{body}</tbody></table></div>'


def _curve(curve: Curve) -> str:
    heights = curve.heights(300)
    step = 400 / max(len(heights) - 1, 1)
    points = " ".join(
        f"{k * step:.1f},{100 - 100 * height:.1f}" for k, height in enumerate(heights)
    )
    return (
        '<svg class="curve" viewBox="-34 -8 444 126" role="img" aria-label="The loss by epoch">'
        f'<path d="M0 0V100H400"/><polyline points="{points}"/>'
        '<text x="-5" y="8" text-anchor="end">loss</text><text x="-5" y="100" text-anchor="end">0</text>'
        f'<text y="114">1</text><text x="400" y="114" text-anchor="end">epoch {len(curve.losses)}</text></svg>'
    )
