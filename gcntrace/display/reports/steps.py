"""A trace's steps as blocks: whole equations, windows or summaries, by the graph's size."""

from __future__ import annotations

import math
from collections.abc import Container, Iterator
from itertools import count, pairwise

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import LEARNED, SINGLE, Role
from gcntrace.algebra.operations import Cell
from gcntrace.algebra.steps import Step, is_origin, named_operands, walk
from gcntrace.algebra.symbols import Naming
from gcntrace.display.document import Block, Equation, Grid, Heading, Item, Pattern, Text
from gcntrace.display.notation import fence, fence_note
from gcntrace.display.reports.windows import WINDOW_ROWS, Focus, Windows
from gcntrace.errors import by, counted
from gcntrace.tracing.trace import SMALL, Trace


def report_steps(
    windows: Windows, chosen: Container[Step] | None, last: Step | None = None
) -> Iterator[Block]:
    """Yield a section for every step up to `last`, or only for those that were chosen."""
    trace, numbers = windows.trace, count(1)
    drawn = set() if chosen is None else set(trace.order)  # a choice brings no other inputs
    examples = {x for layer in set(trace.model.layers) for x in layer.examples(trace.steps)}
    runs = _find_repetitions(windows) if chosen is None and not last else {}
    waiting: list[Item] = []
    above = None  # the last result that was drawn
    modules, module = _find_modules(trace), ""
    fault = trace.remarks.fault and trace.remarks.fault.cell.step
    for step in trace.sweep():
        in_equation = _fits_an_equation(step, windows)
        if chosen is None and step.is_given and in_equation and step is not fault:
            continue  # it appears in the first equation that uses it
        if chosen is not None and step not in chosen:
            continue
        if step in runs:
            waiting.append(windows.cut_grid(step, is_result=True, room=windows.width // 2))
            if step is runs[step][-1]:
                yield from _report_run(runs[step], waiting, next(numbers), windows)
                waiting = []
            above = None
            continue
        if modules.get(step, module) != module:
            module = modules[step]
            yield Heading(fence(module), is_group=True)
        yield Heading(step.title, step.formula, step.key, next(numbers))
        if source := trace.sources.get(step):
            yield from (Text(fence(line), "source") for line in source.code)
            yield from (Text(fence(line), "quiet") for line in source.remarks)
        if in_equation:
            yield from _report_equation(step, windows, drawn, above)
        elif windows.is_summary:
            yield from _summarise(step, windows)
        else:
            drawn.add(step)
            yield from _report_square(step, windows)
        if step in examples:
            from gcntrace.display.reports.laplacian import report_example

            yield from report_example(step, windows)
        yield from _report_remarks(step, windows)
        above = None if windows.view.full or chosen is not None else step
        if step is last:
            return


def _find_modules(trace: Trace) -> dict[Step, str]:
    """Return the module of a live model that ran each step. An input goes with the next step."""
    modules, module = {}, ""
    for step in reversed(trace.steps.values()):
        if step in trace.sources and not step.is_given:
            module = trace.sources[step].module
        if module:
            modules[step] = module
    return modules


def _find_repetitions(windows: Windows) -> dict[Step, list[Step]]:
    """Return each step that does again what the one before it did, with all of its run."""
    if windows.view.full or windows.is_summary:
        return {}
    runs: dict[Step, list[Step]] = {}
    for before, step in pairwise(windows.trace.steps.values()):
        is_alike = step.title == before.title and type(step.operation) is type(before.operation)
        source = windows.trace.sources.get(step)
        is_alike &= not (source and source.code)  # which a run would leave out
        if is_alike and step.is_by_node and before in named_operands(step):
            runs[step] = runs.get(before, [])
            runs[step].append(step)
    return {step: run for step, run in runs.items() if len(run) > 1}


def _report_run(
    run: list[Step], grids: list[Item], number: int, windows: Windows
) -> Iterator[Block]:
    first, last = run[0], run[-1]
    formula = f"{first.formula}, …" if len(run) > 2 else f"{first.formula}, {last.formula}"
    yield Heading("The same again", formula, f"{first.key} to {last.key}", number)
    yield Equation(grids)
    for step in run:
        yield from _report_remarks(step, windows)


def _fits_an_equation(step: Step, windows: Windows) -> bool:
    return not windows.is_summary and (windows.is_whole or not step.is_node_by_node)


def _report_equation(
    step: Step, windows: Windows, drawn: set[Step], above: Step | None
) -> Iterator[Block]:
    """Yield the step's equation, after any input that neither it nor an earlier one has drawn."""
    items = build_equation(step, windows, windows.focus_on(step))
    shown = {x.key for x in items if isinstance(x, Grid)}
    fresh = [x for x in named_operands(step) if x.is_given and x not in drawn]
    if left_out := [windows.cut_grid(x) for x in fresh if x.key not in shown]:
        yield Equation([*left_out])
    drawn.update(fresh)
    if above and named_operands(step) == [above]:
        items = [x._replace(is_just_shown=True) if isinstance(x, Grid) else x for x in items]
    yield Equation(items)


def _report_remarks(step: Step, windows: Windows) -> Iterator[Block]:
    if windows.node is not None and step.is_by_node and not windows.is_summary:
        yield _report_node(step, windows.node, windows)
    if step.key == "response" and step.columns.kind == "eigenvector":
        from gcntrace.display.reports.laplacian import plot_response

        yield from plot_response(step, windows)
    for remark in windows.trace.remarks.notes[step]:
        yield Text(fence_note(remark) if isinstance(remark, Naming) else remark, "note")


def name_learned(step: Step) -> str:
    """Return what to call a matrix that mixes rows, if it is made from features or weights."""
    if step.role is not Role.MIXER:
        return ""
    if not any(is_origin(x) or x.role in LEARNED for x in walk([step])):
        return ""
    is_softmax = any("softmax(" in x.spelled() for x in (step, *named_operands(step)))
    return "attention" if is_softmax else "learned matrix"


def build_equation(
    step: Step, windows: Windows, focus: Focus | None = None, marked: Container[Cell] = ()
) -> list[Item]:
    tokens = step.spelled()
    matrices = sum(isinstance(token, Step) for token in tokens)
    room = max(windows.width // (matrices + 1), 36)
    result = windows.cut_grid(step, focus=focus, marked=marked, is_result=True, room=room)
    if step.is_given or not matrices:
        return [result]
    left: list[Item] = [
        windows.cut_grid(x, focus=focus, marked=marked, room=room) if isinstance(x, Step) else x
        for x in tokens
    ]
    return [*left, "=", result]


def _report_square(step: Step, windows: Windows) -> Iterator[Block]:
    m = storage.dense(windows.trace.numbers[step])
    if storage.count_nonzero(m) == np.count_nonzero(m.diagonal()):
        few = windows.choose_positions(step.rows, 4, windows.focus)
        yield Equation([windows.cut_grid(step, is_result=True, rows=few, columns=few)])
    else:
        room = max(windows.width - len(m) - 6, 36)
        yield Equation(
            [Pattern(step.symbol, m != 0), windows.cut_grid(step, is_result=True, room=room)]
        )
    yield Text(_describe_values(step, windows), "quiet")


def _describe_values(step: Step, windows: Windows) -> str:
    m, cells = windows.trace.numbers[step], math.prod(step.shape)
    filled, low, high = windows.trace.remarks.extents[step]
    caption = f"{step.symbol} {by(step.shape)}"
    if not filled:
        return f"{caption}: all zero."
    write = windows.choose_formatter(step, [low, high])
    span = f"all {write(low)}" if low == high else f"from {write(low)} to {write(high)}"
    span = "with NaN" if math.isnan(low) else span
    share = f"{filled} non-zero ({100 * filled / cells:.3g}%)" if filled < cells else "no zeros"
    may_be_diagonal = step.rows is step.columns and filled <= step.shape[0]
    if may_be_diagonal and filled == np.count_nonzero(m.diagonal()):
        share = "diagonal"
    return f"{caption}: {share}, {span}."


def _summarise(step: Step, windows: Windows) -> Iterator[Block]:
    """Yield figures and one node's part, since a corner of a large matrix shows only zeros."""
    if max(step.shape) <= SMALL:
        yield Equation([windows.cut_grid(step, is_result=True)])
        return
    yield Text(_describe_values(step, windows))
    m, node = windows.trace.numbers[step], windows.followed
    if step.role is Role.ADJACENCY:
        degrees = storage.row_counts(m)
        empty_rows = np.flatnonzero(degrees == 0)
        alone = len(np.setdiff1d(empty_rows, storage.used_columns(m), assume_unique=True))
        yield Text(
            f"Neighbours per node: min {degrees.min()}, median {np.median(degrees):g}, "
            f"max {degrees.max()}; {counted(alone, 'isolated node')}."
        )
    if step.role is Role.IDENTITY:
        return
    if windows.trace.remarks.fault and windows.trace.remarks.fault.cell.step is step:
        yield Equation([windows.cut_grid(step, is_result=True, focus=windows.focus_on(step))])
    elif not (step.rows.is_nodes or step.columns.is_nodes):
        own = windows.reach.rows_with(node, step) if step.rows.is_entities else None
        focus = {step.rows: [] if own is None else own[:WINDOW_ROWS].tolist()}
        rows = windows.choose_positions(step.rows, WINDOW_ROWS if focus[step.rows] else 3, focus)
        grid = windows.cut_grid(step, is_result=True, rows=rows)
        if own is not None and len(own) and None in rows:
            grid = grid._replace(
                remark=f"(part: {counted(len(own), step.rows.kind)} with the node)"
            )
        yield Equation([grid])
    elif step.rows.is_nodes:
        places = np.flatnonzero(storage.row(m, node)).tolist()
        remark = f"(one row: {len(places)} non-zero)" if step.columns.size > SMALL else "(one row)"
        focus = {step.columns: places[:SMALL]}
        grid = windows.cut_grid(step, is_result=True, rows=[node], focus=focus)
        yield Equation([grid._replace(remark=remark)])
    else:
        grid = windows.cut_grid(step, is_result=True, columns=[node])
        yield Equation([grid._replace(remark="(one column)")])


def _report_node(step: Step, node: int, windows: Windows) -> Text:
    m, in_rows = windows.trace.numbers[step], step.rows.is_nodes
    axis = step.columns if in_rows else step.rows
    line = storage.row(m, node) if in_rows else storage.column(m, node)
    places = list(range(axis.size)) if axis.size <= SMALL else np.flatnonzero(line).tolist()
    parts = []
    for k in places[:SMALL]:
        text = windows.format_cell(Cell(step, node, k) if in_rows else Cell(step, k, node))
        parts.append(text if axis is SINGLE else f"[{fence(axis.labels[k])}] {text}")
    if len(places) > SMALL:
        parts.append("…")
    name = fence(windows.trace.graph.nodes[node])
    return Text(f"▸ Node {name} in {step.symbol}: {', '.join(parts) or 'all 0'}")
