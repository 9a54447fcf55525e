"""The rules for gathering rows and summing them again. Together those are a product, M H."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from operator import mul
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations import Reads
from gcntrace.algebra.operations.arithmetic import Concat, Hadamard, Product, Sum
from gcntrace.algebra.operations.edges import NeighbourMax
from gcntrace.algebra.operations.recorded import (
    Gather,
    GroupSoftmax,
    Pairs,
    Recorded,
    Regroup,
    Relabel,
    gather,
    spread,
)
from gcntrace.algebra.steps import Step, make, walk
from gcntrace.algebra.storage import Array, Value
from gcntrace.recording import tensors
from gcntrace.recording.lowering import Lowering, Proposal
from gcntrace.recording.matrices import Caption, number, transpose
from gcntrace.recording.tape import Kind, Op
from gcntrace.recording.tensors import EdgeAxis, open_axis, part_of, settled, unify

GATHERS = {"index_select", "index", "embedding", "gather"}
SCATTERS = {"scatter_add", "scatter_reduce", "scatter", "index_add", "index_reduce"}
SCATTERS |= {"index_copy", "index_put", "_index_put_impl"}


class Index(NamedTuple):
    """The positions that an operation takes or fills, along one dimension."""

    op: Op
    dim: int
    positions: Array
    size: int  # of that dimension


def index_of(op: Op) -> Index | None:
    given = op["index"] or op["indices"]
    whole, dim = op["weight"] or op["self"], op["dim"] or 0
    if isinstance(given, list):
        (dim, given), *more = ((d, x) for d, x in enumerate(given) if x)
        if more:
            return None
    positions = given.value
    if positions.dtype == bool:
        if positions.ndim != 1:
            return None
        positions = np.flatnonzero(positions)
    dim %= len(whole.shape)
    if op.name in ("gather", "scatter", "scatter_add", "scatter_reduce"):  # it has one per entry
        positions = tensors.fold(tensors.compact(positions), (dim,))
        if positions.shape[1] > 1:
            return None
        positions = np.broadcast_to(positions[:, 0], given.shape[dim])
    size = whole.shape[dim]
    return Index(given, dim, positions % size if positions.min(initial=0) < 0 else positions, size)


def _edges_of(
    at: Lowering, op: Op, index: Index, nodes: Axis, *, is_table: bool
) -> EdgeAxis | None:
    """Return the edges of which this index lists one end."""
    made = index.op.origin
    is_row = made.name in ("select", "unbind") and len(made["self"].shape) == 2
    if is_table and not (is_row and made["dim"] == 0):  # it may be a column of categories
        return None
    if is_row:
        ends = np.moveaxis(made["self"].value, made["dim"], 0)
        if len(ends) == 2 and ends.dtype != bool and ends.min() >= 0 and ends.max() < nodes.size:
            return EdgeAxis(ends[0], ends[1], nodes)
    # The ends were listed apart, so the other is the nearest index of this length.
    uses = [x for x in at.ops if x.name in (*GATHERS, *SCATTERS) and x.kind is Kind.LIVE]
    uses = [x for x in uses if x.name in GATHERS or _how(x) != "place"]
    place, size = uses.index(op), (index.size, index.positions.shape)
    for k in (place + shift for shift in (1, -1, 2, -2, 3, -3) if 0 <= place + shift < len(uses)):
        other = index_of(uses[k])
        is_alike = other and (other.size, other.positions.shape) == size
        if other and is_alike and not np.array_equal(other.positions, index.positions):
            ends = index.positions, other.positions
            return EdgeAxis(*(ends if k > place else ends[::-1]), nodes)
    return None


def gathered(at: Lowering, op: Op) -> Iterator[Proposal]:
    if not (index := index_of(op)):
        return
    tensor, dim, positions = at.tensor(op["weight"] or op["self"]), index.dim, index.positions
    if tensor.step and tensor.row_dims not in ((dim,), ()):
        return
    H, flat = at.matrix(tensor, (dim,)), positions.ravel()
    rows = tuple(range(dim, dim + positions.ndim))
    is_nodes = H.rows.size == at.nodes.size
    if index.op.kind is Kind.LIVE and not (index.op.is_choice or H.rows.is_entities):
        codes = at.matrix_of(index.op)  # of categories, in the features
        axis = codes.rows if codes.rows.size == len(flat) else open_axis("row", len(flat))
        ones = Pairs(np.arange(len(flat)), flat, axis, H.rows).value()
        O = codes.apply(Recorded(ones, axis, H.rows, "onehot"))
        yield Proposal(
            at.caption(O, "O", "the rows to look up, as recorded") @ H, rows, "G", "look up"
        )
    may_be_nodes = H.rows.kind in ("node", "chosen node") or (is_nodes and not H.rows.is_entities)
    nodes = settled(H.rows) if H.rows.is_entities else at.nodes
    is_list, is_table = may_be_nodes and positions.ndim == 1, not H.rows.is_entities
    if is_list and (edges := _edges_of(at, op, index, nodes, is_table=is_table)):
        unify(H.rows, nodes)
        name = "source" if np.array_equal(flat, edges.sources) else "target"
        yield Proposal(gather(H, flat, edges, name), rows)
    if may_be_nodes and positions.ndim == 2 and len(positions) == nodes.size:  # their neighbours
        edges = EdgeAxis(flat, tensors.positions((0,), positions.shape).ravel(), nodes)
        yield Proposal(gather(H, flat, edges, "source"), rows)
    if may_be_nodes and np.array_equal(flat, np.arange(H.rows.size)):
        unify(H.rows, nodes)
        yield Proposal(H, rows)
    is_spread = H.rows.kind == "graph" or not H.rows.is_entities
    axis = at.nodes if is_spread and len(flat) == at.nodes.size else part_of(H.rows, flat)
    yield Proposal(gather(H, flat, axis, "rows"), rows)


def _how(scatter: Op) -> str:
    if scatter.name.endswith("add") or scatter["accumulate"] or scatter["reduce"] == "add":
        return "sum"
    return str(scatter["reduce"] or "place")


def scattered(at: Lowering, op: Op) -> Iterator[Proposal]:
    source = op["src"] or op["source"] or op["values"]
    if not (source and (index := index_of(op))) or index.positions.ndim != 1:
        return
    rows, targets = (index.dim,), index.positions
    shape = [len(targets) if d == index.dim else size for d, size in enumerate(op.shape)]
    messages = at.matrix(at.tensor(source).broadcast(shape), rows)
    how, into = _how(op), op["self"]
    is_blank = into.kind is Kind.CONSTANT and not into.value.any()
    before = None if is_blank else at.matrix(at.tensor(into), rows)

    axis = before.rows if before and before.rows.is_entities else None
    axis = axis or destination(at, messages, targets, index.size, how)
    summed = Messages(at, targets, axis)
    step = summed.combined(messages, "sum" if how == "mean" and op["include_self"] else how)
    if how == "mean" and op["include_self"]:  # what was there counts as one more
        step = at.rescalers[step](1 / (1 + np.bincount(targets, minlength=index.size))[:, None])
    title = describe(step, how, messages)
    if op["alpha"] not in (None, 1):
        step = number(op["alpha"]) * step
    yield Proposal(step, rows, "S", title, is_guess=True)
    if before:
        if how != "sum" or op["include_self"] is False:
            kept = 1.0 * (np.bincount(targets, minlength=index.size) == 0)[:, None]
            caption = Caption(op, "C", "1 for each row that is kept")
            before = at.constant(kept, axis, SINGLE, caption) * before
        unify(before.rows, axis)
        yield Proposal(before + step, rows, "S", title, is_guess=True)


def destination(at: Lowering, messages: Step, targets: Array, size: int, how: str) -> Axis:
    """Return what the rows are that these messages go to."""
    rows = settled(messages.rows)
    if rows.kind in ("node", "chosen node") and how != "place":
        return Axis("graph", size)
    nodes = rows.nodes if isinstance(rows, EdgeAxis) else at.nodes
    if size in (nodes.size, at.nodes.size):
        return nodes if size == nodes.size else at.nodes
    if isinstance(rows, EdgeAxis) and size < nodes.size and np.array_equal(targets, rows.targets):
        return part_of(nodes, np.arange(size))  # as when neighbours are sampled
    return Axis("graph", size) if rows.is_entities and how != "place" else open_axis("row", size)


def describe(step: Step, how: str | None, messages: Step) -> str:
    if how == "place":
        return "put the rows in their places"
    what = {"max": "largest", "amax": "largest", "amin": "least"}.get(how or "")
    if step.rows.kind == "graph":
        return f"pool each graph's {what}" if what else "pool each graph"
    if not messages.rows.is_entities:
        return f"{what or how} of each group of rows"
    return f"take the {what} neighbour" if what else "mix neighbours"


class Messages:
    """It sums a table's rows into their targets, as a product with the rows that they came from."""

    def __init__(self, at: Lowering, targets: Array, rows: Axis) -> None:
        self._at, self._targets, self._rows = at, targets, rows
        # A sparse product leaves out the pairs that the model did, where 0 × NaN would be NaN.
        self._has_nan = not storage.is_finite(at.op.value)
        self._pulled: dict[Step, tuple[Step, Step] | None] = {}

    def combined(self, messages: Step, how: str) -> Step:
        if how in ("amax", "amin"):
            H, sources = self._source_of(messages)
            ones = Pairs(self._targets, sources, self._rows, H.rows).value()
            C = mixer(self._at, ones, self._rows, H.rows)
            return (
                C.apply(NeighbourMax(), H)
                if how == "amax"
                else -1 * C.apply(NeighbourMax(), -1 * H)
            )
        targets, weights = self._targets, np.ones(len(self._targets))
        if how == "mean":
            weights /= np.bincount(targets)[targets]
        S = self._summed(messages, weights, [])
        self._at.rescalers[S] = lambda by: self._summed(messages, weights * by[targets, 0], [])
        return S

    def _summed(self, messages: Step, weights: Array, tables: list[Step]) -> Step:
        """Return Σ weights × tables × messages. Each table has a column for each head."""
        operation, operands = messages.operation, messages.operands
        is_pooled = self._rows.kind == "graph" and isinstance(operation, Hadamard)
        if (is_pooled or self._has_neighbours(messages)) and not self._pull(messages):
            if isinstance(operation, Hadamard):
                for scale, rest in sorted([operands, operands[::-1]], key=self._is_less_likely):
                    if rest.shape != messages.shape:
                        continue
                    if isinstance(scale.operation, Recorded) and not scale.operands:
                        if scale.columns.size == 1:
                            return self._summed(
                                rest, weights * scale.operation.numbers[:, 0], tables
                            )
                    elif scale.rows.size == 1:
                        return scale * self._summed(rest, weights, tables)
                    elif table := _by_head(scale):
                        return self._summed(rest, weights, [*tables, table])
            is_headless = all(table.columns.size == 1 for table in tables)
            if isinstance(operation, Sum) and operands[0].shape == operands[1].shape:
                terms = [self._summed(x, weights, tables) for x in operands]
                return make(operation, *(self._at.caption(x, "S", "mix neighbours") for x in terms))
            if isinstance(operation, Product) and not operands[1].rows.is_entities and is_headless:
                S = self._at.caption(
                    self._summed(operands[0], weights, tables), "S", "mix neighbours"
                )
                return make(operation, S, operands[1])
        H, sources = self._source_of(messages)
        if not tables:
            shape = self._rows.size, H.rows.size
            numbers = storage.from_entries(
                self._targets, sources, weights, shape, sparse=self._has_nan
            )
            return mixed(self._at, numbers, self._rows, H)
        if (weights != 1).any():
            caption = Caption(self._at.op, "C", "the edges' weights")
            tables = [*tables, self._at.constant(weights[:, None], messages.rows, SINGLE, caption)]
        return self._by_heads(H, sources, reduce(mul, tables))

    def _is_less_likely(self, factors: tuple[Step, ...]) -> tuple[bool, bool]:
        """Rank a scale and what it scales."""
        return not self._pull(factors[1]), not self._has_neighbours(factors[1])

    def _has_neighbours(self, step: Step) -> bool:
        """Return whether a gathered row is still a factor or a term of it."""
        if self._pull(step):
            return True
        is_linear = isinstance(step.operation, Hadamard | Sum | Product)
        parts = [x for x in step.operands if is_linear and x.rows.size == step.rows.size]
        return step.rows.kind != "node" and any(map(self._has_neighbours, parts))

    def _pull(self, step: Step) -> tuple[Step, Step] | None:
        """Return H and its gather, if the step can be computed as H before the rows are taken."""
        if step not in self._pulled:
            self._pulled[step] = None
            if isinstance(step.operation, Gather) and not step.rows.is_nodes:
                self._pulled[step] = step.operands[1], step
            elif step.operands and not step.rows.is_nodes:
                self._pulled[step] = self._pull_operands(step)
        return self._pulled[step]

    def _pull_operands(self, step: Step) -> tuple[Step, Step] | None:
        operands, gathers = [], []
        for operand, reads in zip(step.operands, step.operation.reads(step), strict=True):
            if reads is Reads.OWN and (found := self._pull(operand)):
                operand = found[0]
                gathers.append(found[1])
            elif reads is not Reads.ALL or operand.rows.is_entities:
                return None
            operands.append(operand)
        indices = [_index(x) for x in gathers]
        if not gathers or not all(np.array_equal(x, indices[0]) for x in indices):
            return None
        H = make(step.operation, *operands)
        if step in self._at.captions:
            self._at.captions[H] = self._at.captions[step]
        return H, gathers[0]

    def _source_of(self, messages: Step) -> tuple[Step, Array]:
        if found := self._pull(messages):
            return found[0], _index(found[1])
        return messages, np.arange(messages.rows.size)

    def _by_heads(self, H: Step, sources: Array, table: Step) -> Step:
        at, count = self._at, table.columns.size
        edges = make(Pairs(self._targets, sources, self._rows, H.rows))
        heads = []
        for head, columns in enumerate(np.split(np.arange(H.columns.size), count)):
            of = f", head {head + 1}" if count > 1 else ""
            own = at.caption(at.columns(H, columns), "V", f"the columns of head {head + 1}")
            M = spread(table, head, edges, sparse=self._has_nan)
            heads.append(at.caption(M, *_words(self._rows, H.rows, of)) @ own)
            if count > 1:
                at.caption(heads[-1], "O", f"mix neighbours{of}")
        return heads[0] if count == 1 else heads[0].apply(Concat(H.columns), *heads[1:])


