"""What a mistake is, how one is made in a formula, and those that any model can have."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.operations.activations import Elu, LeakyRelu, Relu, Sigmoid, Tanh
from gcntrace.algebra.operations.arithmetic import Product, Total
from gcntrace.algebra.operations.edges import EdgeSoftmax, NeighbourMax
from gcntrace.algebra.operations.entrywise import Inverse, Nonzero, Same
from gcntrace.algebra.steps import Step, given, rewrite
from gcntrace.algebra.storage import Value
from gcntrace.graph.edges import build_adjacency
from gcntrace.graph.graph import Graph


class Context(NamedTuple):
    """A change may read these, besides the step that it replaces."""

    steps: Mapping[str, Step]  # those up to the one that is changed, by key
    last: str  # the key of the output
    activation: Operation  # of the hidden layers


Change = Callable[[Step, Context], Step]
"""It returns what is computed in a step's place, or the step if the mistake leaves it alone."""

Variant = Callable[[Any], Any]
"""It returns the layer that runs in a layer's place, with the same keys so that steps compare."""


@dataclass(frozen=True, kw_only=True)
class Mistake:
    """A mistake is a small change to a formula's steps, or to its layers.

    Each of its `changes` or `variants` is one way of making it.
    """

    id: str
    role: Role  # of the steps that it changes; two mistakes are made in the order of their roles
    what: str
    fix: str
    changes: tuple[Change, ...] = ()
    variants: tuple[Variant, ...] = ()  # of the layers that list this mistake
    is_softmax_over_nodes: bool = False  # whether it changes only the last activation, in this way
    keys: tuple[str, ...] = ()  # if it changes only these
    sees_every_step: bool = False  # whatever its role, and with a key or not
    renames: bool = True  # whether the wrong matrix takes the key of a step of its role
    builds_on: bool = False  # whether its first way keeps an earlier mistake in a mixer
    is_local: bool = True  # whether a node's row still depends only on the nodes around it
    may_skip_ending: bool = False  # whether the last activation may be missing too
    is_in_last_layer: bool = False
    stands_alone: bool = False  # whether it is not worth trying with every other mistake

    @property
    def ways(self) -> range:
        return range(len(self.changes or self.variants) or 1)


def extra_inputs(graph: Graph) -> dict[str, Value]:
    """Return what these mistakes need of a graph, besides A and X."""
    size = len(graph.nodes)
    places = np.argsort(graph.edge_list.order_of_appearance(size)).astype(np.int32)
    one_way = build_adjacency(graph.edge_list, size, directed=True, duplicates=graph.duplicates)
    return {"A as listed": one_way.matrix, "edge order": places[:, None]}


def least_feature(graph: Graph) -> dict[str, Value]:
    """Return the one input that an excerpt must take from the whole graph."""
    return {"least feature": np.full((1, 1), graph.features.min())}


class _Renumbered(Operation):
    """It moves each node of a square matrix to the row that a column of positions gives it."""

    def value(self, *operands: Value) -> Value:
        A, places = operands
        return storage.renumber(storage.take(A), places[:, 0], len(places))


class _NormalizeFeatures(Operation):
    """As in PyG, it subtracts the least entry, then divides the rows whose sum is over 1."""

    def value(self, *operands: Value) -> Value:
        X, least = operands
        if not storage.is_sparse(X):  # a shift would fill a sparse X, and is 0 for counts
            X = X - least
        return storage.multiply(X, 1 / np.maximum(storage.total(X, 1), 1))


def _use_one_direction(A: Step, _: Context) -> Step:
    return given("A as listed", A.rows, A.columns).unnamed()


def _renumber(A: Step, _: Context) -> Step:
    return A.unnamed().apply(_Renumbered(), given("edge order", A.rows, SINGLE).unnamed())


def _add_reverse(step: Step, _: Context) -> Step:
    """Return A + Aᵀ, of an A that had both directions already."""
    is_edges = step.role is Role.ADJACENCY or (
        step.role is Role.LINKS and isinstance(step.operation, Nonzero)
    )
    return 2 * step.unnamed() if is_edges else _attend_twice(step)


