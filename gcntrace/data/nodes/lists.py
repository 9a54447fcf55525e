"""A list of numbers for each node: its vector, or the indices of the features that it has."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.data.tables.numbers import PLAIN, is_number
from gcntrace.data.tables.table import Table
from gcntrace.errors import GcntraceError, counted, quoted
from gcntrace.graph.names import is_blank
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


_NAMED_AS_FEATURES = re.compile(r"feat|attr|emb|vec|words|indices|^[xh]$", re.IGNORECASE)
_USUAL_NAMES = ("feat", "feature", "features")
_PAIRS_OF_FLAGS = {"0,0", "0,1", "1,0", "1,1"}
_AMOUNT = re.compile(r"\(feature_amount: ?([0-9]{1,9})\)")


def find_list_columns(table: Table, free: list[int]) -> list[int]:
    """Those among the columns that have no other use."""
    others = [j for j in free if j != 0]
    found = [j for j in free if _holds_features(table, j, is_alone=others in ([], [j]))]
    for j in free:
        if j not in found and _could_be_pairs(table, j):
            table.notes.append(
                f"{table.name}: {table.title(j)} is read with decimal commas. If it holds lists, "
                "put them in brackets."
            )
    return found


def _could_be_pairs(table: Table, j: int) -> bool:
    if table.title(j).casefold() not in _USUAL_NAMES or table.separator == ";":
        return False
    return any(re.fullmatch("[0-9]+,[0-9]+", cell) for cell in table.head_column(j))


def _holds_features(table: Table, j: int, *, is_alone: bool) -> bool:
    if _AMOUNT.search(table.title(j)):
        return True
    cells = [cell for cell in set(table.head_column(j)) if not is_blank(cell)]
    several = [cell for cell in cells if not is_number(cell)]
    has_usual_name = table.title(j).casefold() in _USUAL_NAMES
    if not several:
        return has_usual_name and bool(cells) and _PAIRS_OF_FLAGS.issuperset(cells)
    if not all(map(is_list, several)):
        return False
    if has_usual_name or (_NAMED_AS_FEATURES.search(table.title(j)) and len(several) > 1):
        return True
    if 2 * len(several) <= len(cells) or not table.source.has_lines:
        return False  # a slip among numbers, or perhaps a drawing's positions
    if is_alone and j != 0:
        return True
    # Whole numbers under another name may as well be dates or telephone numbers.
    return "." in "".join(cells) and len(lengths(cells)) == 1


def read_list_column(
    table: Table, j: int, cells: list[str], lines: Array, notes: list[str]
) -> tuple[Value, list[str]]:
    """The features that the column holds, and their names."""

    def fault(row: int, problem: str) -> GcntraceError:
        return table.error(lines[row], j, problem)

    declared = _AMOUNT.search(table.title(j))
    amount = int(declared[1]) if declared else 0
    counts = lengths(cells)
    if not counts:
        raise fault(0, "every list is empty. Leave the column out with --ignore.")
    width = counts.most_common(1)[0][0]
    are_even = len(counts) == 1 and amount in (0, width)
    are_indices = not are_even and could_be_indices(cells)
    X = of_indices(cells, table.name, amount) if are_indices else of_vectors(cells, width, fault)
    title = _AMOUNT.sub("", table.title(j)).strip()
    notes.append(f"{table.name}: {title} holds {described(X, are_indices=are_indices)}.")
    if not (are_indices or declared) and are_sets(cells):
        notes.append(
            f"If those are indices among N features, name the column {title}(feature_amount:N)."
        )
    return X, [f"{title}_{k}" for k in range(X.shape[1])]
