"""Which nodes and edges of the drawing a cell comes from."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations import Cell, Reads
from gcntrace.algebra.operations.arithmetic import Transpose
from gcntrace.algebra.steps import Step, walk
from gcntrace.display.reports.windows import Windows

Pair = tuple[int, int]


class Light(NamedTuple):
    nodes: tuple[int, ...]
    edges: tuple[Pair, ...]  # each a row and a column of A


@lru_cache(maxsize=64)
def _is_turned(step: Step) -> bool:
    """Whether it is made from Aᵀ, so that its cell [i,j] belongs to the edge j → i."""
    return any(isinstance(x.operation, Transpose) and x.is_node_by_node for x in walk([step]))


class Lighting:
    def __init__(self, windows: Windows, drawn: Collection[int]) -> None:
        self._reach, self._values = windows.reach, windows.trace.numbers
        self._drawn = np.array(sorted(drawn))
        self._edges = self._pairs(windows.trace.graph.adjacency, self._drawn)
        trace = windows.trace
        self._forward = {x for x in walk([trace.output]) if self._reach.carries_features(x)}
        self._rows: dict[tuple[Step, int], Light] = {}

    def of(self, cell: Cell, sources: list[Cell]) -> Light:
        """A node's value comes from every row that its layer reads for it, even a row of zeros.
        Any other cell comes from the nodes in its arithmetic."""
        step, i, j = cell
        if not (step.is_by_node and step in self._forward):
            return self._of_cells([cell, *sources])
        node = i if step.rows.is_nodes else j
        if (step, node) not in self._rows:
            self._rows[step, node] = self._of_row(step, node)
        return self._rows[step, node]

    def _of_row(self, step: Step, node: int) -> Light:
        nodes, field = self._reach.within_layer(step, node)
        pairs: set[Pair] = set()
        for mixing in field.order:
            links = mixing.operation.links(mixing)
            if links and Reads.NEIGHBOURS in mixing.operation.reads(mixing):
                rows = field.computed(mixing)
                found = self._pairs(self._values[links], self._drawn if rows is None else rows)
                pairs |= {(j, i) for i, j in found} if _is_turned(links) else found
        return self._light(nodes, pairs)

    def _of_cells(self, cells: list[Cell]) -> Light:
        nodes, pairs = set(), set()
        for step, i, j in cells:
            if step.rows.is_nodes:
                nodes.add(i)
            if step.columns.is_nodes:
                nodes.add(j)
            is_on_edges = step.is_node_by_node and step.role not in (Role.DEGREES, Role.IDENTITY)
            could_be_drawn = (i, j) in self._edges or (j, i) in self._edges
            if is_on_edges and could_be_drawn and self._values[step][i, j] != 0:
                pairs.add((j, i) if _is_turned(step) else (i, j))
        return self._light(nodes, pairs)

    def _pairs(self, matrix: storage.Value, rows: storage.Array) -> set[Pair]:
        """Where these rows are not zero, between drawn nodes."""
        rows = np.intersect1d(rows, self._drawn)
        i, j = storage.dense(storage.take(matrix, rows, self._drawn)).nonzero()
        return set(zip(rows[i].tolist(), self._drawn[j].tolist(), strict=True))

    def _light(self, nodes: Iterable[int], pairs: set[Pair]) -> Light:
        # A matrix that was made symmetric passes along an edge both ways.
        edges = {(i, j) if (i, j) in self._edges else (j, i) for i, j in pairs}
        drawn = set(self._drawn.tolist()).intersection(nodes)
        return Light(tuple(sorted(drawn)), tuple(sorted(edges & self._edges)))
