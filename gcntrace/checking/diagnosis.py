"""`check` from end to end: read their numbers, search for causes, trace the right model."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.steps import by_key, with_role
from gcntrace.checking.by_layer import ByLayer, Cause, find_departure
from gcntrace.checking.result import Check, Finding, Mismatch
from gcntrace.checking.search import Search
from gcntrace.checking.suspects import Suspect
from gcntrace.checking.targets import Theirs, read_targets
from gcntrace.layers.activations import ACTIVATIONS, Activation
from gcntrace.layers.operators import CONVENTIONS
from gcntrace.models.inputs import feature_notes, values_for
from gcntrace.models.model import Model
from gcntrace.models.options import ModelOptions
from gcntrace.recording.cases import Case
from gcntrace.recording.lowering import Lowering
from gcntrace.system import Progress
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import View
from gcntrace.weights.building import forward_model

_USUAL_ENDINGS = "none", "softmax", "log-softmax"


def diagnose(
    cases: Sequence[Case],
    against: Any,
    *,
    recorded: Lowering | None,
    seed: int,
    exact: bool | None,
    view: View,
    progress: Progress,
) -> Check:
    """Compare their numbers with ours. `cases` are the readings of the input, likeliest first."""
    (graph, options), *rivals = cases
    graph, model, weights = forward_model(graph, options, seed)
    formula = model.formula(graph.node_axis)
    values = values_for(graph, formula, weights.arrays)
    theirs = read_targets(against, by_key(formula), graph)
    endings = _list_endings(model, options, columns=formula[-1].shape[1])
    hidden_activation = model.activation or ACTIVATIONS[options.activation or "relu"]()
    search = Search(
        graph,
        model,
        values,
        theirs.targets,
        endings=endings,
        activation=hidden_activation.operation,
    )

    agreement = search.find_matches([Suspect()], progress)
    again = partial(
        diagnose, recorded=recorded, seed=seed, exact=exact, view=view, progress=progress
    )
    others = [*(Case(graph, replace(options, weights=x)) for x in weights.others), *rivals]
    if not agreement and (other := next((x for x in others if _agrees(x, theirs, endings)), None)):
        return again([other], theirs)
    singles = search.find_matches(search.singles(), progress)
    by_layer = recorded and ByLayer(recorded, search, with_role(formula, Role.HIDDEN))
    causes, in_layers = {} if agreement else singles, []
    if by_layer and not (agreement or causes):
        in_layers = by_layer.find_causes()
    if not (agreement or causes or in_layers):
        causes = search.find_smallest_sets(progress)
    ending = (
        in_layers[0][-1].ending if in_layers else next(iter((agreement or causes).values()), "")
    )
    if ending not in endings:
        ending = search.choose_ending()

    if ending == "none" or ending != model.ending:  # else it keeps its options, such as a slope
        model = model.ending_in(ending)
    notes = [*feature_notes(graph), *weights.notes]
    formula = model.formula(graph.node_axis)
    trace = Trace(graph, model, formula, values.fork({}), notes=notes, exact=exact, view=view)
    trace.inputs += [*weights.files, *theirs.files, *options.let_files]
    findings = [[_describe_suspect(part, search) for part in cause.parts()] for cause in causes]
    findings += [_describe_layers(cause) for cause in in_layers]
    hidden = list(dict.fromkeys(suspect.ids[0] for suspect in singles)) if agreement else []
    difference = None if agreement else _find_difference(trace, theirs)
    check = Check(
        trace,
        theirs,
        difference=difference,
        findings=findings,
        hidden=hidden,
        last_activation=ending,
        departure=find_departure(trace, recorded) if recorded and difference else None,
        mixer=by_layer.find_other_mixer(model.convention) if by_layer and not findings else None,
    )
    if agreement or not rivals or any(len(cause) == 1 for cause in check.causes):
        return check
    return max(check, again(rivals, theirs), key=_rank_check)


def _rank_check(check: Check) -> tuple[bool, int, bool, int]:
    """Rank a reading higher if it agrees, needs fewer mistakes, or holds for more layers."""
    layer = check.departure and check.trace.steps[check.departure.key].layer
    fewest = min(map(len, check.causes), default=sys.maxsize)
    return check.agrees, -fewest, bool(check.mixer), layer or 0


def _agrees(case: Case, theirs: Theirs, endings: Mapping[str, Operation]) -> bool:
    """Say whether this reading needs no mistake."""
    graph, model, weights = forward_model(*case, seed=0)
    formula = model.ending_in("none").formula(graph.node_axis)
    steps, values, Z = by_key(formula), values_for(graph, formula, weights.arrays), formula[-1]
    for key, target in theirs.targets.items():
        if key not in steps or steps[key].shape != target.values.shape:
            return False
        ways = [Z.apply(x) for x in endings.values()] if key == Z.key else [steps[key]]
        if all(target.count_wrong(values[step]) for step in ways):
            return False
    return True


def _list_endings(model: Model, options: ModelOptions, *, columns: int) -> dict[str, Operation]:
    """Return the last activations to try: the model's, and the usual ones unless it was named."""
    last, typed = model.layers[-1], options.layer_list()
    found = {last.name: last} if isinstance(last, Activation) else {"none": ACTIVATIONS["none"]()}
    # A formula that runs again stands for the hidden layers, so it says nothing of the last.
    is_open = options.formula is not None and len(model.blocks) > 1
    is_named = typed and isinstance(typed[-1], Activation) and not is_open
    if not (options.last_activation or is_named):
        usual = _USUAL_ENDINGS if columns > 1 else ["none"]  # a lone softmax is all 1
        found |= {name: ACTIVATIONS[name]() for name in usual}
    return {name: layer.operation for name, layer in found.items()}


def _describe_suspect(part: Suspect, search: Search) -> Finding:
    if part.convention:
        what = CONVENTIONS[part.convention].summary
        fix = f"if you meant this convention, check again with --convention {part.convention}"
    else:
        what, fix = part.mistakes[0].what, part.mistakes[0].fix
    return Finding(part.ids[0], search.find_entry(part), what, fix)


def _describe_layers(causes: Sequence[Cause]) -> list[Finding]:
    """Return a finding for each mistake, with the layers that it is made in."""
    found: dict[str, Finding] = {}
    for cause in causes:
        for part in cause.suspect.parts():
            finding = _describe_suspect(part, cause.search)
            finding = found.get(finding.id, finding)
            found[finding.id] = finding._replace(layers=(*finding.layers, cause.layer + 1))
    return list(found.values())


def _find_difference(trace: Trace, theirs: Theirs) -> Mismatch | None:
    for key, target in theirs.targets.items():
        ours = trace.value(trace.steps[key])
        if cells := target.count_wrong(ours):
            i, j = target.find_worst(ours)
            return Mismatch(
                key,
                cells,
                row=i,
                column=j,
                theirs=float(target.values[i, j]),
                ours=float(ours[i, j]),
            )
    return None
