"""Apply signs and functions to parts. Each checks its shapes, and says what its result is for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.operations import Operation
from gcntrace.algebra.operations.arithmetic import Concat, Product, Total
from gcntrace.algebra.operations.edges import EdgeDot, EdgeSoftmax, NeighbourMax
from gcntrace.algebra.operations.entrywise import (
    Absolute,
    Diagonal,
    DiagonalOf,
    Inverse,
    Larger,
    Nonzero,
)
from gcntrace.algebra.operations.functions import (
    CheckedInverseRoot,
    Exp,
    Largest,
    Log,
    MatrixInverse,
    Norm,
    Quotient,
    Root,
    Trace,
)
from gcntrace.algebra.steps import Step, constant
from gcntrace.errors import by
from gcntrace.formula import messages, misfits
from gcntrace.formula.messages import Place
from gcntrace.formula.naming import Part, join_stems, join_symbols, raise_symbol, strip_brackets
from gcntrace.layers.activations import ACTIVATIONS, activate
from gcntrace.system import limits

_KEEP_ZEROS = ("relu", "elu", "leaky-relu", "tanh", "none", "abs", "sqrt")
_SCALED = "scaled_", "minus_"
_OF_ONE_MATRIX: dict[str, tuple[Operation, str]] = {
    "abs": (Absolute(), "drop the signs"),
    "exp": (Exp(), "exponential of each entry"),
    "log": (Log(), "natural logarithm of each entry"),
    "sqrt": (Root(Fraction(1, 2)), "root of each entry"),
    "rowsum": (Total(1), "sum each row"),
    "colsum": (Total(0), "sum each column"),
    "rowmax": (Largest(1), "largest of each row"),
    "colmax": (Largest(0), "largest of each column"),
    "tr": (Trace(), "sum the diagonal"),
    "norm": (Norm(), "root of the sum of all squares"),
    "length": (Norm(), "root of the sum of all squares"),
}


def number(value: Fraction | float, place: Place) -> Part:
    text = repr(float(value)).removesuffix(".0")
    if isinstance(value, float):
        text = f"{value:.6g}"
    elif Fraction(text) != value and value.denominator < 10**6:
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


def _is_scalar(part: Part) -> bool:
    return part.step.rows is part.step.columns is SINGLE


def require_product(left: Part, right: Part) -> None:
    is_scaled = _is_scalar(left) or _is_scalar(right)
    if left.step.columns.size != right.step.rows.size and not is_scaled:
        raise right.place.error(misfits.product(left, right))


def product(left: Part, right: Part) -> Part:
    if left.is_number:
        return _scale(left, right)
    require_product(left, right)
    if left.step.columns.size != right.step.rows.size:
        return _scale(left, right) if _is_scalar(left) else _scale(right, left)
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
    """Return left + right, left - right, left * right or left / right."""
    _require_alike(left, sign, right, has_weights=has_weights)
    a, b = left.step, right.step
    for part, other in ((left, b), (right, a)):
        is_repeated = any(x < y for x, y in zip(part.step.shape, other.shape, strict=True))
        if part.has_diag and is_repeated and (sign in "+-" or is_square(other)):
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
    elif sign == "/":
        step, word, title = a.apply(Quotient(), b), "over", "divide entry by entry"
        is_diagonal = left.is_diagonal and left.step.shape == step.shape
    else:
        step, word, title, sign = a * b, "times", "multiply entry by entry", "⊙"
        is_diagonal = any(x.is_diagonal and x.step.shape == step.shape for x in (left, right))
    stem, symbol = f"{left.stem}_{word}_{right.stem}", f"({left.symbol}{sign}{right.symbol})"
    return _mark_diagonal(
        _draft(step, left, right, stem=stem, symbol=symbol, title=title), is_diagonal
    )


def is_square(step: Step) -> bool:
    return step.rows.size == step.columns.size > 1


def _require_alike(left: Part, sign: str, right: Part, *, has_weights: bool) -> None:
    for a, b in ((left.step.rows, right.step.rows), (left.step.columns, right.step.columns)):
        if a.size != b.size and SINGLE not in (a, b):
            raise right.place.error(misfits.entrywise(left, sign, right, has_weights=has_weights))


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


def inverse(base: Part) -> Part:
    """Invert a diagonal, a row or a column entry by entry, where 0 stays 0, or else a matrix."""
    if base.is_diagonal or 1 in base.step.shape:
        return _raise(base, Inverse(), "inv", -1, "invert the diagonal")
    if base.step.rows.size > limits.INVERSE_ROWS:
        raise base.place.error(
            f"an inverse is limited to {limits.INVERSE_ROWS:,} rows. To approach a result such "
            'as (I - 0.1 A)^-1 X by its series, use --formula "0.1 A H + X" --repeat 20.'
        )
    return _raise(base, MatrixInverse(), "inv", -1, "invert")


def root(base: Part, exponent: Fraction | float) -> Part:
    word, what = {-0.5: ("inv_sqrt", "inverse root"), 0.5: ("sqrt", "root")}.get(
        float(exponent), ("pow", "power")
    )
    printed = exponent if word != "pow" else f"({float(exponent):.6g})"
    operation = CheckedInverseRoot() if exponent == -0.5 else Root(exponent)
    return _raise(base, operation, word, printed, f"{what} of the diagonal")


def _raise(base: Part, operation: Operation, word: str, exponent: object, title: str) -> Part:
    stem, symbol = f"{base.stem.removesuffix('_tilde')}_{word}", raise_symbol(base.symbol, exponent)
    title = title if base.is_diagonal else title.replace("the diagonal", "each entry")
    result = _draft(base.step.apply(operation), base, stem=stem, symbol=symbol, title=title)
    return _mark_diagonal(result, base.is_diagonal)


def call(function: str, arguments: Sequence[Part]) -> Part:
    if function == "concat":
        return _concat(arguments)
    if function == "max":
        return _maximum(*arguments)
    (part,) = arguments
    if function in ACTIVATIONS:
        return _activate(function, part)
    if function == "np_diag":
        return _diag(part)
    if function == "diag":
        return replace(_diag(part), is_diag=is_square(part.step), has_diag=is_square(part.step))
    if function == "colmean":
        rows = part.step.rows.size
        means = constant(Fraction(1, rows), f"1/{rows}") * part.step.apply(Total(0))
        return _draft_call(function, means, "average each column", part)
    _require_one_reading(function, part)
    operation, title = _OF_ONE_MATRIX[function]
    name = {"tr": "trace", "length": "norm"}.get(function, function)
    result = _draft_call(name, part.step.apply(operation), title, part)
    return _mark_diagonal(result, part.is_diagonal and function in _KEEP_ZEROS)


def _require_one_reading(function: str, part: Part) -> None:
    step, symbol = part.step, strip_brackets(part.symbol)
    if function == "tr" and step.rows.size != step.columns.size:
        raise part.place.error(
            f"{symbol} is {by(step.shape)}, but only a square matrix has a trace."
        )
    if function == "length" and 1 not in step.shape:
        raise part.place.error(
            "a matrix has several norms. For the Frobenius norm, write "
            f"norm({misfits.as_argument(part.place)})."
        )
    is_multiple = step.operands and step.operands[0].is_number and step.key.startswith(_SCALED)
    if function == "exp" and is_multiple and part.is_fixed and step.is_node_by_node:
        raise part.place.error(
            "this looks like the matrix exponential of a heat kernel, but exp goes entry by entry. "
            "For the matrix exponential, write out its series. For exp of each entry, name the "
            f"matrix first: S = {misfits.as_argument(part.place)}; exp(S)."
        )


def _maximum(left: Part, right: Part | None = None) -> Part:
    if right is None:
        largest = left.step.apply(Largest(0)).apply(Largest(1))
        return _draft_call("max", largest, "largest entry", left)
    _require_alike(left, "max", right, has_weights=False)
    larger = left.step.apply(Larger(), right.step)
    return _draft_call("max", larger, "take the larger", left, right)


def over_edges(function: str, part: Part, edges: Part) -> Part:
    """Return softmax(S, A) or max(H over A)."""
    M, step = edges.step, part.step
    if function == "max over":
        if M.columns.size != step.rows.size:
            raise part.place.error(
                f"{misfits.shapes(step, M)}, but max(H over A) needs a row of H for each node."
            )
        largest = M.apply(NeighbourMax(), step)
        return _draft_call("max", largest, "largest among the neighbours", part, edges)
    if M.shape != step.shape:
        raise part.place.error(
            f"{misfits.shapes(step, M)}, but softmax(S, A) needs a score in S for each entry of A, "
            "as in softmax(X X^T, A)."
        )
    weights = M.apply(EdgeSoftmax(), step)
    result = _draft_call("softmax", weights, "softmax over each row's edges", part, edges)
    return replace(result, role=Role.MIXER) if weights.is_node_by_node else result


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
        f"{by(part.step.shape)}. diag(rowsum({misfits.as_argument(part.place)})) would fit."
    )


def _concat(parts: Sequence[Part]) -> Part:
    first, *others = (part.step for part in parts)
    for part in parts:
        if part.step.rows.size != first.rows.size:
            raise part.place.error(
                f"{misfits.shapes(first, part.step)}, but side by side they need the same number "
                "of rows."
            )
    columns = Axis("column", sum(part.step.columns.size for part in parts))
    return _draft_call("concat", first.apply(Concat(columns), *others), "put side by side", *parts)


class ScaleRows(Product):
    """Multiply a diagonal matrix by another."""

    mixes = False
