"""Which columns of an edge list hold the ends, and which the weight."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, listed, nearest, quoted
from gcntrace.graph import column_names
from gcntrace.graph.names import is_blank
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.tables import dialect, headings
from gcntrace.readers.tables.numbers import is_number
from gcntrace.readers.tables.table import Table

USAGE = "--columns SOURCE,TARGET[,WEIGHT]"
_ARROW = re.compile("<?(-+|=|–|—)>?|[→↔]")
_YEAR_1990, _YEAR_2100 = 631_152_000, 4_102_444_800  # as Unix time
_DATES = [(_YEAR_1990 * ticks, _YEAR_2100 * ticks) for ticks in (1, 1e3, 1e6, 1e9)]
_DATES += [(1900, 2100), (19000101, 21001231)]  # years, and dates written as 20240131
_LONGEST_CHANCE_RUN = 5  # weights typed by hand may well go 1, 2, 3, 4, 5


class EdgeColumns(NamedTuple):
    ends: list[int]
    weight: int | None
    indexes: int  # how many of the first columns are row indexes
    ends_are_guessed: bool = False
    weight_is_guessed: bool = False


def choose(table: Table, columns: Sequence[str]) -> EdgeColumns:
    if not columns:
        return _usual(table)
    if len(columns) not in (2, 3):
        raise GcntraceError(f"--columns takes two or three columns: {USAGE}.")
    chosen = [_position(table, name) for name in columns]
    if len(set(chosen)) < len(chosen):
        raise GcntraceError(f"--columns names one column twice: {USAGE}.")
    return EdgeColumns(chosen[:2], chosen[2] if len(chosen) == 3 else None, _indexes(table))


def _position(table: Table, name: str) -> int:
    header = [title.casefold() for title in table.header or []]
    if (folded := name.lstrip("#% ").casefold()) in header:
        return header.index(folded)
    if name.isdecimal() and 1 <= int(name) <= table.width:
        return int(name) - 1
    names = nearest(name, table.header) + " " if table.header else ""
    raise GcntraceError(
        f"{table.name} has no column {quoted(name)}. {names}Columns can also be "
        f"numbered, from 1 to {table.width}."
    )


def _indexes(table: Table) -> int:
    """How many of the first columns are row indexes, as pandas and R write them."""
    header = (table.header or [])[: table.width - 2]
    return len(list(takewhile(headings.INDEX.fullmatch, header)))


def _usual(table: Table) -> EdgeColumns:
    if table.width < 2:
        raise GcntraceError(
            f"{table.source.place(table.head[0].line)}: {quoted(table.head[0].cells[0])} is one "
            "cell, but an edge needs two. Separate its ends by a comma, semicolon, tab or space."
        )
    indexes = _indexes(table)
    source, target = _headed(table, headings.SOURCE), _headed(table, headings.TARGET)
    weight = _headed(table, headings.WEIGHT)
    rest = [j for j in range(indexes, table.width) if j != weight]
    if len(rest) > 2 and all(map(_ARROW.fullmatch, table.head_column(rest[1]))):
        del rest[1]
    if source is not None and target is not None:
        chosen = EdgeColumns([source, target], weight, indexes)
    else:
        if len(rest) > 2 and _is_no_end(table, *rest[:3]):
            del rest[0]
        ends = _first_two(table, rest, source, target)
        chosen = EdgeColumns(ends, weight, indexes, ends_are_guessed=True)
    others = [j for j in rest if j not in chosen.ends]
    if weight is None and len(others) == 1 and _may_be_weight(table, others[0]):
        return chosen._replace(weight=others[0], weight_is_guessed=True)
    return chosen


def _headed(table: Table, role: headings.Role) -> int | None:
    return next(iter(headings.find(role, table.header or [])), None)


def _has_heading(table: Table, j: int, role: headings.Role) -> bool:
    return j in headings.find(role, table.header or [])


def _is_no_end(table: Table, first: int, second: int, third: int) -> bool:
    """Whether the first column numbers the rows or the graphs, and the next two are the ends."""
    if _has_heading(table, first, headings.ROW_NUMBER + headings.GRAPH):
        return True
    if table.header and column_names.is_time(table.header[first]):
        return True
    if len(table.head) < 2 or not dialect.counts(table.head_column(first)):
        return False
    sources, targets = set(table.head_column(second)), set(table.head_column(third))
    return any(map(dialect.is_word, sources & targets))


def _first_two(table: Table, rest: list[int], source: int | None, target: int | None) -> list[int]:
    """The first two columns, in the order that a usual name for either of them implies."""
    ends = rest[:2]
    if len(ends) < 2 or not {source, target} <= {*ends, None}:
        raise GcntraceError(
            f"{table.name}: cannot tell which of {listed(table.header or [], 12)} are an edge's "
            f"ends. Name them with {USAGE}."
        )
    return ends[::-1] if source == ends[1] or target == ends[0] else ends


def _may_be_weight(table: Table, j: int) -> bool:
    if _has_heading(table, j, headings.NO_WEIGHT):
        return False
    cells = [cell for cell in table.head_column(j) if not is_blank(cell)]
    return bool(cells) and 2 * sum(map(is_number, cells)) >= len(cells)


def checked_weight(
    file: GraphFile, table: Table, chosen: EdgeColumns, listing: Listing
) -> EdgeColumns:
    """Return the columns without a guessed weight whose name or values show it to be none.

    A weight of 0 deletes its edge, so only a column that is named as an amount may hold one.
    """
    j, values = chosen.weight, listing.edges.weights
    if j is None or values is None or not (chosen.weight_is_guessed and len(values)):
        return chosen
    name, column = (table.header or [""] * table.width)[j], f"{table.name}: {table.title(j)}"
    if column_names.is_amount(name):
        return chosen
    ends = ",".join(str(k + 1) for k in chosen.ends)
    is_counter = len(values) > 2 and _counts(values)
    what = ""
    if is_counter and (values[0] == 0 or len(values) > _LONGEST_CHANCE_RUN):
        what = "counts the rows"
    elif _are_times(values, may_have_fractions=column_names.is_time(name)):
        what = "holds dates or times"
    elif file.is_for_old_model:
        return chosen
    elif held := column_names.why_no_weight(name):
        what = f"holds {held}"
    elif not values.all():
        assert listing.lines is not None
        raise table.error(
            listing.lines[(values == 0).argmax()],
            j,
            f"as a weight, this 0 would delete its edge. Say which: --columns {ends},{j + 1} if "
            f"the column holds weights, or --columns {ends} if not.",
        )
    if not what:
        if is_counter and len(values) > 3:
            listing.notes.append(f"{column} may only count the rows. If so, use --columns {ends}.")
        return chosen
    listing.notes.append(
        f"{column} {what}, so it is no weight. To make it one, use --columns {ends},{j + 1}."
    )
    return chosen._replace(weight=None)


def _counts(values: Array) -> bool:
    start = values[0]
    if start not in (0, 1) or values[-1] != start + len(values) - 1:
        return False
    return bool((np.diff(values) == 1).all())


def _are_times(values: Array, *, may_have_fractions: bool) -> bool:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)  # these pass over gaps
    if not any(first <= low and high <= last for first, last in _DATES):
        return False
    return may_have_fractions or not (values % 1 > 0).any()
