"""Thousands separators, which are read only where they cannot be decimal marks."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from gcntrace.graph.names import is_blank
from gcntrace.readers.tables.numbers import is_number

_DECIMAL_MARKS = {",": "[.]", ".": ",", " ": "[.,]", "'": "[.,]", "’": "[.,]"}
_FITS = {
    mark: re.compile(rf"[-+−]?([1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+|[0-9]+)({decimal}[0-9]+)?")
    for mark, decimal in _DECIMAL_MARKS.items()
}
_GROUP = re.compile(r"[,.'’ \xa0\u202f][0-9]{3}(?![0-9])")
# Two marks in one number, or a mark that is never a decimal one.
PROOF = re.compile(r"[,.][0-9]{3}[,.][0-9]|['’ \xa0\u202f](?<=[0-9].)[0-9]{3}")


class Evidence:
    """What a column's cells say of the mark that groups its digits."""

    def __init__(self, cells: Iterable[str] = ()) -> None:
        self._fitting = set(_FITS)
        self._seen: set[str] = set()
        self.is_proof = self.has_words = False
        self.add(cells)

    def add(self, cells: Iterable[str]) -> None:
        for cell in set(map(str.strip, cells)):
            if not self._fitting:
                return
            text = unicodedata.normalize("NFKC", cell)
            if text.isdecimal() or is_blank(text):
                continue
            if not is_number(text):
                self.has_words = True
            else:
                self._fitting = {mark for mark in self._fitting if _FITS[mark].fullmatch(text)}
                self._seen.update(text)
                self.is_proof |= bool(PROOF.search(text))

    @property
    def mark(self) -> str:
        """The mark that could group the digits of every number, or ""."""
        marks = {mark for mark in self._fitting if mark in self._seen}
        return marks.pop() if len(marks) == 1 else ""


def suspected(cells: list[str]) -> str:
    """The mark that may group these cells' digits, or ""."""
    return Evidence(cells).mark if _GROUP.search("\n".join(cells)) else ""


def settled(columns: dict[int, Evidence]) -> dict[int, str]:
    """Each grouped column's mark. One of cells like 1,200 follows the columns that prove theirs."""
    proved = {x.mark for x in columns.values() if x.is_proof and not x.has_words} - {""}
    return {
        j: column.mark
        for j, column in columns.items()
        if column.mark and (column.is_proof or proved == {column.mark})
    }
