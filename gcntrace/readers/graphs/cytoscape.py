"""Cytoscape's JSON: a .cyjs file, or the elements of Cytoscape.js, grouped or in one list."""

from __future__ import annotations

from typing import Any

from gcntrace.errors import GcntraceError
from gcntrace.readers.graphs import records
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing

Record = dict[str, Any]
_BOOKKEEPING = "id", "SUID", "selected", "shared_name", "shared_interaction"


def recognises(document: Any) -> bool:
    elements = _elements(document)
    return bool(elements) and all(
        isinstance(x, dict) and isinstance(x.get("data"), dict) and "id" not in x for x in elements
    )


def read(file: GraphFile, document: Any) -> Listing:
    source = file.source
    elements = [element["data"] for element in _elements(document)]
    nodes = [data for data in elements if not _is_edge(data)]
    if not all("id" in data for data in nodes):
        raise GcntraceError(
            f'{source.name}: an element has neither an "id" nor a "source" and "target". Add them.'
        )
    ids = [str(data["id"]) for data in nodes]
    links = [
        records.Link(str(data["source"]), str(data["target"]), _own(data))
        for data in filter(_is_edge, elements)
    ]
    records.require_listed(source, ids, links)

    names = _names(nodes) or ids
    name_of = dict(zip(ids, names, strict=True))
    links = [x._replace(source=name_of[x.source], target=name_of[x.target]) for x in links]
    named = list(zip(names, map(_own, nodes), strict=True))
    for key in ("name", "value"):  # networkx repeats the id under these
        if all(str(data.get(key)) == name for name, data in named):
            for _, data in named:
                del data[key]
    directed = document.get("directed") if isinstance(document, dict) else None
    listing = records.listing_of(file, "Cytoscape's JSON", named, links, directed)
    if names != ids:
        listing.notes.append(f"{source.name}: the nodes go by their names, not by their SUIDs.")
    return listing


def _elements(document: Any) -> list[Any]:
    elements = document.get("elements", document) if isinstance(document, dict) else document
    groups = [elements]
    if isinstance(elements, dict):
        groups = [elements.get("nodes"), elements.get("edges")]
    return [element for group in groups if isinstance(group, list) for element in group]


def _is_edge(data: Record) -> bool:
    return "source" in data and "target" in data


def _own(data: Record) -> Record:
    return {key: value for key, value in data.items() if key not in _BOOKKEEPING}


def _names(nodes: list[Record]) -> list[str] | None:
    """The desktop program's ids are serial numbers, so distinct names serve better."""
    names = [str(data["name"]) for data in nodes if "SUID" in data and data.get("name")]
    return names if len(set(names)) == len(nodes) else None
