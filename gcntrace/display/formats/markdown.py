"""Blocks as Markdown with `$$` maths, as GitHub renders it."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator

from gcntrace.display import notation
from gcntrace.display.document import Block, Curve, Equation, Flow, Grid, Heading, Table, Text
from gcntrace.display.formats import equations
from gcntrace.display.formats.terminal import draw_sparkline
from gcntrace.display.reports.result import choose_title, report_result
from gcntrace.display.reports.windows import Windows
from gcntrace.tracing.view import Shown, View

_WIDTH = 100
_TALLEST = 100  # rows of a matrix in one piece
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;", "$": "&#36;"}
# Inside maths no escape works in Markdown, MathJax and KaTeX alike, so signs become look-alikes.
_FULL_WIDTH = {ord(sign): ord(sign) + 0xFEE0 for sign in "\\{}$%&#^_~`*<>|[]"}
# GitHub reads Markdown inside $$ before it reads the maths. These mean the same to TeX, and nothing
# to Markdown, where an underscore between spaces can neither open nor close emphasis.
_INERT = str.maketrans(
    {"_": " _ ", "*": r"\ast ", "~": "\\ ", "<": r"\lt ", ">": r"\gt ", "]": "] "}
)


def escape(words: str) -> str:
    words = re.sub(r"[\\`*_\[\]|~#!@]|:(?=/|\w+:)|(?<=www)\.", r"\\\g<0>", notation.unfence(words))
    return re.sub("[<>&$]", lambda found: _ENTITIES[found[0]], words)


def _escape_label(words: str) -> str:
    return words.translate(_FULL_WIDTH)


def render_markdown(result: Shown, view: View) -> Iterator[str]:
    windows = Windows(result.trace, view, _WIDTH)
    yield format_document(choose_title(result), report_result(result, windows))


def format_document(title: str, blocks: Iterable[Block]) -> str:
    return (
        "\n\n".join([f"# {title}", *(part for block in blocks for part in _format_block(block))])
        + "\n"
    )


def _format_block(block: Block) -> Iterator[str]:
    match block:
        case Heading():
            yield from _format_heading(block)
        case Text(words, "code"):
            yield "    " + notation.unfence(words.strip())
        case Text(words, "source"):
            line = notation.unfence(words).strip()
            yield textwrap.fill(line, 80, initial_indent=" " * 4, subsequent_indent=" " * 6)
        case Text(words, "formula"):
            yield _display(equations.format_maths(words.strip()))
        case Text(words, kind) if words:
            line = re.sub(r"^(\d*)([-+=.)])(?= |$)", r"\1\\\2", escape(words.strip()))
            yield f"> {line}" if kind == "note" else line
        case Equation():
            yield from map(_format_line, equations.split_equation(block, _WIDTH, _TALLEST))
        case Flow():
            yield from map(_display, equations.format_flow(block, stops_per_line=4))
        case Table():
            yield _format_table(block)
        case Curve():
            yield f"    loss {draw_sparkline(block, 60)}"


def _display(tex: str) -> str:
    return f"$$\n{tex.translate(_INERT)}\n$$"


def _format_line(line: list[Grid | str]) -> str:
    parts = (_format_matrix(x) if isinstance(x, Grid) else equations.format_maths(x) for x in line)
    return _display("{} " + " ".join(parts))  # a sign at the start would begin a list


def _format_matrix(grid: Grid) -> str:
    """Return a matrix with its labels behind rules. To set them outside takes TeX itself."""
    rows = [list(map(equations.format_entry, row)) for row in grid.entries]
    columns = "r" * len(rows[0])
    if grid.rows:
        labels = equations.format_labels(grid.rows, _escape_label)
        rows = [[x, *row] for x, row in zip(labels, rows, strict=True)]
        columns = f"r|{columns}"
    if grid.columns:
        rows[0][0] = r"\hline " + rows[0][0]
        corner = ["{}"] if grid.rows else []
        rows.insert(0, corner + equations.format_labels(grid.columns, _escape_label))
    caption = equations.format_caption(grid, _escape_label)
    return rf"\overset{{{caption}}}{{\left[{equations.format_array(columns, rows)}\right]}}"


def _format_heading(heading: Heading) -> Iterator[str]:
    number = f"{heading.number}. " if heading.number else ""
    key = f" (`{heading.key}`)" if heading.key else ""
    yield f"{'#' if heading.is_group else '##'} {number}{escape(heading.title)}{key}"
    if " = " in heading.formula:
        yield _display(equations.format_maths(heading.formula))


def _format_table(table: Table) -> str:
    rule = ["--:" if side == "r" else ":--" for side in table.align]
    lines = [map(escape, table.headers), rule, *(map(escape, row) for row in table.rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
