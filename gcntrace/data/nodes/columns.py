"""Any other table: a column may name the nodes, and the rest are features or text."""

from __future__ import annotations

import re
from typing import NamedTuple

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array
from gcntrace.data.nodes import NodeFile, NodeRows, id_column, name_columns
from gcntrace.data.nodes.id_column import Cells
from gcntrace.data.reading import NO_IDS, category_columns
from gcntrace.data.tables import Table
from gcntrace.data.tables.numbers import Tally, is_list, is_number, list_lengths
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.graph import column_names
from gcntrace.graph.graph import CODE, NodeTable
from gcntrace.graph.names import clean, is_blank, is_code, unguarded

_TOTALS = ("total", "totals", "sum", "合计")
_NAMED_AS_FEATURES = re.compile(r"feat|attr|emb|vec|words|indices|^[xh]$", re.IGNORECASE)
_USUAL_NAMES = ("feat", "feature", "features")
_PAIRS_OF_FLAGS = {"0,0", "0,1", "1,0", "1,1"}
FEATURE_AMOUNT = re.compile(r"\(feature_amount: ?([0-9]{1,9})\)")


class Roles(NamedTuple):
    """What the header, the first rows and the options say of the columns."""

    id: str | None  # as --id names it
    chosen: list[int]  # those that an option or a saved model wants as they were typed
    named: list[int]  # as ids are
    reserved: list[int]  # labels and splits, and the chosen ones
    graph_ids: list[int]
    lists: list[int]  # a vector or indices in each cell
    wordy: list[int]
    codes: list[int]  # those that may hold a number such as 02134
    free: list[int]  # the rest, wordy or not, which are features if they are numeric

    @property
    def texts(self) -> list[int]:
        others = *self.graph_ids, *self.lists, *self.wordy, *self.codes
        return sorted({0, *self.named, *self.reserved, *others})


def read_columns(file: NodeFile) -> NodeRows:
    table, titles = file.table, name_columns(file.table)
    roles = _assign_roles(file, titles)
    # Most tables have ids first, and leaving them out here saves a copy of the whole matrix.
    numeric = [j for j in roles.free if j != 0]
    lines, cells, X = table.read(roles.texts, numeric)
    key = _choose_id_column(file, roles, cells, titles)
    if (kind := id_column.find_of_one_kind(table, file.nodes)) and kind[0] == key:
        cells[kind[0]] = [kind[1] + cell for cell in cells[kind[0]]]
    if key != 0 and 0 in roles.free and not table.starts_with_index:
        first = table.parse(0, cells[0], lines)[:, None]
        X, numeric = storage.stack([first.T, X.T]).T, [0, *numeric]

    used, unused = _find_numeric(table, [j for j in numeric if j != key], len(lines))
    if used != numeric:
        X = storage.take(X, columns=[numeric.index(j) for j in used])
    if unread := [j for j in (*unused, key) if j is not None and j not in cells]:
        cells |= table.read_texts(unread)  # their first rows looked numeric
    if key is None:
        ids = _ids_by_position(file, len(lines), is_text=not (table.header or used or roles.lists))
    else:
        ids = _read_ids(file, key, cells[key], lines)
    codes = [j for j in roles.codes if j in used and any(map(is_code, cells[j]))]
    cells = {j: cells[j] for j in sorted(cells) if j != key and (j not in used or j in codes)}
    unused |= dict.fromkeys(codes, CODE)
    unused |= {j: "an id" for j in roles.named + roles.graph_ids if j not in (key, *roles.reserved)}

    names = _name_features(table, used, roles, key)
    for j, name in zip(used, names, strict=True):
        titles[j] = name
    for j in roles.lists:
        from gcntrace.data.nodes.matrices import read_list_column

        block, own = read_list_column(table, j, cells.pop(j), lines, file.notes)
        X, names = storage.compact(storage.side_by_side([X, block])), names + own
    _require_distinct(table, names)

    last, is_labelled = table.width - 1, file.reading.label_column(titles) is not None
    if not (table.header or is_labelled) and last in cells and last not in roles.chosen + codes:
        titles[last] = "label"
        unused.pop(last, None)
        file.notes.append(f"{table.name}: the last column is text, so it is the label.")
    file.notes[:0] = table.notes
    return NodeRows(
        ids,
        NodeTable(
            name=file.name,
            numbers=X,
            numeric=names,
            texts={titles[j]: column for j, column in cells.items()},
            titles=titles,
            lines=lines if table.source.has_lines else None,
            unused={titles[j]: why for j, why in unused.items()},
            faults={titles[j]: fault for j in used if (fault := _describe_fault(table, j))},
        ),
    )


def _assign_roles(file: NodeFile, titles: list[str]) -> Roles:
    table, reading = file.table, file.reading
    categorical = reading.chosen("categorical", titles, table.name)
    wanted: set[str | None] = {*categorical, *reading.chosen("ignore", titles, table.name)}
    wanted.update(category_columns(reading.model.features, titles).values())
    wanted.add(reading.label_column(titles))
    chosen = [j for j, title in enumerate(titles) if title in wanted]
    key, kind = file.id_column(titles), id_column.find_of_one_kind(table, file.nodes)
    key = titles[kind[0]] if kind and key is None else key
    named = [j for j in id_column.find_named(table, file.nodes) if titles[j] not in categorical]
    if key in titles and titles.index(key) not in named:
        named.append(titles.index(key))
    reserved = table.find(column_names.LABEL + column_names.SPLIT) + chosen
    graph_ids = table.find(column_names.GRAPH)
    free = sorted(set(range(table.width)).difference(named, reserved, graph_ids))
    lists = _find_list_columns(table, free)
    return Roles(
        id=key,
        chosen=chosen,
        named=named,
        reserved=reserved,
        graph_ids=graph_ids,
        lists=lists,
        wordy=[j for j in range(table.width) if _has_words(table.head_column(j))],
        codes=[j for j in free if _may_be_codes(table.head_column(j))],
        free=[j for j in free if j not in lists],
    )


