"""A matrix of features as a table of the nodes, with columns named f0, f1, …"""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Value
from gcntrace.errors import GcntraceError, by, counted
from gcntrace.graph.names import named_by, number_text
from gcntrace.readers.nodes import rows
from gcntrace.readers.nodes.gaps import MISSING_FIX
from gcntrace.readers.nodes.node_file import NodeFile, NodeTable


def as_table(file: NodeFile, X: Value, ids: list[str] | None = None) -> NodeTable:
    """`ids` name the rows, if the file has them apart from the matrix."""
    if X.ndim == 1:
        X = X[:, None]
    if X.ndim != 2:
        raise _wrong_shape(file, X)
    header = [f"f{j}" for j in range(X.shape[1])]
    chosen = file.choices.among(header, file.name)
    apart = chosen.as_text if chosen.id is None else [*chosen.as_text, chosen.id]
    if ids is None and chosen.id is None:
        ids = rows.ids(file, X.shape[0], _wrong_shape(file, X))
    _require_finite(file, X, but=apart)
    X = storage.compact(X)
    columns = {header[j]: list(map(number_text, storage.column(X, j).tolist())) for j in apart}
    if chosen.id is not None:
        ids = named_by(columns.pop(header[chosen.id]), header[chosen.id])
    used = [j for j in range(len(header)) if j not in apart]
    return NodeTable(
        ids,
        storage.take(X, columns=used) if apart else X,
        [header[j] for j in used],
        columns=columns,
        unused={header[j]: "ignored" for j in chosen.ignored if j != chosen.id},
        header=header,
        categorical=[header[j] for j in chosen.categorical],
    )


def _wrong_shape(file: NodeFile, X: Value) -> GcntraceError:
    return GcntraceError(
        f"{file.name} is {by(X.shape) or 1}, but the graph has {counted(len(file.nodes), 'node')}. "
        "Give one row for each node."
    )


def _require_finite(file: NodeFile, X: Value, *, but: list[int]) -> None:
    row, column, values = storage.entries(X)
    bad = ~np.isfinite(values) if file.missing == "error" else np.isinf(values)
    if but:
        bad &= ~np.isin(column, but)
    if bad.any():
        k = int(bad.argmax())
        fix = MISSING_FIX if np.isnan(values[k]) else "Give a finite number."
        raise GcntraceError(f"{file.name}[{row[k]}, {column[k]}] is {values[k]}. {fix}")
