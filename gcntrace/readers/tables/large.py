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
from gcntrace.readers.tables import regular
from gcntrace.readers.tables.regular import Columns, Kinds

BYTES = 2**24  # a file is large past this size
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


def in_turn(sources: Any, targets: Any) -> Any:
    """Two columns of ids as one series of text: each edge's source, then its target."""
    import polars as pl

    ends = pl.concat([pl.Series(cells).cast(pl.String) for cells in (sources, targets)])
    return ends.gather(np.arange(len(ends)).reshape(2, -1).T.ravel())


def numbered(parts: Sequence[Any]) -> tuple[list[str], Array]:
    """The distinct ids in these series in order of appearance, and each id's place among them."""
    import polars as pl

    ids = pl.concat(parts)
    # Looking up hashes takes a third of the time of looking up text.
    names, places = _numbered_by(ids, ids.hash())
    starts = np.cumsum([0, *map(len, parts)])
    spelled = (names.gather(places[start:end]) for start, end in pairwise(starts))
    if not all(map(pl.Series.equals, spelled, parts)):  # two ids share a hash
        names, places = _numbered_by(ids, ids)
    return names.to_list(), places


def _numbered_by(ids: Any, keys: Any) -> tuple[Any, Array]:
    import polars as pl

    firsts = keys.arg_unique()
    numbers = pl.int_range(len(firsts), dtype=pl.Int32, eager=True)
    places = keys.replace_strict(keys.gather(firsts), numbers)
    return ids.gather(firsts), places.to_numpy(writable=True)
