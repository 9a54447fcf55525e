"""Replaying the model with a few things changed, until it gives the user's numbers."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.operations.activations import LogSoftmax, NoActivation, Softmax
from gcntrace.algebra.operations.entrywise import Same
from gcntrace.algebra.pruning import ReceptiveField
from gcntrace.algebra.reordering import weights_first
from gcntrace.algebra.steps import Step, by_key, downstream, given, replaced, walk, with_role
from gcntrace.algebra.storage import Array, Value
from gcntrace.checking.layer_mistakes import vary_layers
from gcntrace.checking.mistakes import (
    Mistake,
    extra_inputs,
    find_hidden_activations,
    least_feature,
    make_mistake,
)
from gcntrace.checking.suspects import (
    Suspect,
    list_pairs,
    list_singles,
    list_triples,
    possible_mistakes,
)
from gcntrace.checking.targets import Target
from gcntrace.graph.edges import build_adjacency
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer
from gcntrace.layers.operators import CONVENTIONS
from gcntrace.models.model import Model
from gcntrace.recording import repeats
from gcntrace.system import Progress

FEWEST_NODES = 5_000  # in a graph that is worth an excerpt
_PROBES = 4
_LARGEST_SHARE = 0.2  # of the edges


class Part(NamedTuple):
    """It is one layer of a formula: from the steps that are assumed, up to one or to the end."""

    assumed: Collection[str]
    until: str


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
        part: Part | None = None,
    ) -> None:
        self._part = part
        self.targets, self.endings, self.model = targets, endings, model
        self._graph, self._ending = graph, next(iter(endings))
        self._open_ended = model.ending_in("none")
        self._formulas = {
            name: self._build_formula(name, self._open_ended.layers) for name in CONVENTIONS
        }
        self._asked = self._formulas[model.convention]
        self.last = list(self._asked)[-1]
        self._activation = next(iter(find_hidden_activations(self._asked)), activation)
        self._values = values.fork(least_feature(graph) | dict(values.inputs) | extra_inputs(graph))
        for steps in self._formulas.values():  # most suspects leave Â alone
            for mixer in with_role(steps.values(), Role.MIXER):
                self._values[mixer]

    def _build_formula(self, convention: str, layers: tuple[Layer, ...]) -> dict[str, Step]:
        model = replace(self._open_ended, convention=convention, layers=layers)
        steps = by_key(model.formula(self._graph.node_axis))
        if not self._part:
            return steps
        assumed, until = self._part
        end = steps[until].apply(Same()).named("end") if until else list(steps.values())[-1]
        cuts = {
            steps[x]: given(x, steps[x].rows, steps[x].columns).named_like(steps[x])
            for x in assumed
            if x in steps
        }
        return by_key([replaced(end, cuts)])

    @property
    def output(self) -> Step:
        return self._asked[self.last]

    def value(self, step: Step) -> Value:
        return self._values[step]

    def narrowed(self, inputs: Mapping[str, Value], until: str | None = None) -> Search:
        """Return the search that takes these steps as given, and ends at the step `until`."""
        assumed, before = self._part or ((), "")
        part = Part({*assumed, *inputs}, before if until is None else until)
        return Search(
            self._graph,
            self.model,
            Values({**self._values.inputs, **inputs}),
            {} if part.until else self.targets,
            endings={"none": NoActivation()} if part.until else self.endings,
            activation=self._activation,
            part=part,
        )

    def list_outputs(self, suspect: Suspect) -> Iterator[Value]:
        return (self._values.fork({})[x[self.last]] for x in self._build_formulas(suspect))

    @cached_property
    def _candidates(self) -> tuple[list[str], list[Mistake]]:
        conventions = [name for name in CONVENTIONS if name != self.model.convention]
        numbers = {step.layer for step in self._asked.values() if step.operands}
        layers = [x for k, block in enumerate(self.model.blocks) if k in numbers for x in block]
        mistakes = possible_mistakes(layers, self._asked, self._graph)
        if not self.targets:  # the layer is not the last
            mistakes = [mistake for mistake in mistakes if not mistake.is_in_last_layer]
        if not (self.last in self.targets and _sums_to_1_by_column(self.targets[self.last])):
            mistakes = [mistake for mistake in mistakes if not mistake.is_softmax_over_nodes]
        return conventions, mistakes

    def singles(self) -> list[Suspect]:
        return list_singles(*self._candidates)

    def pairs(self) -> list[Suspect]:
        return list_pairs(*self._candidates)

    def find_smallest_sets(self, progress: Progress) -> dict[Suspect, str]:
        """Return the matches among the pairs, or else among the triples."""
        found = self.find_matches(self.pairs(), progress)
        return found or self.find_matches(list_triples(*self._candidates), progress)

    def find_matches(self, tried: Sequence[Suspect], progress: Progress) -> dict[Suspect, str]:
        """Return the suspects that give the user's numbers, each with its last activation."""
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
        """Return the same search for a few rows of the output, on the nodes that make them."""
        Z, target = self.output, self.targets.get(self.last)
        if not (target and Z.rows.is_nodes and Z.rows.size >= FEWEST_NODES) or self._part:
            return None
        ours = self._values[Z.apply(self.endings[self._ending])]
        worst = target.find_worst(ours)[0] if target.count_wrong(ours) else 0
        part = _cut_excerpt(self._graph, worst, hops=self._count_hops(Z))
        if part is None:
            return None
        inputs = {**self._values.inputs, **part.graph.inputs()}
        if repeats.KEY in inputs:
            inputs[repeats.KEY] = storage.take(inputs[repeats.KEY], part.nodes, part.nodes)
        nearby = Search(
            part.graph,
            self.model,
            Values(inputs),
            {self.last: target.take_rows(part.probes, part.rows)},
            endings=self.endings,
            activation=self._activation,
        )
        # A model that looks further, such as by a mean over all nodes, gives other rows there.
        there = nearby._values[nearby.output]
        here = storage.take(self._values[Z], part.probes)
        gap = storage.largest_gap(storage.take(there, part.rows), here)
        return nearby if gap <= 1e-9 * storage.largest(here) else None

    def _count_hops(self, Z: Step) -> int:
        live = downstream(walk([Z]), lambda step: step.role is Role.FEATURES)
        field = ReceptiveField(Z, np.array([0]), self._values, live)
        return max((field.depth[step] for step in field.order), default=0)

    def _build_formulas(self, suspect: Suspect) -> Iterator[dict[str, Step]]:
        convention = suspect.convention or self.model.convention
        for ways in suspect.ways():
            made = list(zip(suspect.mistakes, ways, strict=True))
            layers, steps = self._open_ended.layers, self._formulas[convention]
            for mistake, way in made:
                if mistake.variants:
                    layers = vary_layers(layers, mistake, mistake.variants[way])
            if layers != self._open_ended.layers:
                steps = self._build_formula(convention, layers)
            for mistake, way in made:
                if mistake.changes:
                    steps = make_mistake(steps, mistake, mistake.changes[way], self._activation)
            yield self._asked | steps

    def _list_endings(self, suspect: Suspect) -> dict[str, Operation]:
        """Return the last activations to try with this suspect, by name."""
        endings = dict(self.endings)
        if any(mistake.may_skip_ending for mistake in suspect.mistakes):
            endings["none"] = NoActivation()
        if not any(mistake.is_softmax_over_nodes for mistake in suspect.mistakes):
            return endings
        has_softmax = any(isinstance(x, Softmax) for x in endings.values())
        return (
            {"softmax": Softmax(axis=0), "log-softmax": LogSoftmax(axis=0)} if has_softmax else {}
        )

    def _endings_that_match(self, suspect: Suspect) -> Iterator[str]:
        endings = self._list_endings(suspect)
        for steps in self._build_formulas(suspect):
            quick = by_key([weights_first(steps[self.last])])
            steps |= {x.key: x for x in with_role(quick.values(), Role.SCORE, Role.HIDDEN)}
            values = self._values.fork({})
            fitting = list(endings)
            if self.last in self.targets:
                outputs = {name: values[steps[self.last].apply(x)] for name, x in endings.items()}
                fitting = [
                    x for x in endings if not self.targets[self.last].count_wrong(outputs[x])
                ]
            if fitting and self._earlier_steps_match(steps, values):
                yield fitting[0]

    def _earlier_steps_match(self, steps: Mapping[str, Step], values: Values) -> bool:
        earlier = [key for key in self.targets if key != self.last]
        cheapest_first = sorted(earlier, key=lambda key: math.prod(steps[key].shape))
        return not any(self.targets[key].count_wrong(values[steps[key]]) for key in cheapest_first)

    def choose_ending(self) -> str:
        """Return the last activation under which the model as asked for is least far off."""
        if self.last not in self.targets:
            return self._ending

        def distance(ending: str) -> float:
            H = self.output.apply(self.endings[ending])
            gaps = self.targets[self.last].measure_gaps(self._values[H])
            return float(np.nan_to_num(storage.stored(gaps), posinf=0).sum())

        theirs = storage.dense(self.targets[self.last].values)
        with np.errstate(all="ignore"):
            sums = {"softmax": theirs.sum(1), "log-softmax": np.exp(theirs).sum(1)}
        possible = [x for x in self.endings if np.allclose(sums.get(x, 1), 1, atol=0.01)]
        for ending in possible:
            if ending in sums:  # rows seldom sum to 1 by chance
                return ending
        return min(possible or self.endings, key=distance)

    def find_entry(self, suspect: Suspect) -> str:
        """Return the key of the first step that one mistake or convention changes."""
        steps, values = next(self._build_formulas(suspect)), self._values.fork({})
        for key, step in self._asked.items():
            with np.errstate(all="ignore"):
                gap = storage.largest_gap(values[step], values[steps[key]])
            if not gap <= 1e-9 * storage.largest(values[step]):
                return key
        return self.last


