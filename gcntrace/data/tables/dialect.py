"""How a text table is laid out, judged from its first lines: separator, header, first row."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gcntrace.data.source import Source
from gcntrace.data.tables.numbers import is_number
from gcntrace.data.tables.rows import (
    MARKS,
    Row,
    UnclosedQuote,
    head_rows,
    is_comment,
    numbered_head,
)
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.graph.names import is_blank

IsHeader = Callable[[Sequence[str]], bool]


class Layout(NamedTuple):
    separator: str
    header: list[str] | None
    width: int
    head: list[Row]  # the first rows of data
    first: Row  # the header as it was written, or the first row
    notes: list[str]


def detect(source: Source, has_usual_name: IsHeader, is_surely_header: IsHeader) -> Layout:
    head = numbered_head(source)
    separator = take_declared_separator(head) or likeliest_separator(list(head.values()), source)
    rows = head_rows(head, separator, source)
    start = _table_start(rows, separator, is_surely_header)
    if start == len(rows):
        raise GcntraceError(f"{source.name} is empty: it has no rows of data.")

    notes = _title_notes(rows[:start], source)
    first, *body = rows[start:]
    body = [row for row in body if not is_comment(row, len(first.cells))]
    top = _as_header(first, body, separator, has_quotes='"' in head[first.line])
    if has_usual_name(top) or _tops_numbers(top, body) or _has_corner(top, body):
        if not body:
            raise GcntraceError(f"{source.name} has a header and no rows of data.")
        width = min(len(top), max(row.extent for row in (Row(0, top), *body)))
        return Layout(separator, top[:width], width, body, first, notes)
    if first.is_marked:
        notes.append(f"{source.place(first.line)} fits the table, so it is a row, not a comment.")
    width = max(row.extent for row in (first, *body))
    return Layout(separator, None, width, [first, *body], first, notes)


def _title_notes(above: list[Row], source: Source) -> list[str]:
    titles = [row for row in above if not row.is_marked]
    if not titles:
        return []
    text = quoted(" ".join(titles[0].cells).strip())
    return [f"{source.name}: skipped {counted(len(titles), 'line')} of title ({text})."]


def _as_header(first: Row, body: list[Row], separator: str, *, has_quotes: bool) -> list[str]:
    """The columns' names, if the first row holds those."""
    top = first.unmarked
    if separator == " " and not top[0] and first.cells[0]:  # the mark stood alone
        top = top[1:]
    # R names no index column. Unquoted decimal commas also make rows longer, so ask for more signs.
    if _has_row_names(top, body) and (separator != "," or has_quotes):
        return ["", *top]
    return top


def _table_start(rows: list[Row], separator: str, is_surely_header: IsHeader) -> int:
    """The index of the header or the first row, past any title and comments."""
    width = _usual_width(rows)
    for index, row in enumerate(rows[:30]):
        if row.filled < 2 or not is_surely_header(row.cells):
            continue
        is_repeated = any(is_surely_header(x.cells) for x in rows[index + 1 : index + 2])
        if row.is_marked and (is_repeated or not _names_each_column(row, width, separator)):
            continue
        if _stands_apart(row, rows[:index]):
            return index
    for index, row in enumerate(rows):
        if _starts_table(row, rows[index + 1 :], width, separator):
            return index
    return len(rows)


def _usual_width(rows: list[Row]) -> int:
    """The commonest. In a tie the last rows decide, since a title comes first."""
    data = [row for row in rows if not row.is_marked] or rows
    widths = Counter(row.extent for row in reversed(data))
    return max(widths, key=widths.__getitem__, default=0)


def _names_each_column(comment: Row, width: int, separator: str) -> bool:
    if separator != " ":
        return comment.extent >= width
    return comment.extent == (width + 1 if comment.cells[0] in MARKS else width)


def _stands_apart(header: Row, above: list[Row]) -> bool:
    """Whether what is above it is unlike the table: shorter, or beyond a gap."""
    titles = [row for row in above if not row.is_marked]
    return all(row.filled < header.filled for row in titles) or titles[-1].line < header.line - 1


def _starts_table(row: Row, below: list[Row], width: int, separator: str) -> bool:
    if not row.is_marked:
        return not _is_title(row, below, width, separator)
    if row.extent != width or (below and is_comment(below[0], width)):
        return False
    is_header = separator != " " and width > 1 and _tops_numbers(row.unmarked, below)
    return is_header or not is_comment(row, width)


