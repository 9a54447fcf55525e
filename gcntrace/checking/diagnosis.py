"""`check` from end to end: read their numbers, search for causes, trace the right model."""

from __future__ import annotations

from typing import Any

from gcntrace.algebra.steps import by_key
from gcntrace.checking import readings, targets
from gcntrace.checking.departure import first_departure
from gcntrace.checking.result import Check, Finding, Mismatch
from gcntrace.checking.search import USUAL_ENDINGS, Search
from gcntrace.checking.suspects import Suspect
from gcntrace.checking.targets import Theirs
from gcntrace.graph.graph import Graph
from gcntrace.layers.activations import ACTIVATIONS
from gcntrace.layers.conventions import CONVENTIONS
from gcntrace.models.options import ModelOptions
from gcntrace.readers.live.recording import Recording
from gcntrace.system.progress import Progress
from gcntrace.tracing.inputs import bind, feature_notes, forward_model
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import View


def diagnose(
    graph: Graph,
    against: Any,
    options: ModelOptions,
    *,
    recording: Recording | None,
    seed: int,
    exact: bool | None,
    view: View,
    progress: Progress,
) -> Check:
    graph, model, weights = forward_model(graph, options, seed)
    formula = model.formula(graph.node_axis)
    values = bind(graph, formula, weights.arrays)
    theirs = targets.read(against, by_key(formula), graph)
    endings = _endings(model.ending, options, columns=formula[-1].shape[1])
    hidden_activation = model.activation or ACTIVATIONS[options.activation or "relu"]()
    search = Search(
        graph,
        model,
        values,
        theirs.targets,
        endings=endings,
        activation=hidden_activation.operation,
    )

    agreement = search.matching([Suspect()], progress)
    if not agreement and (other := readings.agreeing(graph, theirs, options, weights, endings)):
        return diagnose(
            graph,
            theirs,
            other,
            recording=recording,
            seed=seed,
            exact=exact,
            view=view,
            progress=progress,
        )
    singles = search.matching(search.singles(), progress)
    causes: dict[Suspect, str] = {}
    if not agreement:
        causes = singles or search.smallest_sets(progress)
    ending = next(iter((agreement or causes).values()), "")
    if ending not in endings:
        ending = search.closest_ending()

    model = model.ending_in(ending)
    notes = [*feature_notes(graph), *weights.notes]
    formula = model.formula(graph.node_axis)
    trace = Trace(graph, model, formula, values.fork({}), notes=notes, exact=exact, view=view)
    trace.inputs += [*weights.files, *theirs.files]
    findings = [[_finding(part, search) for part in cause.parts()] for cause in causes]
    hidden = list(dict.fromkeys(suspect.ids[0] for suspect in singles)) if agreement else []
    difference = None if agreement else _first_difference(trace, theirs)
    return Check(
        trace,
        theirs,
        difference=difference,
        findings=findings,
        hidden=hidden,
        last_activation=ending,
        departure=first_departure(trace, recording) if recording and difference else None,
    )


def _endings(asked: str, options: ModelOptions, *, columns: int) -> list[str]:
    """The last activations to try: the model's, then the usual ones unless it was named."""
    if options.last_activation:
        return [asked]
    usual = USUAL_ENDINGS if columns > 1 else ["none"]  # a lone softmax is all 1
    return [asked, *(name for name in usual if name != asked)]


def _finding(part: Suspect, search: Search) -> Finding:
    if part.convention:
        fix = (
            f"nothing, if that is the library you use; compare with --convention {part.convention}"
        )
        return Finding(part.ids[0], search.entry(part), CONVENTIONS[part.convention].summary, fix)
    return Finding(part.ids[0], search.entry(part), part.mistakes[0].what, part.mistakes[0].fix)


def _first_difference(trace: Trace, theirs: Theirs) -> Mismatch | None:
    for key, target in theirs.targets.items():
        ours = trace.value(trace.steps[key])
        if cells := target.wrong(ours):
            i, j = target.worst(ours)
            return Mismatch(
                key,
                cells,
                row=i,
                column=j,
                theirs=float(target.values[i, j]),
                ours=float(ours[i, j]),
            )
    return None
