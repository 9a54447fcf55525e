"""What GraphML and GEXF share: networkx reads both, once the XML is as it expects."""

from __future__ import annotations

import io
from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from gcntrace.errors import GcntraceError
from gcntrace.readers.graphs.records import Link, Node
from gcntrace.readers.source import Source

BLANKS = "", "null"  # as Gephi writes a value that a node lacks, whatever its type


def parsed(source: Source, root_tag: str) -> Element:
    """The document, with the root's own namespace, whichever it is, taken off every tag."""
    declares_itself = source.encoding == "utf-8"
    root = ElementTree.fromstring(source.bytes().read() if declares_itself else source.text())
    namespace, brace, tag = root.tag.rpartition("}")
    if tag != root_tag:
        raise GcntraceError(
            f"{source.name} is XML that starts with <{tag}>, not <{root_tag}>. Correct the ending "
            "of its name, or export the graph as GraphML."
        )
    for element in root.iter():
        element.tag = element.tag.removeprefix(namespace + brace)
    if root.find("graph") is None:
        raise GcntraceError(f"{source.name} is empty: it has no graph.")
    for edge in root.iter("edge"):
        if not {"source", "target"} <= edge.attrib.keys():
            raise GcntraceError(f"{source.name}: an edge lacks its source or target. Add it.")
    if any("id" not in node.attrib for node in root.iter("node")):
        raise GcntraceError(f"{source.name}: a node has no id. Give it one.")
    return root


def as_file(root: Element, namespace: str) -> io.BytesIO:
    """With each edge's position as its id, by which `links_of` finds its direction."""
    for position, edge in enumerate(root.iter("edge")):
        edge.set("id", str(position))
    root.set("xmlns", namespace)
    return io.BytesIO(ElementTree.tostring(root))


def nodes_of(graph: Any) -> list[Node]:
    defaults = graph.graph.get("node_default", {})
    return [(node, data | (defaults | data)) for node, data in graph.nodes(data=True)]


def links_of(
    edges: Iterable[tuple[Any, Any, Any, Any]], graph: Any, directions: Sequence[bool]
) -> list[Link]:
    """From each edge's ends, position and attributes."""
    defaults = graph.graph.get("edge_default", {})
    return [Link(s, t, defaults | data, directions[int(k)]) for s, t, k, data in edges]
