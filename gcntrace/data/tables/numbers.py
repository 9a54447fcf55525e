"""Cells to numbers, with a record of those that are not."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.graph.names import is_blank

PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_COMMA = re.compile(r"[-+]?[0-9]*,[0-9]+([eE][-+]?[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_GROUPED = re.compile(r"[-+]?[0-9]{1,3}([,.' ’][0-9]{3})+([.,][0-9]+)?")
_INFINITE = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)
_UNITS = frozenset("$€£¥₹₩₽₺₪฿%")
# Patterns that few files need are kept as text, since compiling them would slow every start.
_AMOUNT = (
    r"(?P<sign>[-+(]?)(?P<before>{0}?) ?(?P<digits>-?[.,]?\d[\d.,'’ ]*?) ?(?P<after>{0}?)\)?"
).format(f"[{''.join(sorted(_UNITS))}]")


def _to_ascii(cell: str) -> str:
    """Return full-width digits, no-break spaces and the true minus sign as their ASCII forms."""
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")


def _split_unit(text: str) -> tuple[str, str]:
    """Return an amount of money or a percentage as a plain number, and its unit.

    >>> [_split_unit(x)[0] for x in ("$1,200", "($5.50)", "1.200,50 €", "12%", "a%")]
    ['1200', '-5.50', '1200,50', '12e-2', 'a%']
    """
    if _UNITS.isdisjoint(text):
        return text, ""
    is_accounting_zero = text[0] in _UNITS and text[1:].lstrip(" ") == "-"
    found = re.fullmatch(_AMOUNT, text[:-1] + "0" if is_accounting_zero else text)
    if not found or len(unit := found["before"] + found["after"]) != 1 or found["before"] == "%":
        return text, ""
    number = found["sign"].replace("(", "-") + found["digits"]
    if unit == "%":
        return f"{number}e-2", unit
    # Money has two decimals, so three digits make a group, except after the point of $1.299.
    marks = ",'’ " if found["before"] in ("$", "£") or number.lstrip("+-")[0] == "0" else ".,'’ "
    return re.sub(rf"[{marks}](?=\d{{3}}(?!\d))", "", number), unit


def is_number(cell: str) -> bool:
    """Say whether a cell is written as a number, even one that cannot be used."""
    text, _ = _split_unit(_to_ascii(cell))
    return any(form.fullmatch(text) for form in (PLAIN, _COMMA, _GROUPED, _INFINITE))


class Found(NamedTuple):
    line: int
    text: str
    problem: str = ""


class Tally:
    """What one column holds besides plain numbers. Those cells are read as NaN."""

    def __init__(self) -> None:
        self.missing = self.words = 0
        self.first_missing: Found | None = None
        self.first_bad: Found | None = None
        self.first_comma: Found | None = None
        self.has_points = False
        self.unit = ""  # a currency's sign, or %
        self.comma_is_decimal = False  # some cell, such as 1,5, can mean nothing else
        self.thousands = ""  # the mark that groups the digits, once the table has settled that

    def parse(self, cells: Sequence[str], lines: Array, blank: float = math.nan) -> Array:
        if self.thousands:
            cells = list(map(self._ungroup, cells))
        joined = "".join(cells)
        if joined.isascii() and "_" not in joined:
            with suppress(ValueError):
                numbers = np.array(cells, float)
                if np.isfinite(numbers).all():
                    self.has_points |= "." in joined
                    return numbers
        pairs = zip(map(str.strip, cells), lines.tolist(), strict=True)
        return np.array([self._parse_cell(cell, line, blank) for cell, line in pairs], float)

    def _ungroup(self, cell: str) -> str:
        if not is_number(cell.strip()):
            return cell
        text = _to_ascii(cell).replace(self.thousands, "")
        return text.replace(",", ".")  # any comma that is left is a decimal one

    def _parse_cell(self, cell: str, line: int, blank: float) -> float:
        text = _to_ascii(cell)
        if not text and not math.isnan(blank):
            return blank
        if is_blank(text):
            self.missing += 1
            self.first_missing = self.first_missing or Found(line, cell)
            return math.nan
        text, unit = _split_unit(text)
        self.unit = self.unit or unit
        if unit not in ("", self.unit):
            problem = f"is in {unit}, but others in the column are in {self.unit}. Use one unit."
            self.first_bad = self.first_bad or Found(line, cell, problem)
            return math.nan
        if _COMMA.fullmatch(text):
            self.first_comma = self.first_comma or Found(line, cell)
            self.comma_is_decimal |= not _MAYBE_THOUSANDS.fullmatch(text)
            text = text.replace(",", ".")
        elif PLAIN.fullmatch(text):
            self.has_points |= "." in text
        if PLAIN.fullmatch(text) and math.isfinite(number := float(text)):
            return number
        if _GROUPED.fullmatch(text):
            problem = "has thousands separators, but the column is not all alike. Remove them."
        elif is_number(text):
            problem = "is infinite. Give a finite number."
        else:
            problem = "is not a number. Correct it."
            self.words += 1
        self.first_bad = self.first_bad or Found(line, cell, problem)
        return math.nan

    def problem(self, commas_are_decimal: bool) -> Found | None:
        """Return the first cell that stops this column from being read as numbers."""
        if self.first_bad or not self.first_comma:
            return self.first_bad
        if self.has_points:
            doubt = (
                "has a comma, but other numbers in the column have a point. Use the same in all."
            )
        elif not commas_are_decimal:
            doubt = "could have a decimal comma or a thousands comma. Write it like 1.234 or 1234."
        else:
            return None
        return self.first_comma._replace(problem=doubt)


_DECIMAL_MARKS = {",": "[.]", ".": ",", " ": "[.,]", "'": "[.,]", "’": "[.,]"}
_FITS = {
    mark: rf"[-+−]?([1-9][0-9]{{0,2}}([{mark}][0-9]{{3}})+|[0-9]+)({decimal}[0-9]+)?"
    for mark, decimal in _DECIMAL_MARKS.items()
}
_GROUP = re.compile(r"[,.'’ \xa0\u202f][0-9]{3}(?![0-9])")
# Two marks in one number, or a mark that is never a decimal one.
PROOF_OF_GROUPING = r"[,.][0-9]{3}[,.][0-9]|['’ \xa0\u202f](?<=[0-9].)[0-9]{3}"


class Grouping:
    """What a column's cells say of the mark that groups its digits."""

    def __init__(self, cells: Iterable[str] = ()) -> None:
        self._fitting = set(_FITS)
        self._characters: set[str] = set()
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
                self._fitting = {mark for mark in self._fitting if re.fullmatch(_FITS[mark], text)}
                self._characters.update(text)
                self.is_proof |= bool(re.search(PROOF_OF_GROUPING, text))

    @property
    def mark(self) -> str:
        """Return the mark that could group the digits of every number, or ""."""
        marks = {mark for mark in self._fitting if mark in self._characters}
        return marks.pop() if len(marks) == 1 else ""


