"""One matrix of numbers as people save or paste it, and how precisely it was written."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.data import binary, brackets
from gcntrace.data.source import Source
from gcntrace.data.tables import as_text, dialect
from gcntrace.data.tables.dialect import Row, is_comment, split_rows
from gcntrace.data.tables.numbers import PLAIN, is_word
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.graph import column_names

_HALVES = {"float16": 4 * 2.0**-10, "bfloat16": 2 * 2.0**-7}  # a few units of the last place
_NOT_FINITE = re.compile(r"[-+]?(nan|inf)", re.IGNORECASE)
_KINDS_OF_ROWS = "feature", "class", "row", "graph", "edge", "chosen node"


class Numbers(NamedTuple):
    values: Value
    rounding: Array | float = 0.0  # the most by which writing it down moved each number
    precision: str = "float32"
    names: list[str] | None = None  # a first column that was not numbers, or was named as ids
    header: Sequence[str] = ()  # of the numbers' columns


def of_array(given: Any, name: str) -> Numbers:
    kind = str(getattr(given, "dtype", "")).removeprefix("torch.")
    if hasattr(given, "detach"):  # a PyTorch tensor
        given = given.detach().cpu()
        given = given.to_dense().numpy() if kind != "bfloat16" else given.float().numpy()
    try:
        array = given if storage.is_sparse(given) else np.asarray(given)
    except ValueError:
        raise GcntraceError(f"{name} has rows of different lengths.") from None
    if array.dtype.kind not in "biuf":
        raise GcntraceError(f"{name} holds text, objects or complex values, not real numbers.")
    numbers = Numbers(storage.cast(array, np.float64))
    return _add_half_rounding(numbers, kind) if kind in _HALVES else numbers


def _add_half_rounding(numbers: Numbers, kind: str) -> Numbers:
    largest = storage.largest(np.nan_to_num(numbers.values, posinf=0, neginf=0))
    return numbers._replace(rounding=numbers.rounding + _HALVES[kind] * largest, precision=kind)


def read(source: Source, height: int | None = None) -> Numbers:
    """Return the matrix in a file. `height` is the number of rows expected, if that is known."""
    if source.suffix == ".npy":
        return of_array(binary.read_npy(source), source.name)
    source = as_text(source, [])
    text = source.text()
    if "[,1]" in text:  # as R prints a matrix
        source = Source.of_text(source.name, text := re.sub(r"\[\d*,\d*\]", "", text))
    if re.search(r"\[\s*[-+.\d\[]", text):
        numbers = _parse(source, _read_printed(source, text), [], may_be_named=False)
        half = re.search(r"dtype=[\w.]*?(b?float16)", text)
        return _add_half_rounding(numbers, half[1]) if half else numbers
    found = dialect.detect(source, _numbers_the_columns, lambda cells: False)
    rows = list(_read_body(source, found))
    if not found.header and (header := _find_pandas_header(rows, height)):
        return _parse(source, rows[1:], header)
    return _parse(source, rows, found.header)


def _find_pandas_header(rows: list[Row], height: int | None) -> list[str]:
    """Return the first row, if it is one too many and is like 0,1,2 or paper,0,1,2."""
    if len(rows) < 2:
        return []
    top, width = rows[0].cells[: rows[0].extent], len(rows[1].cells)
    numbered = top[1:] if is_word(top[0]) else top
    is_extra = len(rows) - 1 == height or len(top) == width - 1
    if numbered[:1] == ["0"] and dialect.is_counting(numbered) and is_extra:
        return [""] * (width - len(top)) + top
    return []


def _read_body(source: Source, found: dialect.Layout) -> Iterator[Row]:
    for first, text in source.chunks_from(found.head[0].line):
        for row in split_rows(text.rstrip("\n").split("\n"), found.separator, first, source):
            if row.extent == found.width > 1 or not is_comment(row, found.width):
                yield Row(row.line, row.cells[: max(row.extent, found.width)])


def _heads_names(cell: str) -> bool:
    """Say whether a cell heads a column of row names, as in what `-o` and pandas write."""
    is_index = bool(column_names.INDEX.fullmatch(cell)) or cell in _KINDS_OF_ROWS
    return is_index or column_names.has_role(column_names.NODE, cell)


def _numbers_the_columns(cells: Sequence[str]) -> bool:
    """Say whether a row is like node,0,1, which nothing else would show to be a header."""
    return len(cells) > 1 and _heads_names(cells[0]) and all(map(str.isdecimal, cells[1:]))


def _read_printed(source: Source, text: str) -> list[Row]:
    """Return the innermost lists of a printed tensor, array or list."""
    if "..." in text:
        raise GcntraceError(
            f"{source.name} was printed with ... in place of some numbers. Save them all: "
            'np.save("out.npy", out.detach().numpy())'
        )
    text = re.sub(r"(Out|In ?)\[\d+\]|torch\.Size\(.*?\)", "", text)  # a prompt, or a shape
    return [Row(line, x.replace(",", " ").split()) for line, x in brackets.find_lists(text)]


def _parse(
    source: Source, rows: list[Row], header: list[str], *, may_be_named: bool = True
) -> Numbers:
    if not rows or not rows[0].cells:
        raise source.empty_error()
    is_named = may_be_named and _starts_with_names(rows, header)
    cells = [cell for row in rows for cell in _clean_cells(source, row, rows[0], is_named=is_named)]
    values = np.array(cells, float).reshape(len(rows), -1)
    rounding, precision = _estimate_rounding(
        [cell for cell in set(cells) if PLAIN.fullmatch(cell)], values
    )
    names = [row.cells[0] for row in rows]
    is_index = header and column_names.INDEX.fullmatch(header[0]) and dialect.is_counting(names)
    ids = names if is_named and not is_index else None
    return Numbers(values, rounding, precision, ids, header[-values.shape[1] :])


def _starts_with_names(rows: list[Row], header: list[str]) -> bool:
    if len(rows[0].cells) == 1:
        return False
    if header and _heads_names(header[0]):
        return True
    return not any(_is_number(row.cells[0].replace(",", ".")) for row in rows if row.cells)


def _is_number(text: str) -> bool:
    return bool(PLAIN.fullmatch(text) or _NOT_FINITE.fullmatch(text))


def _clean_cells(source: Source, row: Row, first: Row, *, is_named: bool) -> list[str]:
    """Return a row's numbers, as Python spells them."""
    if len(row.cells) != len(first.cells):
        lengths = f"{len(row.cells)} cells, but the first row has {len(first.cells)}"
        raise GcntraceError(f"{source.place(row.line)} has {lengths}. Give whole rows.")
    start = 1 if is_named else 0
    cells = []
    for column, cell in enumerate(row.cells[start:], start + 1):
        cells.append(cell.replace(",", ".").replace("−", "-"))
        if not _is_number(cells[-1]):
            place = f"{source.place(row.line)}, column {column}"
            raise GcntraceError(f"{place}: {quoted(cell)} is not a number. Correct it.")
    return cells


def _estimate_rounding(cells: list[str], values: Array) -> tuple[Array | float, str]:
    """Return half a unit of the last digit, and how many decimals or digits the file keeps.

    Writers drop trailing zeros, so the longest cell tells. Whole numbers alone are taken as exact,
    unless they were cut short as 1.2346e+08 is.
    """
    parts = [Decimal(cell).as_tuple() for cell in cells if len(cell.lower().partition("e")[2]) < 6]
    decimals = max((-int(part.exponent) for part in parts), default=0)
    if decimals <= 0 and not any(re.search(r"\.\d+[eE]", cell) for cell in cells):
        return 0.0, "float32"
    digits = max((len(part.digits) for part in parts), default=20)
    sizes = np.abs(np.nan_to_num(values, posinf=0, neginf=0))
    last_digit = 10.0 ** (np.floor(np.log10(np.maximum(sizes, 1e-200))) + 1 - min(digits, 20))
    if decimals <= 0:
        return last_digit / 2, counted(digits, "digit")
    return np.maximum(10.0**-decimals, last_digit) / 2, counted(decimals, "decimal")
