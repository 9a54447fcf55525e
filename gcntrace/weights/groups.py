"""Another library's keys, grouped into its modules."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, listed
from gcntrace.graph.names import natural
from gcntrace.layers import LAYERS
from gcntrace.layers.base import Layer
from gcntrace.layers.filled import Arrays
from gcntrace.weights import handwritten

# Layers that we lack, each with keys that give it away. The first that fits names it.
_LACKING = {
    "GATv2Conv": {"att", "lin_l.weight"},
    "GraphConv": {"lin_rel.weight"},
    "TransformerConv or ResGatedGraphConv": {"lin_key.weight", "lin_query.weight"},
    "GATConv with edge features": {"att_edge"},
    "GATConv with a residual": {"att_src", "res.weight"},
    "GATConv with two matrices": {"att_src", "lin_src.weight"},
    "DGL's GATConv": {"attn_l"},
    "SAGEConv with a projection": {"lin_l.weight", "lin.weight"},
    "SAGEConv with other options, such as root_weight=False": {"lin_l.weight"},
    "DGL's pooling SAGEConv": {"fc_pool.weight"},
    "DGL's SAGEConv with another aggregator": {"fc_neigh.weight"},
    "GINEConv": {"eps", "lin.weight"},
    "ARMAConv": {"init_weight"},
    "RGCNConv": {"weight", "root"},
    "GatedGraphConv": {"weight", "rnn.weight_ih"},
    "GraphNorm": {"mean_scale"},
    "ClusterGCNConv": {"lin_out.weight", "lin_root.weight"},
}
_NETWORK = re.compile(r"|(.*\.)?(nn|mlp)\.")


def grouped(arrays: Arrays, *, expects_cheb: bool = False) -> dict[str, Arrays]:
    """Each module's arrays by suffix, under its prefix, in natural order: convs.2, convs.10."""
    groups = dict(_modules("", arrays, expects_cheb))
    return {prefix: groups[prefix] for prefix in sorted(groups, key=natural)}


def kinds(group: Arrays) -> list[str]:
    """The layers whose keys these are."""
    own = [name for name, kind in LAYERS.items() if kind.is_listed and kind().from_library(group)]
    return own or (["gcn", "linear"] if handwritten.dense(group) else [])


def convention(arrays: Arrays, layers: Sequence[Layer]) -> str | None:
    """That of the library whose graph layers have these keys, if they give one away."""
    names = {layer.name for layer in layers}
    if any("fc_neigh." in key or "apply_func." in key for key in arrays):
        return "dgl"
    # The keys of SGConv and ChebConv are also those of Linears in a module written by hand.
    telling = {"gcn", "sage", "gat", "gin", *(names & {"sgc", "cheb"})}
    modules = grouped(arrays, expects_cheb="cheb" in names).values()
    found = (LAYERS[name]().from_library(group) for group in modules for name in telling)
    return "pyg" if any(x and not x.is_guess for x in found) else None


def family(prefix: str) -> str:
    """What modules share that differ only in their numbers."""
    return re.sub(r"\d+", "0", prefix)


def named(prefix: str, group: Arrays) -> str:
    return prefix.rstrip(".") or next(iter(group))


def refuse_lacking(name: str, modules: dict[str, Arrays]) -> None:
    for prefix, group in modules.items():
        if layer := _lacking(group):
            raise GcntraceError(
                f"{name}: {prefix.rstrip('.') or 'it'} has the keys of {layer} "
                f"({listed(group, 4)}), a layer that gcntrace lacks."
            )


def refuse_shared_layer(name: str, prefixes: Sequence[str]) -> None:
    """Unlike matrices in one numbered module, as in a hand-written SAGE, are no chain of GCNs."""
    seen: dict[str, str] = {}
    for prefix in prefixes:
        parent = prefix.rstrip(".").rpartition(".")[0]
        first = seen.setdefault(parent, prefix)
        if parent[-1:].isdecimal() and family(first) != family(prefix):
            raise GcntraceError(
                f"{name}: {parent} holds both {first.rstrip('.')} and {prefix.rstrip('.')}, which "
                "are the keys of no layer that gcntrace knows. Give its formula with --formula."
            )


def _lacking(group: Arrays) -> str:
    if kinds(group):
        return ""
    for layer, keys in _LACKING.items():
        if keys <= group.keys():
            return layer
    shapes = {x.shape for x in group.values()}
    if {"weight1"} <= group.keys() <= {"weight1", "weight2"} and len(shapes) == 1:
        return "GCN2Conv (GCNII)" if len(set(*shapes)) == 1 else ""
    if {"weight"} <= group.keys() <= {"weight", "bias"} and group["weight"].ndim == 1:
        return "LayerNorm" if "bias" in group else "PReLU or a norm"
    return ""


def _modules(prefix: str, arrays: Arrays, expects_cheb: bool) -> Iterator[tuple[str, Arrays]]:
    """The outermost that are one layer each, so that conv.lin is never taken for a linear."""
    found = kinds(arrays)
    # A list of Linears without biases has the keys of a Chebyshev layer without one.
    is_network = found == ["cheb"] and "bias" not in arrays and _NETWORK.fullmatch(prefix)
    if (found and (expects_cheb or not is_network)) or _lacking(arrays):
        yield prefix, arrays
        return
    if numbered := handwritten.numbered_modules(arrays):
        yield from ((f"{prefix}{key}.", group) for key, group in numbered.items())
        arrays = {key: x for key, x in arrays.items() if not handwritten.is_numbered(key)}
    own: dict[str, Array] = {}
    children: dict[str, dict[str, Array]] = {}
    for key, x in arrays.items():
        child, dot, suffix = key.partition(".")
        if dot:
            children.setdefault(child, {})[suffix] = x
        else:
            own[key] = x
    if own and not kinds(own):  # a layer that we lack: its parts are no layers either
        yield prefix, arrays
        return
    if own:  # such as GIN's eps, beside its network
        yield prefix, own
    for child, inner in children.items():
        yield from _modules(f"{prefix}{child}.", inner, expects_cheb)
