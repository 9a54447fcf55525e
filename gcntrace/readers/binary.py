"""Files that a library opens for us: NumPy's, Matrix Market, Excel, safetensors and PyTorch's."""

from __future__ import annotations

import importlib
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError, clipped
from gcntrace.readers.source import Source
from gcntrace.readers.tables.table import as_source
from gcntrace.system import limits

_SMALLER = "Use a part of the data."
_SHEET_CELLS = 50_000_000  # blank ones too, since each is written out as text
_TORCH_FILES = ".pt", ".pth", ".ckpt", ".bin"
_SAFE_TORCH = 2, 6  # before it, a file could run code in spite of weights_only
_SAFETENSORS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "BOOL": "?"}
_SAFETENSORS |= {"I16": "<i2", "I8": "i1", "U64": "<u8", "U32": "<u4", "U16": "<u2", "U8": "u1"}


def library(module: str, source: Source) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.split(".")[0]
        raise GcntraceError(
            f"reading {source.name} needs {package}, from the formats extra. Run "
            f'pip install ".[formats]" in gcntrace\'s folder, or pip install {package}.'
        ) from None


@contextmanager
def parsing(source: Source, kind: str) -> Iterator[None]:
    """Libraries fail on a damaged file in many ways, and each must end as one message."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (GcntraceError, MemoryError):
        raise
    except Exception as error:
        cause = clipped(" ".join(str(error).split()), 120) or type(error).__name__
        if "pickle" in cause:
            cause = "it is not plain arrays, and gcntrace never unpickles"
        raise GcntraceError(
            f"{source.name} is damaged or is not {kind} ({cause}). Export it again."
        ) from error


def _archive(source: Source) -> IO[bytes]:
    import zipfile

    file = source.bytes()
    size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
    limits.require(f"unpacked bytes in {source.name}", size, limits.UNPACKED, _SMALLER)
    file.seek(0)
    return file


def numbers(source: Source, array: Value, what: str = "") -> Value:
    """As float64, or an error if it is not real numbers."""
    if array.dtype.kind not in "biuf":
        raise GcntraceError(f"{source.name}: {what or 'it'} holds {array.dtype}, not real numbers.")
    return storage.cast(array, np.float64)


def read_npy(source: Source) -> Array:
    with parsing(source, "a NumPy .npy file"):
        return np.lib.format.read_array(source.bytes(), allow_pickle=False)


def read_npz(source: Source) -> dict[str, Value]:
    with (
        parsing(source, "a NumPy .npz file"),
        np.load(_archive(source), allow_pickle=False) as file,
    ):
        return storage.from_arrays({key: np.asarray(file[key]) for key in file.files})


def read_sparse_npz(source: Source) -> Value:
    import scipy.sparse

    with parsing(source, "a matrix from scipy.sparse.save_npz"):
        m = scipy.sparse.load_npz(_archive(source))
        limits.require(f"rows in {source.name}", max(m.shape), limits.NODES, _SMALLER)
        if hasattr(m, "check_format"):
            m.check_format()
        return m.tocsr()


def read_safetensors(source: Source) -> dict[str, Array]:
    safetensors = library("safetensors", source)
    with parsing(source, "a safetensors file of 16-, 32- or 64-bit floats"):
        tensors = dict(safetensors.deserialize(source.bytes().getvalue()))
        return {key: _safetensor(**tensors[key]) for key in sorted(tensors)}


def _safetensor(dtype: str, shape: list[int], data: bytes) -> Array:
    if dtype == "BF16":  # which NumPy lacks: the upper half of a float32
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)
    return np.frombuffer(data, _SAFETENSORS[dtype]).reshape(shape)


def read_torch(source: Source, export: str) -> Any:
    """Tensors in plain containers, and nothing that could run. `export` is the other way in."""
    if source.suffix not in _TORCH_FILES:
        raise GcntraceError(
            f"{source.name} is a pickle, which gcntrace never opens. Export it: {export}"
        )
    file, torch = source.bytes(), _safe_torch()
    if torch is None:
        raise GcntraceError(
            f"{source.name} is a pickle, which gcntrace opens only through PyTorch 2.6 or later. "
            f"Install that, or export it: {export}"
        )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            checked = _archive(source) if file.getvalue().startswith(b"PK") else file
            return torch.load(checked, map_location="cpu", weights_only=True)
    except (GcntraceError, MemoryError):
        raise
    except Exception as error:
        raise GcntraceError(
            f"{source.name} is damaged, or holds more than tensors, such as a whole model, which "
            f"gcntrace never unpickles. Export it: {export}"
        ) from error


def _safe_torch() -> Any:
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
        limits.require(f"rows in {source.name}", max(rows, columns), limits.NODES, _SMALLER)
        limits.require(f"entries in {source.name}", entries, limits.CELLS, _SMALLER)
        return scipy.io.mmread(io.BytesIO(text))


def as_table(source: Source, notes: list[str]) -> Source:
    """A workbook's first sheet with anything in it, as text. Any other source as it is."""
    if source.suffix in (".xls", ".ods", ".numbers", ".parquet", ".zip", ".gdf", ".dot"):
        raise GcntraceError(
            f"{source.name}: {source.suffix} is not read. Save it as .csv or .xlsx."
        )
    if source.suffix not in (".xlsx", ".xlsm"):
        return source
    openpyxl = library("openpyxl", source)
    with parsing(source, "an Excel workbook"):
        book = openpyxl.load_workbook(_archive(source), read_only=True, data_only=True)
        for sheet in book.worksheets:
            if filled := _filled_cells(sheet, source):
                if len(book.worksheets) > 1:
                    notes.append(f"{source.name}: read the sheet {sheet.title} and no other.")
                return as_source(source.name, _sheet_rows(filled, source))
    raise GcntraceError(f"{source.name} is empty: it has no rows of data.")


def _filled_cells(sheet: Any, source: Source) -> dict[int, dict[int, Any]]:
    """The values by row and column. Cells that are only formatted may lie far outside them."""
    sheet.reset_dimensions()  # some writers record a wrong size
    filled = {}
    for i, row in enumerate(sheet.iter_rows(values_only=True)):
        limits.require(f"rows in {source.name}", i + 1, limits.NODES, _SMALLER)
        if row.count(None) < len(row):
            filled[i] = {j: cell for j, cell in enumerate(row) if cell is not None}
    return filled


def _sheet_rows(filled: dict[int, dict[int, Any]], source: Source) -> Iterator[list[Any]]:
    """Rows as wide as the values reach. An empty row stays, so that the next keeps its number."""
    left = min(min(row) for row in filled.values())
    right = max(max(row) for row in filled.values())
    columns = range(left, right + 1)
    fix = "Clear any stray value to the right of the table, or save it as .csv."
    limits.require(f"cells in {source.name}", len(filled) * len(columns), _SHEET_CELLS, fix)
    for i in range(max(filled) + 1):
        yield [filled[i].get(j) for j in columns] if i in filled else []
