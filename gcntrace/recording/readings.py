"""The ways in which a model may have read its graph, and which of our steps then fit it."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from gcntrace.algebra import storage
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.operations.recorded import Pairs, Recorded
from gcntrace.algebra.steps import Step, walk
from gcntrace.algebra.storage import Value
from gcntrace.data.dataset import Dataset
from gcntrace.data.pyg import EdgeIndex, data_of, is_data
from gcntrace.errors import GcntraceError, listed
from gcntrace.layers.base import Layer
from gcntrace.layers.operators import CONVENTIONS, Operators
from gcntrace.layers.sage import Sage
from gcntrace.layers.scope import Scope
from gcntrace.models.options import ModelOptions
from gcntrace.recording import repeats
from gcntrace.recording.layers import Part, own_layers, pyg_layers
from gcntrace.recording.lowering import Lowering
from gcntrace.recording.rules import rule_for
from gcntrace.recording.running import module_of, recordings
from gcntrace.recording.tape import Kind
from gcntrace.weights.keys import by_key

_MOST_SEARCHED = 20_000  # nodes up to which every convention is tried
_UNWEIGHTED = "The model does not use the edges' weights, so every edge weighs 1 here."
_OTHER_EDGES = "The model changes the edges or their weights. A shows those that its layers got."


class Run:
    """It is a model that has run on a graph, as steps. `given` is that graph as it was passed."""

    def __init__(self, given: Any, graph: Dataset, options: ModelOptions, inputs: Any) -> None:
        model, self.is_on_data = options.weights, is_data(given)
        data = given if self.is_on_data else data_of(graph, module_of(model))
        self._listings = EdgeIndex.all_of(data)  # before the run, which may edit them
        usual = options.convention or ("pyg" if self.is_on_data else "paper")
        runs = []
        for recording in recordings(model, data, graph, usual, inputs):
            runs.append(steps := Lowering(recording, graph, rule_for))
            # Given Â, a model that normalises A itself ends up with a matrix that has no name.
            if not recording.is_on_matrix or Reading(steps, graph, usual, None).derived()[1]:
                runs = [steps]
                break
        self.steps, self.recording = runs[0], runs[0].recording
        self.graph, self.name = _as_given(graph, self.steps), self.recording.calls[0].label
        self.own = own_layers(self.steps)
        first = "pyg" if self.recording.has_graph_layers else usual
        self.conventions = [options.convention or first]
        if not options.convention:
            is_small = len(graph.nodes) <= _MOST_SEARCHED
            self.conventions += [x for x in (CONVENTIONS if is_small else ["pyg"]) if x != first]
        self._readings: dict[tuple[str, int], Reading] = {}

    def close(self) -> None:
        """Free the model's tensors now. They lie in cycles, so else they would stay for a while."""
        for op in self.recording.ops:
            op.tensor = None
        vars(self.steps).clear()

    def readings(self) -> Iterator[Reading]:
        """Yield each graph that the model may have used, under each convention."""
        for convention in self.conventions:
            for place, (graph, uncounted) in enumerate(self._all_graphs()):
                found = Reading(self.steps, graph, convention, uncounted)
                yield self._readings.setdefault((convention, place), found)

    def usual_readings(self) -> Iterator[Reading]:
        return (x for x in self.readings() if x.convention in (self.conventions[0], "pyg"))

    def _all_graphs(self) -> Iterator[tuple[Dataset, Value]]:
        yield self.graph, None
        yield from self._other_graphs

    @cached_property
    def _other_graphs(self) -> list[tuple[Dataset, Value]]:
        listings = [*self._listings, *self._listings_of_layers()]
        if listings[0].weights is not None:
            listings.insert(
                len(self._listings), listings[0]._replace(weights=None, note=_UNWEIGHTED)
            )
        return list(relisted(self.graph, listings, self._listings[0].note))

    def _listings_of_layers(self) -> list[EdgeIndex]:
        """Return the edges that its layers were given, which the model may have changed."""
        given = [
            (x.get("1") or x.get("edge_index"), x.get("2") or x.get("edge_weight"))
            for x in (part.call.given for part in pyg_layers(self.steps) if part.call)
        ]
        edges, weights = max(given, key=lambda x: x[1] is not None, default=(None, None))
        if not edges or any(x and x.kind is not Kind.CONSTANT for x in (edges, weights)):
            return []
        listing = EdgeIndex.of(edges.as_tensor(), weights and weights.as_tensor())
        return [listing._replace(note=_OTHER_EDGES)]

    def as_meant(self, convention: str) -> list[Reading]:
        """Return the graph as it was read, then as PyG's layers read its Data."""
        others = relisted(self.graph, self._listings * self.is_on_data, self._listings[0].note)
        return [Reading(self.steps, x, convention, R) for x, R in [(self.graph, None), *others]]


