"""An edge list: a table with a row for each edge."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data.graphs import (
    GraphFile,
    Numbering,
    ParsedGraph,
    edge_columns,
    edge_ids,
    merge_spellings,
)
from gcntrace.data.graphs.edge_columns import EdgeColumns
from gcntrace.data.tables import Table, fast
from gcntrace.errors import counted
from gcntrace.graph import column_names
from gcntrace.graph.edges import Edges

_BOTH_WAYS = ("undirected", "mutual")  # in Gephi's Type column


def read_edge_list(file: GraphFile) -> ParsedGraph:
    table = edge_ids.guess_header(file.table)
    parsed, chosen = _read_edges(file, table)
    if (settled := edge_ids.settle_header(file, table, parsed, chosen)) is not table:
        table = settled
        parsed, chosen = _read_edges(file, table)
    edge_ids.check_ids(table, parsed, chosen.ends)
    if chosen.ends_are_guessed:
        edge_columns.check_ends(table, parsed, chosen.ends)
    parsed, chosen = _settle_weights(file, table, parsed, chosen)
    parsed = edge_ids.separate_modes(file, table, parsed, chosen.ends)

    if (types := _find_type_column(table)) is not None:
        _take_directions(table, parsed, types)
    used = [*range(chosen.indexes), *chosen.ends, chosen.weight, types]
    parsed.notes += table.unused_notes(used)
    parsed.unused_columns = table.other_titles(used)
    if chosen.weight is not None and chosen.weight_is_spare:
        parsed.header = tuple(table.titles)
        parsed.unasked_columns = edge_columns.name_columns(table, [*chosen.ends, chosen.weight])
    return parsed


def _read_edges(file: GraphFile, table: Table) -> tuple[ParsedGraph, EdgeColumns]:
    chosen = edge_columns.choose(table, file.reading)
    edge_columns.refuse_second_header(table, chosen.ends)
    if not column_names.names_both_ends(table.header):
        edge_columns.check_rows(file, chosen.ends)
    ids = EdgeIds(table.uses_polars)
    numbers, lines = [], []
    numeric = [] if chosen.weight is None else [chosen.weight]
    for block in table.blocks(chosen.ends, numeric, integer_ids=True):
        ids.add(*block.texts)
        numbers.append(block.numbers)
        lines.append(block.lines)

    names, edges = ids.finish(np.concatenate(numbers)[:, 0] if numeric else None)
    parsed = ParsedGraph(names, edges, "", list(table.notes), np.concatenate(lines))
    parsed.is_sorted, parsed.uses_polars = ids.are_integers, table.uses_polars
    if not ids.are_integers or file.reading.blank:
        parsed = edge_ids.drop_blanks(file, table, parsed).with_whole_ids()
    return parsed, chosen


def _settle_weights(
    file: GraphFile, table: Table, parsed: ParsedGraph, chosen: EdgeColumns
) -> tuple[ParsedGraph, EdgeColumns]:
    """Return the edges and their columns, now that all of a guessed weight has been read."""
    chosen, weights = edge_columns.check_weight(file, table, chosen, parsed), None
    if chosen.weight is not None and (weights := parsed.edges.weights) is not None:
        unweighted = table.columns_flag(chosen.ends)
        fix = f"Give every edge a weight, or leave weights out with {unweighted}."
        table.require_numbers([chosen.weight], fix if np.isnan(weights).any() else "")
    edges = parsed.edges._replace(weights=weights)
    return replace(parsed, edges=edges, description=_describe(table, chosen)), chosen


def _find_type_column(table: Table) -> int | None:
    """Return Gephi's column that says of each edge whether it is directed."""
    for j in range(table.width if table.header else 0):
        types = {cell.casefold() for cell in table.head_column(j)} - {""}
        if types and types <= {"directed", *_BOTH_WAYS}:
            return j
    return None


