"""A graph as JSON: Cytoscape's elements, or node-link data from networkx, d3 or Gephi."""

from __future__ import annotations

import json
import re
from typing import Any

from gcntrace.data import libraries
from gcntrace.data.graphs import GraphFile, ParsedGraph, records
from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError, listed


def read_json(file: GraphFile) -> ParsedGraph:
    source = file.source
    document = _parse_json(source)
    if _is_cytoscape(document):
        return _read_cytoscape(source, document)
    if _is_node_link(document):
        return _read_node_link(file, document)
    keys = f" Its keys are {listed(document)}." if isinstance(document, dict) and document else ""
    raise GcntraceError(
        f"{source.name} is JSON, but neither node-link data nor Cytoscape's.{keys} Give it lists "
        'of "nodes" and "links", or write the edges as .csv.'
    )


def _parse_json(source: Source) -> Any:
    text = source.text()
    if re.match(r"[\s\[]*\{\s*'", text):
        raise GcntraceError(
            f"{source.name} is data as Python prints it, not JSON. Write it with json.dump."
        )
    with libraries.parsing(source, "JSON"):
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
            raise source.error(
                "a second JSON value starts here, as in JSON Lines. "
                "Give one document, or write the edges as .csv.",
                error.lineno,
            ) from None


Record = dict[str, Any]
_BOOKKEEPING = "id", "SUID", "selected", "shared_name", "shared_interaction"


def _is_cytoscape(document: Any) -> bool:
    elements = _find_elements(document)
    return bool(elements) and all(
        isinstance(x, dict) and isinstance(x.get("data"), dict) and "id" not in x for x in elements
    )


def _read_cytoscape(source: Source, document: Any) -> ParsedGraph:
    elements = [element["data"] for element in _find_elements(document)]
    nodes = [data for data in elements if not _is_edge(data)]
    if not all("id" in data for data in nodes):
        raise source.error('an element has neither an "id" nor a "source" and "target". Add them.')
    ids = [str(data["id"]) for data in nodes]
    links = [
        records.Link(str(data["source"]), str(data["target"]), _drop_bookkeeping(data))
        for data in filter(_is_edge, elements)
    ]
    records.require_nodes(source, ids, links)

    names = _find_names(nodes) or ids
    name_of = dict(zip(ids, names, strict=True))
    links = [x._replace(source=name_of[x.source], target=name_of[x.target]) for x in links]
    named = list(zip(names, map(_drop_bookkeeping, nodes), strict=True))
    for key in ("name", "value"):  # networkx repeats the id under these
        if all(str(data.get(key)) == name for name, data in named):
            for _, data in named:
                del data[key]
    directed = document.get("directed") if isinstance(document, dict) else None
    parsed = records.from_records(source, "Cytoscape's JSON", named, links, directed)
    if names != ids:
        parsed.notes.append(f"{source.name}: the nodes go by their names, not by their SUIDs.")
    return parsed


def _find_elements(document: Any) -> list[Any]:
    elements = document.get("elements", document) if isinstance(document, dict) else document
    groups = [elements]
    if isinstance(elements, dict):
        groups = [elements.get("nodes"), elements.get("edges")]
    return [element for group in groups if isinstance(group, list) for element in group]


def _is_edge(data: Record) -> bool:
    return "source" in data and "target" in data


def _drop_bookkeeping(data: Record) -> Record:
    return {key: value for key, value in data.items() if key not in _BOOKKEEPING}


def _find_names(nodes: list[Record]) -> list[str] | None:
    """Return the nodes' names if they are distinct, since Cytoscape's ids are serial numbers."""
    names = [str(data["name"]) for data in nodes if "SUID" in data and data.get("name")]
    return names if len(set(names)) == len(nodes) else None


def _is_node_link(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    return isinstance(document.get("nodes"), list) and isinstance(_find_links(document), list)


def _read_node_link(file: GraphFile, document: Record) -> ParsedGraph:
    source = file.source
    nodes = [x if isinstance(x, dict) else {"id": x} for x in document["nodes"]]
    key = next((key for key in ("id", "name", "key") if all(key in x for x in nodes)), None)
    ids = [str(x.pop(key)) if key else str(position) for position, x in enumerate(nodes)]
    ends = [end for link in _find_links(document) for end in _read_ends(source, link, key)]
    if _are_positions(ends, ids, key):
        ends = [ids[end] for end in ends]
    own = dict if file.is_for_old_model else _read_attributes
    links = [
        records.Link(str(s), str(t), own(link), _is_directed(link))
        for s, t, link in zip(ends[::2], ends[1::2], _find_links(document), strict=True)
    ]
    records.require_nodes(source, ids, links)
    named = list(zip(ids, map(_read_attributes, nodes), strict=True))
    options = document.get("options")  # Gephi's, where a mixed graph marks its undirected edges
    kind = options.get("type") if isinstance(options, dict) else None
    directed = document.get(
        "directed", {"directed": True, "mixed": True, "undirected": False}.get(str(kind))
    )
    return records.from_records(source, "node-link JSON", named, links, directed)


def _read_attributes(record: Record) -> Record:
    """Return a node's or an edge's attributes, which Gephi keeps one level down."""
    nested = record.get("attributes")
    others = {
        key: value for key, value in record.items() if key not in ("attributes", "undirected")
    }
    return others | nested if isinstance(nested, dict) else record


def _is_directed(link: Record) -> bool | None:
    return False if link.get("undirected") is True else None


def _find_links(document: Record) -> Any:
    return document.get("links", document.get("edges"))


def _read_ends(source: Source, link: Any, key: str | None) -> list[Any]:
    if not (isinstance(link, dict) and "source" in link and "target" in link):
        raise source.error('a link lacks "source" or "target". Give it both.')
    # Once d3 has drawn a graph, each end is the whole node.
    ends = link["source"], link["target"]
    return [str(end.get(key or "index", "")) if isinstance(end, dict) else end for end in ends]


def _are_positions(ends: list[Any], ids: list[str], key: str | None) -> bool:
    """Say whether the ends are places in the list of nodes, as d3 writes them."""
    if not all(type(end) is int and 0 <= end < len(ids) for end in ends):
        return False
    return key not in ("id", "key") or not set(ids).issuperset(map(str, ends))