def _as_given(graph: Dataset, steps: Lowering) -> Dataset:
    """Return the graph with the x that the model was given, whatever numbers that holds."""
    graph = copy.copy(graph)
    graph.notes = [*graph.notes, *steps.recording.notes]
    if unused := [op.name for op in steps.unused_weights()]:
        graph.notes.append(f"The output does not depend on these parameters: {listed(unused)}.")
    if steps.features:
        graph.set_features(steps.inputs["X"], steps.features.columns.labels)
    return graph


def relisted(
    graph: Dataset, listings: Sequence[EdgeIndex], stale: str
) -> Iterator[tuple[Dataset, Value]]:
    """Yield each listing of edges that PyG takes for another graph, with any repeats in it."""
    for listing in listings:
        is_simple = listing.ends.shape[1] == storage.count_nonzero(graph.adjacency)
        if listing is listings[0] and is_simple and not listing.is_matrix:
            continue  # it is the graph as it was read
        theirs, uncounted = listing.as_run(len(graph.nodes))
        has_repeats = bool(storage.largest(uncounted))
        twin = copy.copy(graph)
        if storage.largest_gap(theirs.matrix, graph.adjacency):
            twin = graph.with_matrices(adjacency=theirs.matrix)
        elif not has_repeats:
            continue
        twin.notes = list(dict.fromkeys([*(x for x in graph.notes if x != stale), *theirs.notes]))
        yield twin, uncounted if has_repeats else None


class Reading:
    """It is one graph under one convention."""

    def __init__(self, steps: Lowering, graph: Dataset, convention: str, uncounted: Value) -> None:
        self._steps, self.graph, self.uncounted = steps, graph, uncounted
        self.convention = convention
        self.inputs = graph.inputs() | ({} if uncounted is None else {repeats.KEY: uncounted})
        self.operators = Operators(graph.node_axis, convention)
        self._values = Values(self.inputs)

    def counting(self, layer: Layer) -> Layer:
        return layer if self.uncounted is None else repeats.counting(layer)

    def fits(self, part: Part) -> bool:
        """Return whether our layer, on the model's own input to it, gives the model's result."""
        if not part.layer.opens_block:  # it uses no graph
            return True
        with suppress(GcntraceError):
            ours = self.counting(part.layer)(part.start, Scope(self.operators, [part.start]))
            for matrix in self.operators.built.values():
                self._values[matrix]
            values = self._values.fork(by_key([part.layer], [part.matrices]))
            return self._steps.gives(ours, part.result, values)
        return False

    def derived(self) -> tuple[dict[Step, Part | str], bool]:
        """Return our layer or matrix for each step that has one, and whether all that could do."""
        parts = list(pyg_layers(self._steps))
        found: dict[Step, Part | str] = {x.result: x for x in parts if self.fits(x)}
        is_whole = len(found) == len(parts)
        for step in needed(self._steps.output, found):
            operation = step.operation
            is_constant = isinstance(operation, Recorded) and not isinstance(operation, Pairs)
            if is_constant and step.is_node_by_node and not step.operands:
                name = self._name_of(self._steps.compute(step))
                found |= {step: name} if name else {}
                is_whole = is_whole and bool(name)
        return found, is_whole

    def _name_of(self, theirs: Value) -> str:
        loops = storage.count_nonzero(theirs.diagonal())
        names = ["A", "C", "P"] if loops == self.graph.self_loops else []
        if loops >= len(self.graph.nodes) // 2:
            names += ["C_tilde", "A_hat", "A_tilde", "L"]
        for name in names:
            ours = self._values[matrix_named(name, self.operators)]
            is_alike = storage.count_nonzero(ours) == storage.count_nonzero(theirs)
            if is_alike and self._steps.is_close(ours, theirs):
                return name
        return ""


def matrix_named(name: str, graph: Operators) -> Step:
    return graph.once("P", lambda: Sage().mean(graph.C)) if name == "P" else getattr(graph, name)


def needed(output: Step, derived: dict[Step, Part | str]) -> list[Step]:
    """Return the steps that the output needs, less those that our layers stand for."""
    order, wanted = walk([output]), {output}
    for step in reversed(order):
        if step in wanted:
            part = derived.get(step)
            wanted.update([part.start] if isinstance(part, Part) else step.operands)
    return [step for step in order if step in wanted]
