"""Which character parts a table's cells."""

from __future__ import annotations

import re
from collections import Counter

from gcntrace.readers.source import Source
from gcntrace.readers.tables.rows import (
    MARKS,
    UnclosedQuote,
    head_rows,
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
