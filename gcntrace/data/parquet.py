"""A Parquet file as a table, through Polars."""

from __future__ import annotations

from typing import Any

from gcntrace.data import libraries
from gcntrace.data.source import Source
from gcntrace.errors import listed
from gcntrace.system import limits

_PANDAS_INDEX = "__index_level_0__"


def read_table(source: Source, notes: list[str]) -> Source:
    pl = libraries.import_library("polars", source, extra="large")
    with libraries.parsing(source, "a Parquet table"):
        lazy = pl.scan_parquet(source.bytes())
        cells = lazy.select(pl.len()).collect().item() * len(lazy.collect_schema())
        limits.require(f"cells in {source.name}", cells, limits.CELLS, limits.SMALLER)
        columns = [part for column in lazy.collect() for part in _spread(pl, column)]
        if nested := [column.name for column in columns if not _is_plain(pl, column)]:
            notes.append(f"{source.name}: neither numbers nor text, so not read: {listed(nested)}.")
        frame = pl.DataFrame([column for column in columns if _is_plain(pl, column)])
        if frame.is_empty():
            raise source.empty_error()
        if _PANDAS_INDEX in frame.columns:  # first and unnamed, as pandas puts it in a CSV
            frame = frame.select(pl.col(_PANDAS_INDEX).alias(""), pl.exclude(_PANDAS_INDEX))
        text = frame.write_csv(quote_style="non_numeric")
    table = Source.of_text(source.name, text, has_lines=False)
    table.has_header = True
    return table


def _spread(pl: Any, column: Any) -> list[Any]:
    """Return a column of vectors as a column for each item, and any other as it is."""
    if column.dtype == pl.Array:
        column = column.arr.to_list()
    if column.dtype != pl.List or column.list.len().drop_nulls().n_unique() != 1:
        return [column]
    return [column.list.get(j).alias(f"{column.name}{j}") for j in range(column.list.len().max())]


def _is_plain(pl: Any, column: Any) -> bool:
    return not (column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration, pl.Object))
