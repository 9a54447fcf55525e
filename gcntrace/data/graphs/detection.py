"""Which format a graph's text is in, judged before it is read. `FORMATS` gives the tests' order.

A test gives way to --columns and --matrix wherever its format is only a guess.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array
from gcntrace.data import brackets
from gcntrace.data.graphs import GraphFile
from gcntrace.data.source import Source
from gcntrace.data.tables import Table, dialect
from gcntrace.data.tables.dialect import MARKS
from gcntrace.data.tables.numbers import Tally, is_number, is_word
from gcntrace.errors import GcntraceError
from gcntrace.graph import column_names
from gcntrace.graph.names import whole_id, whole_ids

_GRAPHVIZ = r"""(?i)(.*\n){0,19}\s*(strict\s+)?(di)?graph(\s+[\w.]+|\s*"[^"]*")?\s*\{"""
_UCINET = r"(?i)\s*dl[\s,]+(n[rcm]?\s*=|n\s+\d+\s|format\s*=)"
DICT_LINE = re.compile(r"""([^{"]+?)[\s,;]+(\{(?:['"].*)?\})\s*""")
LGL_NODE = re.compile(r"#\s*(\S+)\s*")
_METIS_ENDINGS = (".graph", ".metis", ".chaco")
_METIS_SIZES = re.compile(r"\s*(\d{1,10})\s+(\d{1,12})(?:\s+([01]{1,3})(?:\s+(\d{1,4}))?)?\s*")
KONECT_LINE = re.compile(r"%\s*(sym|asym|bip)\b\s*(\w*)")
_CELL = re.compile(r"""[^\s,;"]+""")
_SURE_WIDTH = 5  # two narrower rows may be two edges with their weights and times
CYTOSCAPE_NAME = re.compile(r"(.+?) \([^()]*\) (.+)")
LOGICAL = r'(?i)(?<![^\s,;|"]){}(?![^\s,;|"])'  # with true or false, as a whole cell


def is_json(file: GraphFile) -> bool:
    return file.source.suffix in (".json", ".cyjs") and not brackets.holds_matrix(file.source)


def is_graphviz(file: GraphFile) -> bool:
    if file.source.suffix in (".dot", ".gv"):
        return True
    head = "\n".join(file.rows)
    return not file.has_layout_option and "{" in head and bool(re.match(_GRAPHVIZ, head))


def is_ucinet(file: GraphFile) -> bool:
    if file.has_layout_option:  # it is a table in part, which an option may read after all
        return False
    return file.source.suffix == ".dl" or bool(re.match(_UCINET, "\n".join(file.rows)))


def is_ogb_collection(file: GraphFile) -> bool:
    return not file.has_layout_option and count_ogb_graphs(file.source) > 1


def count_ogb_graphs(source: Source) -> int:
    """Return how many graphs an OGB folder has: a file beside the edges has a line for each."""
    if source.path.name not in ("edge.csv", "edge.csv.gz"):
        return 1
    for name in ("num-edge-list", "num-node-list"):
        for ending in (".csv.gz", ".csv"):
            if (path := source.path.with_name(name + ending)).is_file():
                return len(Source(path).text().split())
    return 1


def is_matrix_market(file: GraphFile) -> bool:
    if file.source.suffix == ".mtx":
        return True
    return not file.reading.columns and file.text.first_lines().startswith("%%MatrixMarket")


def is_bracketed(file: GraphFile) -> bool:
    return brackets.holds_matrix(file.text)


def is_adjacency_list(file: GraphFile) -> bool:
    if file.has_layout_option:
        return False
    # networkx dates an adjacency list, and no other form, in its opening comments.
    is_dated = any(line.startswith("# GMT ") for line in file.head[:2])
    return file.source.suffix == ".adjlist" or is_dated


def is_dict_lines(file: GraphFile) -> bool:
    if file.has_layout_option or not file.rows:
        return False
    return file.rows[0].rstrip().endswith("}") and bool(DICT_LINE.fullmatch(file.rows[0]))


def is_lgl(file: GraphFile) -> bool:
    if file.has_layout_option:
        return False
    return file.source.suffix == ".lgl" or _looks_like_lgl(file.head)


