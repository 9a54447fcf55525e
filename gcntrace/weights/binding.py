"""Weights under our own keys, and giving them to a model's parameters."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import NamedTuple

from gcntrace.algebra.axes import LEARNED, Role
from gcntrace.algebra.steps import Step
from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, by, counted, listed
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer
from gcntrace.models.model import Model
from gcntrace.models.presets import FORMULA, GCN, LIST, Preset


class Weights(NamedTuple):
    """Arrays under our own keys. A file from `fit --save` also brings its model."""

    name: str
    arrays: dict[str, Array]
    model: Model | None = None
    layers: tuple[Layer, ...] = ()  # with their sizes; a plain GCN's lack their activations
    preset: Preset = GCN
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    others: tuple[Weights, ...] = ()  # what the keys could also mean, the likeliest first
    changes: tuple[str, ...] = ()  # by which one of those differs from the first reading
    convention: str | None = None  # of the library whose keys they had
    unsure: Mapping[str, Hashable] = {}  # the keys that `orient` may change, each with its family
    transposed: frozenset[str] = frozenset()  # the keys that it has transposed


def bind(model: Model, weights: Weights, graph: Graph) -> Weights:
    """Return the weights with an array of the right shape for each parameter, or refuse them."""
    weights = orient(model, weights)
    before = f"X has {counted(len(model.features), 'column')}"
    if not graph.has_features:
        before += " (it is I, since no --features were given)"
    for key, step in model.parameters.items():
        if key not in weights.arrays:
            if step.role not in LEARNED:
                continue  # it will be measured on X
            raise GcntraceError(f"{weights.name} lacks {key}. It has {listed(weights.arrays, 8)}.")
        if weights.arrays[key].shape != step.shape:
            raise _wrong_shape(weights, step, before)
        if step.role is Role.WEIGHT:
            before = f"{key} is {by(step.shape)}"
    return weights


def orient(model: Model, weights: Weights) -> Weights:
    """Return the weights with each unsure array as its parameter needs it, where that is possible.

    A vector may be a row, a column or flat. A matrix is transposed if it fits only so. A square
    one fits both ways, so it is transposed if another of its family was. None is no family.
    """
    arrays, transposed = dict(weights.arrays), set()
    for key in weights.unsure:
        x, (rows, columns) = arrays[key], model.parameters[key].shape
        if x.shape == (columns, rows) and rows != columns:
            transposed.add(key)
        elif 1 in (rows, columns) and x.size == rows * columns:
            arrays[key] = x.reshape(rows, columns)
    families = {weights.unsure[key] for key in transposed} - {None}
    transposed |= {k for k, x in weights.unsure.items() if x in families and is_square(arrays[k])}
    arrays |= {key: arrays[key].T for key in transposed}
    return weights._replace(arrays=arrays, unsure={}, transposed=weights.transposed | transposed)


def is_square(matrix: Array) -> bool:
    """Return whether its transpose is another matrix of the same shape."""
    return bool(matrix.shape[0] == matrix.shape[1] > 1)


def _wrong_shape(weights: Weights, step: Step, before: str) -> GcntraceError:
    shape = weights.arrays[step.key].shape
    may_be_transposed = shape[1:2] == step.shape[:1] and step.role is Role.WEIGHT
    if weights.preset is FORMULA:
        needed, may_be_transposed = "the formula needs", shape[-1] == step.shape[0] > 1
    elif weights.preset is LIST:  # the matrix before it need not be the one that sets its rows
        needed = "in this model it must be"
    else:
        needed = f"{before}, so it must be"
    return GcntraceError(
        f"shapes do not fit: {step.key} in {weights.name} is {by(shape)}, but {needed} "
        f"{by(step.shape)}.{' It may be transposed.' if may_be_transposed else ''}"
    )
