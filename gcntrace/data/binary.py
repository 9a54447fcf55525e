"""Arrays that a library opens: NumPy's, MATLAB's, Matrix Market, safetensors and PyTorch's."""

from __future__ import annotations

import importlib
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.data.libraries import import_library, open_archive, parsing
from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError
from gcntrace.system import limits

_TORCH_FILES = ".pt", ".pth", ".ckpt", ".bin"
_NOT_NUMBERS = {"c": "complex numbers", "U": "text", "S": "text", "M": "dates", "m": "times"}
_SAFE_TORCH = 2, 6  # before it, a file could run code in spite of weights_only
_SAFETENSORS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "BOOL": "?"}
_SAFETENSORS |= {"I16": "<i2", "I8": "i1", "U64": "<u8", "U32": "<u4", "U16": "<u2", "U8": "u1"}


def as_floats(source: Source, array: Value, what: str = "") -> Value:
    """Return an array of real numbers as float64. A sparse matrix's repeats add up."""
    if array.dtype.kind not in "biuf":
        contents = _NOT_NUMBERS.get(array.dtype.kind, "records or objects")
        raise source.error(f"{what or 'it'} holds {contents}. Save real numbers.")
    if storage.is_sparse(array):
        array = array.tocsr(copy=True)
        array.sum_duplicates()
    return storage.cast(array, np.float64)


def read_npy(source: Source) -> Array:
    with parsing(source, "a NumPy .npy file"):
        return np.lib.format.read_array(source.bytes(), allow_pickle=False)


@contextmanager
def _open_npz(source: Source) -> Iterator[Any]:
    with (
        parsing(source, "a NumPy .npz file"),
        np.load(open_archive(source), allow_pickle=False) as file,
    ):
        yield file


def read_npz(source: Source) -> dict[str, Value]:
    with _open_npz(source) as file:
        return storage.from_arrays({key: np.asarray(file[key]) for key in file.files})


def is_sparse_npz(source: Source) -> bool:
    with _open_npz(source) as file:
        return {"format", "shape", "data"} <= set(file.files)


def read_sparse_npz(source: Source) -> Value:
    import scipy.sparse

    with parsing(source, "a matrix from scipy.sparse.save_npz"):
        m = _check_sparse(source, scipy.sparse.load_npz(open_archive(source)))
        return m if m.format in ("coo", "csr", "csc") else m.tocsr()


def _check_sparse(source: Source, m: Value) -> Value:
    limits.require(f"rows in {source.name}", max(m.shape), limits.NODES, limits.SMALLER)
    if hasattr(m, "check_format"):
        m.check_format()
    return m


def read_npz_bundle(source: Source) -> dict[str, Value | None]:
    """Return each array by its name, or None for a pickle. A sparse matrix's parts are joined."""
    import scipy.sparse

    with _open_npz(source) as file:
        arrays: dict[str, Any] = {name: _read_unless_pickled(file, name) for name in file.files}
        for prefix in [x.removesuffix("indptr") for x in arrays if x.endswith("indptr")]:
            names = [prefix + part for part in ("data", "indices", "indptr", "shape")]
            if all(arrays.get(name) is not None for name in names):
                *parts, shape = map(arrays.pop, names)
                matrix = scipy.sparse.csr_array(tuple(parts), shape=tuple(shape))
                arrays[prefix.rstrip("._") or "matrix"] = _check_sparse(source, matrix)
        return arrays


def _read_unless_pickled(file: Any, name: str) -> Array | None:
    try:
        return np.asarray(file[name])
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        return None


def read_mat(source: Source) -> dict[str, Value | None]:
    """Return each variable by its name, and each field of a struct, as in Problem.A."""
    import scipy.io

    with parsing(source, "a MATLAB .mat file"):
        variables = scipy.io.loadmat(source.bytes(), simplify_cells=True)
        for name in [name for name, value in variables.items() if isinstance(value, dict)]:
            variables = variables.pop(name) | variables
        return {
            name: _check_sparse(source, value)
            if storage.is_sparse(value)
            else _convert_matlab(value)
            for name, value in variables.items()
            if not name.startswith("__")
        }


def _convert_matlab(value: Any) -> Array:
    """Return a variable as an array. A cell array of strings becomes text."""
    cells = np.asarray(value, object if isinstance(value, list) else None)
    if cells.dtype == object and all(isinstance(cell, str) for cell in cells.flat):
        return cells.astype(str)
    return cells


def read_safetensors(source: Source) -> dict[str, Array]:
    safetensors = import_library("safetensors", source)
    with parsing(source, "a safetensors file of 16-, 32- or 64-bit floats"):
        tensors = dict(safetensors.deserialize(source.bytes().getvalue()))
        return {key: _decode_safetensor(**tensors[key]) for key in sorted(tensors)}


def _decode_safetensor(dtype: str, shape: list[int], data: bytes) -> Array:
    if dtype == "BF16":  # which NumPy lacks: the upper half of a float32
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)
    return np.frombuffer(data, _SAFETENSORS[dtype]).reshape(shape)


def read_torch(source: Source, export: str) -> Any:
    """Return a file's tensors, refusing anything that could run. `export` is the other way in."""
    if source.suffix not in _TORCH_FILES:
        raise GcntraceError(
            f"{source.name} is a pickle, which gcntrace never opens. Export it: {export}"
        )
    file, torch = source.bytes(), _import_safe_torch()
    if torch is None:
        raise GcntraceError(
            f"{source.name} is a pickle, which gcntrace opens only through PyTorch 2.6 or later. "
            f"Install that, or export it: {export}"
        )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            checked = open_archive(source) if file.getvalue().startswith(b"PK") else file
            return torch.load(checked, map_location="cpu", weights_only=True)
    except (GcntraceError, MemoryError):
        raise
    except Exception as error:
        raise GcntraceError(
            f"{source.name} is damaged, or holds more than tensors, such as a whole model, which "
            f"gcntrace never unpickles. Export it: {export}"
        ) from error


def _import_safe_torch() -> Any:
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        return None
    version = tuple(map(int, re.findall(r"\d+", torch.__version__)[:2]))
    return torch if version >= _SAFE_TORCH else None


def read_matrix_market(source: Source) -> Value:
    import scipy.io

    with parsing(source, "a Matrix Market file"):
        text = source.text().encode()
        rows, columns, entries = scipy.io.mminfo(io.BytesIO(text))[:3]
        limits.require(f"rows in {source.name}", max(rows, columns), limits.NODES, limits.SMALLER)
        limits.require(f"entries in {source.name}", entries, limits.CELLS, limits.SMALLER)
        return scipy.io.mmread(io.BytesIO(text))
