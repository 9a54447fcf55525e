"""Find what each name stands for: a clause, the layer's input, a weight, or one of ours."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from gcntrace.errors import GcntraceError, by, counted
from gcntrace.formula import folding, messages, tree, vocabulary
from gcntrace.formula.messages import Place
from gcntrace.formula.names import Count, Name, spelling, symbol_of
from gcntrace.formula.parser import Parser
from gcntrace.formula.statements import Clause, key_of
from gcntrace.formula.tokens import printed, tokens
from gcntrace.formula.tree import Node, Number
from gcntrace.formula.vocabulary import DERIVED, FEATURES, GRAPH, INPUT, PARAMETER
from gcntrace.system import limits


class Frame(NamedTuple):
    """These are the names at one place in a formula."""

    scope: Mapping[str, Clause]
    bound: Mapping[str, Node] = {}  # a sum's or a rule's index, or a function's argument

    def binding(self, letter: str, node: Node) -> Frame:
        return Frame(self.scope, {**self.bound, letter: node})


class Update(NamedTuple):
    """This letter is the layer's input. The result's left side says which, and how it counts."""

    letter: str = INPUT
    counter: Count | None = None


class Meanings:
    def __init__(
        self, counters: set[str], update: Update | None, nodes: int, *, has_w: bool
    ) -> None:
        self.counters, self.nodes, self.has_w = counters, nodes, has_w
        self.update, self.is_updating = update or Update(), update is not None
        self.definitions: list[tree.Definition] = []
        self.given: dict[str, Place] = {}
        self.parameters: dict[str, tree.Parameter] = {}
        self.transposed: set[str] = set()
        self.functions: set[str] = set()
        self.legend: dict[str, str] = {}
        self.used: set[Clause] = set()
        self.starts: list[Node] = []
        self.stray_h: Place | None = None  # an H without a meaning, beside another input
        self.has_unrolled = False
        self.depth = self._work = 0
        self._open: list[Clause] = []  # whose right sides are being parsed
        self._nodes: dict[tuple[Clause, int | None], Node] = {}
        self._derived: dict[tuple[str, Clause], Clause] = {}
        self._spellings: dict[str, tuple[object, Place]] = {}
        self._replaced: Clause | None = None  # what the input's letter meant at its first use
        self._is_starting = self._varies = False

    def find(self, name: Name, place: Place, frame: Frame) -> Node | None:
        if name.text in frame.bound and not name.scripts:
            return replace(frame.bound[name.text], place=place)
        typed, name = name, self._resolved(name, frame)
        if name.raised == "power" and not self._takes_power_as_script(typed, name, frame):
            return None
        if name.raised == "factor" and self.is_defined(Name(str(_letter(typed))), frame):
            return None
        clause = self._clause_of(name, frame)
        is_own_step = clause and clause.name and clause.name.counter and clause.origin != "let"
        if not is_own_step and (node := self._input(name, place, frame, clause)):
            return node
        node = self._use(clause, name, place) if clause else self._indexed(name, place, frame)
        node = node or self._ours(name, place, frame)
        if isinstance(node, tree.Parameter) or (node and name.counter and not clause):
            self._require_one_spelling(name.text, typed, place)
        return node

    def _resolved(self, name: Name, frame: Frame) -> Name:
        """Return it with a number for each letter that has one, and with Θ as W if W is free."""
        scripts = list(name.scripts)
        for position, script in enumerate(scripts):
            if isinstance(script, Count):
                value = self.number_of(script.letter, frame)
                if value is not None and not value % 1:
                    scripts[position] = int(value) + script.offset
        base = name.base if self.has_w else re.sub("^Theta", "W", name.base)
        return name._replace(base=base, scripts=tuple(scripts))

    def _takes_power_as_script(self, typed: Name, name: Name, frame: Frame) -> bool:
        """Return whether a letter that is raised without brackets is part of the name, as in hˡ."""
        if isinstance(typed.scripts[0], str) and name.text in frame.scope:
            return True
        if self.number_of(str(_letter(typed)).partition("+")[0], frame) is not None:
            return False
        is_updated = name.text == self.update.letter
        return is_updated or bool(PARAMETER.fullmatch(name.text) and self._is_weight(name, frame))

    def _is_weight(self, name: Name, frame: Frame) -> bool:
        clause = self._clause_of(name, frame) or frame.scope.get(name.base)
        return clause is None or clause.matrix is not None

    def number_of(self, letter: str, frame: Frame) -> Fraction | float | None:
        node = frame.bound.get(letter)
        clause = frame.scope.get(letter)
        if node is None and clause and clause not in self._open and _may_be_number(clause):
            node = self.evaluate(clause)
        return node.value if isinstance(node, Number) else None

    def is_defined(self, name: Name, frame: Frame) -> bool:
        return name.text in frame.bound or name.text in frame.scope

    # Clauses

    def _visible(self, key: str, frame: Frame) -> Clause | None:
        """Return the clause of this key. On its own right side, a name means what it did before."""
        clause = frame.scope.get(key)
        return clause.outer.get(key) if clause and self._open[-1:] == [clause] else clause

    def _clause_of(self, name: Name, frame: Frame) -> Clause | None:
        plain = self._visible(name.text, frame)
        rule = self._visible(key_of(name, is_rule=True), frame)
        if rule and rule.name and rule.origin != "let" and name.counter:
            rule = rule if rule.name.counter == name.counter else None
        elif not name.counter and name.text in (*GRAPH, *FEATURES, INPUT):
            rule = None
        clause = (rule or plain) if name.counter else (plain or rule)
        return None if clause and clause.parameters else clause

    def _use(self, clause: Clause, name: Name, place: Place) -> Node:
        if clause.matrix and PARAMETER.fullmatch(name.text) and not clause.matrix.is_adjacency:
            return self._parameter(name, place, [clause])
        node = self.evaluate(clause)
        self._varies |= isinstance(node, tree.Defined) and node.definition.varies
        return replace(node, place=place)

    def evaluate(self, clause: Clause, index: int | None = None) -> Node:
        """Return what a clause's name stands for; that of a rule, at this index."""
        assert clause.name
        if (clause, index) in self._nodes:
            return self._nodes[clause, index]
        if clause in self._open and index is None:
            raise clause.place.error(
                "this name is needed for its own definition. Break the circle."
            )
        name, frame = clause.name, Frame(clause.scope)
        if (count := name.counter) and index is not None:
            at = Number(clause.place, Fraction(index - count.offset))
            name = name.with_script(name.scripts.index(count), index)
            frame = frame.binding(count.letter, at)
        self._note(clause)
        if clause.matrix:
            node: Node = tree.Literal(clause.place, clause.matrix)
            self._nodes[clause, index] = self._define(clause, name, node, varies=False)
            return self._nodes[clause, index]
        is_start = self.is_updating and name.text == f"{self.update.letter}0"
        with self._inside(clause, is_start=is_start):
            node = Parser(clause.tokens, self, frame).whole()
            self._nodes[clause, index] = self._define(clause, name, node, varies=self._varies)
        return self._nodes[clause, index]

    @contextmanager
    def _inside(self, clause: Clause, *, is_start: bool) -> Iterator[None]:
        before = self._varies, self._is_starting
        self._open.append(clause)
        self._varies, self._is_starting = False, self._is_starting or is_start
        try:
            yield
        finally:
            self._open.pop()
            self._varies, self._is_starting = before

    def _define(self, clause: Clause, name: Name, node: Node, *, varies: bool) -> Node:
        if isinstance(node, Number):
            return node
        key, symbol = name.text, symbol_of(name, clause.left)
        if re.search(r"_\{?[0-9]+\}?$", clause.place.text) and not PARAMETER.fullmatch(key):
            key = re.sub("_?([0-9]+)$", r"_\1", key)
        definition = tree.Definition(
            clause.place, key, symbol, node, is_let=clause.origin == "let", varies=varies
        )
        self.definitions.append(definition)
        return tree.Defined(clause.place, definition)

    def _note(self, clause: Clause) -> None:
        self.used.add(clause)
        if clause.origin == "let":
            meaning = f"= {printed(clause.tokens)}"
            if clause.matrix:
                meaning = f"is the given {by(clause.matrix.shape)} matrix"
            self.legend[clause.key] = f"{printed(clause.left)} {meaning}"

    def _indexed(self, name: Name, place: Place, frame: Frame) -> Node | None:
        """Return a rule's matrix at a numbered index, or that entry of a flat list."""
        for position, index in enumerate(name.scripts):
            if not isinstance(index, int) or index < 0:
                continue
            stem = name.without(position)
            if rule := frame.scope.get(key_of(stem, is_rule=True)):
                node = self._unrolled(rule, stem, index, name, place, frame)
                self._varies |= isinstance(node, tree.Defined) and node.definition.varies
                return node
            clause = frame.scope.get(stem.text)
            if clause and clause.matrix and index < _length(clause) and not name.raised:
                self._note(clause)
                return folding.typed(place, float(clause.matrix.values[index]))
        return None

    def _unrolled(
        self, rule: Clause, stem: Name, index: int, name: Name, place: Place, frame: Frame
    ) -> Node | None:
        if rule.matrix:
            return self._use(rule, name, place)
        assert rule.name
        if rule.name.base not in spelling(rule.tokens):
            return replace(self.evaluate(rule, index), place=place)
        if index == 0:
            start = self._visible(stem.text, frame)
            return self.evaluate(start) if start else self._ours(Name("X"), place, frame)
        if index > limits.FORMULA_TERMS:
            raise place.error(f"an index is limited to {limits.FORMULA_TERMS}. Use --repeat.")
        self.has_unrolled = True
        stated = [k for k in self._stated(name, name.scripts.index(index), frame) if k < index]
        for k in range(max(stated, default=0) + 1, index + 1):  # upwards, so none nests in another
            if (rule, k) not in self._nodes and self._open.count(rule) > 1:
                raise place.error("this index is not below the one on the left side.")
            node = self.evaluate(rule, k)
        return replace(node, place=place)

    def _stated(self, name: Name, position: int, frame: Frame) -> list[int]:
        """Return the numbers that have a clause of their own, in the place of one script."""
        numbers = range(limits.FORMULA_TERMS + 1)
        return [k for k in numbers if name.with_script(position, k).text in frame.scope]

    def find_indices(
        self, names: Iterable[Name], letters: Sequence[str], frame: Frame
    ) -> tuple[str, list[int]] | None:
        """Return the index of a sum without a range, and its values: those that were given."""
        found: dict[tuple[bool, str], set[int]] = {}  # the weights' count only if no others do
        lowest = 0
        for name in (self._resolved(x, frame) for x in names):
            for position, script in enumerate(name.scripts):
                if not isinstance(script, Count) or script.letter not in (letters or self.counters):
                    continue
                stated = {k - script.offset for k in self._stated(name, position, frame)}
                stated |= set(range(_length(frame.scope.get(name.text))))
                if key_of(name, is_rule=True) in frame.scope:
                    lowest = max(lowest, min(stated, default=0))
                elif stated:
                    is_weight = bool(PARAMETER.fullmatch(name.text))
                    found.setdefault((is_weight, script.letter), set()).update(stated)
        for (_, letter), stated in sorted(found.items()):
            if values := sorted(k for k in stated if k >= lowest):
                return letter, values
        return None

    # Functions

    def find_function(self, name: Name, frame: Frame) -> str | Clause | None:
        clause = self._visible(name.text, frame)
        if name.raised == "factor" or name.text in frame.bound:
            return None
        if clause is None:
            return None if name.counter else vocabulary.find_function(name.text)
        other = vocabulary.find_function(spelling(clause.tokens))
        if clause.parameters or (other and spelling(clause.tokens) not in clause.scope):
            self._note(clause)
            return clause if clause.parameters else other
        return None

    def apply(self, function: Clause, arguments: Sequence[Node], place: Place) -> Node:
        if len(arguments) != len(function.parameters):
            raise place.error(f"this takes {counted(len(function.parameters), 'argument')}.")
        frame, varies = Frame(function.scope), self._varies
        for letter, node in zip(function.parameters, arguments, strict=True):
            if not isinstance(node, Number):
                key = f"argument{len(self.definitions)}"
                self.definitions.append(tree.Definition(node.place, key, letter, node, False, True))
                node = tree.Defined(node.place, self.definitions[-1])
            frame = frame.binding(letter, node)
        with self._inside(function, is_start=False):
            node = Parser(function.tokens, self, frame).whole()
            varies |= self._varies
        self._varies = varies
        return replace(node, place=place)

    # The layer's input

    def _input(self, name: Name, place: Place, frame: Frame, clause: Clause | None) -> Node | None:
        letter, count = self.update
        if name.text == f"{letter}0" and not clause:
            features = Name("H0" if letter == INPUT else "X")
            return self._start(place, frame) or self._ours(features, place, frame)
        if name.text != letter or self._is_starting:
            return None
        if count and not name.counter and letter != INPUT:
            return None  # beside X⁽ˡ⁾, a plain X is what it started as
        if INPUT not in self.given:
            if clause and clause.origin != "let" and not self.is_updating:
                return None
            self._replaced = clause
            self.starts += filter(None, [self._start(place, frame)])
        if clause is not self._replaced:
            return None
        lag = 1
        if count and name.counter and name.counter.letter == count.letter:
            lag = count.offset - name.counter.offset
        if lag < 1 or not (count and name.counter):
            self._require_one_spelling(letter, name, place)
        self._require_starts(lag, place, frame)
        self._varies = True
        self.given.setdefault(INPUT, place)
        return tree.Given(place, INPUT, max(lag, 1))

    def _start(self, place: Place, frame: Frame) -> Node | None:
        """Return what the input starts as, unless that is the features."""
        letter = self.update.letter
        if INPUT in self.given:
            return replace(self.starts[0], place=place) if self.starts else None
        for key in (f"{letter}0", letter, "X"):
            if clause := self._visible(key, frame):
                if key == "X" != letter and clause.origin == "step":
                    raise place.error(messages.out_of_date(letter, "X"))
                return self._as_start(clause, place)
        return None

    def _as_start(self, clause: Clause, place: Place) -> Node:
        before, self._is_starting = self._is_starting, True
        node = self.evaluate(clause)
        self._is_starting = before
        if isinstance(node, Number):
            if not node.is_ones or not clause.name:
                raise clause.place.error("a start is a matrix. For a column, write 1/N ones.")
            node = self._define(clause, clause.name, folding.as_matrix(node), varies=False)
        return replace(node, place=place)

    def _require_starts(self, lag: int, place: Place, frame: Frame) -> None:
        """Take the further starts of a recurrence that looks back more than one step."""
        while max(len(self.starts), 1) < lag:
            self.starts = self.starts or [tree.Given(place, "X")]
            key = f"{self.update.letter}{len(self.starts)}"
            if key not in frame.scope:
                raise place.error(
                    f"this looks {lag} steps back, so it needs {lag} starts. "
                    f'Add --let "{key}=…", as in "{key}=A X".'
                )
            self.starts.append(self._as_start(frame.scope[key], place))

    # Weights, and the names that every formula has

    def _ours(self, name: Name, place: Place, frame: Frame) -> Node | None:
        text = name.text
        if name.base == "I" and re.fullmatch(r"I([0-9]+|_\w)", text):  # its size follows anyway
            text = "I"
        if text in ("X0", *FEATURES):
            clause = self._visible("X", frame)
            if clause and clause.origin == "step":
                raise place.error(messages.out_of_date(text, "X"))
            if clause:
                return replace(self.evaluate(clause), place=place)
            text = "X" if text == "X0" else text
        if text in (*GRAPH, *FEATURES):
            return self._derive(text, place, frame) or self._give(text, place)
        if text == "N" and not re.match(r"\w", place.formula[place.start - 1 : place.start]):
            return self.node_count(place)
        if text == INPUT and not self._is_starting:
            self.stray_h = self.stray_h or place
            return tree.Given(place, "X")
        if text == INPUT:
            return self._ours(Name("H0"), place, frame)
        if not PARAMETER.fullmatch(text):
            return None
        clauses = []
        if name.counter:  # then --let may give W⁽⁰⁾, W⁽¹⁾, … for the runs
            position = name.scripts.index(name.counter)
            runs = self._stated(name, position, frame)
            clauses = [frame.scope[name.with_script(position, k).text] for k in runs]
        return self._parameter(name, place, clauses)

    def _give(self, name: str, place: Place) -> Node:
        self.given.setdefault(name, place)
        if name in messages.MEANINGS:
            self.legend.setdefault(name, messages.MEANINGS[name])
        return tree.Given(place, name)

    def _derive(self, name: str, place: Place, frame: Frame) -> Node | None:
        """Return D, L and the like anew, where what they come from has a new meaning."""
        for source in vocabulary.sources_of(name):
            clause = frame.scope.get(source)
            if clause is None or clause in self._open or _restates(clause):
                continue
            if clause.origin == "step":
                raise place.error(messages.out_of_date(name, source))
            left, right = (tokens(messages.as_printed(x)) for x in (name, DERIVED[name][0]))
            right = [token._replace(place=place) for token in right]
            derived = Clause(Name(name), place, right, left, origin="let", scope=dict(frame.scope))
            return replace(
                self.evaluate(self._derived.setdefault((name, clause), derived)), place=place
            )
        return None

    def node_count(self, place: Place) -> Number:
        self.legend.setdefault("N", f"{place.text} is the number of nodes")
        return Number(place, Fraction(self.nodes))

    def is_node_count(self, node: Node) -> bool:
        return "N" in self.legend and bool(re.search(r"N|\|", node.place.text))

    def _parameter(self, name: Name, place: Place, clauses: Sequence[Clause]) -> Node:
        values = tuple(x.matrix for x in clauses if x.matrix)
        for clause in clauses[: len(values)]:
            self._note(clause)
        self._varies |= name.counter is not None
        node = tree.Parameter(place, name.text, values, name.text not in self.parameters)
        self.parameters.setdefault(name.text, node)
        return node

    def note_transposed(self, base: Node) -> None:
        if isinstance(base, tree.Parameter) and base.is_first:
            self.transposed.add(base.name)

    def _require_one_spelling(self, text: str, typed: Name, place: Place) -> None:
        """Refuse a name whose scripts say more than is read: W⁽ˡ⁾ and W⁽ˡ⁻¹⁾ are both W here."""
        marks = typed.counter and typed.counter.offset, bool(typed.raised) and not typed.counter
        first, where = self._spellings.setdefault(text, (marks, place))
        if first != marks and where.formula == place.formula:
            raise place.error(messages.two_spellings(text, where, place))

    def count_work(self, place: Place) -> None:
        self._work += 1
        if self._work > limits.FORMULA_STEPS * 10:
            raise place.error(messages.TOO_LONG)

    def unknown(self, name: Name, place: Place, frame: Frame, *, is_called: bool) -> GcntraceError:
        known = [*frame.scope, *GRAPH, "X", INPUT, "W", "V", "b"]
        text = self._resolved(name, frame).text
        return place.error(messages.unknown_name(text, known, is_called=is_called))


def _letter(name: Name) -> object:
    """Return the letter, or else the number, of a name's raised script."""
    return name.scripts[0].letter if isinstance(name.scripts[0], Count) else name.scripts[0]


def _may_be_number(clause: Clause) -> bool:
    matrices = {"A", "X", "H", "W"}
    is_plain = matrices.isdisjoint(x.text for x in clause.tokens)
    return is_plain and not (clause.matrix or clause.parameters)


def _length(clause: Clause | None) -> int:
    """Return how many entries a flat list has, or 0 for any other clause."""
    is_flat = clause and clause.matrix and clause.matrix.values.ndim == 1
    return len(clause.matrix.values) if clause and clause.matrix and is_flat else 0


def _restates(clause: Clause) -> bool:
    """Return whether it only says what the name means anyway, as Ã = A + I does."""
    usual = DERIVED.get(clause.key, ())
    return spelling(clause.tokens) in (text.replace(" ", "") for text in usual)
