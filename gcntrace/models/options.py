"""The options that shape a model. None is an option left to its default."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gcntrace.errors import GcntraceError, quoted, require_choice
from gcntrace.layers.activations import ACTIVATIONS, Activation, with_ending
from gcntrace.layers.base import Layer
from gcntrace.layers.formula.layer import Formula, layers_of
from gcntrace.models import listing
from gcntrace.models.model import Model, require_few_steps
from gcntrace.system import limits


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    layers: str | Sequence[str] | None = None
    formula: str | None = None
    repeat: int | None = None
    dims: str | int | Sequence[int] | None = None
    init: str | float | None = None
    weights: Any = None
    activation: str | None = None
    last_activation: str | None = None
    convention: str | None = None
    k: int | None = None
    normalized: bool | None = None

    def __post_init__(self) -> None:
        require_choice("--activation", self.activation or "none", ACTIVATIONS)
        require_choice("--last-activation", self.last_activation or "none", ACTIVATIONS)
        if self.repeat is not None and not 1 <= self.repeat <= limits.DEPTH:
            raise GcntraceError(f"--repeat must be from 1 to {limits.DEPTH}, not {self.repeat}.")
        if self.layers is not None and self.formula is not None:
            raise GcntraceError("--layers and --formula both say what runs. Give one.")
        if self.layers is not None and (self.dims is not None or self.activation):
            raise GcntraceError(
                "--layers lists the widths and the activations itself, as in gcn:16,relu,gcn:7. "
                "Drop --dims and --activation."
            )

    @property
    def copies(self) -> int:
        return self.repeat or 1

    def listed(self) -> tuple[Layer, ...] | None:
        """One copy of the layers that were listed, some perhaps still without a width."""
        if self.formula is not None:
            return layers_of(self.formula, self.widths(), self.activation or "relu", self.copies)
        if self.layers is None:
            return None
        layers = listing.parse(self.layers)
        require_few_steps(len(layers) * self.copies)  # before anything makes the copies
        return layers

    def stated(self) -> list[set[str]]:
        """For each listed layer, the options that were typed, which weights may not change."""
        return [] if self.layers is None else listing.stated(self.layers)

    def widths(self) -> tuple[int, ...] | None:
        if self.dims is None:
            return None
        parts = self.dims if isinstance(self.dims, list | tuple) else str(self.dims).split(",")
        try:
            widths = tuple(int(str(part)) for part in parts)
        except ValueError:
            raise GcntraceError(
                f"--dims lists each layer's width, such as 16,7; {quoted(str(self.dims))} does not."
            ) from None
        if min(widths, default=0) < 1:
            raise GcntraceError("--dims needs a width of 1 or more for each layer, such as 16,7.")
        limits.require("layers", len(widths), limits.DEPTH, "List fewer in --dims.")
        limits.require("a layer's width", max(widths), limits.WIDTH, "Lower --dims.")
        return widths

    def activated(self, layers: Sequence[Layer], ending: str) -> tuple[Layer, ...]:
        """Each layer with its activation. `ending` is the last one's, unless that was given."""
        hidden = ACTIVATIONS[self.activation or "relu"]()
        last = ACTIVATIONS[self.last_activation or ending]()
        return (*(x for layer in layers[:-1] for x in (layer, hidden)), layers[-1], last)

    def ended(self, layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
        """A list with the last activation that was given, in the place of any that it has."""
        return with_ending(layers, self.last_activation) if self.last_activation else layers

    def applied_to(self, model: Model) -> Model:
        """A saved model with the activations and the convention that were given."""
        layers = list(model.layers)
        for place, layer in enumerate(layers):
            name = self.last_activation if place == len(layers) - 1 else self.activation
            if name and isinstance(layer, Activation):
                layers[place] = ACTIVATIONS[name]()
            elif self.activation and isinstance(layer, Formula):
                layers[place] = replace(layer, activation=self.activation)
        return replace(model, layers=tuple(layers), convention=self.convention or model.convention)
