"""A matrix of features as a table of the nodes, with columns named f0, f1, …"""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Value
from gcntrace.errors import GcntraceError, by, counted
from gcntrace.graph.names import named_by
from gcntrace.graph.table import NodeTable
from gcntrace.readers.nodes import rows
from gcntrace.readers.nodes.node_file import NodeFile, NodeRows


def as_table(file: NodeFile, X: Value, ids: list[str] | None = None) -> NodeRows:
    """Return the table. `ids` name the rows, if the file has them apart from the matrix."""
    if X.ndim == 1:
        X = X[:, None]
    if X.ndim != 2:
        raise _wrong_shape(file, X)
    titles = [f"f{j}" for j in range(X.shape[1])]
    key = file.id_column(titles)
    if ids is None and key not in titles:
        ids = rows.ids(file, X.shape[0], _wrong_shape(file, X))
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
