"""A text table's rows, read a chunk at a time: quickly where they are regular, else by csv."""

from __future__ import annotations

import copy
import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.data.source import Source
from gcntrace.data.tables import dialect, fast
from gcntrace.data.tables.dialect import SEPARATORS, IsHeader, Row, is_comment, split_rows
from gcntrace.data.tables.numbers import (
    PLAIN,
    PROOF_OF_GROUPING,
    Grouping,
    Tally,
    settle_groupings,
    suspect_grouping,
)
from gcntrace.errors import GcntraceError, clipped, counted, listed, quoted
from gcntrace.graph import column_names
from gcntrace.graph.names import INTEGER, clean, clean_all
from gcntrace.system import command_line, imported, map_in_threads

# The tables that are not text, by their endings. Each function gives the rows as CSV, or refuses.
CONVERTERS = {
    **dict.fromkeys([".xlsx", ".xlsm"], "workbook.read_table"),
    **dict.fromkeys([".parquet", ".pq"], "parquet.read_table"),
    **dict.fromkeys([".xls", ".ods", ".numbers", ".gdf", ".dot"], "refused.refuse_table"),
}


def as_text(source: Source, notes: list[str]) -> Source:
    """Return a workbook's sheet or a Parquet file as CSV, and any other source as it is."""
    converter = CONVERTERS.get(source.suffix)
    return imported(f"data.{converter}")(source, notes) if converter else source


class Block(NamedTuple):
    """Consecutive rows: their line numbers, the text columns asked for, and the numbers."""

    lines: Array
    texts: list[Any]  # arrays, or Polars series if the table uses Polars
    numbers: Array


