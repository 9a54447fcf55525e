"""The blocks that every readable format draws. Users' text is fenced, but for a Grid's labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gcntrace.algebra.operations import Cell
from gcntrace.algebra.storage import Array


class Gap(str):
    """It stands for rows or columns that are left out. A name that looks the same is no Gap."""


ROW_GAP, COLUMN_GAP = Gap("⋮"), Gap("…")


class Entry(NamedTuple):
    text: str
    cell: Cell | None = None  # None in a gap
    shade: float = 0.0  # from -1 to 1, against the largest number shown
    marked: bool = False


class Grid(NamedTuple):
    """It holds the part of a matrix that is shown. Its labels are users' text."""

    symbol: str
    key: str
    shape: tuple[int, int]
    rows: list[str] | None
    columns: list[str] | None
    entries: list[list[Entry]]
    is_result: bool = False
    spare_columns: bool = False  # its column labels may be left off to save a line
    remark: str = ""
    is_just_shown: bool = False  # it stands right above, so it may be left out to save lines
    follows_sign: bool = False  # so a row's label outside its bracket would read as a number

    @property
    def size(self) -> str:
        return f"{self.shape[0]}×{self.shape[1]}"

    @property
    def typed(self) -> str:
        """Return the key, unless the symbol already spells it."""
        return "" if self.key == self.symbol.rstrip("ᵀ") else self.key

    @property
    def tag(self) -> str:
        key = f"[{self.typed}]" if self.typed else ""
        return f"{key} {self.remark}".strip()

    def slice_columns(self, start: int, stop: int) -> Grid:
        return self._replace(
            columns=self.columns and self.columns[start:stop],
            entries=[row[start:stop] for row in self.entries],
            remark="continued" if start else self.remark,
        )


class Pattern(NamedTuple):
    """It shows where a square matrix is not zero."""

    symbol: str
    filled: Array


Item = Grid | Pattern | str  # a matrix, or a sign between matrices


class Equation(NamedTuple):
    items: list[Item]


class Heading(NamedTuple):
    title: str
    formula: str = ""  # ours alone, so it may be set as maths
    key: str = ""
    number: int | None = None
    is_group: bool = False  # it names the module that ran the steps below it


class Text(NamedTuple):
    text: str
    # Or note, quiet, strong, maths; code, which is to be copied and so is never broken; source,
    # which is a line of a live model; or formula, which is our notation alone.
    kind: str = "plain"


class Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    align: str  # l or r for each column
    bars: Sequence[float] = ()  # from -1 to 1, drawn after each row
    nodes: Sequence[int] = ()  # that the rows stand for, in a page's table of all the labels


class Flow(NamedTuple):
    """It shows matrices with their shapes, and what makes each from the one before."""

    stops: list[str]
    arrows: list[str]


class Curve(NamedTuple):
    losses: Sequence[float]
    kept: int | None = None  # the epoch whose weights were kept, if the val labels chose it

    def means(self, count: int) -> list[float]:
        """Return the mean loss of each of up to `count` equal stretches of epochs."""
        size, count = len(self.losses), min(count, len(self.losses))
        parts = [self.losses[k * size // count : (k + 1) * size // count] for k in range(count)]
        return [sum(part) / len(part) for part in parts]

    def heights(self, count: int) -> list[float]:
        """Return those means as heights from 0 to 1."""
        means = self.means(count)
        return [mean / (max(means) or 1) for mean in means]


Block = Heading | Text | Equation | Table | Flow | Curve
