"""What a table declares about its labels: which are held out, and which are our own guesses."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, quoted
from gcntrace.graph import column_names
from gcntrace.graph.graph import NodeTable
from gcntrace.graph.names import clean_label, is_blank

# Each part's usual names. A node that is in several parts is in the last of them.
PARTS = {"train": "train(ing)?", "val": "val(id|idation)?|dev", "test": "test(ing)?"}
_AFFIX = "(?:is|in|masks?|set|split|idx|index|indices|ids?|nodes?)*"
MASKS = {part: f"{_AFFIX}(?:{name}){_AFFIX}[0-9]*" for part, name in PARTS.items()}

_TRUE, _FALSE = {"1", "true", "yes", "t", "y", "x"}, {"0", "false", "no", "f", "n"}
_STATUSES = {"given", "agreed", "review", "no path"}
_WRITTEN_BY_FIT = re.compile("given|score|status|predicted|graph_alone|score_.+")


def part_of(cell: str) -> str | None:
    """Return the part of a split that a cell names, "" for a blank, or None for anything else."""
    text = column_names.normalised(cell)
    if is_blank(cell):
        return ""
    return next((part for part, name in PARTS.items() if re.fullmatch(name, text)), None)


def names_parts(cells: Iterable[str]) -> bool:
    """Say whether these cells are those of a split, whatever their column is called."""
    parts = set()
    for cell in set(cells):
        parts.add(part_of(cell))
        if None in parts:
            return False
    return "train" in parts and bool(parts & {"val", "test"})


def may_declare(title: str) -> bool:
    """Say whether a column of this name may be one that this module reads."""
    role = *MASKS.values(), *column_names.SPLIT
    return column_names.has_role(role, title) or bool(_WRITTEN_BY_FIT.fullmatch(title))


def from_members(members: Mapping[str, Array], size: int) -> list[str]:
    """Return each node's part. With no train part, that is whatever is not held out."""
    split = np.full(size, "" if "train" in members else "train", object)
    for part in PARTS:
        split[members.get(part, [])] = part
    return list(split)


class Declared:
    """The columns of a table that describe its labels, and so are never features."""

    def __init__(self, table: NodeTable, size: int, skipped: Sequence[str] = ()) -> None:
        self._table, self._size = table, size
        header = [name for name in table.header if name not in skipped]
        named = column_names.find_names(column_names.SPLIT, header)
        texts = (name for name in header if name in table.texts and name not in named)
        self._splits = named + [name for name in texts if names_parts(table.texts[name])]
        self._masks = self._find_masks(header)
        self._ours = self._find_ours(header)

    def _cells(self, column: str) -> list[str]:
        return self._table.cells(column, self._size)

    def _is_true(self, column: str) -> list[bool] | None:
        """Return the column as booleans, or None if it holds anything else."""
        cells = self._cells(column)
        meaning = {cell: clean_label(cell).casefold() for cell in set(cells)}
        if not all(x in _TRUE or x in _FALSE or is_blank(x) for x in meaning.values()):
            return None
        return [meaning[cell] in _TRUE for cell in cells]

    def _find_masks(self, header: Sequence[str]) -> dict[str, list[str]]:
        masks = {}
        for part, pattern in MASKS.items():
            names = column_names.find_names((pattern,), header)
            if found := [x for x in names if _is_called_mask(x) or self._is_true(x) is not None]:
                masks[part] = found
        if any(_is_called_mask(names[0]) for names in masks.values()):
            return masks
        # Columns such as train, is_valid and test may be about something else, unless they part
        # the nodes between them.
        is_lone = len(masks) == 1 and part_of(masks.get("train", ["train"])[0])
        if "train" not in masks or is_lone:
            return {}
        memberships = np.sum([self._is_true(names[0]) or [] for names in masks.values()], axis=0)
        return masks if memberships.max() == 1 else {}

    def _find_ours(self, header: Sequence[str]) -> list[str]:
        ours = [name for name in header if _WRITTEN_BY_FIT.fullmatch(name)]
        if "status" in ours and {"given"} < set(self._cells("status")) - {""} <= _STATUSES:
            return ours
        is_ours = "given" in ours and "predicted" in ours and self._is_true("given") is not None
        return ours if is_ours else []

    @property
    def columns(self) -> dict[str, str]:
        """Return each such column, with what it is."""
        masks = [name for names in self._masks.values() for name in names]
        return dict.fromkeys([*self._splits, *masks], "the split") | dict.fromkeys(
            self._ours, "written by fit"
        )

    def split(self) -> list[str] | None:
        """Return each node's part, if there is a split. Of several, it is the first."""
        for column in self._splits:
            if any(parts := self._read_parts(column)):
                return parts
        members = {}
        for part, (name, *_) in self._masks.items():
            if (is_member := self._is_true(name)) is None:
                raise GcntraceError(
                    f"{self._table.name}: the mask {quoted(name)} must hold 1 and 0, or True and "
                    "False. Correct it, or delete the column."
                )
            members[part] = np.flatnonzero(is_member)
        return from_members(members, self._size) if members else None

    def _read_parts(self, column: str) -> list[str]:
        cells = self._cells(column)
        parts = {cell: part_of(cell) for cell in dict.fromkeys(cells)}
        for cell, part in parts.items():
            if part is None:
                raise GcntraceError(
                    f"{self._table.place(cells.index(cell), column)}: {quoted(cell)} is not train, "
                    "val or test. Write one of those, or leave it blank."
                )
        return [parts[cell] or "" for cell in cells]

    def filled_in(self, labels: Sequence[str]) -> list[bool]:
        """Say of each label whether `fit` wrote it. One that was corrected since is the user's."""
        is_guess = [bool(self._ours)] * self._size
        if "given" in self._ours and (given := self._is_true("given")):
            is_guess = [not x for x in given]
        if "status" in self._ours:
            is_guess = [
                x and y != "given" for x, y in zip(is_guess, self._cells("status"), strict=True)
            ]
        if "predicted" in self._ours:
            rows = zip(is_guess, labels, self._cells("predicted"), strict=True)
            is_guess = [x and clean_label(label) == clean_label(ours) for x, label, ours in rows]
        return is_guess


def _is_called_mask(title: str) -> bool:
    return "mask" in title.casefold()
