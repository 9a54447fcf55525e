"""Which columns of an edge list hold the ends, and which the weight."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data.graphs import GraphFile, ParsedGraph
from gcntrace.data.reading import Reading
from gcntrace.data.tables import Table, dialect
from gcntrace.data.tables.numbers import is_number, is_word
from gcntrace.errors import GcntraceError, listed, nearest, quoted
from gcntrace.graph import column_names
from gcntrace.graph.names import INTEGER, is_blank, whole_id

USAGE = "--columns SOURCE,TARGET[,WEIGHT]"
_ARROW = re.compile("<?(-+|=|–|—)>?|[→↔]")
_YEAR_1990, _YEAR_2100 = 631_152_000, 4_102_444_800  # as Unix time
_DATES = [(_YEAR_1990 * ticks, _YEAR_2100 * ticks) for ticks in (1, 1e3, 1e6, 1e9)]
_DATES += [(1900, 2100), (19000101, 21001231)]  # years, and dates written as 20240131
_LONGEST_CHANCE_RUN = 5  # weights typed by hand may well go 1, 2, 3, 4, 5
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html)", re.IGNORECASE)
_DATE = re.compile(r"(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4})([ T]\d.*)?")
_ENOUGH_ROWS = 8  # for a pattern in them to be more than chance
_SAME_NODES = 0.25  # the share of two columns' ids that both have; ratings share fewer by chance


class EdgeColumns(NamedTuple):
    ends: list[int]
    weight: int | None
    indexes: int  # how many of the first columns are row indexes
    ends_are_guessed: bool = False
    weight_is_guessed: bool = False
    weight_is_spare: bool = False  # it is one of several columns, and any doubt leaves it out


def choose(table: Table, reading: Reading) -> EdgeColumns:
    """Return the columns that --columns names, or else the likeliest."""
    columns = reading.columns
    if not columns:
        return _guess_columns(table, seeks_values=reading.seeks_values)
    if len(columns) not in (2, 3):
        raise GcntraceError(f"--columns takes two or three columns: {USAGE}.")
    chosen = [_find_column(table, name) for name in columns]
    if len(set(chosen)) < len(chosen):
        raise GcntraceError(f"--columns names one column twice: {USAGE}.")
    return EdgeColumns(chosen[:2], chosen[2] if len(chosen) == 3 else None, _count_indexes(table))


def _find_column(table: Table, name: str) -> int:
    header = [title.casefold() for title in table.header]
    if (folded := name.lstrip("#% ").casefold()) in header:
        return header.index(folded)
    if name.isdecimal() and 1 <= int(name) <= table.width:
        return int(name) - 1
    names = nearest(name, table.header) + " " if table.header else ""
    raise GcntraceError(
        f"{table.name} has no column {quoted(name)}. {names}Columns can also be "
        f"numbered, from 1 to {table.width}."
    )


def _count_indexes(table: Table) -> int:
    """Return how many of the first columns are row indexes, as pandas and R write them."""
    header = table.header[: table.width - 2]
    return len(list(takewhile(column_names.INDEX.fullmatch, header)))


def _guess_columns(table: Table, *, seeks_values: bool) -> EdgeColumns:
    if table.width < 2:
        raise table.source.error(
            f"{quoted(table.head[0].cells[0])} is one "
            "cell, but an edge needs two. Separate its ends by a comma, semicolon, tab or space.",
            table.head[0].line,
        )
    indexes = _count_indexes(table)
    roles = column_names.SOURCE, column_names.TARGET, column_names.WEIGHT
    source, target, weight = map(table.find_first, roles)
    rest = [j for j in range(indexes, table.width) if j != weight]
    if len(rest) > 2 and all(map(_ARROW.fullmatch, table.head_column(rest[1]))):
        del rest[1]
    if source is not None and target is not None:
        chosen = EdgeColumns([source, target], weight, indexes)
    else:
        if len(rest) > 2 and _is_no_end(table, *rest[:3]):
            del rest[0]
        ends = _guess_ends(table, rest, source, target)
        chosen = EdgeColumns(ends, weight, indexes, ends_are_guessed=True)
    others = [j for j in rest if j not in chosen.ends]
    if weight is None and len(others) == 1 and _may_be_weight(table, others[0]):
        return chosen._replace(weight=others[0], weight_is_guessed=True)
    if weight is None and seeks_values and not chosen.ends_are_guessed:
        spare = [j for j in others if not column_names.why_no_weight(table.heading(j))]
        spare = [j for j in spare if _may_be_weight(table, j)]
        if len(spare) == 1:
            return chosen._replace(weight=spare[0], weight_is_guessed=True, weight_is_spare=True)
    return chosen


def name_columns(table: Table, columns: Sequence[int]) -> tuple[str, ...]:
    """Return the words by which --columns finds these: their names, where those are plain."""
    names = [table.heading(j) for j in columns]
    is_plain = all(x.isidentifier() for x in names)
    if is_plain and [_find_column(table, x) for x in names] == list(columns):
        return tuple(names)
    return table.column_words(columns)


def _is_no_end(table: Table, first: int, second: int, third: int) -> bool:
    """Say whether the first column numbers rows or graphs, and the next two are the ends."""
    if first in table.find(column_names.ROW_NUMBER + column_names.GRAPH):
        return True
    if column_names.is_time(table.heading(first)):
        return True
    if len(table.head) < 2 or not dialect.is_counting(table.head_column(first)):
        return False
    sources, targets = set(table.head_column(second)), set(table.head_column(third))
    return any(map(is_word, sources & targets))


def _guess_ends(table: Table, rest: list[int], source: int | None, target: int | None) -> list[int]:
    """Return the first two columns, in the order that a usual name for either implies."""
    ends = rest[:2]
    if len(ends) < 2 or not {source, target} <= {*ends, None}:
        raise GcntraceError(
            f"{table.name}: cannot tell which of {listed(table.header, 12)} are an edge's "
            f"ends. Name them with {USAGE}."
        )
    return ends[::-1] if source == ends[1] or target == ends[0] else ends


def _may_be_weight(table: Table, j: int) -> bool:
    if j in table.find(column_names.NO_WEIGHT):
        return False
    cells = [cell for cell in table.head_column(j) if not is_blank(cell)]
    return bool(cells) and 2 * sum(map(is_number, cells)) >= len(cells)


def check_weight(
    file: GraphFile, table: Table, chosen: EdgeColumns, parsed: ParsedGraph
) -> EdgeColumns:
    """Return the columns without a guessed weight whose name or values show it to be none.

    A weight of 0 deletes its edge, so only a column that is named as an amount may hold one.
    """
    j, values = chosen.weight, parsed.edges.weights
    if j is None or values is None or not (chosen.weight_is_guessed and len(values)):
        return chosen
    name, column = table.heading(j), f"{table.name}: {table.title(j)}"
    weighted, unweighted = table.columns_flag([*chosen.ends, j]), table.columns_flag(chosen.ends)
    has_gaps = chosen.weight_is_spare and (np.isnan(values).any() or not values.all())
    if column_names.is_amount(name) and not has_gaps:
        return chosen
    is_counter = len(values) > 2 and _is_counter(values)
    what = ""
    if has_gaps:
        what = "is 0 or not a number for some edges"
    elif is_counter and (values[0] == 0 or len(values) > _LONGEST_CHANCE_RUN):
        what = "counts the rows"
    elif _are_times(values, may_have_fractions=column_names.is_time(name)):
        what = "holds dates or times"
    elif file.is_for_old_model:
        return chosen
    elif contents := column_names.why_no_weight(name):
        what = f"holds {contents}"
    elif not values.all():
        raise table.error(
            parsed.lines[(values == 0).argmax()],
            j,
            f"as a weight, this 0 would delete its edge. Say which: {weighted} if the column "
            f"holds weights, or {unweighted} if not.",
        )
    if not what:
        if is_counter and len(values) > 3:
            parsed.notes.append(f"{column} may only count the rows. If so, use {unweighted}.")
        return chosen
    parsed.notes.append(
        f"{column} {what}, so it is not read as a weight. If it is one, use {weighted}."
    )
    return chosen._replace(weight=None)


def _is_counter(values: Array) -> bool:
    start = values[0]
    if start not in (0, 1) or values[-1] != start + len(values) - 1:
        return False
    return bool((np.diff(values) == 1).all())


def _are_times(values: Array, *, may_have_fractions: bool) -> bool:
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)  # these pass over gaps
    if not any(first <= low and high <= last for first, last in _DATES):
        return False
    return may_have_fractions or not (values % 1 > 0).any()


def refuse_second_header(table: Table, ends: list[int]) -> None:
    if column_names.names_both_ends([table.title(j) for j in ends]):
        return
    for row in table.head[:3]:
        if column_names.names_both_ends(row.cells):
            raise GcntraceError(
                f"{table.source.place(row.line)} looks like the header, but is not the first row. "
                "Delete the rows above it."
            )


def check_rows(file: GraphFile, ends: list[int]) -> None:
    """Refuse text that is no table of edges at all, before it is read."""
    table = file.table
    place = table.source.place(table.head[0].line)
    if _MARKUP.match(file.head[0]):
        raise GcntraceError(
            f"{table.name} is a web page or XML, not a table. Download the data itself, or give "
            "the file its ending, such as .graphml."
        )
    if all(map(_opens_bracket, table.head_column(ends[0]))):
        raise GcntraceError(f"{place}: the rows are in brackets. Remove those.")
    if table.is_ragged:
        lengths = [len(row.cells) for row in table.head]
        raise GcntraceError(
            f"{place}: the rows have from {min(lengths)} to {max(lengths)} cells. If each is a "
            "node and its neighbours, end the file's name in .adjlist. Otherwise give every row "
            "the same number of cells."
        )


def _opens_bracket(cell: str) -> bool:
    return cell.count("(") + cell.count("[") > cell.count(")") + cell.count("]")


def check_ends(table: Table, parsed: ParsedGraph, ends: list[int]) -> None:
    """Ask for --columns if the guessed ends, once read, look like something else."""
    doubt = (
        _suspect_matrix(table)
        or _suspect_sizes_line(table, parsed)
        or _suspect_counter(table, ends)
    )
    if not doubt:
        _refuse_leading_times(table, parsed, ends)
    if not doubt and not _share_nodes(parsed):
        doubt = (
            _suspect_measurements(table, ends)
            or _suspect_kinds(table, ends)
            or _suspect_node_table(table, parsed)
        )
    if doubt:
        raise GcntraceError(
            f"{table.name}: cannot tell which columns are an edge's ends, since {doubt}. "
            f"Name them with {USAGE}, by name or by number from 1."
        )


def _share_nodes(parsed: ParsedGraph) -> bool:
    """Say whether the two columns name the same nodes, more than by chance."""
    is_source, is_target = np.zeros((2, len(parsed.names)), bool)
    is_source[parsed.edges.sources] = True
    is_target[parsed.edges.targets] = True
    return bool(10 * (is_source & is_target).sum() > min(is_source.sum(), is_target.sum()))


def _suspect_matrix(table: Table) -> str:
    """Return a doubt if it is like a labelled matrix that gained or lost a row or column."""
    names = set(filter(is_word, table.header))
    for j in range(table.width):
        shared = names.intersection(table.head_column(j))
        if len(shared) > 2 and 2 * len(shared) > min(len(names), len(table.head)):
            return "its rows are named like its columns, as in a matrix (if so, make it square)"
    return ""


def _suspect_sizes_line(table: Table, parsed: ParsedGraph) -> str:
    """Return a doubt if the first row's two numbers count the nodes and edges below it."""
    edges, nodes = len(parsed.edges.sources) - 1, len(parsed.names)
    if table.header or edges < _ENOUGH_ROWS or table.head[0].cells[1] != str(edges):
        return ""
    is_named_once = parsed.names[parsed.edges.targets[0]] == str(edges) and not any(
        (ends[1:] == parsed.edges.targets[0]).any() for ends in parsed.edges[:2]
    )
    if is_named_once and table.head[0].cells[0] in (str(nodes - 1), str(nodes - 2)):
        return f"line {table.head[0].line} seems to count the nodes and edges (if so, delete it)"
    return ""


