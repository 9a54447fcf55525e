"""Replaying the model with a few things changed, until it gives the user's numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.operations.activations import Softmax
from gcntrace.algebra.pruning import ReceptiveField
from gcntrace.algebra.reordering import weights_first
from gcntrace.algebra.steps import Step, by_key, downstream, walk, with_role
from gcntrace.checking import changes, excerpt
from gcntrace.checking.mistake import Mistake
from gcntrace.checking.mistakes import (
    WEIGHTS_IGNORED,
    commit,
    hidden_activations,
    possible_mistakes,
    varied,
)
from gcntrace.checking.targets import Target
from gcntrace.graph.graph import Graph
from gcntrace.layers.activations import ACTIVATIONS
from gcntrace.layers.base import Layer
from gcntrace.layers.operators import CONVENTIONS
from gcntrace.models.model import Model
from gcntrace.system import Progress
from gcntrace.weights.live import repeats


class Search:
    """The formula ends at the last Z, so that each last activation can be tried on it cheaply."""

    def __init__(
        self,
        graph: Graph,
        model: Model,
        values: Values,
        targets: Mapping[str, Target],
        *,
        endings: Mapping[str, Operation],
        activation: Operation,
    ) -> None:
        self.targets, self.endings, self.model = targets, endings, model
        self._graph, self._ending = graph, next(iter(endings))
        self._open_ended = model.ending_in("none")
        self._formulas = {
            name: self._formula(name, self._open_ended.layers) for name in CONVENTIONS
        }
        self._asked = self._formulas[model.convention]
        self.last = list(self._asked)[-1]
        self._activation = next(iter(hidden_activations(self._asked)), activation)
        self._values = values.fork(
            changes.least_feature(graph) | dict(values.inputs) | changes.inputs(graph)
        )
        for steps in self._formulas.values():  # most suspects leave Â alone
            for mixer in with_role(steps.values(), Role.MIXER):
                self._values[mixer]

    def _formula(self, convention: str, layers: tuple[Layer, ...]) -> dict[str, Step]:
        model = replace(self._open_ended, convention=convention, layers=layers)
        return by_key(model.formula(self._graph.node_axis))

    @cached_property
    def _candidates(self) -> tuple[list[str], list[Mistake]]:
        conventions = [name for name in CONVENTIONS if name != self.model.convention]
        mistakes = possible_mistakes(self.model.layers, self._asked, self._graph)
        if not (self.last in self.targets and _sums_to_1_by_column(self.targets[self.last])):
            mistakes = [mistake for mistake in mistakes if not mistake.ending]
        return conventions, mistakes

    def singles(self) -> list[Suspect]:
        return singles(*self._candidates)

    def smallest_sets(self, progress: Progress) -> dict[Suspect, str]:
        """The matches among the pairs, or else among the triples."""
        found = self.matching(pairs(*self._candidates), progress)
        return found or self.matching(triples(*self._candidates), progress)

    def matching(self, tried: Sequence[Suspect], progress: Progress) -> dict[Suspect, str]:
        """Those that give the user's numbers, each with the last activation that it needs."""
        found = {}
        for done, suspect in enumerate(tried):
            progress("Trying known mistakes", done, len(tried))
            if self._is_cleared_nearby(suspect):
                continue
            if ending := next(self._endings_that_match(suspect), None):
                found[suspect] = ending
        return found

    def _is_cleared_nearby(self, suspect: Suspect) -> bool:
        if not (self._nearby and all(mistake.is_local for mistake in suspect.mistakes)):
            return False
        return not any(self._nearby._endings_that_match(suspect))

    @cached_property
    def _nearby(self) -> Search | None:
        """The same search for a few rows of the output, on the nodes that make them."""
        Z, target = self._asked[self.last], self.targets.get(self.last)
        if not (target and Z.rows.is_nodes and Z.rows.size >= excerpt.FEWEST_NODES):
            return None
        ours = self._values[Z.apply(self.endings[self._ending])]
        telling = target.worst(ours)[0] if target.wrong(ours) else 0
        part = excerpt.around(self._graph, telling, hops=self._depth(Z))
        if part is None:
            return None
        inputs = {**self._values.inputs, **part.graph.inputs()}
        if repeats.KEY in inputs:
            inputs[repeats.KEY] = storage.take(inputs[repeats.KEY], part.nodes, part.nodes)
        nearby = Search(
            part.graph,
            self.model,
            Values(inputs),
            {self.last: target.of_rows(part.probes, part.rows)},
            endings=self.endings,
            activation=self._activation,
        )
        # A model that looks further, such as by a mean over all nodes, gives other rows there.
        there = nearby._values[nearby._asked[self.last]]
        here = storage.take(self._values[Z], part.probes)
        gap = storage.largest_gap(storage.take(there, part.rows), here)
        return nearby if gap <= 1e-9 * storage.largest(here) else None

    def _depth(self, Z: Step) -> int:
        live = downstream(walk([Z]), lambda step: step.role is Role.FEATURES)
        field = ReceptiveField(Z, np.array([0]), self._values, live)
        return max((field.depth[step] for step in field.order), default=0)

    def _formulas_of(self, suspect: Suspect) -> Iterator[dict[str, Step]]:
        convention = suspect.convention or self.model.convention
        for ways in suspect.ways():
            made = list(zip(suspect.mistakes, ways, strict=True))
            layers, steps = self._open_ended.layers, self._formulas[convention]
            for mistake, way in made:
                if mistake.variants:
                    layers = varied(layers, mistake, mistake.variants[way])
            if layers != self._open_ended.layers:
                steps = self._formula(convention, layers)
            for mistake, way in made:
                if mistake.changes:
                    steps = commit(steps, mistake, mistake.changes[way], self._activation)
            yield self._asked | steps

    def _last_activations(self, suspect: Suspect) -> dict[str, Operation]:
        found = dict(self.endings)
        if any(mistake.may_skip_ending for mistake in suspect.mistakes):
            found["none"] = ACTIVATIONS["none"]().operation
        for mistake in suspect.mistakes:
            if mistake.ending:
                has_softmax = any(isinstance(x, Softmax) for x in found.values())
                names = ("softmax", "log-softmax") if has_softmax else ()
                found = {name: mistake.ending(ACTIVATIONS[name]().operation) for name in names}
        return found

    def _endings_that_match(self, suspect: Suspect) -> Iterator[str]:
        endings = self._last_activations(suspect)
        for steps in self._formulas_of(suspect):
            quick = by_key([weights_first(steps[self.last])])
            steps |= {x.key: x for x in with_role(quick.values(), Role.SCORE, Role.HIDDEN)}
            values = self._values.fork({})
            fitting = list(endings)
            if self.last in self.targets:
                outputs = {name: values[steps[self.last].apply(x)] for name, x in endings.items()}
                fitting = [x for x in endings if not self.targets[self.last].wrong(outputs[x])]
            if fitting and self._earlier_steps_match(steps, values):
                yield fitting[0]

    def _earlier_steps_match(self, steps: Mapping[str, Step], values: Values) -> bool:
        earlier = [key for key in self.targets if key != self.last]
        cheapest_first = sorted(earlier, key=lambda key: math.prod(steps[key].shape))
        return not any(self.targets[key].wrong(values[steps[key]]) for key in cheapest_first)

    def closest_ending(self) -> str:
        """The last activation under which the model as asked for is least far off."""
        if self.last not in self.targets:
            return self._ending
        Z = self._asked[self.last]

        def distance(ending: str) -> float:
            gaps = self.targets[self.last].gaps(self._values[Z.apply(self.endings[ending])])
            return float(np.nan_to_num(storage.stored(gaps), posinf=0).sum())

        theirs = storage.dense(self.targets[self.last].values)
        with np.errstate(all="ignore"):
            sums = {"softmax": theirs.sum(1), "log-softmax": np.exp(theirs).sum(1)}
        possible = [x for x in self.endings if np.allclose(sums.get(x, 1), 1, atol=0.01)]
        for ending in possible:
            if ending in sums:  # rows seldom sum to 1 by chance
                return ending
        return min(possible or self.endings, key=distance)

    def entry(self, suspect: Suspect) -> str:
        """The key of the first step that one mistake or convention changes."""
        steps, values = next(self._formulas_of(suspect)), self._values.fork({})
        for key, step in self._asked.items():
            with np.errstate(all="ignore"):
                gap = storage.largest_gap(values[step], values[steps[key]])
            if not gap <= 1e-9 * storage.largest(values[step]):
                return key
        return self.last


