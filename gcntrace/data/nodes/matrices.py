"""Features that come as a matrix, not as named columns. They are called f0, f1, …"""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Value
from gcntrace.data import binary, brackets
from gcntrace.data.nodes import id_column, lists
from gcntrace.data.nodes.node_file import NodeFile, NodeRows, ids_of_rows
from gcntrace.errors import GcntraceError, by, counted, listed, quoted
from gcntrace.graph.names import clean, clean_all, named_by, natural
from gcntrace.graph.table import NodeTable


def table_of_matrix(file: NodeFile, X: Value, ids: list[str] | None = None) -> NodeRows:
    """Return the table. `ids` name the rows, if the file has them apart from the matrix."""
    if X.ndim == 1:
        X = X[:, None]
    if X.ndim != 2:
        raise _wrong_shape(file, X)
    titles = [f"f{j}" for j in range(X.shape[1])]
    key = file.id_column(titles)
    if ids is None and key not in titles:
        ids = ids_of_rows(file, X.shape[0], _wrong_shape(file, X))
    X, faults = storage.compact(X), {}
    if np.isinf(storage.stored(X)).any():
        for i, j, value in reversed(list(zip(*storage.entries(X), strict=True))):
            if np.isinf(value):
                faults[titles[j]] = f"{file.name}[{i}, {j}] is {value}. Give a finite number."
    table = NodeTable(name=file.name, numbers=X, numeric=titles, titles=titles, faults=faults)
    if key is None or key not in titles:
        return NodeRows(ids, table)
    return NodeRows(named_by(table.cells(key, 0), key), table.with_unused({key: "an id"}))


def _wrong_shape(file: NodeFile, X: Value) -> GcntraceError:
    return GcntraceError(
        f"{file.name} is {by(X.shape) or 1}, but the graph has {counted(len(file.nodes), 'node')}. "
        "Give one row for each node."
    )


_USUAL_NAMES = ("x", "feat", "feats", "features", "node_feat", "node_features")


def read_array_file(file: NodeFile) -> NodeRows:
    if file.source.suffix == ".npy":
        X = binary.read_npy(file.source)
    elif file.source.suffix == ".mtx":
        X = binary.read_matrix_market(file.source)
    else:
        X = _of_archive(file)
    return table_of_matrix(file, binary.numbers(file.source, X))


def _of_archive(file: NodeFile) -> Value:
    arrays = binary.read_npz(file.source)
    if {"format", "shape", "data"} <= arrays.keys():
        return binary.read_sparse_npz(file.source)
    if len(arrays) == 1:
        return next(iter(arrays.values()))
    names = [name for name in arrays if name.casefold() in _USUAL_NAMES]
    if len(names) != 1:
        raise GcntraceError(
            f"{file.name} holds {listed(list(arrays)) or 'nothing'}, and no one array of features. "
            "Save them alone, with np.save or scipy.sparse.save_npz."
        )
    file.notes.append(f"{file.name}: the features are its array {names[0]}.")
    return arrays[names[0]]


def read_bracketed(file: NodeFile) -> NodeRows:
    return table_of_matrix(file, brackets.numbers(file.text))


_LIKE = 'Give each node a list of numbers, as in {"a": [0, 2], "b": [1]}.'


def read_json_lists(file: NodeFile) -> NodeRows:
    pairs = _pairs(file)
    ids = id_column.as_nodes([clean(node) for node, _ in pairs], file.nodes)
    if len(set(ids)) < len(ids):
        twice = next(a for a, b in zip(sorted(ids), sorted(ids)[1:], strict=False) if a == b)
        raise GcntraceError(f"{file.name}: node {quoted(twice)} is listed twice. Keep one.")

    def fault(row: int, problem: str) -> GcntraceError:
        return GcntraceError(f"{file.name}, node {quoted(ids[row])}: {problem}")

    cells = []
    for row, (_, numbers) in enumerate(pairs):
        if not isinstance(numbers, list) or not {int, float}.issuperset(map(type, numbers)):
            raise fault(row, f"this is no list of numbers. {_LIKE}")
        cells.append(" ".join(map(str, numbers)))
    lengths = lists.lengths(cells)
    if not lengths:
        raise GcntraceError(f"{file.name}: every list is empty. {_LIKE}")

    are_indices = lists.could_be_indices(cells) if len(lengths) > 1 else lists.are_sets(cells)
    if are_indices:
        X = lists.of_indices(cells, file.name)
    else:
        X = lists.of_vectors(cells, lengths.most_common(1)[0][0], fault)
    file.notes.append(f"{file.name} holds {lists.described(X, are_indices=are_indices)}.")
    if are_indices and len(lengths) == 1:
        file.notes.append("They are equally long. If they are vectors, write 1.0 for 1.")
    return table_of_matrix(file, X, ids)


def _pairs(file: NodeFile) -> tuple[tuple[str, Any], ...]:
    try:
        pairs: tuple[tuple[str, Any], ...] = json.loads(file.text.text(), object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        place = file.source.place(error.lineno)
        raise GcntraceError(f"{place}: this is not JSON ({error.msg}). {_LIKE}") from None
    except (RecursionError, ValueError):
        raise GcntraceError(f"{file.name} is nested or numbered past all use. {_LIKE}") from None
    return pairs


def read_long_table(file: NodeFile) -> NodeRows:
    table = file.table
    lines, cells, numbers = table.read([0], range(1, table.width))
    for j in range(1, table.width):
        table.require_numbers(j, "Fill it in, or drop the row.")
    numbers = storage.dense(numbers)
    indices = numbers[:, 0]
    values = numbers[:, 1] if table.width > 2 else np.ones(len(lines))
    if (is_bad := (indices < 0) | (indices % 1 != 0)).any():
        raise table.error(lines[is_bad.argmax()], 1, "this is no index. Count from 0.")
    width = int(indices.max()) + 1
    lists.require_width(width, file.name)

    names = id_column.as_nodes(clean_all(cells[0]), file.nodes)
    if "" in names:
        raise table.error(lines[names.index("")], 0, "the node's id is blank. Name it.")
    ids = sorted({*names, *file.nodes}, key=natural)
    row_of = {name: row for row, name in enumerate(ids)}
    places = np.array([row_of[name] for name in names]) * width + indices.astype(int)
    distinct, first, again = np.unique(places, return_index=True, return_inverse=True)
    if (differs := values != values[first][again]).any():
        raise table.error(lines[differs.argmax()], 2, "an earlier row differs. Keep one.")
    X = storage.from_entries(distinct // width, distinct % width, values[first], (len(ids), width))
    file.notes += [*table.notes, f"{file.name} lists a feature in each row. Any not listed is 0."]
    return table_of_matrix(file, X, ids)