def _repeat_edges(step: Step, _: Context) -> Step:
    """Count each edge twice but a loop, which PyG and DGL keep once."""
    if step.role is Role.ADJACENCY or isinstance(step.operation, Nonzero):
        return _double_but_loops(step)
    return _attend_twice(step)


def _double_but_loops(M: Step) -> Step:
    M = M.unnamed()
    return 2 * M - given("I", M.rows, M.rows).unnamed() * M


def _attend_twice(step: Step) -> Step:
    """Give each edge two shares to the loop's one, in a softmax over the edges."""
    if not isinstance(step.operation, EdgeSoftmax):
        return step
    return _scale_rows_to_1(_double_but_loops(step))


def _scale_rows_to_1(M: Step) -> Step:
    M = M.unnamed()
    return M * M.apply(Total(1)).apply(Inverse())


def _normalise_as_pyg(X: Step, _: Context) -> Step:
    return X.unnamed().apply(_NormalizeFeatures(), given("least feature", SINGLE, SINGLE).unnamed())


def _skip_mixing(step: Step, _: Context) -> Step:
    is_gathering = isinstance(step.operation, Product | NeighbourMax) and step.is_by_node
    if is_gathering and step.operands[0].is_node_by_node:
        return step.operands[1].apply(Same())
    return step


def _drop_edges(step: Step, _: Context) -> Step:
    return 0 * step.unnamed() if step.role is Role.ADJACENCY else step


def _transpose_if_square(W: Step, _: Context) -> Step:
    return W.T if W.shape[0] == W.shape[1] else W


def _is_activation(step: Step) -> bool:
    """Say whether a step activates the nodes' rows. The LeakyReLU of edge scores does not."""
    return step.operation.activates and not step.is_node_by_node


def _skip_activation(step: Step, _: Context) -> Step:
    return step.operands[0].apply(Same()) if _is_activation(step) else step


def _activate_by(operation: Operation, step: Step, context: Context) -> Step:
    is_hidden = _is_activation(step) and step.key != context.last
    return step.operands[0].apply(operation) if is_hidden else step


def _activate_last(H: Step, context: Context) -> Step:
    return H.operands[0].apply(context.activation) if H.key == context.last else H


ONE_DIRECTION = Mistake(
    id="one-direction",
    role=Role.ADJACENCY,
    changes=(_use_one_direction, lambda A, context: _use_one_direction(A, context).T),
    what="each edge is used in one direction only",
    fix="add the reverse of every edge: np.maximum(A, A.T), or "
    'to_undirected(edge_index, edge_weight, reduce="max")',
)
EDGES_REVERSED = Mistake(
    id="edges-reversed",
    role=Role.ADJACENCY,
    changes=(lambda A, _: A.unnamed().T,),
    what="every edge points the other way: Aᵀ stands in for A",
    fix="turn them round: A.T, or edge_index.flip(0)",
)
WEIGHTS_IGNORED = Mistake(
    id="weights-ignored",
    role=Role.ADJACENCY,
    changes=(lambda A, _: A.unnamed().apply(Nonzero()),),
    what="every edge weighs 1",
    fix="pass the weights to every layer: conv(x, edge_index, edge_weight)",
)
OTHER_ACTIVATIONS = {
    operation: Mistake(
        id="other-activation",
        role=Role.HIDDEN,
        changes=(partial(_activate_by, operation),),
        what=f"the hidden layers' activation is {name}",
        fix="use the same one in your model and in gcntrace; if you meant this one, name it in "
        + ("--layers" if ":" in name else "--activation, --layers or --formula"),
        sees_every_step=True,
        stands_alone=True,
    )
    for name, operation in {
        "relu": Relu(),
        "elu": Elu(),
        "leaky-relu": LeakyRelu(),
        "leaky-relu:slope=0.2": LeakyRelu(0.2),
        "tanh": Tanh(),
        "sigmoid": Sigmoid(),
    }.items()
}

