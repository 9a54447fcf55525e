"""A typed formula as a layer."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from gcntrace.algebra.steps import Step, superscript, walk
from gcntrace.errors import GcntraceError, by, counted, require_choice
from gcntrace.formula.building import Builder
from gcntrace.formula.naming import Part, located
from gcntrace.formula.parser import parse
from gcntrace.formula.tokens import tidy
from gcntrace.formula.tree import Tree
from gcntrace.formula.vocabulary import INPUT, SIGMA
from gcntrace.layers.activations import ACTIVATIONS
from gcntrace.layers.base import Layer, require_width
from gcntrace.layers.scope import Scope


@dataclass(frozen=True)
class Formula(Layer):
    """One run of a formula, short of the activation around it.

    That follows as a layer of its own, so that `fit` and `check` can replace it like any other.
    """

    text: str = ""
    dims: str = ""  # the columns of each weight, such as "4,2"; 0 is as many as H has
    activation: str = "relu"  # for σ
    is_repeated: bool = False

    name = "formula"
    is_selectable = False
    sets_width = True

    def __post_init__(self) -> None:
        require_choice("--activation", self.activation, ACTIVATIONS)
        for width in self.widths.values():
            if width < 0:
                raise GcntraceError(f"a weight cannot have {width} columns.")
            require_width(width)

    @property
    def tree(self) -> Tree:
        return parse(self.text)

    @property
    def widths(self) -> dict[str, int]:
        if not self.dims:
            return dict.fromkeys(self.tree.weights, 0)
        return dict(zip(self.tree.weights, map(int, self.dims.split(",")), strict=True))

    @property
    def ending(self) -> str | None:
        return self.activation if self.tree.ending == SIGMA else self.tree.ending

    def with_widths(self, widths: Mapping[str, int]) -> Self:
        return replace(self, dims=",".join(str(widths[name]) for name in self.tree.weights))

    def sized(self, *, usual: int | None, last: int | None) -> Self:
        """Return it with the widths that it lacks: `last` for the result's, and else `usual`."""
        lasts = dict.fromkeys(self.tree.last_weights, last)
        return self.with_widths(
            {name: width or lasts.get(name) or usual or 0 for name, width in self.widths.items()}
        )

    @staticmethod
    def key(name: str, number: int) -> str:
        """Return a weight's key: W is W0 in the first run, and W1 in the next."""
        return name if name[1:] else f"{name}{number}"

    def with_activation(self, name: str) -> Self:
        return replace(self, activation=name)

    def __call__(self, H: Step, at: Scope) -> Step:
        builder = Builder(
            self.tree,
            at,
            widths=self.widths,
            activation=self.activation,
            is_repeated=self.is_repeated,
        )
        body = builder.body()
        _require_used(builder.parameters, body)
        if at.classes:
            _require_scores(body, at.classes.size)
        if not self.is_repeated:
            at.span = self._span(at)
        if self.tree.ending and body.step.key:
            return body.step
        body = body.drafted()
        return replace(located(body), title=body.title)

    def _span(self, at: Scope) -> int:
        """Return how many layers it spells out, or enough to pass each H and Z that it names."""
        span = max(len(self.tree.numbers), 1)
        while f"H{span}" in at.taken or (f"Z{span}" in at.taken and self._names_a_score):
            span += 1
        return span

    @property
    def _names_a_score(self) -> bool:
        return self.tree.body.place.text not in {x.place.text for x in self.tree.definitions}

    def describe(self) -> str:
        return unicodedata.normalize("NFC", tidy(self.text))

    def input_name(self, *, is_scaled: bool) -> tuple[str, str]:
        if {INPUT, "H0"} & set(self.tree.given):
            return super().input_name(is_scaled=is_scaled)
        return ("X_scaled", "X′") if is_scaled else ("X", "X")

    def shapes(self, output: Step) -> str:
        last = [name for name in self.tree.weights if name in self.tree.last_weights]
        if self.is_repeated or not self.tree.weights:
            return ""
        if not last:
            return "A product has the rows of its first matrix and the columns of its last."
        return f"The result has the columns of {last[0][0]}{superscript(int(last[0][1:] or 0))}."


def layers_of(
    text: str, dims: Sequence[int] | None, activation: str, copies: int
) -> tuple[Layer, ...]:
    """Return one copy of the layers that `--formula` and `--dims` stand for."""
    formula = Formula(text, activation=activation)
    tree = formula.tree
    if dims and not tree.weights:
        raise GcntraceError(
            "--dims sets the columns of W, and this formula has no W. Drop --dims; --repeat N runs "
            "a formula with H again."
        )
    if copies > 1 and not tree.is_layer:
        raise GcntraceError(f"--repeat runs a layer again. {_HOW_TO_REPEAT}")
    if not dims:
        runs = [formula]
    elif tree.is_layer:
        runs = [formula.with_widths(dict.fromkeys(tree.weights, width)) for width in dims]
    else:
        runs = [formula.with_widths(_widths(tree, dims))]
    runs = [replace(run, is_repeated=len(runs) * copies > 1) for run in runs]
    if not formula.ending:
        return tuple(runs)
    ending = ACTIVATIONS[formula.ending]()
    return tuple(layer for run in runs for layer in (run, ending))


_HOW_TO_REPEAT = "A formula is a layer if it has H and no numbered weights, as in relu(A H W)."


def _widths(tree: Tree, dims: Sequence[int]) -> dict[str, int]:
    """Return each weight's width, from one for all, one for each number, or one for each."""
    if len(dims) == 1:
        return dict.fromkeys(tree.weights, dims[0])
    if len(dims) == len(tree.numbers):
        return {name: dims[tree.numbers.index(name[1:])] for name in tree.weights}
    if len(dims) == len(tree.weights):
        return dict(zip(tree.weights, dims, strict=True))
    raise GcntraceError(
        f"--dims gives {counted(len(dims), 'width')}, but this formula runs once, with "
        f"{', '.join(tree.weights)}. Give a width for each. {_HOW_TO_REPEAT}"
    )


def _require_used(parameters: Mapping[str, Part], body: Part) -> None:
    used = set(walk([body.step]))
    for name, part in parameters.items():
        if part.step not in used:
            raise part.place.error(f"{name} never reaches the result. Use its step, or drop it.")


def _require_scores(body: Part, classes: int) -> None:
    step = body.step
    if not (step.rows.is_nodes and step.is_by_node and step.columns.size == classes):
        raise body.place.error(
            f"shapes do not fit: this is {by(step.shape)}, but fit needs a row for each node and "
            f"a column for each of the {classes} classes. End in a weight of that width."
        )