def _sums_to_1_by_column(target: Target) -> bool:
    """Or its exponentials do. Nothing else can come from a softmax over the nodes."""
    first = storage.column(target.values, 0)
    slack = 0.1 + len(first) * np.max(target.tolerance)
    with np.errstate(all="ignore"):
        return bool(min(abs(first.sum() - 1), abs(np.exp(first).sum() - 1)) <= slack)


class Suspect(NamedTuple):
    """Departures from the model as it was asked for: a convention, and up to two mistakes."""

    convention: str | None = None
    mistakes: tuple[Mistake, ...] = ()

    @property
    def ids(self) -> list[str]:
        convention = [f"convention-{self.convention}"] if self.convention else []
        return convention + [mistake.id for mistake in self.mistakes]

    def ways(self) -> list[tuple[int, ...]]:
        """Each choice of a way for every mistake."""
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


def singles(conventions: Sequence[str], mistakes: Sequence[Mistake]) -> list[Suspect]:
    return [Suspect(name) for name in conventions] + [Suspect(None, (x,)) for x in mistakes]


def pairs(conventions: Sequence[str], mistakes: Sequence[Mistake]) -> list[Suspect]:
    found = [Suspect(name, (mistake,)) for name, mistake in product(conventions, mistakes)]
    for both in combinations(mistakes, 2):
        if WEIGHTS_IGNORED in both or not any(mistake.stands_alone for mistake in both):
            found.append(Suspect(None, both))
    return [suspect for suspect in found if suspect.ways()]


def triples(conventions: Sequence[str], mistakes: Sequence[Mistake]) -> list[Suspect]:
    """A library's usual call, model(x, edge_index), is two departures before any mistake."""
    unweighted = [both for both in combinations(mistakes, 2) if WEIGHTS_IGNORED in both]
    return [Suspect(name, both) for name, both in product(conventions, unweighted)]
