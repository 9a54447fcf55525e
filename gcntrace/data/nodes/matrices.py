"""Features that come as a matrix, or as a list of numbers for each node, not as named columns."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.data import binary, brackets
from gcntrace.data.nodes import NodeFile, NodeRows, id_column
from gcntrace.data.nodes.columns import FEATURE_AMOUNT
from gcntrace.data.tables import Table
from gcntrace.data.tables.numbers import PLAIN, list_items, list_lengths
from gcntrace.errors import GcntraceError, by, counted, listed, quoted
from gcntrace.graph.graph import NodeTable
from gcntrace.graph.names import clean, clean_all, is_blank, natural, require_ids
from gcntrace.system import limits

Fault = Callable[[int, str], GcntraceError]  # the error for a row, given what is wrong with it
_MOST_INDICES = 5_000_000
_BLOCK = 1_000_000  # numbers, so that a sparse matrix is never dense as a whole
_ONLY_INDICES = re.compile(r"[0-9\s,;|\[\]()]*")
_USUAL_NAMES = ("x", "feat", "feats", "features", "node_feat", "node_features")
_LIKE = 'Give each node a list of numbers, as in {"a": [0, 2], "b": [1]}.'


def _make_table(file: NodeFile, X: Value, ids: list[str] | None = None) -> NodeRows:
    """Return the table. `ids` name the rows, if the file has them apart from the matrix."""
    if X.ndim == 1:
        X = X[:, None]
    if X.ndim != 2:
        raise _shape_error(file, X)
    titles = [f"f{j}" for j in range(X.shape[1])]
    key = file.id_column(titles)
    if ids is None and key not in titles:
        ids = id_column.number_rows(file, X.shape[0], _shape_error(file, X))
    X, faults = storage.compact(X), {}
    if np.isinf(storage.stored(X)).any():
        for i, j, value in reversed(list(zip(*storage.entries(X), strict=True))):
            if np.isinf(value):
                faults[titles[j]] = f"{file.name}[{i}, {j}] is {value}. Give a finite number."
    table = NodeTable(name=file.name, numbers=X, numeric=titles, titles=titles, faults=faults)
    if key is None or key not in titles:
        return NodeRows(ids, table)
    return NodeRows(require_ids(table.cells(key, 0), key), table.with_unused({key: "an id"}))


def _shape_error(file: NodeFile, X: Value) -> GcntraceError:
    return GcntraceError(
        f"{file.name} is {by(X.shape) or 1}, but the graph has {counted(len(file.nodes), 'node')}. "
        "Give one row for each node."
    )


def read_bundled(file: NodeFile) -> NodeRows:
    """Return the features that came in the graph's own file, beside its labels and split."""
    ids, table = _make_table(file, file.parsed.features, ids=file.nodes)
    return NodeRows(ids, replace(table, texts=file.parsed.columns))


def read_array_file(file: NodeFile) -> NodeRows:
    if file.source.suffix == ".npy":
        X = binary.read_npy(file.source)
    elif file.source.suffix == ".mtx":
        X = binary.read_matrix_market(file.source)
    else:
        X = _read_archive(file)
    return _make_table(file, binary.as_floats(file.source, X))


def _read_archive(file: NodeFile) -> Value:
    if binary.is_sparse_npz(file.source):
        return binary.read_sparse_npz(file.source)
    arrays = binary.read_npz(file.source)
    if len(arrays) == 1:
        return next(iter(arrays.values()))
    names = [name for name in arrays if name.casefold() in _USUAL_NAMES]
    if len(names) != 1:
        raise GcntraceError(
            f"{file.name} holds {listed(list(arrays)) or 'nothing'}, so it is unclear which is X. "
            "Save the features alone, with np.save or scipy.sparse.save_npz."
        )
    file.notes.append(f"{file.name}: the features are its array {names[0]}.")
    return arrays[names[0]]


def read_bracketed(file: NodeFile) -> NodeRows:
    return _make_table(file, brackets.numbers(file.text))


def read_json_lists(file: NodeFile) -> NodeRows:
    pairs = _parse_json(file)
    ids = id_column.as_nodes([clean(node) for node, _ in pairs], file.nodes)
    if len(set(ids)) < len(ids):
        twice = next(a for a, b in zip(sorted(ids), sorted(ids)[1:], strict=False) if a == b)
        raise GcntraceError(f"{file.name}: node {quoted(twice)} is listed twice. Keep one.")

    def fault(row: int, problem: str) -> GcntraceError:
        return GcntraceError(f"{file.name}, node {quoted(ids[row])}: {problem}")

    cells = []
    for row, (_, numbers) in enumerate(pairs):
        if not isinstance(numbers, list) or not {int, float}.issuperset(map(type, numbers)):
            raise fault(row, f"this is not a list of numbers. {_LIKE}")
        cells.append(" ".join(map(str, numbers)))
    lengths = list_lengths(cells)
    if not lengths:
        raise GcntraceError(f"{file.name}: every list is empty. {_LIKE}")

    are_indices = _could_be_indices(cells) if len(lengths) > 1 else _are_sets(cells)
    width = lengths.most_common(1)[0][0]
    X, what = _read_indices(cells, file.name) if are_indices else _read_vectors(cells, width, fault)
    file.notes.append(f"{file.name} holds {what}.")
    if are_indices and len(lengths) == 1:
        file.notes.append(
            "The lists are equally long. If they hold values, not indices, write 1 as 1.0."
        )
    return _make_table(file, X, ids)


