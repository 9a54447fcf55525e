"""A fit's table or one matrix as typed columns, for Excel (.xlsx) and Gephi (.gexf)."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple
from xml.sax.saxutils import quoteattr

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Value
from gcntrace.data.tables.numbers import PLAIN
from gcntrace.display.formats import data
from gcntrace.errors import GcntraceError, by, quoted
from gcntrace.graph.graph import Graph
from gcntrace.graph.names import number_text, visible
from gcntrace.system import limits
from gcntrace.tracing.reach import Reach
from gcntrace.tracing.view import Shown, View
from gcntrace.training.result import Fit, Label

_DIGITS = 15  # that a spreadsheet keeps
# Excel's own limits
ROWS = 1_048_576
COLUMNS = 16_384
LETTERS = 32_767  # in a cell
_LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel would read _x0041_ as A
_GEXF_TYPES = {str: "string", float: "double", bool: "boolean"}


class Column(NamedTuple):
    name: str
    kind: type  # str, float or bool
    cells: Any  # a list, in which None is a blank, or a NumPy vector, in which NaN is


def _tabulate_fit(fit: Fit) -> list[Column]:
    """Return the table of labels, a score for each class, and the user's own columns."""
    kinds: dict[str, type] = {"given": bool, "score": float}
    by_field = zip(Label._fields, zip(*fit.labels, strict=True), strict=True)
    columns = [Column(name, kinds.get(name, str), cells) for name, cells in by_field]
    columns += _tabulate_matrix([f"score_{name}" for name in fit.classes], fit.probabilities)
    return columns + _rename_clashes(
        _tabulate_inputs(fit.trace.graph), [column.name for column in columns]
    )


def _tabulate_matrix(names: Sequence[str], m: Value) -> list[Column]:
    pairs = zip(names, storage.dense(m).T, strict=True)
    return [Column(name, float, cells) for name, cells in pairs]


def _tabulate_step(names: Sequence[str], m: Value) -> list[Column]:
    """Return a step's columns, with NaN and Infinity spelled as in JSON, and not left blank."""
    columns = _tabulate_matrix(names, m)
    if storage.is_finite(m):
        return columns
    return [
        column._replace(cells=[x if np.isfinite(x) else json.dumps(x) for x in column.cells])
        for column in columns
    ]


def _tabulate_inputs(graph: Graph) -> list[Column]:
    """Return the user's columns as they were read: a number that --missing filled is blank."""
    table, size = graph.table, len(graph.nodes)
    columns: dict[str, Column] = {}
    if table.numeric:
        numbers = storage.dense(table.numbers)
        absent = np.full((size - len(numbers), numbers.shape[1]), np.nan)
        columns |= {
            x.name: x for x in _tabulate_matrix(table.numeric, np.vstack([numbers, absent]))
        }
    columns |= {name: _parse_column(name, table.cells(name, size)) for name in table.texts}
    return [columns[name] for name in table.header]


def _parse_column(name: str, cells: list[str]) -> Column:
    """Return numbers if that changes the spelling of no cell, so 007 keeps its column text."""
    filled = set(cells) - {""}
    if filled and all(map(_is_exactly_a_number, filled)):
        return Column(name, float, [float(cell) if cell else None for cell in cells])
    return Column(name, str, [cell or None for cell in cells])


def _is_exactly_a_number(cell: str) -> bool:
    if len(cell) > _DIGITS or not PLAIN.fullmatch(cell):
        return False
    return cell in (number_text(float(cell)), str(float(cell)))


def _rename_clashes(columns: list[Column], ours: Sequence[str]) -> list[Column]:
    """Put (input) after each name that is one of ours, in any case."""
    reserved = {name.casefold() for name in ours}
    taken = reserved | {column.name.casefold() for column in columns}
    renamed = []
    for column in columns:
        name = column.name
        if name.casefold() in reserved:
            while name.casefold() in taken:
                name += " (input)"
            taken.add(name.casefold())
        renamed.append(column._replace(name=name))
    return renamed


def _iterate_rows(columns: Sequence[Column]) -> Iterator[list[Any]]:
    """Yield rows of Python's own values, with None for a blank."""
    for row in zip(*(column.cells for column in columns), strict=True):
        yield [_to_python(cell) for cell in row]


def _to_python(cell: Any) -> Any:
    if isinstance(cell, float):
        return None if np.isnan(cell) else float(cell) + 0  # adding 0 turns -0 into 0
    return cell


