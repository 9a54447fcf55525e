"""What a layer is. Only its name and `__call__` have no default."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Self

from gcntrace.algebra.axes import Role
from gcntrace.algebra.evaluation import Values
from gcntrace.algebra.steps import Step, with_role
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.layers.scope import Scope
from gcntrace.system import limits


@dataclass(frozen=True)
class Layer:
    """Its fields are its options, and are all that a saved model keeps of it besides weights."""

    name: ClassVar[str]
    is_selectable: ClassVar[bool] = True  # whether --layers takes it
    sets_width: ClassVar[bool] = False  # whether its weights decide its result's columns
    opens_block: ClassVar[bool] = True  # else it belongs to the numbered block before it
    once_per_block: ClassVar[bool] = False  # a second one would reuse its keys, so it opens another
    letter: ClassVar[str] = "Z"  # of its result, unless that ends the block and so is H
    title: ClassVar[str] = "mix features"  # of its result
    overflow_fix: ClassVar[str] = "Use fewer layers, or smaller weights or features."
    telling_step: ClassVar[str] = ""  # the key that a page opens on, if the last would say little

    def __post_init__(self) -> None:
        """Refuse bad options."""

    def __call__(self, H: Step, at: Scope) -> Step:
        """Return the layer's result as steps. The model names it, unless the layer has."""
        raise NotImplementedError

    def describe(self) -> str:
        """Return it as it would be typed, with the options that are not at their defaults."""
        parts = [self.name]
        for option in fields(self):
            value = getattr(self, option.name)
            if option.name == "width" and value:
                parts.append(str(value))
            elif option.name != "bias" and value != option.default:
                parts.append(f"{option.name}={typed(value)}")
        return ":".join(parts)

    def input_name(self, *, is_scaled: bool) -> tuple[str, str]:
        """Return the key and the symbol of the features, if this layer comes first."""
        return "H0", "H⁽⁰⁾"

    def sized(self, *, usual: int | None, last: int | None) -> Self:
        """Return it with the widths that it lacks: `last` columns in all, or else `usual`."""
        return self

    def with_activation(self, name: str) -> Layer:
        """Return it as `--activation` changes it."""
        return self

    def notes(self, graph: Graph) -> list[str]:
        """Say what to know before the first step, such as a part of the input that it ignores."""
        return []

    def remarks(self, step: Step, trace: PartialTrace) -> Iterable[str]:
        """Say what is surprising in the numbers of a step of its block."""
        return []

    def examples(self, steps: Mapping[str, Step]) -> list[Step]:
        """Return the steps that get one cell worked out, unasked."""
        return []

    def starts(self, order: Sequence[Step]) -> list[Step]:
        """Return the steps that a model of such layers starts from."""
        return with_role(order, Role.FEATURES)[:1]

    def shapes(self, output: Step) -> str:
        """Say what fixes the output's shape, if it is not the last weights' columns."""
        return ""

    def for_training(self) -> Layer:
        """Return the layer as it runs while it learns, if that differs."""
        return self

    def for_tracing(self, graph: Graph) -> Layer:
        """Return a layer with the same numbers, if the usual steps would not fit on this graph."""
        return self


def typed(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Weighted(Layer):
    """A layer whose weights set the number of columns."""

    width: int = 0  # 0 until the weights or the classes give it
    bias: bool = False

    sets_width = True

    def __post_init__(self) -> None:
        require_width(self.width)

    @property
    def columns(self) -> int:
        """Return how many columns its result has."""
        return self.width

    def with_columns(self, count: int) -> Self:
        return replace(self, width=count)

    def sized(self, *, usual: int | None, last: int | None) -> Self:
        if self.width:
            return self
        return self.with_columns(last) if last else replace(self, width=usual or 0)

    def biased(self, Z: Step, at: Scope) -> Step:
        return Z + at.bias("b", Z.columns) if self.bias else Z


def require_width(width: int) -> None:
    limits.require("a layer's width", width, limits.WIDTH, "Use narrower layers.")


def require_steps(k: int) -> None:
    if k < 0:
        raise GcntraceError(f"k must be 0 or more, not {k}.")
    limits.require("K", k, limits.DEPTH, "Use a smaller k.")


@dataclass(eq=False, repr=False)
class PartialTrace:
    """A trace, up to the step that has just been computed."""

    graph: Graph
    steps: Mapping[str, Step]  # all of them, by key
    values: Values
    is_exact: bool
    is_random: bool  # whether the weights were drawn, so that another seed gives others
    largest: dict[Step, float] = field(default_factory=dict)  # each step's largest magnitude
    rounded: set[Step] = field(default_factory=set)  # whose whole numbers cannot be trusted
    _said: set[str] = field(default_factory=set)

    def once(self, topic: str) -> bool:
        """Return True the first time that it is asked about this topic."""
        is_new = topic not in self._said
        self._said.add(topic)
        return is_new


def becoming(kind: type) -> Callable[[Any], Any]:
    """Return a function that makes a layer this subclass. A variant keeps its own methods too."""

    def variant(layer: Any) -> Any:
        if issubclass(kind, type(layer)):
            return kind(**vars(layer))
        return type(kind.__name__, (kind, type(layer)), {})(**vars(layer))

    return variant