def _sums_to_1_by_column(target: Target) -> bool:
    """Say whether it or its exponentials do, as after a softmax over the nodes."""
    first = storage.column(target.values, 0)
    slack = 0.1 + len(first) * np.max(target.tolerance)
    with np.errstate(all="ignore"):
        return bool(min(abs(first.sum() - 1), abs(np.exp(first).sum() - 1)) <= slack)


class _Excerpt(NamedTuple):
    """Most suspects can be cleared quickly on the part of a large graph around a few nodes."""

    graph: Graph
    probes: Array  # rows of the whole graph, each with its whole receptive field here
    rows: Array  # the same nodes' rows here
    nodes: Array  # each node's row in the whole graph


def _cut_excerpt(graph: Graph, node: int, hops: int) -> _Excerpt | None:
    """Return the part around this node and a few others, unless that is much of the graph."""
    size, edges = len(graph.nodes), graph.edge_list
    probes = np.unique([node, *np.linspace(0, size - 1, _PROBES - 1).astype(int)])
    inside = np.zeros(size, bool)
    inside[probes] = True
    for _ in range(hops + 1):  # the last ring is there only for the degrees of the one before
        touching = inside[edges.sources] | inside[edges.targets]
        if np.count_nonzero(touching) > _LARGEST_SHARE * len(touching):
            return None
        inside[edges.sources[touching]] = inside[edges.targets[touching]] = True

    nodes, row_of = np.flatnonzero(inside), np.cumsum(inside) - 1
    kept = edges._replace(
        sources=row_of[edges.sources[touching]],
        targets=row_of[edges.targets[touching]],
        weights=None if edges.weights is None else edges.weights[touching],
    )
    part = Graph(
        build_adjacency(kept, len(nodes), graph.directed, graph.duplicates),
        storage.take(graph.features, nodes),
        nodes=[graph.nodes[i] for i in nodes],
        feature_names=graph.feature_names,
        directed=graph.directed,
        duplicates=graph.duplicates,
    )
    return _Excerpt(part, probes, row_of[probes], nodes)
