"""The mistakes that any model can have, and making one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.operations.activations import Elu, LeakyRelu, Relu, Sigmoid, Tanh
from gcntrace.algebra.operations.arithmetic import Sum
from gcntrace.algebra.operations.entrywise import Nonzero
from gcntrace.algebra.steps import Step, rewrite, walk, with_role
from gcntrace.checking import changes
from gcntrace.checking.a_hat_mistakes import A_HAT_MISTAKES, DOUBLE_SELF_LOOPS, NO_SELF_LOOPS
from gcntrace.checking.layer_mistakes import LAYER_MISTAKES
from gcntrace.checking.mistake import Change, Context, Mistake, Variant
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer

_ONE_DIRECTION = Mistake(
    id="one-direction",
    role=Role.ADJACENCY,
    changes=(changes.as_listed, lambda A, context: changes.as_listed(A, context).T),
    what="each edge is used in one direction only",
    fix="add the reverse of every edge: np.maximum(A, A.T), or "
    'to_undirected(edge_index, edge_weight, reduce="max")',
)
_EDGES_REVERSED = Mistake(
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
_OTHER_ACTIVATIONS = {
    operation: Mistake(
        id="other-activation",
        role=Role.HIDDEN,
        changes=(partial(changes.activated_by, operation),),
        what=f"the hidden layers' activation is {name}",
        fix="use the same one in your model as in --activation, --layers or --formula",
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
    _ONE_DIRECTION,
    _EDGES_REVERSED,
    Mistake(
        id="rows-in-edge-order",
        role=Role.ADJACENCY,
        changes=(changes.reordered,),
        what="A's nodes are numbered as the edges first name them, while X's are not",
        fix="build A with X's row order: nx.adjacency_matrix(G, nodelist=ids)",
        is_local=False,
    ),
    WEIGHTS_IGNORED,
    Mistake(
        id="edges-doubled",
        role=Role.ADJACENCY,
        changes=(changes.added_to_reverse, changes.listed_twice),
        what="every edge counts twice",
        fix="list each direction once: np.maximum(A, A.T), not A + A.T",
        sees_every_step=True,
        renames=False,
    ),
    Mistake(
        id="features-row-scaled",
        role=Role.FEATURES,
        changes=(changes.normalized_as_in_pyg, lambda X, _: changes.rows_summing_to_1(X)),
        what="the rows of X are divided by their sums, as by NormalizeFeatures",
        fix="drop that scaling, or give gcntrace the scaled features too",
    ),
    Mistake(
        id="no-aggregation",
        role=Role.MIXED,
        changes=(changes.unmixed, changes.without_edges),
        what="the graph is never used: each node sees only itself",
        fix="mix the neighbours in every graph layer, and see that the edges are not empty",
        sees_every_step=True,
        stands_alone=True,
    ),
    Mistake(
        id="transposed-weights",
        role=Role.WEIGHT,
        changes=(changes.transposed,),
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
        changes=(changes.not_activated,),
        what="no layer has an activation",
        fix="apply it between the layers, as in H = relu(Z)",
        sees_every_step=True,
        may_skip_ending=True,
    ),
    *_OTHER_ACTIVATIONS.values(),
    Mistake(
        id="activation-on-last-layer",
        role=Role.HIDDEN,
        changes=(changes.activated_last,),
        what="the last layer has the activation too",
        fix="apply the activation to every layer but the last",
        may_skip_ending=True,
    ),
    Mistake(
        id="softmax-over-nodes",
        role=Role.HIDDEN,
        ending=changes.down_the_columns,
        what="the last softmax runs down the columns, over the nodes",
        fix="take it over each node's classes: dim=1",
        is_local=False,
    ),
)


def known_mistakes(layers: Iterable[Layer | type[Layer]]) -> list[Mistake]:
    """Those that a model of these layers can have, in the order in which they would enter."""
    return _in_order(
        [*GENERAL, *(x for layer in layers for x in LAYER_MISTAKES.get(layer.name, ()))]
    )


def _in_order(mistakes: Iterable[Mistake]) -> list[Mistake]:
    return sorted(dict.fromkeys(mistakes), key=lambda mistake: mistake.role)


def possible_mistakes(
    layers: Sequence[Layer], steps: Mapping[str, Step], graph: Graph
) -> list[Mistake]:
    """Without those that would be no mistake on this graph, or in this formula."""
    order = walk(steps.values())
    left_out = [_ONE_DIRECTION if graph.directed else _EDGES_REVERSED]
    if not _reads_weights(order) or storage.is_binary(graph.adjacency):
        left_out.append(WEIGHTS_IGNORED)
    hidden = hidden_activations(steps)
    for operation, mistake in _OTHER_ACTIVATIONS.items():
        if all(type(x) is type(operation) and vars(x) == vars(operation) for x in hidden):
            left_out.append(mistake)

    mistakes = known_mistakes(layers)
    if "A_hat" in steps:  # a typed formula lists no mistakes, so go by its steps
        mistakes += A_HAT_MISTAKES
    elif any(_adds_loops(step) for step in order) and NO_SELF_LOOPS not in mistakes:
        mistakes += [NO_SELF_LOOPS, DOUBLE_SELF_LOOPS]
    return _in_order(mistake for mistake in mistakes if mistake not in left_out)


def _reads_weights(order: Sequence[Step]) -> bool:
    """Whether A is used for more than where its edges are."""
    weighted = set(with_role(order, Role.ADJACENCY))
    for step in order:
        if not isinstance(step.operation, Nonzero) and not weighted.isdisjoint(step.operands):
            weighted.add(step)
    return order[-1] in weighted


def _adds_loops(step: Step) -> bool:
    is_sum = isinstance(step.operation, Sum) and step.operation.sign > 0
    return is_sum and bool(with_role(step.operands, Role.IDENTITY))


def hidden_activations(steps: Mapping[str, Step]) -> list[Operation]:
    return [step.operation for step in list(steps.values())[:-1] if changes.is_activation(step)]


def varied(layers: Sequence[Layer], mistake: Mistake, variant: Variant) -> tuple[Layer, ...]:
    """The layers once a mistake is made in each that can have it."""
    return tuple(variant(x) if mistake in LAYER_MISTAKES.get(x.name, ()) else x for x in layers)


def commit(
    steps: Mapping[str, Step], mistake: Mistake, change: Change, activation: Operation
) -> dict[str, Step]:
    """The named steps of a formula once a mistake is made in it."""
    seen: dict[str, Step] = {}
    context = Context(seen, last=list(steps)[-1], activation=activation)

    def visit(step: Step) -> Step:
        if step.key:
            seen[step.key] = step
        wrong = change(step, context) if _is_open_to(mistake, step) else step
        if wrong is not step and step.key and (mistake.renames or step.role is not mistake.role):
            wrong = seen[step.key] = wrong.named_like(step)
        return wrong

    rewrite(steps.values(), visit)
    return {key: seen[key] for key in steps}


def _is_open_to(mistake: Mistake, step: Step) -> bool:
    if mistake.keys and step.key not in mistake.keys:
        return False
    return mistake.sees_every_step or (bool(step.key) and step.role is mistake.role)
