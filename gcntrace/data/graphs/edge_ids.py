"""Whether the names at an edge list's ends are all nodes, and nodes of one kind.

A header or a blank must not become a node, and an edge must not be lost as one. So each is settled
by the evidence in all the files together, and where two readings are left, the user is asked.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from gcntrace.data.graphs import GraphFile, ParsedGraph
from gcntrace.data.graphs.edge_columns import EdgeColumns, check_weight
from gcntrace.data.tables import Table
from gcntrace.data.tables.dialect import MARKS
from gcntrace.data.tables.numbers import is_number
from gcntrace.errors import GcntraceError, counted, listed, quoted
from gcntrace.graph import column_names
from gcntrace.graph.names import INTEGER, clean, find_lookalikes, whole_id
from gcntrace.system import command_line

# As programs write "no value". People's own words for it, such as unknown, may well be a node.
_BLANKS = frozenset({"NA", "<NA>", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None", "\\N", "-"})
_LETTERS_FOR_ENDS = ("uv", "ij", "st")
_COMPARED = 200  # ids, whose shapes stand for those of all
_MOST_COMPARED = 100_000  # ids, past which no slips are looked for


def _shape(name: str) -> str:
    """Return what a name looks like, by which a header or a blank stands out among the ids.

    >>> [_shape(name) for name in ("ann", "Bo", "NA", "p007", "user_id")]
    ['a', 'Aa', 'A', 'a9', 'a_a']
    """
    kinds = (
        "9" if x.isdigit() else "A" if x.isupper() else "a" if x.isalpha() else x for x in name
    )
    return "".join(kind for kind, _ in groupby(kinds))


def guess_header(table: Table) -> Table:
    """Return the table with its first row as the header, if its first rows suggest that."""
    if table.header or table.width < 2 or len(table.head) < 2:
        return table
    first, *rest = ([*row.cells, ""][:2] for row in table.head)
    below = [cell for row in rest for cell in row]
    if set(first).isdisjoint(below) and _are_headings(first, below):
        return _with_header(table)
    return table


def _with_header(table: Table) -> Table:
    return table.with_header(
        f"{table.name}: {','.join(table.head[0].cells[:2])} is taken as the header."
    )


def _are_headings(pair: list[str], below: list[str]) -> bool:
    """Say whether two names are such as head columns, and unlike the nodes below them."""
    if pair == ["0", "1"]:
        return len(below) > 2 and not any(map(is_number, below))
    letters = "".join(pair).casefold()
    if len(letters) == 2 and all(pair):
        near = {chr(ord(letters[0]) - 1), chr(ord(letters[1]) + 1)}
        are_letters = any(len(cell) == 1 for cell in below)
        if letters in _LETTERS_FOR_ENDS:
            return near.isdisjoint(cell.casefold() for cell in below)
        return letters in ("ab", "xy") and not are_letters
    stem = pair[0][:-1]
    is_word = stem in ("V", "X") or (len(stem) > 2 and not stem[-1].isdecimal())
    endings = "".join(name.removeprefix(stem) for name in pair).casefold()
    if is_word and endings in ("01", "12", "ab"):
        return len(below) > 2 and not any(cell.startswith(stem) for cell in below)
    is_heading = column_names.is_for_an_end
    return all(map(is_heading, pair)) and 4 * sum(map(is_heading, below)) < len(below)


def settle_header(file: GraphFile, table: Table, parsed: ParsedGraph, chosen: EdgeColumns) -> Table:
    """Return the table with its first row in the role that all the ids, now read, give it."""
    cells, ends = table.first.cells, chosen.ends
    if table.source.has_header or file.names_header(cells) or max(ends) >= len(cells):
        return table
    pair = [clean(cells[j]) for j in ends]
    if table.header:
        recurs = not set(pair).isdisjoint(parsed.names) and not any(map(is_number, pair))
        is_row = (recurs and _could_be_row(table)) or all(map(file.knows_node, pair))
        return table.without_header() if is_row and table.header == cells[: table.width] else table
    if parsed.is_sorted or any(map(is_number, pair)) or len(parsed.names) < 5:
        return table
    degrees = np.bincount(np.concatenate(parsed.edges[:2]))
    is_alone = (degrees[parsed.edges.sources] == 1) & (degrees[parsed.edges.targets] == 1)
    if not is_alone[0] or any(map(file.knows_node, pair)):
        return table

    others = [name for name in parsed.names[:_COMPARED] if name not in pair]
    shapes = set(map(_shape, others))
    are_words = all(x[:1].islower() or "_" in x for x in pair)
    is_known = any(map(column_names.is_for_an_end, pair))
    looks_like_headings = (are_words or is_known) and shapes.isdisjoint(map(_shape, pair))
    has_no_row = file.reading.missing in (None, "error") and file.table_lists(others[:2])
    if has_no_row or (looks_like_headings and len(shapes) <= 2 and not file.reading.columns):
        return _with_header(table)
    if len({(len(name), _shape(name)) for name in [*pair, *others]}) == 1 and pair[0].isupper():
        return table  # codes, such as those of airports
    could_be_words = all(len(name) > 1 and not re.search(r"\d\d|^\w\d$", name) for name in pair)
    is_serial = re.sub(r"\d+", "", pair[0]) in {re.sub(r"\d+", "", name) for name in others}
    if (
        file.reading.columns
        or not could_be_words
        or is_serial
        or 3 * is_alone[1:].sum() >= len(is_alone)
    ):
        return table
    weight = check_weight(file, table, chosen, parsed).weight
    weights = [] if weight is None else [weight]  # --columns would leave out any that it omits
    as_header = ",".join([*pair, *(str(j + 1) for j in weights)])
    raise GcntraceError(
        f"{table.source.place(table.first.line)} could be the header or an edge, since "
        f"{quoted(pair[0])} and {quoted(pair[1])} are in no other edge. Say which: "
        f"{command_line(['--columns', as_header])} if it is the header, or "
        f"{table.columns_flag([*ends, *weights])} if it is an edge."
    )


def _could_be_row(table: Table) -> bool:
    """Say whether the header has a number wherever the row below it has."""
    pairs = zip(table.first.cells, table.head[0].cells, strict=False)
    return all(is_number(top) or not is_number(cell) for top, cell in pairs)


def drop_blanks(file: GraphFile, table: Table, parsed: ParsedGraph) -> ParsedGraph:
    """Return the graph without the rows in which an end is a blank, such as R's NA.

    The other end of such a row stays, as a node.
    """
    if file.reading.blank is not None:
        marks = set(file.reading.blank).intersection(parsed.names) - {""}
    else:
        marks = {x for x in _BLANKS.intersection(parsed.names) if _is_blank(file, table, parsed, x)}
    if not marks:
        return parsed
    is_node = np.array([name not in marks for name in parsed.names])
    kept = is_node[parsed.edges.sources] & is_node[parsed.edges.targets]
    rows = counted(int((~kept).sum()), "row")
    return replace(
        parsed,
        names=[name for name in parsed.names if name not in marks],
        edges=parsed.edges.only(kept).renumbered(np.cumsum(is_node, dtype=np.int32) - 1),
        lines=parsed.lines[kept],
        notes=[
            *parsed.notes,
            f"{table.name}: {listed(sorted(marks))} marks a blank, so {rows} gave no edge.",
        ],
    )


def _is_blank(file: GraphFile, table: Table, parsed: ParsedGraph, mark: str) -> bool:
    others = [name for name in parsed.names[:_COMPARED] if name != mark]
    if file.knows_node(mark):
        return False
    if mark in ("<NA>", "#N/A", "\\N") or all(whole_id(name) is not None for name in others):
        return True
    if any(row.is_quoted for row in table.head) and table.first.is_quoted:  # R leaves only NA bare
        return not any(f'"{mark}"' in text for _, text in table.source.chunks())
    if file.table_lists(others[:2]):
        return True
    node = parsed.names.index(mark)
    uses = [ends == node for ends in parsed.edges[:2]]
    codes = sum(x.isupper() and len(x) > 1 for x in others)
    is_like_a_code = mark == "NA" and 2 * codes > len(others)
    if is_like_a_code or (mark in ("nan", "null", "None") and all(map(np.any, uses))):
        return False
    raise GcntraceError(
        f"{table.source.place(parsed.lines[(uses[0] | uses[1]).argmax()])}: {mark} could be a "
        f"node, or mark a blank cell. Say which: {command_line(['--blank', ''])} if it is a node, "
        f"or {command_line(['--blank', mark])} if not."
    )


def separate_modes(
    file: GraphFile, table: Table, parsed: ParsedGraph, ends: Sequence[int]
) -> ParsedGraph:
    """Return the graph with its two columns' nodes apart, if they are two kinds of node."""
    titles = [table.title(j) for j in ends]
    is_two_mode = file.reading.two_mode
    if is_two_mode is None:
        is_headed = bool(table.header) and not column_names.names_both_ends(titles)
        are_numbers = parsed.is_sorted or all(map(INTEGER.fullmatch, parsed.names))
        is_two_mode = column_names.are_two_kinds(*titles) if is_headed and are_numbers else False
        if is_two_mode is None and file.node_table:  # one table has the nodes of both columns
            is_two_mode = False
    if is_two_mode is False or (file.reading.two_mode is None and file.is_for_old_model):
        return parsed
    left, sources = np.unique(parsed.edges.sources, return_inverse=True)
    right, targets = np.unique(parsed.edges.targets, return_inverse=True)
    shared = np.intersect1d(left, right, assume_unique=True)
    if not len(shared):
        return parsed
    if file.reading.two_mode is None and (is_two_mode is None or file.node_table):
        raise GcntraceError(
            f"{table.name}: {titles[0]} and {titles[1]} both have the id "
            f"{parsed.names[shared[0]]}. Say whether it is one node or two: --one-mode or "
            "--two-mode."
        )
    first, second = map(column_names.kind_prefix, titles)
    if not (table.header and first and second) or first == second:
        first, second = "u", "v"
    names = [first + parsed.names[k] for k in left] + [second + parsed.names[k] for k in right]
    note = (
        f"{table.name} is two-mode, with two kinds of node: {names[0]}, … in the first column "
        f"and {names[len(left)]}, … in the second. --one-mode reads equal ids as one node."
    )
    edges = parsed.edges._replace(sources=sources, targets=targets + len(left))
    return replace(parsed, names=names, edges=edges, is_sorted=False, notes=[*parsed.notes, note])


