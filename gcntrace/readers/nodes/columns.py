"""Any other table: a column may name the nodes, and the rest are features or text."""

from __future__ import annotations

from typing import NamedTuple

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.graph.names import clean, unguarded
from gcntrace.readers.choices import Positions
from gcntrace.readers.nodes import id_column, list_columns, rows
from gcntrace.readers.nodes.collection import GRAPH_ID
from gcntrace.readers.nodes.gaps import MISSING_FIX
from gcntrace.readers.nodes.id_column import Cells
from gcntrace.readers.nodes.node_file import NodeFile, NodeTable
from gcntrace.readers.tables import headings
from gcntrace.readers.tables.numbers import Tally, is_missing, is_number
from gcntrace.readers.tables.table import Table

_TOTALS = ("total", "totals", "sum", "合计")


class Roles(NamedTuple):
    """What the header, the first rows and the options say of the columns."""

    chosen: Positions
    named: list[int]  # as ids are
    reserved: list[int]  # labels, splits, and those that an option keeps as text
    graph_ids: list[int]
    lists: list[int]  # a vector or indices in each cell
    wordy: list[int]
    free: list[int]  # the rest, wordy or not, which are features if they are numeric

    @property
    def texts(self) -> list[int]:
        return sorted({0, *self.named, *self.reserved, *self.graph_ids, *self.lists, *self.wordy})


def recognises(file: NodeFile) -> bool:
    return True


def read(file: NodeFile) -> NodeTable:
    table, titles = file.table, _titles(file.table)
    roles = _roles(file, titles)
    # Most tables have ids first, and leaving them out here saves a copy of the whole matrix.
    parsed = [j for j in roles.free if j != 0]
    lines, cells, X = table.read(roles.texts, parsed)
    key = _key(file, roles, cells, titles)
    if key != 0 and 0 in roles.free and not _starts_with_index(table):
        first = table.parse(0, cells[0], lines)[:, None]
        X, parsed = storage.stack([first.T, X.T]).T, [0, *parsed]

    used, left_out = _numeric(file, [j for j in parsed if j != key], len(lines))
    if used != parsed:
        X = storage.take(X, columns=[parsed.index(j) for j in used])
    if unread := [j for j in (*left_out, key) if j is not None and j not in cells]:
        cells |= table.read(unread, [])[1]  # their first rows looked numeric
    if not (table.header or used or roles.lists):
        file.first_ids = ()  # among text alone, a row too many is more likely a header
    ids = _ids(file, key, cells, lines)
    cells = {j: cells[j] for j in sorted(cells) if j != key and j not in used}

    names = _feature_names(table, used, roles, key)
    for j, name in zip(used, names, strict=True):
        titles[j] = name
    for j in roles.lists:
        block, own = list_columns.read(file, j, cells.pop(j), lines)
        X, names = storage.compact(storage.side_by_side([X, block])), names + own
    _require_distinct(table, names)

    last = table.width - 1
    if not table.header and last in cells and last not in roles.chosen.as_text:
        titles[last] = "label"
        left_out.pop(last, None)
        file.notes.append(f"{table.name}: the last column is text, so it is the label.")
    file.notes[:0] = table.notes
    return NodeTable(
        ids,
        X,
        names,
        columns={titles[j]: column for j, column in cells.items()},
        lines=lines,
        unused={titles[j]: why for j, why in (left_out | _set_aside(roles, key)).items()},
        header=titles,
        categorical=[titles[j] for j in roles.chosen.categorical],
    )


def _titles(table: Table) -> list[str]:
    """A name for each column. One that repeats an earlier name gains its number."""
    titles: dict[str, None] = {}
    for j in range(table.width):
        title = clean(unguarded(table.title(j)))
        titles[f"{title} (column {j + 1})" if title in titles else title] = None
    return list(titles)


