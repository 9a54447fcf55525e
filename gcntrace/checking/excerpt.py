"""The part of a large graph around a few nodes, on which most suspects can be cleared quickly."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array
from gcntrace.graph.edges import build_adjacency
from gcntrace.graph.graph import Graph

FEWEST_NODES = 5_000  # in a graph that is worth an excerpt
_PROBES = 4
_LARGEST_SHARE = 0.2  # of the edges


class Excerpt(NamedTuple):
    graph: Graph
    probes: Array  # rows of the whole graph, each with its whole receptive field here
    rows: Array  # the same nodes' rows here
    nodes: Array  # each node's row in the whole graph


def around(graph: Graph, node: int, hops: int) -> Excerpt | None:
    """Around this node and a few others. None if that would be much of the graph."""
    size, edges = len(graph.nodes), graph.listed
    probes = np.unique([node, *np.linspace(0, size - 1, _PROBES - 1).astype(int)])
    inside = np.zeros(size, bool)
    inside[probes] = True
    for _ in range(hops + 1):  # the last ring is there only for the degrees of the one before
        touching = inside[edges.sources] | inside[edges.targets]
        if np.count_nonzero(touching) > _LARGEST_SHARE * len(touching):
            return None
        inside[edges.sources[touching]] = inside[edges.targets[touching]] = True

    nodes, row_of = np.flatnonzero(inside), np.cumsum(inside) - 1
    kept = edges._replace(
        sources=row_of[edges.sources[touching]],
        targets=row_of[edges.targets[touching]],
        weights=None if edges.weights is None else edges.weights[touching],
    )
    part = Graph(
        build_adjacency(kept, len(nodes), graph.directed, graph.duplicates),
        storage.take(graph.features, nodes),
        nodes=[graph.nodes[i] for i in nodes],
        feature_names=graph.feature_names,
        directed=graph.directed,
        duplicates=graph.duplicates,
    )
    return Excerpt(part, probes, row_of[probes], nodes)
