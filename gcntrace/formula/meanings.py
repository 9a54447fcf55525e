"""Find what each name stands for: the layer's input, a clause, a weight, or one of ours."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from gcntrace.errors import GcntraceError
from gcntrace.formula import messages, tree, vocabulary
from gcntrace.formula.definitions import Definitions, Frame
from gcntrace.formula.messages import Place
from gcntrace.formula.names import Count, Name, spelling
from gcntrace.formula.parser import Parser
from gcntrace.formula.statements import Clause
from gcntrace.formula.tokens import Token, tokens
from gcntrace.formula.tree import Node, Number
from gcntrace.formula.updating import Input
from gcntrace.formula.vocabulary import DERIVED, FEATURES, GRAPH, INPUT, PARAMETER
from gcntrace.system import limits


class Meanings:
    def __init__(self, counters: set[str], left: Name | None, nodes: int, *, has_w: bool) -> None:
        self.counters, self.nodes, self.has_w = counters, nodes, has_w
        self.definitions = Definitions(self.parse)
        self.input = Input(left, self.definitions)
        self.given: dict[str, Place] = {}
        self.parameters: dict[str, tree.Parameter] = {}
        self.transposed: set[str] = set()
        self.functions: set[str] = set()
        self.stray_h: Place | None = None  # an H without a meaning, beside another input
        self.depth = self._work = 0
        self._derived: dict[tuple[str, Clause], Clause] = {}
        self._spellings: dict[str, tuple[object, Place]] = {}

    def parse(self, found: Sequence[Token], frame: Frame) -> Node:
        return Parser(found, self, frame).whole()

    def find(self, typed: Name, place: Place, frame: Frame) -> Node | None:
        if typed.text in frame.bound and not typed.scripts:
            return replace(frame.bound[typed.text], place=place)
        name = self.resolved(typed, frame)
        if not self._owns_its_script(typed, name, frame):
            return None
        clause = self.definitions.clause_of(name, frame)
        node: Node | None = self.input.find(name, place, frame, clause)
        if node:
            self.given.setdefault(INPUT, place)
            is_loose = self.input.lag(name) < 1
        else:
            node = self._find_other(name, place, frame, clause)
            is_loose = isinstance(node, tree.Parameter) or bool(name.counter and not clause)
        if node and is_loose:
            self._require_one_spelling(name.text, typed, place)
        return node

    def _find_other(
        self, name: Name, place: Place, frame: Frame, clause: Clause | None
    ) -> Node | None:
        if clause and clause.matrix and self._is_weight(name, clause):
            return self._parameter(name, place, [clause])
        if clause:
            return self.definitions.use(clause, place)
        if name.text == f"{self.input.letter}0":
            features = Name("H0" if self.input.letter == INPUT else "X")
            return self.input.start(place, frame) or self._ours(features, place, frame)
        return self.definitions.indexed(name, place, frame) or self._ours(name, place, frame)

    def resolved(self, name: Name, frame: Frame) -> Name:
        """Return it with a number for each letter that has one, and with Θ as W if W is free."""
        for position, script in enumerate(name.scripts):
            if isinstance(script, Count):
                value = self.definitions.number_of(script.letter, frame)
                if value is not None and not value % 1:
                    name = name.with_script(position, int(value) + script.offset)
        return name if self.has_w else name.with_theta_as_w()

    def _owns_its_script(self, typed: Name, name: Name, frame: Frame) -> bool:
        """Return whether the k of W^k or W(k) is part of the name, and no power or factor."""
        if typed.raised not in ("power", "factor"):
            return True
        script = typed.scripts[0]
        letter = script.letter if isinstance(script, Count) else re.split("[-+]", str(script))[0]
        if typed.raised == "factor":
            return not frame.has(letter)
        if isinstance(script, int):  # W^1 is a name only where it was defined in that spelling
            clause = self.definitions.visible(name.text, frame)
            is_start = script == 0 and name.base in (self.input.letter, INPUT)
            return is_start or bool(clause and clause.name.raised == "power")
        if isinstance(script, str) and name.text in frame.scope:
            return True
        if self.definitions.number_of(letter, frame) is not None:
            return False
        clause = self.definitions.clause_of(name, frame) or frame.scope.get(name.base)
        return name.text == self.input.letter or self._is_weight(name, clause)

    def _is_weight(self, name: Name, clause: Clause | None) -> bool:
        is_free = clause is None or (clause.matrix and not clause.matrix.is_adjacency)
        return bool(is_free and PARAMETER.fullmatch(name.text))

    def find_function(self, name: Name, frame: Frame) -> str | Clause | None:
        """Return one of ours, also where a clause such as η = tanh names it, or the user's."""
        clause = self.definitions.visible(name.text, frame)
        if name.raised == "factor" or name.text in frame.bound:
            return None
        if clause is None:
            return None if name.counter else vocabulary.find_function(name.text)
        word = spelling(clause.tokens)
        ours = None if word in clause.scope else vocabulary.find_function(word)
        if clause.parameters or ours:
            self.definitions.note(clause)
        return clause if clause.parameters else ours

    def _ours(self, name: Name, place: Place, frame: Frame) -> Node | None:
        text = name.text
        if name.base == "I" and not name.raised and re.fullmatch(r"I([0-9]+|_\w)", text):
            text = "I"  # whose size follows anyway
        if text == INPUT and not self.input.is_starting:
            self.stray_h = self.stray_h or place
            return tree.Given(place, "X")
        if text in ("X0", INPUT, *FEATURES):
            return self._features("X" if text[0] == "X" else "H0", place, frame)
        if text in GRAPH:
            return self._derive(text, place, frame) or self._give(text, place)
        if text == "N" and not place.formula[: place.start][-1:].isalpha():  # as it is in LN(…)
            return self.node_count(place)
        if not PARAMETER.fullmatch(text):
            return None
        clauses = []
        if name.counter:  # then --let may give W⁽⁰⁾, W⁽¹⁾, … for the runs
            position = name.scripts.index(name.counter)
            runs = frame.stated(name, position)
            clauses = [frame.scope[name.with_script(position, k).text] for k in runs]
        return self._parameter(name, place, clauses)

    def _features(self, name: str, place: Place, frame: Frame) -> Node:
        clause = self.definitions.visible("X", frame)
        if clause and clause.origin == "step":
            raise place.error(messages.out_of_date(name, "X"))
        return self.definitions.use(clause, place) if clause else self._give(name, place)

    def _give(self, name: str, place: Place) -> Node:
        self.given.setdefault(name, place)
        self.explain(name)
        return tree.Given(place, name)

    def explain(self, symbol: str) -> None:
        """Put it in the legend, if papers differ on it."""
        if symbol in messages.MEANINGS:
            self.definitions.legend.setdefault(symbol, messages.MEANINGS[symbol])

    def _derive(self, name: str, place: Place, frame: Frame) -> Node | None:
        """Return D, L and the like anew, where what they come from has a new meaning."""
        for source in vocabulary.sources_of(name):
            clause = frame.scope.get(source)
            if clause is None or clause in self.definitions.open or _restates(clause):
                continue
            if clause.origin == "step":
                raise place.error(messages.out_of_date(name, source, frame.scope))
            left, right = (tokens(messages.as_printed(x)) for x in (name, DERIVED[name][0]))
            right = [token._replace(place=place) for token in right]
            derived = Clause(Name(name), place, right, left, origin="let", scope=dict(frame.scope))
            return self.definitions.use(self._derived.setdefault((name, clause), derived), place)
        return None

    def node_count(self, place: Place) -> Number:
        self.definitions.legend.setdefault("N", f"{place.text} is the number of nodes")
        return Number(place, Fraction(self.nodes))

    def _parameter(self, name: Name, place: Place, clauses: Sequence[Clause]) -> Node:
        values = tuple(x.matrix for x in clauses if x.matrix)
        for clause in clauses[: len(values)]:
            self.definitions.note(clause)
        self.definitions.varies |= name.counter is not None
        node = tree.Parameter(place, name.text, values, name.text not in self.parameters)
        self.parameters.setdefault(name.text, node)
        return node

    def _require_one_spelling(self, text: str, typed: Name, place: Place) -> None:
        """Refuse a name whose scripts say more than is read: W⁽ˡ⁾ and W⁽ˡ⁻¹⁾ are both W here."""
        marks = typed.counter and typed.counter.offset, bool(typed.raised) and not typed.counter
        first, where = self._spellings.setdefault(text, (marks, place))
        if first != marks and where.formula == place.formula:
            raise place.error(messages.two_spellings(text, where, place))

    def count_work(self, place: Place) -> None:
        self._work += 1
        if self._work > 10 * limits.FORMULA_STEPS:
            raise place.error(messages.TOO_LONG)

    def unknown(self, name: Name, place: Place, frame: Frame, *, is_called: bool) -> GcntraceError:
        known = [*frame.scope, *GRAPH, "X", INPUT, "W", "V", "b"]
        text = self.resolved(name, frame).text
        listed = frame.scope.get(name.base)
        if frame.bound and listed and listed.matrix and listed.matrix.values.ndim == 1:
            last = len(listed.matrix.values) - 1
            return place.error(f"this needs {text}, but the list counts from 0 and ends at {last}.")
        return place.error(messages.unknown_name(text, place, known, is_called=is_called))


def _restates(clause: Clause) -> bool:
    """Return whether it only says what the name means anyway, as Ã = A + I does."""
    usual = DERIVED.get(clause.key, ())
    return spelling(clause.tokens) in (text.replace(" ", "") for text in usual)