GENERAL = (
    ONE_DIRECTION,
    EDGES_REVERSED,
    Mistake(
        id="rows-in-edge-order",
        role=Role.ADJACENCY,
        changes=(_renumber,),
        what="A has the nodes in the order of the edge list, and X has them in another",
        fix="build A with X's row order: nx.adjacency_matrix(G, nodelist=ids)",
        is_local=False,
    ),
    WEIGHTS_IGNORED,
    Mistake(
        id="edges-doubled",
        role=Role.ADJACENCY,
        changes=(_add_reverse, _repeat_edges),
        what="every edge counts twice",
        fix="list each direction once: np.maximum(A, A.T), not A + A.T",
        sees_every_step=True,
        renames=False,
    ),
    Mistake(
        id="features-row-scaled",
        role=Role.FEATURES,
        changes=(_normalise_as_pyg, lambda X, _: _scale_rows_to_1(X)),
        what="the rows of X are divided by their sums, as by NormalizeFeatures",
        fix="drop that scaling, or give gcntrace the scaled features too",
    ),
    Mistake(
        id="no-aggregation",
        role=Role.MIXED,
        changes=(_skip_mixing, _drop_edges),
        what="the graph is never used: each node sees only itself",
        fix="mix the neighbours in every graph layer, and see that the edges are not empty",
        sees_every_step=True,
        stands_alone=True,
    ),
    Mistake(
        id="transposed-weights",
        role=Role.WEIGHT,
        changes=(_transpose_if_square,),
        what="each square W is transposed",
        fix="multiply H @ W with W in×out; a Linear's weight is out×in",
        renames=False,
    ),
    Mistake(
        id="no-bias",
        role=Role.BIAS,
        changes=(lambda b, _: 0 * b,),
        what="the bias is left out",
        fix="add b to each layer's result, before any activation",
        renames=False,
    ),
    Mistake(
        id="no-activation",
        role=Role.HIDDEN,
        changes=(_skip_activation,),
        what="no layer has an activation",
        fix="apply it between the layers, as in H = relu(Z)",
        sees_every_step=True,
        may_skip_ending=True,
    ),
    *OTHER_ACTIVATIONS.values(),
    Mistake(
        id="activation-on-last-layer",
        role=Role.HIDDEN,
        changes=(_activate_last,),
        what="the last layer has the activation too",
        fix="apply the activation to every layer but the last",
        is_in_last_layer=True,
        may_skip_ending=True,
    ),
    Mistake(
        id="softmax-over-nodes",
        role=Role.HIDDEN,
        is_softmax_over_nodes=True,
        what="the last softmax runs down the columns, over the nodes",
        fix="take it over each node's classes: dim=1",
        is_local=False,
    ),
)


def find_hidden_activations(steps: Mapping[str, Step]) -> list[Operation]:
    return [step.operation for step in list(steps.values())[:-1] if _is_activation(step)]


def make_mistake(
    steps: Mapping[str, Step], mistake: Mistake, change: Change, activation: Operation
) -> dict[str, Step]:
    """Return the named steps of a formula once a mistake is made in it."""
    visited: dict[str, Step] = {}
    context = Context(visited, last=list(steps)[-1], activation=activation)

    def visit(step: Step) -> Step:
        if step.key:
            visited[step.key] = step
        wrong = change(step, context) if _is_open_to(mistake, step) else step
        if wrong is not step and step.key and (mistake.renames or step.role is not mistake.role):
            wrong = visited[step.key] = wrong.named_like(step)
        return wrong

    rewrite(steps.values(), visit)
    return {key: visited[key] for key in steps}


def _is_open_to(mistake: Mistake, step: Step) -> bool:
    if mistake.keys and step.key not in mistake.keys:
        return False
    return mistake.sees_every_step or (bool(step.key) and step.role is mistake.role)
