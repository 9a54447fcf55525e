"""A whole result as a document: what was read, the steps, and the conclusions."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from gcntrace.algebra.axes import SINGLE
from gcntrace.algebra.explain import FEATURE_KEYS
from gcntrace.algebra.storage import Value
from gcntrace.algebra.terms import Cell
from gcntrace.checking.result import Check
from gcntrace.display import notation, report_cell, report_fit, report_steps
from gcntrace.display.document import Block, Entry, Equation, Grid, Heading, Text
from gcntrace.display.windows import Windows
from gcntrace.errors import counted
from gcntrace.models.model import Model
from gcntrace.trace import SMALL, Matrix, Trace
from gcntrace.training.result import Fit
from gcntrace.view import Shown, View


def trace_of(result: Shown) -> Trace:
    if isinstance(result, Trace):
        return result
    assert isinstance(result, Fit | Check | Matrix)
    return result.trace


def title(result: Shown) -> str:
    model = trace_of(result).model
    if isinstance(result, Fit):
        return "Filling in labels"
    if isinstance(result, Check):
        return "Checking a GCN"
    return "Powers of the Laplacian" if model.kind == "laplacian" else "GCN forward pass"


def blocks(result: Shown, windows: Windows) -> Iterator[Block]:
    trace, view = windows.trace, windows.view
    if isinstance(result, Matrix):
        trace.value(result.step)
        yield Equation([windows.grid(result.step, is_result=True)])
        return
    chosen = None if view.show is None else set(trace.selected(view))
    found = trace.explain(view.explain) if view.explain else None
    tells_all = chosen is None and not found and not isinstance(result, Check)

    yield from opening(trace)
    if isinstance(result, Fit) and not found:
        yield from report_fit.training(result, windows)
    if tells_all or chosen:
        if windows.is_summary:
            node = trace.graph.nodes[windows.followed]
            yield Text(
                f"Large matrices are summarised, with the row of node {node}; --node picks another.",
                "quiet",
            )
        elif not view.full and any(max(x.shape) > SMALL for x in trace.steps.values()):
            yield Text("A matrix marked (part) is windowed; --full prints all of it.", "quiet")
        yield from report_steps.sections(windows, chosen)
    else:
        list(trace.sweep())
    if tells_all:
        yield from report_steps.shapes(windows)
    if windows.node is not None:
        yield from report_steps.neighbourhood(windows, windows.node)
    if found:
        yield from report_cell.explained(found, windows)
    elif isinstance(result, Fit):
        yield from report_fit.trust(result)
        yield from report_fit.labels(result, windows)
    if isinstance(result, Fit) and windows.node is not None:
        yield from report_fit.why(result, windows.node, windows)
    if isinstance(result, Check):
        yield from _diagnosis(result, windows)


def opening(trace: Trace) -> Iterator[Block]:
    graph = trace.graph
    if graph.origin.description:
        yield Text(graph.origin.description)
    yield Text(f"{graph.describe()}.")
    yield from (Text(note, "note") for note in trace.opening_notes)
    features = next((x for x in trace.steps.values() if x.key in FEATURE_KEYS and x.is_given), None)
    yield Text(f"Model: {_describe(trace.model)}." + (f" {features.formula}." if features else ""))


def _describe(model: Model) -> str:
    if model.kind == "laplacian":
        return f"powers of the {'normalised ' * model.normalized}Laplacian up to K = {model.k}"
    if model.kind == "appnp":
        return f"APPNP, {model.dims[0]} hidden units, {counted(model.k, 'PageRank step')}"
    activation = model.last_activation.replace("none", "no activation")
    if len(model.dims) > 1 and model.activation != model.last_activation:
        activation = f"{model.activation.replace('none', 'no activation')} then {activation}"
    bias = "with bias" if any(model.bias) else "no bias"
    return f"GCN, {counted(len(model.dims), 'layer')}, {activation}, {bias}, {model.convention} convention"


def next_step(result: Shown, view: View) -> Iterator[Block]:
    """A hint for someone at a terminal."""
    if isinstance(result, Trace) and view.show is None and not view.explain:
        last = list(result.steps.values())[-1]
        place = ",".join(axis.labels[0] for axis in (last.rows, last.columns) if axis is not SINGLE)
        argument = shlex.quote(f"{last.key}:{place}")
        yield Text(f"Next: add --explain {argument} to see how one cell is made.", "quiet")


def _diagnosis(check: Check, windows: Windows) -> Iterator[Block]:
    yield Heading(check.headline())
    if check.difference:
        key, _, i, j, *_ = check.difference
        step, target = check.trace.steps[key], check.theirs.targets[key]
        focus = {step.rows: [i, *range(min(4, step.shape[0]))]}
        focus[step.columns] = [*focus.get(step.columns, [])[:1], j, *range(min(4, step.shape[1]))]
        room = windows.width // 2
        ours = windows.grid(step, focus=focus, marked={Cell(step, i, j)}, room=room, is_result=True)
        yield Equation([_yours(ours, target.values, windows.view.digits), "≠", ours])
    for line in check.diagnosis():
        yield Text(line, "plain" if line[0] != " " else "code" if "np.savez" in line else "strong")


def _yours(ours: Grid, values: Value, digits: int) -> Grid:
    """The user's numbers at the places that our window shows."""

    def entry(x: Entry) -> Entry:
        if x.cell is None:
            return x
        return Entry(notation.decimal(float(values[x.cell[1:]]), digits), marked=x.marked)

    entries = [[entry(x) for x in row] for row in ours.entries]
    return ours._replace(symbol="yours", key="", entries=entries, is_result=False)
