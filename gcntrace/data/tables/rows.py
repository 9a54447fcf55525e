"""Lines cut into rows of cells, and the first lines, by which a table is judged."""

from __future__ import annotations

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError
from gcntrace.system import limits

MARKS = ("#", "%")
HEAD_LINES, HEAD_CHARACTERS = 100, 60_000
_KEPT_WHOLE = 1_000  # lines: past these, the head keeps few blank lines and comments
_END = "\uffff"  # a row put after the text: an unclosed quote swallows it


class Row(NamedTuple):
    line: int
    cells: list[str]
    is_quoted: bool = False  # its first cell

    @property
    def extent(self) -> int:
        """How many cells there are before the trailing blank ones."""
        return next((j + 1 for j in reversed(range(len(self.cells))) if self.cells[j]), 0)

    @property
    def is_marked(self) -> bool:
        """Whether it starts as a comment does."""
        return self.cells[0].startswith(MARKS)

    @property
    def unmarked(self) -> list[str]:
        return [self.cells[0].lstrip("#% "), *self.cells[1:]]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


def split_rows(lines: Sequence[str], separator: str, first: int, source: Source) -> Iterator[Row]:
    """The rows that hold anything, with their true line numbers and their cells trimmed."""
    return _split(lines, separator, range(first, first + len(lines)), source)


def _split(
    lines: Sequence[str], separator: str, numbers: Sequence[int], source: Source
) -> Iterator[Row]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip(" ") for line in lines]
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.LINE))
    ended = (f"{line}\n" for line in (*lines, _END))
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    start = 0
    for cells in reader:
        if reader.line_num > len(lines):
            if cells != [_END]:
                place = source.place(numbers[start])
                raise UnclosedQuote(f"{place}: a quote opens and never closes.")
        elif any(cells := [cell.strip() for cell in cells]):
            yield Row(numbers[start], cells, lines[start].startswith('"'))
        start = reader.line_num


class UnclosedQuote(GcntraceError):
    pass


def is_comment(row: Row, width: int) -> bool:
    """A name may start with # or %, so only a row that cannot be data is a comment."""
    first = row.cells[0]
    if row.filled > 1 and all(re.fullmatch(r"(:?-{3,}:?)?", cell) for cell in row.cells):
        return True  # the rule under a Markdown table's header
    if row.is_quoted and min(width, 2) <= row.filled and row.extent <= width:
        return False
    return row.is_marked and (
        len(row.cells) < min(width, 2)
        or row.extent > width
        or not first.strip("#%")
        or first[1].isspace()
    )


def head_lines(source: Source) -> list[str]:
    return list(numbered_head(source).values())


def numbered_head(source: Source) -> dict[int, str]:
    """The first lines by number. Millions of blank lines or comments may come between its rows."""
    head: dict[int, str] = {}
    above: deque[tuple[int, str]] = deque(maxlen=10)  # a comment just above a row may head it
    rows = characters = 0
    for first, text in source.chunks():
        if text.isspace():
            continue
        for number, line in enumerate(text.split("\n")[:-1], first):
            is_row = line[:2] not in ("# ", "% ", "#", "%") and bool(line.strip())
            above.append((number, line))
            if is_row or number <= _KEPT_WHOLE:
                head.update(above)
                above.clear()
            if is_row:
                rows, characters = rows + 1, characters + len(line)
                if rows >= HEAD_LINES or (rows > 8 and characters > HEAD_CHARACTERS):
                    return head
    return head


def head_rows(head: dict[int, str], separator: str, source: Source) -> list[Row]:
    # A quote in a comment opens nothing.
    lines = [x.replace('"', "") if x.startswith(("# ", "% ")) else x for x in head.values()]
    rows: list[Row] = []
    try:
        rows.extend(_split(lines, separator, list(head), source))
    except UnclosedQuote:
        if len(rows) < 2:  # else it may close past these lines, and reading will tell
            raise
    return rows
