"""Blocks as a LaTeX document. Each equation needs only amsmath, so it lifts into slides."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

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
_OURS = r"(?:D̃|[ÃÂ])(?:\^-1(?:/2)?)?|⁽[⁰¹²³⁴⁵⁶⁷⁸⁹]+⁾|[₀-₉]+|[ᵀ′⊙·×→≠∂≈√]"
_ROOTS = r"(?:\d+/)?(?:\(\d+√\d+\)|\d*√\d+(?:/\d+)?)"
_SPECIAL = re.compile(f"({_ROOTS})|({_OURS})|--|.")
_LATIN = re.compile("[À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")  # pdfLaTeX's default fonts have these


def escape(words: str) -> str:
    def written(found: re.Match[str]) -> str:
        if found[1] or found[2]:
            return (
                rf"\ensuremath{{{(equations.number if found[1] else equations.maths)(found[0])}}}"
            )
        return _ESCAPES.get(found[0], found[0])

    return notation.translated(words, lambda ours: _SPECIAL.sub(written, ours), _name)


def _name(words: str) -> str:
    return re.sub("--|.", lambda found: _ESCAPES.get(found[0], found[0]), words)


def _glyph(character: str) -> str:
    """pdfLaTeX stops at a character that it has no glyph for, so there it prints the code point."""
    if character in "′⊙·×→≠∂≈√":
        return rf"\ensuremath{{{equations.maths(character)}}}"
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
        case Heading(title, formula, key, number):
            words = (f"{number}. " if number else "") + escape(title)
            words += rf"\quad{{\normalfont ${equations.maths(formula)}$}}" if formula else ""
            yield (
                rf"\subsection*{{{words}"
                + (rf"\hfill{{\normalfont\small {escape(key)}}}" if key else "")
                + "}"
            )
        case Text(words, kind) if words:
            font = {"note": "emph", "strong": "textbf", "code": "texttt"}.get(kind)
            yield rf"\{font}{{{escape(words.strip())}}}" if font else escape(words.strip())
        case Equation():
            yield "\n".join(
                f"\\[\n{x}\n\\]" for x in equations.equation(block, WIDTH, _name, _TALLEST)
            )
        case Flow():
            yield "\n".join(f"${piece}$" for piece in equations.flow(block))
        case Table(headers, rows, align):
            most = 2 * WIDTH // len(headers)
            head, *body = (
                " & ".join(escape(notation.clipped(x, most)) for x in row) + r" \\"
                for row in (headers, *rows)
            )
            yield "\n".join(
                [rf"\begin{{longtable}}{{{align}}}", head + r" \hline", *body, r"\end{longtable}"]
            )
        case Curve():
            yield "loss " + "%\n".join(
                rf"\rule{{3pt}}{{{0.3 + 40 * x:.1f}pt}}" for x in block.heights(80)
            )
