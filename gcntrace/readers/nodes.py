"""A table of nodes: which column names them, which are features, and which are text."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.graph.names import clean, named_by, number_text, read_back, unguarded
from gcntrace.readers import binary, brackets
from gcntrace.readers.choices import Choices
from gcntrace.readers.source import Source
from gcntrace.readers.tables import dialect, headings
from gcntrace.readers.tables.numbers import Tally, is_missing, is_number
from gcntrace.readers.tables.table import Table

MISSING_RULES = ("error", "zero", "mean")
_NO_CHOICES = Choices()
MISSING_FIX = "Fill it in, or use --missing zero or --missing mean."


@dataclass
class NodeTable:
    ids: list[str] | None  # None: the rows are the nodes in natural order
    values: Value  # NaN where a number is missing
    names: list[str]
    columns: dict[str, list[str]] = field(default_factory=dict)
    lines: Array | None = None
    notes: list[str] = field(default_factory=list)
    unused: dict[str, str] = field(default_factory=dict)  # why each other column is no feature
    header: list[str] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)


def open_table(source: Source, label: str | None = None, choices: Choices = _NO_CHOICES) -> Table:
    roles = headings.NODE + headings.LABEL + headings.SPLIT
    names = {clean(name) for _, text in choices.given() for name in text.split(",")}
    names = {name for name in names if name and not is_number(name)}
    names |= set() if label is None else {label}

    def has_usual_name(cells: Sequence[str]) -> bool:
        return bool(headings.find(roles, cells)) or not names.isdisjoint(cells)

    def is_surely_header(cells: Sequence[str]) -> bool:
        return bool(headings.find(headings.NODE, cells)) and not any(map(is_number, cells[:1]))

    return Table(source, has_usual_name, is_surely_header)


def read(
    source: Source, nodes: list[str], missing: str, label: str | None, choices: Choices
) -> NodeTable:
    """`nodes` are those of the edges. `label` may name a column that must stay out of X."""
    if source.suffix in (".npy", ".mtx"):
        read_array = binary.read_npy if source.suffix == ".npy" else binary.read_matrix_market
        X = binary.numbers(source, read_array(source))
        return _of_array(source, X, nodes, missing, choices)
    notes: list[str] = []
    text = binary.as_table(source, notes)
    if brackets.holds_matrix(text):
        return _of_array(source, brackets.numbers(text), nodes, missing, choices)
    table = open_table(text, label, choices)
    _settle_header(table, nodes)
    header, titles = table.header or [], _titles(table)
    chosen = choices.among(titles, table.name)
    named = headings.find(headings.NODE, header) or _named_like_ids(table, nodes)
    named = [j for j in named if j not in chosen.categorical]
    if chosen.id is not None and chosen.id not in named:
        named.append(chosen.id)
    reserved = headings.find(headings.LABEL + headings.SPLIT, header)
    reserved += [j for j, name in enumerate(header) if name.casefold() == str(label).casefold()]
    reserved += chosen.as_text
    wordy = [j for j in range(table.width) if _has_words(table.head_column(j))]
    texts = sorted({0, *named, *reserved, *wordy})
    numbers = [j for j in range(table.width) if j not in named and j not in reserved]
    # Most tables have ids first, and leaving them out here saves a copy of the whole matrix.
    rest = [j for j in numbers if j != 0]

    lines, cells, X = table.read(texts, rest)
    cells |= {j: read_back(cells[j], nodes) for j in named or [0]}
    key = _id_column(table, named, cells, nodes) if chosen.id is None else chosen.id
    if key in chosen.categorical:
        raise GcntraceError(
            f"--categorical: {quoted(titles[key])} holds the ids of {table.name}. Choose another "
            "column, or name the ids with --id."
        )
    is_index = bool(header) and bool(headings.INDEX.fullmatch(header[0]))
    if key != 0 and 0 in numbers and not is_index:
        first = table.tallies[0].parse(cells[0], lines)[:, None]
        X, rest = storage.stack([first.T, X.T]).T, [0, *rest]
    used, left_out = _numeric(table, rest, len(lines))
    for j in used:
        _require_numbers(table, j, missing)
    if len(used) < len(rest):
        X = storage.take(X, columns=[rest.index(j) for j in used])

    if unread := [j for j in left_out if j not in cells]:  # their first rows looked numeric
        cells |= table.read(unread, [])[1]
    last = table.width - 1
    if not header and last in cells and last not in (key, *used, *chosen.as_text):
        titles[last] = "label"
        left_out.pop(last, None)
        notes.append(f"{table.name}: the last column is text, so it is the label.")
    left_out |= {j: "an id" for j in named if j != key and j not in reserved}
    left_out |= {j: "ignored" for j in chosen.ignored if j != key}
    if key is None:
        notes.append(_NO_IDS.format(table.name))
    ids = (
        None if key is None else nodes if cells[key] == nodes else table.ids(cells[key], lines, key)
    )
    if ids and ids[-1].casefold() in ("total", "totals", "sum", "合计") and ids[-1] not in nodes:
        raise table.error(lines[-1], key or 0, "this row looks like totals, not a node. Delete it.")
    set_aside = [j for j in chosen.as_text if j != key and j not in wordy]
    names = _feature_names(table, used, set_aside)
    for j, name in zip(used, names, strict=True):
        titles[j] = name
    return NodeTable(
        ids,
        X,
        names,
        columns={titles[j]: cells[j] for j in sorted(cells) if j != key and j not in used},
        lines=lines,
        notes=table.notes + notes,
        unused={titles[j]: why for j, why in left_out.items()},
        header=titles,
        categorical=[titles[j] for j in chosen.categorical],
    )


def _titles(table: Table) -> list[str]:
    """A name for each column. One that repeats an earlier name gains its number."""
    titles: dict[str, None] = {}
    for j in range(table.width):
        title = clean(unguarded(table.title(j)))
        titles[f"{title} (column {j + 1})" if title in titles else title] = None
    return list(titles)


_NO_IDS = "{} has no id column, so its rows are taken as the nodes in natural order."


def _settle_header(table: Table, nodes: list[str]) -> None:
    if table.header and any(map(is_number, table.header)):
        table.demote_header(nodes)
    elif not table.header and table.width > 1 and dialect.counts(table.head[0].cells):
        # pandas numbers the columns that have no names, which makes one row too many.
        firsts = table.head_column(0)
        has_ids = len(set(firsts).intersection(nodes)) >= len(firsts) - 1
        if not has_ids and table.count_rows(len(nodes) + 1) == len(nodes) + 1:
            table.promote_header()


def _named_like_ids(table: Table, nodes: list[str]) -> list[int]:
    """A column such as user_id, if it holds nodes."""
    for j, name in enumerate(table.header or []):
        if re.search(r"(_id|_ID| ID|[a-z]Id|[a-z]ID)$", name):
            cells = table.head_column(j)
            if len(set(cells)) == len(cells) and 2 * len(set(cells).intersection(nodes)) > min(
                len(cells), len(nodes)
            ):
                return [j]
    return []


def _has_words(cells: list[str]) -> bool:
    distinct = set(cells)
    return all(map(is_missing, distinct)) or not all(
        is_number(x) or is_missing(x) for x in distinct
    )


def _id_column(
    table: Table, named: list[int], cells: dict[int, list[str]], nodes: Sequence[str]
) -> int | None:
    if len(named) == 1 and named != [0] and len(nodes) > len(set(nodes) - set(cells[named[0]])):
        return named[0]
    if named == [0]:
        return 0
    candidates = [*named, 0]
    ids = {j: set(map(clean, cells[j])) for j in candidates}
    lacking = {j: [node for node in nodes if node not in ids[j]] for j in candidates}
    best = min(candidates, key=lambda j: len(lacking[j]))
    rows = len(cells[0])
    if best in named or (not lacking[0] and len(ids[0]) == rows):
        return best
    mostly_ids = 2 * len(lacking[0]) < len(nodes)
    if (
        mostly_ids
        and (rows != len(nodes) or not any(map(is_number, ids[0])))
        and len(ids[0]) > rows / 2
    ):
        return 0  # ids with a fault, which is then reported for what it is
    if rows == len(nodes):
        return None
    raise GcntraceError(
        f"{table.name} has {counted(rows, 'row')} for {counted(len(nodes), 'node')}, and no column "
        "of ids. Name that column with --id, or give one row for each node."
    )


def _numeric(table: Table, columns: list[int], rows: int) -> tuple[list[int], dict[int, str]]:
    """The columns that are features, and why each other one is not."""
    used, left_out = [], {}
    for j in columns:
        tally = table.tallies.get(j) or Tally()
        if 2 * tally.words > rows - tally.missing:
            left_out[j] = "text"
        elif 2 * tally.missing > rows:
            left_out[j] = "mostly blank"
        else:
            used.append(j)
    return used, left_out


def _require_numbers(table: Table, j: int, missing: str) -> None:
    try:
        table.require_numbers(j, MISSING_FIX if missing == "error" else "")
    except GcntraceError as error:
        if not table.tallies[j].words:
            raise
        raise GcntraceError(f"{error} Or name the column with --categorical or --ignore.") from None


def _feature_names(table: Table, used: list[int], set_aside: list[int]) -> list[str]:
    if not table.header:
        # A saved model goes by these names, so setting a numeric column aside must not shift them.
        number = {j: k for k, j in enumerate(sorted({*used, *set_aside}))}
        return [f"f{number[j]}" for j in used]
    names = [clean(unguarded(table.title(j))) for j in used]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise GcntraceError(f"{table.name}: two columns are named {quoted(twice)}. Rename one.")
    return names


def _of_array(
    source: Source, X: Value, nodes: Sequence[str], missing: str, choices: Choices
) -> NodeTable:
    X = X[:, None] if X.ndim == 1 else X
    if X.ndim != 2 or (X.shape[0] != len(nodes) and choices.id is None):
        raise GcntraceError(
            f"{source.name} has shape {X.shape}, but the graph has {counted(len(nodes), 'node')}. "
            "Give one row for each node."
        )
    header = [f"f{j}" for j in range(X.shape[1])]
    chosen = choices.among(header, source.name)
    apart = chosen.as_text if chosen.id is None else [*chosen.as_text, chosen.id]
    _require_finite(source, X, missing, but=apart)
    X = storage.compact(X)
    columns = {header[j]: list(map(number_text, storage.column(X, j).tolist())) for j in apart}
    used = [j for j in range(len(header)) if j not in apart]
    table = NodeTable(
        None,
        storage.take(X, columns=used) if apart else X,
        [header[j] for j in used],
        columns=columns,
        unused={header[j]: "ignored" for j in chosen.ignored if j != chosen.id},
        header=header,
        categorical=[header[j] for j in chosen.categorical],
    )
    if chosen.id is not None:
        table.ids = named_by(columns.pop(header[chosen.id]), header[chosen.id])
    elif not (source.is_typed and list(nodes) == list(map(str, range(len(nodes))))):
        table.notes.append(_NO_IDS.format(source.name))
    return table


def _require_finite(source: Source, X: Value, missing: str, *, but: list[int]) -> None:
    rows, columns, values = storage.entries(X)
    bad = np.isinf(values) if missing != "error" else ~np.isfinite(values)
    if but:
        bad &= ~np.isin(columns, but)
    if bad.any():
        k = int(bad.argmax())
        fix = MISSING_FIX if np.isnan(values[k]) else "Give a finite number."
        raise GcntraceError(f"{source.name}[{rows[k]}, {columns[k]}] is {values[k]}. {fix}")


def filled(X: Value, absent: int, missing: str) -> tuple[Value, list[str]]:
    """X with `absent` more rows, and with those and its NaNs filled in by the rule."""
    gaps = int(np.isnan(storage.stored(X)).sum()) if missing != "error" else 0
    if not (gaps or absent):
        return X, []
    holes = storage.entrywise(lambda x: np.isnan(x).astype(float), X)
    X = storage.entrywise(np.nan_to_num, X)
    fill = np.zeros((1, X.shape[1]))
    if missing == "mean":
        fill = storage.total(X, 0) / np.maximum(X.shape[0] - storage.total(holes, 0), 1)
        X = storage.add(X, storage.multiply(holes, fill))
    X = storage.stack([X, storage.compact(np.broadcast_to(fill, (absent, X.shape[1])))])
    what = "their column's mean" if missing == "mean" else "0"
    return X, [f"Filled {counted(gaps + absent * X.shape[1], 'missing feature')} with {what}."]
