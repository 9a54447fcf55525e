"""The layers, one to a file. The layer `gat` is in gat.py, which is imported when it is used."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from importlib import import_module

from gcntrace.layers.base import Layer

_ACTIVATIONS = "relu", "elu", "leaky-relu", "sigmoid", "tanh", "softmax", "log-softmax", "none"
_FIRST = "gcn", "sage", "gat", "gin", "cheb", "sgc", "pagerank", "linear", "batchnorm", "residual"
_ELSEWHERE = dict.fromkeys(_ACTIVATIONS, "layers.activations") | {
    "laplacian": "classifiers.laplacian",
    "appnp": "classifiers.appnp",
    "ridge": "classifiers.ridge",
    "formula": "formula.layer",
}


class _Registry(Mapping[str, type[Layer]]):
    """Every class of layer by its name. A new file in this folder needs no entry here."""

    def __getitem__(self, name: str) -> type[Layer]:
        if not (name in _ELSEWHERE or name in _FIRST or name in _files()):
            raise KeyError(name)
        module = import_module("gcntrace." + _ELSEWHERE.get(name, f"layers.{name}"))
        for member in vars(module).values():
            if isinstance(member, type) and issubclass(member, Layer) and _is_named(member, name):
                return member
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return (name for name in dict.fromkeys([*_FIRST, *_files(), *_ELSEWHERE]) if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _is_named(kind: type[Layer], name: str) -> bool:
    return vars(kind).get("name") == name  # its own name, not one that it inherits


def _files() -> list[str]:
    from pkgutil import iter_modules

    return [module.name for module in iter_modules(__path__)]


LAYERS = _Registry()
