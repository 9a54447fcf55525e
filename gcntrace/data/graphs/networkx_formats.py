"""GraphML, GEXF and GML. networkx reads each, once the text is as it expects."""

from __future__ import annotations

import io
import re
from collections.abc import Iterable, Sequence
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from gcntrace.data import libraries
from gcntrace.data.graphs import GraphFile, ParsedGraph, records
from gcntrace.data.graphs.records import Link, Node
from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError

_BLANKS = "", "null"  # as Gephi writes a value that a node lacks, whatever its type
_GRAPHML = "http://graphml.graphdrawing.org/xmlns"
_TYPES = "boolean", "float", "double"  # any other value is as good as text
_YED = "x", "y", "shape_type"  # what networkx makes of yEd's graphics
_GEXF = "http://www.gexf.net/1.2draft"


def _parse_xml(source: Source, root_tag: str) -> Element:
    """Return the document, with the root's own namespace taken off every tag."""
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
        raise source.empty_error("graph")
    for edge in root.iter("edge"):
        if not {"source", "target"} <= edge.attrib.keys():
            raise source.error("an edge lacks its source or target. Add it.")
    if any("id" not in node.attrib for node in root.iter("node")):
        raise source.error("a node has no id. Give it one.")
    return root


def _write_xml(root: Element, namespace: str) -> io.BytesIO:
    """Return the XML with each edge's position as its id, by which to find its direction."""
    for position, edge in enumerate(root.iter("edge")):
        edge.set("id", str(position))
    root.set("xmlns", namespace)
    return io.BytesIO(ElementTree.tostring(root))


def _read_nodes(graph: Any) -> list[Node]:
    defaults = graph.graph.get("node_default", {})
    return [(node, data | (defaults | data)) for node, data in graph.nodes(data=True)]


def _read_links(
    edges: Iterable[tuple[Any, Any, Any, Any]], graph: Any, directions: Sequence[bool]
) -> list[Link]:
    """Return a link for each edge's ends, position and attributes."""
    defaults = graph.graph.get("edge_default", {})
    return [Link(s, t, defaults | data, directions[int(k)]) for s, t, k, data in edges]


def read_graphml(file: GraphFile) -> ParsedGraph:
    source = file.source
    nx = libraries.import_library("networkx", source)
    with libraries.parsing(source, "GraphML"):
        root = _parse_xml(source, "graphml")
        notes = _keep_one_graph(source, root)
        is_directed = root.findall("graph")[0].get("edgedefault") == "directed"
        directions = _take_graphml_directions(root, is_directed)
        _tidy_values(root)
        graph = nx.read_graphml(_write_xml(root, _GRAPHML), force_multigraph=True)
    links = _read_links(graph.edges(keys=True, data=True), graph, directions)
    nodes = _read_nodes(graph)
    parsed = records.from_records(source, "GraphML", nodes, links, is_directed)
    parsed.notes += notes
    if root.find("key[@yfiles.type='nodegraphics']") is not None:
        declared = {key.get("attr.name") for key in root.iter("key")}
        drawn = {name for _, data in nodes for name in data} - declared
        parsed.drawing += [name for name in _YED if name in drawn]
    return parsed


def _keep_one_graph(source: Source, root: Element) -> list[str]:
    """Keep the first graph, with the contents of those nested in it, and return notes."""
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


def _take_graphml_directions(root: Element, default: bool) -> list[bool]:
    """Return whether each edge is directed, and make all so, as networkx refuses a mixture."""
    root.findall("graph")[0].set("edgedefault", "directed")
    words = [edge.attrib.pop("directed", str(default)) for edge in root.iter("edge")]
    return [word.strip().lower() in ("true", "1") for word in words]


def _tidy_values(root: Element) -> None:
    """Trim the values, and give each key the name and standard type that it may lack."""
    for key in root.iter("key"):
        key.attrib.setdefault("attr.name", key.get("id", ""))
        if key.get("attr.type") not in _TYPES:
            key.set("attr.type", "string")
        key[:] = [default for default in key if (default.text or "").strip() not in _BLANKS]
    for value in (*root.iter("data"), *root.iter("default")):
        text = (value.text or "").strip()
        value.text = "" if text in _BLANKS else text
    for key in root.findall("key[default]"):
        if key.get("for", "all") == "all":  # networkx applies only a node's or an edge's default
            key.set("for", "edge")
            twin = Element("key", key.attrib | {"id": f"{key.get('id')} of nodes", "for": "node"})
            twin.extend(key)
            root.insert(0, twin)


