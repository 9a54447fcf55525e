"""APPNP (Gasteiger et al., 2019): score each node alone, then spread the scores by PageRank."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from gcntrace.algebra.axes import Axis, Role
from gcntrace.algebra.operations.activations import Relu
from gcntrace.algebra.steps import Step, superscript
from gcntrace.errors import GcntraceError, counted
from gcntrace.layers.base import Layer, Weighted, require_width
from gcntrace.layers.pagerank import PageRank
from gcntrace.layers.scope import Scope, model_parameter
from gcntrace.models.headline import Layout
from gcntrace.models.model import Model
from gcntrace.models.presets import GCN, Preset, Recipe, Request


@dataclass(frozen=True)
class Appnp(PageRank):
    """P⁽⁰⁾ = ReLU(H W⁽⁰⁾) W⁽¹⁾, with a column for each class, and then k steps of PageRank."""

    hidden: int = 32

    name = "appnp"
    is_selectable = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_width(self.hidden)

    def __call__(self, H: Step, at: Scope) -> Step:
        hidden, classes = Axis("column", self.hidden), at.require_classes(self.name)
        W0 = model_parameter("W0", H.columns, hidden, "Hidden weights", symbol="W⁽⁰⁾", start=None)
        W1 = model_parameter("W1", hidden, classes, "Output weights", symbol="W⁽¹⁾", start=None)

        Z = at.show_named((H @ W0).named("Z1", "Z⁽¹⁾", "Mix features", role=Role.SCORE))
        H = at.show_named(Z.apply(Relu()).named("H1", "H⁽¹⁾", "Activate", role=Role.HIDDEN))
        return super().__call__(self.show_step(H @ W1, 0, at), at)

    def show_step(self, P: Step, j: int, at: Scope) -> Step:
        title = "Spread" if j else "Score each node alone"
        role = Role.HIDDEN if j in (0, self.k) else Role.MIXED
        return at.show_named(P.named(f"P{j}", f"P{superscript(j)}", title, role=role))

    def describe(self) -> str:
        return f"APPNP, {self.hidden} hidden units, {counted(self.k, 'PageRank step')}"


class AppnpPreset(Preset):
    name = "appnp"
    title = "APPNP forward pass"
    takes = "k", "dims", "init", "convention"
    hop = "step"
    row_scaling = "row-lengths"
    auto_limit = 1_000_000
    passes = 8

    def layers(self, request: Request) -> tuple[Layer, ...]:
        options, classes = request.options, len(request.classes)
        loaded = [layer for layer in request.loaded if isinstance(layer, Weighted)]
        widths = [layer.width for layer in loaded] or options.widths() or [Appnp.hidden, classes]
        request.require_classes(widths)
        if len(widths) != 2 or any(layer.bias for layer in loaded):
            raise GcntraceError(f"appnp has two layers and no bias, as in --dims 32,{classes}.")
        return (Appnp(Appnp.k if options.k is None else options.k, hidden=widths[0]),)

    def accepts(self, other: Preset) -> bool:
        return other in (self, GCN)

    def recipe(self, model: Model) -> Recipe:
        return Recipe(
            epochs=300,
            rate=0.04,
            decay=lambda _: 1e-3,
            dropout=lambda step: step.role is Role.FEATURES or step.key == "H1",
            node_dropout=lambda step: step.key == "P0",
            consistency=1.5,
        )

    def layout(self, model: Model) -> Layout:
        return Layout(lines=("P*", "y"))

    def settings(self, model: Model) -> dict[str, Any]:
        return {"dims": [self.own_layer(model, Appnp).hidden, len(model.classes)]}


PRESET = AppnpPreset()
