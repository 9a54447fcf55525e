"""Formats made for graphs, and matrices in binary form."""

from __future__ import annotations

import io
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Value
from gcntrace.errors import GcntraceError, listed, quoted
from gcntrace.graph.edges import Edges
from gcntrace.readers import binary, brackets
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing, Numbering
from gcntrace.readers.source import Source
from gcntrace.readers.tables import headings
from gcntrace.readers.tables.numbers import is_number
from gcntrace.readers.tables.table import as_source
from gcntrace.system import limits

Attributes = Mapping[str, Any]


def of_matrix(source: Source, A: Value, first: int) -> Listing:
    A = binary.numbers(source, A)
    if A.ndim != 2 or A.shape[0] != A.shape[1] or not A.shape[0]:
        raise GcntraceError(
            f"{source.name} has shape {A.shape}, but an adjacency matrix is square."
        )
    if not math.isfinite(storage.largest(A)):
        raise GcntraceError(f"{source.name} holds a NaN or an infinity. Write 0 for no edge.")
    size = A.shape[0]
    description = f"a {size}×{size} adjacency matrix, nodes numbered from {first}"
    return Listing(list(map(str, range(first, first + size))), Edges.of_matrix(A), description)


def _matrix_market(source: Source) -> Listing:
    return of_matrix(source, binary.read_matrix_market(source), first=1)


def _npy(source: Source) -> Listing:
    array = binary.read_npy(source)
    if array.ndim != 2 or array.shape[0] == array.shape[1] or 2 not in array.shape:
        return of_matrix(source, array, first=0)
    pairs = binary.numbers(source, array.T if len(array) == 2 else array)  # such as an edge_index
    if not (pairs.size and np.isfinite(pairs).all() and storage.is_whole(pairs)):
        raise GcntraceError(f"{source.name}: an array of edges must hold whole numbers.")
    names, ends = np.unique(pairs.astype(np.int64), return_inverse=True)
    return Listing(list(map(str, names.tolist())), Edges(*ends.reshape(-1, 2).T), "pairs of nodes")


def _of_records(
    source: Source,
    kind: str,
    nodes: Iterable[tuple[Any, Attributes]],
    links: Iterable[tuple[Any, Any, Attributes]],
    directed: bool | None,
) -> Listing:
    """Nodes and edges with attributes. An edge's weight is 1 where it is absent."""
    nodes, links = list(nodes), list(links)
    limits.require(f"nodes in {source.name}", len(nodes), limits.NODES, "Use a part of the graph.")
    keys = list(dict.fromkeys(str(key) for *_, data in links for key in data))
    weight = next((keys[j] for j in headings.find(headings.WEIGHT, keys)), None)
    weights = np.ones(len(links))
    for number, (s, t, data) in enumerate(links):
        try:
            weights[number] = float(data.get(weight or "", 1))
        except (TypeError, ValueError):
            weights[number] = math.nan
        if not math.isfinite(weights[number]):
            edge = f"{quoted(str(s))} to {quoted(str(t))}"
            raise GcntraceError(f"{source.name}: the {weight} of {edge} is no finite number.")

    numbering = Numbering()
    numbering(str(node) for node, _ in nodes)
    ends = numbering(str(end) for link in links for end in link[:2])
    names, edges = numbering.finish(Edges(ends[::2], ends[1::2], weights))
    if not names:
        raise GcntraceError(f"{source.name} is empty: it has no nodes.")
    listing = Listing(names, edges, kind + (f", weighted by {weight}" if weight else ""))
    listing.directed = directed
    if unused := [key for key in keys if key not in (weight, "source", "target", "id", "key")]:
        listing.notes.append(f"{source.name}: edge attributes not used: {listed(unused)}.")
    flat = [_flattened(data) for _, data in nodes]
    if columns := list(dict.fromkeys(key for data in flat for key in data)):
        rows = [
            [node, *map(data.get, columns)] for (node, _), data in zip(nodes, flat, strict=True)
        ]
        listing.attributes = as_source(source.name, [["node", *columns], *rows], has_lines=False)
    return listing


def _flattened(data: Attributes) -> dict[str, Any]:
    """A list is a column for each item. Nested attributes say how to draw a node: left out."""
    flat: dict[str, Any] = {}
    for key, value in data.items():
        if isinstance(value, list):
            flat.update({f"{key}{j}": item for j, item in enumerate(value)})
        elif not isinstance(value, dict):
            flat[str(key)] = value
    return flat


def _networkx(kind: str, parse: Callable[[Any, Source], Any]) -> Callable[[Source], Listing]:
    def read(source: Source) -> Listing:
        nx = binary.library("networkx", source)
        with binary.parsing(source, kind):
            graph = parse(nx, source)
        nodes, links = graph.nodes(data=True), graph.edges(data=True)
        return _of_records(source, kind, nodes, links, graph.is_directed())

    return read


def _graphml(nx: Any, source: Source) -> Any:
    graph = nx.read_graphml(source.bytes())
    for items, key in ((graph.nodes, "node_default"), (graph.edges, "edge_default")):
        for data in items.values():
            data.update(graph.graph.get(key, {}) | data)
    return graph


def _gexf(nx: Any, source: Source) -> Any:
    graph = nx.read_gexf(source.bytes())
    for node, data in graph.nodes(data=True):
        if data.get("label") in (None, node):
            data.pop("label", None)
    return graph


