"""Our notation as TeX maths, for LaTeX and for Markdown. Users' text goes through `escape`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator

from gcntrace.algebra import symbols
from gcntrace.algebra.symbols import Piece, Symbol, Word
from gcntrace.display import notation
from gcntrace.display.document import Entry, Equation, Flow, Gap, Grid, Item, Pattern
from gcntrace.display.formats.layout import shorten, wrap

_LONGEST_LABEL = 16
SIGNS = {
    "⊙": r"\odot ", "·": r"\cdot ", "×": r"\times ", "→": r"\to ", "≠": r"\neq ", "∂": r"\partial ",
    "≈": r"\approx ", "…": r"\cdots ", "⋮": r"\vdots ", "√": r"\surd ", "‖": r"\Vert ",
}  # fmt: skip
_ACCENTS = {symbols.HAT: r"\hat", symbols.TILDE: r"\tilde", symbols.BAR: r"\bar"}
_LIKE_LATIN = dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))  # TeX has no command
_SCIENTIFIC = re.compile(r"\b(\d+(?:\.\d+)?e[-+]\d+)")
_EXACT_TERM = re.compile(r"(\d*√\d+|\d+)/(?:\((\d+√\d+)\)|(√?\d+))|\d*√\d+")


def format_maths(formula: str) -> str:
    r"""Return a formula in our notation as TeX.

    >>> print(format_maths("D̃^-1/2 = 1/√(D̃)"), format_maths("H⁽¹⁾ = ReLU(Z⁽¹⁾)"))
    \tilde{D}^{-1/2} = 1/\surd (\tilde{D}) H^{(1)} = \mathrm{ReLU}(Z^{(1)})
    """
    return "".join(
        format_number(part) if k % 2 else _join_pieces(list(symbols.read(part)))
        for k, part in enumerate(_SCIENTIFIC.split(formula))
    )


def _join_pieces(pieces: list[Piece]) -> str:
    """Join the pieces, with a tie where TeX would drop a space that counts, as in H over C."""
    written = list(map(_format_piece, pieces))
    for k in range(1, len(pieces) - 1):
        is_by_word = isinstance(pieces[k - 1], Word) or isinstance(pieces[k + 1], Word)
        if pieces[k] == ", " or (pieces[k] == " " and is_by_word):
            written[k] = written[k].replace(" ", "~")
    return "".join(written)


def _format_piece(piece: Piece) -> str:
    if isinstance(piece, Symbol):
        return format_symbol(piece)
    if isinstance(piece, Word):
        return rf"\mathrm{{{piece}}}"
    return "".join(SIGNS.get(sign, sign) for sign in piece)


def format_symbol(drawn: Symbol) -> str:
    if not drawn.letter:
        return "{}" + format_marks(drawn).removeprefix("{}")
    letter = _LIKE_LATIN.get(drawn.letter, drawn.letter)
    if not letter.isascii():
        letter = rf"{{\{symbols.spelled(letter)}}}"
    for accent in drawn.accents:
        letter = f"{_ACCENTS[accent]}{{{letter}}}"
    return letter + format_marks(drawn)


def format_marks(drawn: Symbol) -> str:
    """Return the sub- and superscripts. TeX allows one, so the others stand on empty groups."""
    lowered = rf"\mathrm{{{drawn.name}}}{drawn.index}" if drawn.name else drawn.index
    text = f"_{{{lowered}}}" if lowered else ""
    text += "{}".join(f"^{{{mark}}}" for mark in (drawn.superscript, drawn.power) if mark)
    if drawn.has_prime:
        text += "{}'"
    if drawn.is_transposed:
        text += r"{}^{\top}"
    return text


def format_number(text: str) -> str:
    r"""Return a number, exact or rounded, as TeX.

    >>> print(format_number("1/20 + 7/(10√6)"), format_number("3.0e-05"))
    \frac{1}{20} + \frac{7}{10\sqrt{6}} 3.0\times 10^{-5}
    """

    def term(found: re.Match[str]) -> str:
        written = found[0]
        if found[1]:
            written = rf"\frac{{{found[1]}}}{{{found[2] or found[3]}}}"
        return re.sub(r"√(\d+)", r"\\sqrt{\1}", written)

    text = re.sub(r"e([-+]\d+)", lambda x: rf"\times 10^{{{int(x[1])}}}", text)
    text = re.sub("nan|inf", r"\\mathrm{\g<0>}", text)
    for sign in "≈…⋮":
        text = text.replace(sign, SIGNS[sign])
    return _EXACT_TERM.sub(term, text)


def _measure_number(text: str) -> int:
    width = len(text) + text.count("-")
    return width + 3 if "e" in text else width  # e is set as × 10


def _measure_label(text: str) -> float:
    return sum(1.1 if x.isascii() else 6 for x in notation.visible(text)[:_LONGEST_LABEL])


def _measure(item: Item) -> int:
    """Return the width in digits, roughly."""
    if isinstance(item, Pattern):
        return 0
    if isinstance(item, str):
        return len(item) + 2

    columns = [
        max(_measure_number(x.text) for x in column) for column in zip(*item.entries, strict=True)
    ]
    widths = map(max, columns, map(_measure_label, item.columns)) if item.columns else columns
    margin = max(map(_measure_label, item.rows)) + 2 if item.rows else 0
    body = sum(widths) + 2 * len(columns) + margin + 4
    return round(max(body, len(item.symbol + item.size + item.tag) + 2))


def split_equation(block: Equation, width: int, tallest: int) -> Iterator[list[Grid | str]]:
    """Yield lines of about `width` digits. They have no step keys, which a reader never types."""
    items = [
        x._replace(key="") if isinstance(x, Grid) else x
        for x in block.items
        if not isinstance(x, Pattern)
    ]
    for wrapped in wrap(items, width, _measure):
        line = [x for x in wrapped if not isinstance(x, Pattern)]
        yield [_slice_rows(x, 0, tallest) if isinstance(x, Grid) else x for x in line]
        grids = [x for x in line if isinstance(x, Grid)]
        for start in range(tallest, count_rows(line), tallest):
            yield [_slice_rows(x, start, start + tallest) for x in grids if len(x.entries) > start]


def count_rows(line: list[Grid | str]) -> int:
    """Return the rows of the line's tallest matrix."""
    return max((len(x.entries) for x in line if isinstance(x, Grid)), default=1)