def _roles(file: NodeFile, titles: list[str]) -> Roles:
    table, header = file.table, file.table.header or []
    chosen = file.choices.among(titles, table.name)
    named = [j for j in id_column.named(table, file.nodes) if j not in chosen.categorical]
    if chosen.id is not None and chosen.id not in named:
        named.append(chosen.id)
    reserved = _labels_and_splits(header, file.label) + chosen.as_text
    graph_ids = headings.find(GRAPH_ID, header)
    graph_ids = [j for j in graph_ids if titles[j] not in file.choices.model_features]
    free = sorted(set(range(table.width)).difference(named, reserved, graph_ids))
    lists = list_columns.find(table, free)
    return Roles(
        chosen=chosen,
        named=named,
        reserved=reserved,
        graph_ids=graph_ids,
        lists=lists,
        wordy=[j for j in range(table.width) if _has_words(table.head_column(j))],
        free=[j for j in free if j not in lists],
    )


def _labels_and_splits(header: list[str], label: str | None) -> list[int]:
    found = headings.find(headings.LABEL + headings.SPLIT, header)
    if label is not None:
        found += [j for j, name in enumerate(header) if name.casefold() == label.casefold()]
    return found


def _has_words(cells: list[str]) -> bool:
    filled = [cell for cell in set(cells) if not is_missing(cell)]
    return not filled or not all(map(is_number, filled))


def _starts_with_index(table: Table) -> bool:
    return bool(table.header and headings.INDEX.fullmatch(table.header[0]))


def _key(file: NodeFile, roles: Roles, cells: Cells, titles: list[str]) -> int | None:
    """The column of ids."""
    key = roles.chosen.id
    if key is None and not roles.chosen.has_no_ids:
        key = id_column.choose(file, roles.named, cells, {*roles.reserved, *roles.lists})
    if key in roles.lists:
        return None
    if key is not None and key in roles.chosen.categorical:
        raise GcntraceError(
            f"--categorical: {quoted(titles[key])} holds the ids of {file.name}. Choose another "
            "column, or name the ids with --id."
        )
    return key


def _ids(file: NodeFile, key: int | None, cells: Cells, lines: Array) -> list[str] | None:
    if key is None:
        mismatch = GcntraceError(
            f"{file.name} has {counted(len(lines), 'row')} for {counted(len(file.nodes), 'node')}, "
            "and no column of ids. Name that column with --id, or give one row for each node."
        )
        return rows.ids(file, len(lines), mismatch)
    if cells[key] == file.nodes:
        return file.nodes
    ids = file.table.ids(id_column.as_nodes(cells[key], file.nodes), lines, key)
    if ids[-1].casefold() in _TOTALS and ids[-1] not in file.nodes:
        raise file.table.error(lines[-1], key, "this row looks like totals, not a node. Delete it.")
    return ids


def _numeric(file: NodeFile, columns: list[int], height: int) -> tuple[list[int], dict[int, str]]:
    """The columns that are features, and why each other one is not."""
    used, left_out = [], {}
    for j in columns:
        tally = file.table.tallies.get(j) or Tally()
        if 2 * tally.words > height - tally.missing:
            left_out[j] = "text"
        elif 2 * tally.missing > height:
            left_out[j] = "mostly blank"
        else:
            _require_numbers(file.table, j, file.missing)
            used.append(j)
    return used, left_out


def _require_numbers(table: Table, j: int, missing: str) -> None:
    try:
        table.require_numbers(j, MISSING_FIX if missing == "error" else "")
    except GcntraceError as error:
        if not table.tallies[j].words:
            raise
        raise GcntraceError(f"{error} Or name the column with --categorical or --ignore.") from None


def _set_aside(roles: Roles, key: int | None) -> dict[int, str]:
    """Why columns that may be numeric are no features."""
    reasons = {j: "an id" for j in roles.named + roles.graph_ids if j not in roles.reserved}
    reasons |= dict.fromkeys(roles.chosen.ignored, "ignored")
    return {j: why for j, why in reasons.items() if j != key}


def _feature_names(table: Table, used: list[int], roles: Roles, key: int | None) -> list[str]:
    if table.header:
        return [clean(unguarded(table.title(j))) for j in used]
    # A saved model goes by these names, so setting a numeric column aside must not shift them.
    set_aside = [j for j in roles.chosen.as_text if j != key and j not in roles.wordy]
    number = {j: k for k, j in enumerate(sorted({*used, *set_aside}))}
    return [f"f{number[j]}" for j in used]


def _require_distinct(table: Table, names: list[str]) -> None:
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise GcntraceError(f"{table.name}: two columns are named {quoted(twice)}. Rename one.")
