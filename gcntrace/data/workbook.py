"""Excel workbooks, through openpyxl: which sheet holds what, and a sheet as a table."""

from __future__ import annotations

import csv
import re
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from gcntrace.data import libraries
from gcntrace.data.graphs import GraphFile, ParsedGraph, read_graph
from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError, listed
from gcntrace.graph import column_names
from gcntrace.graph.names import clean
from gcntrace.system import limits

_KIND = "an Excel workbook"
_CELLS = 50_000_000  # blank ones too, since each is written out as text
_TOP_ROWS = 5  # a title may stand above the header
_EDGES = re.compile(r"(edge|link|arc|tie|relation|relationship|connection)s?(list|table)?$|^边")
_NODES = re.compile(r"(node|vertex|vertice|element|attribute|feature)s?(list|table)?$|^节点")
_NO_RESULT = rb'<c (?![^>]* t="str")[^>]*><f[^<]*(</f>)?(<v ?/>|<v></v>)?</c>'

Filled = dict[int, dict[int, Any]]  # values by row and column


class Workbook:
    def __init__(self, source: Source) -> None:
        self.source = source
        with libraries.parsing(source, _KIND):
            self._values = self._open_sheets(data_only=True)
            tops = {title: _top_rows(sheet) for title, sheet in self._values.items()}
        self._tops = {title: rows for title, rows in tops.items() if rows}
        self.titles = list(self._tops)  # of the sheets with anything in them
        if not self.titles:
            self._require_calculated(next(iter(self._values), ""), {})
            raise source.empty_error()

    def edge_sheets(self) -> list[str]:
        """Return the sheets that are named or headed like edges, the likeliest first."""
        named = [title for title in self.titles if _EDGES.search(column_names.normalised(title))]
        headed = [x for x in self.titles if any(map(column_names.names_both_ends, self._tops[x]))]
        return list(dict.fromkeys([*(x for x in named if x in headed), *headed, *named]))

    def graph_sheet(self) -> str:
        """Return a sheet of edges, or else the first that is not named for the nodes."""
        others = [title for title in self.titles if not _is_named_for_nodes(title)]
        return (self.edge_sheets() or others or self.titles)[0]

    def node_sheets(self) -> list[str]:
        """Return the sheets that are named or headed like nodes, the likeliest first."""
        others = [title for title in self.titles if title not in self.edge_sheets()]
        named = [title for title in others if _is_named_for_nodes(title)]
        headed = [
            title for title in others if column_names.find(column_names.NODE, self._tops[title][0])
        ]
        return list(dict.fromkeys(named + headed))

    def not_read(self, used: Sequence[str]) -> str:
        """Return the end of a note on the sheets that were used."""
        others = [title for title in self.titles if title not in used]
        return f"; not read: {listed(others)}." if others else "."

    def table(self, title: str) -> Source:
        with libraries.parsing(self.source, _KIND):
            filled = self._read_values(self._values[title])
            self._require_calculated(title, filled)
        return Source.of_rows(self._name(title), self._make_rows(filled))

    def _name(self, title: str) -> str:
        return self.source.name if len(self.titles) < 2 else f"{self.source.name}, sheet {title}"

    def _open_sheets(self, *, data_only: bool) -> dict[str, Any]:
        openpyxl = libraries.import_library("openpyxl", self.source)
        file = libraries.open_archive(self.source)
        sheets = openpyxl.load_workbook(file, read_only=True, data_only=data_only).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some writers record a wrong size
        return {sheet.title: sheet for sheet in sheets}

    def _read_values(self, sheet: Any) -> Filled:
        """Return the filled cells. Those that are only formatted may lie far outside them."""
        filled = {}
        for i, row in enumerate(sheet.iter_rows(values_only=True)):
            limits.require(f"rows in {self.source.name}", i + 1, limits.NODES, limits.SMALLER)
            if row.count(None) < len(row):
                filled[i] = {j: cell for j, cell in enumerate(row) if cell is not None}
        return filled

    def _make_rows(self, filled: Filled) -> Iterator[list[Any]]:
        """Yield rows as wide as the values reach. An empty one stays, to keep the numbering."""
        left = min(min(row) for row in filled.values())
        right = max(max(row) for row in filled.values())
        columns = range(left, right + 1)
        fix = "Clear any stray value to the right of the table, or save it as .csv."
        limits.require(f"cells in {self.source.name}", len(filled) * len(columns), _CELLS, fix)
        for i in range(max(filled) + 1):
            yield [filled[i].get(j) for j in columns] if i in filled else []

    def _require_calculated(self, title: str, filled: Filled) -> None:
        """Refuse a formula that has no result, or has 0 and a request to calculate it."""
        if not self._holds("xl/worksheets/", rb"<(\w+:)?f[ >/]"):
            return
        rows = self._open_sheets(data_only=False)[title].iter_rows()
        formulas = [cell for row in rows for cell in row if cell.data_type == "f"]
        results = [filled.get(x.row - 1, {}).get(x.column - 1) for x in formulas]
        is_asked = self._holds("xl/workbook.xml", rb'fullCalcOnLoad="(1|true)"')
        uncalculated = formulas.copy() if is_asked and not any(results) else []
        if self._holds("xl/worksheets/", _NO_RESULT):
            uncalculated += [x for x, got in zip(formulas, results, strict=True) if got is None]
        if uncalculated:
            raise GcntraceError(
                f"{self._name(title)}, cell {uncalculated[0].coordinate}: this formula was "
                "never calculated. Open it in a spreadsheet program, recalculate and save it."
            )

    def _holds(self, folder: str, pattern: bytes) -> bool:
        """Say whether the XML has this pattern, which openpyxl does not show."""
        with zipfile.ZipFile(self.source.bytes()) as archive:
            names = [name for name in archive.namelist() if name.startswith(folder)]
            return any(re.search(pattern, archive.read(name)) for name in names)


