"""A formula is a graph of steps. A step holds no value: only how to get one."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from gcntrace.algebra.axes import Axis, Role
from gcntrace.algebra.operations import TIGHT, Constant, Input, Operation
from gcntrace.algebra.operations.arithmetic import Hadamard, Product, Sum, Transpose
from gcntrace.algebra.symbols import transposed


@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """A step is one operation on other steps. Those with a key are the ones a trace shows.

    >>> nodes = Axis("node", 3)
    >>> A, I = given("A", nodes, nodes), given("I", nodes, nodes)
    >>> ((A + I) @ A.T).named("B").formula
    'B = (A + I) Aᵀ'
    """

    operation: Operation
    operands: tuple[Step, ...]
    rows: Axis
    columns: Axis
    key: str = ""
    symbol: str = ""
    title: str = ""
    role: Role = Role.OTHER
    layer: int | None = None  # counted from 0; the graph's own steps belong to none
    origin: str = ""  # where in a formula it was typed

    def named(
        self,
        key: str,
        symbol: str = "",
        title: str = "",
        *,
        role: Role = Role.OTHER,
        layer: int | None = None,
    ) -> Step:
        return replace(self, key=key, symbol=symbol or key, title=title, role=role, layer=layer)

    def named_like(self, other: Step) -> Step:
        return self.named(other.key, other.symbol, other.title, role=other.role, layer=other.layer)

    def unnamed(self) -> Step:
        return self.named("")

    def apply(self, operation: Operation, *others: Step) -> Step:
        return make(operation, self, *others)

    def __matmul__(self, other: Step) -> Step:
        if ONE in (self, other):
            return other if self is ONE else self
        return make(Product(), self, other)

    def __add__(self, other: Step) -> Step:
        return 2 * self if other is self else make(Sum(1), self, other)

    def __sub__(self, other: Step) -> Step:
        return make(Sum(-1), self, other)

    def __rsub__(self, number: float) -> Step:
        return constant(number) - self

    def __mul__(self, other: Step) -> Step:
        if ONE in (self, other):
            return other if self is ONE else self
        return make(Hadamard(), self, other)

    def __rmul__(self, number: float) -> Step:
        return constant(number) * self

    @property
    def T(self) -> Step:
        if not self.key and isinstance(self.operation, Transpose):
            return self.operands[0]
        if not self.key and isinstance(self.operation, Product):
            return self.operands[1].T @ self.operands[0].T
        symbol = transposed(self.symbol) if self.symbol else ""
        return replace(make(Transpose(), self), symbol=symbol)

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.size, self.columns.size

    @property
    def is_given(self) -> bool:
        return isinstance(self.operation, Input)

    @property
    def has_arithmetic(self) -> bool:
        return not (self.is_given or self.operation.is_recorded or self.operation.provenance)

    @property
    def is_node_by_node(self) -> bool:
        return self.rows.is_nodes and self.columns.is_nodes

    @property
    def is_relation(self) -> bool:
        """Return whether it links entities: nodes to nodes, edges to nodes, graphs to nodes, …"""
        return self.rows.is_entities and self.columns.is_entities

    @cached_property
    def pattern(self) -> Step | None:
        return self.operation.pattern(self) if self.is_relation else None

    @property
    def is_by_node(self) -> bool:
        """Return whether it holds a row, or a column, of features for each node."""
        return (self.rows.is_nodes or self.columns.is_nodes) and not self.is_relation

    @property
    def is_number(self) -> bool:
        return self.shape == (1, 1) and not self.key

    def spelled(self) -> list[str | Step]:
        """Return the right-hand side as signs and matrices, down to those that have a symbol."""
        tokens: list[str | Step] = []
        precedence = self.operation.precedence
        for token in self.operation.notation(*self.operands):
            if isinstance(token, str) or token.symbol:
                tokens.append(token)
            elif token.operation.precedence < precedence < TIGHT:
                tokens += ["(", *token.spelled(), ")"]
            else:
                tokens += token.spelled()
        return tokens

    @property
    def formula(self) -> str:
        words = [token if isinstance(token, str) else token.symbol for token in self.spelled()]
        if len(words) == 3 and words[2] == ")" and re.fullmatch(r"\([^()]*\)", words[1]):
            words[1] = words[1][1:-1]  # a function's own brackets serve
        right = " ".join(word for word in words if word != "·")
        right = right.replace("( ", "(").replace(" )", ")").replace(" ,", ",")
        if right in ("", self.symbol) or (self.is_given and right == self.key):
            return self.symbol
        return f"{self.symbol} = {right}"

    def __repr__(self) -> str:
        return f"<Step {self.key or type(self.operation).__name__} {self.shape}>"


def make(operation: Operation, *operands: Step) -> Step:
    return Step(operation, operands, *operation.axes(*operands))


def given(
    name: str, rows: Axis, columns: Axis, *, title: str = "", role: Role = Role.OTHER
) -> Step:
    return make(Input(name, rows, columns)).named(name, title=title, role=role)


def constant(number: float | Fraction, text: str = "") -> Step:
    return make(Constant(number, text))


ONE = constant(1)  # ∂Loss/∂Loss. Products drop it, so that a gradient reads as it would on paper.


def superscript(number: int) -> str:
    return f"({number})".translate(str.maketrans("(0123456789)", "⁽⁰¹²³⁴⁵⁶⁷⁸⁹⁾"))


def subscript(number: int) -> str:
    return str(number).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def walk(outputs: Iterable[Step], known: Container[Step] = ()) -> list[Step]:
    """Return every step that the outputs need, operands first, stopping short of `known`."""
    order: list[Step] = []
    visited: set[Step] = set()
    pending = [(step, False) for step in outputs][::-1]
    while pending:  # not recursive: a formula may be a thousand layers deep
        step, expanded = pending.pop()
        if expanded:
            order.append(step)
        elif step not in visited and step not in known:
            visited.add(step)
            pending.append((step, True))
            pending += [(operand, False) for operand in reversed(step.operands)]
    return order


class Outside:
    """Contain every step that another container does not, so that a walk stays inside that."""

    def __init__(self, steps: Container[Step]) -> None:
        self._steps = steps

    def __contains__(self, step: object) -> bool:
        return step not in self._steps


def by_key(outputs: Iterable[Step]) -> dict[str, Step]:
    return {step.key: step for step in walk(outputs) if step.key}


def with_role(steps: Iterable[Step], *roles: Role) -> list[Step]:
    return [step for step in steps if step.role in roles]


def is_origin(step: Step) -> bool:
    """Return whether its rows are what each node brings: its features, or weights of its own."""
    return step.rows.is_nodes and step.role in (Role.FEATURES, Role.DESCRIPTOR, Role.WEIGHT)


def is_nodes_value(step: Step) -> bool:
    """Return whether it holds each node's value: made from the features, and not the labels."""
    order = walk([step])
    return step.is_by_node and any(map(is_origin, order)) and not with_role(order, Role.LABEL)


