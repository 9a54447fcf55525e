"""Read `--let`: numbers and formulas stay text, and a matrix is read once, in the nodes' order."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Axis
from gcntrace.algebra.storage import Array
from gcntrace.errors import GcntraceError, by, quoted
from gcntrace.graph.names import match_nodes
from gcntrace.system import limits

if TYPE_CHECKING:
    from gcntrace.data.arrays import Numbers
    from gcntrace.data.dataset import Dataset

_TYPED = re.compile(r"\s*(\[[\s\[]*[-+−\d.][^A-DF-MO-Z]*|[\w. ]*(array|[tT]ensor)\(.*)", re.S)
_FILE = re.compile(r".+\.(csv|tsv|txt|npy|npz|json|xlsx|dat|mtx|pt|gz)", re.I)


@dataclass(frozen=True, eq=False)
class Matrix:
    name: str  # as it was typed
    values: Array  # with one dimension if it was a flat list
    nodes: tuple[str, ...]  # the graph's, if a side is as long as they are many
    is_adjacency: bool  # it is N×N, and so no weight even if it is called W

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.values), self.values[0].size

    def in_order_of(self, rows: Axis, columns: Axis) -> Array:
        """Return it with the nodes in the order of these axes, since `fit` sorts them."""
        values = self.values.reshape(self.shape)
        for side, axis in enumerate((rows, columns)):
            if axis.is_nodes and axis.is_named and tuple(axis.labels) != self.nodes:
                order = match_nodes(self.nodes, axis.labels, f"--let {self.name}")
                values = values.take(order, side)
        return values


class Lets(NamedTuple):
    text: str  # JSON, which is all that a saved model keeps: it never opens a file again
    files: tuple[Path, ...] = ()


def read(given: Any, graph: Dataset, encoding: str | None) -> Lets:
    """Read NAME=VALUE, a list of those, or a mapping whose values may also be arrays."""
    pairs = [*given.items()] if isinstance(given, Mapping) else [*map(_split, _listed(given))]
    limits.require("names in --let", len(pairs), limits.LETS, "Give fewer.")
    held: list[dict[str, Any]] = []
    files, count = [], 0
    for name, value in pairs:
        if isinstance(value, np.number):
            value = value.item()
        value = _in_brackets(value) if isinstance(value, str) else value
        if not _is_matrix(value):
            held.append({"name": str(name), "formula": str(value)})
            continue
        values, file = _read_matrix(str(name), value, graph, encoding)
        files += file
        count += values.size
        limits.require("numbers in --let", count, limits.LET_NUMBERS, _FEWER)
        size = len(graph.nodes)
        held.append({"name": str(name), "values": values.tolist()})
        if size in values.shape:
            may_be_features = graph.has_features and size == len(graph.feature_names)
            is_adjacency = values.shape == (size, size) and not may_be_features
            held[-1] |= {"nodes": list(graph.nodes), "is_adjacency": is_adjacency}
    return Lets(json.dumps(held), tuple(files))


_FEWER = "Give the graph, the features and the weights as files of their own."


def _listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def _split(text: Any) -> tuple[str, str]:
    name, _, value = map(str.strip, str(text).partition("="))
    if not name or not value:
        typed = quoted(" ".join(str(text).split()))
        raise GcntraceError(f"--let takes NAME=VALUE, such as alpha=0.1, not {typed}.")
    return name, value


def _in_brackets(value: str) -> str:
    r"""
    >>> _in_brackets(r"\begin{pmatrix} 1 & 2 \\ \frac{1}{3} & 4 \end{pmatrix}")
    '[[1,2],[1/3,4]]'
    """
    found = re.fullmatch(r"\s*\\begin\{[pb]?matrix\}(.*)\\end\{[pb]?matrix\}\s*", value, re.S)
    if not found:
        return value
    body = re.sub(r"\\[td]?frac\{(\d+)\}\{(\d+)\}", r"\1/\2", found[1])
    rows = ([x.strip() for x in row.split("&")] for row in body.split("\\\\") if row.strip())
    return "[" + ",".join(f"[{','.join(row)}]" for row in rows) + "]"


def _is_matrix(value: Any) -> bool:
    if not isinstance(value, str):
        return isinstance(value, os.PathLike | list | tuple) or bool(getattr(value, "ndim", 0))
    is_file = _FILE.fullmatch(value) or ("." in value and os.path.isfile(value))
    return bool(is_file or _TYPED.fullmatch(value))


def _read_matrix(
    name: str, value: Any, graph: Dataset, encoding: str | None
) -> tuple[Array, list[Path]]:
    from gcntrace.data import arrays, brackets

    what, files, size = f"--let {name}", [], len(graph.nodes)
    if brackets.is_typed(value):
        numbers = arrays.Numbers(brackets.numbers(brackets.opened(value, what, encoding)))
    elif isinstance(value, str | os.PathLike):
        what, files = str(value), [Path(value)]
        numbers = arrays.read(brackets.opened(value, what, encoding), size)
    else:
        numbers = arrays.of_array(value, what)
    shape = numbers.values.shape
    if len(shape) not in (1, 2) or 0 in shape:
        raise GcntraceError(f"{what} has the shape {by(shape)}. Give a list, or a list of rows.")
    limits.require("numbers in --let", int(np.prod(shape)), limits.LET_NUMBERS, _FEWER)
    values = storage.dense(numbers.values)
    if not np.isfinite(values).all():
        row = int(np.argwhere(~np.isfinite(values))[0, 0]) + 1
        raise GcntraceError(f"{what}: row {row} holds a NaN or an infinity. Give finite numbers.")
    return _in_node_order(values, numbers, graph, what), files


def _in_node_order(values: Array, numbers: Numbers, graph: Dataset, what: str) -> Array:
    """Join rows that name the nodes. So are a square one's columns, if only by its rows."""
    names = numbers.names
    if not names or (len(names) != len(graph.nodes) and set(graph.nodes).isdisjoint(names)):
        return values
    rows = match_nodes(names, graph.nodes, what)
    header = numbers.header or (names if values.shape[1] == len(names) else [])
    if sorted(header) != sorted(names):
        return values[rows]
    return values[np.ix_(rows, match_nodes(header, graph.nodes, what))]


@lru_cache(maxsize=4)
def load(text: str) -> list[tuple[str, str | Matrix]]:
    """Return each name with its formula or its matrix. The text may come from a saved model."""
    found: list[tuple[str, str | Matrix]] = []
    for held in json.loads(text or "[]"):
        name = str(held["name"])
        if "formula" in held:
            found.append((name, str(held["formula"])))
            continue
        values = np.array(held["values"], float)
        if values.ndim not in (1, 2) or not values.size or not np.isfinite(values).all():
            raise ValueError(f"{name} is no finite matrix")
        nodes = tuple(map(str, held.get("nodes", ())))
        found.append((name, Matrix(name, values, nodes, bool(held.get("is_adjacency")))))
    return found
