"""The numbers that go into a model: its first weights, and the graph's matrices."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import LEARNED, Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations import Parameter
from gcntrace.algebra.operations.entrywise import Inverse
from gcntrace.algebra.steps import Step, named_operands, walk, with_role
from gcntrace.algebra.storage import Array
from gcntrace.data.dataset import Dataset
from gcntrace.errors import GcntraceError, by, quoted
from gcntrace.graph.graph import Graph
from gcntrace.models.model import Model


def initial_weights(model: Model, init: str | float, seed: int) -> dict[str, Array]:
    """Return the weights that `--init` gives. Other parameters start as their layer declares."""
    fill = _filler(init, seed)
    weights = {}
    for key, step in model.parameters.items():
        assert isinstance(step.operation, Parameter)
        if step.operation.start is not None:
            weights[key] = np.full(step.shape, step.operation.start)
        elif step.role is Role.WEIGHT:
            weights[key] = fill(step.shape)
    return weights


def _filler(init: str | float, seed: int) -> Callable[[tuple[int, int]], Array]:
    if init == "glorot":
        return partial(_glorot, np.random.default_rng(seed))
    if init == "identity":
        return lambda shape: np.eye(*shape)
    try:
        number = float(init)
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise GcntraceError(f"--init takes a number, glorot or identity, not {quoted(str(init))}.")
    return lambda shape: np.full(shape, number)


def _glorot(random: np.random.Generator, shape: tuple[int, int]) -> Array:
    bound = math.sqrt(6 / sum(shape))
    return random.uniform(-bound, bound, shape)


def feature_notes(graph: Graph) -> list[str]:
    return [] if graph.has_features else ["No features, so X = I: each node is its own feature."]


def values_for(graph: Dataset, formula: Sequence[Step], inputs: Mapping[str, Array]) -> Values:
    """Return the formula's values, once it is sure that the degrees have the roots it takes."""
    values = Values({**graph.inputs(), **inputs})
    for step in with_role(walk(formula), *LEARNED):
        if step.key in inputs and inputs[step.key].shape != step.shape:
            raise _for_another_graph(step, inputs[step.key])
    if storage.stored(graph.adjacency).min(initial=0) < 0:
        inverted = [x.operands[0] for x in walk(formula) if isinstance(x.operation, Inverse)]
        for degrees in with_role(inverted, Role.DEGREES):
            _require_positive(degrees, graph, values)
    return values


def _for_another_graph(step: Step, weights: Array) -> GcntraceError:
    return GcntraceError(
        f"shapes do not fit: the model's {step.key} is {by(weights.shape)}, but on this graph it "
        f"must be {by(step.shape)}. Use a graph with as many nodes as the one it was trained on."
    )


def _require_positive(step: Step, graph: Dataset, values: Values) -> None:
    degrees = values[step].diagonal()
    summed = step.operands[0]
    sizes = storage.total(storage.entrywise(np.abs, values[summed]), 1)[:, 0]
    rounding = 1e-12 * storage.largest(values[summed])
    has_negative = sizes > degrees
    bad = np.flatnonzero((degrees <= rounding) & has_negative)
    if not len(bad):
        return
    row = int(bad[0])
    degree = degrees[row] if abs(degrees[row]) > rounding else 0
    place = graph.provenance.negative_edges.get(graph.nodes[row])
    links = with_role(named_operands(step), Role.LINKS)
    raise GcntraceError(
        (f"{place}: " if place else "")
        + f"negative weights give node {quoted(graph.nodes[row])} a degree of {degree:g}"
        + (f" in {links[0].key}" if links else "")
        + ", and normalising needs a positive one. Make the weights positive, or leave them out "
        "with --columns SOURCE,TARGET."
    )