def _take_directions(table: Table, parsed: ParsedGraph, types: int) -> None:
    lines, cells, _ = table.read([types], [])
    kinds = np.array([cell.casefold() for cell in cells[types]])
    kinds = kinds[np.searchsorted(lines, parsed.lines)]  # a row with a blank end gave no edge
    parsed.directed = bool((kinds == "directed").any())
    parsed.undirected = np.isin(kinds, _BOTH_WAYS)
    if parsed.directed and (count := int(parsed.undirected.sum())):
        parsed.notes.append(
            f"{table.name}: {table.title(types)} calls {counted(count, 'edge')} undirected, so "
            "each goes both ways."
        )


def _describe(table: Table, chosen: EdgeColumns) -> str:
    source, target = map(table.title, chosen.ends)
    parts = [f"edges between {source} and {target}"]
    if chosen.weight is not None:
        parts.append(f"weighted by {table.title(chosen.weight)}")
    return ", ".join(filter(None, [*parts, table.describe()]))


class EdgeIds:
    """Ids stay integers until a block comes as text. From then on all of them are text."""

    def __init__(self, uses_polars: bool) -> None:
        self.are_integers = True
        self._uses_polars = uses_polars
        self._numbering = Numbering()
        self._blocks: list[tuple[Any, Any]] = []  # sources and targets

    def add(self, sources: Any, targets: Any) -> None:
        if self.are_integers and isinstance(sources, np.ndarray) and sources.dtype != object:
            self._blocks.append((_narrow_ids(sources), _narrow_ids(targets)))
            return
        if self.are_integers:
            self.are_integers = False
            self._blocks = [self._as_text(*block) for block in self._blocks]
        self._blocks.append(self._as_text(sources, targets))

    def _as_text(self, sources: Any, targets: Any) -> tuple[Any, Any]:
        """Return the ends as series for Polars to number at the end, or else numbered now."""
        if self._uses_polars:
            return fast.as_text_series(sources), fast.as_text_series(targets)
        ends = np.stack([sources, targets], axis=1).ravel()
        ends = self._numbering(ends.tolist() if ends.dtype == object else map(str, ends.tolist()))
        return ends[::2], ends[1::2]

    def finish(self, weights: Array | None) -> tuple[list[str], Edges]:
        """Return the names, and the edges between their positions.

        Integers are in ascending order, and text is in order of appearance.
        """
        parts = [sources for sources, _ in self._blocks] + [targets for _, targets in self._blocks]
        self._blocks = []
        if self.are_integers:
            names, ends = _rank_ids(np.concatenate(parts))
            return names, _split_ends(ends, weights)
        if not self._uses_polars:
            return merge_spellings(
                self._numbering.names, _split_ends(np.concatenate(parts), weights)
            )
        ids, ends = fast.number_ids(parts)
        del parts
        edges = _split_ends(ends, weights)
        order = edges.order_of_appearance(len(ids))
        return merge_spellings(ids.gather(order).to_list(), edges.renumbered(_invert_order(order)))


def _split_ends(ends: Array, weights: Array | None) -> Edges:
    sources, targets = np.split(ends, 2)
    return Edges(sources, targets, weights)


def _invert_order(order: Array) -> Array:
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return places


def _narrow_ids(ids: Array) -> Array:
    return ids.astype(np.int32) if ids.min() >= 0 and ids.max() < 2**31 else ids


def _rank_ids(ids: Array) -> tuple[list[str], Array]:
    """Return the distinct integers as names, and each one's position among them."""
    if ids.min() >= 0 and ids.max() < 4 * ids.size:  # a look-up table beats sorting
        present = np.zeros(ids.max() + 1, bool)
        present[ids] = True
        distinct = np.flatnonzero(present)
        ranks: Array = ids if present.all() else (np.cumsum(present, dtype=np.int32) - 1).take(ids)
    else:
        distinct, ranks = np.unique(ids, return_inverse=True)
    return list(map(str, distinct.tolist())), ranks.astype(np.int32, copy=False)
