"""How a text table is laid out, judged from its first lines: separator, header, first row."""

from __future__ import annotations

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gcntrace.data.source import Source
from gcntrace.data.tables.numbers import is_number, is_word
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.graph.names import is_blank
from gcntrace.system import limits

IsHeader = Callable[[Sequence[str]], bool]


SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}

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
        """Return how many cells there are before the trailing blank ones."""
        return next((j + 1 for j in reversed(range(len(self.cells))) if self.cells[j]), 0)

    @property
    def is_marked(self) -> bool:
        """Say whether it starts as a comment does."""
        return self.cells[0].startswith(MARKS)

    @property
    def unmarked(self) -> list[str]:
        return [self.cells[0].lstrip("#% "), *self.cells[1:]]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")


def split_rows(lines: Sequence[str], separator: str, first: int, source: Source) -> Iterator[Row]:
    """Yield the rows of consecutive lines, of which the first has the number `first`."""
    return _split(lines, separator, range(first, first + len(lines)), source)


def _split(
    lines: Sequence[str], separator: str, numbers: Sequence[int], source: Source
) -> Iterator[Row]:
    """Yield the rows that hold anything, with their line numbers and their cells trimmed."""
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
    """Say whether a row is marked and cannot be data. A name may start with # or % too."""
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


def numbered_head(source: Source) -> dict[int, str]:
    """Return the first lines by number. Millions of blanks or comments may lie among them."""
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


def _head_rows(head: dict[int, str], separator: str, source: Source) -> list[Row]:
    # A quote in a comment opens nothing.
    lines = [x.replace('"', "") if x.startswith(("# ", "% ")) else x for x in head.values()]
    rows: list[Row] = []
    try:
        rows.extend(_split(lines, separator, list(head), source))
    except UnclosedQuote:
        if len(rows) < 2:  # else it may close past these lines, and reading will tell
            raise
    return rows


class Layout(NamedTuple):
    separator: str
    header: list[str]  # empty if there is none
    width: int
    head: list[Row]  # the first rows of data
    first: Row  # the header as it was written, or the first row
    notes: list[str]


def detect(source: Source, has_usual_name: IsHeader, is_surely_header: IsHeader) -> Layout:
    """Return a table's layout. A usual name makes a header; a sure header also ends any title."""
    head = numbered_head(source)
    separator = _take_declared_separator(head) or _guess_separator(list(head.values()), source)
    rows = _head_rows(head, separator, source)
    start = _find_start(rows, separator, is_surely_header)
    if start == len(rows):
        raise source.empty_error()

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
    return Layout(separator, [], width, [first, *body], first, notes)


def _title_notes(above: list[Row], source: Source) -> list[str]:
    titles = [row for row in above if not row.is_marked]
    if not titles:
        return []
    text = quoted(" ".join(titles[0].cells).strip())
    return [f"{source.name}: skipped {counted(len(titles), 'line')} of title ({text})."]


def _as_header(first: Row, body: list[Row], separator: str, *, has_quotes: bool) -> list[str]:
    """Return the columns' names, supposing that the first row holds those."""
    top = first.unmarked
    if separator == " " and not top[0] and first.cells[0]:  # the mark stood alone
        top = top[1:]
    # R names no index column. Unquoted decimal commas also make rows longer, so ask for more signs.
    if _has_row_names(top, body) and (separator != "," or has_quotes):
        return ["", *top]
    return top


def _find_start(rows: list[Row], separator: str, is_surely_header: IsHeader) -> int:
    """Return the index of the header or the first row, past any title and comments.

    A header that is known by its names settles it. Otherwise the table starts at the first row
    that is shaped like those below it.
    """
    width = _usual_width(rows)
    for k, row in enumerate(rows[:30]):
        is_header = _is_named_header(row, rows[k + 1 :], width, separator, is_surely_header)
        if is_header and _stands_apart(row, rows[:k]):
            return k
    for k, row in enumerate(rows):
        if _starts_table(row, rows[k + 1 :], width, separator):
            return k
    return len(rows)


