"""What a layer is handed: the graph's matrices, and names that carry its number."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count

from gcntrace.algebra.axes import SINGLE, Axis, Role
from gcntrace.algebra.operations import Parameter
from gcntrace.algebra.steps import Step, make, subscript, superscript
from gcntrace.algebra.symbols import spelled
from gcntrace.errors import GcntraceError
from gcntrace.layers.operators import Operators


@dataclass(eq=False, repr=False)
class Scope:
    """One numbered block of layers, from H⁽ˡ⁾ to H⁽ˡ⁺¹⁾."""

    graph: Operators
    inputs: Sequence[Step]  # the H that entered each block, up to this one
    classes: Axis | None = None  # if this block's columns are the classes
    shown: list[Step] = field(default_factory=list)  # the order in which a trace shows its steps
    taken: set[str] = field(default_factory=set)  # the model's keys that a new step must avoid
    span: int = 1  # the layers that it stands for: a typed formula may spell out several
    state: str = "H"  # the letter that its result is printed with
    _part: int | None = None
    _part_name: str = ""

    @property
    def number(self) -> int:
        return len(self.inputs) - 1

    def part(self, number: int | None, name: str = "") -> Scope:
        """Return the scope of one head or term, in which W becomes W0_2 and W₂⁽⁰⁾."""
        return replace(self, _part=number, _part_name=name)

    def columns(self, width: int) -> Axis:
        if self.classes and self.classes.size == width:
            return self.classes
        return Axis("column", width)

    def require_classes(self, layer: str) -> Axis:
        """Return the classes, for a layer that only `fit` can run."""
        if self.classes is None:
            raise GcntraceError(f"the {layer} layer needs classes. Use: fit --model {layer}")
        return self.classes

    def weight(self, letter: str, rows: Axis, columns: Axis, title: str = "weights") -> Step:
        """Return a matrix that starts as `--init` says."""
        return self.parameter(letter, rows, columns, title, role=Role.WEIGHT, start=None)

    def bias(self, letter: str, columns: Axis) -> Step:
        return self.parameter(letter, SINGLE, columns, "bias", role=Role.BIAS, start=0.0)

    def parameter(
        self, letter: str, rows: Axis, columns: Axis, title: str, *, role: Role, start: float | None
    ) -> Step:
        key = key_of(letter, self.number, self._part)
        return self._named(make(Parameter(key, rows, columns, start)), letter, title, role)

    def show(self, step: Step, letter: str, title: str, role: Role = Role.MIXED) -> Step:
        """Show an intermediate, numbered like the H that it comes from: ÂH is AH0 and ÂH⁽⁰⁾."""
        return self.show_named(self._named(step, letter, title, role))

    def result(self, step: Step, letter: str, title: str, role: Role) -> Step:
        """Show a layer's result, numbered like the H that the block ends in."""
        number, parts = self.number + self.span, chain([None], count(2))
        part = next(x for x in parts if key_of(letter, number, x) not in self.taken)
        step = self.part(part)._named(step, letter, title, role, ahead=self.span)
        if letter == "H":
            step = replace(step, symbol=self.state + step.symbol[1:])
        return self.show_named(step)

    def show_named(self, step: Step) -> Step:
        """Show a step that has its name already."""
        self.taken.add(step.key)
        self.shown.append(replace(step, layer=self.number))
        return self.shown[-1]

    def _named(self, step: Step, letter: str, title: str, role: Role, ahead: int = 0) -> Step:
        number, where = self.number + ahead, f"Layer {self.number + self.span}"
        symbol = letter if self._part is None else letter + subscript(self._part)
        if self._part_name and self._part is not None:
            where += f", {self._part_name} {self._part}"
        key, symbol = key_of(letter, number, self._part), symbol + superscript(number)
        return step.named(key, symbol, f"{where}: {title}", role=role, layer=self.number)


def key_of(letter: str, number: int, part: int | None = None) -> str:
    """Return a key that can be typed: it has no accents, and spells out Greek letters.

    >>> key_of("ÂH", 0), key_of("α", 1, 2)
    ('AH0', 'alpha1_2')
    """
    bare = (x for x in unicodedata.normalize("NFD", letter) if not unicodedata.combining(x))
    return "".join(map(spelled, bare)) + str(number) + ("" if part is None else f"_{part}")


def model_parameter(
    key: str,
    rows: Axis,
    columns: Axis,
    title: str,
    role: Role = Role.WEIGHT,
    *,
    symbol: str = "",
    start: float | None = 0.0,
) -> Step:
    """Return a parameter of a layer that is a whole model, and so numbers none of its keys."""
    step = make(Parameter(key, rows, columns, start))
    return step.named(key, symbol, title, role=role, layer=0)
