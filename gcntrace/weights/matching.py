"""Whether a module can fill a listed layer, and which way round its matrix then lies."""

from __future__ import annotations

from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.filled import Arrays, Filled
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.linear import Linear
from gcntrace.layers.sgc import Sgc
from gcntrace.weights import groups, handwritten


def turned_families(modules: dict[str, Arrays], features: int) -> set[str]:
    """Those with a matrix that fits only the other way round. Their square ones lie so too."""
    turned = set()
    widths: dict[str, int] = {}
    for prefix, group in modules.items():
        if dense := handwritten.dense(group, is_linear=handwritten.is_named_linear(prefix)):
            family = groups.family(prefix)
            fitting = dense.taking(widths.get(family, features))
            widths[family] = fitting.W.shape[1]
            if fitting is not dense:
                turned.add(family)
    return turned


def dense_for(
    layer: Layer, prefix: str, group: Arrays, columns: int, turned: set[str]
) -> handwritten.Dense | None:
    """The module as the one matrix of this layer, the way round that fits."""
    is_linear = isinstance(layer, Linear)
    if not isinstance(layer, Gcn | Sgc | Linear):
        return None
    dense = handwritten.dense(group, is_linear=is_linear or handwritten.is_named_linear(prefix))
    if dense and dense.is_in_doubt and not is_linear and groups.family(prefix) in turned:
        return dense.turned()
    return dense.taking(columns) if dense else None


def offer(layer: Layer, group: Arrays, dense: handwritten.Dense | None) -> Filled | None:
    own = layer.from_library(group)
    if dense is None or not isinstance(layer, Weighted):
        return own
    if own is None and dense.key == "lin.weight" and "bias" in group:  # PyG's GCNConv, exactly
        return None
    return layer.filled({"W": dense.W}, dense.b, is_guess=own is None or own.is_guess)
