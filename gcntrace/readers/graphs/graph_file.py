"""A file that is being read as a graph, as every form sees it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from gcntrace.errors import GcntraceError
from gcntrace.readers import binary
from gcntrace.readers.source import Source
from gcntrace.readers.tables import headings
from gcntrace.readers.tables.rows import MARKS, head_lines
from gcntrace.readers.tables.table import Table


@dataclass
class GraphFile:
    """The file and the options that bear on its form. Each view of it is made when first used."""

    source: Source
    columns: Sequence[str] = ()  # --columns
    matrix: bool = False  # --matrix
    directed: bool = False  # --directed
    notes: list[str] = field(default_factory=list)  # on how it was opened

    @cached_property
    def text(self) -> Source:
        """The file as text. A spreadsheet becomes its rows."""
        return binary.as_table(self.source, self.notes)

    @cached_property
    def head(self) -> list[str]:
        """The first lines that are not blank."""
        return [line for line in head_lines(self.text) if line.strip()]

    @cached_property
    def rows(self) -> list[str]:
        """Those of the first lines that do not start as comments do."""
        return [line for line in self.head if not line.startswith(MARKS)]

    @cached_property
    def table(self) -> Table:
        table = Table(self.text, self._has_usual_name, self._is_surely_header)
        table.notes += self.notes
        return table

    @property
    def is_told(self) -> bool:
        """Whether an option says what the table holds, so that no form needs to guess."""
        return bool(self.columns) or self.matrix

    def refuse_columns(self) -> None:
        """For the forms that are no tables."""
        if self.columns:
            raise GcntraceError(
                f"--columns is for tables, and {self.source.name} is none. Drop it."
            )

    def _is_surely_header(self, cells: Sequence[str]) -> bool:
        names = {name.casefold() for name in self.columns if not name.isdecimal()}
        given = names and names <= {cell.lstrip("#% ").casefold() for cell in cells}
        return bool(given) or headings.names_both_ends(cells)

    def _has_usual_name(self, cells: Sequence[str]) -> bool:
        usual = headings.find(headings.SOURCE + headings.TARGET + headings.WEIGHT, cells)
        from_cypher = any(re.fullmatch(r"[a-z]\.(name|id)", cell) for cell in cells)
        return bool(usual) or from_cypher or self._is_surely_header(cells)