def _looks_like_lgl(head: list[str]) -> bool:
    """Say whether the comments name nodes, which the lines under other comments name too."""
    if not head or not LGL_NODE.fullmatch(head[0]):
        return False
    nodes, neighbours = [], set()
    for line in head:
        if node := LGL_NODE.fullmatch(line):
            nodes.append(node[1])
            continue
        neighbour, *weights = line.split()
        if neighbour == nodes[-1] or len(weights) > 1 or not all(map(is_number, weights)):
            return False
        neighbours.add(neighbour)
    return not neighbours.isdisjoint(nodes[1:])


def is_metis(file: GraphFile) -> bool:
    if file.has_layout_option or not file.rows or not (sizes := parse_metis_sizes(file.rows[0])):
        return False
    has_ending = file.source.suffix in _METIS_ENDINGS
    is_ragged = len({len(line.split()) for line in file.rows[1:]}) > 1
    if has_ending and is_ragged:
        return True
    # An edge list may have the same ending, and an adjacency list is as ragged.
    return (has_ending or is_ragged) and sizes.fit(read_metis_lines(file.text))


class MetisSizes(NamedTuple):
    nodes: int
    edges: int
    per_node: int  # numbers before a node's neighbours: its size and its own weights
    per_neighbour: int  # 2 if a weight follows each

    def fit(self, lines: list[tuple[int, list[str]]]) -> bool:
        """Say whether the nodes' lines have as many numbers. Each edge is listed from both ends."""
        lengths = [len(words) for _, words in lines]
        if len(lines) < self.nodes or any(lengths[self.nodes :]):
            return False
        return sum(lengths) == self.nodes * self.per_node + 2 * self.edges * self.per_neighbour


def parse_metis_sizes(line: str) -> MetisSizes | None:
    if not (match := _METIS_SIZES.fullmatch(line)):
        return None
    has_sizes, has_node_weights, has_weights = (x == "1" for x in (match[3] or "").zfill(3))
    per_node = 1 if has_sizes else 0
    if has_node_weights:
        per_node += int(match[4] or 1)
    return MetisSizes(int(match[1]), int(match[2]), per_node, per_neighbour=2 if has_weights else 1)


def read_metis_lines(source: Source) -> list[tuple[int, list[str]]]:
    """Return the lines after the sizes. A blank one is a node with no neighbour."""
    lines = [(k, x.split()) for k, x in source.lines() if not x.startswith(MARKS)]
    start = next(place for place, (_, words) in enumerate(lines) if words)
    return lines[start + 1 :]


def is_konect(file: GraphFile) -> bool:
    return not file.reading.matrix and bool(file.head and KONECT_LINE.match(file.head[0]))


def is_edge_index(file: GraphFile) -> bool:
    if file.has_layout_option or not (rows := find_edge_index(file)):
        return False
    width = len(rows[0])
    if width >= _SURE_WIDTH or (width > 2 and "index" in file.source.path.name.casefold()):
        return True
    ids = {int(name) for name in whole_ids(rows[0] + rows[1])}
    has_no_gaps = min(ids) in (0, 1) and max(ids) - min(ids) + 1 == len(ids)
    return width == _SURE_WIDTH - 1 and has_no_gaps


def find_edge_index(file: GraphFile) -> list[list[str]]:
    """Return the two rows of whole numbers without their headings, or [] for any other table."""
    if len(file.rows) not in (2, 3):
        return []
    rows = [_CELL.findall(line) for line in file.rows]
    if len(rows) == 3:
        top, *rows = rows
        is_numbered = (top[:1] == ["0"] and dialect.is_counting(top)) or dialect.has_r_names(top)
        if len(top) < _SURE_WIDTH - 1 or not is_numbered:
            return []
        if len(rows[0]) == len(top) + 1:  # the index that pandas and R write
            rows = [row[1:] for row in rows]
    if column_names.names_both_ends([row[0] for row in rows if row]):
        rows = [row[1:] for row in rows]
    are_whole = all(whole_id(cell) is not None for row in rows for cell in set(row))
    return rows if are_whole and rows[0] and len(rows[0]) == len(rows[1]) else []


def is_cytoscape_table(file: GraphFile) -> bool:
    return not file.has_layout_option and find_cytoscape_names(file.table) is not None


def find_cytoscape_names(table: Table) -> int | None:
    """Return the column that names the edges, unless others hold their ends."""
    top = table.header or table.head[0].cells
    if column_names.names_both_ends(top):
        return None
    for j in column_names.find(column_names.EDGE_NAME, top):
        names = table.head_column(j)[0 if table.header else 1 :]
        if 2 * sum(bool(CYTOSCAPE_NAME.fullmatch(name)) for name in names) > len(names):
            return j
    return None


