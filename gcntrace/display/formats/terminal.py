"""Blocks as lines for a terminal. Colour only ever repeats what the characters already say."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise, zip_longest

from rich.cells import cell_len, chop_cells, set_cell_size

from gcntrace.display import notation
from gcntrace.display.document import (
    Block,
    Curve,
    Entry,
    Equation,
    Flow,
    Gap,
    Grid,
    Heading,
    Item,
    Pattern,
    Table,
    Text,
)
from gcntrace.display.formats.layout import shorten, wrap

Line = list[tuple[str, str]]  # text and its Rich style

# Only the terminal's own named colours, which its theme keeps readable, light or dark.
_TEXT_STYLES = {
    "note": "magenta",
    "formula": "cyan",
    "quiet": "dim",
    "strong": "bold",
    "code": "bold",
}
_HALVES = {(False, False): " ", (False, True): "▄", (True, False): "▀", (True, True): "█"}
_BAR = 16
_NARROWEST = 40


def draw_sparkline(curve: Curve, width: int) -> str:
    return "".join("▁▂▃▄▅▆▇█"[round(7 * height)] for height in curve.heights(width))


def _draw_bar(share: float) -> str:
    return ("█" if share > 0 else "░") * round(_BAR * abs(share))


def _measure_line(line: Line) -> int:
    return sum([cell_len(text) for text, _ in line])


def _align_right(text: str, width: int) -> str:
    return " " * (width - cell_len(text)) + text


def _mark_signed(items: list[Item]) -> list[Item]:
    marked = items[:1]
    for before, item in pairwise(items):
        if isinstance(item, Grid) and isinstance(before, str):
            item = item._replace(follows_sign=True)
        marked.append(item)
    return marked


class Terminal:
    def __init__(self, width: int, encoding: str = "utf-8", *, in_ascii: bool = False) -> None:
        self.width, self.encoding = max(width, _NARROWEST), encoding
        self._drawn: dict[int, tuple[list[Line], int, Item]] = {}
        self.in_ascii = in_ascii or self._make_encodable(notation.SYMBOLS) != notation.SYMBOLS

    def _make_encodable(self, text: str) -> str:
        return text.encode(self.encoding, "backslashreplace").decode(self.encoding)

    def spell(self, text: str) -> str:
        """Return the text in the form that will be printed, so that it can be measured."""
        if text.isascii() or not self.in_ascii:
            return notation.unfence(text)
        return self._make_encodable(notation.translate(text, notation.to_ascii))

    def _star_products(self, maths: str) -> str:
        """Write each product as * in ASCII arithmetic, since x is for shapes."""
        if not self.in_ascii:
            return maths
        return notation.translate(maths, lambda x: x.replace("×", "*"), notation.fence)

    def _shorten_labels(self, names: list[str], most: int) -> list[str]:
        texts = [
            self.spell(x) if isinstance(x, Gap) else self._make_encodable(notation.visible(x))
            for x in names
        ]
        short = shorten(texts, most, gap=self.spell("…"), width=cell_len)
        return [short[text] for text in texts]

    def draw(self, blocks: Iterable[Block]) -> Iterator[Line]:
        for block in blocks:
            match block:
                case Heading():
                    yield from self._draw_heading(block)
                case Text(text, "code"):
                    yield [("  " + self._make_encodable(notation.unfence(text.strip())), "bold")]
                case Text(text, "source"):
                    yield from ([(x, "bold")] for x in self._fold(f"  {text}"))
                case Text(text, kind):
                    text = self._star_products(text) if kind == "maths" else text
                    yield from ([(x, _TEXT_STYLES.get(kind, ""))] for x in self._fold(text))
                case Equation(items):
                    self._drawn.clear()
                    for row in wrap(_mark_signed(items), self.width + 1, self._measure):
                        yield from self._draw_side_by_side(row)
                case Table():
                    yield from self._draw_table(block)
                case Flow():
                    yield from self._draw_flow(block)
                case Curve():
                    yield [
                        ("loss ", "dim"),
                        (self.spell(draw_sparkline(block, min(60, self.width - 5))), "cyan"),
                    ]

    def _fold(self, text: str) -> list[str]:
        """Break text at spaces. Only a word longer than the line is broken, between its terms."""
        text = self.spell(text)
        margin = " " * (len(text) - len(text.lstrip()))
        lines = [margin]
        for word in re.findall(r" *(?:[-+=] )?\S+", text.strip()):
            if lines[-1].strip() and cell_len(lines[-1] + word) > self.width:
                lines.append(margin + "  ")
                word = word.lstrip()
            pieces = (
                re.split("(?<=[×*,/])", word) if cell_len(lines[-1] + word) > self.width else [word]
            )
            for piece in (x for p in pieces for x in chop_cells(p, self.width - len(margin) - 2)):
                if cell_len(lines[-1] + piece) > self.width:
                    lines.append(margin + "  ")
                lines[-1] += piece
        return lines

    def _draw_heading(self, heading: Heading) -> Iterator[Line]:
        rule = self.spell("═" if heading.is_group else "─")
        number = "" if heading.number is None else f"{heading.number}  "
        title, formula = self.spell(number + heading.title), self.spell(heading.formula)
        key = f" [{heading.key}] " + 2 * rule if heading.key else ""
        line: Line = [(2 * rule + " ", "dim"), (title, "bold blue" if heading.is_group else "bold")]
        spare = self.width - _measure_line(line) - len(key) - 1
        yield []
        if spare < 0:
            yield from (
                [(x, "bold")] for x in self._fold(number + heading.title + key.rstrip(rule))
            )
        elif formula and cell_len(formula) + 3 <= spare:
            spare -= cell_len(formula) + 3
            yield [*line, (f"   {formula}", "cyan"), (" " + spare * rule + key, "dim")]
            return
        else:
            yield [*line, (" " + spare * rule + key, "dim")]
        if formula:
            yield from ([(x, "cyan")] for x in self._fold(heading.formula))

    def _measure(self, item: Item) -> int:
        return 1 + self._draw_once(item)[1]

    def _draw_once(self, item: Item) -> tuple[list[Line], int]:
        """Return an item's lines and their width."""
        if id(item) not in self._drawn:  # the item is kept too, so that its id is not reused
            lines = self._draw_item(item)
            self._drawn[id(item)] = lines, max(map(_measure_line, lines)), item
        return self._drawn[id(item)][:2]

    def _draw_item(self, item: Item) -> list[Line]:
        if isinstance(item, Grid):
            return self._draw_grid(item)
        return self._draw_pattern(item) if isinstance(item, Pattern) else [[(self.spell(item), "")]]

    def _draw_side_by_side(self, items: list[Item]) -> Iterator[Line]:
        drawn, widths = zip(*map(self._draw_once, items), strict=True)
        heights = [len(x.entries) for x in items if isinstance(x, Grid)]
        middle = 2 + (min(heights, default=1) - 1) // 2
        columns: list[list[Line]] = [
            [*[[]] * middle, *x] if isinstance(item, str) else x
            for item, x in zip(items, drawn, strict=True)
        ]
        for parts in zip_longest(*columns, fillvalue=[]):
            line: Line = []
            for part, width in zip(parts, widths, strict=True):
                line += [*part, (" " * (width - _measure_line(part) + 1), "")]
            while line and not line[-1][0].strip():
                line.pop()
            yield line

    def _draw_grid(self, grid: Grid) -> list[Line]:
        texts = [[self.spell(entry.text) for entry in row] for row in grid.entries]
        widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
        heads = [""] * len(widths)
        if grid.columns:
            heads = self._shorten_labels(grid.columns, max(12, min(widths)))
        widths = [max(w, cell_len(x)) for x, w in zip(heads, widths, strict=True)]
        widths[0] += max(0, len(grid.typed) - sum(widths) - 2 * len(widths) + 2)
        mark = ": " if grid.follows_sign else " "
        labels = [x + mark for x in self._shorten_labels(grid.rows or [], self.width // 4)]
        margin = max(map(cell_len, labels), default=0)

        def framed(label: str, left: str, middle: Line, right: str) -> Line:
            label, left = _align_right(label, margin), self.spell(left)
            start = f"{left} {label}" if grid.follows_sign else f"{label}{left} "
            return [(start, "dim"), *middle, (" " + self.spell(right), "dim")]

        top = "  ".join(_align_right(x, w) for x, w in zip(heads, widths, strict=True))
        caption = [
            (" " * (0 if grid.follows_sign else margin) + self.spell(grid.symbol), "bold"),
            (" " + self.spell(grid.size), ""),
        ]
        lines = [
            caption + ([(f" {grid.remark}", "dim")] if grid.remark else []),
            framed("", "┌", [(top, "dim")], "┐"),
        ]
        for k, (row, cells) in enumerate(zip(grid.entries, texts, strict=True)):
            middle = _draw_numbers(row, cells, widths, is_result=grid.is_result)
            lines.append(framed(labels[k] if labels else "", "│", middle, "│"))
        return [*lines, framed("", "└", [(grid.typed.center(cell_len(top)), "dim")], "┘")]

    def _draw_pattern(self, pattern: Pattern) -> list[Line]:
        """Draw two rows to a line, to make it square, and two columns as one if it is wide."""
        filled = pattern.filled.tolist()
        if len(filled) + 2 > self.width:
            filled = [[any(row[j : j + 2]) for j in range(0, len(row), 2)] for row in filled]
        edge, side = "─" * len(filled[0]), (self.spell("│"), "dim")
        lines: list[Line] = [
            [(self.spell(pattern.symbol), "bold"), (" non-zeros", "")],
            [(self.spell(f"┌{edge}┐"), "dim")],
        ]
        for upper, lower in zip_longest(filled[::2], filled[1::2], fillvalue=[False] * len(edge)):
            row = "".join(_HALVES[pair] for pair in zip(upper, lower, strict=True))
            lines.append([side, (self.spell(row), "cyan"), side])
        return [*lines, [(self.spell(f"└{edge}┘"), "dim")]]

    def _draw_table(self, table: Table) -> Iterator[Line]:
        rows = [[self.spell(cell) for cell in row] for row in (table.headers, *table.rows)]
        widths = self._fit_columns(rows, table.align)
        has_room = sum(widths) + 2 * len(widths) + _BAR + 2 <= self.width
        for k, row in enumerate(rows):
            cells = [
                _align_right(cell, width)
                if side == "r"
                else set_cell_size(self._cut(cell, width), width)
                for cell, width, side in zip(row, widths, table.align, strict=True)
            ]
            text = "  " + "  ".join(cells)
            if has_room and 0 < k <= len(table.bars) and (drawn := _draw_bar(table.bars[k - 1])):
                yield [
                    (text + "  ", ""),
                    (self.spell(drawn), "cyan" if table.bars[k - 1] > 0 else "red"),
                ]
            else:
                yield [(text.rstrip(), "" if k else "dim")]

    def _fit_columns(self, rows: list[list[str]], align: str) -> list[int]:
        """Return the widths. The last column of words gives way first; numbers are never cut."""
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
        words = [j for j, side in enumerate(align) if side == "l"]
        while sum(widths) + 2 * len(widths) > self.width and max(widths[j] for j in words) > 5:
            if widths[words[-1]] > 10:
                widths[words[-1]] -= 1
            else:
                widths[max(words, key=widths.__getitem__)] -= 1
        return widths

    def _cut(self, text: str, width: int) -> str:
        gap = self.spell("…")
        return text if cell_len(text) <= width else set_cell_size(text, width - len(gap)) + gap

    def _draw_flow(self, flow: Flow) -> Iterator[Line]:
        line: Line = [(self.spell(flow.stops[0]), "bold")]
        for arrow, stop in zip(flow.arrows, flow.stops[1:], strict=True):
            part = [(self.spell(f" ──{arrow}──▶ "), "dim"), (self.spell(stop), "bold")]
            if _measure_line(line + part) > self.width:
                yield line
                line = [(" ", "")]
            line += part
        yield line


def _draw_numbers(
    row: list[Entry], texts: list[str], widths: list[int], *, is_result: bool
) -> Line:
    line: Line = []
    for entry, text, width in zip(row, texts, widths, strict=True):
        gap = "  " if line else ""
        line += [
            (gap + " " * (width - cell_len(text)), ""),
            (text, _choose_style(entry, is_result)),
        ]
    return line


def _choose_style(entry: Entry, is_result: bool) -> str:
    if entry.marked:
        return "black on bright_yellow"
    if entry.text in ("0", "…", "⋮"):
        return "dim"
    if not is_result:
        return ""
    return ("bold " if abs(entry.shade) > 0.5 else "") + ("cyan" if entry.shade > 0 else "red")
