"""Columns whose cells hold a vector or a list of indices, as Geom-GCN and DGL write them."""

from __future__ import annotations

import re

from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError
from gcntrace.graph.names import is_blank
from gcntrace.readers.nodes import lists
from gcntrace.readers.nodes.node_file import NodeFile
from gcntrace.readers.tables.numbers import is_number
from gcntrace.readers.tables.table import Table

_NAMED_AS_FEATURES = re.compile(r"feat|attr|emb|vec|words|indices|^[xh]$", re.IGNORECASE)
_USUAL_NAMES = ("feat", "feature", "features")
_PAIRS_OF_FLAGS = {"0,0", "0,1", "1,0", "1,1"}
_AMOUNT = re.compile(r"\(feature_amount: ?([0-9]{1,9})\)")


def find(table: Table, free: list[int]) -> list[int]:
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
    if not all(map(lists.is_list, several)):
        return False
    if has_usual_name or (_NAMED_AS_FEATURES.search(table.title(j)) and len(several) > 1):
        return True
    if 2 * len(several) <= len(cells) or not table.source.has_lines:
        return False  # a slip among numbers, or perhaps a drawing's positions
    if is_alone and j != 0:
        return True
    # Whole numbers under another name may as well be dates or telephone numbers.
    return "." in "".join(cells) and len(lists.lengths(cells)) == 1


def read(file: NodeFile, j: int, cells: list[str], lines: Array) -> tuple[Value, list[str]]:
    """The features that the column holds, and their names."""
    table = file.table

    def fault(row: int, problem: str) -> GcntraceError:
        return table.error(lines[row], j, problem)

    declared = _AMOUNT.search(table.title(j))
    amount = int(declared[1]) if declared else 0
    lengths = lists.lengths(cells)
    if not lengths:
        raise fault(0, "every list is empty. Leave the column out with --ignore.")
    width = lengths.most_common(1)[0][0]
    are_even = len(lengths) == 1 and amount in (0, width)
    are_indices = not are_even and lists.could_be_indices(cells)
    if are_indices:
        X = lists.of_indices(cells, file.name, amount)
    else:
        X = lists.of_vectors(cells, width, fault)
    title = _AMOUNT.sub("", table.title(j)).strip()
    file.notes.append(f"{file.name}: {title} holds {lists.described(X, are_indices=are_indices)}.")
    if not (are_indices or declared) and lists.are_sets(cells):
        file.notes.append(
            f"If those are indices among N features, name the column {title}(feature_amount:N)."
        )
    return X, [f"{title}_{k}" for k in range(X.shape[1])]
