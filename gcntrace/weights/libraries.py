"""Other libraries' names: one table of them, and a state dict split into its modules."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, listed
from gcntrace.graph.names import natural
from gcntrace.layers.base import Layer, Weighted
from gcntrace.weights.binding import is_square
from gcntrace.weights.keys import Arrays, resize


def _split_heads(found: Arrays) -> Arrays | None:
    """Return each head's matrices. PyG keeps them side by side."""
    W, a_dst, a_src = found["W"], found["a_dst"], found["a_src"]
    _, heads, width = a_dst.shape
    if not (a_dst.shape == a_src.shape == (1, heads, width) and W.shape[1] == heads * width):
        return None
    matrices: dict[str, Array] = {}
    for h, own in enumerate(np.hsplit(W, heads)):
        part = f"_{h + 1}" if heads > 1 else ""
        matrices |= {f"W{part}": own, f"a_dst{part}": a_dst[:, h].T, f"a_src{part}": a_src[:, h].T}
    return matrices


def _alike(found: Arrays) -> Arrays | None:
    """Return the terms if they have one shape, since an MLP has the same keys."""
    return found if len({x.shape for x in found.values()}) == 1 else None


def _one_number(found: Arrays) -> Arrays | None:
    return found if found["eps"].size == 1 else None


def _norm_rows(found: Arrays) -> Arrays:
    """Return a batch norm's rows. One that learns nothing neither scales nor shifts."""
    found = {"gamma": np.ones_like(found["mu"]), "beta": np.zeros_like(found["mu"]), **found}
    return {letter: x.reshape(1, -1) for letter, x in found.items() if letter != "count"}


class Names(NamedTuple):
    """What one library calls one layer's arrays."""

    layer: str
    keys: Mapping[str, str]  # by our letter; {} counts from 0
    bias: str = ""
    is_pyg: bool = False  # whether they show that a graph layer is PyG's
    is_transposed: bool = True  # whether W and V are out×in
    is_guess: bool = False  # whether they are more usual for another layer
    convert: Callable[[Arrays], Arrays | None] = dict


_NORM = {
    "gamma": "weight",
    "beta": "bias",
    "mu": "running_mean",
    "v": "running_var",
    "count": "num_batches_tracked",
}
_ATTENTION = {"W": "lin.weight", "a_dst": "att_dst", "a_src": "att_src"}
NAMES = (
    Names("gcn", {"W": "lin.weight"}, "bias", is_pyg=True),
    Names("gcn", {"W": "weight"}, "bias", is_transposed=False, is_guess=True),  # DGL and pygcn
    Names("sage", {"W": "lin_l.weight", "V": "lin_r.weight"}, "lin_l.bias", is_pyg=True),
    Names("sage", {"W": "fc_neigh.weight", "V": "fc_self.weight"}, "fc_self.bias"),  # DGL
    Names("sage", {"W": "fc_neigh.weight", "V": "fc_self.weight"}, "bias"),  # DGL before 1.0
    Names("gat", _ATTENTION, "bias", is_pyg=True, convert=_split_heads),
    Names("gin", {"eps": "eps"}, is_pyg=True, convert=_one_number),
    Names("cheb", {"W_{}": "lins.{}.weight"}, "bias", is_pyg=True, convert=_alike),
    Names("sgc", {"W": "lin.weight"}, "lin.bias", is_pyg=True),
    Names("linear", {"W": "weight"}, "bias"),  # PyTorch
    Names("linear", {"W": "lin.weight"}, "lin.bias", is_guess=True),  # a module around one
    Names("batchnorm", _NORM, convert=_norm_rows),  # PyTorch
    Names("batchnorm", {x: f"module.{key}" for x, key in _NORM.items()}, convert=_norm_rows),  # PyG
)
_OPTIONAL = "gamma", "beta", "count"
_DIMENSIONS = {"W": 2, "V": 2, "a_dst": 3, "a_src": 3, "mu": 1, "v": 1}

