"""Apply signs and functions to parts. Each checks its shapes, and says what its result is for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.operations.arithmetic import Concat, Product, Total
from gcntrace.algebra.operations.edges import EdgeDot
from gcntrace.algebra.operations.entrywise import (
    Diagonal,
    DiagonalOf,
    Entrywise,
    Inverse,
    InverseRoot,
    Nonzero,
)
from gcntrace.algebra.steps import Step, constant
from gcntrace.algebra.storage import Array
from gcntrace.errors import by
from gcntrace.formula import messages
from gcntrace.formula.messages import Place
from gcntrace.formula.naming import Part, join_stems, join_symbols, raise_symbol, strip_brackets
from gcntrace.layers.activations import ACTIVATIONS, activate

_KEEP_ZEROS = ("relu", "elu", "leaky-relu", "tanh", "none")


def number(value: Fraction, place: Place) -> Part:
    text = repr(float(value)).removesuffix(".0")
    if Fraction(text) != value and value.denominator < 10**6:
        text = f"({value})"
    step = constant(value, text)
    return Part(step=step, place=place, stem="number", symbol=text, is_fixed=True, is_number=True)


def _draft(step: Step, *operands: Part, stem: str, symbol: str, title: str) -> Part:
    """Return a draft, with the role that its shape suggests."""
    is_fixed = all(x.is_fixed for x in operands)
    role = Role.OTHER
    if is_fixed and step.is_node_by_node:
        role = Role.MIXER
    elif not is_fixed and step.is_by_node:
        role = Role.MIXED
    start, end = min(x.place.start for x in operands), max(x.place.end for x in operands)
    place = operands[0].place._replace(start=start, end=end)
    return Part(
        step=step,
        place=place,
        stem=stem,
        symbol=symbol,
        title=title,
        role=role,
        is_fixed=is_fixed,
        has_diag=any(x.has_diag for x in operands) and step.shape.count(1) == 1,
    )


def _mark_diagonal(part: Part, is_diagonal: bool = True) -> Part:
    """Mark a part as diagonal, and so as one that mixes no rows."""
    return replace(part, is_diagonal=True, role=Role.OTHER) if is_diagonal else part


def transpose(part: Part) -> Part:
    step = part.step.T
    return replace(part, step=step, stem=f"{part.stem}T", symbol=step.symbol)


def _scale(factor: Part, part: Part) -> Part:
    stem, symbol, title = f"scaled_{part.stem}", join_symbols(factor, part), "scale"
    if factor.symbol == "-1":
        stem, symbol, title = f"minus_{part.stem}", f"(-{part.symbol})", "change the sign"
    result = _draft(factor.step * part.step, factor, part, stem=stem, symbol=symbol, title=title)
    return _mark_diagonal(replace(result, is_diag=part.is_diag), part.is_diagonal)


def require_product(left: Part, right: Part) -> None:
    if left.step.columns.size != right.step.rows.size:
        raise right.place.error(messages.product_misfit(left.step, right.step))


def product(left: Part, right: Part) -> Part:
    if left.is_number:
        return _scale(left, right)
    require_product(left, right)
    step = left.step.apply(ScaleRows(), right.step) if left.is_diagonal else left.step @ right.step
    stem, symbol = join_stems(left, right), join_symbols(left, right)
    result = _draft(
        step, left, right, stem=stem, symbol=symbol, title=_describe_product(left, right)
    )
    return _mark_diagonal(result, left.is_diagonal and right.is_diagonal)


def _describe_product(left: Part, right: Part) -> str:
    if left.is_diagonal:
        return "scale the rows"
    if right.is_diagonal:
        return "scale the columns"
    if right.role is Role.WEIGHT:
        return "mix features"
    if left.step.is_node_by_node:
        return "go one hop further" if right.step.is_node_by_node else "mix neighbours"
    if left.step.rows.is_nodes and right.step.columns.is_nodes:
        return "compare every two nodes"
    return "multiply"


def entrywise(left: Part, sign: str, right: Part, *, has_weights: bool) -> Part:
    """Return left + right, left - right or left * right."""
    a, b = left.step, right.step
    if not (_fit(a.rows, b.rows) and _fit(a.columns, b.columns)):
        raise right.place.error(messages.entrywise_misfit(a, sign, b, has_weights=has_weights))
    for part, other in ((left, b), (right, a)):
        is_repeated = any(x < y for x, y in zip(part.step.shape, other.shape, strict=True))
        if part.has_diag and is_repeated and (sign != "*" or is_square(other)):
            raise part.place.error(messages.two_diagonals(part.step, other))
    is_diagonal = left.is_diagonal and right.is_diagonal
    if sign == "+":
        step, word, title = a + b, "plus", "add"
        if Role.BIAS in (left.role, right.role):
            title = "add the bias"
        elif Role.IDENTITY in (left.role, right.role) and not is_diagonal:
            title = "add self-loops"
    elif sign == "-":
        step, word, title = a - b, "minus", "subtract"
    else:
        step, word, title, sign = a * b, "times", "multiply entry by entry", "⊙"
        is_diagonal = any(x.is_diagonal and x.step.shape == step.shape for x in (left, right))
    stem, symbol = f"{left.stem}_{word}_{right.stem}", f"({left.symbol}{sign}{right.symbol})"
    return _mark_diagonal(
        _draft(step, left, right, stem=stem, symbol=symbol, title=title), is_diagonal
    )


def is_square(step: Step) -> bool:
    return step.rows.size == step.columns.size > 1


def _fit(a: Axis, b: Axis) -> bool:
    return a.size == b.size or SINGLE in (a, b)


def mark_edges(mask: Part) -> Part:
    stem, symbol = f"edges_{mask.stem}", f"nonzero({strip_brackets(mask.symbol)})"
    edges = _draft(
        mask.step.apply(Nonzero()), mask, stem=stem, symbol=symbol, title="mark the edges"
    )
    return replace(edges, role=Role.LINKS)


def product_on_edges(edges: Part, left: Part, right: Part) -> Part:
    """Return only those cells of a product where `edges` has a 1."""
    step = edges.step.apply(EdgeDot(), left.step, right.step.T)
    title = "compare the ends of each edge"
    return _draft(step, edges, left, right, stem="E", symbol="E", title=title)


def next_power(power: Part, base: Part, exponent: int) -> Part:
    """Return base^exponent, from the power before it."""
    stem, symbol = f"{base.stem}_pow{exponent}", raise_symbol(base.symbol, exponent)
    return replace(product(power, base), stem=stem, symbol=symbol)


def inverse_or_root(base: Part, exponent: Fraction, place: Place) -> Part:
    if not base.is_diagonal:
        raise place.error(messages.not_diagonal(base.step))
    operation, word, title = {
        "-1": (Inverse(), "inv", "invert the diagonal"),
        "-1/2": (CheckedInverseRoot(place), "inv_sqrt", "inverse root of the diagonal"),
        "1/2": (Root(place), "sqrt", "root of the diagonal"),
    }[str(exponent)]
    stem = f"{base.stem.removesuffix('_tilde')}_{word}"
    symbol = raise_symbol(base.symbol, exponent)
    return _mark_diagonal(
        _draft(base.step.apply(operation), base, stem=stem, symbol=symbol, title=title)
    )


def call(function: str, arguments: Sequence[Part]) -> Part:
    if function == "concat":
        return _concat(arguments)
    (part,) = arguments
    if function in ACTIVATIONS:
        return _activate(function, part)
    if function == "np_diag":
        return _diag(part)
    if function == "diag":
        return replace(_diag(part), is_diag=is_square(part.step), has_diag=is_square(part.step))
    if function == "rowsum":
        return _draft_call(function, part.step.apply(Total(1)), "sum each row", part)
    sums, rows = part.step.apply(Total(0)), part.step.rows.size
    if function == "colsum":
        return _draft_call(function, sums, "sum each column", part)
    return _draft_call(
        function, constant(Fraction(1, rows), f"1/{rows}") * sums, "average each column", part
    )


def _draft_call(function: str, step: Step, title: str, *arguments: Part) -> Part:
    stem = "_".join([function.lower(), *(x.stem for x in arguments)])
    symbol = f"{function}({', '.join(strip_brackets(x.symbol) for x in arguments)})"
    return _draft(step, *arguments, stem=stem, symbol=symbol, title=title)


def _activate(function: str, part: Part) -> Part:
    step = activate(part.step, function)
    printed = str(step.spelled()[0]).rstrip("(") if function != "none" else "same"
    result = _draft_call(printed.replace("-", ""), step, "activate", part)
    if result.role is Role.MIXED:
        return replace(result, role=Role.HIDDEN)
    return _mark_diagonal(result, part.is_diagonal and function in _KEEP_ZEROS)


def _diag(part: Part) -> Part:
    rows, columns = part.step.shape
    if 1 in (rows, columns):
        column = part.step if columns == 1 else part.step.T
        step = column.apply(Diagonal())
        result = _mark_diagonal(_draft_call("diag", step, "put on a diagonal", part))
        is_degrees = part.is_fixed and step.is_node_by_node and type(part.step.operation) is Total
        return replace(result, role=Role.DEGREES) if is_degrees else result
    if rows == columns:
        return _draft_call("diag", part.step.apply(DiagonalOf()), "take the diagonal", part)
    raise part.place.error(
        f"diag takes a row, a column or a square matrix, but {part.symbol} is "
        f"{by(part.step.shape)}. diag(rowsum({strip_brackets(part.symbol)})) would fit."
    )


def _concat(parts: Sequence[Part]) -> Part:
    first, *others = (part.step for part in parts)
    for part in parts:
        if part.step.rows.size != first.rows.size:
            raise part.place.error(messages.rows_misfit(first, part.step))
    columns = Axis("column", sum(part.step.columns.size for part in parts))
    return _draft_call("concat", first.apply(Concat(columns), *others), "put side by side", *parts)


class ScaleRows(Product):
    """Multiply a diagonal matrix by another."""

    mixes = False


class CheckedInverseRoot(InverseRoot):
    def __init__(self, place: Place) -> None:
        self.place = place

    def of(self, x: Array) -> Array:
        if not storage.is_exact(x) and (x < 0).any():
            raise self.place.error(
                f"the diagonal holds {x.min():g}, and a negative number has no root."
            )
        return super().of(x)


class Root(Entrywise):
    name = "√"

    def __init__(self, place: Place) -> None:
        self.inverse = CheckedInverseRoot(place)

    def of(self, x: Array) -> Array:
        inverse = self.inverse.of(x)
        return np.asarray(x * inverse if storage.is_exact(x) else np.sqrt(x))

    def gradient(self, step: Step, G: Step, index: int) -> Step:
        return 0.5 * G * step.operands[0].apply(self.inverse)
