"""GraphML, through networkx."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from gcntrace.errors import GcntraceError
from gcntrace.readers import libraries
from gcntrace.readers.graphs import records, xml_graphs
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.source import Source

_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"
_TYPES = "boolean", "float", "double"  # any other value is as good as text
_YED = "x", "y", "shape_type"  # what networkx makes of yEd's graphics


def read(file: GraphFile) -> Listing:
    file.refuse_columns()
    source = file.source
    nx = libraries.library("networkx", source)
    with libraries.parsing(source, "GraphML"):
        root = xml_graphs.parsed(source, "graphml")
        notes = _keep_one_graph(source, root)
        is_directed = root.findall("graph")[0].get("edgedefault") == "directed"
        directions = _take_directions(root, is_directed)
        _tidy_values(root)
        graph = nx.read_graphml(xml_graphs.as_file(root, _NAMESPACE), force_multigraph=True)
    links = xml_graphs.links_of(graph.edges(keys=True, data=True), graph, directions)
    nodes = xml_graphs.nodes_of(graph)
    listing = records.listing_of(file, "GraphML", nodes, links, is_directed)
    listing.notes += notes
    if root.find("key[@yfiles.type='nodegraphics']") is not None:
        declared = {key.get("attr.name") for key in root.iter("key")}
        drawn = {name for _, data in nodes for name in data} - declared
        listing.drawing += [name for name in _YED if name in drawn]
    return listing


def _keep_one_graph(source: Source, root: Element) -> list[str]:
    """The first graph, with the nodes and edges of those nested in it. Returns notes."""
    first, *others = root.findall("graph")
    if first.find(".//hyperedge") is not None:
        raise GcntraceError(
            f"{source.name} holds a hypergraph. Write each hyperedge as edges between two nodes."
        )
    notes = []
    for other in others:
        root.remove(other)
    if others:
        notes.append(f"{source.name} holds {len(others) + 1} graphs. Only the first was read.")
    if groups := first.findall(".//node[graph]"):
        notes.append(f"{source.name}: nested graphs are read as one, and each group is a node.")
    first[:] = [*first.iter("node"), *first.iter("edge")]
    for group in groups:
        group[:] = group.findall("data")
        group.attrib.pop("yfiles.foldertype", None)
    return notes


def _take_directions(root: Element, default: bool) -> list[bool]:
    """networkx refuses a mixture, so it is told that every edge is directed."""
    root.findall("graph")[0].set("edgedefault", "directed")
    words = [edge.attrib.pop("directed", str(default)) for edge in root.iter("edge")]
    return [word.strip().lower() in ("true", "1") for word in words]


def _tidy_values(root: Element) -> None:
    """Values may be padded or empty, and a key needs neither a name nor a standard type."""
    for key in root.iter("key"):
        key.attrib.setdefault("attr.name", key.get("id", ""))
        if key.get("attr.type") not in _TYPES:
            key.set("attr.type", "string")
        key[:] = [
            default for default in key if (default.text or "").strip() not in xml_graphs.BLANKS
        ]
    for value in (*root.iter("data"), *root.iter("default")):
        text = (value.text or "").strip()
        value.text = "" if text in xml_graphs.BLANKS else text
    for key in root.findall("key[default]"):
        if key.get("for", "all") == "all":  # networkx applies only a node's or an edge's default
            key.set("for", "edge")
            twin = Element("key", key.attrib | {"id": f"{key.get('id')} of nodes", "for": "node"})
            twin.extend(key)
            root.insert(0, twin)