def _is_named_header(
    row: Row, below: list[Row], width: int, separator: str, is_surely_header: IsHeader
) -> bool:
    """Say whether a row has a header's names, and is not a comment that only mentions them."""
    if row.filled < 2 or not is_surely_header(row.cells):
        return False
    if not row.is_marked:
        return True
    if below and is_surely_header(below[0].cells):
        return False
    if separator != " ":
        return row.extent >= width
    return row.extent == (width + 1 if row.cells[0] in MARKS else width)


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest width. In a tie the last rows decide, since a title comes first."""
    data = [row for row in rows if not row.is_marked] or rows
    widths = Counter(row.extent for row in reversed(data))
    return max(widths, key=widths.__getitem__, default=0)


def _stands_apart(header: Row, above: list[Row]) -> bool:
    """Say whether what is above a header is unlike the table: shorter, or beyond a gap."""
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


def is_counting(cells: Sequence[str]) -> bool:
    """Say whether the cells are 0, 1, 2, … or 1, 2, 3, …, as unnamed columns are headed."""
    return any(list(cells) == [str(k + start) for k in range(len(cells))] for start in (0, 1))


def has_r_names(header: Sequence[str]) -> bool:
    """Say whether the cells are V1, V2, V3, …, as R heads columns that have no names."""
    return list(header) == [f"V{k + 1}" for k in range(len(header))]


def _tops_numbers(top: list[str], body: list[Row]) -> bool:
    """Say whether text stands above a numeric column, in a row that is not faulty data."""

    def numeric(j: int) -> bool:
        cells = _column(body, j)
        return top[j] not in cells and sum(map(is_number, cells)) > len(cells) / 2

    if not any(is_word(cell) and numeric(j) for j, cell in enumerate(top)):
        return False
    ends = {cell for j in (0, 1) for cell in _column(body, j)}
    names_nodes = any(is_word(cell) and cell in ends for cell in top[:2])
    return not names_nodes or not any(map(is_word, _column(body, 1)))  # or labels a matrix


def _has_corner(top: list[str], body: list[Row]) -> bool:
    """Say whether a blank cell has distinct names beside it and below it, as pandas writes."""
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


def _take_declared_separator(head: dict[int, str]) -> str | None:
    """Return the separator in Excel's first line, `sep=;`, and take that line off the head."""
    declared = re.fullmatch(r'"?sep=([^"\w])"?\W*', head.get(1, ""), re.IGNORECASE)
    if not declared:
        return None
    del head[1]
    return declared[1]


def _guess_separator(lines: list[str], source: Source) -> str:
    """Return the mark that cuts the most lines alike. Spaces come last, as names hold them."""
    data = _drop_comments(lines)
    text = "".join(data)
    scores = {mark: _score_separator(data, mark, source) for mark in SEPARATORS if mark in text}
    spaces = scores.pop(" ", 0)
    if not spaces and "\t" in scores:
        spaces = _score_separator(data, " ", source)
    best = max(scores, key=scores.__getitem__, default=",")
    if spaces >= 0.5 and (scores.get(best, 0) < 0.5 or _only_seems_to_separate(best, data)):
        return " "
    return best


def _drop_comments(lines: list[str]) -> list[str]:
    data = [line for line in lines if line.strip() and not line.startswith(("# ", "% "))]
    return [line for line in data if not line.startswith(MARKS)] or data


def _score_separator(lines: list[str], separator: str, source: Source) -> float:
    """Return the share of the lines that it cuts, and a little more if it cuts them alike."""
    try:
        rows = _head_rows(dict(enumerate(lines, 1)), separator, source)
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
    """Say whether every comma is in a last number, as in `a b 0,5`."""
    return all(
        re.fullmatch(r"(\S+ +){2,}-?\d+,\d+", line.strip()) and not re.search(r",\D|\D,", line)
        for line in lines
        if "," in line
    )


def _is_mixed(lines: list[str]) -> bool:
    """Say whether the words line up where the tabs do not, and not just because of a title."""
    words, tabs = {len(line.split()) for line in lines}, [line.count("\t") for line in lines]
    return len(words) == 1 and len(set(tabs)) > 1 and set(tabs[1:]) != {words.pop() - 1}
