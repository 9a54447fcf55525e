"""A typed formula as a layer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from gcntrace.algebra.operations.activations import Softmax
from gcntrace.algebra.operations.arithmetic import Hadamard, Sum
from gcntrace.algebra.operations.functions import Exp
from gcntrace.algebra.steps import Step, walk
from gcntrace.errors import GcntraceError, by, counted, listed, require_choice
from gcntrace.formula.building import Builder
from gcntrace.formula.messages import ONE_COLUMN
from gcntrace.formula.naming import Part, located, weight_symbol
from gcntrace.formula.reading import parse
from gcntrace.formula.tree import Defined, Tree
from gcntrace.formula.vocabulary import INPUT, SIGMA, parameter_key, split_parameter
from gcntrace.graph.graph import Graph
from gcntrace.layers.activations import ACTIVATIONS
from gcntrace.layers.base import Layer, PartialTrace, require_width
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
    let: str = ""  # as lets.read writes it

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
        return parse(self.text, self.let)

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

    def key(self, name: str, run: int) -> str:
        return parameter_key(name, run, is_repeated=self.is_repeated)

    def with_activation(self, name: str) -> Self:
        return replace(self, activation=name)

    def __call__(self, H: Step, at: Scope) -> Step:
        builder = Builder(
            parse(self.text, self.let, at.graph.nodes.size),
            at,
            widths=self.widths,
            activation=self.activation,
            is_repeated=self.is_repeated,
        )
        body = builder.body()
        if self.tree.ending == "softmax":
            builder.require_row(body)
        _require_used(builder.operands.parameters, body)
        if at.classes:
            _require_scores(body, at.classes.size)
        at.state = self.tree.letter if self.is_repeated else INPUT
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
        return self.tree.printed

    def notes(self, graph: Graph) -> list[str]:
        unused = self.tree.unused
        return [f"The formula does not use {listed(unused)} from --let."] if unused else []

    def remarks(self, step: Step, trace: PartialTrace) -> Iterator[str]:
        if isinstance(step.operation, Exp) and step.is_node_by_node and trace.once("exp"):
            yield "exp goes entry by entry, so a 0 becomes 1. This is not the matrix exponential."
        adds_number = isinstance(step.operation, Sum) and any(x.is_number for x in step.operands)
        if adds_number and step.is_node_by_node and trace.once("number for I"):
            yield "The number is added to every entry. For the diagonal alone, multiply it by I."
        if not isinstance(step.operation, Softmax):
            return
        scores = step.operands[0]
        is_masked = isinstance(scores.operation, Hadamard) and scores.is_node_by_node
        if is_masked and trace.once("masked softmax"):
            yield (
                "A pair with no edge has the score 0 here, and exp(0) = 1, so it keeps a weight. "
                "softmax(S, A) shares each row among A's edges alone."
            )
        if step.columns.size == 1 < step.rows.size and trace.once("softmax of a column"):
            yield ONE_COLUMN

    def input_name(self, *, is_scaled: bool) -> tuple[str, str]:
        tree = self.tree
        is_state = INPUT in tree.given and not tree.starts
        if "H0" in tree.given or (is_state and (tree.letter == INPUT or self.is_repeated)):
            return "H0", f"{tree.letter if self.is_repeated else INPUT}⁽⁰⁾"
        return ("X_scaled", "X′") if is_scaled else ("X", "X")

    def starts(self, order: Sequence[Step]) -> list[Step]:
        if not self.tree.starts:
            return super().starts(order)
        keys = [x.definition.key for x in self.tree.starts if isinstance(x, Defined)]
        return [step for step in order if step.key in keys]

    def shapes(self, output: Step) -> str:
        last = [name for name in self.tree.weights if name in self.tree.last_weights]
        if self.is_repeated or not self.tree.weights or self.tree.out_by_in - self.tree.transposed:
            return ""
        if not last:
            return "A product has the rows of its first matrix and the columns of its last."
        return f"The result has the columns of {weight_symbol(self.key(last[0], 0))}."


def layers_of(
    text: str, let: str, dims: Sequence[int] | None, activation: str, copies: int
) -> tuple[Layer, ...]:
    """Return one copy of the layers that `--formula` and `--dims` stand for."""
    formula = Formula(text, activation=activation, let=let)
    tree = formula.tree
    if dims and not tree.weights:
        raise GcntraceError(
            "--dims sets the columns of W, but this formula has no W, or --let gives it. Drop "
            "--dims. To run a formula with H several times, use --repeat N."
        )
    if copies > 1 and not tree.has_input:
        raise GcntraceError(f"--repeat cannot run this formula again. {_HOW_TO_REPEAT}")
    if not dims:
        runs = [formula]
    elif tree.is_layer or (
        tree.numbers == [""] and tree.has_input and len(dims) != len(tree.weights)
    ):
        runs = [formula.with_widths(dict.fromkeys(tree.weights, width)) for width in dims]
    else:
        runs = [formula.with_widths(_widths(tree, dims))]
    runs = [replace(run, is_repeated=len(runs) * copies > 1) for run in runs]
    if not formula.ending:
        return tuple(runs)
    ending = ACTIVATIONS[formula.ending]()
    return tuple(layer for run in runs for layer in (run, ending))


_HOW_TO_REPEAT = (
    "A formula can run again if it has H, as in relu(A H W), or updates a letter, as in X' = A X, "
    "unless it asks for one numbered step, such as x_3."
)


def _widths(tree: Tree, dims: Sequence[int]) -> dict[str, int]:
    """Return each weight's width, from one for all, one for each number, or one for each."""
    if len(dims) == 1:
        return dict.fromkeys(tree.weights, dims[0])
    if len(dims) == len(tree.numbers):
        return {x: dims[tree.numbers.index(split_parameter(x)[1])] for x in tree.weights}
    if len(dims) == len(tree.weights):
        return dict(zip(tree.weights, dims, strict=True))
    raise GcntraceError(
        f"--dims gives {counted(len(dims), 'width')}, but this formula runs once, with "
        f"{', '.join(tree.weights)}. Give a width for each. {_HOW_TO_REPEAT}"
    )


def _require_used(parameters: Mapping[str, Part], body: Part) -> None:
    used = set(walk([body.step]))
    for name, part in parameters.items():
        if part.step not in used and part.step.layer == 0:
            raise part.place.error(f"{name} never reaches the result. Use its step, or drop it.")


def _require_scores(body: Part, classes: int) -> None:
    step = body.step
    if step.rows.is_nodes and step.is_by_node and step.columns.size == classes:
        return
    fix = "Keep the nodes as the rows, as in A X W."
    if step.rows.is_nodes:
        fix = f"End it in a weight, as in A X W, and end any --dims in {classes}."
    raise body.place.error(
        f"shapes do not fit: this is {by(step.shape)}, but fit needs a row for each node and "
        f"a column for each of the {classes} classes. {fix}"
    )
