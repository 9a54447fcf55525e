"""Named arrays in one .npz or .mat file: A or the edges, with features, labels and a split."""

from __future__ import annotations

import math

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.data import binary, splits
from gcntrace.data.graphs import GraphFile, ParsedGraph, adjacency
from gcntrace.data.source import Source
from gcntrace.errors import by, listed
from gcntrace.graph import column_names
from gcntrace.graph.edges import Edges
from gcntrace.graph.names import number_text
from gcntrace.system import limits

# Each role's usual names, the likeliest first, as `column_names.normalised` writes them.
_MATRIX = "a|adj(acency)?(mat|matrix)?", "net(work)?|graph|homo", "w|g"
_EDGES = ("edges?(index|list)?|links|pairs",)
_SOURCES, _TARGETS = ("src|sources?|senders|row",), ("dst|targets?|receivers|col",)
_WEIGHTS = ("(edge)?weights?",)
_SIZE = ("(num|n)nodes(list)?",)
_FEATURES = "(node)?(features?|feats?|fea)", "(node)?(attributes?|attrs?|attrb)(matrix)?", "x"
_LABELS = "(node)?labels?", "y|gnd|class(es)?|groups?|targets?"


class Bundle:
    """Hands out each array once, and keeps a record of what it was taken for."""

    def __init__(self, source: Source, arrays: dict[str, Value | None]) -> None:
        self.source = source
        self.pickled = [name for name, array in arrays.items() if array is None]
        self.rest = {name: array for name, array in arrays.items() if array is not None}
        self.roles: list[str] = []
        self.notes: list[str] = []

    def find(self, role: column_names.Role) -> str | None:
        return next(iter(column_names.find_names(role, list(self.rest))), None)

    def take(self, name: str, role: str) -> Value:
        self.roles.append(f"{role} from {name}")
        return self.rest.pop(name)

    def note(self, text: str) -> None:
        self.notes.append(f"{self.source.name}: {text}")

    def first_number(self, numbers: Array, size: int) -> int:
        """Return 0 or 1, the first node's number. If either fits, MATLAB counts from 1."""
        if numbers.min() == 0:
            return 0
        return 1 if numbers.max() == size or self.source.suffix == ".mat" else 0


def read_bundle(file: GraphFile) -> ParsedGraph:
    source = file.source
    if source.suffix == ".npz" and binary.is_sparse_npz(source):
        return adjacency.from_matrix(source, binary.read_sparse_npz(source), first=0)
    read_arrays = binary.read_mat if source.suffix == ".mat" else binary.read_npz_bundle
    bundle = Bundle(source, read_arrays(source))
    parsed = _read_edges(bundle)
    size = len(parsed.names)
    parsed.is_sorted = True
    parsed.features = _read_features(bundle, size)
    if labels := _read_labels(bundle, size):
        parsed.columns["label"] = labels
    if split := _read_split(bundle, size):
        parsed.columns["split"] = split
    if parsed.features is not None:
        parsed.attributes = source
    elif parsed.columns:
        rows = zip(parsed.names, *parsed.columns.values(), strict=True)
        header = ["node", *parsed.columns]
        parsed.attributes = Source.of_rows(source.name, [header, *rows], has_lines=False)

    unused = f"; not used: {listed(bundle.rest)}" if bundle.rest else ""
    if bundle.pickled:
        bundle.note(f"not read, since gcntrace never unpickles: {listed(bundle.pickled)}.")
    parsed.notes += [f"{source.name}: {', '.join(bundle.roles)}{unused}.", *bundle.notes]
    return parsed


