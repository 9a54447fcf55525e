"""The nodes of several graphs in one table, as DGL's graph_id marks them. It is refused."""

from __future__ import annotations

from gcntrace.errors import GcntraceError
from gcntrace.readers.nodes.node_file import NodeFile, NodeRows
from gcntrace.readers.tables import headings


def recognises(file: NodeFile) -> bool:
    """Whether node ids repeat, but only from one graph to another."""
    header = file.table.header or []
    graph, node = headings.find(headings.GRAPH, header), headings.find(headings.NODE, header)
    if not graph or not node or file.reading.id is not None:
        return False
    _, cells, _ = file.table.read([graph[0], node[0]], [])
    pairs = set(zip(cells[graph[0]], cells[node[0]], strict=True))
    return len(set(cells[node[0]])) < len(pairs)


def read(file: NodeFile) -> NodeRows:
    column = file.table.title(headings.find(headings.GRAPH, file.table.header or [])[0])
    raise GcntraceError(
        f"{file.name} holds a collection of graphs: node ids start again with each {column}. "
        "Keep the rows of one graph, or give every node an id of its own."
    )
