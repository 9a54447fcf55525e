"""The columns of a pandas table, parted into numbers and text."""

from __future__ import annotations

from typing import Any

import numpy as np

from gcntrace.errors import GcntraceError
from gcntrace.graph.names import clean


def parted(table: Any) -> tuple[Any, dict[str, list[str]]]:
    """The table's numeric columns, or None if it has none, and the cells of the others."""
    if len(set(map(clean, table.columns))) < len(table.columns):
        raise GcntraceError("the table's columns must all have different names.")
    texts = [name for name in table.columns if not _is_numeric(table[name])]
    numbers = table.drop(columns=texts)
    columns = {clean(name): cells_of(table[name]) for name in texts}
    return numbers if len(numbers.columns) else None, columns


def cells_of(column: Any) -> list[str]:
    return [str(cell) for cell in column.astype(object).where(column.notna(), "")]


def _is_numeric(column: Any) -> bool:
    try:
        np.asarray(column, float)
    except (TypeError, ValueError):
        return False
    return True
