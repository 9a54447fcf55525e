"""The fast path through a chunk of a table, for when its lines are full, ordinary rows.

NumPy parses them, or Polars, from the `large` extra, if the file is large enough to repay its
import. Whatever either might read differently from `csv` gives None instead, and the caller takes
the careful path, which also finds the line of any fault.
"""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data.tables.dialect import MARKS

Kinds = Sequence[type | None]  # of each column: float, str, int for ids, or None if unused

_LEADING_ZERO = re.compile(r"0(?<![0-9.]0)[0-9]")
_MINUS_ZERO = re.compile(r"-0(?!\.)")
_FILLER = "+NaN"  # stands in for a blank cell, which np.loadtxt refuses

LARGE_BYTES = 2**24  # a file is large past this size
POLARS_CHUNK = 2**22  # characters: more than usual, since each call has a cost of its own
POLARS_COLUMNS = 300  # it pays for each column of each chunk, so NumPy wins on wider tables


class Columns(NamedTuple):
    texts: dict[int, Any]  # the str and int columns by position, as arrays or Polars series
    numbers: Array  # the float columns; not finite where a cell needs a careful look


Parser = Callable[[str, str, Kinds], Columns | None]


class Rows(NamedTuple):
    text: str  # one line for each row
    lines: Array  # where each was in the chunk, from 0
    columns: Columns


def read_chunk(
    text: str, separator: str, kinds: Kinds, trailing: int, ids: Sequence[int], parser: Parser
) -> Rows | None:
    """Return the rows, less `trailing` blank cells. Columns of `ids` stay integers if they are."""
    if trailing > 0:
        text = text.replace(separator * trailing + "\n", "\n")
    found = _drop_blank_lines(text, separator)
    if found is None:
        return None
    text, lines = found
    if not text:
        return Rows(text, lines, Columns({}, np.empty((0, 0))))
    if text.isspace():
        return None
    columns = None
    if ids and _spells_integers(text):
        columns = parser(text, separator, [int if j in ids else x for j, x in enumerate(kinds)])
    columns = columns or parser(text, separator, kinds)
    if columns is None or len(columns.numbers) != len(lines):  # a quoted cell spans lines
        return None
    return Rows(text, lines, columns)


def _drop_blank_lines(text: str, separator: str) -> tuple[str, Array] | None:
    """Return the text without blank lines and plain comments, and the index of each line left."""
    if '"' in text and _has_unusual_quotes(text, separator):
        return None
    data = np.frombuffer(text.encode(), np.uint8)
    ends = np.flatnonzero(data == ord("\n"))
    starts = np.append(0, ends[:-1] + 1)
    is_row = ends > starts
    padding = f"{separator} \t"
    is_unusual = np.isin(data[starts], list("".join([padding, *MARKS]).encode()), kind="table")
    if is_unusual.any():
        lines = text.split("\n")
        for k in np.flatnonzero(is_unusual).tolist():
            line = lines[k]
            if not line.strip(padding) or (line.startswith(("# ", "% ")) and '"' not in line):
                is_row[k] = False
            elif line.lstrip().startswith(MARKS):
                return None
    if not is_row.all():
        text = data[np.repeat(is_row, ends - starts + 1)].tobytes().decode()
    return text, np.flatnonzero(is_row).astype(np.int32)


def _has_unusual_quotes(text: str, separator: str) -> bool:
    """Say whether a quote follows a space, is around a blank or a comment, or is left open."""
    if separator != " " and ' "' in text:
        return True
    last_line = text[text.rfind("\n", 0, -1) + 1 :]
    return last_line.count('"') % 2 == 1 or bool(re.search(r'\n"["#%]', f"\n{text}"))


def _spells_integers(text: str) -> bool:
    """Say whether reading ids as integers loses nothing: there is no 007, +7 or -0."""
    if not text.isascii() or "+" in text or _LEADING_ZERO.search(text):
        return False
    return "-" not in text or not _MINUS_ZERO.search(text)


def parse_with_numpy(text: str, separator: str, kinds: Kinds) -> Columns | None:
    # Counts and flags are parsed several times faster as integers.
    are_whole = "." not in text and "-" not in text
    columns = _load(text, separator, kinds, int if are_whole else float)
    if columns is None and float in kinds:
        return _load_with_blanks(text, separator, kinds)
    return columns


def _load_with_blanks(text: str, separator: str, kinds: Kinds) -> Columns | None:
    if separator == " ":  # a run of spaces is one separator, so no cell is blank
        return _load(text, separator, kinds, float)
    if _FILLER in text:
        return None
    for following in (separator, separator, "\n"):  # twice, since blanks in a row overlap
        text = text.replace(separator + following, separator + _FILLER + following)
    columns = _load(text, separator, kinds, float)
    if columns is not None:
        for j, cells in columns.texts.items():
            if kinds[j] is str:
                cells[:] = [cell.replace(_FILLER, "") for cell in cells]
    return columns


