"""Which mistakes a model can have, and the sets of them that are worth trying."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, product
from typing import NamedTuple

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations.arithmetic import Sum
from gcntrace.algebra.operations.entrywise import Nonzero
from gcntrace.algebra.steps import Step, walk, with_role
from gcntrace.checking.layer_mistakes import (
    A_HAT_MISTAKES,
    DOUBLE_SELF_LOOPS,
    LAYER_MISTAKES,
    NO_SELF_LOOPS,
)
from gcntrace.checking.mistakes import (
    EDGES_REVERSED,
    GENERAL,
    ONE_DIRECTION,
    OTHER_ACTIVATIONS,
    WEIGHTS_IGNORED,
    Mistake,
    find_hidden_activations,
)
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer


def known_mistakes(layers: Iterable[Layer | type[Layer]]) -> list[Mistake]:
    """Return the mistakes that a model of these layers can have, in the order of entry."""
    return _sort_by_role(
        [*GENERAL, *(x for layer in layers for x in LAYER_MISTAKES.get(layer.name, ()))]
    )


def _sort_by_role(mistakes: Iterable[Mistake]) -> list[Mistake]:
    return sorted(dict.fromkeys(mistakes), key=lambda mistake: mistake.role)


def possible_mistakes(
    layers: Sequence[Layer], steps: Mapping[str, Step], graph: Graph
) -> list[Mistake]:
    """Return the known mistakes but those that are none on this graph, or in this formula."""
    order = walk(steps.values())
    left_out = [ONE_DIRECTION if graph.directed else EDGES_REVERSED]
    if not _reads_weights(order) or storage.is_binary(graph.adjacency):
        left_out.append(WEIGHTS_IGNORED)
    hidden = find_hidden_activations(steps)
    for operation, mistake in OTHER_ACTIVATIONS.items():
        if all(operation.is_like(x) for x in hidden):
            left_out.append(mistake)

    mistakes = known_mistakes(layers)
    if "A_hat" in steps:  # a typed formula lists no mistakes, so go by its steps
        mistakes += A_HAT_MISTAKES
    elif any(_adds_loops(step) for step in order) and NO_SELF_LOOPS not in mistakes:
        mistakes += [NO_SELF_LOOPS, DOUBLE_SELF_LOOPS]
    return _sort_by_role(mistake for mistake in mistakes if mistake not in left_out)


def _reads_weights(order: Sequence[Step]) -> bool:
    """Say whether A is used for more than where its edges are."""
    weighted = set(with_role(order, Role.ADJACENCY))
    for step in order:
        if not isinstance(step.operation, Nonzero) and not weighted.isdisjoint(step.operands):
            weighted.add(step)
    return order[-1] in weighted


def _adds_loops(step: Step) -> bool:
    is_sum = isinstance(step.operation, Sum) and step.operation.sign > 0
    return is_sum and bool(with_role(step.operands, Role.IDENTITY))


class Suspect(NamedTuple):
    """It departs from the model that was asked for by a convention and up to two mistakes."""

    convention: str | None = None
    mistakes: tuple[Mistake, ...] = ()

    @property
    def ids(self) -> list[str]:
        convention = [f"convention-{self.convention}"] if self.convention else []
        return convention + [mistake.id for mistake in self.mistakes]

    def ways(self) -> list[tuple[int, ...]]:
        """Return each choice of a way for every mistake."""
        ways = [mistake.ways for mistake in self.mistakes]
        if len(ways) == 2 and all(x.changes and x.role is Role.MIXER for x in self.mistakes):
            # A second rewrite of a mixer from its factors would only undo the first.
            if not self.mistakes[1].builds_on:
                return []
            ways[1] = range(1)
        return list(product(*ways))

    def parts(self) -> list[Suspect]:
        convention = [Suspect(self.convention)] if self.convention else []
        return convention + [Suspect(None, (mistake,)) for mistake in self.mistakes]


def list_singles(conventions: Sequence[str], mistakes: Sequence[Mistake]) -> list[Suspect]:
    return [Suspect(name) for name in conventions] + [Suspect(None, (x,)) for x in mistakes]


def list_pairs(conventions: Sequence[str], mistakes: Sequence[Mistake]) -> list[Suspect]:
    found = [Suspect(name, (mistake,)) for name, mistake in product(conventions, mistakes)]
    for both in combinations(mistakes, 2):
        if WEIGHTS_IGNORED in both or not any(mistake.stands_alone for mistake in both):
            found.append(Suspect(None, both))
    return [suspect for suspect in found if suspect.ways()]


def list_triples(conventions: Sequence[str], mistakes: Sequence[Mistake]) -> list[Suspect]:
    """Return each convention with two mistakes, of which one is to ignore the weights.

    A library's usual call, model(x, edge_index), is two departures before any mistake.
    """
    unweighted = [both for both in combinations(mistakes, 2) if WEIGHTS_IGNORED in both]
    return [Suspect(name, both) for name, both in product(conventions, unweighted)]