def named_operands(step: Step) -> list[Step]:
    """Return the nearest steps with a key that this one is computed from."""
    found, pending = [], list(step.operands[::-1])
    while pending:
        operand = pending.pop()
        if operand.key:
            found.append(operand)
        else:
            pending += operand.operands[::-1]
    return list(dict.fromkeys(found))


def downstream(order: Iterable[Step], is_source: Callable[[Step], bool]) -> set[Step]:
    """Return the sources among steps in walking order, and all that depend on them."""
    found: set[Step] = set()
    for step in order:
        if is_source(step) or not found.isdisjoint(step.operands):
            found.add(step)
    return found


def rewrite(outputs: Iterable[Step], change: Callable[[Step], Step]) -> Mapping[Step, Step]:
    """Apply `change` to every step, operands first, and return each step's counterpart.

    Steps that no change reaches stay the same objects, so their values can be reused.
    """
    new: dict[Step, Step] = {}
    for step in walk(outputs):
        new[step] = change(_replace_operands(step, new))
    return new


def replaced(output: Step, changes: Mapping[Step, Step]) -> Step:
    """Return the formula with these steps in the place of those. It does not look behind them."""
    new = dict(changes)
    for step in walk([output], known=changes):
        new[step] = _replace_operands(step, new)
    return new[output]


def _replace_operands(step: Step, new: Mapping[Step, Step]) -> Step:
    operands = tuple(new[operand] for operand in step.operands)
    return step if operands == step.operands else replace(step, operands=operands)


def substitute(output: Step, changes: Mapping[str, Callable[[Step], Step]]) -> Step:
    """Return the formula with the steps of these keys changed. Each keeps its name."""

    def change(step: Step) -> Step:
        if step.key not in changes:
            return step
        return changes[step.key](step).named_like(step)

    return rewrite([output], change)[output]
