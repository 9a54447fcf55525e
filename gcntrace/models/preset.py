"""What `--model` names: options turned into layers, and how those are trained and told."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from gcntrace.algebra.roles import Role
from gcntrace.algebra.steps import Step, superscript
from gcntrace.algebra.storage import Value
from gcntrace.graph.graph import Graph
from gcntrace.layers.base import Layer
from gcntrace.models import scaling

if TYPE_CHECKING:
    from gcntrace.models.model import Model
    from gcntrace.models.options import ModelOptions

_MOST_FORMULAS = 6


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Adam on the model's loss. Each function is asked about one named step."""

    epochs: int
    rate: float
    is_solved: bool = False  # in closed form, in place of all this
    init: str | float = "glorot"
    pace: Callable[[Step], float] = lambda _: 1.0  # a parameter's share of the rate
    decay: Callable[[Step], float] = lambda _: 0.0
    dropout: Callable[[Step], bool] | None = None  # whether it loses half its entries
    node_dropout: Callable[[Step], bool] = lambda _: False  # or half its rows
    consistency: float = 0.0  # how hard every node is pulled towards its own sharpened prediction


class Request(NamedTuple):
    """What `fit` knows when it builds a model."""

    options: ModelOptions
    graph: Graph
    classes: int
    scaling: str
    held: tuple[Layer, ...]  # the layers that a weights file holds


class Preset:
    name = ""
    title = "Forward pass"
    takes: tuple[str, ...] = ()  # the options that it has
    takes_categories = False  # whether text columns become its features unasked
    shows_features = True  # before the first step, since its own steps come to X late
    hop = "hop"  # what one mixing of neighbours is called
    row_scaling = "row-sums"  # what --scale rows means
    auto_limit = 0.0  # auto tries it up to this many stored numbers in A and X
    passes = 0  # times that an epoch mixes a column for each class over the whole graph
    auto_options: Mapping[str, Any] = {}

    def layers(self, request: Request) -> tuple[Layer, ...]:
        raise NotImplementedError

    def accepts(self, held: Preset) -> bool:
        """Whether it can use bare weights that look like another preset's."""
        return held is self

    def usual_scaling(self, X: Value, options: ModelOptions) -> str:
        """What --scale auto means."""
        return scaling.chosen(X, "auto", self.row_scaling)

    def notes(self, request: Request) -> list[str]:
        return []

    def recipe(self, model: Model) -> Recipe:
        """Kipf and Welling's: dropout on what enters each layer, and decay on the first."""
        last = len(model.blocks) - 1
        return Recipe(
            epochs=200,
            rate=0.01,
            decay=lambda step: 5e-4 if step.layer == 0 else 0.0,
            dropout=lambda step: (
                step.role is Role.FEATURES or (step.role is Role.HIDDEN and step.layer != last)
            ),
        )

    def label(self, model: Model) -> str:
        """Its name among the models that are compared."""
        return self.name

    def flags(self, model: Model) -> str:
        """The options that select it."""
        return f"--model {self.label(model)}"

    def describe(self, model: Model) -> str:
        return ", ".join(layer.describe() for layer in model.layers)

    def formulas(self, model: Model) -> list[str]:
        """The whole model in a few lines of maths."""
        if len(model.blocks) > 1 and all(block == model.blocks[0] for block in model.blocks):
            return [_written(model.blocks[0], "⁽ˡ⁾", "⁽ˡ⁺¹⁾")]
        blocks = enumerate(model.blocks[:_MOST_FORMULAS])
        lines = [_written(block, superscript(k), superscript(k + 1)) for k, block in blocks]
        return lines if len(lines) == len(model.blocks) else [*lines, "…"]

    def renamed(self, formula: list[Step], model: Model) -> list[Step]:
        """The formula under the keys and titles that this model is known by."""
        return formula

    def settings(self, model: Model) -> dict[str, Any]:
        """What a saved model tells other programs besides its layers."""
        return {
            "dims": model.widths,
            "bias": [layer.bias for layer in model.layers if hasattr(layer, "bias")],
            "activation": model.activation.name if model.activation else "relu",
            "last_activation": model.ending,
            "k": 0,
            "normalized": False,
        }


def _written(block: Sequence[Layer], this: str, following: str) -> str:
    H = f"H{this}"
    for layer in block:
        H = layer.written(H, this)
    return f"H{following} = {H}"
