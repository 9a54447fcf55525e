"""A model's settings, and the formula that they give."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from gcntrace.algebra.axes import Axis, Role
from gcntrace.algebra.operations import Parameter
from gcntrace.algebra.operations.activations import Softmax
from gcntrace.algebra.steps import Step, by_key, walk
from gcntrace.algebra.symbols import Notation
from gcntrace.data.reading import SavedReading
from gcntrace.errors import GcntraceError, counted, require_choice
from gcntrace.graph.graph import Graph
from gcntrace.layers.activations import Activation, with_ending
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.operators import CONVENTIONS, Operators
from gcntrace.layers.scope import Scope
from gcntrace.models import scaling
from gcntrace.system import limits

if TYPE_CHECKING:
    from gcntrace.models.presets import Preset

_KEYS_OF_FIT = "y", "mask", "target", "M", "Loss"


@dataclass(frozen=True, kw_only=True)
class Model:
    """Everything about a model but its weights. With no classes it is a plain forward pass."""

    preset: Preset
    features: tuple[str, ...]
    layers: tuple[Layer, ...]
    classes: tuple[str, ...] = ()
    scaling: str = "none"
    convention: str = "paper"
    nodes: int = field(default=0, compare=False)  # some parameters' shapes depend on it
    node_names: tuple[str, ...] = ()  # if it has weights for each node, and so fits no others
    reading: SavedReading = field(default_factory=SavedReading, compare=False)
    rule: tuple[bool, float] | None = field(default=None, compare=False)  # for the status `agreed`

    def __post_init__(self) -> None:
        require_choice("--scale", self.scaling, scaling.SCALINGS)
        require_choice("--convention", self.convention, CONVENTIONS)
        limits.require("layers", len(self.blocks), limits.DEPTH, "List fewer.")
        longest = max(map(len, self.blocks))  # activations alone, repeated, never open another
        limits.require("layers in one block", longest, limits.BLOCK, "Use a lower --repeat.")
        cells = sum(math.prod(step.shape) for step in self.parameters.values())
        limits.require("weights", cells, limits.CELLS, "Lower the widths in --dims or --layers.")

    @cached_property
    def blocks(self) -> list[list[Layer]]:
        """Return the layers by number: each that opens a block, with those that follow it."""
        return blocks_of(self.layers)

    def formula(self, nodes: Axis) -> list[Step]:
        """Return the steps that the layers show, in order. The last is the model's output."""
        graph = Operators(nodes, self.convention)
        columns = Axis("feature", self.features)
        name = self.layers[0].input_name(is_scaled=self.scaling != "none")
        H = scaling.features(nodes, columns, self.scaling, *name)
        shown = [H] if self.features else []
        inputs = [H]
        taken = {*by_key([H]), *(_KEYS_OF_FIT if self.classes else ())}
        uncounted, steps = Counter(map(tuple, self.blocks)), 0
        for number, block in enumerate(self.blocks):
            at = Scope(graph, tuple(inputs), taken=taken)
            if self.classes and number >= self._last_weighted:
                at.classes = Axis("class", self.classes)
            H = _run(block, at)
            # A block is counted for all its copies at once, so a refusal does not build them.
            if copies := uncounted.pop(tuple(block), 0):
                steps += copies * len(walk([H, *at.shown], {*inputs, *graph.built.values()}))
                require_few_steps(steps)
            shown += at.shown
            inputs.append(H)
        if self.classes and H.key != "y" and type(H.operation) is not Softmax:
            shown.append(H.apply(Softmax()).named("y", title="Predict"))
        return [*graph.built.values(), *shown]

    @cached_property
    def _last_weighted(self) -> int:
        return max((k for k, block in enumerate(self.blocks) if block[0].sets_width), default=0)

    def formula_without_graph(self) -> list[Step]:
        """Return the steps on its own number of nodes, or on two if any number will do."""
        return self.formula(Axis("node", self.nodes or 2))

    @cached_property
    def parameters(self) -> dict[str, Step]:
        """Return the inputs that belong to the model, learned or stored, by key."""
        steps = walk(self.formula_without_graph())
        return {step.key: step for step in steps if isinstance(step.operation, Parameter)}

    @property
    def widths(self) -> tuple[int, ...]:
        return tuple(layer.columns for layer in self.layers if isinstance(layer, Weighted))

    @property
    def activation(self) -> Activation | None:
        """Return the first activation that is not the model's last layer."""
        return next((x for x in self.layers[:-1] if isinstance(x, Activation)), None)

    @property
    def ending(self) -> str:
        """Return the name of the last activation."""
        last = self.layers[-1]
        return last.name if isinstance(last, Activation) else "none"

    def ending_in(self, name: str) -> Model:
        """Return the model with this last activation. Only a softmax still predicts the classes."""
        layers = with_ending(self.layers, name)
        return replace(self, layers=layers, classes=self.classes if name == "softmax" else ())

    def for_training(self) -> Model:
        return replace(self, layers=tuple(layer.for_training() for layer in self.layers))

    def for_tracing(self, graph: Graph) -> Model:
        return replace(self, layers=tuple(layer.for_tracing(graph) for layer in self.layers))

    def notes(self, graph: Graph) -> list[str]:
        notes = (note for layer in dict.fromkeys(self.layers) for note in layer.notes(graph))
        return [Notation(note) for note in dict.fromkeys(notes)]


def require_few_steps(count: int) -> None:
    fix = "Use fewer layers, a lower --repeat, or lower k, heads or powers."
    limits.require("steps in the model", count, limits.STEPS, fix)


def blocks_of(layers: Sequence[Layer]) -> list[list[Layer]]:
    blocks: list[list[Layer]] = []
    for layer in layers:
        if not blocks or layer.opens_block or _repeats(layer, blocks[-1]):
            blocks.append([])
        blocks[-1].append(layer)
    return blocks


def _repeats(layer: Layer, block: Sequence[Layer]) -> bool:
    return layer.once_per_block and any(other.name == layer.name for other in block)


def _call(layer: Layer, H: Step, at: Scope) -> Step:
    try:
        return layer(H, at)
    except ValueError as error:
        if H.rows.is_nodes:
            raise
        raise GcntraceError(
            f"shapes do not fit: {layer.name} needs a row for each node, but the layers before it "
            f"leave {counted(H.rows.size, 'row')}. Put it before the layer that pools."
        ) from error


def _run(block: Sequence[Layer], at: Scope) -> Step:
    H = at.inputs[-1]
    for place, layer in enumerate(block, 1):
        H = _call(layer, H, at)
        if H.key:
            continue
        title = H.title or layer.title
        if place == len(block):
            H = at.result(H, "H", title, Role.HIDDEN)
        else:
            H = at.result(H, layer.letter, title, Role.SCORE if place == 1 else Role.OTHER)
    return H