def check_ids(table: Table, parsed: ParsedGraph, ends: list[int]) -> None:
    """Refuse blank ids and a repeated header, and add notes on ids that look like slips."""
    if parsed.is_sorted or all(map(INTEGER.fullmatch, parsed.names)):
        return
    _refuse_blank_ids(table, parsed, ends)
    _refuse_repeated_header(table, parsed, ends)
    if len(parsed.names) <= _MOST_COMPARED:
        parsed.notes += _find_slips(parsed.names)


def _refuse_blank_ids(table: Table, parsed: ParsedGraph, ends: list[int]) -> None:
    names = parsed.names
    if "" in names or "\n" in "".join(names):
        bad = [row for row, name in enumerate(names) if not name or "\n" in name]
        found = np.isin(np.stack(parsed.edges[:2], axis=1), bad)
        edge, end = divmod(int(found.argmax()), 2)
        problem = "a node's id is blank or spans lines. Name both ends, or drop the row."
        raise table.error(parsed.lines[edge], ends[end], problem)


def _refuse_repeated_header(table: Table, parsed: ParsedGraph, ends: list[int]) -> None:
    names, edges = parsed.names, parsed.edges
    source, target = (table.title(j) for j in ends)
    if table.header and source in names and target in names:
        again = (edges.sources == names.index(source)) & (edges.targets == names.index(target))
        if again.any():
            place = table.source.place(parsed.lines[again.argmax()])
            raise GcntraceError(f"{place} repeats the header. Delete it.")


def _find_slips(names: list[str]) -> Iterator[str]:
    """Yield notes on ids that may be no nodes, or one node spelled in two ways."""
    if alike := find_lookalikes(names):
        yield f"Ids are text, so {alike[0]} are separate nodes."
    marked = [name for name in names if name.startswith(MARKS)]
    if 0 < len(marked) < len(names) / 2:
        yield f"These are nodes, not comments: {listed(marked)}."
    odd = [name for name in names if not (name.isascii() and name.isdecimal())]
    if 0 < len(odd) <= len(names) / 10:
        yield f"Ids are whole numbers, except for: {listed(odd)}."