def suspect_grouping(cells: list[str]) -> str:
    """Return the mark that may group these cells' digits, or ""."""
    return Grouping(cells).mark if _GROUP.search("\n".join(cells)) else ""


def settle_groupings(columns: dict[int, Grouping]) -> dict[int, str]:
    """Return each grouped column's mark. Cells like 1,200 follow a column that proves its own."""
    proved = {x.mark for x in columns.values() if x.is_proof and not x.has_words} - {""}
    return {
        j: column.mark
        for j, column in columns.items()
        if column.mark and (column.is_proof or proved == {column.mark})
    }


def is_word(cell: str) -> bool:
    return not (is_blank(cell) or is_number(cell))


_AS_SPACES = str.maketrans(",;|[]()", " " * 7)


def list_items(cell: str) -> list[str]:
    """Return the items of a list in a cell.

    >>> list_items("[0.5, 2]"), list_items("1,4,2"), list_items("NA")
    (['0.5', '2'], ['1', '4', '2'], [])
    """
    if len(cell) < 5 and is_blank(cell):
        return []
    return cell.translate(_AS_SPACES).split()


def is_list(cell: str) -> bool:
    """Say whether a cell holds nothing but numbers, however few."""
    return all(PLAIN.fullmatch(x) or is_blank(x) for x in set(list_items(cell)))


def list_lengths(cells: Sequence[str]) -> Counter[int]:
    """Return how many lists there are of each length, besides the empty ones."""
    return Counter(filter(None, (len(list_items(cell)) for cell in cells)))
