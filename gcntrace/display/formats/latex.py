"""Blocks as a LaTeX document. Each equation needs only amsmath, so it lifts into slides."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from gcntrace.algebra import symbols
from gcntrace.algebra.symbols import Piece, Symbol
from gcntrace.display import notation
from gcntrace.display.document import Block, Curve, Equation, Flow, Heading, Table, Text
from gcntrace.display.formats import equations

WIDTH = 92
_TALLEST = 36  # rows of a matrix on one page
_PREAMBLE = r"""\documentclass[10pt]{article}
\usepackage[a4paper,margin=18mm]{geometry}
\usepackage{amsmath,iftex,longtable}
\ifPDFTeX
%s\else
  \usepackage{fontspec} %% For names in other scripts, add \setmainfont with a font that has them.
\fi
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\setlength{\LTleft}{0pt}
\renewcommand{\arraystretch}{1.25}
\raggedright
\begin{document}
"""
_ESCAPES = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {
    "\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}",
    "*": "{*}", "`": r"\textasciigrave{}", '"': r"\texttt{\char34}", "--": "-{}-",
    "…": r"\ldots{}", "▸": r"$\triangleright$",
}  # fmt: skip
_ROOT_OR_SIGN = re.compile(r"(?P<root>(?:\d+/)?(?:\(\d+√\d+\)|\d*√\d+(?:/\d+)?))|--|.")
_LATIN = re.compile("[À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")  # pdfLaTeX's default fonts have these


def escape(words: str) -> str:
    return notation.translated(words, _prose, _name)


def _prose(ours: str) -> str:
    return "".join(map(_piece, symbols.read(ours)))


def _piece(piece: Piece) -> str:
    if not isinstance(piece, Symbol):
        return _ROOT_OR_SIGN.sub(_root_or_sign, piece)
    if piece.accents or not piece.letter.isascii():
        return _as_maths(equations.symbol(piece))
    # A plain letter may be part of a short word, or of a key such as A_hat, so it stays text.
    text = rf"{piece.letter}\_{piece.name}" if piece.name else piece.letter
    marks = equations.marks(replace(piece, name=""))
    return text + _as_maths(marks) if marks else text


def _root_or_sign(found: re.Match[str]) -> str:
    text = found[0]
    if found["root"]:
        return _as_maths(equations.number(text))
    if text in _ESCAPES:
        return _ESCAPES[text]
    if text in equations.SIGNS:
        return _as_maths(equations.SIGNS[text])
    return text


def _as_maths(tex: str) -> str:
    return rf"\ensuremath{{{tex}}}"


def _name(words: str) -> str:
    return re.sub("--|.", lambda found: _ESCAPES.get(found[0], found[0]), words)


def _glyph(character: str) -> str:
    """pdfLaTeX stops at a character that it has no glyph for, so there it prints the code point."""
    if character in "′⊙·×→≠∂≈√":
        return _as_maths(equations.maths(character))
    return rf"{{\tiny U+{ord(character):04X}}}"


def document(title: str, blocks: Iterable[Block]) -> str:
    body = "\n\n".join([rf"\section*{{{title}}}", *(x for block in blocks for x in _parts(block))])
    foreign = sorted({x for x in body if not (x.isascii() or _LATIN.match(x))})
    declared = "".join(
        f"  \\DeclareUnicodeCharacter{{{ord(x):04X}}}{{{_glyph(x)}}}\n" for x in foreign
    )
    return f"{_PREAMBLE % declared}\n{body}\n\n\\end{{document}}\n"


def _parts(block: Block) -> Iterator[str]:
    match block:
        case Heading():
            yield _heading(block)
        case Text(words, kind) if words:
            font = {"note": "emph", "strong": "textbf", "code": "texttt"}.get(kind)
            yield rf"\{font}{{{escape(words.strip())}}}" if font else escape(words.strip())
        case Equation():
            yield "\n".join(
                f"\\[\n{x}\n\\]" for x in equations.equation(block, WIDTH, _name, _TALLEST)
            )
        case Flow():
            yield "\n".join(f"${piece}$" for piece in equations.flow(block))
        case Table():
            yield _table(block)
        case Curve():
            yield "loss " + "%\n".join(
                rf"\rule{{3pt}}{{{0.3 + 40 * x:.1f}pt}}" for x in block.heights(80)
            )


def _heading(heading: Heading) -> str:
    words = escape(heading.title)
    if heading.number:
        words = f"{heading.number}. {words}"
    if heading.formula:
        words += rf"\quad{{\normalfont ${equations.maths(heading.formula)}$}}"
    if heading.key:
        words += rf"\hfill{{\normalfont\small {escape(heading.key)}}}"
    return rf"\subsection*{{{words}}}"


def _table(table: Table) -> str:
    most = 2 * WIDTH // len(table.headers)
    head, *body = (
        " & ".join(escape(notation.clipped(x, most)) for x in row) + r" \\"
        for row in (table.headers, *table.rows)
    )
    begin, end = rf"\begin{{longtable}}{{{table.align}}}", r"\end{longtable}"
    return "\n".join([begin, head + r" \hline", *body, end])