def _slice_rows(grid: Grid, start: int, stop: int) -> Grid:
    remark = "continued" if start else grid.remark
    return grid._replace(
        rows=grid.rows and grid.rows[start:stop], entries=grid.entries[start:stop], remark=remark
    )


def format_entry(shown: Entry) -> str:
    written = format_number(shown.text)
    if shown.marked:
        return rf"\boxed{{{written}}}"
    if shown.text.startswith("-"):
        return f"{{{written}}}"
    return written


def format_labels(names: list[str], escape: Callable[[str], str]) -> list[str]:
    """Return the names of the rows or of the columns, shortened."""
    short = shorten(map(notation.visible, names), _LONGEST_LABEL, gap="...")
    return [
        SIGNS[x] if isinstance(x, Gap) else rf"\text{{{escape(short[notation.visible(x)])}}}"
        for x in names
    ]


def format_caption(grid: Grid, escape: Callable[[str], str]) -> str:
    remark = rf"~\text{{{escape(grid.remark)}}}" if grid.remark else ""
    return rf"{format_maths(grid.symbol)}~({format_maths(grid.size)}){remark}"


def format_array(columns: str, rows: Iterable[Iterable[str]]) -> str:
    body = " \\\\\n".join(" & ".join(row) for row in rows)
    return f"\\begin{{array}}{{{columns}}}\n{body}\n\\end{{array}}"


def format_flow(block: Flow, stops_per_line: int) -> list[str]:
    """Return one piece of maths for each line."""

    def part(text: str) -> str:
        return (
            format_maths(text)
            .replace(r"\times ", r"{\times}")
            .replace(" ", "~")
            .replace(r"\cdots~", r"\cdots ")
        )

    arrows = (
        rf"\xrightarrow{{{part(x)}}} {part(stop)}"
        for x, stop in zip(block.arrows, block.stops[1:], strict=True)
    )
    pieces = [part(block.stops[0]), *arrows]
    starts = range(0, len(pieces), stops_per_line)
    return [" ".join(pieces[k : k + stops_per_line]) for k in starts]