def _find_list_columns(table: Table, free: list[int]) -> list[int]:
    """Return those of the free columns that hold a list in each cell."""
    others = [j for j in free if j != 0]
    found = [j for j in free if _holds_features(table, j, is_alone=others in ([], [j]))]
    for j in free:
        if j not in found and _could_be_pairs(table, j):
            table.notes.append(
                f"{table.name}: {table.title(j)} is read with decimal commas. If it holds lists, "
                "put them in brackets."
            )
    return found


def _could_be_pairs(table: Table, j: int) -> bool:
    if table.title(j).casefold() not in _USUAL_NAMES or table.separator == ";":
        return False
    return any(re.fullmatch("[0-9]+,[0-9]+", cell) for cell in table.head_column(j))


def _holds_features(table: Table, j: int, *, is_alone: bool) -> bool:
    if FEATURE_AMOUNT.search(table.title(j)):
        return True
    cells = [cell for cell in set(table.head_column(j)) if not is_blank(cell)]
    several = [cell for cell in cells if not is_number(cell)]
    has_usual_name = table.title(j).casefold() in _USUAL_NAMES
    if not several:
        return has_usual_name and bool(cells) and _PAIRS_OF_FLAGS.issuperset(cells)
    if not all(map(is_list, several)):
        return False
    if has_usual_name or (_NAMED_AS_FEATURES.search(table.title(j)) and len(several) > 1):
        return True
    if 2 * len(several) <= len(cells) or not table.source.has_lines:
        return False  # a slip among numbers, or perhaps a drawing's positions
    if is_alone and j != 0:
        return True
    # Whole numbers under another name may as well be dates or telephone numbers.
    return "." in "".join(cells) and len(list_lengths(cells)) == 1


def _may_be_codes(cells: list[str]) -> bool:
    """Say whether the first rows show a code, or are all as long, as postcodes are."""
    filled = {cell for cell in set(cells) if not is_blank(cell)}
    lengths = set(map(len, filled))
    are_digits = bool(filled) and all(map(str.isdecimal, filled))
    return are_digits and (any(map(is_code, filled)) or (len(lengths) == 1 and min(lengths) > 2))


def _has_words(cells: list[str]) -> bool:
    filled = [cell for cell in set(cells) if not is_blank(cell)]
    return not filled or not all(map(is_number, filled))


def _choose_id_column(file: NodeFile, roles: Roles, cells: Cells, titles: list[str]) -> int | None:
    if roles.id in titles:
        return titles.index(roles.id)
    if roles.id == NO_IDS:
        return None
    key = id_column.choose(file, roles.named, cells, {*roles.reserved, *roles.lists})
    if key is None or key in roles.lists:
        return None
    if titles[key] in file.reading.chosen("categorical", titles, file.name):
        raise GcntraceError(
            f"--categorical: {quoted(titles[key])} holds the ids of {file.name}. Choose another "
            "column, or name the ids with --id."
        )
    return key


def _ids_by_position(file: NodeFile, height: int, *, is_text: bool) -> list[str] | None:
    mismatch = GcntraceError(
        f"{file.name} has {counted(height, 'row')} for {counted(len(file.nodes), 'node')}, "
        "and no column of ids. Name that column with --id, or give one row for each node."
    )
    if is_text and height != len(file.nodes):  # a row too many is then more likely a header
        raise mismatch
    return id_column.number_rows(file, height, mismatch)


def _read_ids(file: NodeFile, key: int, cells: list[str], lines: Array) -> list[str]:
    if cells == file.nodes:
        return file.nodes
    ids = file.table.ids(id_column.as_nodes(cells, file.nodes), lines, key)
    if ids[-1].casefold() in _TOTALS and ids[-1] not in file.nodes:
        raise file.table.error(lines[-1], key, "this row looks like totals, not a node. Delete it.")
    return ids


def _find_numeric(
    table: Table, columns: list[int], height: int
) -> tuple[list[int], dict[int, str]]:
    """Return the columns that are numbers, and why each other one is not."""
    used, unused = [], {}
    for j in columns:
        tally = table.tallies.get(j) or Tally()
        if 2 * tally.words > height - tally.missing:
            unused[j] = "text"
        elif 2 * tally.missing > height:
            unused[j] = "mostly blank"
        else:
            used.append(j)
    return used, unused


def _describe_fault(table: Table, j: int) -> str:
    """Return the message for a numeric column's first bad cell, or ""."""
    if not (fault := table.find_fault(j)):
        return ""
    is_text = table.tallies[j].words or table.tallies[j].unit
    return f"{fault} Or name the column with --categorical or --ignore." if is_text else str(fault)


def _name_features(table: Table, used: list[int], roles: Roles, key: int | None) -> list[str]:
    if table.header:
        return [clean(unguarded(table.title(j))) for j in used]
    # A saved model goes by these names, so setting a numeric column aside must not shift them.
    set_aside = [j for j in roles.chosen if j != key and j not in roles.wordy]
    number = {j: k for k, j in enumerate(sorted({*used, *set_aside}))}
    return [f"f{number[j]}" for j in used]


def _require_distinct(table: Table, names: list[str]) -> None:
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise GcntraceError(f"{table.name}: two columns are named {quoted(twice)}. Rename one.")
