"""A parsed formula is a tree. It knows no graph, and so no shapes."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from gcntrace.formula.messages import Place
from gcntrace.formula.vocabulary import ACTIVATING, INPUT, PARAMETER


@dataclass(frozen=True)
class Number:
    place: Place
    value: Fraction
    is_ones: bool = False  # it stands for a vector of this value, and so is no mere factor


@dataclass(frozen=True)
class Name:
    """This names a matrix of the graph, the features, or a step of the formula."""

    place: Place
    name: str


@dataclass(frozen=True)
class Parameter:
    place: Place
    name: str  # as typed: W, V, b, W0, …

    @property
    def is_bias(self) -> bool:
        return self.name[0] == "b"


@dataclass(frozen=True)
class Call:
    place: Place
    function: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Transposed:
    place: Place
    base: Node
    may_be_power: bool = False  # it was typed ^T, and the formula has a number T


@dataclass(frozen=True)
class Power:
    place: Place
    base: Node
    exponent: Fraction


class Link(NamedTuple):
    """A link is an operand with the sign before it."""

    sign: str
    node: Node


@dataclass(frozen=True)
class Product:
    """It is taken from the left. Each sign is @ or *, and the first is @."""

    place: Place
    links: tuple[Link, ...]


@dataclass(frozen=True)
class Sum:
    """Each sign is + or -, and the first is +."""

    place: Place
    links: tuple[Link, ...]


Node: TypeAlias = Number | Name | Parameter | Call | Transposed | Power | Product | Sum


class Definition(NamedTuple):
    place: Place  # of its name
    name: str
    node: Node


@dataclass(frozen=True)
class Tree:
    definitions: tuple[Definition, ...]
    result: Node
    given: dict[str, Place]  # the names that it uses and does not define, at their first use
    transposed: frozenset[str]  # the weights that first come as W^T, and so are out×in
    functions: frozenset[str]

    @property
    def parameters(self) -> list[str]:
        """Return their names by number, and then in the order W, V, b."""
        names = filter(PARAMETER.fullmatch, self.given)
        return sorted(names, key=lambda name: (int(name[1:] or 0), "WVb".index(name[0])))

    @property
    def weights(self) -> list[str]:
        return [name for name in self.parameters if name[0] != "b"]

    @property
    def numbers(self) -> list[str]:
        """Return its weights' numbers, one for each layer that it spells out. Plain W has ""."""
        return list(dict.fromkeys(name[1:] for name in self.weights))

    @property
    def is_layer(self) -> bool:
        """Return whether it leads from any H to the next, and so can run again."""
        return INPUT in self.given and not any(name[1:] for name in self.parameters)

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

    @property
    def last_weights(self) -> set[str]:
        """Return the weights whose columns are the result's."""
        named: dict[str, set[str]] = {}
        for _, name, node in self.definitions:
            named[name] = _last_weights(node, named)
        return _last_weights(self.result, named) & set(self.weights)


def _last_weights(node: Node, named: dict[str, set[str]]) -> set[str]:
    parts: list[Node] = []
    match node:
        case Parameter(name=name) | Transposed(base=Parameter(name=name)):
            return {name}
        case Name(name=name):
            return named.get(name, set())
        case Call(function=function) if function in (*ACTIVATING, "colsum", "colmean"):
            parts = [*node.arguments]
        case Sum(links=links):
            parts = [link.node for link in links]
        case Product(links=links):
            for sign, factor in links:
                if not isinstance(factor, Number):
                    parts = [factor] if sign == "@" else [*parts, factor]
    return {name for part in parts for name in _last_weights(part, named)}
