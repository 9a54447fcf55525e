"""The trace of a live model, which ends in the model's own output."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.evaluation import Replay, Values
from gcntrace.algebra.operations.recorded import Recorded
from gcntrace.algebra.steps import Step, named_operands, with_role
from gcntrace.algebra.storage import Value
from gcntrace.data.dataset import Dataset
from gcntrace.errors import GcntraceError, listed
from gcntrace.layers.activations import Activation
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.gcn import Gcn
from gcntrace.models.inputs import feature_notes, values_for
from gcntrace.models.options import ModelOptions
from gcntrace.recording import sources
from gcntrace.recording.cases import Case, case_of, own_weights, stated, weights_for
from gcntrace.recording.lowering import Lowering
from gcntrace.recording.matrices import Caption
from gcntrace.recording.naming import Naming
from gcntrace.recording.readings import Reading, Run
from gcntrace.tracing.trace import Trace
from gcntrace.weights.building import forward_model

_DRIFT = 20  # times the tolerance of one step, for all of them together


def trace_live(given: Any, graph: Dataset, options: ModelOptions, inputs: Any, **how: Any) -> Trace:
    """Trace it as a list of our layers if it is one, and else as it ran."""
    with closing(Run(given, graph, options, inputs)) as run:
        for case in _cases(run, options):
            if trace := _as_layers(run, case, how):
                return trace
        if not stated(options):
            return _as_it_ran(run, how)
        raise GcntraceError(_describe_mismatch(run, options))


def _describe_mismatch(run: Run, options: ModelOptions) -> str:
    names = " and ".join(stated(options))
    runs = f"It runs: {','.join(x.layer.describe() for x in run.own)}. " if run.own else ""
    message = f"the model does not match {names}. {runs}To trace it as it is, drop {names}."
    try:
        weights_for(run, options)
    except GcntraceError:  # then the rest of the advice would only lead to this error
        return message
    return (
        f"{message} To find the cause, give the same arguments to gcntrace.check. To trace other "
        "layers with its weights, give weights=model.state_dict()."
    )


def _cases(run: Run, options: ModelOptions) -> Iterator[Case]:
    """Yield the lists of layers that it may be: its own, those stated, or those of its keys."""
    if run.own and _describes(options, [part.layer for part in run.own]):
        settings = options
        if isinstance(run.own[-1].layer, Gcn) and not run.is_on_data:
            settings = replace(options, last_activation="none")  # a last Z, as from its state dict
        for reading in run.readings():
            if all(map(reading.fits, run.own)):
                yield case_of(reading, settings, own_weights(run.own))
        return
    try:
        candidates = weights_for(run, options)
    except GcntraceError:
        if options.layer_list():
            raise
        return
    for reading in run.readings() if stated(options) else run.usual_readings():
        yield from (case_of(reading, options, x) for x in candidates)


def _describes(options: ModelOptions, layers: Sequence[Layer]) -> bool:
    """Return whether the options list no layers, and all that they say is true of these."""
    *hidden, last = layers
    widths = tuple(x.columns for x in layers if isinstance(x, Weighted))
    return (
        not (options.layer_list() or options.repeat or options.init is not None)
        and options.widths() in (None, widths)
        and all(options.activation in (None, x.name) for x in hidden if isinstance(x, Activation))
        and options.last_activation in (None, last.name if isinstance(last, Activation) else "none")
    )


def _as_layers(run: Run, case: Case, how: dict[str, Any]) -> Trace | None:
    at = run.steps
    with suppress(GcntraceError):  # such as a degree below 0, which the model itself got past
        graph, model, weights = forward_model(*case, seed=0)
        formula = model.formula(graph.node_axis)
        values = values_for(graph, formula, weights.arrays)
        found = sources.by_numbers(at, _swept(formula, values), formula, values.inputs)
        ours, theirs = values[formula[-1]], at.recorded(at.output)
        if ours.shape == theirs.shape and at.is_close(ours, theirs) and storage.is_finite(ours):
            notes = [*feature_notes(graph), *weights.notes, *model.notes(graph)]
            return Trace(graph, model, formula, values, notes=notes, sources=found, **how)
    return None


def _swept(formula: Sequence[Step], values: Values) -> Iterator[tuple[Step, Value]]:
    """Yield the layers' steps with their values, and free each once its layer is done."""
    kept = with_role(formula, Role.MIXER, Role.LINKS, Role.HIDDEN)
    for step in formula:
        if step.layer is not None:
            yield step, values[step]
        if step.role is Role.HIDDEN:
            values.keep_only(x for x in kept if x.layer is None or x.role is Role.HIDDEN)


def _as_it_ran(run: Run, how: dict[str, Any]) -> Trace:
    at = run.steps
    best: tuple[Reading, dict[Step, Any]] | None = None
    for reading in run.readings():
        derived, is_whole = reading.derived()
        if best is None or len(derived) > len(best[1]):
            best = reading, derived
        if is_whole:
            break
    assert best is not None
    reading, derived = best

    naming = Naming(at, reading, derived)
    if derived and not _ends_in_output(at, naming):  # as where ours would spread a NaN further
        naming = Naming(at, reading, derived := {})
    if not (derived or _ends_in_output(at, naming)):
        theirs = at.recorded(at.output)
        at.output = at.output.apply(Recorded(theirs, at.output.rows, at.output.columns, "rounded"))
        title = "the output as recorded, which differs from the steps above by rounding"
        at.captions[at.output] = Caption(at.recording.output, "H", title)
        naming = Naming(at, reading, derived)

    model = naming.model(run.name)
    found = sources.of_recorded(at, naming, derived, model.steps)
    notes = _notes(at, model.steps)
    return Trace(
        reading.graph, model, model.steps, Values(naming.inputs), notes=notes, sources=found, **how
    )


def _ends_in_output(at: Lowering, naming: Naming) -> bool:
    """Return whether the steps, each computed from ours before it, stay with the model's."""
    inputs, theirs = naming.inputs, at.recorded(at.output)
    with np.errstate(all="ignore"):
        (ours,) = Replay([naming.new[at.output]], Values(inputs), inputs, float)(inputs)
    return at.is_close(ours, theirs, _DRIFT * np.nan_to_num(storage.largest(theirs), posinf=0))


def _notes(at: Lowering, steps: Sequence[Step]) -> list[str]:
    notes = []
    chosen = [
        x for op in at.ops for x in op.sources if x.is_choice and x is not at.recording.output
    ]
    if held := [*chosen, *at.recording.read_out]:
        what = (
            "chooses rows or edges by their values" if chosen else "takes a number out of a tensor"
        )
        notes.append(
            f"The model {what}, first at {held[0].origin.name.strip('_')} in "
            f"{sources.module_of(held[0].origin, at)}. The trace keeps that fixed at this run's "
            "values, also in the shares by node and the receptive field."
        )
    if drawn := [x.key for x in steps if x.title.endswith("random numbers")]:
        notes.append(
            f"The model draws random numbers even after eval(): {listed(drawn)}. The trace keeps "
            "them fixed at this run's values. If they come from a dropout, pass it "
            "training=self.training."
        )
    if unknown := [x.key for x in steps if x.operation.is_recorded and named_operands(x)]:
        notes.append(f"Shown as recorded, without their arithmetic: {listed(unknown)}.")
    return notes
