"""Who can influence a node, and through which matrices."""

from __future__ import annotations

from collections.abc import Container
from functools import cached_property

import numpy as np

from gcntrace.algebra.axes import Role
from gcntrace.algebra.pruning import ReceptiveField
from gcntrace.algebra.steps import Step, downstream, is_origin, walk, with_role
from gcntrace.algebra.storage import Array
from gcntrace.tracing.trace import Trace

UNREACHED = -1


class Reach:
    """The receptive fields of a trace's nodes."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        # Statistics are held, as in the shares: --backward measures them on every node.
        self._live = downstream((x for x in trace.order if x.role is not Role.STORED), is_origin)
        self._order = [step for step in walk([trace.output]) if step in self._live]

    @cached_property
    def mixers(self) -> list[Step]:
        """Return the N×N steps that mix the nodes' rows on the way to the output."""
        used = [x.operands[0] for x in self._order if x.is_by_node and x.operation.links(x)]
        named = [step for step in dict.fromkeys(used) if step.key]
        return named or with_role(self._trace.order, Role.MIXER)

    @cached_property
    def depth(self) -> int:
        """Return how many mixings the longest way from the features to the output passes."""
        field = self._field(self._trace.output, 0, self._live)
        return max((field.depth[x] for x in field.order if is_origin(x)), default=0)

    @cached_property
    def from_whole_graph(self) -> list[Step]:
        """Return the stored steps, such as eigenvectors, that depend on the whole graph."""
        stored = with_role(walk(with_role(self._order, Role.DESCRIPTOR)), Role.STORED)
        return [step for step in stored if step.rows.is_nodes]

    def hops(self, node: int) -> Array:
        """Return for each node after how many mixings it has reached this one's output."""
        return self._hops(self._field(self._trace.output, node, self._live), node)

    def carries_features(self, step: Step) -> bool:
        return step in self._live

    def within_layer(self, step: Step, node: int) -> tuple[list[int], ReceptiveField]:
        """Return the nodes whose rows a layer reads for this node in one step, and by what way."""
        earlier = {x for x in self._order if x.key and x.layer != step.layer}
        field = self._field(step, node, self._live - earlier)
        is_taken = np.arange(len(self._trace.graph.nodes)) == node
        for source, rows in field.wanted.items():
            if source.rows.is_nodes and (source in earlier or is_origin(source)):
                is_taken[slice(None) if rows is None else rows] = True
        return np.flatnonzero(is_taken).tolist(), field

    def _field(self, step: Step, node: int, live: Container[Step]) -> ReceptiveField:
        # Scores with a column for each node are a transpose away from a step with a row for each.
        while step.is_by_node and not step.rows.is_nodes and step.operands:
            step = next(x for x in step.operands if x.rows.is_nodes or x.columns.is_nodes)
        rows = np.array([node if step.rows.is_nodes else 0])
        return ReceptiveField(step, rows, self._trace.numbers, live)

    def _hops(self, field: ReceptiveField, node: int) -> Array:
        hops = np.full(len(self._trace.graph.nodes), UNREACHED)
        carriers = [x for x in field.wanted if x in self._live and x.rows.is_nodes]
        for step in sorted(carriers, key=field.depth.__getitem__, reverse=True):
            rows = field.wanted[step]
            hops[slice(None) if rows is None else rows] = field.depth[step]
        hops[node] = 0
        return hops


def rings(hops: Array) -> list[Array]:
    """Return the nodes that are reached at the first hop, at the second, and so on."""
    return [np.flatnonzero(hops == count) for count in range(1, hops.max() + 1)]
