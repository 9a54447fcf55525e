"""One explained cell: where it came from, its arithmetic, and each node's share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.explain import arithmetic, cells_in
from gcntrace.algebra.operations import Arithmetic, Call, Cell, Term
from gcntrace.algebra.operations.activations import LeakyRelu, Relu
from gcntrace.algebra.operations.arithmetic import Product
from gcntrace.algebra.operations.edges import EdgeSoftmax, NeighbourMax
from gcntrace.algebra.shares import Shares, attention
from gcntrace.algebra.steps import Step, walk
from gcntrace.algebra.storage import Array
from gcntrace.display import notation
from gcntrace.display.document import Block, Equation, Heading, Table, Text
from gcntrace.display.reports.steps import build_equation
from gcntrace.display.reports.windows import Windows
from gcntrace.errors import counted
from gcntrace.tracing.explanation import Explanation
from gcntrace.tracing.trace import SMALL, Trace

_MOST_PARTS = 4  # cells that are worked out in turn
_MOST_SHARES = 8
NO_SHARES = (
    "This is not a sum of one part from each node, since the features meet again in a product or "
    "after an activation. So it has no exact split by node."
)
_MOST_TERMS = 8
_MOST_SYMBOLS = 3
_LONGEST_EXACT = 160


def report_cell(explanation: Explanation, windows: Windows) -> Iterator[Block]:
    trace, cell = windows.trace, explanation.cell
    yield Heading(
        f"{name_cell(cell, in_full=True)} = {windows.format_decimal(cell)}", key=cell.step.key
    )
    *_, main = chain = look_under(cell)
    parts = [] if main.step.is_given else list(cells_in(arithmetic(main, trace.numbers)))
    focus: dict[Axis, list[int]] = defaultdict(list)
    for part in (main, *parts[: 4 * SMALL]):
        focus[part.step.rows].append(part.row)
        focus[part.step.columns].append(part.column)
    marked = {main, *parts[:10_000], *_list_factor_cells(main, SMALL)}
    yield Equation(build_equation(main.step, windows, focus, marked))

    yield from (Text(format_arithmetic(link, windows), "maths") for link in chain)
    deeper = _select_computed(main, parts, trace)
    if len(deeper) <= _MOST_PARTS:
        yield from (Text(f"  {format_arithmetic(part, windows)}", "maths") for part in deeper)
    if exact := format_exact(cell, windows):
        yield Text(exact, "maths")
    shares = explanation.shares
    if shares and shares.split is not shares.source and (explanation.by_node or explanation.bias):
        yield from _report_shares(shares, cell, windows)
    elif explanation.has_no_exact_shares:
        yield Text(NO_SHARES, "note")


def name_cell(cell: Cell, *, in_full: bool = False) -> str:
    """Return a name such as `Z[0,1]`, or in full `Z[node 0, column 1]`."""
    step, i, j = cell
    places = [
        (f"{axis.kind} " if in_full else "") + notation.fence(axis.labels[k])
        for axis, k in ((step.rows, i), (step.columns, j))
        if axis is not SINGLE
    ]
    return f"{step.symbol}[{(', ' if in_full else ',').join(places)}]" if places else step.symbol


def look_under(cell: Cell) -> list[Cell]:
    """Return the cell, and the one under it if it is an activation, which explains little."""
    step = cell.step
    if step.operation.activates and step.operands[0].key:
        return [cell, cell._replace(step=step.operands[0])]
    return [cell]


def _select_computed(cell: Cell, parts: list[Cell], trace: Trace) -> list[Cell]:
    """Return the parts with arithmetic of their own; of the features, only the features."""
    computed = [x for x in dict.fromkeys(parts) if x.step.key and not x.step.is_given]
    if cell.step in trace.from_features:
        return [x for x in computed if x.step in trace.from_features]
    return computed


def find_factors(cell: Cell) -> Iterator[tuple[Step, int | None, int | None]]:
    """Yield the row and the column that a product multiplies for this cell. None is "all"."""
    step, i, j = cell
    for product in (step, *(x for x in step.operands if not x.key)):
        if isinstance(product.operation, Product):
            left, right = product.operands
            for operand, row, column in ((left, i, None), (right, None, j)):
                if operand.key:
                    yield operand, row, column
                elif operand.symbol:  # a transpose
                    yield operand.operands[0], column, row


def _list_factor_cells(cell: Cell, most: int) -> Iterator[Cell]:
    for step, i, j in find_factors(cell):
        rows = range(min(step.shape[0], most)) if i is None else [i]
        columns = range(min(step.shape[1], most)) if j is None else [j]
        yield from (Cell(step, row, column) for row in rows for column in columns)


def _report_shares(shares: Shares, cell: Cell, windows: Windows) -> Iterator[Block]:
    node = cell.row if cell.step.rows.is_nodes else cell.column
    yield Text("")
    if shares.split is not cell.step:
        before = name_cell(cell._replace(step=shares.split))
        yield Text(f"A sum does not pass through this activation, so it is {before} that is split.")
    yield Text(f"By the node it came from{describe_fixed_gates(shares)}:")
    extra = {}
    if windows.reach.depth == 1 and len(windows.reach.mixers) == 1:
        (mixer,) = windows.reach.mixers
        name = notation.fence(mixer.rows.labels[node])
        extra[f"{mixer.symbol}[{name},j]"] = lambda j: windows.format_cell(Cell(mixer, node, j))
    yield from tabulate_shares(shares, node, windows, extra)


def describe_fixed_gates(shares: Shares) -> str:
    kinds = {Relu: "ReLU", LeakyRelu: "ReLU", NeighbourMax: "maximum", EdgeSoftmax: "attention"}
    steps = walk(
        [shares.split], known=[x for x in attention(shares.split) if x.role is not Role.MIXER]
    )
    fixed = dict.fromkeys(kinds[type(x.operation)] for x in steps if type(x.operation) in kinds)
    return f", with each {' and '.join(fixed)} held as it fell" if fixed else ""


def _rank_sources(adds: Array) -> Array:
    """Return the nodes that add something: in row order if few, else the largest first."""
    sources = np.flatnonzero(adds)
    if len(sources) > _MOST_SHARES:
        return sources[np.argsort(-np.abs(adds[sources]), kind="stable")]
    return sources


def tabulate_shares(
    shares: Shares, node: int, windows: Windows, extra: Mapping[str, Callable[[int], str]]
) -> Iterator[Block]:
    adds = shares.by_node
    sources = _rank_sources(adds)
    shown = (sources if windows.view.full else sources[:_MOST_SHARES]).tolist()
    hops = windows.reach.hops(node)
    rows = [
        [windows.name_source(j, node), str(hops[j]), *(f(j) for f in extra.values())] for j in shown
    ]
    amounts, blanks = [float(adds[j]) for j in shown], [""] * (1 + len(extra))
    if len(sources) > len(shown):
        rows.append([f"{len(sources) - len(shown)} other nodes", *blanks])
        amounts.append(float(adds[sources[len(shown) :]].sum()))
    if shares.bias:
        rows.append(["biases", *blanks])
        amounts.append(shares.bias)
    total = float(adds.sum() + shares.bias)
    write = notation.choose_formatter([*amounts, total], windows.view.digits)
    top = storage.largest(np.array(amounts)) or 1
    rows = [[*row, write(x)] for row, x in zip(rows, amounts, strict=True)]
    yield Table(
        ["node j", "hops", *extra, "adds"],
        [*rows, ["total", *blanks, write(total)]],
        "l" + "r" * (2 + len(extra)),
        [x / top for x in amounts],
    )
    if 1 < len(amounts) <= _MOST_PARTS:
        yield Text(f"{notation.join_terms([write(x) for x in amounts])} = {write(total)}", "maths")
    if not shares.is_whole:
        what = "activation" if shares.source.operation.activates else "product"
        yield Text(
            f"A sum does not pass through the {what} in {shares.source.symbol}, so these are "
            "the shares of its rows, not of the features.",
            "note",
        )


def format_arithmetic(
    cell: Cell,
    windows: Windows,
    expression: Arithmetic | None = None,
    *,
    most_terms: int = _MOST_TERMS,
) -> str:
    """Return a line such as `Z[0,0] = ÂH[0,f0]×W[f0,0] + … = 0.2783×0.5 + … = 0.3358`."""
    sides = [name_cell(cell)]
    if cell.step.is_given:
        return f"{sides[0]} = {windows.format_cell(cell)}  (given)"
    expression = expression or arithmetic(cell, windows.trace.numbers)
    most = None if windows.view.full else most_terms
    if differences := _format_differences(cell, windows, most):
        return f"{sides[0]} = {differences} = {windows.format_cell(cell)}"
    if 0 < len(expression.terms) <= _MOST_SYMBOLS:
        sides.append(
            _format_expression(
                expression,
                lambda x: name_cell(x) if x.step.symbol else windows.format_cell(x),
                most,
            )
        )
    sides += [
        _format_expression(expression, windows.format_cell, most),
        windows.format_cell(cell),
        windows.format_decimal(cell),
    ]
    zeros = f"  ({counted(expression.zeros, 'zero term')} left out)" if expression.zeros else ""
    return " = ".join(dict.fromkeys(sides)) + zeros


def format_exact(cell: Cell, windows: Windows) -> str:
    """Return a line with the cell's exact value, if that says more than its decimal does."""
    surds = windows.trace.exact(cell.step, anywhere=True)
    if surds is None or cell.step.is_given:
        return ""
    exact = str(surds[cell.row, cell.column])
    is_news = exact != windows.format_cell(cell) and len(exact) <= _LONGEST_EXACT
    return f"Exactly, {name_cell(cell)} = {exact}" if is_news else ""


