"""Which node each row is, in a table that has no ids."""

from __future__ import annotations

from gcntrace.errors import GcntraceError, counted
from gcntrace.readers.nodes.node_file import NodeFile
from gcntrace.readers.tables.numbers import INTEGER


def ids(file: NodeFile, height: int, mismatch: GcntraceError) -> list[str] | None:
    """None for the nodes in natural order. `mismatch` is raised if the rows fit no reading."""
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
            "the edges could number them from 0 or from 1. Add a column of ids."
        )
    (first,) = firsts
    file.notes.append(
        f"{file.name} has no id column, so the edges' ids number its rows, from {first}."
    )
    return list(map(str, range(first, first + height)))


def _possible_first_ids(file: NodeFile, height: int) -> list[int]:
    if not file.nodes or not all(INTEGER.fullmatch(x) and len(x) < 10 for x in file.nodes):
        return []
    numbers = list(map(int, file.nodes))
    lowest, highest = min(numbers), max(numbers)
    return [first for first in file.first_ids if first <= lowest and highest < first + height]
