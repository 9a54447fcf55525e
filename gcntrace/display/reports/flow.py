"""What flows through a whole trace: the rows by layer, the nodes that reach one, the shapes."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations import Cell
from gcntrace.algebra.operations.arithmetic import Hadamard, Sum, Transpose
from gcntrace.algebra.steps import Step, downstream, is_origin, named_operands, walk, with_role
from gcntrace.display.document import Block, Flow, Heading, Table, Text
from gcntrace.display.notation import fence, join_names
from gcntrace.display.reports.windows import WINDOW_ROWS, Windows
from gcntrace.errors import by
from gcntrace.tracing.depth import FEWEST_LAYERS, FINEST, has_equal_columns, without_edges
from gcntrace.tracing.reach import rings
from gcntrace.tracing.trace import SMALL, Trace

_NEIGHBOURS, _MIXERS = 12, 3  # the most rows and columns of coefficients
_STEPS = 32  # of an iteration's table


def report_depth(windows: Windows) -> Iterator[Block]:
    """Yield the table that ends a deep model's trace: what becomes of the rows in each layer."""
    summaries = windows.trace.remarks.summaries
    if len(summaries) < FEWEST_LAYERS:
        return
    rows = [
        [
            step.symbol,
            f"{found.largest:.3g}",
            f"{found.dead_columns} of {step.columns.size}",
            f"{found.apart:.2g}" if found.apart > FINEST else f"<{FINEST:g}",
        ]
        for step, found in summaries.items()
    ]
    yield Heading("Layer by layer")
    yield Table(
        ["step", "largest magnitude", "dead columns", "rows apart"],
        rows,
        "lrrr",
        [found.apart for found in summaries.values()],
    )
    yield Text(
        "A dead column is 0 for every node. Rows apart is how far a typical row is from the mean "
        "row, with all scaled to length 1. Near 0, the nodes can hardly be told apart.",
        "quiet",
    )
    yield from (Text(cause, "note") for cause in _explain_likeness(windows.trace))


def find_iterates(trace: Trace) -> list[Step]:
    """Return each value of a typed recurrence on one column with no weights, from its start."""
    model = trace.model
    if model.preset.name != "formula" or len(model.blocks) < 2 or model.parameters:
        return []
    results = {step.layer: step for step in with_role(trace.order, Role.HIDDEN)}
    iterates = [*model.layers[0].starts(trace.order), *results.values()]
    is_column = all(step.rows.is_nodes and step.columns.size == 1 for step in iterates)
    return iterates if is_column else []


