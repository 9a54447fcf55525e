"""An edge list: a table with a row for each edge."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, counted, listed
from gcntrace.graph.edges import Edges
from gcntrace.graph.names import lookalikes
from gcntrace.readers.graphs import edge_columns, plausibility
from gcntrace.readers.graphs.edge_columns import USAGE, EdgeColumns
from gcntrace.readers.graphs.edge_ids import EdgeIds
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.tables import headings
from gcntrace.readers.tables.numbers import INTEGER, is_number
from gcntrace.readers.tables.rows import MARKS
from gcntrace.readers.tables.table import Table

_BOTH_WAYS = ("undirected", "mutual")  # in Gephi's Type column
_MOST_COMPARED = 100_000  # ids


def recognises(file: GraphFile) -> bool:
    """The last resort, so `read` says what is wrong with a table that is no edge list."""
    return True


def read(file: GraphFile) -> Listing:
    table = file.table
    _settle_header(table)
    chosen = edge_columns.choose(table, file.columns)
    _refuse_second_header(table, chosen.ends)
    if not headings.names_both_ends(table.header or []):
        plausibility.check_rows(file, chosen.ends)

    listing, chosen = _read_edges(table, chosen)
    _check_names(table, listing, chosen.ends)
    if chosen.ends_are_guessed:
        plausibility.check_ends(table, listing, chosen.ends)

    used = [*chosen.ends, chosen.weight]
    if file.directed and (types := _type_column(table)) is not None:
        _mirror_undirected(table, listing, types)
        used.append(types)
    if unused := [table.title(j) for j in range(chosen.indexes, table.width) if j not in used]:
        listing.notes.append(f"{table.name}: not used: {listed(unused, 12)}.")
    if table.header and any("directed" in map(str.casefold, row.cells) for row in table.head):
        listing.directed = True
    return listing


def _read_edges(table: Table, chosen: EdgeColumns) -> tuple[Listing, EdgeColumns]:
    """The edges, and their columns once a guessed weight has been seen whole."""
    ids = EdgeIds(table.uses_polars)
    numbers, lines = [], []
    numeric = [] if chosen.weight is None else [chosen.weight]
    for block in table.blocks(chosen.ends, numeric, integer_ids=True):
        ids.add(*block.texts)
        numbers.append(block.numbers)
        lines.append(block.lines)

    weights: Array | None = None
    if numeric:
        values = np.concatenate(numbers)[:, 0]
        chosen = edge_columns.checked_weight(table, chosen, values)
    if chosen.weight is not None:
        fix = f"Give every edge a weight, or leave weights out with {USAGE}."
        table.require_numbers(chosen.weight, fix)
        weights = values
    names, edges = ids.finish(weights)
    listing = Listing(names, edges, _describe(table, chosen), table.notes, np.concatenate(lines))
    listing.is_sorted, listing.uses_polars = ids.are_integers, table.uses_polars
    return listing if ids.are_integers else listing.with_whole_ids(), chosen


def _type_column(table: Table) -> int | None:
    """Gephi's column that says of each edge whether it is directed."""
    for j in headings.find(headings.TYPE, table.header or []):
        types = {cell.casefold() for cell in table.head_column(j)} - {""}
        if types and types <= {"directed", *_BOTH_WAYS}:
            return j
    return None


def _mirror_undirected(table: Table, listing: Listing, types: int) -> None:
    lines, cells, _ = table.read([types], [])
    sources, targets, weights, _ = listing.edges
    back = np.array([cell.casefold() in _BOTH_WAYS for cell in cells[types]]) & (sources != targets)
    if not back.any():
        return
    listing.edges = Edges(
        np.concatenate([sources, targets[back]]),
        np.concatenate([targets, sources[back]]),
        None if weights is None else np.concatenate([weights, weights[back]]),
    )
    listing.lines = np.concatenate([lines, lines[back]])
    listing.notes.append(
        f"{table.name}: {table.title(types)} calls {counted(int(back.sum()), 'edge')} undirected, "
        "so each goes both ways."
    )


