"""The quick way through a chunk of a table, for when every line is a full, ordinary row.

NumPy does the parsing. Whatever it might read differently from `csv` gives None instead, and the
caller takes the careful way, which also finds the line of any fault.
"""

from __future__ import annotations

import io
from collections.abc import Collection, Sequence
from itertools import groupby

import numpy as np

from gcntrace.algebra.storage import Array

Kinds = Sequence[type | None]  # of each column: int, float, object for text, or None if unused
Runs = dict[int, Array]  # neighbouring columns of one kind, by the position of the first

_TENS = 10.0 ** np.arange(15)


def read(
    text: str, separator: str, kinds: Kinds, trailing: int, ids: Collection[int]
) -> Runs | None:
    """`trailing` blank cells may end each line. Columns of `ids` come as integers if they are."""
    if trailing > 0:
        text = text.replace(separator * trailing + "\n", "\n")
    if text.isspace():
        return None
    if separator != " " and '"' in text and ' "' in text:
        return None  # NumPy would keep the quotes of a cell that starts with a space
    if ids and _spells_integers(text):
        numbered = [int if j in ids else kind for j, kind in enumerate(kinds)]
        if runs := _numbers_as_integers(text, separator, numbered) or _load(
            text, separator, numbered
        ):
            return runs
    return _numbers_as_integers(text, separator, kinds) or _load(text, separator, kinds)


def _load(text: str, separator: str, kinds: Kinds, parse_as: type = float) -> Runs | None:
    runs = [(kind, [j for j, _ in run]) for kind, run in groupby(enumerate(kinds), lambda x: x[1])]
    dtype = [
        (str(js[0]), parse_as if kind is float else kind or "U1", (len(js),)) for kind, js in runs
    ]
    try:
        delimiter = None if separator == " " else separator
        rows = np.loadtxt(io.StringIO(text), dtype, None, delimiter, quotechar='"', ndmin=1)
    except ValueError:
        return None
    found = {js[0]: rows[str(js[0])] for _, js in runs}
    if len(rows) < text.count("\n") or text[text.rfind("\n", 0, -1) + 1 :].count('"') % 2:
        return None
    if not all(np.isfinite(x).all() for x in found.values() if x.dtype == float):
        return None
    # Comments and blank rows fail to parse as numbers, but pass as text.
    if "#" in text or "%" in text or not {int, float} & set(kinds):
        unusual = "\n#", "\n%", "\n ", "\n\t", '\n""', f"\n{separator}"
        if any(start in f"\n{text}" for start in unusual):
            return None
    return found


def _numbers_as_integers(text: str, separator: str, kinds: Kinds) -> Runs | None:
    """NumPy parses integers five times faster than floats, so read 1.25 as 125 and divide by 100.

    Both are exact in float64, so the quotient is the very float that the text would have given.
    """
    if float not in kinds:
        return None
    if "." not in text:
        return _load(text, separator, kinds, int)
    if not text.isascii() or any(x in text for x in ' \t"'.replace(separator, "")):
        return None
    raw = text.encode()
    b = np.frombuffer(raw, np.uint8)
    points = np.flatnonzero(b == ord("."))
    ends = np.flatnonzero((b == ord(separator)) | (b == ord("\n")))
    if len(ends) % len(kinds) or (b.take(points + 1) - ord("0") > 9).any():
        return None
    is_float = np.array([kind is float for kind in kinds])
    cells = np.flatnonzero(np.tile(is_float, len(ends) // len(kinds)))
    if len(cells) != len(points):  # else each number has one, as is checked next
        cells = np.searchsorted(ends, points)
        if not (is_float.take(cells % len(kinds)).all() and np.diff(cells).all()):
            return None
    decimals = ends.take(cells) - points - 1
    is_inside = decimals.min() > 0 and (np.append(-1, ends).take(cells) < points).all()
    if not is_inside or decimals.max() > 14:
        return None
    divisors = np.ones((len(ends) // len(kinds), len(kinds)))
    divisors.ravel()[cells] = _TENS.take(decimals)
    runs = _load(raw.translate(None, b".").decode(), separator, kinds, int) or {}
    for j in filter(is_float.__getitem__, runs):
        if not -(2**53) < runs[j].min() <= runs[j].max() < 2**53:
            return None
        runs[j] = runs[j] / divisors[:, j : j + runs[j].shape[1]]
    return runs or None


def _spells_integers(text: str) -> bool:
    """Whether reading ids as integers loses nothing: there is no 007, +7 or -0 anywhere."""
    if not text.isascii() or "+" in text or ("-" in text and "-0" in text.replace("-0.", "")):
        return False
    b = np.frombuffer(f"\n{text}".encode(), np.uint8)
    digit = b - ord("0") < 10
    return not ((b[1:-1] == ord("0")) & digit[2:] & ~digit[:-2] & (b[:-2] != ord("."))).any()
