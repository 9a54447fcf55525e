"""Tensors as matrices. Each entry knows the cell that it came from, so no reshape needs a step."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array
from gcntrace.recording.tape import Op

Dims = tuple[int, ...]


class OpenAxis(Axis):
    """It stands for nothing in particular, until a use shows what it is."""

    def __init__(self, kind: str, size: int) -> None:
        super().__init__(kind, size)
        self.settled: Axis | None = None


def open_axis(kind: str, size: int) -> Axis:
    return SINGLE if size == 1 else OpenAxis(kind, size)


def settled(axis: Axis) -> Axis:
    return getattr(axis, "settled", None) or axis


def unify(*axes: Axis) -> None:
    """Note that these axes meet. So an embedding's rows become the nodes when they are used so."""
    known = next((settled(x) for x in axes if x.is_entities), None)
    for axis in axes:
        is_open = isinstance(axis, OpenAxis) and not axis.settled
        if known and is_open and axis.size == known.size:
            vars(axis).update(settled=known, kind=known.kind, labels=known.labels)


class _Labels(Sequence[str]):
    """They are written when they are read, since there may be millions."""

    def __init__(self, size: int, label: Callable[[int], str]) -> None:
        self._size, self._label = size, label

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, place: Any) -> Any:
        places = range(self._size)[place]
        return list(map(self._label, places)) if isinstance(place, slice) else self._label(places)


class EdgeAxis(Axis):
    def __init__(self, sources: Array, targets: Array, nodes: Axis) -> None:
        self.sources, self.targets, self.nodes = sources, targets, nodes
        super().__init__("edge", _Labels(len(sources), self._label))

    def _label(self, k: int) -> str:
        return f"{self.nodes.labels[self.sources[k]]}→{self.nodes.labels[self.targets[k]]}"


def part_of(axis: Axis, index: Array) -> Axis:
    """Return the axis of some of these positions."""
    axis = settled(axis)
    if isinstance(axis, EdgeAxis):
        return EdgeAxis(axis.sources[index], axis.targets[index], axis.nodes)
    if not (axis.is_entities or axis.kind == "feature"):
        return open_axis("column" if axis is SINGLE else axis.kind, len(index))
    kind = "chosen node" if axis.is_nodes else axis.kind
    return Axis(kind, _Labels(len(index), lambda k: axis.labels[index[k]]))


def joined(axes: Sequence[Axis]) -> Axis:
    """Return axes of one kind, one after another."""
    edges = [x for x in map(settled, axes) if isinstance(x, EdgeAxis)]
    if len(edges) == len(axes):
        sources, targets = np.hstack([(x.sources, x.targets) for x in edges])
        return EdgeAxis(sources, targets, edges[0].nodes)
    kind = "chosen node" if axes[0].is_nodes else axes[0].kind
    return Axis(kind, [label for axis in axes for label in axis.labels])


class Tensor(NamedTuple):
    """A live one has the row and the column of a step for each entry. Any other has its numbers.

    The arrays are broadcast along each dimension that they do not depend on, and so are small.
    """

    op: Op
    step: Step | None
    arrays: tuple[Array, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.arrays[0].shape)

    @property
    def row_dims(self) -> Dims:
        return varying(self.arrays[0]) if self.step else ()

    @property
    def column_dims(self) -> Dims:
        return varying(self.arrays[1]) if self.step else ()

    def map(self, move: Callable[[Array], Array]) -> Tensor:
        return self._replace(arrays=tuple(map(move, self.arrays)))

    def broadcast(self, shape: Sequence[int]) -> Tensor:
        return self.map(lambda x: np.broadcast_to(x, shape))

    def reshape(self, *shape: int) -> Tensor:
        if not self.step:
            return self.map(lambda x: x.reshape(shape))
        return self.map(lambda x: compact(x.reshape(shape)))

    def blocks(self, dims: Dims) -> Iterator[Tensor]:
        """Yield its part at each position along these dimensions, such as each head."""
        for position in np.ndindex(*(self.shape[d] for d in dims)):
            cuts = {d: slice(k, k + 1) for d, k in zip(dims, position, strict=True)}
            part = tuple(cuts.get(d, slice(None)) for d in range(len(self.shape)))
            yield self._replace(arrays=tuple(x[part] for x in self.arrays))


def varying(array: Array) -> Dims:
    return tuple(d for d in range(array.ndim) if array.shape[d] > 1 and array.strides[d])


def compact(array: Array) -> Array:
    """Return the same array, broadcast along each dimension that it does not depend on."""
    core = array
    for d in range(array.ndim):
        first = core[(slice(None),) * d + (slice(1),)]
        if not core.strides[d] or (core == first).all():
            core = first
    return np.broadcast_to(core, array.shape)


def others(dims: Dims, shape: Sequence[int]) -> Dims:
    return tuple(d for d in range(len(shape)) if d not in dims)


def size_of(dims: Dims, shape: Sequence[int]) -> int:
    return math.prod(shape[d] for d in dims)


def fold(array: Array, rows: Dims) -> Array:
    """Return the matrix with these dimensions as its rows. A side that is broadcast has size 1."""
    columns, spread = others(rows, array.shape), set(varying(array))
    flat = [d for side in (rows, columns) if spread.isdisjoint(side) for d in side]
    array = array[(*(slice(1 if d in flat else None) for d in range(array.ndim)), ...)]
    shape = size_of(rows, array.shape), size_of(columns, array.shape)
    return array.transpose(rows + columns).reshape(shape)


def positions(dims: Dims, shape: Sequence[int]) -> Array:
    """Return for each entry its position in the count through these dimensions.

    >>> positions((1,), (2, 3)).tolist()
    [[0, 1, 2], [0, 1, 2]]
    """
    sizes = [size if d in dims else 1 for d, size in enumerate(shape)]
    return np.broadcast_to(np.arange(math.prod(sizes)).reshape(sizes), shape)


def unfold(op: Op, step: Step, rows: Dims, shape: Sequence[int]) -> Tensor:
    """Return the tensor that folds into this step."""
    sides = zip((rows, others(rows, shape)), step.shape, strict=True)
    return Tensor(op, step, tuple(positions(dims if n > 1 else (), shape) for dims, n in sides))


def choose_rows(*tensors: Tensor) -> Dims:
    """Return the dimensions to fold into rows, for tensors that have been broadcast together."""
    shape = tensors[0].shape
    wide = tuple(d for d, size in enumerate(shape) if size != 1)
    live = [(x, x.step) for x in tensors if x.step]
    found = [x.row_dims for x, step in live if step.rows.is_entities]
    found += [x.column_dims for x, step in live if step.columns.is_entities]
    rows = tuple(sorted({d for dims in found for d in dims}))
    if rows == wide and len(wide) == 2 and max(map(len, found)) == 1:  # a matrix such as s + tᵀ
        return rows[:1]
    if rows or any(step.rows.size == 1 and step.rows.is_entities for _, step in live):
        return rows
    return next((x.row_dims for x, _ in live if x.row_dims), wide[: len(wide) > 1])