def _load(text: str, separator: str, kinds: Kinds, number: type) -> Columns | None:
    # Neighbouring columns of one kind are one field, which keeps a wide table quick.
    runs = [list(run) for _, run in groupby(range(len(kinds)), kinds.__getitem__)]
    types: dict[type | None, Any] = {float: number, int: np.int64, str: object, None: "U1"}
    dtype = [(str(run[0]), types[kinds[run[0]]], (len(run),)) for run in runs]
    delimiter = None if separator == " " else separator
    try:
        rows = np.loadtxt(
            io.StringIO(text), dtype, comments=None, delimiter=delimiter, quotechar='"', ndmin=1
        )
    except ValueError:
        return None
    texts: dict[int, Array] = {}
    numbers = [np.empty((len(rows), 0))]
    for run in runs:
        field = rows[str(run[0])]
        if kinds[run[0]] is float:
            numbers.append(field)
        elif kinds[run[0]] is not None:
            texts.update(zip(run, field.T, strict=True))
    return Columns(texts, np.hstack(numbers))


def is_installed() -> bool:
    return find_spec("polars") is not None


def parse_with_polars(text: str, separator: str, kinds: Kinds) -> Columns | None:
    """Return the columns, leaving to NumPy any chunk that Polars might cut into other cells."""
    if '"' in text or not separator.isascii() or (separator == " " and "\t" in text):
        return parse_with_numpy(text, separator, kinds)
    return _load_with_polars(text, separator, kinds) or parse_with_numpy(text, separator, kinds)


def _load_with_polars(text: str, separator: str, kinds: Kinds) -> Columns | None:
    import polars as pl

    types: dict[type | None, Any] = {
        float: pl.Float64,
        int: pl.Int64,
        str: pl.String,
        None: pl.String,
    }
    schema = {str(j): types[kind] for j, kind in enumerate(kinds)}
    # Under a header, no first cell can be taken for a byte order mark or for compressed data.
    data = f"{separator.join(schema)}\n{text}".encode()
    try:
        frame = pl.read_csv(
            data, separator=separator, schema=schema, quote_char=None, ignore_errors=True
        )
    except pl.exceptions.PolarsError:
        return None

    # A null is a blank cell, a cell that is not of its kind, or one that a short row lacks.
    columns = frame.get_columns()
    with_nulls = [kind for kind, cells in zip(kinds, columns, strict=True) if cells.has_nulls()]
    if with_nulls:
        rows_are_full = text.count(separator) == frame.height * (frame.width - 1)
        if int in with_nulls or separator == " " or not rows_are_full:
            return None
    texts: dict[int, Any] = {}
    for j, kind in enumerate(kinds):
        if kind is int:
            texts[j] = columns[j].to_numpy()
        elif kind is str:
            texts[j] = columns[j].fill_null("") if columns[j].has_nulls() else columns[j]
    floats = [cells for kind, cells in zip(kinds, columns, strict=True) if kind is float]
    numbers = pl.DataFrame(floats).to_numpy(writable=True) if floats else np.empty((len(frame), 0))
    return Columns(texts, numbers)


def as_text_series(cells: Any) -> Any:
    import polars as pl

    return pl.Series(cells).cast(pl.String)


def number_ids(parts: Sequence[Any]) -> tuple[Any, Array]:
    """Return the distinct ids in these series, in no set order, and each id's place among them."""
    import polars as pl

    # Sorting ids into buckets by their hashes takes a fraction of the time of looking up text.
    ids = pl.concat(parts, rechunk=False)
    size = len(ids) // 2 + 1
    buckets = [(part.hash() % size).cast(pl.Int32).to_numpy() for part in parts]
    holders, places = _one_from_each(np.concatenate(buckets), size)
    names = ids.gather(holders)

    # The few ids that share a bucket with another are looked up as text after all.
    is_stray = pl.concat(
        names.gather(places[span]) != part for part, span in zip(parts, _spans(parts), strict=True)
    )
    strays = ids.filter(is_stray)
    more_names = strays.unique()
    places[is_stray.to_numpy()] = len(names) + find_positions(strays, more_names)
    return pl.concat([names, more_names]), places


def _one_from_each(buckets: Array, size: int) -> tuple[Array, Array]:
    """Return one item from each bucket in use, and every item's place among those buckets."""
    table = np.full(size, -1, np.int32)
    table[buckets] = np.arange(len(buckets), dtype=np.int32)
    used = np.flatnonzero(table >= 0)
    holders = table[used]
    table[used] = np.arange(len(used))
    return holders, table[buckets]


def _spans(parts: Sequence[Any]) -> list[slice]:
    starts = np.cumsum([0, *map(len, parts)])
    return [slice(start, end) for start, end in pairwise(starts)]


def find_positions(ids: Any, among: Any) -> Array:
    """Return where each id is among some distinct ones, or -1."""
    import polars as pl

    ids, among = pl.Series(ids, dtype=pl.String), pl.Series(among, dtype=pl.String)
    numbers = pl.int_range(len(among), dtype=pl.Int32, eager=True)
    found = ids.replace_strict(among, numbers, default=-1, return_dtype=pl.Int32)
    return np.array(found.to_numpy(), np.int32)
