"""What every format of graph is given, and what it gives back."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

import numpy as np

from gcntrace.algebra.storage import Array, Value
from gcntrace.data import binary
from gcntrace.data.reading import Reading
from gcntrace.data.source import Source
from gcntrace.data.tables import headings
from gcntrace.data.tables.numbers import is_number
from gcntrace.data.tables.rows import MARKS, head_lines
from gcntrace.data.tables.table import Table
from gcntrace.errors import GcntraceError
from gcntrace.graph.edges import Edges
from gcntrace.graph.names import clean_all, whole_ids


@dataclass
class Listing:
    names: list[str]
    edges: Edges  # with positions in `names` as their ends
    description: str  # how the file was read
    notes: list[str] = field(default_factory=list)
    lines: Array | None = None  # of each edge
    is_sorted: bool = False  # the names are in natural order already
    uses_polars: bool = False
    has_float_ids: bool = False  # the file wrote 1.0 for the node 1
    directed: bool | None = None  # what the file says of itself, if anything
    undirected: Array | None = None  # which of its edges are, if only some
    header: tuple[str, ...] = ()  # of a table whose columns an option named
    attributes: Source | None = None  # a table of the nodes, if the file holds one
    drawing: list[str] = field(default_factory=list)  # the attributes that only draw a node
    features: Value | None = None  # X, where the file holds it as an array
    columns: dict[str, list[str]] = field(default_factory=dict)  # the labels and split beside it

    def with_whole_ids(self) -> Listing:
        """With ids such as 1.0 as integers, if every id is whole."""
        wholes = whole_ids(self.names)
        if wholes == self.names:
            return self
        old, new = next(pair for pair in zip(self.names, wholes, strict=True) if pair[0] != pair[1])
        merged = Numbering()
        edges = self.edges.renumbered(merged(wholes))
        note = f"Every id is a whole number, so {old} is the node {new}."
        notes = [*self.notes, note]
        return replace(self, names=merged.names, edges=edges, notes=notes, has_float_ids=True)


class Numbering:
    """Gives each distinct id a number, counting ids that clean to the same text as one."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = defaultdict(count().__next__)

    def __call__(self, ids: Iterable[str]) -> Array:
        return np.fromiter(map(self._numbers.__getitem__, ids), np.int32)

    @property
    def names(self) -> list[str]:
        return list(self._numbers)

    def finish(self, edges: Edges) -> tuple[list[str], Edges]:
        return cleaned(self.names, edges)


def cleaned(ids: list[str], edges: Edges) -> tuple[list[str], Edges]:
    """Distinct ids as names, with those that clean to the same text made one node."""
    names = clean_all(ids)
    if names == ids or len(set(names)) == len(names):
        return names, edges
    merged = Numbering()
    rows = merged(names)
    return merged.names, edges.renumbered(rows)


@dataclass
class GraphFile:
    """The file and the options that bear on its form. Each view of it is made when first used."""

    source: Source
    reading: Reading = field(default_factory=Reading)
    node_table: Source | None = None  # these two are evidence of what is a node
    labels: Source | None = None
    notes: list[str] = field(default_factory=list)  # on how it was opened

    @property
    def columns(self) -> Sequence[str]:
        return self.reading.columns

    @property
    def matrix(self) -> bool:
        return self.reading.matrix

    @property
    def two_mode(self) -> bool | None:
        return self.reading.two_mode

    @property
    def is_for_old_model(self) -> bool:
        """Whether the edges must be read as they were for a saved model of format 1 or 2."""
        return self.reading.model.reading.predates_format_3

    def as_saved(self) -> GraphFile:
        """Return it with a saved model's --columns and the like, if it has the same columns."""
        saved = self.reading.model.reading
        if not saved.edge_header or self.has_layout_option:
            return self
        two_mode = saved.two_mode if self.two_mode is None else self.two_mode
        reading = replace(
            self.reading, columns=saved.columns, matrix=saved.matrix, two_mode=two_mode
        )
        file = replace(self, reading=reading, notes=[])
        with suppress(GcntraceError):
            table, columns = file.table, {name.casefold() for name in saved.columns}
            is_named = bool(columns) and columns <= {x.casefold() for x in table.header or ()}
            if is_named or list(saved.edge_header) == [table.title(j) for j in range(table.width)]:
                return file
        return self

    def knows_node(self, name: str) -> bool:
        """Say whether a saved model, the table of the nodes or the labels name this node."""
        model = self.reading.model
        is_saved = name in model.nodes or (name in model.features and not self.node_table)
        return is_saved or any(_has_cell(text, name) for text in self._evidence.values())

    def table_lists(self, nodes: Sequence[str]) -> bool:
        """Say whether the table of the nodes has these, and so would have any other node too."""
        text = self._evidence.get(self.node_table)
        return text is not None and all(_has_cell(text, name) for name in nodes)

    @cached_property
    def _evidence(self) -> dict[Source | None, Source]:
        found: dict[Source | None, Source] = {}
        for source in filter(None, (self.node_table, self.labels)):
            if source.suffix not in (".npy", ".npz", ".mtx"):
                found[source] = binary.as_table(source, [])
        return found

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
        table = Table(self.text, self._has_usual_name, self.names_header)
        table.notes += self.notes
        return table

    @property
    def has_layout_option(self) -> bool:
        """Whether an option says what the table holds, so that no form needs to guess."""
        return bool(self.columns) or self.matrix

    def refuse_columns(self) -> None:
        """For the forms that are no tables."""
        if self.columns:
            raise GcntraceError(
                f"--columns is for tables, and {self.source.name} is none. Drop it."
            )

    def names_header(self, cells: Sequence[str]) -> bool:
        """Say whether --columns, or the usual names of both ends, show this to be a header."""
        names = {name.casefold() for name in self.columns if not name.isdecimal()}
        given = names and names <= {cell.lstrip("#% ").casefold() for cell in cells}
        return bool(given) or headings.names_both_ends(cells)

    def _has_usual_name(self, cells: Sequence[str]) -> bool:
        usual = headings.find(headings.SOURCE + headings.TARGET + headings.WEIGHT, cells)
        from_cypher = any(re.fullmatch(r"[a-z]\.(name|id)", cell) for cell in cells)
        return bool(usual) or from_cypher or self.names_header(cells)


def _has_cell(source: Source, name: str) -> bool:
    """Say whether a cell is this name. A first line with no number may be the header."""
    escaped = re.escape(name)
    cell = re.compile(rf'{escaped}(?<![^\s,;|"]{escaped})(?![^\s,;|"])')
    for first, text in source.chunks():
        start = text.index("\n") if first == 1 and _is_header(text.partition("\n")[0]) else 0
        if cell.search(text, start):
            return True
    return False


def _is_header(line: str) -> bool:
    return not any(map(is_number, re.split(r'[\s,;|"]+', line)))
