"""Who can influence a node, and through which matrices."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations import Reads, Rowwise
from gcntrace.algebra.operations.arithmetic import Hadamard, Product, Transpose
from gcntrace.algebra.pruning import ReceptiveField, Rows, union
from gcntrace.algebra.steps import Step, downstream, is_origin, walk, with_role
from gcntrace.algebra.storage import Array
from gcntrace.tracing.trace import Trace

UNREACHED = -1


class _MaskedField(ReceptiveField):
    """It follows the columns too, since a live model may score every pair and mask them after.

    It stops at each blind step. Pruning needs neither, and must compute more than is read.
    """

    def __init__(self, output: Step, rows: Array, values: Values, live: set[Step]) -> None:
        self._columns: dict[Step, Rows] = {}
        if output.is_by_node and not output.rows.is_nodes:
            self._columns[output], rows = rows, np.arange(output.rows.size)
        super().__init__(output, rows, values, {x for x in live if not x.operation.is_blind})

    def computed(self, step: Step) -> Rows:
        return self.wanted[step]

    def neighbours(self, step: Step) -> Rows:
        rows, links = self.wanted[step], self._mask(step.operation.links(step) or step)
        if rows is None or links is None:
            return None
        # The rivals in a softmax are a product of two sparse matrices, and may be far from sparse.
        for factor in links.operands if _is_bare_product(links) else [links]:
            rows = storage.used_columns(storage.take(self._values[factor], rows))
        return rows

    def _mask(self, step: Step) -> Step | None:
        """Return a matrix that no feature changes, outside whose non-zeros the step is 0."""
        if step not in self._live and not (step.operation.is_blind and step.operands):
            return step if step.is_relation else None
        factors = step.operands if isinstance(step.operation, Hadamard) else ()
        return step.pattern or next(filter(None, map(self._mask, factors)), None)

    def _follow(self, step: Step, place: int, reads: Reads) -> tuple[Rows, bool]:
        rows, is_hop = super()._follow(step, place, reads)
        operation, operand, columns = step.operation, step.operands[place], self._columns.get(step)
        is_product, is_aligned = isinstance(operation, Product), operand.columns is step.columns
        keeps_columns = is_aligned and (place > 0 if is_product else isinstance(operation, Rowwise))
        if isinstance(operation, Transpose):
            rows, columns, is_hop = columns, self.wanted[step], step.is_relation
        elif is_aligned and step.is_relation and not is_product and self._mask(step):
            columns = self.neighbours(step)
        elif not keeps_columns:
            columns = None
        self._columns[operand] = union(columns, self._columns.get(operand, columns))
        if operand.rows.is_entities:
            return rows, is_hop
        # With a column for each node, it is the columns that are mixed.
        return rows, operand.columns.is_entities and (step.is_relation or not keeps_columns)


def _is_bare_product(step: Step) -> bool:
    return isinstance(step.operation, Product) and not step.key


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
        named = [step for step in dict.fromkeys(used) if step.key and step.is_node_by_node]
        return named or [x for x in with_role(self._trace.order, Role.MIXER) if x.is_node_by_node]

    @cached_property
    def last(self) -> Step:
        """Return the step whose fields are shown: the output, or what a live model pools for it."""
        output = self._trace.output
        if not self._trace.is_live or output.rows.is_nodes:
            return output
        from gcntrace.algebra.shares import carriers  # with gradients, which few runs need

        return next((x for x in carriers(output)[::-1] if x.key and x.is_by_node), output)

    @cached_property
    def blind(self) -> list[Step]:
        """Return the last steps on the way to the output past which no field is known."""
        ends = {self.last, self._trace.output}
        met = {x for end in ends for x in self._field(end, 0, self._live).wanted}
        return [x for x in self._order if x.operation.is_blind and x in met]

    @cached_property
    def depth(self) -> int:
        """Return how many mixings the longest way from the features to the output passes."""
        field = self._field(self.last, 0, self._live)
        return max((field.depth[x] for x in field.order if is_origin(x)), default=0)

    @cached_property
    def from_whole_graph(self) -> list[Step]:
        """Return the stored steps, such as eigenvectors, that depend on the whole graph."""
        stored = with_role(walk(with_role(self._order, Role.DESCRIPTOR)), Role.STORED)
        return [step for step in stored if step.rows.is_nodes]

    def hops(self, node: int, step: Step | None = None) -> Array:
        """Return for each node after how many mixings it has reached this one's output, or step."""
        step = step or self.last
        is_pooled = not (step.rows.is_nodes or step.is_by_node)  # then no row is the node's
        return self._hops(self._field(step, 0 if is_pooled else node, self._live), node)

    def rows_with(self, node: int, step: Step) -> Rows:
        """Return the edges or graphs in a step that take in a node's rows, if that is known."""
        found: dict[Step, Rows] = {}
        for x in walk([step], known={x for x in self._live if x.rows.is_nodes}):
            rows: Rows = np.zeros(0, int)
            for operand in self._live.intersection(x.operands):
                theirs = np.array([node]) if operand.rows.is_nodes else found[operand]
                rows = union(rows, self._pass_on(x, operand, theirs))
            found[x] = rows
        return found.get(step)

    def _pass_on(self, step: Step, operand: Step, rows: Rows) -> Rows:
        """Return where these rows of an operand go. Mixing among rows of one kind moves none."""
        if rows is None or step.operation.is_blind or not step.rows.is_entities:
            return None
        links = step.operation.links(step)
        reads = step.operation.reads(step)[step.operands.index(operand)]
        if links and reads is Reads.NEIGHBOURS and links.rows is not links.columns:
            return storage.used_columns(storage.take(self._trace.numbers[links].T, rows))
        return rows if operand.rows.size == step.rows.size else None

    def carries_features(self, step: Step) -> bool:
        return step in self._live

    def within_layer(self, step: Step, row: int) -> tuple[list[int], ReceptiveField]:
        """Return the nodes whose rows a layer reads for one row of a step, and by what way."""
        earlier = {x for x in self._order if x.key and x.layer != step.layer}
        field = self._field(step, row, self._live - earlier)
        nodes = self._nodes_read(field, lambda source: source in earlier or is_origin(source))
        if step.is_by_node:
            nodes = np.union1d(nodes, [row])
        return nodes.tolist(), field

    def behind(self, step: Step, row: int) -> Array:
        """Return the nodes that reach one row of a step, through all the layers."""
        return self._nodes_read(self._field(step, row, self._live), is_origin)

    def _nodes_read(self, field: ReceptiveField, is_source: Callable[[Step], bool]) -> Array:
        is_taken = np.zeros(len(self._trace.graph.nodes), bool)
        for step, rows in field.wanted.items():
            if step.rows.is_nodes and is_source(step):
                is_taken[slice(None) if rows is None else rows] = True
        return np.flatnonzero(is_taken)

    def _field(self, step: Step, row: int, live: set[Step]) -> ReceptiveField:
        if self._trace.is_live:
            rows = np.array([row if step.rows.is_entities or step.is_by_node else 0])
            return _MaskedField(step, rows, self._trace.numbers, live)
        # Scores with a column for each node are a transpose away from a step with a row for each.
        while step.is_by_node and not step.rows.is_nodes and step.operands:
            step = next(x for x in step.operands if x.rows.is_nodes or x.columns.is_nodes)
        rows = np.array([row if step.rows.is_nodes else 0])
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
