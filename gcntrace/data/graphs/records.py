"""Nodes and edges with attributes, as GraphML, GEXF, GML and JSON hold them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data.graphs import Listing, number_edges
from gcntrace.data.libraries import SMALLER
from gcntrace.data.source import Source
from gcntrace.errors import listed, quoted
from gcntrace.graph import column_names
from gcntrace.system import limits

Attributes = Mapping[str, Any]
Node = tuple[Any, Attributes]

# The attributes that give a drawing program away, and the others that it saves with them.
_DRAWINGS = [
    ("x y size r g b", "z"),  # Gephi's GraphML
    ("x y size color", "z"),  # Gephi's JSON
    ("x y vx vy", "z vz fx fy fz index size radius r color"),  # d3
    ("x y px py", "index weight fixed size radius r color"),  # d3 before version 4
    ("x y fx fy", "index size radius r color"),  # d3, with the nodes pinned
]


class Link(NamedTuple):
    source: Any
    target: Any
    data: Attributes
    directed: bool | None = None  # where each edge says so for itself


def listing_of(
    source: Source, kind: str, nodes: Sequence[Node], links: Sequence[Link], directed: bool | None
) -> Listing:
    limits.require(f"nodes in {source.name}", len(nodes), limits.NODES, SMALLER)
    keys = list(dict.fromkeys(str(key) for link in links for key in link.data))
    weight = next(iter(column_names.find_names(column_names.WEIGHT, keys)), "")
    ends = (str(end) for link in links for end in (link.source, link.target))
    ids = (str(node) for node, _ in nodes)
    names, edges = number_edges(ends, _weights(source, links, weight), first=ids)
    if not names:
        raise source.empty_error("nodes")

    listing = Listing(names, edges, f"{kind}, weighted by {weight}" if weight else kind)
    is_directed = [directed if link.directed is None else link.directed for link in links]
    listing.directed = any(is_directed) if set(is_directed) - {None} else directed
    if listing.directed and False in is_directed:
        listing.undirected = np.array([x is False for x in is_directed])
        listing.notes.append(
            f"{source.name} mixes directed and undirected edges. The undirected ones go both ways."
        )
    _set_attributes(source, listing, nodes)
    if unused := [key for key in keys if key not in (weight, "source", "target", "id", "key")]:
        listing.notes.append(f"{source.name}: edge attributes not used: {listed(unused)}.")
    return listing


def _weights(source: Source, links: Sequence[Link], key: str) -> Array | None:
    """Return the weights, with 1 for any that is absent, or None if all are."""
    if not key:
        return None
    weights = np.ones(len(links))
    for k, link in enumerate(links):
        try:
            weights[k] = float(link.data.get(key, 1))
        except (TypeError, ValueError, OverflowError):
            weights[k] = math.nan
        if not math.isfinite(weights[k]):
            edge = f"{quoted(str(link.source))} to {quoted(str(link.target))}"
            raise source.error(f"the {key} of {edge} is no finite number. Give one, or remove it.")
    return weights


def _set_attributes(source: Source, listing: Listing, nodes: Sequence[Node]) -> None:
    flat = [_flattened(data) for _, data in nodes]
    columns = list(dict.fromkeys(key for data in flat for key in data))
    if not columns:
        return
    rows = [[node, *map(data.get, columns)] for (node, _), data in zip(nodes, flat, strict=True)]
    listing.attributes = Source.of_rows(source.name, [["node", *columns], *rows], has_lines=False)
    for telling, others in _DRAWINGS:
        if set(telling.split()) <= set(columns):
            listing.drawing += [name for name in f"{telling} {others}".split() if name in columns]


def _flattened(data: Attributes) -> dict[str, Any]:
    """A list is a column for each item. Nested attributes say how to draw a node: left out."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        if isinstance(value, list):
            flat.update({f"{key}{j}": item for j, item in enumerate(value)})
        else:
            flat[str(key)] = value
    return {key: value for key, value in flat.items() if not isinstance(value, dict | list)}


def require_listed(source: Source, ids: Sequence[str], links: Sequence[Link]) -> None:
    """Each node is listed once, and each end of an edge is among them."""
    known: set[str] = set()
    for name in ids:
        if name in known:
            raise source.error(f"node {quoted(name)} is listed twice. Keep one.")
        known.add(name)
    for end in (end for link in links for end in (link.source, link.target)):
        if end not in known:
            raise source.error(f'a link names {quoted(end)}. Add it to "nodes".')
