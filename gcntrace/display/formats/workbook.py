"""An Excel workbook: the table of a fit, or one matrix."""

from __future__ import annotations

import io
import re
from contextlib import suppress
from typing import IO, Any

from gcntrace.display.formats import columns, data
from gcntrace.display.formats.columns import Column
from gcntrace.errors import GcntraceError, quoted
from gcntrace.graph.graph import Graph
from gcntrace.system import limits
from gcntrace.tracing.view import Shown, View
from gcntrace.training.result import Fit, Label

# Excel's own limits
ROWS = 1_048_576
COLUMNS = 16_384
LETTERS = 32_767  # in a cell

_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel would read _x0041_ as A


def require_room_for_fit(graph: Graph, classes: int = 2) -> None:
    _require_room(len(graph.nodes), len(Label._fields) + classes + len(graph.table.header))


def _require_room(rows: int, width: int) -> None:
    for what, count, most in (("rows", rows + 1, ROWS), ("columns", width, COLUMNS)):
        if count > most:
            raise GcntraceError(
                f"an Excel sheet holds {most:,} {what}, and this one needs {count:,}. "
                "Write a .csv instead."
            )
    limits.require("cells for an .xlsx", rows * width, limits.JSON_CELLS, "Write a .csv instead.")


def write(result: Shown, view: View, file: IO[bytes]) -> None:
    import openpyxl

    title, table = _table(result, view)
    _require_short_cells(table)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "B2"

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = openpyxl.cell.WriteOnlyCell(sheet, _escaped(value))
        text.data_type = "s"  # or =… would be a formula, and #N/A an error
        if value.startswith(("=", "+", "-", "@")):
            text.quotePrefix = True  # it stays text when it is edited, too
        return text

    # After a failure openpyxl leaves its files open, to fail again aloud when they are collected.
    # So the archive is made in memory, and the sheet's temporary file is closed here.
    archive = io.BytesIO()
    try:
        sheet.append([cell(column.name) for column in table])
        for row in columns.rows(table):
            sheet.append(list(map(cell, row)))
        sheet.close()
    except BaseException as error:
        with suppress(Exception):
            sheet.close()
        if type(error).__name__ == "SerialisationError":  # how lxml, if it is there, says OSError
            raise OSError(f"its temporary file failed with {error}") from error
        raise
    book.save(archive)
    file.write(archive.getbuffer())


def _table(result: Shown, view: View) -> tuple[str, list[Column]]:
    """The sheet's name and its columns."""
    if isinstance(result, Fit):
        require_room_for_fit(result.trace.graph, len(result.classes))
        return "labels", columns.of_fit(result)
    step = data.one_step(result, view, "an .xlsx file")
    _require_room(step.shape[0], step.shape[1] + 1)
    names = Column(data.corner(step), str, step.rows.labels)
    numbers = columns.of_matrix(step.columns.labels, result.trace.value(step))
    return re.sub(r"\W", "_", step.key)[:31], [names, *columns.apart(numbers, [names.name])]


def _escaped(text: str) -> str:
    return _LIKE_AN_ESCAPE.sub("_x005F_", columns.xml_text(text))


def _require_short_cells(table: list[Column]) -> None:
    """openpyxl would cut a longer one without a word."""
    for column in table:
        for text in {column.name, *(column.cells if column.kind is str else ())}:
            if text and len(_escaped(text)) > LETTERS:
                raise GcntraceError(
                    f"an Excel cell holds {LETTERS:,} characters, and {quoted(text)} in the column "
                    f"{quoted(column.name)} has more. Shorten it, or write a .gexf or .csv."
                )
