"""A matrix that a library saved: NumPy's .npy and .npz, SciPy's .npz, or Matrix Market."""

from __future__ import annotations

from gcntrace.algebra.storage import Value
from gcntrace.errors import GcntraceError, listed
from gcntrace.readers import binary
from gcntrace.readers.nodes import matrix
from gcntrace.readers.nodes.node_file import NodeFile, NodeRows

_USUAL_NAMES = ("x", "feat", "feats", "features", "node_feat", "node_features")


def recognises(file: NodeFile) -> bool:
    return file.source.suffix in (".npy", ".npz", ".mtx")


def read(file: NodeFile) -> NodeRows:
    if file.source.suffix == ".npy":
        X = binary.read_npy(file.source)
    elif file.source.suffix == ".mtx":
        X = binary.read_matrix_market(file.source)
    else:
        X = _of_archive(file)
    return matrix.as_table(file, binary.numbers(file.source, X))


def _of_archive(file: NodeFile) -> Value:
    arrays = binary.read_npz(file.source)
    if {"format", "shape", "data"} <= arrays.keys():
        return binary.read_sparse_npz(file.source)
    if len(arrays) == 1:
        return next(iter(arrays.values()))
    names = [name for name in arrays if name.casefold() in _USUAL_NAMES]
    if len(names) != 1:
        raise GcntraceError(
            f"{file.name} holds {listed(list(arrays)) or 'nothing'}, and no one array of features. "
            "Save them alone, with np.save or scipy.sparse.save_npz."
        )
    file.notes.append(f"{file.name}: the features are its array {names[0]}.")
    return arrays[names[0]]
