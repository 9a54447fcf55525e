"""A whole result as a document: what was read, the steps, and the conclusions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, cast

from gcntrace.algebra.axes import SINGLE
from gcntrace.display import notation
from gcntrace.display.document import Block, Equation, Text
from gcntrace.display.reports import flow as report_flow
from gcntrace.display.reports import inputs as report_inputs
from gcntrace.display.reports import steps as report_steps
from gcntrace.display.reports.depth import by_layer
from gcntrace.display.reports.windows import Windows
from gcntrace.system.shell import command_line
from gcntrace.tracing.trace import SMALL, Matrix, Trace
from gcntrace.tracing.view import Shown, View

if TYPE_CHECKING:
    from gcntrace.checking.result import Check
    from gcntrace.training.result import Fit


def title(result: Shown) -> str:
    by_kind = {"fit": "Filling in labels", "check": "Checking a model"}
    return by_kind.get(result.kind, result.trace.model.preset.title)


def blocks(result: Shown, windows: Windows, drawn: list[int] | None = None) -> Iterator[Block]:
    """Each report is imported only for the result that needs it, which keeps start-up short.

    A page gives the nodes that it has `drawn`, and gets a fit's result before its trace.
    """
    trace, view = result.trace, windows.view
    if isinstance(result, Matrix):
        trace.value(result.step)
        yield Equation([windows.grid(result.step, is_result=True)])
        return
    found = trace.explain(view.explain) if view.explain else None
    yield from _opening(trace)
    inputs: Iterable[Block] = ()
    if result.kind != "check" and view.show is None and not found and windows.is_whole:
        inputs = report_inputs.graph_and_features(windows)
    if result.kind == "fit" and not found:
        yield from _fit(cast("Fit", result), windows, inputs, drawn)
        return
    yield from inputs
    yield from _steps(windows, all_by_default=result.kind == "trace" and not found)
    if found:
        from gcntrace.display.reports import cell as report_cell

        yield from report_cell.explained(found, windows)
    if result.kind == "check":
        from gcntrace.display.reports import check as report_check

        yield from report_check.diagnosis(cast("Check", result), windows)


def _fit(
    fit: Fit, windows: Windows, inputs: Iterable[Block], drawn: list[int] | None
) -> Iterator[Block]:
    from gcntrace.display.reports import fit as report_fit

    steps = _steps(windows, all_by_default=True)
    if drawn is None:
        yield from inputs
        yield from report_fit.around(fit, windows, steps)
    else:
        yield from report_fit.result_first(fit, windows, chain(inputs, steps), drawn)


def _steps(windows: Windows, *, all_by_default: bool) -> Iterator[Block]:
    trace, view = windows.trace, windows.view
    tells_all = view.show is None and all_by_default
    chosen = set() if view.show is None else set(trace.selected(view))
    shown = trace.steps.values() if tells_all else chosen
    if windows.is_summary and shown:
        node = notation.verbatim(trace.graph.nodes[windows.followed])
        yield Text(
            f"Large matrices are summarised by the row of node {node}; --node picks it.", "quiet"
        )
    elif not view.full and any(max(step.shape) > SMALL for step in shown):
        yield Text("A matrix marked (part) is windowed; --full prints all of it.", "quiet")
    yield from report_steps.sections(windows, None if tells_all else chosen)
    if tells_all:
        yield from report_flow.shapes(windows)
    if all_by_default:
        yield from by_layer(windows)
    if windows.node is not None:
        yield from report_flow.neighbourhood(windows, windows.node)


def _opening(trace: Trace) -> Iterator[Block]:
    graph = trace.graph
    if graph.provenance.description:
        yield Text(notation.with_shape(graph.provenance.description, graph.adjacency.shape))
    yield Text(notation.note(f"{graph.describe()}."))
    yield from (Text(notation.note(note), "note") for note in trace.opening_notes)
    model = f"Model: {trace.model.preset.describe(trace.model)}."
    H = trace.features
    yield Text(f"{model} {H.formula}." if H and H.is_given and H.key != "X" else model)
    yield from (Text(line, "formula") for line in trace.headline)


def next_step(result: Shown, view: View) -> Iterator[Block]:
    """A hint for someone at a terminal."""
    if isinstance(result, Trace) and view.show is None and not view.explain:
        last = list(result.steps.values())[-1]
        row = 0 if view.node is None else result.graph.row_of(view.node)
        axes = (axis for axis in (last.rows, last.columns) if axis is not SINGLE)
        place = ",".join(axis.labels[row if axis.is_nodes else 0] for axis in axes)
        argument = notation.verbatim(command_line([f"{last.key}:{place}"]))
        yield Text(f"Next: add --explain {argument} to see how one cell is made.", "quiet")