def _settle_header(table: Table) -> None:
    """Names such as gene1,gene2 or 0,1 head the columns, unless the nodes are named like that."""
    if table.header or table.width < 2 or len(table.head) < 3:
        return
    first, *rest = ([*row.cells, ""][:2] for row in table.head)
    if _are_numbered_headings(first, [cell for row in rest for cell in row]):
        table.promote_header()
        table.notes.append(f"{table.name}: {','.join(first)} is taken as the header.")


def _are_numbered_headings(pair: list[str], below: list[str]) -> bool:
    if pair == ["0", "1"]:
        return not any(map(is_number, below))
    stem = pair[0][:-1]
    endings = "".join(name.removeprefix(stem) for name in pair).casefold()
    is_word = stem in ("V", "X") or (len(stem) > 2 and not stem[-1].isdecimal())
    is_unlike_nodes = not any(cell.startswith(stem) for cell in below)
    return endings in ("01", "12", "ab") and is_word and is_unlike_nodes


def _refuse_second_header(table: Table, ends: list[int]) -> None:
    if headings.names_both_ends([table.title(j) for j in ends]):
        return
    for row in table.head[:3]:
        if headings.names_both_ends(row.cells):
            raise GcntraceError(
                f"{table.source.place(row.line)} looks like the header, but rows stand above it. "
                "Delete them."
            )


def _check_names(table: Table, listing: Listing, ends: list[int]) -> None:
    if listing.is_sorted or all(map(INTEGER.fullmatch, listing.names)):
        return
    assert listing.lines is not None
    _refuse_blank_ids(table, listing, listing.lines, ends)
    _refuse_repeated_header(table, listing, listing.lines, ends)
    if len(listing.names) <= _MOST_COMPARED:
        listing.notes += _possible_slips(table, listing)


def _refuse_blank_ids(table: Table, listing: Listing, lines: Array, ends: list[int]) -> None:
    names = listing.names
    if "" in names or "\n" in "".join(names):
        bad = [row for row, name in enumerate(names) if not name or "\n" in name]
        found = np.isin(np.stack(listing.edges[:2], axis=1), bad)
        edge, end = divmod(int(found.argmax()), 2)
        problem = "a node's id is blank or spans lines. Name both ends, or drop the row."
        raise table.error(lines[edge], ends[end], problem)


def _refuse_repeated_header(table: Table, listing: Listing, lines: Array, ends: list[int]) -> None:
    names, edges = listing.names, listing.edges
    source, target = (table.title(j) for j in ends)
    if table.header and source in names and target in names:
        again = (edges.sources == names.index(source)) & (edges.targets == names.index(target))
        if again.any():
            place = table.source.place(lines[again.argmax()])
            raise GcntraceError(f"{place} repeats the header. Delete it.")


def _possible_slips(table: Table, listing: Listing) -> Iterator[str]:
    """Notes on ids that may not have been meant as nodes."""
    names, edges = listing.names, listing.edges
    if alike := lookalikes(names):
        yield f"Ids are text, so {alike[0]} are separate nodes."
    marked = [name for name in names if name.startswith(MARKS)]
    if 0 < len(marked) < len(names) / 2:
        yield f"These are nodes, not comments: {listed(marked)}."
    first = [edges.sources[0], edges.targets[0]]
    if not table.header and len(names) > 4 and np.isin(edges[:2], first).sum() == 2:
        yield (
            f"{table.source.place(table.head[0].line)} is read as an edge, though its nodes are "
            "in no other. If it is a header, rename it source,target."
        )
    odd = [name for name in names if not (name.isascii() and name.isdecimal())]
    if 0 < len(odd) <= len(names) / 10:
        yield f"Ids are whole numbers, except for: {listed(odd)}."


def _describe(table: Table, chosen: EdgeColumns) -> str:
    source, target = map(table.title, chosen.ends)
    parts = [f"edges between {source} and {target}"]
    if chosen.weight is not None:
        parts.append(f"weighted by {table.title(chosen.weight)}")
    return ", ".join(filter(None, [*parts, table.describe()]))
