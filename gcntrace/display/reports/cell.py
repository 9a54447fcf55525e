"""One explained cell as blocks: where it came from, its arithmetic, and each node's share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.explain import arithmetic, cells_in
from gcntrace.algebra.operations import Cell
from gcntrace.algebra.operations.activations import LeakyRelu, Relu
from gcntrace.algebra.operations.arithmetic import Product
from gcntrace.algebra.operations.edges import EdgeSoftmax, NeighbourMax
from gcntrace.algebra.shares import Shares, attention
from gcntrace.algebra.steps import Step, walk
from gcntrace.algebra.storage import Array
from gcntrace.display import notation
from gcntrace.display.document import Block, Equation, Heading, Table, Text
from gcntrace.display.reports import cell_arithmetic as report_arithmetic
from gcntrace.display.reports.steps import equation
from gcntrace.display.reports.windows import Windows, name_of
from gcntrace.tracing.explanation import Explanation
from gcntrace.tracing.trace import SMALL, Trace

_MOST_PARTS = 4  # cells that are worked out in turn
_MOST_SHARES = 8
NO_SHARES = (
    "This is not a sum of one part from each node, since the features meet again in a product or "
    "after an activation. So it has no exact split by node."
)


def explained(found: Explanation, windows: Windows) -> Iterator[Block]:
    trace, cell = windows.trace, found.cell
    step, i, j = cell
    yield Heading(f"{_long_name(cell)} = {windows.decimal(cell)}", key=step.key)

    # An activation alone explains little, so draw the step under it.
    is_activation = step.operation.activates and step.operands[0].key
    main = Cell(step.operands[0], i, j) if is_activation else cell
    parts = [] if main.step.is_given else list(cells_in(arithmetic(main, trace.numbers)))
    focus: dict[Axis, list[int]] = defaultdict(list)
    for part in (main, *parts[: 4 * SMALL]):
        focus[part.step.rows].append(part.row)
        focus[part.step.columns].append(part.column)
    marked = {main, *parts[:10_000], *lit(main, SMALL)}
    yield Equation(equation(main.step, windows, focus, marked))

    yield Text(report_arithmetic.line(cell, windows), "maths")
    if main != cell:
        yield Text(report_arithmetic.line(main, windows), "maths")
    deeper = _computed_parts(main, parts, trace)
    if len(deeper) <= _MOST_PARTS:
        yield from (Text(f"  {report_arithmetic.line(part, windows)}", "maths") for part in deeper)
    if exact := report_arithmetic.exactly(cell, windows):
        yield Text(exact, "maths")
    shares = found.shares
    if shares and shares.split is not shares.source and (found.by_node or found.bias):
        yield from _by_node(shares, cell, windows)
    elif found.has_no_exact_shares:
        yield Text(NO_SHARES, "note")


def _long_name(cell: Cell) -> str:
    """Such as `Z[node 0, column 1]`."""
    step, i, j = cell
    where = ", ".join(
        f"{axis.kind} {notation.verbatim(axis.labels[k])}"
        for axis, k in ((step.rows, i), (step.columns, j))
        if axis is not SINGLE
    )
    return f"{step.symbol}[{where}]" if where else step.symbol


def _computed_parts(cell: Cell, parts: list[Cell], trace: Trace) -> list[Cell]:
    """The parts with arithmetic of their own. A cell of the features follows only the features."""
    computed = [x for x in dict.fromkeys(parts) if x.step.key and not x.step.is_given]
    if cell.step in trace.from_features:
        return [x for x in computed if x.step in trace.from_features]
    return computed


def lines_read(cell: Cell) -> Iterator[tuple[Step, int | None, int | None]]:
    """The row and the column that a product multiplies to make this cell. None is "all"."""
    step, i, j = cell
    for product in (step, *(x for x in step.operands if not x.key)):
        if isinstance(product.operation, Product):
            left, right = product.operands
            for operand, row, column in ((left, i, None), (right, None, j)):
                if operand.key:
                    yield operand, row, column
                elif operand.symbol:  # a transpose
                    yield operand.operands[0], column, row


def lit(cell: Cell, most: int) -> Iterator[Cell]:
    for step, i, j in lines_read(cell):
        rows = range(min(step.shape[0], most)) if i is None else [i]
        columns = range(min(step.shape[1], most)) if j is None else [j]
        yield from (Cell(step, row, column) for row in rows for column in columns)


def _by_node(shares: Shares, cell: Cell, windows: Windows) -> Iterator[Block]:
    node = cell.row if cell.step.rows.is_nodes else cell.column
    yield Text("")
    if shares.split is not cell.step:
        before = name_of(cell._replace(step=shares.split))
        yield Text(f"A sum does not pass through this activation, so it is {before} that is split.")
    yield Text(f"By the node it came from{what_is_held(shares)}:")
    extra = {}
    if windows.reach.depth == 1 and len(windows.reach.mixers) == 1:
        (mixer,) = windows.reach.mixers
        name = notation.verbatim(mixer.rows.labels[node])
        extra[f"{mixer.symbol}[{name},j]"] = lambda j: windows.text(Cell(mixer, node, j))
    yield from share_table(shares, node, windows, extra)


def what_is_held(shares: Shares) -> str:
    kinds = {Relu: "ReLU", LeakyRelu: "ReLU", NeighbourMax: "maximum", EdgeSoftmax: "attention"}
    steps = walk(
        [shares.split], known=[x for x in attention(shares.split) if x.role is not Role.MIXER]
    )
    held = dict.fromkeys(kinds[type(x.operation)] for x in steps if type(x.operation) in kinds)
    return f", with each {' and '.join(held)} held as it fell" if held else ""


def _sources(adds: Array) -> Array:
    """The nodes that add something: in row order if few, else the largest first."""
    sources = np.flatnonzero(adds)
    if len(sources) > _MOST_SHARES:
        return sources[np.argsort(-np.abs(adds[sources]), kind="stable")]
    return sources


def share_table(
    shares: Shares, node: int, windows: Windows, extra: Mapping[str, Callable[[int], str]]
) -> Iterator[Block]:
    adds = shares.by_node
    sources = _sources(adds)
    shown = (sources if windows.view.full else sources[:_MOST_SHARES]).tolist()
    hops = windows.reach.hops(node)
    rows = [
        [
            windows.source_name(j, node),
            str(hops[j]),
            *(f(j) for f in extra.values()),
        ]
        for j in shown
    ]
    amounts, blanks = [float(adds[j]) for j in shown], [""] * (1 + len(extra))
    if len(sources) > len(shown):
        rows.append([f"{len(sources) - len(shown)} other nodes", *blanks])
        amounts.append(float(adds[sources[len(shown) :]].sum()))
    if shares.bias:
        rows.append(["biases", *blanks])
        amounts.append(shares.bias)
    total = float(adds.sum() + shares.bias)
    write = notation.formatter([*amounts, total], windows.view.digits)
    top = storage.largest(np.array(amounts)) or 1
    rows = [[*row, write(x)] for row, x in zip(rows, amounts, strict=True)]
    yield Table(
        ["node j", "hops", *extra, "adds"],
        [*rows, ["total", *blanks, write(total)]],
        "l" + "r" * (2 + len(extra)),
        [x / top for x in amounts],
    )
    if 1 < len(amounts) <= _MOST_PARTS:
        yield Text(f"{notation.joined([write(x) for x in amounts])} = {write(total)}", "maths")
    if not shares.is_whole:
        what = "activation" if shares.source.operation.activates else "product"
        yield Text(
            f"A sum does not pass through the {what} in {shares.source.symbol}, so these are "
            "the shares of its rows, not of the features.",
            "note",
        )
