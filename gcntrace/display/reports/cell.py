"""One explained cell: where it came from, its arithmetic, and each node's share."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.explain import arithmetic, cells_in, zero_factors
from gcntrace.algebra.operations import Arithmetic, Call, Cell, Term
from gcntrace.algebra.operations.activations import LeakyRelu, Relu
from gcntrace.algebra.operations.arithmetic import Product
from gcntrace.algebra.operations.edges import NeighbourMax
from gcntrace.algebra.shares import Shares, attention, carriers
from gcntrace.algebra.steps import Step, replaced, walk
from gcntrace.algebra.storage import Array
from gcntrace.display import notation
from gcntrace.display.document import Block, Equation, Heading, Table, Text
from gcntrace.display.reports.steps import build_equation, name_learned
from gcntrace.display.reports.windows import Windows
from gcntrace.errors import counted
from gcntrace.tracing.explanation import Explanation
from gcntrace.tracing.trace import SMALL, Trace

_MOST_PARTS = 4  # cells that are worked out in turn
_MOST_SHARES = 8
NO_SHARES = (
    "This number cannot be split into a share for each node, since the nodes' features are "
    "multiplied together on the way, or meet again after an activation."
)
_DIAGONAL = Role.DEGREES, Role.IDENTITY
_MOST_TERMS = 8
_MOST_SYMBOLS = 3
_LONGEST_EXACT = 160


def report_cell(explanation: Explanation, windows: Windows) -> Iterator[Block]:
    trace, cell = windows.trace, explanation.cell
    yield Heading(
        f"{name_cell(cell, in_full=True)} = {windows.format_decimal(cell)}", key=cell.step.key
    )
    *_, main = chain = look_under(cell)
    parts = list(cells_in(arithmetic(main, trace.numbers))) if main.step.has_arithmetic else []
    focus: dict[Axis, list[int]] = defaultdict(list)
    for part in (main, *parts[: 4 * SMALL]):
        focus[part.step.rows].append(part.row)
        focus[part.step.columns].append(part.column)
    marked = {main, *parts[:10_000], *_list_factor_cells(main, SMALL)}
    yield Equation(build_equation(main.step, windows, focus, marked))

    yield from (Text(format_arithmetic(link, windows), "maths") for link in chain)
    if sentence := remark_on(main, trace).sentence:
        yield Text(sentence)
    deeper = _select_computed(main, parts, trace)
    if len(deeper) <= _MOST_PARTS:
        yield from (Text(f"  {format_arithmetic(part, windows)}", "maths") for part in deeper)
    if exact := format_exact(cell, windows):
        yield Text(exact, "maths")
    shares = explanation.shares
    if shares and shares.split is not shares.source and (explanation.by_node or explanation.bias):
        yield from _report_shares(shares, cell, windows)
    elif explanation.has_no_exact_shares:
        yield Text(_say_why_not_split(cell.step, trace), "note")


def _say_why_not_split(step: Step, trace: Trace) -> str:
    if trace.remarks.fault and trace.remarks.fault.cell.step in walk([step]):
        return "A NaN or an infinity lies on the way, so this cannot be split by node."
    if blind := [x for x in carriers(step) if x.operation.is_blind]:
        what = f"the {_name_obstacle(blind[-1])} in {blind[-1].symbol}"
        return f"gcntrace cannot follow the nodes through {what}, so this cannot be split by node."
    return NO_SHARES


def _name_obstacle(step: Step) -> str:
    if step.operation.is_blind:
        return "unknown operation" if step.operation.is_recorded else "rearrangement"
    return "activation" if step.operation.activates else "product"


def name_cell(cell: Cell, *, in_full: bool = False) -> str:
    """Return a name such as `Z[0,1]`, or in full `Z[node 0, column 1]`."""
    step, i, j = cell
    # After H Wᵀ the columns are the rows of W.
    kinds = step.rows.kind, "column" if step.columns.kind == "row" else step.columns.kind
    places = [
        (f"{kind} " if in_full else "") + notation.fence(axis.labels[k])
        for kind, axis, k in zip(kinds, (step.rows, step.columns), (i, j), strict=True)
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
        # With a matrix that is not shown, it only picks rows or columns.
        picks = any(x.operation.is_recorded and not x.key for x in product.operands)
        if isinstance(product.operation, Product) and not picks:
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
    node = cell.row if cell.step.rows.is_nodes else cell.column if cell.step.is_by_node else None
    yield Text("")
    if shares.split is not cell.step:
        before = name_cell(cell._replace(step=shares.split)) if shares.split.symbol else "its input"
        yield Text(
            f"This activation is not linear, so the table splits the number before it, {before}."
        )
    yield Text(f"What each node adds{_describe_fixed_gates(shares)}:")
    extra = {}
    if node is not None and windows.reach.depth == 1 and len(windows.reach.mixers) == 1:
        (mixer,) = windows.reach.mixers
        name = notation.fence(mixer.rows.labels[node])
        extra[f"{mixer.symbol}[{name},j]"] = lambda j: windows.format_cell(Cell(mixer, node, j))
    yield from tabulate_shares(shares, node, windows, extra)


def _describe_fixed_gates(shares: Shares) -> str:
    kinds = {Relu: "ReLU", LeakyRelu: "ReLU", NeighbourMax: "maximum"}
    # What lies behind a frozen step is held with it, and needs no word of its own.
    stubs = {x: replace(x, operands=()) for x in attention(shares.split)}
    words = {stub: name_learned(x) for x, stub in stubs.items()}
    steps = walk([replaced(shares.split, stubs)])
    fixed = dict.fromkeys(filter(None, (words.get(x, kinds.get(type(x.operation))) for x in steps)))
    return f", with each {' and '.join(fixed)} fixed as in this run" if fixed else ""


def _rank_sources(adds: Array) -> Array:
    """Return the nodes that add something: in row order if few, else the largest first."""
    sources = np.flatnonzero(adds)
    if len(sources) > _MOST_SHARES:
        return sources[np.argsort(-np.abs(adds[sources]), kind="stable")]
    return sources


def tabulate_sum(
    headers: list[str], rows: list[list[str]], amounts: list[float], total: float, windows: Windows
) -> Table:
    """Return the rows, each with what it adds and a bar, and then their total."""
    write = notation.choose_formatter([*amounts, total], windows.view.digits)
    top, blanks = storage.largest(np.array(amounts)) or 1, [""] * (len(headers) - 1)
    rows = [[*row, write(x)] for row, x in zip(rows, amounts, strict=True)]
    return Table(
        [*headers, "adds"],
        [*rows, ["total", *blanks, write(total)]],
        "l" + "r" * len(headers),
        [x / top for x in amounts],
    )


def tabulate_shares(
    shares: Shares, node: int | None, windows: Windows, extra: Mapping[str, Callable[[int], str]]
) -> Iterator[Block]:
    """Yield the table of shares. `node` is None where the value is an edge's or a graph's."""
    adds = shares.by_node
    sources = _rank_sources(adds)
    shown = (sources if windows.view.full else sources[:_MOST_SHARES]).tolist()
    if node is not None:
        # A live model's output may be pooled, or lie past a step that cannot be followed.
        hops = windows.reach.hops(node, shares.split if windows.trace.is_live else None)
        extra = {"hops": lambda j: str(hops[j]), **extra}
    rows = [[windows.name_source(j, node), *(f(j) for f in extra.values())] for j in shown]
    amounts, blanks = [float(adds[j]) for j in shown], [""] * len(extra)
    if len(sources) > len(shown):
        rows.append([f"{len(sources) - len(shown)} other nodes", *blanks])
        amounts.append(float(adds[sources[len(shown) :]].sum()))
    if shares.bias:
        rows.append(["biases", *blanks])
        amounts.append(shares.bias)
    total = float(adds.sum() + shares.bias)
    table = tabulate_sum(["node j", *extra], rows, amounts, total, windows)
    yield table
    if 1 < len(amounts) <= _MOST_PARTS:
        *terms, result = (row[-1] for row in table.rows)
        yield Text(f"{notation.join_terms(terms)} = {result}", "maths")
    if not shares.is_whole:
        what = _name_obstacle(shares.source)
        if windows.trace.is_live and what == "product" and not shares.source.operation.linear:
            what = "function"
        yield Text(
            f"The split stops at the {what} in {shares.source.symbol}. So the table shows what "
            f"each node's row of {shares.source.symbol} adds, and not its features.",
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
    if not cell.step.has_arithmetic:
        return f"{sides[0]} = {windows.format_cell(cell)}  ({_name_provenance(cell.step)})"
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
    caveat = ", though 0 × nan or inf is nan" if sides[-1] == "nan" else ""
    left_out = f"{counted(expression.zeros, 'zero term')} left out{caveat}"
    zeros = f"  ({left_out})" if expression.zeros else ""
    return " = ".join(dict.fromkeys(sides)) + zeros


class Remark(NamedTuple):
    sentence: str = ""
    causes: Sequence[Cell] = ()


def remark_on(cell: Cell, trace: Trace) -> Remark:
    """Say what a cell's arithmetic does not: where it comes from, or why the cell is 0."""
    step, i, j = cell
    values, causes = trace.numbers, []
    if values[step][i, j] != 0:
        return Remark(step.operation.rationale)
    if step.has_arithmetic and not arithmetic(cell, values).terms:
        causes = zero_factors(cell, values)
    if step.is_node_by_node and i != j and step.role not in _DIAGONAL:
        A, names = trace.graph.adjacency, trace.graph.nodes
        a, b = (notation.fence(names[k]) for k in ((j, i) if A[i, j] else (i, j)))
        if not (A[i, j] or A[j, i]):
            return Remark(f"There is no edge between {a} and {b}.", causes)
        if not (A[i, j] and A[j, i]):
            return Remark(f"There is no edge from {a} to {b}, only the other way.", causes)
    symbols = " or ".join(dict.fromkeys(x.step.symbol for x in causes))
    return Remark(f"Every term has a 0 from {symbols}." if causes else "", causes)


def _name_provenance(step: Step) -> str:
    if step.is_given or step.operation.provenance:
        return step.operation.provenance or "given"
    if step.operands:
        return "as recorded: gcntrace does not know the operation that made it"
    return "the number that the model used"


def format_exact(cell: Cell, windows: Windows) -> str:
    """Return a line with the cell's exact value, if that says more than its decimal does."""
    surds = windows.trace.exact(cell.step, anywhere=True)
    if surds is None or not cell.step.has_arithmetic:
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
