"""Reading `--layers`: a list of name[:width][:option=value]…"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

from gcntrace.errors import GcntraceError, quoted
from gcntrace.layers import LAYERS
from gcntrace.layers.base import Layer, Weighted, typed
from gcntrace.layers.formula.layer import Formula

_ALIASES = {"leakyrelu": "leaky-relu", "logsoftmax": "log-softmax"}
_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}


def parse(text: str | Sequence[str]) -> tuple[Layer, ...]:
    """
    >>> [layer.describe() for layer in parse("GAT:4:heads=2, elu, sage:aggr=max")]
    ['gat:4:heads=2', 'elu', 'sage:aggr=max']
    """
    return tuple(map(_layer, _items(text)))


def stated(text: str | Sequence[str]) -> list[set[str]]:
    """
    >>> stated("gcn:4,cheb:k=2,relu")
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
    names = [name for name, kind in LAYERS.items() if kind.is_listed]
    if name not in names:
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
    """The text as a value like the default, or None; and what such a value is."""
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


def sized(
    layers: Sequence[Layer], features: int, *, usual: int | None, last: int | None = None
) -> tuple[Layer, ...]:
    """With every width filled in: the `last` columns, and `usual` or else as many as came in."""
    weighted = [k for k, layer in enumerate(layers) if isinstance(layer, Weighted | Formula)]
    filled, columns = [], features
    for place, layer in enumerate(layers):
        if isinstance(layer, Weighted):
            if not layer.width and last and place == weighted[-1]:
                layer = layer.with_columns(last)
            elif not layer.width:
                layer = replace(layer, width=usual) if usual else layer.with_columns(columns)
            columns = layer.columns
        elif isinstance(layer, Formula):
            layer = layer.sized(usual=usual, last=last if place == weighted[-1] else None)
        filled.append(layer)
    return tuple(filled)