def _is_title(row: Row, below: list[Row], width: int, separator: str) -> bool:
    if not below or all(not cell or is_number(cell) for cell in row.cells):
        return False
    if row.filled == 1 < width:  # unless it is a row with a cell missing, or names one column
        is_name = any(row.cells[row.extent - 1] in x.cells for x in below)
        return not is_name and not (row.extent == width == 2)
    if separator == " " and row.extent > width + 1:
        return True
    gap = next((k for k, x in enumerate(below[:8]) if x.line > row.line + k + 1), None)
    return gap is not None and _tops_numbers(below[gap].cells, below[gap + 1 :])


def _column(rows: list[Row], j: int) -> list[str]:
    return [row.cells[j] for row in rows if j < len(row.cells) and not is_blank(row.cells[j])]


def counts(cells: Sequence[str]) -> bool:
    """Whether the cells are 0, 1, 2, … or 1, 2, 3, …, as columns without names are headed."""
    return any(list(cells) == [str(k + start) for k in range(len(cells))] for start in (0, 1))


def is_word(cell: str) -> bool:
    return not (is_blank(cell) or is_number(cell))


def _tops_numbers(top: list[str], body: list[Row]) -> bool:
    """Whether text stands above a numeric column, and the row is not data with a bad cell."""

    def numeric(j: int) -> bool:
        cells = _column(body, j)
        return top[j] not in cells and sum(map(is_number, cells)) > len(cells) / 2

    if not any(is_word(cell) and numeric(j) for j, cell in enumerate(top)):
        return False
    ends = {cell for j in (0, 1) for cell in _column(body, j)}
    names_nodes = any(is_word(cell) and cell in ends for cell in top[:2])
    return not names_nodes or not any(map(is_word, _column(body, 1)))  # or labels a matrix


def _has_corner(top: list[str], body: list[Row]) -> bool:
    """Whether a blank cell has distinct names beside it and below it, as pandas writes."""
    beside = top[1 : Row(0, top).extent]
    below = [row.cells[0] for row in body]
    return not top[0] and all(x and all(x) and len(set(x)) == len(x) for x in (beside, below))


def _has_row_names(top: list[str], body: list[Row]) -> bool:
    names = {row.cells[0] for row in body}
    longer = all(len(row.cells) == len(top) + 1 for row in body)
    reaches = any(row.extent > len(top) for row in body)
    return (
        longer
        and reaches
        and len(names) == len(body)
        and (any(map(is_word, top)) or names <= set(top))
    )


SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}


def take_declared_separator(head: dict[int, str]) -> str | None:
    """Excel's first line `sep=;`, which then leaves the head."""
    declared = re.fullmatch(r'"?sep=([^"\w])"?\W*', head.get(1, ""), re.IGNORECASE)
    if not declared:
        return None
    del head[1]
    return declared[1]


def likeliest_separator(lines: list[str], source: Source) -> str:
    """The one that cuts the most lines alike. Spaces come last, since names may hold them."""
    data = _without_comments(lines)
    text = "".join(data)
    scores = {mark: _evenness(data, mark, source) for mark in SEPARATORS if mark in text}
    spaces = scores.pop(" ", 0)
    if not spaces and "\t" in scores:
        spaces = _evenness(data, " ", source)
    best = max(scores, key=scores.__getitem__, default=",")
    if spaces >= 0.5 and (scores.get(best, 0) < 0.5 or _only_seems_to_separate(best, data)):
        return " "
    return best


def _without_comments(lines: list[str]) -> list[str]:
    data = [line for line in lines if line.strip() and not line.startswith(("# ", "% "))]
    return [line for line in data if not line.startswith(MARKS)] or data


def _evenness(lines: list[str], separator: str, source: Source) -> float:
    """The share of the lines that it cuts, and a little more if it cuts them alike."""
    try:
        rows = head_rows(dict(enumerate(lines, 1)), separator, source)
    except UnclosedQuote:
        return 0
    if separator == "\t" and all(re.search(r"[,;]$|^\d+ +\d+$", row.cells[0]) for row in rows):
        return 0  # tabs that pad a comma, or that are mixed with spaces
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    return (widths.total() + max(widths.values(), default=0) / 100) / max(len(rows), 1)


def _only_seems_to_separate(mark: str, lines: list[str]) -> bool:
    if mark == ",":
        return _commas_are_decimal(lines)
    return mark == "\t" and _is_mixed(lines)


def _commas_are_decimal(lines: list[str]) -> bool:
    """As in `a b 0,5`."""
    return all(
        re.fullmatch(r"(\S+ +){2,}-?\d+,\d+", line.strip()) and not re.search(r",\D|\D,", line)
        for line in lines
        if "," in line
    )


def _is_mixed(lines: list[str]) -> bool:
    """Whether the words line up where the tabs do not, and not just because of a title."""
    words, tabs = {len(line.split()) for line in lines}, [line.count("\t") for line in lines]
    return len(words) == 1 and len(set(tabs)) > 1 and set(tabs[1:]) != {words.pop() - 1}
