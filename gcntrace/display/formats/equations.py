"""Our notation as TeX maths, for LaTeX and for Markdown. Users' text goes through `label`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from gcntrace.algebra import symbols
from gcntrace.algebra.symbols import Piece, Symbol, Word
from gcntrace.display import notation
from gcntrace.display.document import Entry, Equation, Flow, Gap, Grid, Pattern
from gcntrace.display.formats.wrapping import Item, wrap

SIGNS = {
    "⊙": r"\odot ", "·": r"\cdot ", "×": r"\times ", "→": r"\to ", "≠": r"\neq ", "∂": r"\partial ",
    "≈": r"\approx ", "…": r"\cdots ", "⋮": r"\vdots ", "√": r"\surd ", "‖": r"\Vert ",
}  # fmt: skip
_ACCENTS = {symbols.HAT: r"\hat", symbols.TILDE: r"\tilde", symbols.BAR: r"\bar"}
_LIKE_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))  # TeX has no command
EXACT_TERM = re.compile(r"(\d*√\d+|\d+)/(?:\((\d+√\d+)\)|(√?\d+))|\d*√\d+")


def maths(formula: str) -> str:
    r"""
    >>> print(maths("D̃^-1/2 = 1/√(D̃)"), maths("H⁽¹⁾ = ReLU(Z⁽¹⁾)"))
    \tilde{D}^{-1/2} = 1/\surd (\tilde{D}) H^{(1)} = \mathrm{ReLU}(Z^{(1)})
    """
    return "".join(map(_piece, symbols.read(formula)))


def _piece(piece: Piece) -> str:
    if isinstance(piece, Symbol):
        return symbol(piece)
    if isinstance(piece, Word):
        return rf"\mathrm{{{piece}}}"
    return "".join(SIGNS.get(sign, sign) for sign in piece)


def symbol(drawn: Symbol) -> str:
    if not drawn.letter:
        return "{}" + marks(drawn).removeprefix("{}")
    letter = _LIKE_LATIN.get(drawn.letter, drawn.letter)
    if not letter.isascii():
        letter = rf"{{\{symbols.spelled(letter)}}}"
    for accent in drawn.accents:
        letter = f"{_ACCENTS[accent]}{{{letter}}}"
    return letter + marks(drawn)


def marks(drawn: Symbol) -> str:
    """TeX allows one superscript, so each further one stands on an empty group."""
    lowered = rf"\mathrm{{{drawn.name}}}{drawn.index}" if drawn.name else drawn.index
    text = f"_{{{lowered}}}" if lowered else ""
    text += "{}".join(f"^{{{mark}}}" for mark in (drawn.superscript, drawn.power) if mark)
    if drawn.has_prime:
        text += "{}'"
    if drawn.is_transposed:
        text += r"{}^{\top}"
    return text


def number(text: str) -> str:
    r"""
    >>> print(number("1/20 + 7/(10√6)"), number("3.0e-05"))
    \frac{1}{20} + \frac{7}{10\sqrt{6}} 3.0\times 10^{-5}
    """

    def term(found: re.Match[str]) -> str:
        written = found[0]
        if found[1]:
            written = rf"\frac{{{found[1]}}}{{{found[2] or found[3]}}}"
        return re.sub(r"√(\d+)", r"\\sqrt{\1}", written)

    text = re.sub(r"e([-+]\d+)", lambda x: rf"\times 10^{{{int(x[1])}}}", text)
    for sign in "≈…⋮":
        text = text.replace(sign, SIGNS[sign])
    return EXACT_TERM.sub(term, text)


def _short(text: str, most: int = 16) -> str:
    return text if len(text) <= most else f"{text[: most - 7]}...{text[-4:]}"


def _number_width(text: str) -> int:
    width = len(text) + text.count("-")
    return width + 3 if "e" in text else width  # e is set as × 10


def measure(item: Item) -> int:
    """The width in digits, about."""
    if isinstance(item, Pattern):
        return 0
    if isinstance(item, str):
        return len(item) + 2

    def label(text: str) -> float:
        return sum(1.1 if x.isascii() else 6 for x in _short(notation.visible(text)))

    columns = [
        max(_number_width(x.text) for x in column) for column in zip(*item.entries, strict=True)
    ]
    widths = map(max, columns, map(label, item.columns)) if item.columns else columns
    margin = max(map(label, item.rows)) + 2 if item.rows else 0
    body = sum(widths) + 2 * len(columns) + margin + 4
    return round(max(body, len(item.symbol + item.size + item.tag) + 2))


def equation(
    block: Equation, width: int, label: Callable[[str], str], tallest: int
) -> Iterator[str]:
    """One piece of display maths for each line. No line of its source starts with a sign."""
    items = [x for x in block.items if not isinstance(x, Pattern)]
    for line in wrap(items, width, measure):
        height = max((len(x.entries) for x in line if isinstance(x, Grid)), default=1)
        for start in range(0, height, tallest):
            parts = (
                _matrix(_rows(x, start, start + tallest), label)
                if isinstance(x, Grid)
                else maths(str(x))
                for x in line
                if not start or (isinstance(x, Grid) and len(x.entries) > start)
            )
            yield "{} " + " ".join(parts)


def _rows(grid: Grid, start: int, stop: int) -> Grid:
    remark = "continued" if start else grid.remark
    return grid._replace(
        rows=grid.rows and grid.rows[start:stop], entries=grid.entries[start:stop], remark=remark
    )


def _entry(entry: Entry) -> str:
    written = number(entry.text)
    if entry.marked:
        return rf"\boxed{{{written}}}"
    if entry.text.startswith("-"):
        return f"{{{written}}}"
    return written


def _matrix(grid: Grid, label: Callable[[str], str]) -> str:
    def name(text: str) -> str:
        if isinstance(text, Gap):
            return SIGNS[text]
        return rf"\text{{{label(_short(notation.visible(text)))}}}"

    rows = [[_entry(x) for x in row] for row in grid.entries]
    columns = "r" * len(rows[0])
    if grid.rows:
        rows = [[name(x), *row] for x, row in zip(grid.rows, rows, strict=True)]
        columns = f"r|{columns}"
    lines = [" & ".join(row) for row in rows]
    if grid.columns:
        lines[0] = r"\hline " + lines[0]
        corner = ["{}"] if grid.rows else []
        lines.insert(0, " & ".join([*corner, *map(name, grid.columns)]))
    body = " \\\\\n".join(lines)
    tag = rf"~\text{{{label(grid.tag)}}}" if grid.tag else ""
    caption = rf"{maths(grid.symbol)}~({maths(grid.size)}){tag}"
    array = f"\\begin{{array}}{{{columns}}}\n{body}\n\\end{{array}}"
    return rf"\overset{{{caption}}}{{\left[{array}\right]}}"


def flow(block: Flow) -> list[str]:
    """Pieces between which a line may break."""

    def part(text: str) -> str:
        return (
            maths(text)
            .replace(r"\times ", r"{\times}")
            .replace(" ", "~")
            .replace(r"\cdots~", r"\cdots ")
        )

    arrows = (
        rf"\xrightarrow{{{part(x)}}} {part(stop)}"
        for x, stop in zip(block.arrows, block.stops[1:], strict=True)
    )
    return [part(block.stops[0]), *arrows]