def is_collection(file: GraphFile) -> bool:
    return not file.has_layout_option and bool(file.table.find(column_names.GRAPH))


def is_logical_matrix(file: GraphFile) -> bool:
    if file.reading.columns or len(file.rows) < 2:
        return False
    if not re.search(LOGICAL.format("false"), "\n".join(file.rows)):
        return False
    cells = {cell.casefold() for row in file.table.head[1:] for cell in row.cells[1:]}
    return "false" in cells and cells <= {"true", "false", ""}


class _Grid(NamedTuple):
    """A table's first rows, taken for a matrix."""

    size: int  # its columns, without the rows' names
    rows: int  # without a first row that numbers the columns
    cells: list[str]
    has_row_names: bool
    is_named_alike: bool  # the rows' names are among the columns'


def is_adjacency_table(file: GraphFile) -> bool:
    """Say whether the table is A rather than a list of edges. Raise where it could be either."""
    if file.has_layout_option:
        return file.reading.matrix
    table = file.table
    header = table.header
    if table.width < 2 or column_names.names_both_ends(header):
        return False
    # The few columns of an edge list may be headed 0, 1, 2, like the rows of its index.
    if _is_named_alike(table) and (table.width > 4 or not dialect.is_counting(header[1:])):
        return True
    grid = _read_grid(table)
    if 10 * sum(map(is_word, grid.cells)) > len(grid.cells):
        return False
    if grid.rows != grid.size:
        _refuse_if_mostly_zeros(table, grid)
        return False
    if len(grid.cells) != grid.size**2:  # not all of it is in the head, or a row is short
        return grid.size > 3 and not table.is_ragged
    return _square_is_matrix(table, grid)


def _is_named_alike(table: Table) -> bool:
    names = table.head_column(0)
    return bool(table.header and len(names) < table.width and set(names) <= set(table.header[1:]))


def _has_row_names(table: Table) -> bool:
    if table.header:
        return table.header[0] == "" or _is_named_alike(table)
    return any(map(is_word, table.head_column(0)))


def _read_grid(table: Table) -> _Grid:
    has_row_names = _has_row_names(table)
    start = 1 if has_row_names else 0
    size, rows, head = table.width - start, table.count_rows(table.width + 1), table.head
    if not table.header and size > 2 and rows == size + 1 and dialect.is_counting(head[0].cells):
        rows, head = size, head[1:]
    cells = [cell for row in head for cell in row.cells[start : table.width]]
    return _Grid(size, rows, cells, has_row_names, is_named_alike=_is_named_alike(table))


def _refuse_if_mostly_zeros(table: Table, grid: _Grid) -> None:
    zeros = sum(not cell.strip("0.") for cell in grid.cells)
    if grid.size > 4 and 2 * zeros > len(grid.cells):
        raise GcntraceError(
            f"{table.name} looks like an adjacency matrix, but is not square with the same "
            "names on both sides. Correct it, or if it lists edges, name their ends with --columns."
        )


def _square_is_matrix(table: Table, grid: _Grid) -> bool:
    """Say whether a square of numbers, all of it in the head, is A. Raise if in doubt."""
    size = grid.size
    A = Tally().parse(grid.cells, np.zeros(size * size, int), blank=0).reshape(size, size)
    is_typical = _is_typical(A)
    if (size > 3 or grid.is_named_alike) and (is_typical or not A.diagonal().any()):
        return True
    if not table.header and grid.has_row_names and is_typical:
        return size > 2
    if not table.header and size > 3:
        if not _could_be_edges(A):
            return True
    elif not (is_typical or grid.is_named_alike):
        return False
    raise _ambiguity_error(table, grid)


def _is_typical(A: Array) -> bool:
    """Say whether a square is all 0s and 1s, or symmetric."""
    return bool(np.isin(A, (0, 1)).all() or (len(A) > 2 and np.array_equal(A, A.T)))


def _could_be_edges(A: Array) -> bool:
    return bool(len(A) <= 4 and A[:, :2].all() and storage.is_whole(A[:, :2]))


def _ambiguity_error(table: Table, grid: _Grid) -> GcntraceError:
    first = 1 if grid.has_row_names else 0
    as_edges = table.columns_flag(range(first, first + min(grid.size, 3)))
    return GcntraceError(
        f"{table.name} is {grid.size}×{grid.size}, so it could be an adjacency matrix or a list "
        f"of edges. Say which: --matrix, or {as_edges}."
    )
