"""A table of node,label[,split]: which column is which."""

from __future__ import annotations

from typing import NamedTuple

from gcntrace.data import splits
from gcntrace.data.nodes import id_column
from gcntrace.data.nodes.node_file import open_table, titles_of
from gcntrace.data.source import Source
from gcntrace.data.tables import headings
from gcntrace.data.tables.table import Table
from gcntrace.errors import GcntraceError, counted, listed
from gcntrace.graph.names import clean
from gcntrace.graph.table import NodeTable


class LabelTable(NamedTuple):
    ids: list[str]
    table: NodeTable  # the labels, and the columns that say more of them
    column: str
    id_column: str
    notes: list[str]


def read(source: Source, nodes: list[str]) -> LabelTable:
    table = _with_header_settled(open_table(source), nodes)
    titles = titles_of(table)
    about = [j for j, x in enumerate(titles) if splits.may_declare(x)] if table.header else []
    node, label = _columns(table, about)
    if not table.header and table.width > 2:
        titles[2], about = "split", [2]
    about += [j for j in range(table.width) if splits.names_parts(table.head_column(j))]
    lines, cells, _ = table.read(sorted({label, *about, *([] if node is None else [node])}), [])
    if node is None:
        ids = _by_position(table, len(lines), nodes)
    else:
        ids = id_column.as_nodes(cells.pop(node), nodes)
        if (kind := id_column.of_one_kind(table, nodes)) and kind[0] == node:
            ids = [kind[1] + name for name in ids]
        others = [j for j in range(table.width) if j != node and j not in cells]
        if (match := id_column.only_match(table, ids, others, nodes)) is not None:
            node, ids = match, id_column.as_nodes(table.read([match], [])[1][match], nodes)
        ids = table.ids(ids, lines, node)
    texts = {titles[j]: column for j, column in cells.items()}
    found = NodeTable(name=table.name, texts=texts, titles=titles, lines=lines)
    used = {titles[label], *splits.Declared(found, len(ids)).columns}
    if unused := [x for j, x in enumerate(titles) if j != node and x not in used]:
        table.notes.append(
            f"{table.name}: labels from {titles[label]}; not used: {listed(unused)}."
        )
    return LabelTable(ids, found, titles[label], titles[node or 0], table.notes)


def _by_position(table: Table, height: int, nodes: list[str]) -> list[str]:
    if height != len(nodes):
        raise GcntraceError(
            f"{table.name} has {counted(height, 'label')} for {len(nodes)} nodes, and no ids. "
            "Write each row as node,label."
        )
    table.notes.append(f"{table.name} has no id column, so its rows follow the graph's.")
    return nodes


def _with_header_settled(table: Table, nodes: list[str]) -> Table:
    """Text labels give a header nothing to stand out from, but the graph knows its nodes."""
    if table.is_headed_by_node(nodes):
        table = table.without_header()
    first, *rest = table.head
    if table.header or not rest or table.width < 2 or len(first.cells) < table.width:
        return table
    (name,) = id_column.as_nodes([clean(first.cells[0])], nodes)
    if name in nodes or first.cells[1] in table.head_column(1)[1:]:
        return table
    return table.with_header(
        f"{table.source.place(first.line)} names no node, so it is the header."
    )


def _columns(table: Table, taken: list[int]) -> tuple[int | None, int]:
    """Return the positions of the ids and of the labels."""
    node, label = (
        next(iter(headings.find(role, table.header or [])), None)
        for role in (headings.NODE, headings.LABEL)
    )
    free = [j for j in range(table.width) if j not in (node, label)]
    needed = [node, label].count(None)
    if table.header and not table.header[0] and len(free) > needed:
        free = free[1:]  # a row index
    # A column such as status or score is the label only where there is no other.
    is_split = headings.find(headings.SPLIT, table.header or [])
    plain = [j for j in free if j not in taken]
    free = plain if len(plain) >= needed else [j for j in free if j not in is_split]
    spare = free if label is not None else free[1:]
    if node is None and spare:
        node = free.pop(0)
    if label is None and not free:
        raise GcntraceError(f"{table.name} has no column of labels. Write each row as node,label.")
    return node, free[0] if label is None else label
