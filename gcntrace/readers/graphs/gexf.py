"""Gephi's GEXF, of any version, through networkx."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from gcntrace.readers import libraries
from gcntrace.readers.graphs import records, xml_graphs
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.source import Source

_NAMESPACE = "http://www.gexf.net/1.2draft"
_TYPES = "boolean", "float", "double"  # any other value is as good as text


def read(file: GraphFile) -> Listing:
    file.refuse_columns()
    source = file.source
    nx = libraries.library("networkx", source)
    with libraries.parsing(source, "GEXF"):
        root = xml_graphs.parsed(source, "gexf")
        element = root.findall("graph")[0]
        default = element.get("defaultedgetype", "undirected")
        directions = _take_directions(element, default)
        notes = _make_static(source, element)
        _keep_only_values(element)
        graph = nx.read_gexf(xml_graphs.as_file(root, _NAMESPACE))
    for node, data in graph.nodes(data=True):
        if data.get("label") in (None, node):
            data.pop("label", None)
    edges = ((s, t, data["id"], data) for s, t, data in graph.edges(data=True))
    links = xml_graphs.links_of(edges, graph, directions)
    nodes = xml_graphs.nodes_of(graph)
    listing = records.listing_of(file, "GEXF", nodes, links, default == "directed")
    listing.notes += notes
    return listing


def _take_directions(graph: Element, default: str) -> list[bool]:
    """networkx refuses a mixture, so it is told that every edge is directed."""
    graph.set("defaultedgetype", "directed")
    return [edge.attrib.pop("type", default).lower() == "directed" for edge in graph.iter("edge")]


def _make_static(source: Source, graph: Element) -> list[str]:
    """Returns a note if the graph changes over time."""
    graph.set("timeformat", "string")
    for attributes in graph.iter("attributes"):
        attributes.set("mode", "static")
    if graph.get("mode") != "dynamic":
        return []
    return [
        f"{source.name} changes over time. Every node and edge was read, each attribute with the "
        "last value listed."
    ]


def _keep_only_values(graph: Element) -> None:
    """Drop what is drawn and what is blank, and read as text the types that networkx lacks."""
    for item in (*graph.iter("node"), *graph.iter("edge")):
        item[:] = [child for child in item if child.tag in ("attvalues", "nodes")]
        if item.get("weight") in xml_graphs.BLANKS:
            del item.attrib["weight"]
    for attribute in graph.iter("attribute"):
        attribute.attrib.setdefault("title", attribute.get("id", ""))
        if attribute.get("type") not in _TYPES:
            attribute.set("type", "string")
        for default in attribute:
            default.text = (default.text or "").strip()
        attribute[:] = [default for default in attribute if default.text not in xml_graphs.BLANKS]
    for values in graph.iter("attvalues"):
        for value in values:
            value.attrib.setdefault("for", value.get("id", ""))  # its name in GEXF 1.0
            value.set("value", value.get("value", "").strip())
        values[:] = [value for value in values if value.get("value") not in xml_graphs.BLANKS]
