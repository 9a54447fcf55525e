"""Modules of one matrix and a bias, whose keys say neither which layer nor which way round."""

from __future__ import annotations

import re
from typing import NamedTuple

from gcntrace.algebra.storage import Array
from gcntrace.layers.filled import Arrays

_LINEAR = r"(fc|lin|linear|dense|proj|projection|mlp|head|classifier)s?[\d_]*"
_NAMED_LINEAR = re.compile(rf"(.*\.)?{_LINEAR}(\.\d+)?\.")
_PARAMETER = re.compile(r"[Ww]|weights?|kernel|[Tt]heta")
_INSIDE = re.compile(r"(fc|lin|linear|dense|proj|projection|[Ww]|[Tt]heta)\.(weight|kernel)")
_BIAS = re.compile(r"b|bias")
_NUMBERED = re.compile(r"(?:(?P<matrix>[Ww]|weight|kernel)|b|bias|biase)s?[._]?(?P<number>\d{1,6})")


class Dense(NamedTuple):
    key: str
    W: Array  # in×out, if it lies as such keys usually do
    b: Array | None
    is_turned: bool  # whether W is the transpose of what was stored
    is_sure: bool  # whether the keys leave no doubt about that

    def turned(self) -> Dense:
        return self._replace(W=self.W.T, is_turned=not self.is_turned)

    def taking(self, columns: int) -> Dense:
        """The other way round, if only that fits its input."""
        only_turned_fits = self.W.shape[0] != columns and self.W.shape[1] == columns
        return self.turned() if only_turned_fits and not self.is_sure else self

    @property
    def layout(self) -> str:
        """Of the matrix as it was stored."""
        return "out×in" if self.is_turned else "in×out"

    @property
    def is_in_doubt(self) -> bool:
        return not self.is_sure and self.W.shape[0] == self.W.shape[1] > 1


def dense(group: Arrays, *, is_linear: bool = False) -> Dense | None:
    """`is_linear` takes a bare `weight` for a torch Linear's, which is out×in."""
    keys = [key for key in group if _PARAMETER.fullmatch(key) or _INSIDE.fullmatch(key)]
    if len(keys) != 1 or group[keys[0]].ndim != 2:
        return None
    key, inside = keys[0], keys[0].rpartition(".")[0]
    biases = [x for x in group if _BIAS.fullmatch(x) or x == f"{inside}.bias"]
    if len(biases) > 1 or len(group) > 1 + len(biases):
        return None
    is_turned = key.endswith(".weight") or (key == "weight" and is_linear)
    return Dense(
        key,
        W=group[key].T if is_turned else group[key],
        b=group[biases[0]] if biases else None,
        is_turned=is_turned,
        is_sure=key == "lin.weight" or key.endswith("kernel"),
    )


def is_named_linear(prefix: str) -> bool:
    return bool(_NAMED_LINEAR.fullmatch(prefix))


def numbered_modules(arrays: Arrays) -> dict[str, Arrays]:
    """Parameters that are numbered in their names, such as w1 and b1 or weights.0, by layer."""
    keys = [key for key in map(_NUMBERED.fullmatch, arrays) if key]
    names = {key["number"]: key[0] for key in keys if key["matrix"]}
    modules: dict[str, dict[str, Array]] = {name: {} for name in names.values()}
    for key in keys:
        if key["number"] in names:
            modules[names[key["number"]]]["W" if key["matrix"] else "b"] = arrays[key[0]]
    is_whole = sum(map(len, modules.values())) == len(keys)
    return {**modules} if is_whole else {}


def is_numbered(key: str) -> bool:
    return bool(_NUMBERED.fullmatch(key))
