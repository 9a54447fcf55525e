"""The mistakes that any model can have, and making one. A layer's own are in its file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.operations.base import Operation
from gcntrace.algebra.operations.entrywise import Same
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step, given, rewrite
from gcntrace.algebra.storage import Value
from gcntrace.layers.base import Layer
from gcntrace.layers.mistake import Change, Context, Mistake


class _Renumbered(Operation):
    """A square matrix with each node moved to the row that a column of positions gives it."""

    def value(self, *operands: Value) -> Value:
        A, places = operands
        return storage.moved(storage.take(A), places[:, 0], len(places))


def _as_listed(A: Step, _: Context) -> Step:
    return given("A as listed", A.rows, A.columns).unnamed()


def _reordered(A: Step, _: Context) -> Step:
    return A.unnamed().apply(_Renumbered(), given("edge order", A.rows, SINGLE).unnamed())


def _transposed(W: Step, _: Context) -> Step:
    return W.T if W.shape[0] == W.shape[1] else W


def _not_activated(H: Step, _: Context) -> Step:
    return H.operands[0].apply(Same()) if H.operation.activates else H


def _activated_last(H: Step, context: Context) -> Step:
    return H.operands[0].apply(context.activation) if H.key == context.last else H


GENERAL = (
    Mistake(
        id="one-direction",
        role=Role.ADJACENCY,
        changes=(_as_listed, lambda A, context: _as_listed(A, context).T),
        what="each edge is used in one direction only",
        fix="add the reverse of every edge: A = max(A, A.T), or to_undirected(edge_index)",
    ),
    Mistake(
        id="rows-in-edge-order",
        role=Role.ADJACENCY,
        changes=(_reordered,),
        what="A's nodes are numbered as the edges first name them, while X's are not",
        fix="build A with X's row order: nx.adjacency_matrix(G, nodelist=ids)",
        is_local=False,
    ),
    Mistake(
        id="edges-doubled",
        role=Role.ADJACENCY,
        changes=(lambda A, _: 2 * A,),
        what="every edge counts twice: Ã = 2A + I",
        fix="symmetrise with max(A, A.T), not A + A.T, and list each direction once",
        renames=False,
    ),
    Mistake(
        id="transposed-weights",
        role=Role.WEIGHT,
        changes=(_transposed,),
        what="each square W is transposed",
        fix="multiply H @ W with W in×out; a Linear's weight is out×in",
        renames=False,
    ),
    Mistake(
        id="no-bias",
        role=Role.BIAS,
        changes=(lambda b, _: 0 * b,),
        what="the bias is left out",
        fix="add b after multiplying by Â",
        renames=False,
    ),
    Mistake(
        id="no-activation",
        role=Role.HIDDEN,
        changes=(_not_activated,),
        what="no layer has an activation",
        fix="apply it between the layers: H = relu(Z)",
        may_skip_ending=True,
    ),
    Mistake(
        id="activation-on-last-layer",
        role=Role.HIDDEN,
        changes=(_activated_last,),
        what="the last layer has the activation too",
        fix="apply the activation to every layer but the last",
        may_skip_ending=True,
    ),
)


def known_mistakes(layers: Iterable[Layer | type[Layer]]) -> list[Mistake]:
    """Those that a model of these layers can have, in the order in which they would enter."""
    own = (mistake for layer in layers for mistake in layer.mistakes)
    return sorted(dict.fromkeys([*GENERAL, *own]), key=lambda mistake: mistake.role)


def commit(
    steps: Mapping[str, Step], mistake: Mistake, change: Change, activation: Operation
) -> dict[str, Step]:
    """The named steps of a formula once a mistake is made in it."""
    seen: dict[str, Step] = {}
    context = Context(seen, last=list(steps)[-1], activation=activation)

    def visit(step: Step) -> Step:
        if not step.key:
            return step
        seen[step.key] = step
        if step.role is not mistake.role or (mistake.keys and step.key not in mistake.keys):
            return step
        wrong = change(step, context)
        if mistake.renames:
            wrong = seen[step.key] = wrong.named_like(step)
        return wrong

    rewrite(steps.values(), visit)
    return {key: seen[key] for key in steps}
