"""`check` from end to end: read their numbers, search for causes, trace the right model."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.steps import by_key
from gcntrace.checking import targets as their_numbers
from gcntrace.checking.mistakes import CONVENTIONS
from gcntrace.checking.result import Check, Difference, Finding
from gcntrace.checking.search import USUAL_ENDINGS, Search, Suspect
from gcntrace.checking.targets import Theirs
from gcntrace.graph.graph import Graph
from gcntrace.system.progress import Progress
from gcntrace.tracing.inputs import Layers, bind, feature_notes, forward_model
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import View


def diagnose(
    graph: Graph,
    against: Any,
    layers: Layers,
    *,
    seed: int,
    exact: bool | None,
    view: View,
    progress: Progress,
) -> Check:
    graph, model, weights = forward_model(graph, layers, seed)
    formula = model.formula(graph.node_axis)
    values = bind(graph, formula, weights.arrays)
    theirs = their_numbers.read(against, by_key(formula), graph)
    usual = USUAL_ENDINGS if model.dims[-1] > 1 else ("none",)  # one column's softmax is all 1
    endings = dict.fromkeys([model.last_activation, *(() if layers.last_activation else usual)])
    search = Search(graph, model, values, theirs.targets, list(endings))

    agreement = search.matching([Suspect()], progress)
    singles = search.matching(search.singles(), progress)
    causes = {} if agreement else singles or search.matching(search.pairs(), progress)
    ending = next(iter((agreement or causes).values()), "")
    ending = ending if ending in endings else search.closest_ending()

    model = replace(model, last_activation=ending, classes=model.classes * (ending == "softmax"))
    notes = [*feature_notes(graph), *weights.notes]
    formula = model.formula(graph.node_axis)
    trace = Trace(graph, model, formula, values.fork({}), notes=notes, exact=exact, view=view)
    trace.inputs += [*weights.files, *theirs.files]
    findings = [[_finding(part, search) for part in cause.parts()] for cause in causes]
    hidden = [suspect.ids[0] for suspect in singles] if agreement else []
    difference = None if agreement else _first_difference(trace, theirs)
    return Check(trace, theirs, difference, findings, hidden, ending)


def _finding(part: Suspect, search: Search) -> Finding:
    if part.convention:
        fix = (
            f"nothing, if that is the library you use; compare with --convention {part.convention}"
        )
        return Finding(part.ids[0], search.entry(part), CONVENTIONS[part.convention], fix)
    return Finding(part.ids[0], search.entry(part), part.mistakes[0].what, part.mistakes[0].fix)


def _first_difference(trace: Trace, theirs: Theirs) -> Difference | None:
    for key, target in theirs.targets.items():
        ours = trace.value(trace.steps[key])
        if cells := target.wrong(ours):
            rows, columns, gaps = storage.entries(target.gaps(ours))
            tolerance = target.tolerance
            k = (
                gaps - (np.asarray(tolerance)[rows, columns] if np.ndim(tolerance) else 0)
            ).argmax()
            i, j = int(rows[k]), int(columns[k])
            return Difference(key, cells, i, j, float(target.values[i, j]), float(ours[i, j]))
    return None
