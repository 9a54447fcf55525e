"""A matrix in brackets, typed or as NumPy and PyTorch print it. It has no ids or header."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data.samples import require_file
from gcntrace.data.source import Source
from gcntrace.data.tables.dialect import Row
from gcntrace.data.tables.numbers import PLAIN
from gcntrace.errors import counted, quoted
from gcntrace.system import Progress, silent

_OPENING = re.compile(
    r"\s*(Out\[\d+\]:\s*)?(Parameter containing:\s*)?"
    r"(?P<call>(\w+\.)?(array|matrix|[Tt]ensor)\(\s*)?(?=\[)"
)
_CALLS_END = re.compile(r"(,([^()]|\([^()]*\))*)?\)")  # such as , grad_fn=<ReluBackward0>)
_ROW = re.compile(r"\[([^\[\]]*)\]")
_CELL = re.compile(r"""'[^']*'|"[^"]*"|[^\s,]+|,""")
_FILE_ENDING = re.compile(r"\.[A-Za-z]\w+$")
_WORDS = {"true": 1.0, "false": 0.0, "nan": np.nan, "inf": np.inf, "-inf": -np.inf}


def is_typed(given: Any) -> bool:
    """Say whether this is a matrix that stands in the place of a file's name."""
    if not isinstance(given, str) or os.path.exists(given):
        return False
    return bool(_OPENING.match(given)) and not _FILE_ENDING.search(given)


def opened(given: Any, what: str, encoding: str | None, progress: Progress = silent) -> Source:
    """Return the file, or the text that was typed in its place."""
    if is_typed(given):
        return Source.of_typed(f"the typed {what}", given)
    require_file(Path(given))
    return Source(given, encoding, progress)


def split(text: str) -> list[str]:
    """Split a text at the commas that are outside all brackets.

    >>> split("[[1, 2]],array([3, 4], dtype=int8),W.csv")
    ['[[1, 2]]', 'array([3, 4], dtype=int8)', 'W.csv']
    """
    parts, depth, start = [], 0, 0
    for mark in re.finditer(r"[\[\](),]", text):
        if mark[0] != ",":
            depth += 1 if mark[0] in "[(" else -1
        elif depth <= 0:
            parts.append(text[start : mark.start()])
            start = mark.end()
    return [*parts, text[start:]]


def holds_matrix(source: Source) -> bool:
    """Say whether the whole text is a matrix, not a table whose first id has brackets."""
    if source.is_typed:
        return True
    head = source.first_lines()
    opening = _OPENING.match(head)
    if not opening or re.match(r"\[\s*[({]", head[opening.end() :]):
        return False
    body = source.text()[opening.end() :].rstrip()
    end = _find_closing(body)
    if end is None:
        return bool(opening["call"] or re.match(r"\[\s*\[", body))
    return bool(opening["call"]) or end == len(body)


def numbers(source: Source) -> Array:
    """Return the matrix, or a vector if it is a flat list. It may hold NaNs and infinities."""
    rows, is_flat = _read_rows(source)
    values = np.array(
        [
            [_parse_number(cell, source, row.line, i, j) for j, cell in enumerate(row.cells, 1)]
            for i, row in enumerate(rows, 1)
        ]
    )
    return values[0] if is_flat else values


def read_words(source: Source) -> list[str]:
    """Return a flat list or one column, as text. None is a blank."""
    rows, is_flat = _read_rows(source)
    if not is_flat and len(rows[0].cells) > 1:
        raise source.error("give one flat list, such as [0, 1, None, 1].")
    return [_clean_word(cell) for row in rows for cell in row.cells]


def _clean_word(cell: str) -> str:
    if PLAIN.fullmatch(cell):
        return cell.removesuffix(".")  # as a whole number in an array of floats is printed
    return "" if cell == "None" else cell.strip("'\"")


def _find_closing(body: str) -> int | None:
    """Return the position just past the bracket that closes the first."""
    depth = 0
    for mark in re.finditer(r"[\[\]]", body):
        depth += 1 if mark[0] == "[" else -1
        if depth == 0:
            return mark.end()
    return None


def _read_body(source: Source) -> tuple[str, int]:
    """Return the text from the first bracket to the last, and the line on which it starts."""
    text = source.text()
    opening = _OPENING.match(text)
    assert opening
    body = text[opening.end() :]
    end = _find_closing(body)
    if end is None:
        raise source.error("a [ is never closed. Give the whole matrix.")
    rest = body[end:].strip()
    if rest and not (opening["call"] and _CALLS_END.fullmatch(rest)):
        raise source.error(
            f"{quoted(' '.join(rest.split()))} follows the closing bracket. "
            "Give one matrix, as in [[0, 1], [1, 0]]."
        )
    return body[:end], 1 + opening[0].count("\n")


def _read_rows(source: Source) -> tuple[list[Row], bool]:
    """Return rows of one length, and whether they are a flat list."""
    body, line = _read_body(source)
    if "..." in body or "…" in body:
        raise source.error(
            "... stands in place of some numbers. Give them all, or save them with np.save."
        )
    outline = re.sub(r"[\s,]", "", _ROW.sub("[]", body))
    if not re.fullmatch(r"\[\]|\[(\[\])+\]|\[\[(\[\])+\]\]", outline):  # the last is a batch of one
        raise source.error("give one list of rows, as in [[0, 1], [1, 0]].")

    rows = [Row(number, _split_cells(text)) for number, text in find_lists(body, line)]
    for number, row in enumerate(rows, 1):
        if len(row.cells) != len(rows[0].cells):
            raise source.error(
                f"row {number} has {counted(len(row.cells), 'cell')}, "
                f"but the first has {len(rows[0].cells)}. Give whole rows.",
                row.line,
            )
    if not rows[0].cells:
        raise source.error("there is nothing in the brackets.")
    return rows, outline == "[]"


def find_lists(text: str, line: int = 1) -> Iterator[tuple[int, str]]:
    """Yield the line and the contents of each innermost list, in a text that starts on `line`."""
    start = 0
    for match in _ROW.finditer(text):
        line, start = line + text.count("\n", start, match.start()), match.start()
        yield line, match[1]


def _split_cells(row: str) -> list[str]:
    """Split a row at its commas, or at its spaces if it has none.

    >>> _split_cells("1. 2."), _split_cells("New York, , 'a, b',")
    (['1.', '2.'], ['New York', '', "'a, b'"])
    """
    tokens = _CELL.findall(row)
    if "," not in tokens:
        return tokens
    cells: list[list[str]] = [[]]
    for token in tokens[:-1] if tokens[-1] == "," else tokens:
        if token == ",":
            cells.append([])
        else:
            cells[-1].append(token)
    return [" ".join(cell) for cell in cells]


def _parse_number(cell: str, source: Source, line: int, row: int, column: int) -> float:
    text = cell.replace("−", "-").lower()
    if PLAIN.fullmatch(text):
        return float(text)
    if fraction := re.fullmatch(r"([-+]?[0-9]{1,15}) ?/ ?(0*[1-9][0-9]{0,14})", text):
        return int(fraction[1]) / int(fraction[2])
    if text in _WORDS:
        return _WORDS[text]
    raise source.error(
        f"{quoted(cell)} in row {row}, column {column} is not a number. Correct it.", line
    )
