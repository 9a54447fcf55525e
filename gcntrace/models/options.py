"""The model's options, and the layers that `--layers` lists."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from gcntrace.data.dataset import Dataset
from gcntrace.errors import GcntraceError, quoted, require_choice
from gcntrace.layers import LAYERS
from gcntrace.layers.activations import ACTIVATIONS, Activation, with_ending
from gcntrace.layers.base import Layer, Weighted, typed
from gcntrace.models.model import Model, require_few_steps
from gcntrace.system import limits


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelOptions:
    """The options that shape a model. None is an option left to its default."""

    layers: str | Sequence[str] | None = None
    formula: str | None = None
    let: Any = None  # as it was given, and then as `with_lets` has read it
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
        if self.let and self.formula is None:
            raise GcntraceError("--let gives a meaning to a name in --formula. Add --formula.")
        if self.layers is not None and (self.dims is not None or self.activation):
            raise GcntraceError(
                "--layers lists the widths and the activations itself, as in gcn:16,relu,gcn:7. "
                "Drop --dims and --activation."
            )

    @property
    def copies(self) -> int:
        return self.repeat or 1

    def with_lets(self, graph: Dataset, encoding: str | None) -> Self:
        """Return them with `--let` read, which needs the graph to join a file's rows to."""
        if not self.let:
            return replace(self, let=None)
        from gcntrace.formula import lets

        return replace(self, let=lets.read(self.let, graph, encoding))

    @property
    def let_files(self) -> tuple[Path, ...]:
        return self.let.files if self.let else ()

    def layer_list(self) -> tuple[Layer, ...] | None:
        """Return one copy of the layers of `--layers` or `--formula`. Some may lack a width."""
        if self.formula is not None:
            from gcntrace.formula.layer import layers_of

            let, activation = self.let.text if self.let else "", self.activation or "relu"
            return layers_of(self.formula, let, self.widths(), activation, self.copies)
        if self.layers is None:
            return None
        layers = parse_layers(self.layers)
        require_few_steps(len(layers) * self.copies)  # before anything makes the copies
        return layers

    def stated(self) -> list[set[str]]:
        """Return the options that were typed for each layer, which weights may not change."""
        return [] if self.layers is None else stated_options(self.layers)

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
        """Follow each layer by its activation.

        `ending` is the last one's, unless that was given.
        """
        hidden = ACTIVATIONS[self.activation or "relu"]()
        last = ACTIVATIONS[self.last_activation or ending]()
        return (*(x for layer in layers[:-1] for x in (layer, hidden)), layers[-1], last)

    def ended(self, layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
        """Return the layers with any `--last-activation` in the place of their own."""
        return with_ending(layers, self.last_activation) if self.last_activation else layers

    def applied_to(self, model: Model) -> Model:
        """Return a saved model with the activations and the convention that were given."""
        layers = list(model.layers)
        for place, layer in enumerate(layers):
            name = self.last_activation if place == len(layers) - 1 else self.activation
            if name and isinstance(layer, Activation):
                layers[place] = ACTIVATIONS[name]()
            elif self.activation:
                layers[place] = layer.with_activation(self.activation)
        return replace(model, layers=tuple(layers), convention=self.convention or model.convention)


_ALIASES = {"leakyrelu": "leaky-relu", "logsoftmax": "log-softmax"}
_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}


def parse_layers(text: str | Sequence[str]) -> tuple[Layer, ...]:
    """
    >>> [layer.describe() for layer in parse_layers("GAT:4:heads=2, elu, sage:aggr=max")]
    ['gat:4:heads=2', 'elu', 'sage:aggr=max']
    """
    return tuple(map(_layer, _items(text)))


def stated_options(text: str | Sequence[str]) -> list[set[str]]:
    """
    >>> stated_options("gcn:4,cheb:k=2,relu")
    [{'width'}, {'k'}, set()]
    """
    options = (item.split(":")[1:] for item in _items(text))
    return [{x.split("=")[0].strip() if "=" in x else "width" for x in parts} for parts in options]


def _items(text: str | Sequence[str]) -> list[str]:
    text = text if isinstance(text, str) else ",".join(map(str, text))
    return [item.strip().lower() for item in text.split(",")]


def _layer(item: str) -> Layer:
    name, *parts = (part.strip() for part in item.split(":"))
    name = _ALIASES.get(name.replace("_", ""), name)
    if name not in LAYERS or not LAYERS[name].is_selectable:
        names = [name for name, kind in LAYERS.items() if kind.is_selectable]
        hint = " Options follow a colon, as in gat:8:heads=4." if "=" in name else ""
        raise GcntraceError(
            f"--layers has no layer {quoted(name)}.{hint} Choose from: {', '.join(names)}."
        )
    kind, options = LAYERS[name], {}
    for part in parts:
        option, value = _option(kind, part)
        if option in options:
            raise GcntraceError(f"--layers: {quoted(item)} gives the {option} twice. Keep one.")
        options[option] = value
    return kind(**options)


def _option(kind: type[Layer], part: str) -> tuple[str, Any]:
    defaults = {x.name: x.default for x in fields(kind) if x.name != "bias"}
    option, text = "width", part
    if "=" in part:
        option, text = map(str.strip, part.split("=", 1))
    if option not in defaults:
        takes = [f"{x}={typed(value)}" for x, value in defaults.items() if x != "width"]
        takes = ["a width", *takes] if "width" in defaults else takes
        what = "width" if option == "width" else f"option {quoted(option)}"
        raise GcntraceError(
            f"--layers: {kind.name} has no {what}. It takes {', '.join(takes) or 'nothing'}."
        )
    value, wanted = _value(text, defaults[option])
    if option == "width" and not (value and value > 0):
        value, wanted = None, "a whole number from 1, and other options are name=value"
    if value is None:
        raise GcntraceError(f"--layers: {kind.name}'s {option} is {wanted}, not {quoted(text)}.")
    return option, value


def _value(text: str, default: object) -> tuple[Any, str]:
    """Return the text as a value of the default's type, or None, and words for that type."""
    if isinstance(default, bool):
        return _BOOLEANS.get(text), "yes or no"
    if isinstance(default, str):
        return text, "a word"
    wanted = "a whole number" if isinstance(default, int) else "a number"
    try:
        number = int(text) if isinstance(default, int) else float(text)
    except ValueError:
        return None, wanted
    return (number if abs(number) < 1e15 else None), wanted


def with_widths(
    layers: Sequence[Layer], features: int, *, usual: int | None, last: int | None = None
) -> tuple[Layer, ...]:
    """Fill in each missing width: `last` at the end, else `usual`, else as many as came in."""
    last_place = max((k for k, layer in enumerate(layers) if layer.sets_width), default=None)
    filled, columns = [], features
    for place, layer in enumerate(layers):
        layer = layer.sized(usual=usual, last=last if place == last_place else None)
        if isinstance(layer, Weighted):
            layer = layer if layer.width else layer.with_columns(columns)
            columns = layer.columns
        filled.append(layer)
    return tuple(filled)
