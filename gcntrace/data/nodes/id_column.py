"""Which column of a table names the nodes, if any does."""

from __future__ import annotations

import re
from collections.abc import Container, Sequence

from gcntrace.data.nodes import NodeFile
from gcntrace.data.tables import Table, dialect
from gcntrace.data.tables.numbers import is_number
from gcntrace.errors import GcntraceError, counted
from gcntrace.graph import column_names
from gcntrace.graph.names import INTEGER, clean, clean_all, read_back, whole_ids
from gcntrace.system import command_line

Cells = dict[int, list[str]]

_LIKE_AN_ID = re.compile(r"(_id|_ID| ID|[a-z]Id|[a-z]ID)$")
_LOOSELY_AN_ID = re.compile(r"(id|idx|index|key)$", re.IGNORECASE)
_SERIAL = re.compile(r"[0-9]+$|(?<=[_. ])[a-z]$")  # the end of f0 or of feat_a
_FIRST_COLUMNS = 20  # among which ids are looked for by their kind


def as_nodes(cells: list[str], nodes: Sequence[str]) -> list[str]:
    """Return ids as the edges spell them.

    >>> as_nodes(["1.0", "2.0"], ["1"]), as_nodes(["1"], ["1.0", "2.0"])
    (['1', '2'], ['1.0'])
    """
    cells = read_back(cells, nodes)
    wholes = whole_ids(cells)
    if wholes is cells and not any("." in node for node in nodes[:1]):
        return cells
    spelling = dict(zip(whole_ids(list(nodes)), nodes, strict=True))
    return [
        spelling.get(cell) or spelling.get(whole, whole)
        for cell, whole in zip(cells, wholes, strict=True)
    ]


def find_of_one_kind(table: Table, nodes: Sequence[str]) -> tuple[int, str] | None:
    """Return the column that names one kind of a two-mode graph's nodes, and their prefix."""
    for j, title in enumerate(table.header[:_FIRST_COLUMNS]):
        prefix, ids = column_names.kind_prefix(title), table.head_column(j)[:5]
        is_a_kind = prefix and (nodes[0].startswith(prefix) or nodes[-1].startswith(prefix))
        if is_a_kind and any(prefix + name in nodes for name in ids):
            return j, prefix
    return None


def find_named(table: Table, nodes: Sequence[str]) -> list[int]:
    """Return the columns with a usual name for ids, else one like user_id that holds nodes."""
    if usual := table.find(column_names.NODE):
        return usual
    for j, name in enumerate(table.header):
        if _LIKE_AN_ID.search(name) and _holds_nodes(as_nodes(table.head_column(j), nodes), nodes):
            return [j]
    return []


def _holds_nodes(cells: list[str], nodes: Sequence[str]) -> bool:
    distinct = set(cells)
    if len(distinct) < len(cells):
        return False
    return 2 * len(distinct.intersection(nodes)) > min(len(cells), len(nodes))


def choose(file: NodeFile, named: list[int], cells: Cells, taken: Container[int]) -> int | None:
    """Return the column of ids. `cells` has the first and the `named`; `taken` ones are in use."""
    key = _find_likeliest(named, cells, file.nodes)
    if key == 0 and not named and _is_a_feature(file, cells[0]):
        return None
    ids = [] if key is None else as_nodes(cells[key], file.nodes)
    if ids and ids[0] != file.nodes[0] and set(clean_all(ids)).isdisjoint(file.nodes):
        taken = ()  # then even a column called Label may hold the names
    others = [j for j in range(file.table.width) if j != key and j not in taken]
    if key is None and len(cells[0]) == len(file.nodes):  # natural order would do as well
        others = [j for j in others if _is_headed_as_id(file.table, j)]
    match = find_only_match(file.table, ids, others, file.nodes)
    return key if match is None else match


def _find_likeliest(named: list[int], cells: Cells, nodes: Sequence[str]) -> int | None:
    if named == [0]:
        return 0
    if len(named) == 1 and not set(as_nodes(cells[named[0]], nodes)).isdisjoint(nodes):
        return named[0]
    ids = {j: set(clean_all(as_nodes(cells[j], nodes))) for j in [*named, 0]}
    absent = {j: len(nodes) - len(ids[j].intersection(nodes)) for j in ids}
    best = min(absent, key=absent.__getitem__)
    rows = len(cells[0])
    if best in named or (not absent[0] and len(ids[0]) == rows):
        return best
    # Ids with a fault are taken too, so that it is reported for what it is.
    are_mostly_ids = 2 * absent[0] < len(nodes) and len(ids[0]) > rows / 2
    could_be_a_feature = rows == len(nodes) and any(map(is_number, ids[0]))
    return 0 if are_mostly_ids and not could_be_a_feature else None


