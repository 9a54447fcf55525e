"""A parsed formula is a tree. It knows no graph, and so no shapes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeAlias

from gcntrace.formula.lets import Matrix
from gcntrace.formula.messages import Place
from gcntrace.formula.vocabulary import ACTIVATING, INPUT, split_parameter


@dataclass(frozen=True)
class Number:
    place: Place
    value: Fraction | float  # a float only where it is irrational
    is_ones: bool = False  # it stands for a vector of this value, and so is no mere factor


@dataclass(frozen=True)
class Given:
    """This is a matrix of the graph, the features, a column of ones, or the layer's input."""

    place: Place
    name: str
    lag: int = 1  # of the input: 2 is the one before the last


@dataclass(frozen=True)
class Literal:
    """These are numbers from `--let`."""

    place: Place
    matrix: Matrix


@dataclass(frozen=True)
class Parameter:
    place: Place
    name: str  # W, V, b, W0, W_self, …
    values: tuple[Matrix, ...]  # from `--let`: one for all runs, or one for each
    is_first: bool  # of its uses

    @property
    def is_bias(self) -> bool:
        return self.name[0] == "b"


@dataclass(frozen=True)
class Defined:
    """This is the use of a named step."""

    place: Place
    definition: Definition


@dataclass(frozen=True)
class Call:
    place: Place
    function: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Transposed:
    place: Place
    base: Node
    may_be_power: bool  # it was typed ^T, and the formula has a number T


@dataclass(frozen=True)
class Power:
    place: Place
    base: Node
    exponent: Fraction | float


class Link(NamedTuple):
    """A link is an operand with the sign before it."""

    sign: str
    node: Node


@dataclass(frozen=True)
class Product:
    """It is taken from the left. Each sign is @, * or /, and the first is @."""

    place: Place
    links: tuple[Link, ...]


@dataclass(frozen=True)
class Sum:
    """Each sign is + or -, and the first is +."""

    place: Place
    links: tuple[Link, ...]


Node: TypeAlias = (
    Number | Given | Literal | Parameter | Defined | Call | Transposed | Power | Product | Sum
)


@dataclass(frozen=True, eq=False)
class Definition:
    place: Place  # of its name
    key: str
    symbol: str
    node: Node
    is_let: bool
    varies: bool  # from run to run


@dataclass(frozen=True)
class Tree:
    definitions: tuple[Definition, ...]  # each after those that it uses
    result: Node
    letter: str  # of the layer's input
    starts: tuple[Node, ...]  # what that input starts as, oldest first, unless it is X
    given: dict[str, Place]  # the names that it uses and does not define, at their first use
    known: dict[str, Parameter]  # its weights and biases
    transposed: frozenset[str]  # the weights that first come as W^T, and so are out×in
    functions: frozenset[str]
    legend: tuple[str, ...]  # what each symbol was taken to be
    unused: tuple[str, ...]  # of the names in `--let`
    printed: str
    has_unrolled: bool  # it runs a recurrence of its own, up to a stated index

    @property
    def parameters(self) -> list[str]:
        """Return those that `--let` leaves open: by number, and then in the order W, V, b."""

        def rank(name: str) -> tuple[int, int]:
            letter, number, _ = split_parameter(name)
            return int(number or 0), "WVTb".index(letter[0])

        return sorted((name for name, x in self.known.items() if not x.values), key=rank)

    @property
    def weights(self) -> list[str]:
        return [name for name in self.parameters if name[0] != "b"]

    @property
    def numbers(self) -> list[str]:
        """Return its weights' numbers, one for each layer that it spells out. Plain W has ""."""
        numbers = {split_parameter(name)[1] for name in self.known if name[0] != "b"}
        return sorted(numbers, key=lambda number: int(number or -1))

    @property
    def has_input(self) -> bool:
        """Return whether it leads from one matrix to the next, and so can run again."""
        return INPUT in self.given and not self.has_unrolled

    @property
    def is_layer(self) -> bool:
        """Return whether it is written as one layer of many: on X as H, with unnumbered weights."""
        is_numbered = any(split_parameter(name)[1] for name in self.known)
        return self.has_input and self.letter == INPUT and not self.starts and not is_numbered

    @property
    def ending(self) -> str | None:
        """Return the activation around all the rest."""
        if isinstance(self.result, Call) and self.result.function in ACTIVATING:
            return self.result.function
        return None

    @property
    def body(self) -> Node:
        """Return the result before its ending."""
        if self.ending and isinstance(self.result, Call):
            return self.result.arguments[0]
        return self.result

    @cached_property
    def out_by_in(self) -> set[str]:
        """Return the weights whose rows are their width: that of H W^T, and that of W H^T."""
        nodes = [*(x.node for x in self.definitions), self.result]
        on_the_left = {x.name for node in nodes for x in _on_the_left(node, has_left=False)}
        return (on_the_left & set(self.weights)) ^ self.transposed

    @cached_property
    def last_weights(self) -> set[str]:
        """Return the weights whose columns are the result's."""
        named: dict[Definition, set[str]] = {}
        for definition in self.definitions:
            named[definition] = _last_weights(definition.node, named)
        return {name for name in _last_weights(self.result, named) if name[0] != "b"}


def as_weight(node: Node) -> Parameter | None:
    """Return the weight that a node is, or is the transpose of."""
    base = node.base if isinstance(node, Transposed) else node
    return base if isinstance(base, Parameter) and not base.is_bias else None


def _on_the_left(node: Node, *, has_left: bool) -> Iterator[Parameter]:
    """Yield the weights that, at their first use, have a matrix only to their right."""
    parts: list[tuple[Node, bool]] = []
    match node:
        case Call(arguments=arguments):
            parts = [(x, has_left) for x in arguments]
        case Sum(links=links):
            parts = [(x.node, has_left) for x in links]
        case Power(base=base) | Transposed(base=base):
            parts = [(base, has_left and isinstance(node, Power))]
        case Product(links=links):
            first, *others = (x for x in links if not isinstance(x.node, Number))
            parts = [(first.node, has_left), *((x.node, x.sign == "@") for x in others)]
            if (weight := as_weight(first.node)) and weight.is_first and not has_left:
                yield weight
                parts[1:2] = [(x, False) for x, _ in parts[1:2]]  # which gives the weight its size
    for part, has_one in parts:
        yield from _on_the_left(part, has_left=has_one)


def _last_weights(node: Node, named: dict[Definition, set[str]]) -> set[str]:
    parts: list[Node] = []
    match node:
        case Parameter(name=name) | Transposed(base=Parameter(name=name)):
            return {name}
        case Defined(definition=definition):
            return named[definition]
        case Call(function=function) if function in _KEEP_COLUMNS:
            parts = [*node.arguments]
        case Sum(links=links):
            parts = [link.node for link in links]
        case Product(links=links):
            for sign, factor in links:
                if not isinstance(factor, Number):
                    parts = [factor] if sign == "@" else [*parts, factor]
    return {name for part in parts for name in _last_weights(part, named)}


_KEEP_COLUMNS = *ACTIVATING, "abs", "exp", "log", "sqrt", "max", "colsum", "colmean", "colmax"
