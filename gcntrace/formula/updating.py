"""Find the layer's input: the letter that a formula updates, and what that starts as."""

from __future__ import annotations

from dataclasses import replace

from gcntrace.formula import folding, messages, tree
from gcntrace.formula.definitions import Definitions, Frame
from gcntrace.formula.messages import Place
from gcntrace.formula.names import Name
from gcntrace.formula.statements import Clause
from gcntrace.formula.tree import Node, Number
from gcntrace.formula.vocabulary import GRAPH, INPUT


class Input:
    """The input is H, unless the result's left side is X′ or E⁽ᵏ⁺¹⁾. The graph stays as it is."""

    def __init__(self, left: Name | None, definitions: Definitions) -> None:
        letter = left.text.removesuffix("_prime") if left else ""
        self.is_stated = bool(letter) and letter not in GRAPH
        self.letter = letter if self.is_stated else INPUT
        self.counter = left.counter if left and self.is_stated else None
        self.definitions = definitions
        self.starts: list[Node] = []  # oldest first; none if it starts as the features
        self.is_used = False
        self._meant: Clause | None = None  # by the letter, at its first use
        self._is_starting = False

    @property
    def is_starting(self) -> bool:
        """Return whether a start is being defined, which cannot come from the input."""
        is_zero = any(x.key == f"{self.letter}0" for x in self.definitions.open)
        return self._is_starting or (self.is_stated and is_zero)

    def find(
        self, name: Name, place: Place, frame: Frame, clause: Clause | None
    ) -> tree.Given | None:
        """Return the input, if this name is it. `clause` is what the name would mean otherwise."""
        is_step = bool(clause and clause.origin != "let")
        if (
            name.text != self.letter
            or self.is_starting
            or (clause and is_step and clause.name.counter)
        ):
            return None
        if self.counter and not name.counter and self.letter != INPUT:
            return None  # beside X⁽ˡ⁾, a plain X is what it started as
        if not self.is_used:
            if is_step and not self.is_stated:
                return None
            self.starts += filter(None, [self.start(place, frame)])
            self.is_used, self._meant = True, clause
        if clause is not self._meant:
            return None
        self._take_starts(lag := max(self.lag(name), 1), place, frame)
        self.definitions.varies = True
        return tree.Given(place, INPUT, lag)

    def lag(self, name: Name) -> int:
        """Return how many steps the name is behind the left side, or 0 if that is not stated."""
        if self.counter and name.counter and name.counter.letter == self.counter.letter:
            return self.counter.offset - name.counter.offset
        return 0

    def start(self, place: Place, frame: Frame) -> Node | None:
        """Return what it starts as, unless that is the features."""
        if self.is_used:
            return replace(self.starts[0], place=place) if self.starts else None
        for key in (f"{self.letter}0", self.letter, "X"):
            if clause := self.definitions.visible(key, frame):
                if key == self.letter and clause.origin != "let" and not self.is_stated:
                    continue  # which is a step like any other
                if key == "X" != self.letter and clause.origin == "step":
                    raise place.error(messages.out_of_date(self.letter, "X"))
                return self._as_start(clause, place)
        return None

    def _as_start(self, clause: Clause, place: Place) -> Node:
        before, self._is_starting = self._is_starting, True
        node = self.definitions.use(clause, place)
        self._is_starting = before
        if not isinstance(node, Number):
            return node
        if not node.is_ones:
            raise clause.place.error(
                "this must start as a matrix, not a number. For a column, write 1/N ones."
            )
        return self.definitions.define(clause, clause.name, folding.as_matrix(node), varies=False)

    def _take_starts(self, lag: int, place: Place, frame: Frame) -> None:
        """Take the further starts of a recurrence that looks back more than one step."""
        while max(len(self.starts), 1) < lag:
            self.starts = self.starts or [tree.Given(place, "X")]
            key = f"{self.letter}{len(self.starts)}"
            if key not in frame.scope:
                raise place.error(
                    f"this looks {lag} steps back, so it needs {lag} starting values. "
                    f'Add --let "{key}=…", as in "{key}=A X".'
                )
            self.starts.append(self._as_start(frame.scope[key], place))