def _parse_json(file: NodeFile) -> tuple[tuple[str, Any], ...]:
    try:
        pairs: tuple[tuple[str, Any], ...] = json.loads(file.text.text(), object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        raise file.source.error(f"this is not JSON ({error.msg}). {_LIKE}", error.lineno) from None
    except (RecursionError, ValueError):
        raise GcntraceError(
            f"{file.name} has lists nested too deeply, or a number that is too long. {_LIKE}"
        ) from None
    return pairs


def read_long_table(file: NodeFile) -> NodeRows:
    table = file.table
    lines, cells, numbers = table.read([0], range(1, table.width))
    table.require_numbers(range(1, table.width), "Fill it in, or drop the row.")
    numbers = storage.dense(numbers)
    indices = numbers[:, 0]
    values = numbers[:, 1] if table.width > 2 else np.ones(len(lines))
    if (is_bad := (indices < 0) | (indices % 1 != 0)).any():
        raise table.error(
            lines[is_bad.argmax()], 1, "a feature's id must be a whole number, from 0."
        )
    width = int(indices.max()) + 1
    _require_width(width, file.name)

    names = id_column.as_nodes(clean_all(cells[0]), file.nodes)
    if "" in names:
        raise table.error(lines[names.index("")], 0, "the node's id is blank. Name it.")
    ids = sorted({*names, *file.nodes}, key=natural)
    row_of = {name: row for row, name in enumerate(ids)}
    places = np.array([row_of[name] for name in names]) * width + indices.astype(int)
    distinct, first, again = np.unique(places, return_index=True, return_inverse=True)
    if (differs := values != values[first][again]).any():
        problem = "an earlier row gives this node and feature another value. Keep one of the rows."
        raise table.error(lines[differs.argmax()], 2, problem)
    X = storage.from_entries(distinct // width, distinct % width, values[first], (len(ids), width))
    file.notes += [*table.notes, f"{file.name} lists a feature in each row. Any not listed is 0."]
    return _make_table(file, X, ids)


def read_list_column(
    table: Table, j: int, cells: list[str], lines: Array, notes: list[str]
) -> tuple[Value, list[str]]:
    """Return the features that a column of lists holds, and their names."""

    def fault(row: int, problem: str) -> GcntraceError:
        return table.error(lines[row], j, problem)

    declared = FEATURE_AMOUNT.search(table.title(j))
    amount = int(declared[1]) if declared else 0
    counts = list_lengths(cells)
    if not counts:
        raise fault(0, "every list is empty. Leave the column out with --ignore.")
    width = counts.most_common(1)[0][0]
    are_even = len(counts) == 1 and amount in (0, width)
    are_indices = not are_even and _could_be_indices(cells)
    if are_indices:
        X, what = _read_indices(cells, table.name, amount)
    else:
        X, what = _read_vectors(cells, width, fault)
    title = FEATURE_AMOUNT.sub("", table.title(j)).strip()
    notes.append(f"{table.name}: {title} holds {what}.")
    if not (are_indices or declared) and _are_sets(cells):
        notes.append(
            f"If those are indices among N features, name the column {title}(feature_amount:N)."
        )
    return X, [f"{title}_{k}" for k in range(X.shape[1])]


def _could_be_indices(cells: Sequence[str]) -> bool:
    """Say whether the lists hold whole numbers that seldom repeat, as a vector's 0s would."""
    if not all(_ONLY_INDICES.fullmatch(cell) or is_blank(cell) for cell in cells):
        return False
    lists = list(map(list_items, cells[:1000]))
    if {x for row in lists for x in row} <= {"0", "1"} and any(len(row) > 2 for row in lists):
        return False
    return 2 * sum(len(set(row)) for row in lists) > sum(map(len, lists))


def _are_sets(cells: Sequence[str]) -> bool:
    """Say whether lists of one length look like indices: no repeats, and not just 0s and 1s."""
    lists = list(map(list_items, cells[:1000]))
    if any(len(set(row)) < len(row) for row in lists):
        return False
    return _could_be_indices(cells) and not {x for row in lists for x in row} <= {"0", "1"}


def _read_indices(cells: Sequence[str], name: str, width: int = 0) -> tuple[Value, str]:
    """Return at least `width` columns with a 1 at each index, and words for a note."""
    lists = [np.unique(np.array(list_items(cell), float)) for cell in cells]
    columns = np.concatenate(lists)
    width = max(width, int(min(columns.max(initial=0), 1e18)) + 1)
    _require_width(width, name)
    rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    X = storage.from_entries(rows, columns.astype(int), np.ones(len(rows)), (len(lists), width))
    return X, f"lists of indices, read as {counted(width, 'feature')} of 0s and 1s"


def _require_width(width: int, name: str) -> None:
    limits.require(f"features in {name}", width, _MOST_INDICES, "Number them from 0, with no gaps.")


def _read_vectors(cells: Sequence[str], width: int, fault: Fault) -> tuple[Value, str]:
    """Return each list as a row, with NaN where a number is missing, and words for a note."""

    def vector(row: int) -> Array:
        numbers = list_items(cells[row]) or ["nan"] * width
        if len(numbers) != width:
            count = counted(len(numbers), "number")
            raise fault(row, f"the vector has {count}, not {width}. Make all equally long.")
        try:
            values = np.array(numbers, float)
        except ValueError:
            word = next(x for x in numbers if not PLAIN.fullmatch(x))
            raise fault(row, f"{quoted(word)} is not a number. Correct it.") from None
        if np.isinf(values).any():
            raise fault(row, "a number is infinite. Give a finite number.")
        return values

    def blocks() -> Iterator[Array]:
        height = max(1, _BLOCK // width)
        for start in range(0, len(cells), height):
            yield np.array([vector(row) for row in range(len(cells))[start : start + height]])

    return storage.stack(blocks(), rows=len(cells)), f"vectors, read as {counted(width, 'feature')}"
