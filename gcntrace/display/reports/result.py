"""A whole result as a document: what was read, the steps, and the conclusions."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, cast

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Role
from gcntrace.algebra.steps import walk, with_role
from gcntrace.display import notation
from gcntrace.display.document import Block, Equation, Text
from gcntrace.display.reports.flow import (
    find_iterates,
    report_depth,
    report_iteration,
    report_neighbourhood,
    report_shapes,
)
from gcntrace.display.reports.steps import report_steps
from gcntrace.display.reports.windows import Windows
from gcntrace.system import command_line
from gcntrace.tracing.trace import SMALL, Matrix, Trace
from gcntrace.tracing.view import Shown, View

if TYPE_CHECKING:
    from gcntrace.checking.result import Check
    from gcntrace.training.result import Fit

_MOST_EDGES = 24


def choose_title(result: Shown) -> str:
    by_kind = {"fit": "Filling in labels", "check": "Checking a model"}
    return by_kind.get(result.kind, result.trace.model.preset.title)


def report_result(result: Shown, windows: Windows, *, is_page: bool = False) -> Iterator[Block]:
    """Yield the whole document. The reports that few results need are imported on use.

    A page gets a fit's result before its trace.
    """
    trace, view = result.trace, windows.view
    if isinstance(result, Matrix):
        trace.value(result.step)
        yield Equation([windows.cut_grid(result.step, is_result=True)])
        return
    explanation = trace.explain(view.explain) if view.explain else None
    all_by_default = result.kind in ("trace", "fit") and not explanation
    shows_inputs = result.kind != "check" and view.show is None and not explanation
    inputs = _report_inputs(windows) if shows_inputs else ()
    steps = _report_trace(windows, all_by_default=all_by_default)
    yield from _report_opening(trace)
    if result.kind == "fit" and not explanation:
        from gcntrace.display.reports.fit import report_fit

        yield from report_fit(cast("Fit", result), windows, inputs, steps, is_page=is_page)
        return
    yield from chain(inputs, steps)
    if explanation:
        from gcntrace.display.reports.cell import report_cell

        yield from report_cell(explanation, windows)
    if result.kind == "check":
        from gcntrace.display.reports.check import report_check

        yield from report_check(cast("Check", result), windows)


def _report_trace(windows: Windows, *, all_by_default: bool) -> Iterator[Block]:
    trace, view = windows.trace, windows.view
    shows_all = view.show is None and all_by_default
    chosen = set() if view.show is None else set(trace.selected(view))
    shown = trace.steps.values() if shows_all else chosen
    if windows.is_summary and shown:
        node = notation.fence(trace.graph.nodes[windows.followed])
        yield Text(
            f"Of each large matrix, only node {node}'s row is shown; --node picks another.", "quiet"
        )
    elif not view.full and any(max(step.shape) > SMALL for step in shown):
        yield Text("A matrix marked (part) is cut short; --full prints all of it.", "quiet")
    iterates = find_iterates(trace) if all_by_default else []
    is_first_run = iterates and shows_all and not view.full  # the table has the rest
    last = next(x for x in iterates if x.role is Role.HIDDEN) if is_first_run else None
    yield from report_steps(windows, None if shows_all else chosen, last)
    if shows_all and not iterates:
        yield from report_shapes(windows)
    if iterates:
        yield from report_iteration(iterates, windows)
    elif all_by_default:
        yield from report_depth(windows)
    if windows.node is not None:
        yield from report_neighbourhood(windows, windows.node)


def _report_opening(trace: Trace) -> Iterator[Block]:
    graph = trace.graph
    if graph.provenance.description:
        yield Text(notation.fence_around_shape(graph.provenance.description, graph.adjacency.shape))
    yield Text(notation.fence_note(f"{graph.describe()}."))
    yield from (Text(notation.fence_note(note), "note") for note in trace.opening_notes)
    model = f"Model: {trace.model.preset.describe(trace.model)}."
    H = trace.features
    yield Text(f"{model} {H.formula}." if H and H.is_given and H.key != "X" else model)
    if legend := trace.model.preset.legend(trace.model):
        yield Text(f"Here {'; '.join(legend)}.")
    yield from (Text(line, "formula") for line in trace.headline)


def suggest_next(result: Shown, view: View) -> Iterator[Block]:
    """Yield a hint for someone at a terminal."""
    if isinstance(result, Trace) and view.show is None and not view.explain:
        last = list(result.steps.values())[-1]
        row = 0 if view.node is None else result.graph.row_of(view.node)
        axes = (axis for axis in (last.rows, last.columns) if axis is not SINGLE)
        place = ",".join(axis.labels[row if axis.is_nodes else 0] for axis in axes)
        argument = notation.fence(command_line([f"{last.key}:{place}"]))
        yield Text(f"Next: add --explain {argument} to see how one cell is made.", "quiet")


def _report_inputs(windows: Windows) -> Iterator[Block]:
    trace = windows.trace
    if len(trace.graph.nodes) > SMALL:
        return
    yield Text(f"Edges: {_list_edges(windows)}.")
    used = walk([trace.output])
    given = [x for x in with_role(used, Role.DATA, Role.FEATURES) if x.is_given]
    if given and trace.graph.has_features and trace.model.preset.shows_features:
        yield Equation([windows.cut_grid(given[0], is_result=True)._replace(symbol="X")])


def _list_edges(windows: Windows) -> str:
    graph = windows.trace.graph
    sign, written = " → " if graph.directed else "-", []
    for i, j, weight in zip(*storage.entries(graph.adjacency), strict=True):
        if graph.directed or i <= j:
            edge = sign.join(notation.fence(graph.nodes[k]) for k in (i, j))
            size = notation.format_number(float(weight), windows.view.digits)
            written.append(edge if weight == 1 else f"{edge} (weight {size})")
    if len(written) > _MOST_EDGES:
        return f"{', '.join(written[:_MOST_EDGES])} and {len(written) - _MOST_EDGES} more"
    return ", ".join(written) or "none"