def report_iteration(iterates: list[Step], windows: Windows) -> Iterator[Block]:
    """Yield a row for each node and a column for each step, in as many tables as the width asks."""
    rows = windows.choose_positions(iterates[0].rows, SMALL, windows.focus)
    is_long = len(iterates) > _STEPS and not windows.view.full
    shown = [*iterates[: _STEPS - 4], *iterates[-4:]] if is_long else iterates
    grids = [windows.cut_grid(step, rows=rows) for step in shown]
    names = ["…" if i is None else fence(windows.trace.graph.nodes[i]) for i in rows]
    columns = [[grid.symbol, *(entry.text for (entry,) in grid.entries)] for grid in grids]
    room = windows.width - max(map(len, ["node", *names]))
    count = max(room // (max(len(text) for column in columns for text in column) + 2), 1)
    yield Heading("Step by step")
    for start in range(0, len(columns), count):
        headers, *cells = zip(["node", *names], *columns[start : start + count], strict=True)
        if start:
            yield Text("")
        yield Table(headers, cells, "l".ljust(len(headers), "r"))
    if is_long or None in rows:
        yield Text("This is a part; --full prints all of it.", "quiet")
    change = storage.largest_gap(*(windows.trace.value(x) for x in iterates[-2:]))
    yield Text(f"In the last step, no entry moved by more than {change:.2g}.", "quiet")


def _explain_likeness(trace: Trace) -> Iterator[str]:
    """Yield why the rows grew alike, if they did."""
    (_, first), *_, (H, last) = trace.remarks.summaries.items()
    if not last.is_closer_than(first) or not (alone := without_edges(H, trace.numbers)):
        return
    weights = with_role(walk([H]), Role.WEIGHT)
    is_alike_anyway = alone.is_closer_than(first)
    if last.is_closer_than(alone) and not is_alike_anyway:
        yield (
            "The edges made the rows alike: that is over-smoothing. Without the edges, they would "
            f"end {alone.apart:.2g} apart."
        )
    elif equal := next((W for W in weights if has_equal_columns(trace.numbers[W])), None):
        yield (
            f"Equal weights made the rows parallel: the columns of {equal.symbol} are all the "
            "same. --init identity shows what the edges alone do."
        )
    elif is_alike_anyway:
        yield "The layers make the rows alike even without the edges."


def report_neighbourhood(windows: Windows, node: int) -> Iterator[Block]:
    yield Heading(f"Node {fence(windows.trace.graph.nodes[node])}: who reaches it")
    yield from _tabulate_coefficients(windows, node)
    last = windows.reach.last  # of a typed formula, it may lack X or a part for each node
    if last in _find_carriers(windows.trace) and (last.rows.is_nodes or last.columns.is_nodes):
        yield from _tabulate_receptive_field(windows, node)
    yield from map(Text, describe_field_ends(windows, node))


def locate_field(windows: Windows) -> str:
    """Return the words that say in which step the fields are, unless that is the output."""
    last = windows.reach.last
    return "" if last is windows.trace.output else f" in {last.symbol}"


def describe_field_ends(windows: Windows, node: int) -> Iterator[str]:
    """Yield where a live model's field is lost, and where the node goes if it is not the output."""
    reach, output = windows.reach, windows.trace.output
    if not windows.trace.is_live:
        return
    if not reach.carries_features(output):
        yield f"No step leads from the features to {output.symbol}, so its sources are not known."
        return
    if reach.blind:
        names = ", ".join(x.symbol for x in reach.blind)
        yield f"The field is not known past {names}: gcntrace cannot tell which rows are read."
    if output.rows.is_nodes or (rows := reach.rows_with(node, output)) is None:
        return
    kind, labels = output.rows.kind, [output.rows.labels[k] for k in rows.tolist()]
    which = f"{kind}{'s' * (len(labels) > 1)} {join_names(labels, WINDOW_ROWS)}"
    yield f"In {output.symbol}, its row goes into {which if labels else f'no {kind}'}."


def _tabulate_coefficients(windows: Windows, node: int) -> Iterator[Block]:
    trace, mixers = windows.trace, windows.reach.mixers[:_MIXERS]
    if not mixers:
        return
    sizes = np.max([np.abs(storage.row(trace.numbers[m], node)) for m in mixers], axis=0)
    places = sorted(np.flatnonzero(sizes).tolist(), key=lambda j: (j != node, -sizes[j]))
    shown = places if windows.view.full else places[:_NEIGHBOURS]
    degrees = with_role(trace.order, Role.DEGREES)[:1]
    headers = ["node", *(f"degree in {D.symbol}" for D in degrees)]
    headers += [f"coefficient in {m.symbol}" for m in mixers]
    rows = []
    for j in shown:
        name = windows.name_source(j, node)
        cells = [*(Cell(D, j, j) for D in degrees), *(Cell(m, node, j) for m in mixers)]
        rows.append([name, *map(windows.format_cell, cells)])
    yield Table(headers, rows, "l".ljust(len(headers), "r"))
    if len(shown) < len(places):
        yield Text(f"… and {len(places) - len(shown)} more, with smaller coefficients.", "quiet")


def _tabulate_receptive_field(windows: Windows, node: int) -> Iterator[Block]:
    names, total, rows = windows.trace.graph.nodes, 1, []
    for number, ring in enumerate(rings(windows.reach.hops(node)), 1):
        total += len(ring)
        first = join_names([names[j] for j in ring[:WINDOW_ROWS]], WINDOW_ROWS)
        rows.append([str(number), str(total), first + (", …" if len(ring) > WINDOW_ROWS else "")])
    if rows:
        yield Text(f"Its receptive field{locate_field(windows)}, of {len(names)} nodes:")
        yield Table([windows.trace.model.preset.hop, "nodes", "newly reached"], rows, "rrl")
    elif not (windows.reach.from_whole_graph or windows.reach.blind):
        reads_edges = with_role(walk([windows.reach.last]), Role.ADJACENCY)
        edges = ", with its edges" if reads_edges and windows.trace.model.classes else " alone"
        yield Text(f"Its receptive field{locate_field(windows)} is itself{edges}.")
    for step in windows.reach.from_whole_graph:
        yield Text(f"It reads its row of {step.symbol}, which is found from the whole graph.")


def report_shapes(windows: Windows) -> Iterator[Block]:
    trace = windows.trace
    flow = _draw_chain(trace)
    rule = trace.model.blocks[-1][0].shapes(trace.output) or _columns_rule(trace)
    if flow or rule:
        yield Heading("Shapes")
    if flow and len(flow.stops) > 10:
        stops, arrows = flow
        yield Flow([*stops[:4], *stops[-4:]], [*arrows[:3], "…", *arrows[-3:]])
    elif flow:
        yield flow
    if rule:
        yield Text(rule)


def _draw_chain(trace: Trace) -> Flow | None:
    """Return the steps that every way from the features to the output passes, if there are any.

    Where the ways part and meet again, one arrow stands for all the steps between.
    """
    carriers, place = _find_carriers(trace), {step: k for k, step in enumerate(trace.order)}
    links: list[tuple[str, Step]] = []  # each arrow with the step that it leads to
    end, open_ends, count = trace.output, {trace.output}, 0
    while sources := _list_uses(latest := max(open_ends, key=place.__getitem__), carriers):
        open_ends, count = (open_ends - {latest}) | set(sources), count + 1
        if len(open_ends) == 1:
            arrow = _label_arrow(end, carriers, trace)
            if len(sources) > 1 or count > 1:
                arrow = f"{count} steps" if count > 1 else end.formula.partition(" = ")[2]
            links.append((arrow or end.symbol, end))
            (end,), count = open_ends, 0
    if len(open_ends) > 1 or not links:
        return None
    stops, arrows = [_format_caption(end)], []
    for arrow, run in groupby(reversed(links), lambda link: link[0]):
        *repeats, (_, last) = run
        arrows.append(f"{arrow}, {len(repeats) + 1} times" if repeats else arrow)
        stops.append(_format_caption(last))
    return Flow(stops, arrows)


def _list_uses(step: Step, carriers: set[Step]) -> list[Step]:
    """Return the named carriers that a step is made from, once for each time that it uses them."""
    used = (x for x in step.operands if x in carriers)
    return [found for x in used for found in ([x] if x.key else _list_uses(x, carriers))]


def _find_carriers(trace: Trace) -> set[Step]:
    """Return the steps that hold what has become of the features."""
    found = downstream(trace.order, lambda step: step.role is Role.DATA or is_origin(step))
    return {x for x in found if x.role not in (Role.SCALE, Role.MIXER) and not x.pattern}


def _format_caption(step: Step) -> str:
    return f"{step.symbol} {by(step.shape)}"


def _label_arrow(step: Step, carriers: set[Step], trace: Trace) -> str:
    """Return what makes a step from the one before: other matrices, or else a function."""
    if others := [_format_caption(x) for x in named_operands(step) if x not in carriers]:
        return ", ".join(others)
    if isinstance(step.operation, Sum):
        return "add"
    if isinstance(step.operation, Hadamard):
        return "scale"
    first = step.spelled()[0]
    if trace.is_live:  # its steps hold more, so the first sign may be an operand's
        first = step.operation.notation(*step.operands)[0]
        if isinstance(first, Step):
            return step.title.partition(": ")[2] or step.title
    if isinstance(first, str) and first != "(":
        return first.rstrip("(")
    return "transpose" if isinstance(step.operation, Transpose) else "no activation"


def _columns_rule(trace: Trace) -> str:
    results: set[Step] = set()
    widths, last = [len(trace.model.features)], []
    for H in with_role(trace.order, Role.HIDDEN):
        if weights := with_role(walk([H], known=results), Role.WEIGHT):
            widths.append(H.columns.size)
            last = [W for W in weights if W.columns.size == H.columns.size]
        results.add(H)
    if len(widths) == 1 or not trace.output.rows.is_nodes:
        return ""
    rule = f"Rows stay N = {len(trace.graph.nodes)} (nodes). Columns go {_arrows(widths)}"
    return f"{rule}, set by the columns of {last[0].symbol}." if last else f"{rule}."


def _arrows(widths: list[int]) -> str:
    shown = [*widths[:4], "…", *widths[-4:]] if len(widths) > 12 else widths
    return " → ".join(map(str, shown))