# Each with keys that give it away. The first that fits names it.
_UNSUPPORTED = {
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
LIBRARY_KEY = re.compile(r".+\.(weight|bias|att_src|att_dst|eps|running_mean|running_var)")
LINEAR_WEIGHT = re.compile(r"(.*\.)?(lin|linear|fc)\w*(\.\d+)?\.weight")  # and so out×in
_DGL = re.compile(r"(fc_neigh|apply_func)\.")
_NETWORK = re.compile(r"|(.*\.)?(nn|mlp)\.")

# What people call the parts of modules that they write by hand.
_LINEAR = re.compile(
    r"(.*\.)?(fc|lin|linear|dense|proj|projection|mlp|head|classifier)s?[\d_]*(\.\d+)?\."
)
_MATRIX = re.compile(
    r"[Ww]|weights?|kernel|[Tt]heta"
    r"|(fc|lin|linear|dense|proj|projection|[Ww]|[Tt]heta)\.(weight|kernel)"
)
_NUMBERED = re.compile(r"(?:(?P<matrix>[Ww]|weight|kernel)|b|bias|biase)s?[._]?(?P<number>\d{1,6})")


class Module(NamedTuple):
    """One module of a state dict. `read_as` fills in what it is as one of our layers."""

    prefix: str
    arrays: Arrays  # by the rest of their keys
    kind: Layer = Layer()
    matrices: Arrays = MappingProxyType({})  # by our letters, and in×out if they lie as usual
    shape: tuple[int, int] = (0, 0)  # the columns that it takes and gives, or 0 for any
    is_guess: bool = False  # whether the keys are more usual for another layer
    key: str = ""  # of its matrix, if it is only one, and so might be another layer
    is_transposed: bool = False  # whether that matrix is taken to be stored out×in

    @property
    def name(self) -> str:
        return self.prefix.rstrip(".") or next(iter(self.arrays))

    @property
    def source(self) -> str:
        """Return the whole key of its one matrix."""
        is_numbered = _NUMBERED.fullmatch(self.name.rpartition(".")[2])
        return self.name if is_numbered else self.prefix + self.key

    @property
    def family(self) -> str:
        return family_of(self.prefix)

    @property
    def layer(self) -> Layer:
        """Return its layer, with the sizes that its shape and its matrices show."""
        if self.key and isinstance(self.kind, Weighted):
            return replace(self.kind, width=self.shape[1], bias="b" in self.matrices)
        return resize(self.kind, self.matrices)

    @property
    def is_gcnconv(self) -> bool:
        return "lin.weight" in self.arrays and self.arrays.keys() <= {"lin.weight", "bias"}

    @property
    def is_named_linear(self) -> bool:
        return bool(_LINEAR.fullmatch(self.prefix))

    @property
    def is_unsure(self) -> bool:
        """Return whether its key leaves open if the matrix is stored in×out or out×in."""
        return self.key not in ("", "lin.weight") and not self.key.endswith("kernel")

    @property
    def is_in_doubt(self) -> bool:
        """Return whether its shape leaves that open too."""
        return self.is_unsure and is_square(self.matrices["W"])

    @property
    def layout(self) -> str:
        return "out×in" if self.is_transposed else "in×out"

    def taking(self, columns: int) -> Module:
        """Return it with the shape that takes these columns, if its matrix allows one."""
        fits_reversed = self.is_unsure and self.shape[1] == columns
        return self._replace(shape=(columns, self.shape[0])) if fits_reversed else self

    def transposed(self) -> Module:
        """Return it with its matrix taken to be stored the other way round."""
        matrices = {**self.matrices, "W": self.matrices["W"].T}
        return self._replace(matrices=matrices, is_transposed=not self.is_transposed)

    def read_as(self, kind: Layer) -> Module | None:
        """Return it as this layer, if its keys can be that layer's."""
        names, matrices = next(_translations(self.arrays, kind.name), (None, {}))
        module = Module(self.prefix, self.arrays, kind, is_guess=names is None or names.is_guess)
        if kind.name in ("gcn", "sgc", "linear") and (key := _only_matrix(self.arrays)):
            is_linear = kind.name == "linear" or self.is_named_linear
            matrices = {"W": self.arrays[key]}
            for bias in self.arrays.keys() - {key}:
                matrices["b"] = self.arrays[bias].reshape(1, -1)
            module = module._replace(matrices=matrices, key=key)
            if key.endswith(".weight") or (key == "weight" and is_linear):
                module = module.transposed()
            return module._replace(shape=module.matrices["W"].shape)
        if names is None:
            return None
        if "eps" in matrices:  # an option of ours, and no parameter
            options: dict[str, Any] = {"eps": float(matrices["eps"].item())}
            return module._replace(kind=replace(kind, **options))
        if isinstance(layer := resize(kind, matrices), Weighted):
            shape = len(next(iter(matrices.values()))), layer.columns
        else:
            shape = matrices["mu"].size, matrices["mu"].size
        return module._replace(matrices=matrices, shape=shape)


def _translations(arrays: Arrays, *layers: str) -> Iterator[tuple[Names, dict[str, Array]]]:
    """Yield each row of the table that has exactly these keys, with the arrays by our letters."""
    for names in NAMES:
        if layers and names.layer not in layers:
            continue
        others = arrays.keys() - {names.bias}
        terms = range(len(others))
        keys = {x.format(j): key.format(j) for x, key in names.keys.items() for j in terms}
        keys = {x: key for x, key in keys.items() if key in arrays or x not in _OPTIONAL}
        if not others or others != set(keys.values()):
            continue
        found = {letter: arrays[key] for letter, key in keys.items()}
        if any(
            x.ndim != _DIMENSIONS.get(k.rstrip("_0123456789"), x.ndim) for k, x in found.items()
        ):
            continue
        found |= {k: x.T for k, x in found.items() if names.is_transposed and k[0] in "WV"}
        if matrices := names.convert(found):
            bias = {"b": arrays[names.bias].reshape(1, -1)} if names.bias in arrays else {}
            yield names, {**matrices, **bias}


def _only_matrix(arrays: Arrays) -> str:
    """Return the key of the matrix, if the module is one matrix and at most a bias."""
    keys = [key for key in arrays if _MATRIX.fullmatch(key)]
    if len(keys) != 1 or arrays[keys[0]].ndim != 2 or len(arrays) > 2:
        return ""
    biases = {"b", "bias", keys[0].rpartition(".")[0] + ".bias"}
    return keys[0] if arrays.keys() <= {*keys, *biases} else ""


def layer_names(arrays: Arrays) -> list[str]:
    """Return the names of the layers whose keys these are."""
    found = dict.fromkeys(names.layer for names, _ in _translations(arrays))
    return list(found) or (["gcn", "linear"] if _only_matrix(arrays) else [])


def family_of(key: str) -> str:
    """Return what keys share that differ only in their numbers."""
    return re.sub(r"\d+", "0", key)


def convention_of(arrays: Arrays, layers: Sequence[Layer]) -> str | None:
    """Return that of the library whose graph layers have these keys, if they give one away."""
    if any(map(_DGL.search, arrays)):
        return "dgl"
    # The keys of SGConv and ChebConv are also those of Linears in a module written by hand.
    unclear = {"sgc", "cheb"} - {layer.name for layer in layers}
    modules = _split("", arrays, expects_cheb="cheb" not in unclear)
    rows = (names for module in modules for names, _ in _translations(module.arrays))
    return "pyg" if any(x.is_pyg and x.layer not in unclear for x in rows) else None


def with_shared_once(arrays: Arrays) -> dict[str, Array]:
    """Return the arrays with one key for a GAT's matrix, which PyG 2.4 lists twice."""
    names: dict[str, str] = {}
    for prefix in [key.removesuffix("att_src") for key in arrays if key.endswith("att_src")]:
        # safetensors keeps only one of two keys that share a tensor.
        keys = [key for x in ("src", "dst") if (key := f"{prefix}lin_{x}.weight") in arrays]
        if all(np.array_equal(arrays[key], arrays[keys[0]]) for key in keys):
            names |= dict.fromkeys(keys, f"{prefix}lin.weight")
    return {names.get(key, key): x for key, x in arrays.items()}


def split_modules(name: str, arrays: Arrays, *, expects_cheb: bool = False) -> list[Module]:
    """Return the modules in natural order (convs.2, convs.10), or refuse an unsupported one."""
    found = {x.prefix: x for x in _split("", arrays, expects_cheb=expects_cheb)}
    modules = [found[prefix] for prefix in sorted(found, key=natural)]
    for module in modules:
        if layer := _unsupported_layer(module.arrays):
            raise GcntraceError(
                f"{name}: {module.prefix.rstrip('.') or 'it'} has the keys of {layer} "
                f"({listed(module.arrays, 4)}), a layer that gcntrace lacks."
            )
    return modules


def _unsupported_layer(arrays: Arrays) -> str:
    if layer_names(arrays):
        return ""
    for layer, keys in _UNSUPPORTED.items():
        if keys <= arrays.keys():
            return layer
    shapes = {x.shape for x in arrays.values()}
    if {"weight1"} <= arrays.keys() <= {"weight1", "weight2"} and len(shapes) == 1:
        return "GCN2Conv (GCNII)" if len(set(*shapes)) == 1 else ""
    if {"weight"} <= arrays.keys() <= {"weight", "bias"} and arrays["weight"].ndim == 1:
        return "LayerNorm" if "bias" in arrays else "PReLU or a norm"
    return ""


def _split(prefix: str, arrays: Arrays, *, expects_cheb: bool) -> Iterator[Module]:
    """Yield the outermost modules that are one layer each, so conv.lin is never a linear layer."""
    found = layer_names(arrays)
    # A list of Linears without biases has the keys of a Chebyshev layer without one.
    is_network = found == ["cheb"] and "bias" not in arrays and _NETWORK.fullmatch(prefix)
    if (found and (expects_cheb or not is_network)) or _unsupported_layer(arrays):
        yield Module(prefix, arrays)
        return
    if numbered := _numbered_modules(arrays):
        yield from (Module(f"{prefix}{key}.", inner) for key, inner in numbered.items())
        arrays = {key: x for key, x in arrays.items() if not _NUMBERED.fullmatch(key)}
    own = {key: x for key, x in arrays.items() if "." not in key}
    if own and not layer_names(own):  # an unknown layer: its parts are no layers either
        yield Module(prefix, arrays)
        return
    if own:  # such as GIN's eps, beside its network
        yield Module(prefix, own)
    children: dict[str, dict[str, Array]] = {}
    for key, x in arrays.items():
        child, dot, rest = key.partition(".")
        if dot:
            children.setdefault(child, {})[rest] = x
    for child, inner in children.items():
        yield from _split(f"{prefix}{child}.", inner, expects_cheb=expects_cheb)


def _numbered_modules(arrays: Arrays) -> dict[str, dict[str, Array]]:
    """Return parameters that are numbered in their names, such as w1 and b1, layer by layer."""
    keys = [key for key in map(_NUMBERED.fullmatch, arrays) if key]
    names = {key["number"]: key[0] for key in keys if key["matrix"]}
    modules: dict[str, dict[str, Array]] = {name: {} for name in names.values()}
    for key in keys:
        if key["number"] in names:
            modules[names[key["number"]]]["W" if key["matrix"] else "b"] = arrays[key[0]]
    return modules if sum(map(len, modules.values())) == len(keys) else {}
