"""PyG's graph layers as ours. Their options are attributes, which a state dict lacks."""

from __future__ import annotations

from collections.abc import Callable
from types import MappingProxyType
from typing import Any, NamedTuple

from gcntrace.data.pyg import as_array, pyg_class
from gcntrace.errors import GcntraceError
from gcntrace.layers.base import Layer, Weighted
from gcntrace.layers.cheb import Chebyshev
from gcntrace.layers.gat import Gat
from gcntrace.layers.gcn import Gcn
from gcntrace.layers.gin import Gin
from gcntrace.layers.pagerank import PageRank
from gcntrace.layers.sage import AGGREGATIONS, Sage
from gcntrace.layers.sgc import Sgc
from gcntrace.weights.keys import Arrays
from gcntrace.weights.libraries import Module

_KNOWN: dict[str, Callable[[Any], Layer]] = {
    "GCNConv": lambda _: Gcn(),
    "SAGEConv": lambda m: Sage(aggr=_aggregation(m), normalize=bool(m.normalize)),
    "GATConv": lambda m: Gat(concat=bool(m.concat), slope=float(m.negative_slope)),
    "GINConv": lambda m: Gin(eps=m.eps.item()),
    "ChebConv": lambda _: Chebyshev(),
    "SGConv": lambda m: Sgc(k=m.K),
    "APPNP": lambda m: PageRank(k=m.K, alpha=float(m.alpha)),
}
_AS_OURS = {  # options at the only value that our layers have
    "flow": "source_to_target",
    "improved": False,
    "add_self_loops": True,
    "normalization": "sym",
    "root_weight": True,
    "project": False,
    "residual": False,
    "edge_dim": None,
}


class Loaded(NamedTuple):
    """One of our layers, with its matrices by letter."""

    layer: Layer
    matrices: Arrays = MappingProxyType({})


def as_layer(module: Any, where: str) -> Loaded:
    kind = type(module)
    if kind.__name__ not in _KNOWN or kind is not pyg_class("nn", kind.__name__):
        known = f"PyG's own {', '.join(_KNOWN)}, and no subclass or namesake"
        raise unknown(where, f"The graph layers that it knows are {known}")
    if kind.__name__ == "SAGEConv" and _aggregation(module) not in AGGREGATIONS:
        raise unknown(f"{where} with aggr={_aggregation(module)}")
    layer = _KNOWN[kind.__name__](module)
    if not isinstance(layer, Weighted):
        return Loaded(layer)
    arrays = {key: as_array(x) for key, x in module.state_dict().items()}
    found = Module("", arrays).read_as(layer)
    if found is None or found.is_guess:
        raise unknown(described(module, where))
    return Loaded(found.layer, found.matrices)


def described(module: Any, where: str) -> str:
    """Name the module with the options that may make it differ from our layer."""
    usual = dict(_AS_OURS)
    if type(module).__name__ in ("GCNConv", "APPNP"):
        usual["normalize"] = True
    odd = [
        f"{key}={getattr(module, key)}" for key, x in usual.items() if getattr(module, key, x) != x
    ]
    if any(getattr(module, key, None) is not None for key in ("_cached_edge_index", "_cached_x")):
        odd.append("a cache, perhaps of another graph")
    return f"{where} with {', '.join(odd)}" if odd else where


def unknown(what: str, reason: str = "") -> GcntraceError:
    reason = f"{reason}. " if reason else ""
    return GcntraceError(
        f"gcntrace does not know {what}, so it cannot trace this model. {reason}To compare it "
        "with what you meant, give check layers= or formula=."
    )


def _aggregation(module: Any) -> str:
    name = str(module.aggr)
    return "sum" if name == "add" else name
