"""Edge lists: which columns hold the ends and the weight, and the edges in them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from gcntrace.errors import GcntraceError, listed, nearest, quoted
from gcntrace.graph.names import lookalikes
from gcntrace.readers.graphs.edge_ids import EdgeIds
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.tables import headings
from gcntrace.readers.tables.dialect import MARKS
from gcntrace.readers.tables.numbers import INTEGER, is_missing, is_number
from gcntrace.readers.tables.table import Table

_USAGE = "--columns SOURCE,TARGET[,WEIGHT]"
_ARROW = re.compile("<?(-+|=|–|—)>?|[→↔]")
_MOST_COMPARED = 100_000  # ids


def recognises(file: GraphFile) -> bool:
    """The last resort, so `read` says what is wrong with a table that is no edge list."""
    return True


def read(file: GraphFile) -> Listing:
    table, columns = file.table, file.columns
    _settle_header(table)
    index = _index_columns(table)
    chosen = _named(table, columns) if columns else _usual(table, index)
    ends, weight = chosen[:2], chosen[2:]
    _refuse_second_header(table, ends)
    _refuse_other_forms(table, ends)

    ids = EdgeIds(table.uses_polars)
    weights, lines = [], []
    for block in table.blocks(ends, weight, integer_ids=True):
        ids.add(*block.texts)
        weights.append(block.numbers)
        lines.append(block.lines)
    for j in weight:
        table.require_numbers(j, f"Give every edge a weight, or leave weights out with {_USAGE}.")

    names, edges = ids.finish(np.concatenate(weights)[:, 0] if weight else None)
    listing = Listing(names, edges, _describe(table, chosen), table.notes, np.concatenate(lines))
    listing.is_sorted, listing.uses_polars = ids.are_integers, table.uses_polars
    if not (ids.are_integers or all(map(INTEGER.fullmatch, names))):
        _check_names(table, listing, ends)
    unused = [table.title(j) for j in range(index, table.width) if j not in chosen]
    if unused:
        listing.notes.append(f"{table.name}: not used: {listed(unused, 12)}.")
    if table.header and any("directed" in map(str.casefold, row.cells) for row in table.head):
        listing.directed = True
    return listing


def _index_columns(table: Table) -> int:
    """How many of the first columns are row indexes, as pandas and R write them."""
    header = (table.header or [])[: table.width - 2]
    return len(list(takewhile(headings.INDEX.fullmatch, header)))


def _settle_header(table: Table) -> None:
    """Names such as gene1,gene2 or 0,1 head the columns, unless the nodes are named like that."""
    if table.header or table.width < 2 or len(table.head) < 3:
        return
    first, *rest = ([*row.cells, ""][:2] for row in table.head)
    stem, others = first[0][:-1], [cell for row in rest for cell in row]
    is_pair = "".join(x.removeprefix(stem) for x in first).casefold() in ("01", "12", "ab")
    is_word = stem in ("V", "X") or (len(stem) > 2 and not stem[-1].isdecimal())
    are_names = is_pair and is_word and not any(cell.startswith(stem) for cell in others)
    if are_names or (first == ["0", "1"] and not any(map(is_number, others))):
        table.promote_header()
        table.notes.append(f"{table.name}: {','.join(first)} is taken as the header.")


def _refuse_other_forms(table: Table, ends: list[int]) -> None:
    starts, place = table.head_column(ends[0]), table.source.place(table.head[0].line)
    if all(
        cell.count("(") + cell.count("[") > cell.count(")") + cell.count("]") for cell in starts
    ):
        raise GcntraceError(f"{place}: the rows are in brackets. Remove those.")
    if (
        not table.header
        and len(table.head) == 2
        and table.width > 4
        and all(map(str.isdecimal, table.head[0].cells))
    ):
        raise GcntraceError(f"{place}: this looks like an edge_index. Write one edge on each line.")


def _named(table: Table, columns: Sequence[str]) -> list[int]:
    if len(columns) not in (2, 3):
        raise GcntraceError(f"--columns takes two or three columns: {_USAGE}.")
    header = [name.casefold() for name in table.header or []]
    chosen = []
    for name in columns:
        if (folded := name.lstrip("#% ").casefold()) in header:
            chosen.append(header.index(folded))
        elif name.isdecimal() and 1 <= int(name) <= table.width:
            chosen.append(int(name) - 1)
        else:
            names = nearest(name, table.header) + " " if table.header else ""
            raise GcntraceError(
                f"{table.name} has no column {quoted(name)}. {names}Columns can also be "
                f"numbered, from 1 to {table.width}."
            )
    if len(set(chosen)) < len(chosen):
        raise GcntraceError(f"--columns names one column twice: {_USAGE}.")
    return chosen


def _usual(table: Table, index: int) -> list[int]:
    if table.width < 2:
        raise GcntraceError(
            f"{table.source.place(table.head[0].line)}: {quoted(table.head[0].cells[0])} is one "
            "cell, but an edge needs two. Separate its ends by a comma, semicolon, tab or space."
        )
    header = table.header or []
    sources, targets, weights = (
        headings.find(role, header)[:1]
        for role in (headings.SOURCE, headings.TARGET, headings.WEIGHT)
    )
    rest = [j for j in range(index, table.width) if j not in weights]
    if len(rest) > 2 and all(map(_ARROW.fullmatch, table.head_column(rest[1]))):
        del rest[1]
    ends = sources + targets if sources and targets else rest[:2]
    if len(ends) < 2 or not set(sources + targets) <= set(ends):
        raise GcntraceError(
            f"{table.name}: cannot tell which of {listed(header, 12)} are an edge's ends. "
            f"Name them with {_USAGE}."
        )
    if sources == ends[1:] or targets == ends[:1]:
        ends.reverse()
    third = [j for j in rest if j not in ends]
    if not weights and len(third) == 1:
        cells = [cell for cell in table.head_column(third[0]) if not is_missing(cell)]
        is_id = header and headings.plain(header[third[0]]) in ("id", "edgeid", "index")
        if cells and 2 * sum(map(is_number, cells)) >= len(cells) and not is_id:
            weights = third
    return ends + weights


def _refuse_second_header(table: Table, ends: list[int]) -> None:
    if headings.names_both_ends([table.title(j) for j in ends]):
        return
    for row in table.head[:3]:
        if headings.names_both_ends(row.cells):
            raise GcntraceError(
                f"{table.source.place(row.line)} looks like the header, but rows stand above it. "
                "Delete them."
            )


def _check_names(table: Table, listing: Listing, ends: list[int]) -> None:
    assert listing.lines is not None
    names, edges = listing.names, listing.edges
    if "" in names or "\n" in "".join(names):
        bad = [row for row, name in enumerate(names) if not name or "\n" in name]
        found = np.isin(np.stack(edges[:2], axis=1), bad)
        edge, end = divmod(int(found.argmax()), 2)
        problem = "a node's id is blank or spans lines. Name both ends, or drop the row."
        raise table.error(listing.lines[edge], ends[end], problem)
    source, target = (table.title(j) for j in ends)
    if table.header and source in names and target in names:
        again = (edges.sources == names.index(source)) & (edges.targets == names.index(target))
        if again.any():
            place = table.source.place(listing.lines[again.argmax()])
            raise GcntraceError(f"{place} repeats the header. Delete it.")
    if len(names) <= _MOST_COMPARED:
        listing.notes += [
            f"Ids are text, so {x} are separate nodes." for x in lookalikes(names)[:1]
        ]
        marked = [name for name in names if name.startswith(MARKS)]
        if 0 < len(marked) < len(names) / 2:
            listing.notes.append(f"These are nodes, not comments: {listed(marked)}.")
        first = [edges.sources[0], edges.targets[0]]
        if not table.header and len(names) > 4 and np.isin(edges[:2], first).sum() == 2:
            listing.notes.append(
                f"{table.source.place(listing.lines[0])} is read as an edge, though its nodes are "
                "in no other. If it is a header, rename it source,target."
            )
        odd = [name for name in names if not (name.isascii() and name.isdecimal())]
        if 0 < len(odd) <= len(names) / 10:
            listing.notes.append(f"Ids are whole numbers, except for: {listed(odd)}.")


def _describe(table: Table, chosen: list[int]) -> str:
    titles = [table.title(j) for j in chosen]
    weight = f", weighted by {titles[2]}" if len(titles) == 3 else ""
    return ", ".join(
        filter(None, [f"edges between {titles[0]} and {titles[1]}{weight}", table.describe()])
    )
