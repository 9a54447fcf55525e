"""Large tables through Polars, from the `large` extra. It changes the speed and nothing else.

Importing Polars costs more than it saves on a small file, so only these functions import it.
"""

from __future__ import annotations

from collections.abc import Sequence
from importlib.util import find_spec
from itertools import pairwise
from typing import Any

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data.tables import regular
from gcntrace.data.tables.regular import Columns, Kinds

BYTES = 2**24  # a file is large past this size
CHUNK = 2**22  # characters: more than usual, since each call of Polars has a cost of its own
MOST_COLUMNS = 300  # Polars pays for each column of each chunk, so NumPy wins on wider tables


def is_installed() -> bool:
    return find_spec("polars") is not None


def parse(text: str, separator: str, kinds: Kinds) -> Columns | None:
    """As `regular.parse`, which gets the chunks that Polars might cut into other cells."""
    if '"' in text or not separator.isascii() or (separator == " " and "\t" in text):
        return regular.parse(text, separator, kinds)
    return _load(text, separator, kinds) or regular.parse(text, separator, kinds)


def _load(text: str, separator: str, kinds: Kinds) -> Columns | None:
    import polars as pl

    types: dict[type | None, Any] = {
        float: pl.Float64,
        int: pl.Int64,
        str: pl.String,
        None: pl.String,
    }
    schema = {str(j): types[kind] for j, kind in enumerate(kinds)}
    # Under a header, no first cell can be taken for a byte order mark or for compressed data.
    data = f"{separator.join(schema)}\n{text}".encode()
    try:
        frame = pl.read_csv(
            data, separator=separator, schema=schema, quote_char=None, ignore_errors=True
        )
    except pl.exceptions.PolarsError:
        return None

    # A null is a blank cell, a cell that is not of its kind, or one that a short row lacks.
    columns = frame.get_columns()
    with_nulls = [kind for kind, cells in zip(kinds, columns, strict=True) if cells.has_nulls()]
    if with_nulls:
        rows_are_full = text.count(separator) == frame.height * (frame.width - 1)
        if int in with_nulls or separator == " " or not rows_are_full:
            return None
    texts: dict[int, Any] = {}
    for j, kind in enumerate(kinds):
        if kind is int:
            texts[j] = columns[j].to_numpy()
        elif kind is str:
            texts[j] = columns[j].fill_null("") if columns[j].has_nulls() else columns[j]
    floats = [cells for kind, cells in zip(kinds, columns, strict=True) if kind is float]
    numbers = pl.DataFrame(floats).to_numpy(writable=True) if floats else np.empty((len(frame), 0))
    return Columns(texts, numbers)


def as_text(cells: Any) -> Any:
    import polars as pl

    return pl.Series(cells).cast(pl.String)


def numbered(parts: Sequence[Any]) -> tuple[Any, Array]:
    """The distinct ids in these series, in no set order, and each id's place among them."""
    import polars as pl

    # Sorting ids into buckets by their hashes takes a fraction of the time of looking up text.
    ids = pl.concat(parts, rechunk=False)
    size = len(ids) // 2 + 1
    buckets = [(part.hash() % size).cast(pl.Int32).to_numpy() for part in parts]
    holders, places = _one_from_each(np.concatenate(buckets), size)
    names = ids.gather(holders)

    # The few ids that share a bucket with another are looked up as text after all.
    is_stray = pl.concat(
        names.gather(places[span]) != part for part, span in zip(parts, _spans(parts), strict=True)
    )
    strays = ids.filter(is_stray)
    more_names = strays.unique()
    places[is_stray.to_numpy()] = len(names) + positions(strays, more_names)
    return pl.concat([names, more_names]), places


def _one_from_each(buckets: Array, size: int) -> tuple[Array, Array]:
    """One item from each bucket in use, and for every item the place of its bucket among those."""
    table = np.full(size, -1, np.int32)
    table[buckets] = np.arange(len(buckets), dtype=np.int32)
    used = np.flatnonzero(table >= 0)
    holders = table[used]
    table[used] = np.arange(len(used))
    return holders, table[buckets]


def _spans(parts: Sequence[Any]) -> list[slice]:
    starts = np.cumsum([0, *map(len, parts)])
    return [slice(start, end) for start, end in pairwise(starts)]


def positions(ids: Any, among: Any) -> Array:
    """Where each id is among some distinct ones, or -1."""
    import polars as pl

    ids, among = pl.Series(ids, dtype=pl.String), pl.Series(among, dtype=pl.String)
    numbers = pl.int_range(len(among), dtype=pl.Int32, eager=True)
    found = ids.replace_strict(among, numbers, default=-1, return_dtype=pl.Int32)
    return np.array(found.to_numpy(), np.int32)