def clean_for_xml(text: str) -> str:
    """Spell out the control characters, and the two others that XML cannot hold."""
    return visible(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


def require_room_for_fit(graph: Graph, classes: int = 2) -> None:
    """Raise if a fit's table could not fit in a workbook, which is known before training."""
    _require_room_in_sheet(len(graph.nodes), len(Label._fields) + classes + len(graph.table.header))


def _require_room_in_sheet(rows: int, width: int) -> None:
    for what, count, most in (("rows", rows + 1, ROWS), ("columns", width, COLUMNS)):
        if count > most:
            raise GcntraceError(
                f"an Excel sheet holds {most:,} {what}, and this one needs {count:,}. "
                "Write a .csv instead."
            )
    limits.require("cells for an .xlsx", rows * width, limits.JSON_CELLS, "Write a .csv instead.")


def write_xlsx(result: Shown, view: View, file: IO[bytes]) -> None:
    import openpyxl

    title, table = _tabulate_sheet(result, view)
    _require_short_cells(table)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "B2"

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = openpyxl.cell.WriteOnlyCell(sheet, _escape_for_excel(value))
        text.data_type = "s"  # or =… would be a formula, and #N/A an error
        if value.startswith(("=", "+", "-", "@")):
            text.quotePrefix = True  # it stays text when it is edited, too
        return text

    # After a failure openpyxl leaves its files open, to fail again aloud when they are collected.
    # So the archive is made in memory, and the sheet's temporary file is closed here.
    archive = io.BytesIO()
    try:
        sheet.append([cell(column.name) for column in table])
        for row in _iterate_rows(table):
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


def _tabulate_sheet(result: Shown, view: View) -> tuple[str, list[Column]]:
    """Return the sheet's name and its columns."""
    if isinstance(result, Fit):
        require_room_for_fit(result.trace.graph, len(result.classes))
        return "labels", _tabulate_fit(result)
    step = data.select_one_step(result, view, "an .xlsx file")
    _require_room_in_sheet(step.shape[0], step.shape[1] + 1)
    names = Column(data.name_rows(step), str, step.rows.labels)
    numbers = _tabulate_step(step.columns.labels, result.trace.value(step))
    return re.sub(r"\W", "_", step.key)[:31], [names, *_rename_clashes(numbers, [names.name])]


def _escape_for_excel(text: str) -> str:
    return _LIKE_AN_ESCAPE.sub("_x005F_", clean_for_xml(text))


def _require_short_cells(table: list[Column]) -> None:
    """Raise for a cell that is too long, which openpyxl would cut without a word."""
    for column in table:
        for text in {column.name, *(column.cells if column.kind is str else ())}:
            if text and len(_escape_for_excel(text)) > LETTERS:
                raise GcntraceError(
                    f"an Excel cell holds {LETTERS:,} characters, and {quoted(text)} in the column "
                    f"{quoted(column.name)} has more. Shorten it, or write a .gexf or .csv."
                )


def render_gexf(result: Shown, view: View) -> Iterator[str]:
    """Yield the graph a line at a time, since networkx takes hundreds of bytes for each edge."""
    graph, table = result.trace.graph, _tabulate_nodes(result, view)
    ids = list(map(_quote, graph.nodes))
    if len(set(ids)) < len(ids):
        raise GcntraceError(
            "two ids are alike once control characters are spelled out. Rename one."
        )
    direction = "directed" if graph.directed else "undirected"
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
    yield f'<graph defaultedgetype="{direction}" mode="static">\n<attributes class="node">\n'
    for j, (name, kind, _) in enumerate(table):
        yield f'<attribute id="{j}" title={_quote(name)} type="{_GEXF_TYPES[kind]}"/>\n'
    yield "</attributes>\n<nodes>\n"
    # Readers let a node's own label stand for an attribute of that name, so the two must agree.
    labels = [_quote(row.label) for row in result.labels] if isinstance(result, Fit) else ids
    for node, label, row in zip(ids, labels, _iterate_rows(table), strict=True):
        filled = ((j, cell) for j, cell in enumerate(row) if cell is not None)
        values = "".join(f'<attvalue for="{j}" value={_quote(cell)}/>' for j, cell in filled)
        yield f"<node id={node} label={label}><attvalues>{values}</attvalues></node>\n"
    yield "</nodes>\n<edges>\n"
    yield from _format_edges(graph, ids)
    yield "</edges>\n</graph>\n</gexf>\n"


def _tabulate_nodes(result: Shown, view: View) -> list[Column]:
    if isinstance(result, Fit):
        graph = result.trace.graph
        _require_room_in_gexf(len(graph.nodes) * (len(graph.table.header) + len(result.classes)))
        return _tabulate_fit(result)
    step = data.select_one_step(result, view, "a .gexf file")
    if view.show is None and result.kind == "trace" and result.trace.is_live:
        step = Reach(result.trace).last  # what it pools, if its output has no row for each node
    _require_room_in_gexf(step.shape[0] * step.shape[1])
    m = result.trace.value(step)
    if step.rows.is_nodes:
        names = step.columns.labels
    elif step.columns.is_nodes:
        names, m = step.rows.labels, m.T
    else:
        raise GcntraceError(
            f"a .gexf file holds values for each node, but {step.key} ({by(step.shape)}) has "
            "none. Name another key with --show, or write .xlsx or .csv."
        )
    return _tabulate_step([f"{step.key}_{name}" for name in names], m)


def _require_room_in_gexf(cells: int) -> None:
    limits.require("values for a .gexf", cells, limits.JSON_CELLS, "Write .csv or .npz.")


def _format_edges(graph: Graph, ids: list[str]) -> Iterator[str]:
    sources, targets, weights = storage.entries(graph.adjacency)
    if not graph.directed:
        once = sources <= targets
        sources, targets, weights = sources[once], targets[once], weights[once]
    for k, (s, t, weight) in enumerate(zip(sources, targets, weights, strict=True)):
        yield f'<edge id="{k}" source={ids[s]} target={ids[t]} weight="{float(weight)}"/>\n'


def _quote(value: str | float | bool) -> str:
    return quoteattr(clean_for_xml(value)) if isinstance(value, str) else f'"{value}"'.lower()
