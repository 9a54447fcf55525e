"""A list of numbers for each node: its vector, or the indices of the features that it has."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.graph.names import is_blank
from gcntrace.readers.tables.numbers import PLAIN
from gcntrace.system import limits

Fault = Callable[[int, str], GcntraceError]  # the error for a row, given what is wrong with it

_MOST_INDICES = 5_000_000
_BLOCK = 1_000_000  # numbers, so that a sparse matrix is never dense as a whole
_AS_SPACES = str.maketrans(",;|[]()", " " * 7)
_ONLY_INDICES = re.compile(r"[0-9\s,;|\[\]()]*")


def items(cell: str) -> list[str]:
    """
    >>> items("[0.5, 2]"), items("1,4,2"), items("NA")
    (['0.5', '2'], ['1', '4', '2'], [])
    """
    if len(cell) < 5 and is_blank(cell):
        return []
    return cell.translate(_AS_SPACES).split()


def is_list(cell: str) -> bool:
    """Whether it holds nothing but numbers, however few."""
    return all(PLAIN.fullmatch(x) or is_blank(x) for x in set(items(cell)))


def could_be_indices(cells: Sequence[str]) -> bool:
    """Whole numbers that seldom repeat within a list, as the 0s of a vector would."""
    if not all(_ONLY_INDICES.fullmatch(cell) or is_blank(cell) for cell in cells):
        return False
    lists = list(map(items, cells[:1000]))
    if {x for row in lists for x in row} <= {"0", "1"} and any(len(row) > 2 for row in lists):
        return False
    return 2 * sum(len(set(row)) for row in lists) > sum(map(len, lists))


def are_sets(cells: Sequence[str]) -> bool:
    """Whether even lists of one length look like indices: no repeats, and not just 0s and 1s."""
    lists = list(map(items, cells[:1000]))
    if any(len(set(row)) < len(row) for row in lists):
        return False
    return could_be_indices(cells) and not {x for row in lists for x in row} <= {"0", "1"}


def lengths(cells: Sequence[str]) -> Counter[int]:
    """How many lists there are of each length, besides the empty ones."""
    return Counter(filter(None, (len(items(cell)) for cell in cells)))


def of_indices(cells: Sequence[str], name: str, width: int = 0) -> Value:
    """A 1 at each index, however often it is listed. There are at least `width` columns."""
    lists = [np.unique(np.array(items(cell), float)) for cell in cells]
    columns = np.concatenate(lists)
    width = max(width, int(min(columns.max(initial=0), 1e18)) + 1)
    require_width(width, name)
    rows = np.repeat(np.arange(len(lists)), list(map(len, lists)))
    ones = np.ones(len(rows))
    return storage.from_entries(rows, columns.astype(int), ones, (len(lists), width))


def require_width(width: int, name: str) -> None:
    limits.require(f"features in {name}", width, _MOST_INDICES, "Number them from 0, with no gaps.")


def of_vectors(cells: Sequence[str], width: int, fault: Fault) -> Value:
    """Return each list as a row, with NaN where a number is missing."""

    def vector(row: int) -> Array:
        numbers = items(cells[row]) or ["nan"] * width
        if len(numbers) != width:
            count = counted(len(numbers), "number")
            raise fault(row, f"the vector has {count}, not {width}. Give whole vectors.")
        try:
            values = np.array(numbers, float)
        except ValueError:
            word = next(x for x in numbers if not PLAIN.fullmatch(x))
            raise fault(row, f"{quoted(word)} is not a number. Correct it.") from None
        if np.isinf(values).any():
            raise fault(row, "a number is infinite. Give a finite number.")
        return values

    def blocks() -> Iterator[Array]:
        height = max(1, _BLOCK // width)
        for start in range(0, len(cells), height):
            yield np.array([vector(row) for row in range(len(cells))[start : start + height]])

    return storage.stack(blocks(), rows=len(cells))


def described(X: Value, *, are_indices: bool) -> str:
    if are_indices:
        return f"lists of indices, read as {counted(X.shape[1], 'feature')} of 0s and 1s"
    return f"vectors, read as {counted(X.shape[1], 'feature')}"
