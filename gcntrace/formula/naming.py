"""Show each part of a formula as a step, with a key to type and a symbol to read."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from itertools import chain, count

from gcntrace.algebra.axes import Role
from gcntrace.algebra.operations.entrywise import Same
from gcntrace.algebra.steps import Step, subscript, superscript
from gcntrace.formula import messages
from gcntrace.formula.messages import Place
from gcntrace.formula.tree import Definition, Tree
from gcntrace.formula.vocabulary import split_parameter
from gcntrace.layers.scope import Scope
from gcntrace.system import limits

_LONGEST_KEY, _LONGEST_SYMBOL = 20, 22  # past these come the keys T1, T2, … and symbols T₁, T₂, …
_OF_THE_MODEL = re.compile(r"d?([WVb]|Theta)\d+(_\w+)?|d[HZ]\d+(_\d+)?")  # keys that may come later


@dataclass(frozen=True, kw_only=True)
class Part:
    """A part of a formula is a draft until it is shown, and may still get a user's name."""

    step: Step
    place: Place
    stem: str  # its key, without the layer's number
    symbol: str
    title: str = ""
    role: Role = Role.OTHER
    is_fixed: bool = False  # it is made from the graph alone, so every layer shares it
    is_diagonal: bool = False
    is_number: bool = False
    # Papers write diag(M) both for the column of M's diagonal and for the diagonal matrix.
    is_diag: bool = False  # it is that column, or a multiple of it
    has_diag: bool = False  # it is a row or a column made from that one in any way

    @property
    def is_draft(self) -> bool:
        return not (self.step.symbol or self.is_number)

    def drafted(self) -> Part:
        """Return the part as a step of its own, which can be named."""
        if self.is_draft:
            return self
        role = Role.MIXER if self.is_fixed and self.step.is_node_by_node else Role.OTHER
        if not self.step.key:
            return replace(self, step=self.step.unnamed(), title="transpose", role=role)
        return replace(self, step=self.step.apply(Same()), title="copy", role=role)


class Names:
    """Show the parts of one run of a formula, each once and under a key that nothing else has."""

    def __init__(self, formula: Tree, at: Scope, *, is_repeated: bool) -> None:
        self._at, self._is_repeated = at, is_repeated
        self._is_layer = formula.is_layer or is_repeated
        # These numbers lie between the layers that it spells out.
        self._hidden = iter(range(1, 0 if is_repeated else len(formula.numbers)))
        self._users = {definition.key for definition in formula.definitions}
        self._order = formula.definitions
        self._shown: dict[str, Step] = {}
        self._asked = 0

    def show(self, part: Part) -> Part:
        if not part.is_draft:
            return part
        self._count(part.place)
        recipe = " ".join(x if isinstance(x, str) else _identity(x) for x in part.step.spelled())
        shown = self._at.graph.built if part.is_fixed else self._shown
        if recipe not in shown:
            shown[recipe] = self._named(part, *self._choose_name(part))
        step = shown[recipe]
        is_short = step.key.startswith(part.stem) and not part.is_fixed
        return replace(
            part, step=step, symbol=step.symbol, stem=part.stem if is_short else step.key
        )

    def define(self, part: Part, definition: Definition, *, is_once: bool) -> Part:
        """Show a part under the user's name. If the layer runs again, each run adds its number."""
        part, key, symbol = part.drafted(), definition.key, definition.symbol
        if self._is_repeated and not (part.is_fixed or is_once):
            key, symbol = f"{key}{self._at.number}", symbol + superscript(self._at.number)
        shown = self._at.graph.built if part.is_fixed else self._shown
        where = f"definition {self._order.index(definition)}"
        if where not in shown:
            self._count(part.place)
            shown[where] = self._named(part, self._unused(key, is_users=True), symbol)
        return replace(part, step=shown[where], symbol=symbol, stem=definition.key)

    def _choose_name(self, part: Part) -> tuple[str, str]:
        if part.role is Role.HIDDEN:
            k = next((k for k in self._hidden if self._is_free(f"H{k}", is_users=False)), 0)
            if k:
                return f"H{k}", f"H{superscript(k)}"
        is_numbered = self._is_layer and not part.is_fixed
        number = str(self._at.number) if is_numbered else ""
        if len(part.stem) <= _LONGEST_KEY and len(part.symbol) <= _LONGEST_SYMBOL:
            return self._unused(part.stem + number), part.symbol
        prefix, mark = (f"T{number}_", superscript(self._at.number)) if is_numbered else ("T", "")
        k = next(k for k in count(1) if self._is_free(f"{prefix}{k}", is_users=False))
        is_readable = len(part.symbol) <= _LONGEST_SYMBOL
        return f"{prefix}{k}", part.symbol if is_readable else f"T{subscript(k)}{mark}"

    def _named(self, part: Part, key: str, symbol: str) -> Step:
        self._at.taken.add(key)
        title = part.title[0].upper() + part.title[1:]
        if self._is_layer and not part.is_fixed:
            title = f"Layer {self._at.number + 1}: {part.title}"
        step = located(part).named(key, symbol, title, role=part.role)
        return step if part.is_fixed else self._at.show_named(step)

    def _unused(self, key: str, *, is_users: bool = False) -> str:
        if _OF_THE_MODEL.fullmatch(key) or (self._is_repeated and re.fullmatch(r"H\d+", key)):
            key += "_step"
        keys = chain([key], (f"{key}_{k}" for k in count(2)))
        return next(x for x in keys if self._is_free(x, is_users=is_users))

    def _is_free(self, key: str, *, is_users: bool) -> bool:
        """Return whether no step has this key, nor will a gradient, which puts a d before one."""
        if key in self._users and not is_users:
            return False
        return self._at.taken.isdisjoint([key, f"d{key}", key.removeprefix("d")])

    def _count(self, place: Place) -> None:
        self._asked += 1
        if self._asked > limits.FORMULA_STEPS:
            raise place.error(messages.TOO_LONG)


