"""Nodes and edges with attributes, as GraphML, GEXF, GML and JSON hold them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.data.graphs import ParsedGraph, number_edges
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


def from_records(
    source: Source, kind: str, nodes: Sequence[Node], links: Sequence[Link], directed: bool | None
) -> ParsedGraph:
    """Return the graph of these nodes and links. `kind` names the format, in the output."""
    limits.require(f"nodes in {source.name}", len(nodes), limits.NODES, limits.SMALLER)
    keys = list(dict.fromkeys(str(key) for link in links for key in link.data))
    weight = next(iter(column_names.find_names(column_names.WEIGHT, keys)), "")
    ends = (str(end) for link in links for end in (link.source, link.target))
    ids = (str(node) for node, _ in nodes)
    names, edges = number_edges(ends, _read_weights(source, links, weight), first=ids)
    if not names:
        raise source.empty_error("nodes")

    parsed = ParsedGraph(names, edges, f"{kind}, weighted by {weight}" if weight else kind)
    is_directed = [directed if link.directed is None else link.directed for link in links]
    parsed.directed = any(is_directed) if set(is_directed) - {None} else directed
    if parsed.directed and False in is_directed:
        parsed.undirected = np.array([x is False for x in is_directed])
        parsed.notes.append(
            f"{source.name} mixes directed and undirected edges. The undirected ones go both ways."
        )
    _set_attributes(source, parsed, nodes)
    if unused := [key for key in keys if key not in (weight, "source", "target", "id", "key")]:
        parsed.notes.append(f"{source.name}: edge attributes not used: {listed(unused)}.")
    return parsed


def _read_weights(source: Source, links: Sequence[Link], key: str) -> Array | None:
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
            raise source.error(f"the {key} of {edge} is not a finite number. Correct or remove it.")
    return weights


def _set_attributes(source: Source, parsed: ParsedGraph, nodes: Sequence[Node]) -> None:
    flat = [_flatten(data) for _, data in nodes]
    columns = list(dict.fromkeys(key for data in flat for key in data))
    if not columns:
        return
    rows = [[node, *map(data.get, columns)] for (node, _), data in zip(nodes, flat, strict=True)]
    parsed.attributes = Source.of_rows(source.name, [["node", *columns], *rows], has_lines=False)
    for signs, others in _DRAWINGS:
        if set(signs.split()) <= set(columns):
            parsed.drawing += [name for name in f"{signs} {others}".split() if name in columns]


def _flatten(data: Attributes) -> dict[str, Any]:
    """Return a column for each item of a list. Nested attributes only draw a node, and go."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        if isinstance(value, list):
            flat.update({f"{key}{j}": item for j, item in enumerate(value)})
        else:
            flat[str(key)] = value
    return {key: value for key, value in flat.items() if not isinstance(value, dict | list)}


def require_nodes(source: Source, ids: Sequence[str], links: Sequence[Link]) -> None:
    """Raise unless the nodes are distinct and include both ends of every link."""
    known: set[str] = set()
    for name in ids:
        if name in known:
            raise source.error(f"node {quoted(name)} is listed twice. Keep one.")
        known.add(name)
    for end in (end for link in links for end in (link.source, link.target)):
        if end not in known:
            raise source.error(f'a link names {quoted(end)}. Add it to "nodes".')