def _index(step: Step) -> Array:
    assert isinstance(step.operation, Gather)
    return step.operation.index


def _by_head(scale: Step) -> Step | None:
    """Return the table that has one column for each head, if this repeats such a table."""
    operation = scale.operation
    if scale.columns.size == 1:
        return scale.operands[0] if isinstance(operation, Relabel) else scale
    if isinstance(operation, Regroup) and not isinstance(scale.operands[0].operation, Gather):
        count = scale.operands[0].columns.size
        evenly = np.arange(count).repeat(scale.columns.size // count)
        return scale.operands[0] if np.array_equal(operation.sources, evenly) else None
    return None


def _words(rows: Axis, columns: Axis, of: str = "") -> tuple[str, str]:
    if rows.kind == "graph":
        return "P", f"the weight of each {columns.kind} in each graph{of}"
    if columns.kind == "edge":
        return "B", f"the edges into each {rows.kind}{of}"
    return "M", f"the edges as a matrix{of}" if rows.is_entities else "a constant"


def mixer(at: Lowering, numbers: Value, rows: Axis, columns: Axis) -> Step:
    """Return a matrix that mixes rows, with the numbers that the model used."""
    return at.constant(numbers, rows, columns, Caption(at.op, *_words(rows, columns)))


def mixed(at: Lowering, numbers: Value, rows: Axis, H: Step) -> Step:
    """Return M H. If the model has scaled H's rows by their degrees or the like, M does that."""
    for scale, rest in [H.operands, H.operands[::-1]] * isinstance(H.operation, Hadamard):
        if rest.shape == H.shape and (column := constant_column(at, scale)) is not None:
            return mixed(at, storage.multiply(numbers, column.T), rows, rest)
    S = mixer(at, numbers, rows, H.rows) @ H
    S.operation.mixes = storage.count_nonzero(numbers) > storage.count_nonzero(numbers.diagonal())
    at.rescalers[S] = lambda by: mixed(at, storage.multiply(numbers, by), rows, H)
    return S


def is_constant(at: Lowering, step: Step) -> bool:
    """Return whether a step depends on the graph alone."""
    order = walk([step], known=at.results)
    is_open = any(x.is_given or not at.results.keys().isdisjoint(x.operands) for x in order)
    return bool(order) and not is_open


def constant_column(at: Lowering, step: Step) -> Array | None:
    """Return its numbers, if it has one for each row and they depend on the graph alone."""
    is_column = step.columns.size == 1 < step.rows.size
    return np.asarray(at.compute(step)) if is_column and is_constant(at, step) else None


def edge_softmax(at: Lowering, powers: Step, totals: Step) -> Iterator[Step]:
    """Yield what exp(E) / totals may be, where the totals were gathered back to the edges."""
    near = totals.operands if isinstance(totals.operation, Sum) else [totals]
    for found in (x for x in near if isinstance(x.operation, Gather)):
        if getattr(powers.operation, "name", "") == "exp":
            (E,), groups, ones = powers.operands, _index(found), found.operands[0]
            name = getattr(found.operation, "name", "")
            name = found.operands[1].rows.kind if name == "rows" else name
            operation = GroupSoftmax(groups, name, ones @ transpose(ones))
            if isinstance(E.operation, Sum) and E.operation.sign < 0:  # less the largest, as usual
                yield E.operands[0].apply(operation)
            yield E.apply(operation)


def sparse_matrix(at: Lowering, op: Op) -> Iterator[Proposal]:
    targets, sources = op["indices"].value
    table = at.matrix(at.tensor(op["values"]), (0,))
    rows, columns = (at.nodes if n == at.nodes.size else open_axis("row", n) for n in op.shape)
    if rows is columns:
        unify(table.rows, EdgeAxis(sources, targets, at.nodes))
    M = spread(table, 0, make(Pairs(targets, sources, rows, columns)))
    yield Proposal(M, (0,), *_words(rows, columns))
