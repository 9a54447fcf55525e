"""Node-link JSON, as networkx, d3 and Gephi write it."""

from __future__ import annotations

from typing import Any

from gcntrace.errors import GcntraceError
from gcntrace.readers.graphs import records
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.source import Source

Record = dict[str, Any]


def recognises(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    return isinstance(document.get("nodes"), list) and isinstance(_links(document), list)


def read(file: GraphFile, document: Record) -> Listing:
    source = file.source
    nodes = [x if isinstance(x, dict) else {"id": x} for x in document["nodes"]]
    key = next((key for key in ("id", "name", "key") if all(key in x for x in nodes)), None)
    ids = [str(x.pop(key)) if key else str(position) for position, x in enumerate(nodes)]
    ends = [end for link in _links(document) for end in _ends(source, link, key)]
    if _are_positions(ends, ids, key):
        ends = [ids[end] for end in ends]
    own = dict if file.is_for_old_model else _own
    links = [
        records.Link(str(s), str(t), own(link), _is_directed(link))
        for s, t, link in zip(ends[::2], ends[1::2], _links(document), strict=True)
    ]
    records.require_listed(source, ids, links)
    named = list(zip(ids, map(_own, nodes), strict=True))
    options = document.get("options")  # Gephi's, where a mixed graph marks its undirected edges
    kind = options.get("type") if isinstance(options, dict) else None
    directed = document.get(
        "directed", {"directed": True, "mixed": True, "undirected": False}.get(str(kind))
    )
    return records.listing_of(file, "node-link JSON", named, links, directed)


def _own(record: Record) -> Record:
    """Return a node's or an edge's attributes, which Gephi keeps one level down."""
    nested = record.get("attributes")
    others = {
        key: value for key, value in record.items() if key not in ("attributes", "undirected")
    }
    return others | nested if isinstance(nested, dict) else record


def _is_directed(link: Record) -> bool | None:
    return False if link.get("undirected") is True else None


def _links(document: Record) -> Any:
    return document.get("links", document.get("edges"))


def _ends(source: Source, link: Any, key: str | None) -> list[Any]:
    if not (isinstance(link, dict) and "source" in link and "target" in link):
        raise GcntraceError(f'{source.name}: a link lacks "source" or "target". Give it both.')
    # Once d3 has drawn a graph, each end is the whole node.
    ends = link["source"], link["target"]
    return [str(end.get(key or "index", "")) if isinstance(end, dict) else end for end in ends]


def _are_positions(ends: list[Any], ids: list[str], key: str | None) -> bool:
    """d3 refers to a node by its place in the list."""
    if not all(type(end) is int and 0 <= end < len(ids) for end in ends):
        return False
    return key not in ("id", "key") or not set(ids).issuperset(map(str, ends))