def located(part: Part) -> Step:
    """Return its step, which can point at its place if it proves too large to compute."""
    return replace(part.step, origin=part.place.pointer)


def _identity(step: Step) -> str:
    return f"[{step.key}]" if step.key else f"[{step.operands[0].key}]ᵀ"


def weight_symbol(key: str) -> str:
    """
    >>> weight_symbol("W1"), weight_symbol("W0_2"), weight_symbol("Theta0_self")
    ('W⁽¹⁾', 'W₂⁽⁰⁾', 'Θ_self⁽⁰⁾')
    """
    letter, number, label = split_parameter(key)
    label = re.sub("_([0-9]+)", lambda part: subscript(int(part[1])), label)
    return letter.replace("Theta", "Θ") + label + superscript(int(number))


def join_stems(left: Part, right: Part) -> str:
    is_plain = re.fullmatch(r"([A-Z][0-9]*)+", left.stem + right.stem)
    return left.stem + right.stem if is_plain else f"{left.stem}_{right.stem}"


def join_symbols(left: Part, right: Part) -> str:
    """Join them as on paper, with a dot only where two words or numbers would run together."""
    runs_on = re.search("[a-z]$", left.symbol) or re.match(r"[-0-9a-z]|\w+\(", right.symbol)
    return f"{left.symbol}·{right.symbol}" if runs_on else left.symbol + right.symbol


def strip_brackets(symbol: str) -> str:
    """Return the symbol without the brackets around all of it.

    >>> strip_brackets("(A+I)"), strip_brackets("(A+I)(A+I)")
    ('A+I', '(A+I)(A+I)')
    """
    return symbol[1:-1] if re.fullmatch(r"\([^()]*\)", symbol) else symbol


def raise_symbol(symbol: str, exponent: object) -> str:
    """Return the symbol of a power, with brackets unless the base is one letter.

    >>> raise_symbol("D̃", "-1/2"), raise_symbol("D^-1A", 2), raise_symbol("(A+I)", 2)
    ('D̃^-1/2', '(D^-1A)^2', '(A+I)^2')
    """
    is_one = re.fullmatch(r"\w\W?(⁽.⁾)?", symbol) and "ᵀ" not in symbol
    return f"{symbol}^{exponent}" if is_one else f"({strip_brackets(symbol)})^{exponent}"
