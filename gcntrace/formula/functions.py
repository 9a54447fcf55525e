"""The functions that a formula may call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from gcntrace.algebra.axes import Axis, Role
from gcntrace.algebra.operations.arithmetic import Concat, Total
from gcntrace.algebra.operations.entrywise import Diagonal, DiagonalOf
from gcntrace.algebra.steps import Step, constant
from gcntrace.errors import by
from gcntrace.formula import messages
from gcntrace.formula.naming import Part, bare
from gcntrace.formula.operators import diagonal, is_square, made
from gcntrace.layers.activations import ACTIVATIONS, activate

_KEEP_ZEROS = ("relu", "elu", "leaky-relu", "tanh", "none")


def call(function: str, arguments: Sequence[Part]) -> Part:
    if function == "concat":
        return _concat(arguments)
    (part,) = arguments
    if function in ACTIVATIONS:
        return _activated(function, part)
    if function == "np_diag":
        return _diag(part)
    if function == "diag":
        return replace(_diag(part), is_diag=is_square(part.step), has_diag=is_square(part.step))
    if function == "rowsum":
        return _called(function, part.step.apply(Total(1)), "sum each row", part)
    sums, rows = part.step.apply(Total(0)), part.step.rows.size
    if function == "colsum":
        return _called(function, sums, "sum each column", part)
    return _called(
        function, constant(Fraction(1, rows), f"1/{rows}") * sums, "average each column", part
    )


def _called(function: str, step: Step, title: str, *arguments: Part) -> Part:
    stem = "_".join([function.lower(), *(x.stem for x in arguments)])
    symbol = f"{function}({', '.join(bare(x.symbol) for x in arguments)})"
    return made(step, *arguments, stem=stem, symbol=symbol, title=title)


def _activated(function: str, part: Part) -> Part:
    step = activate(part.step, function)
    printed = str(step.spelled()[0]).rstrip("(") if function != "none" else "same"
    result = _called(printed.replace("-", ""), step, "activate", part)
    if result.role is Role.MIXED:
        return replace(result, role=Role.HIDDEN)
    return diagonal(result, part.is_diagonal and function in _KEEP_ZEROS)


def _diag(part: Part) -> Part:
    rows, columns = part.step.shape
    if 1 in (rows, columns):
        column = part.step if columns == 1 else part.step.T
        step = column.apply(Diagonal())
        result = diagonal(_called("diag", step, "put on a diagonal", part))
        is_degrees = part.is_fixed and step.is_node_by_node and type(part.step.operation) is Total
        return replace(result, role=Role.DEGREES) if is_degrees else result
    if rows == columns:
        return _called("diag", part.step.apply(DiagonalOf()), "take the diagonal", part)
    raise part.place.error(
        f"diag takes a row, a column or a square matrix, but {part.symbol} is "
        f"{by(part.step.shape)}. diag(rowsum({bare(part.symbol)})) would fit."
    )


def _concat(parts: Sequence[Part]) -> Part:
    first, *others = (part.step for part in parts)
    for part in parts:
        if part.step.rows.size != first.rows.size:
            raise part.place.error(messages.rows_misfit(first, part.step))
    columns = Axis("column", sum(part.step.columns.size for part in parts))
    return _called("concat", first.apply(Concat(columns), *others), "put side by side", *parts)