def _is_named_for_nodes(title: str) -> bool:
    return bool(_NODES.search(column_names.normalised(title)))


def _top_rows(sheet: Any) -> list[list[str]]:
    rows = (row for row in sheet.iter_rows(values_only=True) if row.count(None) < len(row))
    return [[str(cell) for cell in row if cell is not None] for row in islice(rows, _TOP_ROWS)]


def read_table(source: Source, notes: list[str]) -> Source:
    """Return the first sheet, or the sheet of nodes where the workbook also holds edges."""
    book = Workbook(source)
    title = book.titles[0]
    if book.edge_sheets() and book.node_sheets():
        title = book.node_sheets()[0]
    if len(book.titles) > 1:
        notes.append(f"{source.name}: read the sheet {title}{book.not_read([title])}")
    return book.table(title)


def read_graph_sheets(file: GraphFile) -> ParsedGraph:
    """Read the sheet of edges or the matrix, and any sheet that describes its nodes."""
    book = Workbook(file.source)
    edges = book.graph_sheet()
    parsed = read_graph(replace(file, source=book.table(edges), notes=[]))
    note = f"read the sheet {edges}{book.not_read([edges])}"
    for title in book.node_sheets():
        if title != edges and _names_most(table := book.table(title), parsed.names):
            parsed.attributes = table
            note = f"edges from the sheet {edges}, nodes from the sheet {title}"
            note += book.not_read([edges, title])
            break
    if len(book.titles) > 1:
        parsed.notes.append(f"{file.source.name}: {note}")
    return parsed


def _names_most(table: Source, nodes: list[str]) -> bool:
    """Say whether a sheet has most of the nodes. One headed Name may only explain columns."""
    cells = {clean(cell) for row in csv.reader(table.text().splitlines()) for cell in row}
    return 2 * len(cells.intersection(nodes)) >= len(nodes)
