"""Blocks as a LaTeX document. Each needs only amsmath, color and graphicx, as Beamer has."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gcntrace.algebra import symbols
from gcntrace.algebra.symbols import Piece, Symbol
from gcntrace.display import notation
from gcntrace.display.document import Block, Curve, Equation, Flow, Grid, Heading, Table, Text
from gcntrace.display.formats import equations
from gcntrace.display.reports.result import choose_title, report_result
from gcntrace.display.reports.windows import Windows
from gcntrace.tracing.view import Shown, View

_WIDTH = 80  # digits in a line, which a Beamer frame shrinks to about 70%
_TALLEST = 36  # rows of a matrix in one piece
_BLOCK_ROWS = 22  # as many as can be read on a slide
_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{amsmath,color,graphicx,iftex}
\ifPDFTeX
%s\else
  \usepackage{fontspec} %% For names in other scripts, add \setmainfont with a font that has them.
\fi
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\raggedright
\begin{document}
"""
# Shrinks its contents to the line's width, then to a page's or frame's height. It never enlarges.
_FITTED = r"""\[
\resizebox*{!}{\ifdim\totalheight>.8\textheight.8\textheight\else\totalheight\fi}{%%
\resizebox{\ifdim\width>.99\linewidth.99\linewidth\else\width\fi}{!}{%%
\renewcommand{\arraystretch}{1.2}%%
%s}}
\]"""
# An array's first row, pulled up by its own height, stands above the brackets.
_PULL_UP = r"\noalign{\kern-\arraystretch\normalbaselineskip}"
_ROOM_BELOW = r"\rule[-1.15\normalbaselineskip]{0pt}{0pt}"
_TALL = re.compile(r"\\frac|\\sqrt|\\boxed|\\vdots|\^")
_FONTS = {"note": "emph", "strong": "textbf", "code": "texttt", "source": "texttt"}
_LONG_WORD = re.compile(r"\S{26,}")
_ESCAPES = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "*": "{*}", "`": r"\textasciigrave{}", '"': r"\texttt{\char34}", "--": "-{}-",
    "…": r"\ldots{}", "▸": r"$\triangleright$",
}  # fmt: skip
_ROOT_OR_SIGN = re.compile(r"(?P<root>(?:\d+/)?(?:\(\d+√\d+\)|\d*√\d+(?:/\d+)?))|--|.")
_LATIN = re.compile("[À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")  # pdfLaTeX's default fonts have these


def escape(words: str) -> str:
    return notation.translate(words, _escape_prose, _escape_name)


def _escape_prose(ours: str) -> str:
    return "".join(map(_escape_piece, symbols.read(ours)))


def _escape_piece(piece: Piece) -> str:
    if not isinstance(piece, Symbol):
        return _ROOT_OR_SIGN.sub(_escape_root_or_sign, piece)
    if piece.accents or not piece.letter.isascii():
        return _ensure_maths(equations.format_symbol(piece))
    # A plain letter may be part of a short word, or of a key such as A_hat, so it stays text.
    text = rf"{piece.letter}\_{piece.name}" if piece.name else piece.letter
    marks = equations.format_marks(replace(piece, name=""))
    return text + _ensure_maths(marks) if marks else text


def _escape_root_or_sign(found: re.Match[str]) -> str:
    text = found[0]
    if found["root"]:
        return _ensure_maths(equations.format_number(text))
    if text in _ESCAPES:
        return _ESCAPES[text]
    if text in equations.SIGNS:
        return _ensure_maths(equations.SIGNS[text])
    return text


def _ensure_maths(tex: str) -> str:
    return rf"\ensuremath{{{tex}}}"


def _escape_name(words: str) -> str:
    return re.sub("--|.", lambda found: _ESCAPES.get(found[0], found[0]), words)


def _escape_breakable_name(words: str) -> str:
    """Let a line end before a long name, as in A[from,to], or inside a very long one."""

    def in_tens(found: re.Match[str]) -> str:
        return "\n".join(textwrap.wrap(found[0], 10, break_on_hyphens=False))

    parts = _LONG_WORD.sub(in_tens, words).split("\n")
    if re.match(r"\S{8}", words):
        parts.insert(0, "")
    return r"\allowbreak{}".join(map(_escape_name, parts))


def _replace_glyph(character: str) -> str:
    """Return maths or the code point for a character that would stop pdfLaTeX."""
    if character in "′⊙·×→≠∂≈√":
        return _ensure_maths(equations.format_maths(character))
    return rf"{{\tiny U+{ord(character):04X}}}"


def render_latex(result: Shown, view: View) -> Iterator[str]:
    windows = Windows(result.trace, view, _WIDTH)
    yield format_document(choose_title(result), report_result(result, windows))


def format_document(title: str, blocks: Iterable[Block]) -> str:
    body = "\n\n".join(
        [rf"\section*{{{title}}}", *(x for block in blocks for x in _format_block(block))]
    )
    foreign = sorted({x for x in body if not (x.isascii() or _LATIN.match(x))})
    declared = "".join(
        f"  \\DeclareUnicodeCharacter{{{ord(x):04X}}}{{{_replace_glyph(x)}}}\n" for x in foreign
    )
    return f"{_PREAMBLE % declared}\n{body}\n\n\\end{{document}}\n"


