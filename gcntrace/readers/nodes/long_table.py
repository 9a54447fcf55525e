"""A row for each feature that a node has: node_id,feature_id[,value], as MUSAE's tables are."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.graph.names import clean_all, natural
from gcntrace.readers.nodes import id_column, lists, matrix
from gcntrace.readers.nodes.node_file import NodeFile, NodeRows
from gcntrace.readers.tables import headings


def recognises(file: NodeFile) -> bool:
    header = file.table.header or []
    if list(map(headings.plain, header[1:4])) not in (["featureid"], ["featureid", "value"]):
        return False
    firsts = file.table.head_column(0)
    return headings.find(headings.NODE, header) == [0] and len(set(firsts)) < len(firsts)


def read(file: NodeFile) -> NodeRows:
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
    return matrix.as_table(file, X, ids)