def _gml(nx: Any, source: Source) -> Any:
    # networkx refuses a repeated edge unless the file calls itself a multigraph.
    text = source.text()
    if "multigraph" not in text:
        text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    text = re.sub(r"(?<=\s)(-?\d+)(?=[eE][-+]?\d+[\s\]])", r"\1.0", text)  # it reads 1e-5 as 1
    graph = nx.parse_gml(io.StringIO(text), label=None)
    names = nx.get_node_attributes(graph, "label")
    if len(set(map(str, names.values()))) == len(graph):  # in GML a label is the node's name
        for data in graph.nodes.values():
            del data["label"]
        graph = nx.relabel_nodes(graph, names)
    return graph


def _pajek(nx: Any, source: Source) -> Any:
    lines = [line.strip() for line in source.text().splitlines()]
    lines = [line for line in lines if line and not line.startswith("%")]
    start = next(k for k, line in enumerate(lines) if line.lower().startswith("*vertices"))
    size = int(lines[start].split()[1])
    limits.require(f"nodes in {source.name}", size, limits.NODES, "Use a part of the graph.")
    marks = [k for k, line in enumerate(lines) if k > start and line.startswith("*")]
    given = {line.split()[0]: line for line in lines[start + 1 : min(marks, default=None)]}
    vertices = [given.get(str(k), str(k)) for k in range(1, size + 1)]
    vertices = [f"*vertices {size}", *(v if len(v.split()) > 1 else f"{v} {v}" for v in vertices)]
    graph = nx.parse_pajek(vertices)
    if len(graph) < size:
        raise ValueError("two vertices have the same name")
    # networkx reads only a file's first section of edges, and skips lists: give it one at a time.
    parts = []
    for first, end in zip(marks, [*marks[1:], len(lines)], strict=False):
        kind, rows = lines[first].lower().split()[0], lines[first + 1 : end]
        if kind.endswith("list"):
            rows = [f"{row.split()[0]} {other}" for row in rows for other in row.split()[1:]]
        rows = [row.replace(",", ".") for row in rows]
        for row in rows if kind.startswith(("*edges", "*arcs")) else ():
            s, t, weight, *_ = [*row.split(), "1", ""]
            if not (
                len(row.split()) > 1
                and 0 < int(s) <= size
                and 0 < int(t) <= size
                and (weight.isalpha() or is_number(weight))
            ):
                raise ValueError(f"{quoted(row)} is not two of its vertices and a weight")
        if rows and kind.startswith(("*edges", "*arcs", "*matrix")):
            parts.append(nx.parse_pajek([*vertices, kind.removesuffix("list"), *rows]))
    directed = any(part.is_directed() for part in parts)
    whole = nx.MultiDiGraph() if directed else nx.MultiGraph()
    whole.add_nodes_from(graph)  # their attributes only place them in a drawing
    for part in parts:
        whole.add_edges_from((part.to_directed() if directed else part).edges(data=True))
    return whole


def _node_link(source: Source) -> Listing:
    kind = "node-link JSON"
    with binary.parsing(source, f'{kind} with "nodes" and "links"'):
        document = json.loads(source.text())
        records = [x if isinstance(x, dict) else {"id": x} for x in document["nodes"]]
        links = document["links" if "links" in document else "edges"]
        key = next((k for k in ("id", "name") if all(k in x for x in records)), None)
        ids = [str(x.pop(key)) if key else str(number) for number, x in enumerate(records)]
        ends = [link[end] for link in links for end in ("source", "target")]
        known = set(ids)
        # d3 refers to a node by its place in the list.
        if all(type(x) is int and 0 <= x < len(ids) for x in ends) and (
            key != "id" or not known.issuperset(map(str, ends))
        ):
            ends = [ids[x] for x in ends]
        ends = [str(end[key or "index"] if isinstance(end, dict) else end) for end in ends]
    if len(known) < len(ids):
        twice = next(name for name in ids if ids.count(name) > 1)
        raise GcntraceError(f"{source.name}: node {quoted(twice)} is listed twice. Keep one.")
    if unknown := [end for end in ends if end not in known]:
        raise GcntraceError(f'{source.name}: a link names {quoted(unknown[0])}. Add it to "nodes".')
    triples = zip(ends[::2], ends[1::2], links, strict=True)
    return _of_records(
        source, kind, zip(ids, records, strict=True), triples, document.get("directed")
    )


READERS: dict[str, Callable[[Source], Listing]] = {
    ".npy": _npy,
    ".npz": lambda source: of_matrix(source, binary.read_sparse_npz(source), first=0),
    ".mtx": _matrix_market,
    ".graphml": _networkx("GraphML", _graphml),
    ".gexf": _networkx("GEXF", _gexf),
    ".gml": _networkx("GML", _gml),
    ".net": _networkx("Pajek", _pajek),
    ".paj": _networkx("Pajek", _pajek),
    ".pajek": _networkx("Pajek", _pajek),
    ".json": _node_link,
}


def recognises(file: GraphFile) -> bool:
    if file.source.suffix == ".json":
        return not brackets.holds_matrix(file.source)
    if file.source.suffix in READERS:
        return True
    return not file.columns and next(file.text.chunks(), (0, ""))[1].startswith("%%MatrixMarket")


def read(file: GraphFile) -> Listing:
    file.refuse_columns()
    return READERS.get(file.source.suffix, _matrix_market)(file.source)
