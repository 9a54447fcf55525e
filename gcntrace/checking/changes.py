"""What each general mistake computes in a step's place."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.operations.activations import Softmax
from gcntrace.algebra.operations.arithmetic import Product, Total
from gcntrace.algebra.operations.edges import EdgeSoftmax, NeighbourMax
from gcntrace.algebra.operations.entrywise import Inverse, Nonzero, Same
from gcntrace.algebra.steps import Step, given
from gcntrace.algebra.storage import Value
from gcntrace.checking.mistake import Context
from gcntrace.graph.edges import build_adjacency
from gcntrace.graph.graph import Graph


def inputs(graph: Graph) -> dict[str, Value]:
    """What these changes need of a graph, besides A and X."""
    size = len(graph.nodes)
    places = np.argsort(graph.listed.first_seen(size)).astype(np.int32)
    listed = build_adjacency(graph.listed, size, directed=True, duplicates=graph.duplicates)
    return {"A as listed": listed.matrix, "edge order": places[:, None]}


def least_feature(graph: Graph) -> dict[str, Value]:
    """An input that an excerpt must take from the whole graph."""
    return {"least feature": np.full((1, 1), graph.features.min())}


class _Renumbered(Operation):
    """A square matrix with each node moved to the row that a column of positions gives it."""

    def value(self, *operands: Value) -> Value:
        A, places = operands
        return storage.renumber(storage.take(A), places[:, 0], len(places))


class _NormalizeFeatures(Operation):
    """PyG's transform: subtract the least entry, then divide the rows whose sum is over 1."""

    def value(self, *operands: Value) -> Value:
        X, least = operands
        if not storage.is_sparse(X):  # a shift would fill a sparse X, and is 0 for counts
            X = X - least
        return storage.multiply(X, 1 / np.maximum(storage.total(X, 1), 1))


def as_listed(A: Step, _: Context) -> Step:
    return given("A as listed", A.rows, A.columns).unnamed()


def reordered(A: Step, _: Context) -> Step:
    return A.unnamed().apply(_Renumbered(), given("edge order", A.rows, SINGLE).unnamed())


def added_to_reverse(step: Step, _: Context) -> Step:
    """A + Aᵀ, of an A that had both directions already."""
    is_edges = step.role is Role.ADJACENCY or (step.role is Role.LINKS and _counts_edges(step))
    return 2 * step.unnamed() if is_edges else _attending_twice(step)


def listed_twice(step: Step, _: Context) -> Step:
    """Each edge but a loop, which PyG and DGL keep once. What counts the edges counts both."""
    if step.role is Role.ADJACENCY or _counts_edges(step):
        return _twice_but_loops(step)
    return _attending_twice(step)


def _counts_edges(step: Step) -> bool:
    return isinstance(step.operation, Nonzero)


def _twice_but_loops(M: Step) -> Step:
    M = M.unnamed()
    return 2 * M - given("I", M.rows, M.rows).unnamed() * M


def _attending_twice(step: Step) -> Step:
    """In a softmax over the edges, each then has two shares to the loop's one."""
    if not isinstance(step.operation, EdgeSoftmax):
        return step
    return rows_summing_to_1(_twice_but_loops(step))


def rows_summing_to_1(M: Step) -> Step:
    M = M.unnamed()
    return M * M.apply(Total(1)).apply(Inverse())


def normalized_as_in_pyg(X: Step, _: Context) -> Step:
    return X.unnamed().apply(_NormalizeFeatures(), given("least feature", SINGLE, SINGLE).unnamed())


def unmixed(step: Step, _: Context) -> Step:
    is_gathering = isinstance(step.operation, Product | NeighbourMax) and step.is_by_node
    if is_gathering and step.operands[0].is_node_by_node:
        return step.operands[1].apply(Same())
    return step


def without_edges(step: Step, _: Context) -> Step:
    return 0 * step.unnamed() if step.role is Role.ADJACENCY else step


def transposed(W: Step, _: Context) -> Step:
    return W.T if W.shape[0] == W.shape[1] else W


def is_activation(step: Step) -> bool:
    """Of the nodes' rows, wherever it stands in its block. The LeakyReLU of edge scores is not."""
    return step.operation.activates and not step.is_node_by_node


def not_activated(step: Step, _: Context) -> Step:
    return step.operands[0].apply(Same()) if is_activation(step) else step


def activated_by(operation: Operation, step: Step, context: Context) -> Step:
    is_hidden = is_activation(step) and step.key != context.last
    return step.operands[0].apply(operation) if is_hidden else step


def activated_last(H: Step, context: Context) -> Step:
    return H.operands[0].apply(context.activation) if H.key == context.last else H


def down_the_columns(softmax: Operation) -> Operation:
    assert isinstance(softmax, Softmax)
    return type(softmax)(axis=0)