def _format_block(block: Block) -> Iterator[str]:
    match block:
        case Heading():
            yield _format_heading(block)
        case Text(words, "formula"):
            yield _display([equations.format_maths(words.strip())])
        case Text(words, kind) if words:
            font = _FONTS.get(kind)
            paragraph = notation.translate(words.strip(), _escape_prose, _escape_breakable_name)
            yield rf"\{font}{{{paragraph}}}" if font else paragraph
        case Equation():
            yield from (_display(map(_format_line, lines)) for lines in _split_into_slides(block))
        case Flow():
            yield _display(equations.format_flow(block, stops_per_line=3))
        case Table():
            yield from _format_table(block)
        case Curve():
            bars = (rf"\rule{{3pt}}{{{0.3 + 40 * x:.1f}pt}}" for x in block.heights(80))
            yield _FITTED % ("loss " + "%\n".join(bars))


def _format_heading(heading: Heading) -> str:
    """Return a subsection, with the key as a comment by which to find the step in the file."""
    words = escape(heading.title)
    if heading.is_group:
        return rf"\section*{{\large\texttt{{{words}}} \hrulefill}}"
    if heading.number:
        words = f"{heading.number}. {words}"
    if heading.formula:
        words += rf"\quad{{\normalfont ${equations.format_maths(heading.formula)}$}}"
    comment = f" % {heading.key}" if heading.key else ""
    return rf"\subsection*{{{words}}}{comment}"


def _display(lines: Iterable[str]) -> str:
    body = " \\\\[1ex]\n".join(lines)
    return _FITTED % f"$\\begin{{gathered}}\n{{}} {body}\n\\end{{gathered}}$"


def _split_into_slides(equation: Equation) -> Iterator[list[list[Grid | str]]]:
    """Yield the equation's lines, in groups that each fit a slide."""
    group: list[list[Grid | str]] = []
    rows = 0
    for line in equations.split_equation(equation, _WIDTH, _TALLEST):
        needed = equations.count_rows(line) + 2  # with the caption and the columns' labels
        if group and rows + needed > _BLOCK_ROWS:
            yield group
            group, rows = [], 0
        group.append(line)
        rows += needed
    if group:
        yield group


def _format_line(line: list[Grid | str]) -> str:
    return "\n".join(
        _format_matrix(x) if isinstance(x, Grid) else equations.format_maths(x) for x in line
    )


def _format_matrix(grid: Grid) -> str:
    """Return a matrix with only its numbers inside the brackets."""
    rows = [list(map(equations.format_entry, row)) for row in grid.entries]
    left = _format_row_labels(grid.rows, rows) if grid.rows else ""
    caption = rf"\textstyle {equations.format_caption(grid, _escape_name)}"
    if any(r"\frac" in entry for row in rows for entry in row):
        left = r"\renewcommand{\arraystretch}{1.5}" + left
    if grid.columns:
        first, *others = _format_labels(grid.columns)
        rows.insert(0, [_PULL_UP + first, *others])
        caption += _ROOM_BELOW
    numbers = equations.format_array("@{\\,}" + "r" * len(rows[0]) + "@{\\,}", rows)
    return f"\\;\\overset{{{caption}}}{{{left}\\left[{numbers}\\right]}}\\;"


def _format_row_labels(names: list[str], rows: list[list[str]]) -> str:
    """Return an array of labels, whose rows are as tall as those of the numbers."""
    labels = []
    for label, row in zip(_format_labels(names), rows, strict=True):
        tall = "".join(dict.fromkeys(filter(_TALL.search, row)))
        labels.append([label + (rf"\vphantom{{{tall}}}" if tall else "")])
    return equations.format_array("@{}r@{}", labels)


def _format_labels(names: list[str]) -> list[str]:
    """Set labels small and grey, or that of a middle row would read as a factor."""
    return [
        rf"\scriptstyle\color[gray]{{.45}}{x}" for x in equations.format_labels(names, _escape_name)
    ]


def _format_table(table: Table) -> Iterator[str]:
    """Yield a table, in parts that each have the headers if it is long."""
    most = 2 * _WIDTH // len(table.headers)
    cells = [[escape(notation.clip(x, most)) for x in row] for row in (table.headers, *table.rows)]
    for row, share in zip(cells[1:], table.bars, strict=False):
        colour = "0.2" if share > 0 else "0.7"
        row.append(rf"\textcolor[gray]{{{colour}}}{{\rule{{{8 * abs(share):.2f}em}}{{1ex}}}}")
    head, *body = (" & ".join(row) + r" \\" for row in cells)
    align = f"{table.align}l" if table.bars else table.align
    begin, end = rf"\begin{{tabular}}{{{align}}}", r"\end{tabular}"
    for start in range(0, max(len(body), 1), _BLOCK_ROWS):
        rows = body[start : start + _BLOCK_ROWS]
        yield _FITTED % "\n".join([begin, head + r" \hline", *rows, end])