def _suspect_counter(table: Table, ends: list[int]) -> str:
    """Return a doubt if 0, 1, 2, … beside two columns of integers may only count the rows."""
    first, second = sorted(ends)
    if len(table.head) < _ENOUGH_ROWS or second + 1 == table.width:
        return ""
    numbers, sources, targets = map(table.head_column, (first, second, second + 1))
    if not dialect.is_counting(numbers) or not all(map(INTEGER.fullmatch, sources + targets)):
        return ""
    is_path = sources[:-1] == numbers[1:]
    if is_path or _is_named_weight(table, second + 1) or len(set(targets)) <= 3:
        return ""
    return f"{table.title(first)} may only count the rows"


def _is_named_weight(table: Table, j: int) -> bool:
    title = table.title(j)
    return column_names.has_role(column_names.WEIGHT, title) or column_names.is_amount(title)


def _refuse_leading_times(table: Table, parsed: ParsedGraph, ends: list[int]) -> None:
    """Ask where the second and third columns share their ids, and the first has others."""
    first, second = sorted(ends)
    third = second + 1
    if third == table.width or not all(map(is_number, table.head_column(first))):
        return
    if _is_named_weight(table, third) or any(map(_is_fraction, table.head_column(third))):
        return
    guessed = _overlap(*(set(np.unique(x).tolist()) for x in parsed.edges[:2]))
    if guessed >= _SAME_NODES / 2:
        return
    ids: list[set[str]] = [set(), set()]
    for block in table.blocks([second, third], []):
        for found, cells in zip(ids, block.texts, strict=True):
            found.update(cells)
    pairs = zip(table.head_column(second), table.head_column(third), strict=True)
    are_ratings = len(ids[1]) <= 10 and any(a == b for a, b in pairs)  # as loops they are unlikely
    shares_numbers = _overlap(*ids) >= _SAME_NODES and not are_ratings
    if shares_numbers or any(map(is_word, ids[0] & ids[1])):
        is_weight = all(map(is_number, table.head_column(third)))
        as_guessed = table.columns_flag([*ends, third] if is_weight else ends)
        raise GcntraceError(
            f"{table.name}: {table.title(second)} shares its ids with {table.title(third)}, so "
            f"{table.title(first)} may hold times. Say which: "
            f"{table.columns_flag([second, third])} if those two are an edge's ends, or "
            f"{as_guessed} if not."
        )