def _read_edges(bundle: Bundle) -> ParsedGraph:
    size = _read_size(bundle)
    name = bundle.find(_MATRIX)
    if name and _is_square(bundle.rest[name]):
        return adjacency.from_matrix(bundle.source, bundle.take(name, "A"), first=0)
    if name := bundle.find(_EDGES):
        return _from_pairs(bundle, *_read_pairs(bundle, name), size)
    sources, targets = bundle.find(_SOURCES), bundle.find(_TARGETS)
    if sources and targets and bundle.rest[sources].shape == bundle.rest[targets].shape:
        ends = bundle.take(sources, "sources"), bundle.take(targets, "targets")
        return _from_pairs(bundle, np.column_stack([x.ravel() for x in ends]), None, size)
    squares = [name for name, array in bundle.rest.items() if _is_square(array)]
    if len(squares) == 1 and (len(bundle.rest) == 1 or storage.is_sparse(bundle.rest[squares[0]])):
        return adjacency.from_matrix(bundle.source, bundle.take(squares[0], "A"), first=0)
    arrays = [f"{name} ({by(array.shape) or 1})" for name, array in bundle.rest.items()]
    arrays += [
        f"{name} (Python objects, which gcntrace never unpickles)" for name in bundle.pickled
    ]
    raise bundle.source.error(
        f"cannot tell which array is the graph, among: {', '.join(arrays[:12]) or 'none'}. Save a "
        "square matrix as A, or pairs of nodes as edges."
    )


def _is_square(array: Value) -> bool:
    return bool(array.ndim == 2 and array.shape[0] == array.shape[1])


def _read_size(bundle: Bundle) -> int:
    """Return the number of nodes, if an array gives it, else 0."""
    name = bundle.find(_SIZE)
    if not name:
        return 0
    sizes = adjacency.as_integers(bundle.source, bundle.rest.pop(name), name).ravel()
    if len(sizes) > 1:
        raise bundle.source.error(
            f"it is a collection of {len(sizes)} graphs. Save one of them alone."
        )
    return int(sizes[0])


def _read_pairs(bundle: Bundle, name: str) -> tuple[Array, Array | None]:
    """Return the edges as E×2, and their weights if a third column holds them."""
    array = np.atleast_2d(storage.dense(bundle.take(name, "edges")))
    if len(array) == 2 and (array.shape[1] != 2 or "index" in name.casefold()):
        array = array.T
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise bundle.source.error(f"{name} is {by(array.shape)}. Save the edges as E×2 or 2×E.")
    if array.shape[1] == 2:
        return array, None
    return array[:, :2], array[:, 2]


def _from_pairs(bundle: Bundle, pairs: Array, weights: Array | None, size: int) -> ParsedGraph:
    """Return the graph. The pairs number other arrays' rows, so a node in no edge stays."""
    pairs = adjacency.as_integers(bundle.source, pairs, "the edges")
    weights = _read_weights(bundle, weights, len(pairs))
    size = size or _count_rows(bundle, int(pairs.max() - pairs.min()) + 1)
    if not size:
        return adjacency.from_pairs(pairs, weights)
    if pairs.min() < 0:
        raise bundle.source.error(f"an edge names node {pairs.min()}. Number the nodes from 0.")
    first = bundle.first_number(pairs, size)
    size = max(size, int(pairs.max()) + 1 - first)
    limits.require(f"nodes in {bundle.source.name}", size, limits.NODES, limits.SMALLER)
    names = list(map(str, range(first, first + size)))
    edges = Edges(pairs[:, 0] - first, pairs[:, 1] - first, weights)
    return ParsedGraph(names, edges, f"pairs of nodes, numbered from {first}")


def _read_weights(bundle: Bundle, third_column: Array | None, count: int) -> Array | None:
    name = bundle.find(_WEIGHTS)
    given = storage.dense(bundle.take(name, "weights")).ravel() if name else third_column
    if given is None:
        return None
    if not name:
        bundle.note("the edges' third column is taken as the weight.")
    weights: Array = binary.as_floats(bundle.source, given, "the array of weights")
    if len(weights) != count or not np.isfinite(weights).all():
        raise bundle.source.error(f"give one finite weight for each of its {count} edges.")
    return weights


