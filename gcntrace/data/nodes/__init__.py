"""A table of the nodes, in each format that it comes in."""

from __future__ import annotations

import re

from gcntrace.data import brackets
from gcntrace.data.nodes.columns import read_columns
from gcntrace.data.nodes.node_file import NodeFile, NodeRows
from gcntrace.data.tables import headings
from gcntrace.errors import GcntraceError
from gcntrace.system import imported


def read_nodes(file: NodeFile) -> NodeRows:
    """Return the nodes' table. Any format but a table of columns is imported when it is met."""
    name = _other_format(file)
    rows: NodeRows = (
        imported(f"data.nodes.matrices.read_{name}")(file) if name else read_columns(file)
    )
    return rows


def _other_format(file: NodeFile) -> str:
    if file.source.suffix in (".npy", ".npz", ".mtx"):
        return "array_file"
    if re.match(r'\s*\{\s*"', next(file.text.chunks(4096), (0, ""))[1]):
        return "json_lists"
    if brackets.holds_matrix(file.text):
        return "bracketed"
    _refuse_collection(file)
    return "long_table" if _is_long_table(file) else ""


def _is_long_table(file: NodeFile) -> bool:
    """Say whether it has a row for each feature of a node: node_id,feature_id[,value]."""
    header = file.table.header or []
    if list(map(headings.plain, header[1:4])) not in (["featureid"], ["featureid", "value"]):
        return False
    firsts = file.table.head_column(0)
    return headings.find(headings.NODE, header) == [0] and len(set(firsts)) < len(firsts)


def _refuse_collection(file: NodeFile) -> None:
    """Refuse a table whose ids repeat from one graph to another, as DGL's graph_id marks them."""
    header = file.table.header or []
    graph, node = headings.find(headings.GRAPH, header), headings.find(headings.NODE, header)
    if not graph or not node or file.reading.id is not None:
        return
    _, cells, _ = file.table.read([graph[0], node[0]], [])
    if len(set(cells[node[0]])) < len(set(zip(cells[graph[0]], cells[node[0]], strict=True))):
        raise GcntraceError(
            f"{file.name} holds a collection of graphs: node ids start again with each "
            f"{header[graph[0]]}. Keep the rows of one graph, or give every node an id of its own."
        )
