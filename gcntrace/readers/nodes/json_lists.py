"""JSON that gives each node a list, as MUSAE's {"0": [3, 17], …} does."""

from __future__ import annotations

import json
import re
from typing import Any

from gcntrace.errors import GcntraceError, quoted
from gcntrace.graph.names import clean
from gcntrace.readers.nodes import id_column, lists, matrix
from gcntrace.readers.nodes.node_file import NodeFile, NodeRows

_LIKE = 'Give each node a list of numbers, as in {"a": [0, 2], "b": [1]}.'


def recognises(file: NodeFile) -> bool:
    _, head = next(file.text.chunks(4096), (0, ""))
    return bool(re.match(r'\s*\{\s*"', head))


def read(file: NodeFile) -> NodeRows:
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
    return matrix.as_table(file, X, ids)


def _pairs(file: NodeFile) -> tuple[tuple[str, Any], ...]:
    try:
        pairs: tuple[tuple[str, Any], ...] = json.loads(file.text.text(), object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        place = file.source.place(error.lineno)
        raise GcntraceError(f"{place}: this is not JSON ({error.msg}). {_LIKE}") from None
    except (RecursionError, ValueError):
        raise GcntraceError(f"{file.name} is nested or numbered past all use. {_LIKE}") from None
    return pairs