def _overlap(first: set[Any], second: set[Any]) -> float:
    return len(first & second) / max(len(first | second), 1)


def _suspect_measurements(table: Table, ends: list[int]) -> str:
    for j in ends:
        cells = table.head_column(j)
        if 2 * sum(map(_is_fraction, cells)) > len(cells):
            return f"{table.title(j)} holds measurements, such as {max(cells, key=_is_fraction)}"
        if all(map(_DATE.fullmatch, cells)):
            return f"{table.title(j)} holds dates"
    return ""


def _is_fraction(cell: str) -> bool:
    return is_number(cell) and ("." in cell or "," in cell) and whole_id(cell) is None


def _suspect_kinds(table: Table, ends: list[int]) -> str:
    """Return a doubt if an end holds kinds of edge, as the middle of `a knows b` does."""
    for kind, end in (ends[::-1], ends):
        kinds, nodes = table.head_column(kind), table.head_column(end)
        if not all(map(is_word, kinds)):
            continue
        # Numbers recur by chance, as ids and as ratings, so they need a second sign.
        has_one_kind = len(set(kinds)) == 1 and (kind > end or len(set(nodes)) < len(nodes))
        for j in range(max(ends) + 1, table.width):
            shared = set(nodes) & set(table.head_column(j))
            if any(map(is_word, shared)) or (has_one_kind and len(shared) > 1):
                return f"{table.title(end)} shares its ids with {table.title(j)}"
    return ""


def _suspect_node_table(table: Table, parsed: ParsedGraph) -> str:
    sources = parsed.edges.sources
    if table.width > 3 and len(sources) >= _ENOUGH_ROWS and np.bincount(sources).max() == 1:
        return "it has one row for each id, like a table of nodes, which goes after --features"
    return ""