def _format_expression(
    expression: Arithmetic, write: Callable[[Cell], str], most: int | None
) -> str:
    def factor(x: Cell | Call, is_alone: bool) -> str:
        if isinstance(x, Call):
            arguments = _format_expression(x.argument, write, most), x.others
            return f"{x.function}({', '.join(filter(None, arguments))})"
        text = write(x)
        is_number = not x.step.symbol or not text.startswith(x.step.symbol)
        needs_brackets = is_number and not is_alone and (text[0] == "-" or " " in text)
        return f"({text})" if needs_brackets else text

    def term(x: Term) -> str:
        is_alone = len(x.factors) == 1 and len(expression.terms) == 1 and x.sign > 0
        return ("-" if x.sign < 0 else "") + "×".join(factor(one, is_alone) for one in x.factors)

    return _join_abridged([term(x) for x in expression.terms[:most]], len(expression.terms)) or "0"


def _join_abridged(shown: list[str], count: int) -> str:
    rest = f" + … ({count - len(shown)} more)" if count > len(shown) else ""
    return notation.join_terms(shown) + rest


def _format_differences(cell: Cell, windows: Windows, most: int | None) -> str:
    step, i, j = cell
    differences = step.operation.differences(step, i, j, windows.trace.numbers)
    terms = []
    for weight, own, other in differences[:most]:
        factor = f"{windows.format_cell(weight)}×" if weight else ""
        theirs = windows.format_cell(other)
        if theirs.startswith("-"):
            theirs = f"({theirs})"
        terms.append(f"{factor}({windows.format_cell(own)} - {theirs})")
    return _join_abridged(terms, len(differences))
