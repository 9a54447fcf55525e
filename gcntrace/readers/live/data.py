"""Between PyG's `Data` and a Graph, and how a model is called on either."""

from __future__ import annotations

import inspect
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError
from gcntrace.graph.edges import Edges, build_adjacency
from gcntrace.graph.graph import Graph

_WEIGHT_NAMES = "edge_weight", "edge_weights"


def is_data(given: Any) -> bool:
    names = {kind.__name__ for kind in type(given).__mro__}
    if "HeteroData" in names:
        raise GcntraceError("a HeteroData has several kinds of node. Use data.to_homogeneous().")
    return "BaseData" in names and hasattr(given, "edge_index")


def is_module(given: Any) -> bool:
    return callable(given) and hasattr(given, "named_modules")


def as_array(tensor: Any) -> Array:
    """A copy in float64, which nothing done to the tensor later can change."""
    return np.array(tensor.detach().to_dense().cpu().double().numpy())


class EdgeIndex(NamedTuple):
    """Edges as PyG lists them: a column for each, and repeats add up."""

    ends: Array
    weights: Array | None

    @staticmethod
    def of(edges: Any, weights: Any = None) -> EdgeIndex:
        """From an `edge_index`, or from an `adj_t`, whose rows are the targets."""
        if hasattr(edges, "to_torch_sparse_coo_tensor"):
            edges = edges.to_torch_sparse_coo_tensor()
        if str(edges.layout) != "torch.strided":
            listing = edges.to_sparse_coo().coalesce()
            edges, weights = listing.indices().flip(0), listing.values()
        ends = edges.cpu().numpy()
        if weights is None or weights.numel() != ends.shape[1]:  # several a piece are features
            return EdgeIndex(ends, None)
        return EdgeIndex(ends, as_array(weights).ravel())

    @staticmethod
    def of_data(data: Any) -> EdgeIndex:
        edges = data.edge_index if data.edge_index is not None else getattr(data, "adj_t", None)
        if edges is None:
            raise GcntraceError("the Data has no edge_index. Give it one, even if it is empty.")
        weights = data.edge_weight if data.edge_weight is not None else data.edge_attr
        return EdgeIndex.of(edges, weights)

    def graph(self, size: int, features: Array | None) -> Graph:
        if self.ends.size and not 0 <= self.ends.min() <= self.ends.max() < size:
            raise GcntraceError(
                f"edge_index names node {self.ends.max()}, but there are {size} nodes. Give x a "
                "row for each."
            )
        edges = Edges(self.ends[0], self.ends[1], self.weights)
        built = build_adjacency(edges, size, directed=True, duplicates="sum")
        graph = Graph(built.matrix, features, directed=not storage.is_symmetric(built.matrix))
        graph.notes = [*built.notes, *graph.notes]
        return graph


def graph_of(data: Any) -> Graph:
    features = None if data.x is None else as_array(data.x)
    return EdgeIndex.of_data(data).graph(data.num_nodes, features)


def data_of(graph: Graph, model: Any) -> Any:
    """A graph's tensors under PyG's names, in the model's own precision."""
    import torch

    like = next(model.parameters(), torch.zeros(0))
    sources, targets, weights = storage.entries(graph.adjacency)
    return SimpleNamespace(
        x=torch.tensor(storage.dense(graph.features)).to(like),
        edge_index=torch.tensor(np.stack([sources, targets])).long().to(like.device),
        edge_weight=None if (weights == 1).all() else torch.tensor(weights).to(like),
        edge_attr=None,
        num_nodes=len(graph.nodes),
    )


def usual_arguments(model: Any, data: Any) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """model(), model(data) or model(x, edge_index), with the edges' weights if it takes them."""
    parameters = inspect.signature(model.forward).parameters
    names = list(parameters)
    if not names:
        return (), {}
    if len(names) == 1 or names[0] in ("data", "batch", "graph"):
        is_x = names[0] in ("x", "input", "features")
        return (data.x if is_x else data,), {}
    edges = data.edge_index if data.edge_index is not None else data.adj_t
    keywords = {name: data.edge_weight for name in _WEIGHT_NAMES if name in parameters}
    if "edge_attr" in parameters and parameters["edge_attr"].default is inspect.Parameter.empty:
        keywords["edge_attr"] = data.edge_attr
    return (data.x, edges), keywords
