"""What a layer is handed: the graph's matrices, and names that carry its number."""

from __future__ import annotations

import unicodedata
from dataclasses import replace

from gcntrace.algebra.axes import SINGLE, Axis
from gcntrace.algebra.operations.base import Parameter
from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step, make, subscript, superscript
from gcntrace.layers.operators import Operators


class Scope:
    """One numbered block of layers, from H⁽ˡ⁾ to H⁽ˡ⁺¹⁾."""

    def __init__(self, graph: Operators, number: int, entered: Step) -> None:
        self.graph, self.number, self.entered = graph, number, entered
        self.classes: Axis | None = None  # if this block's columns are the classes
        self.told: list[Step] = []  # the order in which a trace shows the block's steps

    def columns(self, width: int) -> Axis:
        if self.classes and self.classes.size == width:
            return self.classes
        return Axis("column", width)

    def weight(self, letter: str, rows: Axis, columns: Axis, title: str = "weights") -> Step:
        """A matrix that starts as `--init` says."""
        return self.parameter(letter, rows, columns, title, role=Role.WEIGHT, start=None)

    def bias(self, letter: str, columns: Axis, title: str = "bias") -> Step:
        return self.parameter(letter, SINGLE, columns, title, role=Role.BIAS, start=0.0)

    def parameter(
        self, letter: str, rows: Axis, columns: Axis, title: str, *, role: Role, start: float | None
    ) -> Step:
        key, symbol = _numbered(letter, self.number)
        step = make(Parameter(key, rows, columns, start))
        return step.named(key, symbol, self._titled(title), role=role, layer=self.number)

    def show(self, step: Step, letter: str, title: str, role: Role = Role.MIXED) -> Step:
        """An intermediate, numbered like the H that it comes from: ÂH is AH0 and ÂH⁽⁰⁾."""
        key, symbol = _numbered(letter, self.number)
        return self.tell(step.named(key, symbol, self._titled(title), role=role))

    def result(self, step: Step, letter: str, title: str, role: Role) -> Step:
        """A layer's result, numbered like the H that the block ends in."""
        key, symbol = _numbered(letter, self.number + 1)
        repeats = sum(x.key.partition("_")[0] == key for x in self.told)
        if repeats:
            key, symbol = _numbered(f"{letter}_{repeats + 1}", self.number + 1)
        return self.tell(step.named(key, symbol, self._titled(title), role=role))

    def tell(self, step: Step) -> Step:
        """A step that has its name already."""
        self.told.append(replace(step, layer=self.number))
        return self.told[-1]

    def _titled(self, title: str) -> str:
        return f"Layer {self.number + 1}: {title}"


def _numbered(letter: str, number: int) -> tuple[str, str]:
    """The key and the symbol. After an underscore, a second number tells a head or a term.

    >>> _numbered("ÂH", 0), _numbered("α_2", 1)
    (('AH0', 'ÂH⁽⁰⁾'), ('alpha1_2', 'α₂⁽¹⁾'))
    """
    letter, _, part = letter.partition("_")
    if not part:
        return f"{typeable(letter)}{number}", letter + superscript(number)
    return f"{typeable(letter)}{number}_{part}", letter + subscript(int(part)) + superscript(number)


def typeable(letters: str) -> str:
    """Without accents, and with Greek letters spelled out."""
    bare = (x for x in unicodedata.normalize("NFD", letters) if not unicodedata.combining(x))
    return "".join(x if x.isascii() else unicodedata.name(x).split()[-1].lower() for x in bare)
