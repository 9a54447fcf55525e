"""Between PyG's `Data` and a Graph."""

from __future__ import annotations

import sys
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError
from gcntrace.graph.edges import Adjacency, Edges, build_adjacency
from gcntrace.graph.graph import Graph

_MASKS = "train_mask", "val_mask", "test_mask"


def pyg_class(module: str, name: str) -> Any:
    """Return PyG's class of this name. Without PyG it is (), of which nothing is an instance."""
    return getattr(sys.modules.get(f"torch_geometric.{module}"), name, ())


def is_data(given: Any) -> bool:
    if isinstance(given, pyg_class("data", "HeteroData")):
        raise GcntraceError("a HeteroData has several kinds of node. Use data.to_homogeneous().")
    return isinstance(given, pyg_class("data", "Data"))


def is_module(given: Any) -> bool:
    """Say whether this is a module or its method. A bare ModuleList or the like is a state dict."""
    given = getattr(given, "__self__", given)
    if not (callable(given) and hasattr(given, "named_modules")):
        return False
    nn = sys.modules["torch"].nn
    return type(given) not in (nn.ModuleList, nn.ModuleDict, nn.ParameterList, nn.ParameterDict)


def as_array(tensor: Any) -> Array:
    """Return a copy in float64, which nothing done to the tensor later can change."""
    return np.array(tensor.detach().to_dense().cpu().double().numpy())


def as_tensor(m: Value, model: Any) -> Any:
    """Return the matrix in the model's own precision, and sparse if it is."""
    import torch

    tensors = [*model.parameters(), *model.buffers(), torch.zeros(0)]
    like = next(x for x in tensors if x.is_floating_point())
    if not storage.is_sparse(m):
        return torch.tensor(m).to(like)
    *ends, values = storage.entries(m)
    return torch.sparse_coo_tensor(np.stack(ends), values, m.shape, check_invariants=True).to(like)


class EdgeIndex(NamedTuple):
    """Edges as PyG lists them: a column for each, and repeats add up."""

    ends: Array
    weights: Array | None
    is_matrix: bool = False
    note: str = ""

    @staticmethod
    def of(edges: Any, weights: Any = None) -> EdgeIndex:
        """Return the edges of an `edge_index`, or of an `adj_t`, whose rows are the targets."""
        if hasattr(edges, "to_torch_sparse_coo_tensor"):
            edges = edges.to_torch_sparse_coo_tensor()
        is_matrix = str(edges.layout) != "torch.strided"
        if is_matrix:
            entries = edges.detach().to_sparse_coo().coalesce()
            edges, weights = entries.indices().flip(0), entries.values()
        ends = np.array(edges.cpu().numpy())
        if weights is None or weights.numel() != ends.shape[1]:  # several a piece are features
            return EdgeIndex(ends, None, is_matrix)
        return EdgeIndex(ends, as_array(weights).ravel(), is_matrix)

    @staticmethod
    def all_of(data: Any) -> list[EdgeIndex]:
        """Return each way to read a Data, the likeliest first: `edge_attr` may be weights."""
        edges = data.edge_index if data.edge_index is not None else getattr(data, "adj_t", None)
        if edges is None:
            raise GcntraceError("the Data has no edge_index. Give it one, even if it is empty.")
        plain, weighted = EdgeIndex.of(edges, data.edge_weight), EdgeIndex.of(edges, data.edge_attr)
        if plain.weights is not None or weighted.weights is None:
            return [plain]
        plain = plain._replace(note="edge_attr is not read as weights. For that, use edge_weight.")
        if not np.isfinite(weighted.weights).all():
            return [plain]
        is_likely = data.edge_attr.is_floating_point() and weighted.weights.all()
        return [weighted, plain] if is_likely else [plain, weighted]

    def adjacency(self, size: int) -> Adjacency:
        if self.ends.size and not 0 <= self.ends.min() <= self.ends.max() < size:
            raise GcntraceError(
                f"edge_index names node {self.ends.max()}, but there are {size} nodes. Give x a "
                "row for each."
            )
        edges = Edges(self.ends[0], self.ends[1], self.weights)
        built = build_adjacency(edges, size, directed=True, duplicates="sum")
        return built._replace(notes=[*filter(None, [self.note]), *built.notes])

    def as_run(self, size: int) -> tuple[Adjacency, Value]:
        """Return A as GCNConv weighs it, and how often each edge is repeated."""
        is_loop = self.ends[0] == self.ends[1]
        looped, note = self, ""
        if self.is_matrix and is_loop.any():
            looped = self._replace(
                weights=is_loop + (1.0 if self.weights is None else self.weights)
            )
            note = (
                "PyG adds self-loops to an adj_t that has some already, so those weigh 1 more in A."
            )
        elif not self.is_matrix:
            loops = np.flatnonzero(is_loop)[::-1]
            kept = ~is_loop
            kept[loops[np.unique(self.ends[0, loops], return_index=True)[1]]] = True
            if not kept.all():
                weights = None if self.weights is None else self.weights[kept]
                looped = self._replace(ends=self.ends[:, kept], weights=weights)
                note = "Where a self-loop is listed more than once, A keeps the last, as PyG does."
        built = looped.adjacency(size)
        built.notes.extend(filter(None, [note]))
        sources, targets = self.ends
        counts = storage.from_entries(sources, targets, np.ones(len(is_loop)), (size, size))
        return built, storage.add(counts, storage.nonzero(built.matrix), -1)


def graph_of(data: Any, *, with_features: bool = True) -> Graph:
    """Return the Data's graph, with its split if it has masks such as train_mask."""
    from gcntrace.graph.objects import read_table

    size, x = data.num_nodes, data.x if with_features else None
    built = EdgeIndex.all_of(data)[0].adjacency(size)
    is_directed, entries = not storage.is_symmetric(built.matrix), Edges.of_matrix(built.matrix)
    nodes = tuple(map(str, range(size)))
    table = read_table(None if x is None else as_array(x), None, nodes)
    masks = {name: as_array(data[name]) for name in _MASKS if name in data}
    texts = {
        name: [str(bool(x)) for x in mask.reshape(len(mask), -1)[:, 0]]  # the first of several
        for name, mask in masks.items()
        if len(mask) == size
    }
    return Graph(
        built._replace(edge_list=entries),
        nodes=nodes,
        directed=is_directed,
        duplicates="max",
        table=replace(table, texts=texts),
    )


def data_of(graph: Graph, model: Any) -> Any:
    """Return a graph's tensors under PyG's names, in a Data if the caller uses PyG."""
    import torch

    x = as_tensor(storage.dense(graph.features), model)
    sources, targets, weights = storage.entries(graph.adjacency)
    return (pyg_class("data", "Data") or SimpleNamespace)(
        x=x,
        edge_index=torch.tensor(np.stack([sources, targets])).long().to(x.device),
        edge_weight=None if (weights == 1).all() else as_tensor(weights, model),
        edge_attr=None,
        num_nodes=len(graph.nodes),
    )
