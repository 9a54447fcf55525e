"""What a bundle holds for each node: features, a label, and a part of a split."""

from __future__ import annotations

import math

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import by
from gcntrace.graph.names import number_text
from gcntrace.readers import binary, splits
from gcntrace.readers.graphs import matrices
from gcntrace.readers.graphs.named_arrays import Bundle

# Each role's usual names, the likeliest first, as `headings.plain` writes them.
_FEATURES = "(node)?(features?|feats?|fea)", "(node)?(attributes?|attrs?|attrb)(matrix)?", "x"
_LABELS = "(node)?labels?", "y|gnd|class(es)?|groups?|targets?"


def rows_given(bundle: Bundle, in_edges: int) -> int:
    """How many nodes have features or labels, or 0. `in_edges` is how many the edges span."""
    names = filter(None, (bundle.find(_FEATURES), bundle.find(_LABELS)))
    shapes = {name: bundle.rest[name].shape for name in names if bundle.rest[name].ndim}
    if vectors := [shape for shape in shapes.values() if max(shape) == math.prod(shape)]:
        return int(max(vectors[0]))
    for name, (rows, *rest) in shapes.items():
        if rest == [in_edges] and rows > in_edges:
            raise bundle.error(
                f"{name} is {rows}×{in_edges} and the edges span {in_edges} nodes, so either its "
                "rows or its columns could be the nodes. Save their number too, as num_nodes."
            )
        return int(rows)
    return 0


def _by_node(bundle: Bundle, name: str, array: Value, size: int) -> Value:
    """As a matrix with a row for each node."""
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim != 2 or size not in array.shape:
        raise bundle.error(
            f"{name} is {by(array.shape) or 1}, but the graph has {size} nodes. Save it with one "
            "row for each node."
        )
    if array.shape[0] == size:
        return array
    if array.shape[0] > 1:
        bundle.note(f"{name} has a column for each node, so it was transposed.")
    return array.T


def features(bundle: Bundle, size: int) -> Value | None:
    name = bundle.find(_FEATURES)
    if not name:
        return None
    X = _by_node(bundle, name, bundle.take(name, "features"), size)
    return binary.numbers(bundle.source, X, name)


def labels(bundle: Bundle, size: int) -> list[str] | None:
    name = bundle.find(_LABELS)
    if not name or size not in bundle.rest[name].shape:
        return None
    Y = storage.dense(_by_node(bundle, name, bundle.rest[name], size))
    is_text = Y.dtype.kind in "US"
    if Y.shape[1] == 1:
        bundle.take(name, "labels")
        if is_text:
            return [str(label) for label in np.char.strip(Y[:, 0].astype(str))]
        return list(map(number_text, binary.numbers(bundle.source, Y, name)[:, 0].tolist()))
    if is_text or np.count_nonzero(Y, axis=1).max() > 1:
        bundle.note(f"{name} gives a node several labels, and fit takes one. Use --labels.")
        return None
    bundle.take(name, "one-hot labels")
    return [str(np.flatnonzero(row)[0]) if row.any() else "" for row in Y]


def split(bundle: Bundle, size: int) -> list[str] | None:
    """From masks or from lists of nodes, such as train_mask or idx_train."""
    found = {part: bundle.find((mask.pattern,)) for part, mask in splits.MASKS.items()}
    if not any(found.values()):
        return None
    arrays = {part: storage.dense(bundle.take(x, part)) for part, x in found.items() if x}
    rows = {part: _of_mask(x, size) for part, x in arrays.items() if _is_mask(x, size)}
    lists = {part: x for part, x in arrays.items() if part not in rows and x.size}
    if lists:
        rows |= _of_lists(bundle, lists, size)
    if any(np.squeeze(array).ndim > 1 for array in arrays.values()):
        bundle.note("it holds several splits, and the first is used.")
    return splits.of_members(rows, size)


def _is_mask(array: Array, size: int) -> bool:
    return size in array.shape and array.size > 0 and bool(np.isin(array, (0, 1)).all())


def _of_mask(mask: Array, size: int) -> Array:
    if mask.ndim > 1:
        mask = mask[0] if mask.shape[-1] == size else mask[:, 0]
    return np.flatnonzero(mask)


def _of_lists(bundle: Bundle, lists: dict[str, Array], size: int) -> dict[str, Array]:
    firsts = {part: np.atleast_2d(np.squeeze(array))[0] for part, array in lists.items()}
    numbers = matrices.whole(bundle.source, np.concatenate([*firsts.values()]), "the split")
    first = bundle.first_number(numbers, size)
    if numbers.min() < first or numbers.max() >= size + first:
        raise bundle.error(f"its split names nodes other than its {size}. Number them from 0.")
    bundle.note(f"the split counts nodes from {first}.")
    return {part: array.astype(np.int64) - first for part, array in firsts.items()}
