"""Parse each clause when its name is first used, and a rule once for each index that is asked."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from gcntrace.errors import by, counted
from gcntrace.formula import folding, tree
from gcntrace.formula.messages import Place
from gcntrace.formula.names import Count, Name, spelling, symbol_of
from gcntrace.formula.statements import Clause, key_of
from gcntrace.formula.tokens import Token, printed
from gcntrace.formula.tree import Node, Number
from gcntrace.formula.vocabulary import FEATURES, GRAPH, INPUT, PARAMETER
from gcntrace.system import limits


class Frame(NamedTuple):
    """These are the names at one place in a formula."""

    scope: Mapping[str, Clause]
    bound: Mapping[str, Node] = {}  # a sum's or a rule's index, or a function's argument

    def binding(self, letter: str, node: Node) -> Frame:
        return Frame(self.scope, {**self.bound, letter: node})

    def has(self, name: str) -> bool:
        return name in self.bound or name in self.scope

    def stated(self, name: Name, position: int) -> list[int]:
        """Return the numbers that have a clause of their own, in the place of one script."""
        numbers = range(limits.FORMULA_TERMS + 1)
        return [k for k in numbers if name.with_script(position, k).text in self.scope]

    def indices(self, names: Iterable[Name]) -> Iterator[tuple[str, list[int]]]:
        """Yield each letter that counts in these names, with the values that were given for it."""
        found: dict[tuple[bool, str], set[int]] = {}  # the weights' come last
        lowest = 0
        for name in names:
            for position, script in enumerate(name.scripts):
                if not isinstance(script, Count):
                    continue
                stated = {k - script.offset for k in self.stated(name, position)}
                stated |= set(range(len(_entries(self.scope.get(name.text)))))
                if key_of(name, is_rule=True) in self.scope:
                    lowest = max(lowest, min(stated, default=0))
                elif stated:
                    is_weight = bool(PARAMETER.fullmatch(name.text))
                    found.setdefault((is_weight, script.letter), set()).update(stated)
        for (_, letter), stated in sorted(found.items()):
            if values := sorted(k for k in stated if k >= lowest):
                yield letter, values


class Definitions:
    def __init__(self, parse: Callable[[Sequence[Token], Frame], Node]) -> None:
        self._parse = parse
        self.made: list[tree.Definition] = []
        self.used: set[Clause] = set()
        self.legend: dict[str, str] = {}
        self.open: list[Clause] = []  # whose right sides are being parsed
        self.varies = False  # whether the innermost has met anything that changes with the run
        self.has_unrolled = False
        self._nodes: dict[tuple[Clause, int | None], Node] = {}

    def visible(self, key: str, frame: Frame) -> Clause | None:
        """Return the clause of this key. On its own right side, a name means what it did before."""
        clause = frame.scope.get(key)
        return clause.outer.get(key) if clause and self.open[-1:] == [clause] else clause

    def clause_of(self, name: Name, frame: Frame) -> Clause | None:
        """Return the clause of a matrix or a number. Z⁽ˡ⁾ may be written Z, and α_k may be α."""
        plain = self.visible(name.text, frame)
        rule = self.visible(key_of(name, is_rule=True), frame)
        if name.counter:
            is_alike = rule and (rule.origin == "let" or rule.name.counter == name.counter)
            clause = rule if is_alike else plain
        else:
            clause = plain if plain or name.text in (*GRAPH, *FEATURES, INPUT) else rule
        return None if clause and clause.parameters else clause

    def number_of(self, letter: str, frame: Frame) -> Fraction | float | None:
        node, clause = frame.bound.get(letter), frame.scope.get(letter)
        if node is None and clause and clause not in self.open and _may_be_number(clause):
            node = self.use(clause, clause.place)
        return node.value if isinstance(node, Number) else None

    def use(self, clause: Clause, place: Place, index: int | None = None) -> Node:
        """Return what a clause's name stands for; that of a rule, at this index."""
        if (clause, index) not in self._nodes:
            if clause in self.open and index is None:
                raise clause.place.error("this is needed for its own definition. Break the circle.")
            self._nodes[clause, index] = self._evaluate(clause, index)
        node = self._nodes[clause, index]
        self.varies |= isinstance(node, tree.Defined) and node.definition.varies
        return replace(node, place=place)

    def _evaluate(self, clause: Clause, index: int | None) -> Node:
        name, frame = clause.name, Frame(clause.scope)
        if (count := name.counter) and index is not None:
            name = name.with_script(name.scripts.index(count), index)
            frame = frame.binding(count.letter, folding.number(clause.place, index - count.offset))
        self.note(clause)
        with self._inside(clause):
            matrix = clause.matrix
            node = (
                tree.Literal(clause.place, matrix) if matrix else self._parse(clause.tokens, frame)
            )
            return self.define(clause, name, node, varies=self.varies)

    @contextmanager
    def _inside(self, clause: Clause) -> Iterator[None]:
        outside, self.varies = self.varies, False
        self.open.append(clause)
        yield
        self.open.pop()
        self.varies |= outside

    def define(self, clause: Clause, name: Name, node: Node, *, varies: bool) -> Node:
        if isinstance(node, Number):
            return node
        key, symbol = name.text, symbol_of(name, clause.left)
        if re.search(r"_\{?[0-9]+\}?$", clause.place.text) and not PARAMETER.fullmatch(key):
            key = re.sub("_?([0-9]+)$", r"_\1", key)  # as it was typed
        is_let = clause.origin == "let"
        self.made.append(tree.Definition(clause.place, key, symbol, node, is_let, varies))
        return tree.Defined(clause.place, self.made[-1])

    def note(self, clause: Clause) -> None:
        self.used.add(clause)
        if clause.origin == "let":
            meaning = f"= {printed(clause.tokens)}"
            if clause.matrix:
                meaning = f"is the given {by(clause.matrix.shape)} matrix"
            self.legend[clause.key] = f"{printed(clause.left)} {meaning}"

    def indexed(self, name: Name, place: Place, frame: Frame) -> Node | None:
        """Return a rule's matrix at a numbered index, or that entry of a flat list."""
        for position, index in enumerate(name.scripts):
            if not isinstance(index, int) or index < 0:
                continue
            stem = name.without(position)
            if rule := frame.scope.get(key_of(stem, is_rule=True)):
                if rule.name.base not in spelling(rule.tokens):
                    return self.use(rule, place, None if rule.matrix else index)
                return self._unrolled(rule, name, position, place, frame)
            clause = frame.scope.get(stem.text)
            # Outside a sum, the p_0 of a p with a number for each node is no single entry.
            is_whole = clause and clause.matrix and clause.matrix.nodes and not frame.bound
            entries = [] if is_whole or name.raised else _entries(clause)
            if clause and index < len(entries):
                self.note(clause)
                return folding.typed(place, entries[index])
        return None

    def _unrolled(
        self, rule: Clause, name: Name, position: int, place: Place, frame: Frame
    ) -> Node:
        """Return a recurrence's matrix, made upwards from its start so that none nests."""
        index = int(str(name.scripts[position]))
        if index == 0:
            start = self.visible(name.without(position).text, frame)
            return self.use(start, place) if start else self._parse(_features(place), frame)
        if index > limits.FORMULA_TERMS:
            raise place.error(f"an index is limited to {limits.FORMULA_TERMS}. Use --repeat.")
        self.has_unrolled = True
        first = max((k for k in frame.stated(name, position) if k < index), default=0) + 1
        for k in range(first, index + 1):
            if (rule, k) not in self._nodes and rule in self.open:
                raise place.error(
                    "this index is not below the one on the left side. A step can use only "
                    "earlier ones, as in x_k = A x_{k-1}."
                )
            node = self.use(rule, place, k)
        return node

    def apply(self, function: Clause, arguments: Sequence[Node], place: Place) -> Node:
        if len(arguments) != len(function.parameters):
            raise place.error(f"this takes {counted(len(function.parameters), 'argument')}.")
        frame = Frame(function.scope)
        for letter, node in zip(function.parameters, arguments, strict=True):
            argument = Clause(Name(f"{function.name.base}_{letter}"), node.place, ())
            frame = frame.binding(letter, self.define(argument, argument.name, node, varies=True))
        with self._inside(function):
            return replace(self._parse(function.tokens, frame), place=place)


def _features(place: Place) -> list[Token]:
    return [Token("letter", "X", place), Token("end", "", place)]


def _may_be_number(clause: Clause) -> bool:
    is_plain = {"A", "X", "H", "W"}.isdisjoint(x.text for x in clause.tokens)
    return is_plain and not (clause.matrix or clause.parameters)


def _entries(clause: Clause | None) -> list[float]:
    """Return the numbers of a list, a row or a column, and none for any other clause."""
    if clause and clause.matrix and 1 in clause.matrix.shape:
        return list(clause.matrix.values.ravel().tolist())
    return []
