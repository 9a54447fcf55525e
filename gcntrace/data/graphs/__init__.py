"""The formats of a graph's file, what each reader is given, and what it gives back."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array, Value
from gcntrace.data.reading import Reading
from gcntrace.data.source import Source
from gcntrace.data.tables import Table, as_text, dialect
from gcntrace.data.tables.dialect import MARKS
from gcntrace.data.tables.numbers import is_number
from gcntrace.errors import GcntraceError
from gcntrace.graph import column_names
from gcntrace.graph.edges import Edges
from gcntrace.graph.names import clean_all, whole_ids
from gcntrace.system import imported


class Format(NamedTuple):
    """A format is known by its endings, or else by a test of the file's first lines."""

    reader: str  # a function in data/, from a GraphFile to a ParsedGraph, imported on use
    endings: tuple[str, ...] = ()
    test: str = ""  # a function in detection.py
    takes_columns: bool = False  # it is a table, in which --columns may name the ends


# An ending settles it. Otherwise the first test to say yes does, so the surest come first.
FORMATS = (
    Format("graphs.adjacency.read_npy", (".npy",)),
    Format("graphs.bundles.read_bundle", (".npz", ".mat")),
    Format("workbook.read_graph_sheets", (".xlsx", ".xlsm"), takes_columns=True),
    Format("graphs.networkx_formats.read_graphml", (".graphml",)),
    Format("graphs.networkx_formats.read_gexf", (".gexf",)),
    Format("graphs.networkx_formats.read_gml", (".gml",)),
    Format("graphs.pajek.read_pajek", (".net", ".paj", ".pajek")),
    Format("graphs.line_formats.read_sif", (".sif",)),
    Format("graphs.json_formats.read_json", test="is_json"),
    Format("refused.refuse_graphviz", test="is_graphviz", takes_columns=True),
    Format("refused.refuse_ucinet", test="is_ucinet"),
    Format("refused.refuse_ogb_collection", test="is_ogb_collection"),
    Format("graphs.adjacency.read_matrix_market", test="is_matrix_market"),
    Format("graphs.adjacency.read_bracketed", test="is_bracketed"),
    Format("graphs.line_formats.read_adjacency_list", test="is_adjacency_list"),
    Format("graphs.line_formats.read_dict_lines", test="is_dict_lines"),
    Format("graphs.line_formats.read_lgl", test="is_lgl"),
    Format("graphs.line_formats.read_metis", test="is_metis"),
    Format("graphs.edge_tables.read_konect", test="is_konect", takes_columns=True),
    Format("graphs.edge_tables.read_edge_index", test="is_edge_index"),
    Format("graphs.edge_tables.read_cytoscape_table", test="is_cytoscape_table"),
    Format("graphs.edge_tables.read_collection", test="is_collection"),
    Format("graphs.adjacency.read_logical_matrix", test="is_logical_matrix"),
    Format("graphs.adjacency.read_adjacency_table", test="is_adjacency_table"),
)
# The last resort, which says what is wrong with any other table.
EDGE_LIST = Format("graphs.edge_list.read_edge_list", takes_columns=True)


def read_graph(file: GraphFile) -> ParsedGraph:
    """Return what a graph's file lists, in whichever format it is."""
    if by_ending := next((x for x in FORMATS if file.source.suffix in x.endings), None):
        return _read_as(by_ending, file)
    file = file.as_saved()
    parsed = _read_as(_detect_format(file), file)
    if file.has_layout_option or file.reading.two_mode is not None:
        with suppress(GcntraceError):  # it may be no table
            parsed.header = tuple(file.table.titles)
    return parsed


def _detect_format(file: GraphFile) -> Format:
    found = (x for x in FORMATS if x.test and imported(f"data.graphs.detection.{x.test}")(file))
    return next(found, EDGE_LIST)


def _read_as(chosen: Format, file: GraphFile) -> ParsedGraph:
    if file.reading.columns and not chosen.takes_columns:
        raise GcntraceError(
            f"--columns is for tables of edges, and {file.source.name} is in another format. "
            "Drop --columns."
        )
    parsed: ParsedGraph = imported(f"data.{chosen.reader}")(file)
    return parsed


