"""Named arrays in one .npz or .mat file: A or the edges, with features, labels and a split."""

from __future__ import annotations

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import by, listed
from gcntrace.graph.edges import Edges
from gcntrace.readers import binary
from gcntrace.readers.graphs import matrices, node_arrays
from gcntrace.readers.graphs.graph_file import GraphFile
from gcntrace.readers.graphs.listing import Listing
from gcntrace.readers.graphs.named_arrays import Bundle
from gcntrace.readers.libraries import SMALLER
from gcntrace.readers.tables.table import as_source
from gcntrace.system import limits

# Each role's usual names, the likeliest first, as `headings.plain` writes them.
_MATRIX = "a|adj(acency)?(mat|matrix)?", "net(work)?|graph|homo", "w|g"
_EDGES = ("edges?(index|list)?|links|pairs",)
_SOURCES, _TARGETS = ("src|sources?|senders|row",), ("dst|targets?|receivers|col",)
_WEIGHTS = ("(edge)?weights?",)
_SIZE = ("(num|n)nodes(list)?",)


def read(file: GraphFile) -> Listing:
    file.refuse_columns()
    source = file.source
    if source.suffix == ".npz" and binary.is_sparse_npz(source):
        return matrices.of_matrix(source, binary.read_sparse_npz(source), first=0)
    read_arrays = binary.read_mat if source.suffix == ".mat" else binary.read_npz_bundle
    bundle = Bundle(source, read_arrays(source))
    listing = _graph(bundle)
    size = len(listing.names)
    listing.is_sorted = True
    listing.features = node_arrays.features(bundle, size)
    if labels := node_arrays.labels(bundle, size):
        listing.columns["label"] = labels
    if split := node_arrays.split(bundle, size):
        listing.columns["split"] = split
    if listing.features is not None:
        listing.attributes = source
    elif listing.columns:
        rows = zip(listing.names, *listing.columns.values(), strict=True)
        header = ["node", *listing.columns]
        listing.attributes = as_source(source.name, [header, *rows], has_lines=False)

    unused = f"; not used: {listed(bundle.rest)}" if bundle.rest else ""
    if bundle.pickled:
        bundle.note(f"not read, since gcntrace never unpickles: {listed(bundle.pickled)}.")
    listing.notes += [f"{source.name}: {', '.join(bundle.roles)}{unused}.", *bundle.notes]
    return listing


def _graph(bundle: Bundle) -> Listing:
    size = _stated_size(bundle)
    name = bundle.find(_MATRIX)
    if name and _is_square(bundle.rest[name]):
        return matrices.of_matrix(bundle.source, bundle.take(name, "A"), first=0)
    if name := bundle.find(_EDGES):
        return _of_pairs(bundle, *_pairs(bundle, name), size)
    sources, targets = bundle.find(_SOURCES), bundle.find(_TARGETS)
    if sources and targets and bundle.rest[sources].shape == bundle.rest[targets].shape:
        ends = bundle.take(sources, "sources"), bundle.take(targets, "targets")
        return _of_pairs(bundle, np.column_stack([x.ravel() for x in ends]), None, size)
    squares = [name for name, array in bundle.rest.items() if _is_square(array)]
    if len(squares) == 1 and (len(bundle.rest) == 1 or storage.is_sparse(bundle.rest[squares[0]])):
        return matrices.of_matrix(bundle.source, bundle.take(squares[0], "A"), first=0)
    held = [f"{name} ({by(array.shape) or 1})" for name, array in bundle.rest.items()]
    held += [f"{name} (Python objects, which gcntrace never unpickles)" for name in bundle.pickled]
    raise bundle.error(
        f"cannot tell which array is the graph, among: {', '.join(held[:12]) or 'none'}. Save a "
        "square matrix as A, or pairs of nodes as edges."
    )


def _is_square(array: Value) -> bool:
    return bool(array.ndim == 2 and array.shape[0] == array.shape[1])


def _stated_size(bundle: Bundle) -> int:
    """The number of nodes, if an array gives it, else 0."""
    name = bundle.find(_SIZE)
    if not name:
        return 0
    sizes = matrices.whole(bundle.source, bundle.rest.pop(name), name).ravel()
    if len(sizes) > 1:
        raise bundle.error(f"it is a collection of {len(sizes)} graphs. Save one of them alone.")
    return int(sizes[0])


def _pairs(bundle: Bundle, name: str) -> tuple[Array, Array | None]:
    """The edges as E×2, and their weights if a third column holds them."""
    array = np.atleast_2d(storage.dense(bundle.take(name, "edges")))
    if len(array) == 2 and (array.shape[1] != 2 or "index" in name.casefold()):
        array = array.T
    if array.ndim != 2 or array.shape[1] not in (2, 3):
        raise bundle.error(f"{name} is {by(array.shape)}. Save the edges as E×2 or 2×E.")
    if array.shape[1] == 2:
        return array, None
    return array[:, :2], array[:, 2]


def _of_pairs(bundle: Bundle, pairs: Array, weights: Array | None, size: int) -> Listing:
    """The pairs number the rows of any other arrays, so a node in no edge is still a node."""
    pairs = matrices.whole(bundle.source, pairs, "the edges")
    weights = _weights(bundle, weights, len(pairs))
    size = size or node_arrays.rows_given(bundle, int(pairs.max() - pairs.min()) + 1)
    if not size:
        return matrices.of_pairs(pairs, weights)
    if pairs.min() < 0:
        raise bundle.error(f"an edge names node {pairs.min()}. Number the nodes from 0.")
    first = bundle.first_number(pairs, size)
    size = max(size, int(pairs.max()) + 1 - first)
    limits.require(f"nodes in {bundle.source.name}", size, limits.NODES, SMALLER)
    names = list(map(str, range(first, first + size)))
    edges = Edges(pairs[:, 0] - first, pairs[:, 1] - first, weights)
    return Listing(names, edges, f"pairs of nodes, numbered from {first}")


def _weights(bundle: Bundle, third_column: Array | None, count: int) -> Array | None:
    name = bundle.find(_WEIGHTS)
    given = storage.dense(bundle.take(name, "weights")).ravel() if name else third_column
    if given is None:
        return None
    if not name:
        bundle.note("the edges' third column is taken as the weight.")
    weights: Array = binary.numbers(bundle.source, given, "the array of weights")
    if len(weights) != count or not np.isfinite(weights).all():
        raise bundle.error(f"give one finite weight for each of its {count} edges.")
    return weights
