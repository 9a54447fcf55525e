"""The formats of a table of nodes, what each reader is given, and what it gives back."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from gcntrace.data import brackets
from gcntrace.data.graphs import ParsedGraph
from gcntrace.data.reading import NO_IDS, Reading, find_column
from gcntrace.data.source import Source
from gcntrace.data.tables import Table, as_text, dialect
from gcntrace.data.tables.numbers import is_list, is_number, is_word
from gcntrace.errors import GcntraceError, quoted
from gcntrace.graph import column_names
from gcntrace.graph.graph import NodeTable
from gcntrace.graph.names import clean, unguarded
from gcntrace.system import imported


def read_nodes(file: NodeFile) -> NodeRows:
    """Return the nodes' table, importing only the reader of its format."""
    rows: NodeRows = imported(f"data.nodes.{_choose_reader(file)}")(file)
    return rows


def _choose_reader(file: NodeFile) -> str:
    if file.source is file.parsed.attributes and file.parsed.features is not None:
        return "matrices.read_bundled"
    if file.source.is_array:
        return "matrices.read_array_file"
    if re.match(r'\s*\{\s*"', file.text.first_lines()):
        return "matrices.read_json_lists"
    if brackets.holds_matrix(file.text):
        return "matrices.read_bracketed"
    _refuse_collection(file)
    return "matrices.read_long_table" if _is_long_table(file) else "columns.read_columns"


def _is_long_table(file: NodeFile) -> bool:
    """Say whether it has a row for each feature of a node: node_id,feature_id[,value]."""
    header = file.table.header
    after_id = list(map(column_names.normalised, header[1:4]))
    if after_id not in (["featureid"], ["featureid", "value"]):
        return False
    firsts = file.table.head_column(0)
    return column_names.find(column_names.NODE, header) == [0] and len(set(firsts)) < len(firsts)


def _refuse_collection(file: NodeFile) -> None:
    """Refuse a table whose ids repeat from one graph to another, as DGL's graph_id marks them."""
    graph, node = file.table.find(column_names.GRAPH), file.table.find(column_names.NODE)
    if not graph or not node or file.reading.id is not None:
        return
    cells = file.table.read_texts([graph[0], node[0]])
    if len(set(cells[node[0]])) < len(set(zip(cells[graph[0]], cells[node[0]], strict=True))):
        raise GcntraceError(
            f"{file.name} holds a collection of graphs: node ids start again with each "
            f"{file.table.title(graph[0])}. Keep the rows of one graph, or give every node an id "
            "of its own."
        )


class NodeRows(NamedTuple):
    ids: list[str] | None  # None if the rows are the nodes in natural order
    table: NodeTable


@dataclass(eq=False, repr=False)
class NodeFile:
    """The table's file, and the graph that it describes. Each view is made when first used."""

    source: Source
    graph_source: Source
    parsed: ParsedGraph
    reading: Reading
    notes: list[str]

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def nodes(self) -> list[str]:
        return self.parsed.names

    @cached_property
    def text(self) -> Source:
        return as_text(self.source, self.notes)

    @cached_property
    def table(self) -> Table:
        reading = self.reading
        named = [
            *reading.categorical,
            *reading.ignore,
            reading.id or "",
            reading.labels if isinstance(reading.labels, str) else "",
        ]
        table = open_table(self.text, [clean(name) for text in named for name in text.split(",")])
        if table.header and any(map(is_number, table.header)):
            return table.without_header() if table.is_headed_by_node(self.nodes) else table
        if not table.header and _has_word_above_lists(table):
            return table.with_header()
        if not table.header and _numbers_its_columns(table, self.nodes):
            return table.with_header(
                f"{self.name}: the first row numbers the columns, as a header."
            )
        return table

    def id_column(self, titles: Sequence[str]) -> str | None:
        """Return the column that --id names, or did for a saved model. It may be NO_IDS."""
        given, saved = self.reading.id, self.reading.model.reading.id
        if self.source is self.parsed.attributes:  # it is joined already, so --id only renames
            return None
        if given is None:
            return saved if saved in titles or saved == NO_IDS else None
        if given == NO_IDS:
            return given
        column = find_column("--id", given, titles, self.name)
        if column in self.reading.chosen("categorical", titles, self.name):
            raise GcntraceError(
                f"--categorical and --id both name the column {quoted(column)}. Drop one."
            )
        return column


def open_table(source: Source, named: Sequence[str] = ()) -> Table:
    """Open a table of nodes. `named` are the columns that options name, which show its header."""
    roles = column_names.NODE + column_names.LABEL + column_names.SPLIT
    names = {name for name in named if name and not is_number(name)}

    def has_usual_name(cells: Sequence[str]) -> bool:
        return bool(column_names.find(roles, cells)) or not names.isdisjoint(cells)

    def is_surely_header(cells: Sequence[str]) -> bool:
        return bool(column_names.find(column_names.NODE, cells)) and not is_number(cells[0])

    return Table(source, has_usual_name, is_surely_header)


def name_columns(table: Table) -> list[str]:
    """Return a name for each column. One that repeats an earlier name gains its number."""
    titles: dict[str, None] = {}
    for j in range(table.width):
        title = clean(unguarded(table.title(j)))
        titles[f"{title} (column {j + 1})" if title in titles else title] = None
    return list(titles)


def _has_word_above_lists(table: Table) -> bool:
    for top, *cells in map(table.head_column, range(table.width)):
        if not is_list(top) and all(map(is_list, cells)) and any(map(is_word, cells)):
            return True
    return False


def _numbers_its_columns(table: Table, nodes: list[str]) -> bool:
    """Say whether the first row is one too many, and is the 0, 1, 2, … that pandas writes."""
    top = table.head[0].cells
    if table.width == 1 or not dialect.is_counting(top):
        return False
    firsts = table.head_column(0)
    if len(set(firsts).intersection(nodes)) >= len(firsts) - 1:
        return False
    extra = table.count_rows(len(nodes) + 1) - len(nodes)
    is_unlike_data = table.width > 2 or "." in "".join(firsts)
    if top[0] == "0" and is_unlike_data and not dialect.is_counting(firsts):
        return extra >= 1  # the other extra rows are isolated nodes
    return extra == 1
