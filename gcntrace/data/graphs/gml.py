"""GML, through networkx."""

from __future__ import annotations

import io
import re
from typing import Any

from gcntrace.data import libraries
from gcntrace.data.graphs import GraphFile, Listing, records
from gcntrace.errors import GcntraceError


def read_gml(file: GraphFile) -> Listing:
    source = file.source
    nx = libraries.library("networkx", source)
    text = source.text()
    if text.lstrip().startswith("<"):
        raise GcntraceError(f"{source.name} is XML, not GML. If it is GraphML, end it in .graphml.")
    with libraries.parsing(source, "GML"):
        graph = nx.parse_gml(io.StringIO(_for_networkx(text)), label=None)
        graph = _named_by_labels(nx, graph)
    links = [records.Link(*edge) for edge in graph.edges(data=True)]
    return records.listing_of(file, "GML", [*graph.nodes(data=True)], links, graph.is_directed())


def _for_networkx(text: str) -> str:
    """It refuses a repeated edge except in a multigraph, and it reads 1e-5 as 1."""
    text = _replaced(r"\bmultigraph\s+\d", "", text)
    text = _replaced(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text)
    return _replaced(r"(?<=\s)[-+]?\d+(?=[eE][-+]?\d+[\s\]])", r"\g<0>.0", text)


def _replaced(pattern: str, template: str, text: str) -> str:
    """Outside strings and comments."""

    def replacement(match: re.Match[str]) -> str:
        return match[0] if match["kept"] else match.expand(template)

    return re.sub(rf'(?P<kept>"[^"]*"|#.*)|{pattern}', replacement, text)


def _named_by_labels(nx: Any, graph: Any) -> Any:
    """In GML a label is the node's name, if each node has its own."""
    names = nx.get_node_attributes(graph, "label")
    if len(set(map(str, names.values()))) < len(graph):
        return graph
    for data in graph.nodes.values():
        del data["label"]
    return nx.relabel_nodes(graph, names)