class Table:
    def __init__(
        self, source: Source, has_usual_name: IsHeader, is_surely_header: IsHeader
    ) -> None:
        self.source, self.name = source, source.name
        if source.has_header:
            has_usual_name = is_surely_header = bool  # any first row will do
        found = dialect.detect(source, has_usual_name, is_surely_header)
        self.separator, self.header, self.width, self.head, self.first, self.notes = found
        self.tallies: dict[int, Tally] = defaultdict(Tally)
        self._marks: dict[int, str] | None = None  # of thousands, once they have been looked for
        self._is_large = source.size > fast.LARGE_BYTES
        self.uses_polars = (
            self._is_large and self.width <= fast.POLARS_COLUMNS and fast.is_installed()
        )

    def with_header(self, note: str = "") -> Table:
        """Return the table with its first row as the header."""
        twin = copy.copy(self)
        first, *twin.head = self.head
        twin.header = [*first.cells, *[""] * self.width][: self.width]
        twin.notes = [*self.notes, note] if note else self.notes
        return twin

    def without_header(self) -> Table:
        """Return the table with its header as the first row."""
        twin = copy.copy(self)
        twin.header, twin.head = [], [self.first, *self.head]
        return twin

    def is_headed_by_node(self, nodes: Container[str]) -> bool:
        """Say whether the header starts with a node, rather than with a name for ids."""
        start = self.first.cells[0]
        if not self.header or self.source.has_header or not self.header[0]:
            return False
        is_name = column_names.has_role(column_names.NODE, start) or start in self.head_column(0)
        return clean(start) in nodes and not is_name

    def describe(self) -> str:
        separators = SEPARATORS.get(self.separator, repr(self.separator))
        parts = [separators] if self.source.has_lines and self.separator != "," else []
        return ", ".join(parts + ([] if self.header else ["no header"]))

    def title(self, j: int) -> str:
        return self.heading(j) or f"column {j + 1}"

    @property
    def titles(self) -> list[str]:
        return list(map(self.title, range(self.width)))

    def find(self, role: column_names.Role) -> list[int]:
        """Return the columns that are headed by one of a role's names, the likeliest first."""
        return column_names.find(role, self.header)

    def find_first(self, role: column_names.Role) -> int | None:
        """Return the likeliest column for a role, if there is one."""
        return next(iter(self.find(role)), None)

    @property
    def starts_with_index(self) -> bool:
        """Say whether the first column is headed as pandas and R head a row index."""
        return bool(self.header and column_names.INDEX.fullmatch(self.header[0]))

    @property
    def is_ragged(self) -> bool:
        """Say whether the first rows have more lengths than one slip would explain."""
        return not self.header and len({len(row.cells) for row in self.head}) > 2

    def other_titles(self, used: Container[int | None]) -> tuple[str, ...]:
        return tuple(title for j, title in enumerate(self.titles) if j not in used)

    def unused_notes(self, used: Container[int | None]) -> list[str]:
        """Return a note that names the other columns, if there are any."""
        unused = self.other_titles(used)
        return [f"{self.name}: not used: {listed(unused, 12)}."] if unused else []

    def heading(self, j: int) -> str:
        return self.header[j] if j < len(self.header) else ""

    def column_words(self, columns: Sequence[int]) -> tuple[str, ...]:
        """Return what picks these in --columns. A heading such as 2 wins over that position."""
        positions = tuple(str(j + 1) for j in columns)
        if set(positions).isdisjoint(self.header):
            return positions
        return tuple(self.heading(j) or str(j + 1) for j in columns)

    def columns_flag(self, columns: Sequence[int]) -> str:
        return command_line(["--columns", ",".join(self.column_words(columns))])

    def head_column(self, j: int) -> list[str]:
        return [row.cells[j] if j < len(row.cells) else "" for row in self.head]

    def error(self, line: int, j: int, problem: str) -> GcntraceError:
        name = f" ({clipped(self.heading(j))})" if self.heading(j) else ""
        return GcntraceError(f"{self.source.place(line)}, column {j + 1}{name}: {problem}")

    def find_fault(self, j: int) -> GcntraceError | None:
        """Return the error for the first cell read from a column that is no number or blank."""
        if j not in self.tallies:
            return None
        decimal = self.separator == ";" or any(t.comma_is_decimal for t in self.tallies.values())
        bad = self.tallies[j].problem(decimal)
        return self.error(bad.line, j, f"{quoted(bad.text)} {bad.problem}") if bad else None

    def require_numbers(self, columns: Iterable[int], fix: str) -> None:
        """Raise for the first cell read that is no number. Without a `fix`, blanks may stay."""
        for j in filter(self.tallies.__contains__, columns):
            if fault := self.find_fault(j):
                raise fault
            if fix and (gap := self.tallies[j].first_missing):
                what = (
                    f"{quoted(gap.text)} marks a missing number"
                    if gap.text
                    else "the cell is blank"
                )
                raise self.error(gap.line, j, f"{what}. {fix}")

    def ids(self, cells: list[str], lines: Array, j: int) -> list[str]:
        """Return a column's cells as ids, raising unless it names each node once."""
        names = clean_all(cells)
        if len(set(names)) < len(names) or "" in names:
            line_of: dict[str, int] = {}
            for name, line in zip(names, lines.tolist(), strict=True):
                if not name:
                    raise self.error(line, j, "the node's id is blank. Name it, or drop the row.")
                if name in line_of:
                    twice = f"node {quoted(name)} is listed twice, first on line {line_of[name]}."
                    raise self.error(line, j, f"{twice} Keep one row.")
                line_of[name] = line
        return names

    def count_rows(self, most: int) -> int:
        """Return how many rows there are, or any number past `most`."""
        count = 0
        for _, text in self._chunks():
            count += sum(1 for line in text.split("\n") if line.strip(f'{self.separator}" \t'))
            if count > most:
                break
        return count

    def read(
        self, texts: Sequence[int], numbers: Sequence[int], *, blank: float = math.nan
    ) -> tuple[Array, dict[int, list[str]], Value]:
        """Return each row's line, the cells of the text columns, and the numbers as a matrix."""
        lines: list[Array] = []
        cells: dict[int, list[str]] = {j: [] for j in texts}

        def each_block() -> Iterator[Array]:
            for block in self.blocks(texts, numbers, blank=blank):
                lines.append(block.lines)
                for j, column in zip(texts, block.texts, strict=True):
                    cells[j] += map(str.strip, _as_list(column))
                yield block.numbers

        line_length = sum(len(cell) + 1 for cell in self.head[0].cells)
        matrix = storage.stack(each_block(), rows=2 * self.source.size // line_length)
        return np.concatenate(lines), cells, matrix

    def read_texts(self, columns: Sequence[int]) -> dict[int, list[str]]:
        """Return the cells of these columns."""
        return self.read(columns, [])[1]

    def blocks(
        self,
        texts: Sequence[int],
        numbers: Sequence[int],
        *,
        blank: float = math.nan,
        integer_ids: bool = False,
    ) -> Iterator[Block]:
        """Yield the rows. With `integer_ids`, text may come as integers that spell it exactly."""
        wanted = set(numbers)
        plain = {j for j in numbers if j not in texts and _are_plain(self.head_column(j))}
        self._settle_points(numbers if integer_ids else [*numbers, *texts], plain)
        plain.difference_update(self._marks or ())
        kinds: list[type | None] = [
            float if j in plain else str if j in texts or j in wanted else None
            for j in range(self.width)
        ]
        ids: Sequence[int] = ()
        if integer_ids and all(INTEGER.fullmatch(x) for j in texts for x in self.head_column(j)):
            ids = texts
        parser = fast.parse_with_polars if self.uses_polars else fast.parse_with_numpy
        trailing = len(self.head[0].cells) - self.width

        def quickly(chunk: tuple[int, str]) -> tuple[int, str, fast.Rows | None]:
            return *chunk, fast.read_chunk(chunk[1], self.separator, kinds, trailing, ids, parser)

        # np.loadtxt holds the GIL, so a second thread can do the rest but a third adds nothing.
        chunks = self._chunks()
        parsed = map_in_threads(quickly, chunks, 2) if self._is_large else map(quickly, chunks)
        floats = sorted(plain)
        for first, text, rows in parsed:
            if rows is not None and self._settle_gaps(rows, first, floats, blank):
                lines, columns, ready = first + rows.lines, rows.columns, floats
            else:
                lines, columns = self._carefully(text, first)
                ready = []
            if len(lines):
                block = self._gather_numbers(columns, ready, numbers, lines, blank)
                yield Block(lines, [columns.texts[j] for j in texts], block)
        self._look_for_points(floats)

    def _settle_points(self, columns: Sequence[int], plain: set[int]) -> None:
        """Settle what points mean before any row is read, since 1.200 is a plain number too."""
        suspects = [j for j in columns if j not in plain or self.separator == ";"]
        if any(suspect_grouping(self.head_column(j)) == "." for j in suspects):
            self._find_thousands(may_be_points=True)

    def parse(self, j: int, cells: list[str], lines: Array, blank: float = math.nan) -> Array:
        """Return some cells of a column as numbers."""
        if self._marks is None and suspect_grouping(cells) not in ("", "."):
            self._find_thousands(may_be_points=False)
        if self._marks and j in self._marks and not self.tallies[j].thousands:
            self.tallies[j].thousands = self._marks[j]
            self.notes.append(f"{self.name}: {self.title(j)} has thousands separators.")
        return self.tallies[j].parse(cells, lines, blank)

    def _find_thousands(self, *, may_be_points: bool) -> None:
        """Find each column's mark of thousands. One cell anywhere may settle all the others."""
        if self._marks is not None:
            return
        columns = {j: Grouping() for j in range(self.width)}
        if any(re.search(PROOF_OF_GROUPING, text) for _, text in self._chunks()):
            for first, text in self._chunks():
                rows = self._rows(text, first)
                for j, evidence in columns.items():
                    evidence.add(row.cells[j] for row in rows)
        marks = settle_groupings(columns)
        self._marks = {j: mark for j, mark in marks.items() if mark != "." or may_be_points}

    def _chunks(self) -> Iterator[tuple[int, str]]:
        length = fast.POLARS_CHUNK if self.uses_polars else None
        return self.source.chunks_from(self.head[0].line, length)

    def _rows(self, text: str, first: int) -> list[Row]:
        rows = split_rows(text.split("\n")[:-1], self.separator, first, self.source)
        return [self._check_width(row) for row in rows if not is_comment(row, self.width)]

    def _carefully(self, text: str, first: int) -> tuple[Array, fast.Columns]:
        rows = self._rows(text, first)
        cells = np.array([row.cells[: self.width] for row in rows], object)
        lines = np.array([row.line for row in rows], np.int32)
        return lines, fast.Columns(dict(enumerate(cells.T)), np.empty((len(rows), 0)))

    def _settle_gaps(self, rows: fast.Rows, first: int, floats: list[int], blank: float) -> bool:
        """Read the few cells that are no plain numbers carefully. False if their lines are odd."""
        numbers = rows.columns.numbers
        is_gap = ~np.isfinite(numbers)
        if not is_gap.any():
            return True
        texts = rows.text.split("\n")
        gappy = np.flatnonzero(is_gap.any(axis=1))
        again = list(split_rows([texts[k] for k in gappy], self.separator, first, self.source))
        if len(again) < len(gappy) or any(
            len(row.cells) != self.width or is_comment(row, self.width) for row in again
        ):
            return False
        cells = np.array([row.cells for row in again], object)
        for place in np.flatnonzero(is_gap.any(axis=0)):
            j, among = floats[place], is_gap[gappy, place]
            lines = first + rows.lines[gappy[among]]
            numbers[gappy[among], place] = self.parse(j, cells[among, j].tolist(), lines, blank)
        return True

    def _look_for_points(self, floats: list[int]) -> None:
        """Record decimal points in columns with a comma, which the fast path did not."""
        tallies = {j: x for j in floats if (x := self.tallies.get(j)) and x.first_comma}
        if not tallies:
            return
        for first, text in self._chunks():
            if "." in text:
                rows = self._rows(text, first)
                for j, tally in tallies.items():
                    tally.has_points |= any("." in row.cells[j] for row in rows)

    def _check_width(self, row: Row) -> Row:
        if len(row.cells) >= self.width and not any(row.cells[self.width :]):
            return row
        short = len(row.cells) < self.width
        count = counted(len(row.cells) if short else row.extent, "cell")
        fix = (
            f"Add {self.title(len(row.cells))}, or drop the row."
            if short
            else "Quote any value that holds the separator."
        )
        text = quoted(self.separator.join(row.cells))
        raise self.source.error(f"{text} has {count}, not {self.width}. {fix}", row.line)

    def _gather_numbers(
        self,
        columns: fast.Columns,
        ready: list[int],
        wanted: Sequence[int],
        lines: Array,
        blank: float,
    ) -> Array:
        """Return the `wanted` columns, of which those that are `ready` are numbers already."""
        if len(ready) == len(wanted):
            return columns.numbers
        block = np.empty((len(lines), len(wanted)))
        is_ready = np.isin(wanted, ready)
        block[:, is_ready] = columns.numbers
        for place in np.flatnonzero(~is_ready).tolist():
            j = wanted[place]
            block[:, place] = self.parse(j, _as_list(columns.texts[j]), lines, blank)
        return block


def _as_list(column: Any) -> list[str]:
    cells: list[str] = column.tolist() if isinstance(column, np.ndarray) else column.to_list()
    return cells


def _are_plain(cells: list[str]) -> bool:
    return all(map(PLAIN.fullmatch, set(cells)))
