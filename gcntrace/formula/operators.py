"""Sums, products and powers of parts. Each checks its shapes, and says what its result is for."""

from __future__ import annotations

from dataclasses import replace
from fractions import Fraction

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.operations.arithmetic import Product
from gcntrace.algebra.operations.edges import EdgeDot
from gcntrace.algebra.operations.entrywise import Entrywise, Inverse, InverseRoot, Nonzero
from gcntrace.algebra.steps import Step, constant
from gcntrace.algebra.storage import Array
from gcntrace.formula import messages
from gcntrace.formula.messages import Place
from gcntrace.formula.naming import Part, bare, joined_stems, joined_symbols, raised


def number(value: Fraction, place: Place) -> Part:
    text = repr(float(value)).removesuffix(".0")
    if Fraction(text) != value and value.denominator < 10**6:
        text = f"({value})"
    step = constant(value, text)
    return Part(step=step, place=place, stem="number", symbol=text, is_fixed=True, is_number=True)


def made(step: Step, *operands: Part, stem: str, symbol: str, title: str) -> Part:
    """A draft, with the role that its shape suggests."""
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


def diagonal(part: Part, is_diagonal: bool = True) -> Part:
    """A diagonal matrix mixes no rows."""
    return replace(part, is_diagonal=True, role=Role.OTHER) if is_diagonal else part


def transposed(part: Part) -> Part:
    step = part.step.T
    return replace(part, step=step, stem=f"{part.stem}T", symbol=step.symbol)


def scaled(factor: Part, part: Part) -> Part:
    stem, symbol, title = f"scaled_{part.stem}", joined_symbols(factor, part), "scale"
    if factor.symbol == "-1":
        stem, symbol, title = f"minus_{part.stem}", f"(-{part.symbol})", "change the sign"
    result = made(factor.step * part.step, factor, part, stem=stem, symbol=symbol, title=title)
    return diagonal(replace(result, is_diag=part.is_diag), part.is_diagonal)


def require_product(left: Part, right: Part) -> None:
    if left.step.columns.size != right.step.rows.size:
        raise right.place.error(messages.product_misfit(left.step, right.step))


def product(left: Part, right: Part) -> Part:
    if left.is_number:
        return scaled(left, right)
    require_product(left, right)
    step = left.step.apply(ScaleRows(), right.step) if left.is_diagonal else left.step @ right.step
    stem, symbol = joined_stems(left, right), joined_symbols(left, right)
    result = made(step, left, right, stem=stem, symbol=symbol, title=_purpose(left, right))
    return diagonal(result, left.is_diagonal and right.is_diagonal)


def _purpose(left: Part, right: Part) -> str:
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
    """left + right, left - right or left * right."""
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
    return diagonal(made(step, left, right, stem=stem, symbol=symbol, title=title), is_diagonal)


def is_square(step: Step) -> bool:
    return step.rows.size == step.columns.size > 1


def _fit(a: Axis, b: Axis) -> bool:
    return a.size == b.size or SINGLE in (a, b)


def edges_of(mask: Part) -> Part:
    stem, symbol = f"edges_{mask.stem}", f"nonzero({bare(mask.symbol)})"
    edges = made(mask.step.apply(Nonzero()), mask, stem=stem, symbol=symbol, title="mark the edges")
    return replace(edges, role=Role.LINKS)


def product_on_edges(edges: Part, left: Part, right: Part) -> Part:
    """Only those cells of a product where `edges` has a 1."""
    step = edges.step.apply(EdgeDot(), left.step, right.step.T)
    title = "compare the ends of each edge"
    return made(step, edges, left, right, stem="E", symbol="E", title=title)


def weighed(mask: Part, on_edges: Part) -> Part:
    result = entrywise(mask, "*", on_edges, has_weights=False)
    return replace(result, step=mask.step * on_edges.step)


def next_power(power: Part, base: Part, exponent: int) -> Part:
    """base^exponent, from the power before it."""
    stem, symbol = f"{base.stem}_pow{exponent}", raised(base.symbol, exponent)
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
    symbol = raised(base.symbol, exponent)
    return diagonal(made(base.step.apply(operation), base, stem=stem, symbol=symbol, title=title))


class ScaleRows(Product):
    """A diagonal matrix times another."""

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