def _count_rows(bundle: Bundle, in_edges: int) -> int:
    """Return how many nodes have features or labels, or 0. The edges span `in_edges` nodes."""
    names = filter(None, (bundle.find(_FEATURES), bundle.find(_LABELS)))
    shapes = {name: bundle.rest[name].shape for name in names if bundle.rest[name].ndim}
    if vectors := [shape for shape in shapes.values() if max(shape) == math.prod(shape)]:
        return int(max(vectors[0]))
    for name, (rows, *rest) in shapes.items():
        if rest == [in_edges] and rows > in_edges:
            raise bundle.source.error(
                f"{name} is {rows}×{in_edges} and the edges span {in_edges} nodes, so either its "
                "rows or its columns could be the nodes. Save their number too, as num_nodes."
            )
        return int(rows)
    return 0


def _orient_by_node(bundle: Bundle, name: str, array: Value, size: int) -> Value:
    """Return the array as a matrix with a row for each node."""
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or size not in array.shape:
        raise bundle.source.error(
            f"{name} is {by(array.shape) or 1}, but the graph has {size} nodes. Save it with one "
            "row for each node."
        )
    if array.shape[0] == size:
        return array
    if array.shape[0] > 1:
        bundle.note(f"{name} has a column for each node, so it was transposed.")
    return array.T


def _read_features(bundle: Bundle, size: int) -> Value | None:
    name = bundle.find(_FEATURES)
    if not name:
        return None
    X = _orient_by_node(bundle, name, bundle.take(name, "features"), size)
    return binary.as_floats(bundle.source, X, name)


def _read_labels(bundle: Bundle, size: int) -> list[str] | None:
    name = bundle.find(_LABELS)
    if not name or size not in bundle.rest[name].shape:
        return None
    Y = storage.dense(_orient_by_node(bundle, name, bundle.rest[name], size))
    is_text = Y.dtype.kind in "US"
    if Y.shape[1] == 1:
        bundle.take(name, "labels")
        if is_text:
            return [str(label) for label in np.char.strip(Y[:, 0].astype(str))]
        return list(map(number_text, binary.as_floats(bundle.source, Y, name)[:, 0].tolist()))
    if is_text or np.count_nonzero(Y, axis=1).max() > 1:
        bundle.note(
            f"{name} gives a node several labels, and fit takes one. Name a file with --labels."
        )
        return None
    bundle.take(name, "one-hot labels")
    return [str(np.flatnonzero(row)[0]) if row.any() else "" for row in Y]


def _read_split(bundle: Bundle, size: int) -> list[str] | None:
    """Return each node's part, from masks or lists of nodes such as train_mask or idx_train."""
    arrays = {}
    for part, pattern in splits.MASKS.items():
        if name := bundle.find((pattern,)):
            arrays[part] = storage.dense(bundle.take(name, part))
    if not arrays:
        return None
    members, lists = {}, {}
    for part, array in arrays.items():
        if _is_mask(array, size):
            members[part] = _rows_of_mask(array, size)
        elif array.size:
            lists[part] = array
    if lists:
        members |= _rows_of_lists(bundle, lists, size)
    if any(np.squeeze(array).ndim > 1 for array in arrays.values()):
        bundle.note("it holds several splits, and the first is used.")
    return splits.from_members(members, size)


def _is_mask(array: Array, size: int) -> bool:
    return size in array.shape and array.size > 0 and bool(np.isin(array, (0, 1)).all())


def _rows_of_mask(mask: Array, size: int) -> Array:
    if mask.ndim > 1:
        mask = mask[0] if mask.shape[-1] == size else mask[:, 0]
    return np.flatnonzero(mask)


def _rows_of_lists(bundle: Bundle, lists: dict[str, Array], size: int) -> dict[str, Array]:
    firsts = {part: np.atleast_2d(np.squeeze(array))[0] for part, array in lists.items()}
    numbers = adjacency.as_integers(bundle.source, np.concatenate([*firsts.values()]), "the split")
    first = bundle.first_number(numbers, size)
    if numbers.min() < first or numbers.max() >= size + first:
        raise bundle.source.error(
            f"the split names a node that the graph lacks. Number the nodes from 0 to {size - 1}."
        )
    bundle.note(f"the split counts nodes from {first}.")
    return {part: array.astype(np.int64) - first for part, array in firsts.items()}