def _is_a_feature(file: NodeFile, cells: list[str]) -> bool:
    """Say whether a first column that matches the nodes does so only because it counts."""
    table = file.table
    counting = as_nodes(cells, file.nodes)
    if not dialect.is_counting(counting[:100]) or not dialect.is_counting(counting):
        return False
    if table.starts_with_index or _is_headed_as_id(table, 0):
        return False
    is_alone = table.width == 1 and counting[0] == "0"
    is_spelled_apart = counting != cells and not file.parsed.has_float_ids
    are_floats = is_spelled_apart and not table.header and len(cells) == len(file.nodes)
    column = f"{file.name}: {table.title(0)} counts the rows"
    if is_alone or are_floats or _is_named_like_the_next(table.header):
        file.notes.append(f"{column}, but is read as a feature. If it holds the ids, add --id 1.")
        return True
    words = ["--id", "none"]
    if file.source is file.parsed.attributes:  # --id chooses only in a table of --features
        words = ["--features", file.graph_source.name, *words]
    file.notes.append(
        f"{column}, and is read as the ids. If it is a feature, add {command_line(words)}."
    )
    return False


def _is_named_like_the_next(header: list[str]) -> bool:
    """Say whether the first two names are of one series.

    >>> [_is_named_like_the_next(x.split()) for x in ("f0 f1", "w_a w_b", "x y", "user f1")]
    [True, True, True, False]
    """
    if len(header) < 2:
        return False
    first, second = (name.casefold() for name in header[:2])
    if _SERIAL.search(first):
        return _SERIAL.sub("", first) == _SERIAL.sub("", second)
    return (first, second) == ("x", "y")


def _is_headed_as_id(table: Table, j: int) -> bool:
    return bool(_LOOSELY_AN_ID.search(table.title(j)))


def find_only_match(
    table: Table, ids: list[str], others: list[int], nodes: Sequence[str]
) -> int | None:
    """Return the one column among `others` that names every node, where `ids` do not."""
    if ids == nodes:
        return None
    candidates = _find_candidates(table, others, nodes)
    if not candidates:
        return None
    found = len(set(map(clean, ids)).intersection(nodes))
    if found == len(nodes):
        return None
    if 2 * found > len(nodes):  # they may only lack a row, so a count or a rank must not do
        candidates = [j for j in candidates if _is_headed_as_id(table, j)]
    cells = table.read_texts(candidates)
    named = {j: set(clean_all(as_nodes(cells[j], nodes))).intersection(nodes) for j in candidates}
    least = len(nodes) if found or not ids else min(len(nodes), len(ids)) // 2 + 1
    matches = [j for j in candidates if len(named[j]) >= least]
    if len(matches) != 1:
        return None
    table.notes.append(
        f"{table.name}: only {table.title(matches[0])} names the edges' nodes, so it holds the ids."
    )
    return matches[0]


def _find_candidates(table: Table, others: list[int], nodes: Sequence[str]) -> list[int]:
    """Return the columns that start as ids would, which saves reading the rest as text."""
    heads = {j: table.head_column(j) for j in others}
    distinct = {j: set(cells) for j, cells in heads.items() if len(set(cells)) == len(cells)}
    if not distinct:
        return []
    known = set().union(*distinct.values()).intersection(nodes)
    least = min(len(table.head), len(nodes)) / 2
    return [
        j
        for j, cells in distinct.items()
        if len(cells & known) > least or _is_headed_as_id(table, j)
    ]


def number_rows(file: NodeFile, height: int, mismatch: GcntraceError) -> list[str] | None:
    """Return the rows' ids, or None for the nodes in natural order, or raise `mismatch`."""
    if height == len(file.nodes):
        if not (file.source.is_typed and file.nodes == list(map(str, range(height)))):
            file.notes.append(
                f"{file.name} has no id column, so its rows are taken as the nodes in natural "
                "order."
            )
        return None
    firsts = _possible_first_ids(file, height)
    if not firsts:
        raise mismatch
    if len(firsts) > 1:
        raise GcntraceError(
            f"{file.name} has {counted(height, 'row')} for {counted(len(file.nodes), 'node')}, and "
            "its first row could be node 0 or node 1. Add a column of ids."
        )
    (first,) = firsts
    file.notes.append(
        f"{file.name} has no id column, so its rows are taken as the nodes {first}, {first + 1}, …"
    )
    return list(map(str, range(first, first + height)))


def _possible_first_ids(file: NodeFile, height: int) -> list[int]:
    """Return the ids that the first row may have, if the edges' ids number this many rows."""
    are_numbers = all(INTEGER.fullmatch(x) and len(x) < 10 for x in file.nodes)
    if file.parsed.edges.from_matrix or not (file.nodes and are_numbers):
        return []
    numbers = list(map(int, file.nodes))
    lowest, highest = min(numbers), max(numbers)
    firsts = [0, 1]
    if file.graph_source.path.name.removesuffix(".gz").endswith("_A.txt"):
        firsts = [0] if 0 in numbers else [1]  # the TU datasets count from 1
    return [first for first in firsts if first <= lowest and highest < first + height]