def read_gexf(file: GraphFile) -> ParsedGraph:
    source = file.source
    nx = libraries.import_library("networkx", source)
    with libraries.parsing(source, "GEXF"):
        root = _parse_xml(source, "gexf")
        element = root.findall("graph")[0]
        default = element.get("defaultedgetype", "undirected")
        directions = _take_gexf_directions(element, default)
        notes = _make_static(source, element)
        _keep_only_values(element)
        graph = nx.read_gexf(_write_xml(root, _GEXF))
    for node, data in graph.nodes(data=True):
        if data.get("label") in (None, node):
            data.pop("label", None)
    edges = ((s, t, data["id"], data) for s, t, data in graph.edges(data=True))
    links = _read_links(edges, graph, directions)
    parsed = records.from_records(source, "GEXF", _read_nodes(graph), links, default == "directed")
    parsed.notes += notes
    return parsed


def _take_gexf_directions(graph: Element, default: str) -> list[bool]:
    """Return whether each edge is directed, and make all so, as networkx refuses a mixture."""
    graph.set("defaultedgetype", "directed")
    return [edge.attrib.pop("type", default).lower() == "directed" for edge in graph.iter("edge")]


def _make_static(source: Source, graph: Element) -> list[str]:
    """Make the attributes static, and return a note if the graph changes over time."""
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
        if item.get("weight") in _BLANKS:
            del item.attrib["weight"]
    for attribute in graph.iter("attribute"):
        attribute.attrib.setdefault("title", attribute.get("id", ""))
        if attribute.get("type") not in _TYPES:
            attribute.set("type", "string")
        for default in attribute:
            default.text = (default.text or "").strip()
        attribute[:] = [default for default in attribute if default.text not in _BLANKS]
    for values in graph.iter("attvalues"):
        for value in values:
            value.attrib.setdefault("for", value.get("id", ""))  # its name in GEXF 1.0
            value.set("value", value.get("value", "").strip())
        values[:] = [value for value in values if value.get("value") not in _BLANKS]


def read_gml(file: GraphFile) -> ParsedGraph:
    source = file.source
    nx = libraries.import_library("networkx", source)
    text = source.text()
    if text.lstrip().startswith("<"):
        raise GcntraceError(
            f"{source.name} is XML, not GML. If it is GraphML, end its name in .graphml."
        )
    with libraries.parsing(source, "GML"):
        graph = nx.parse_gml(io.StringIO(_adapt_gml(text)), label=None)
        graph = _name_by_labels(nx, graph)
    links = [Link(*edge) for edge in graph.edges(data=True)]
    return records.from_records(
        source, "GML", [*graph.nodes(data=True)], links, graph.is_directed()
    )


def _adapt_gml(text: str) -> str:
    """Return a multigraph with 1e-5 as 1.0e-5: networkx refuses repeats and misreads that."""
    text = _replace_in_gml(r"\bmultigraph\s+\d", "", text)
    text = _replace_in_gml(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text)
    return _replace_in_gml(r"(?<=\s)[-+]?\d+(?=[eE][-+]?\d+[\s\]])", r"\g<0>.0", text)


def _replace_in_gml(pattern: str, template: str, text: str) -> str:
    """Replace a pattern outside strings and comments."""

    def replacement(match: re.Match[str]) -> str:
        return match[0] if match["kept"] else match.expand(template)

    return re.sub(rf'(?P<kept>"[^"]*"|#.*)|{pattern}', replacement, text)


def _name_by_labels(nx: Any, graph: Any) -> Any:
    """Return the graph with its labels as the nodes' names, if each node has its own."""
    names = nx.get_node_attributes(graph, "label")
    if len(set(map(str, names.values()))) < len(graph):
        return graph
    for data in graph.nodes.values():
        del data["label"]
    return nx.relabel_nodes(graph, names)