@dataclass(eq=False, repr=False)
class ParsedGraph:
    """What a reader returns. It must give the first three; repeats are merged later."""

    names: list[str]
    edges: Edges  # with positions in `names` as their ends
    description: str  # how the file was read
    notes: list[str] = field(default_factory=list)
    lines: Array = field(default_factory=lambda: np.empty(0, int))  # of each edge, if it has one
    is_sorted: bool = False  # the names are in natural order already
    uses_polars: bool = False
    has_float_ids: bool = False  # the file wrote 1.0 for the node 1, so a table beside it may too
    directed: bool | None = None  # what the file says of itself, if anything
    undirected: Array | None = None  # which of its edges are, if only some
    header: tuple[str, ...] = ()  # of a table whose columns an option named
    unasked_columns: tuple[str, ...] = ()  # those that gave the values, if only `fit` takes them
    unused_columns: tuple[str, ...] = ()
    attributes: Source | None = None  # a table of the nodes, if the file holds one
    drawing: list[str] = field(default_factory=list)  # the attributes that only draw a node
    features: Value | None = None  # X, where the file holds it as an array
    columns: dict[str, list[str]] = field(default_factory=dict)  # the labels and split beside it

    def is_directed(self) -> bool:
        """Say whether the file shows a direction: by saying so, or by an asymmetric matrix."""
        if self.edges.from_matrix:
            return not self.edges.is_symmetric(len(self.names))
        return bool(self.directed)

    def with_whole_ids(self) -> ParsedGraph:
        """Return the graph with ids such as 1.0 as integers, if every id is whole."""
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


def number_edges(
    ends: Iterable[str],
    weights: Array | None = None,
    first: Iterable[str] = (),
    last: Iterable[str] = (),
) -> tuple[list[str], Edges]:
    """Return the nodes' names in order of appearance, and the edges between their positions.

    `ends` has each edge's source and then its target. `first` and `last` are nodes that are listed
    before and after the edges.

    >>> names, edges = number_edges("abac", last="cd")
    >>> names, edges.targets.tolist()
    (['a', 'b', 'c', 'd'], [1, 2])
    """
    numbering = Numbering()
    numbering(first)
    numbers = numbering(ends)
    numbering(last)
    return merge_spellings(numbering.names, Edges(numbers[::2], numbers[1::2], weights))


def merge_spellings(ids: list[str], edges: Edges) -> tuple[list[str], Edges]:
    """Return the names and edges, with the ids that clean to the same text as one node."""
    names = clean_all(ids)
    if names == ids or len(set(names)) == len(names):
        return names, edges
    merged = Numbering()
    rows = merged(names)
    return merged.names, edges.renumbered(rows)


@dataclass(eq=False, repr=False)
class GraphFile:
    """The file and the options that bear on its form. Each view of it is made when first used."""

    source: Source
    reading: Reading = field(default_factory=Reading)
    node_table: Source | None = None  # these two are evidence of what is a node
    labels: Source | None = None
    notes: list[str] = field(default_factory=list)  # on how it was opened

    @property
    def is_for_old_model(self) -> bool:
        """Say whether the edges must be read as they were for a model of format 1 or 2."""
        return self.reading.model.reading.predates_format_3

    def as_saved(self) -> GraphFile:
        """Return it with a saved model's --columns and the like, if it has the same columns."""
        saved = self.reading.model.reading
        if not saved.edge_header or self.has_layout_option:
            return self
        two_mode = saved.two_mode if self.reading.two_mode is None else self.reading.two_mode
        reading = replace(
            self.reading, columns=saved.columns, matrix=saved.matrix, two_mode=two_mode
        )
        file = replace(self, reading=reading, notes=[])
        with suppress(GcntraceError):
            table, columns = file.table, {name.casefold() for name in saved.columns}
            is_named = bool(columns) and columns <= {x.casefold() for x in table.header}
            if is_named or list(saved.edge_header) == table.titles:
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
        return {x: as_text(x, []) for x in (self.node_table, self.labels) if x and not x.is_array}

    @cached_property
    def text(self) -> Source:
        """Return the file as text. A spreadsheet becomes its rows."""
        return as_text(self.source, self.notes)

    @cached_property
    def head(self) -> list[str]:
        """Return the first lines that are not blank."""
        return [line for line in dialect.numbered_head(self.text).values() if line.strip()]

    @cached_property
    def rows(self) -> list[str]:
        """Return those of the first lines that do not start as comments do."""
        return [line for line in self.head if not line.startswith(MARKS)]

    @cached_property
    def table(self) -> Table:
        table = Table(self.text, self._has_usual_name, self.names_header)
        table.notes += self.notes
        return table

    @property
    def has_layout_option(self) -> bool:
        """Say whether an option says what the table holds, so that nothing needs a guess."""
        return bool(self.reading.columns) or self.reading.matrix

    def names_header(self, cells: Sequence[str]) -> bool:
        """Say whether --columns, or the usual names of both ends, show this to be a header."""
        names = {name.casefold() for name in self.reading.columns if not name.isdecimal()}
        given = names and names <= {cell.lstrip("#% ").casefold() for cell in cells}
        return bool(given) or column_names.names_both_ends(cells)

    def _has_usual_name(self, cells: Sequence[str]) -> bool:
        usual = column_names.find(
            column_names.SOURCE + column_names.TARGET + column_names.WEIGHT, cells
        )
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
