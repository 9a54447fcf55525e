"""A table of node,label[,split]: which column is which."""

from __future__ import annotations

from typing import NamedTuple

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, counted, listed
from gcntrace.graph.names import clean
from gcntrace.readers.nodes import id_column
from gcntrace.readers.tables import headings
from gcntrace.readers.tables.table import Table


class LabelTable(NamedTuple):
    ids: list[str]
    labels: list[str]
    splits: list[str]  # empty if there is no such column
    lines: Array
    id_column: int | None


def read(table: Table, nodes: list[str]) -> LabelTable:
    _settle_header(table, nodes)
    node, label, split = _columns(table)
    wanted = [j for j in (node, label, split) if j is not None]
    lines, cells, _ = table.read(wanted, [])
    others = [j for j in range(table.width) if j not in wanted]
    if node is None:
        ids = _by_position(table, len(lines), nodes)
    else:
        ids = id_column.as_nodes(cells[node], nodes)
        if (match := id_column.only_match(table, ids, others, nodes)) is not None:
            node, ids = match, id_column.as_nodes(table.read([match], [])[1][match], nodes)
        ids = table.ids(ids, lines, node)
    if unused := [table.title(j) for j in range(table.width) if j not in (node, label, split)]:
        table.notes.append(
            f"{table.name}: labels from {table.title(label)}; not used: {listed(unused)}."
        )
    return LabelTable(ids, cells[label], [] if split is None else cells[split], lines, node)


def _by_position(table: Table, height: int, nodes: list[str]) -> list[str]:
    if height != len(nodes):
        raise GcntraceError(
            f"{table.name} has {counted(height, 'label')} for {len(nodes)} nodes, and no ids. "
            "Write each row as node,label."
        )
    table.notes.append(f"{table.name} has no id column, so its rows follow the graph's.")
    return nodes


def _settle_header(table: Table, nodes: list[str]) -> None:
    """Text labels give a header nothing to stand out from, but the graph knows its nodes."""
    table.demote_header(nodes)
    first, *rest = table.head
    if table.header or not rest or table.width < 2 or len(first.cells) < table.width:
        return
    (name,) = id_column.as_nodes([clean(first.cells[0])], nodes)
    if name not in nodes and first.cells[1] not in table.head_column(1)[1:]:
        table.promote_header()
        table.notes.append(f"{table.source.place(first.line)} names no node, so it is the header.")


def _columns(table: Table) -> tuple[int | None, int, int | None]:
    """The positions of the ids, the labels and the splits."""
    node, label, split = (
        next(iter(headings.find(role, table.header or [])), None)
        for role in (headings.NODE, headings.LABEL, headings.SPLIT)
    )
    free = [j for j in range(table.width) if j not in (node, label, split)]
    if table.header and not table.header[0] and len(free) > [node, label].count(None):
        free = free[1:]  # a row index
    spare = free if label is not None else free[1:]
    if node is None and spare:
        node = free.pop(0)
    if label is None:
        if not free:
            raise GcntraceError(
                f"{table.name} has no column of labels. Write each row as node,label."
            )
        label = free.pop(0)
    if split is None and free and not table.header:
        split = free[0]
    return node, label, split
