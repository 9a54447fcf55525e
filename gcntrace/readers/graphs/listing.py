"""What a graph file lists, before its nodes are put in row order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import count

import numpy as np

from gcntrace.algebra.storage import Array, Value
from gcntrace.graph.edges import Edges
from gcntrace.graph.names import clean_all, whole_ids
from gcntrace.readers.source import Source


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
