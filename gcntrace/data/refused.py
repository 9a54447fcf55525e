"""The formats that are known but not read, and what to tell someone who gives one."""

from __future__ import annotations

import re
from typing import NamedTuple, NoReturn

from gcntrace.data.graphs import GraphFile
from gcntrace.data.graphs.detection import count_ogb_graphs
from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError

_HEAD = 512  # bytes: enough for every signature


class Binary(NamedTuple):
    start: bytes  # a regular expression
    name: str
    fix: str
    suffixes: tuple[str, ...] = ()  # under which such a file is read

    def message(self, file: str) -> str:
        return f"{file} looks like {self.name}. {self.fix}"


_UNPACK = "Unpack it, and name the file inside."
_EXPORT = "Export the data as .csv."
_USE_GEPHI = "which is not read. Open it in Gephi and export it as .graphml"
_RENAME = "Give its name the ending {}."
_ZIPPED = ".npz", ".xlsx", ".xlsm"

# The first that fits is the one, so the kinds of zip archive come before the archive itself.
BINARIES = [
    Binary(rb"\x1f\x8b", "a gzip file", "Add .gz to its name, or unpack it."),
    Binary(rb"\x93NUMPY", "a NumPy array", _RENAME.format(".npy"), (".npy",)),
    Binary(rb"PAR1[\0-\x1f]", "a Parquet table", _RENAME.format(".parquet"), (".parquet", ".pq")),
    Binary(rb"MATLAB 7\.3", "a MATLAB 7.3 file, which is HDF5", "Save it with save -v7."),
    Binary(rb"MATLAB 5", "a MATLAB file", _RENAME.format(".mat"), (".mat",)),
    Binary(rb"# Created by Octave", "Octave's own text", "Save it with save -v7."),
    Binary(rb"\x89HDF", "an HDF5 file", "Export its arrays with numpy.savez."),
    Binary(rb"ARROW1|FEA1", "an Arrow or Feather table", "Save it as .parquet or .csv."),
    Binary(rb"SQLite format", "a SQLite database", _EXPORT),
    Binary(rb"RD[XAB][23]\n|X\n\0\0\0", "R's saved data", "Export it with write.csv."),
    Binary(rb"\x80[\x02-\x05]", "a Python pickle, which gcntrace never unpickles", _EXPORT),
    Binary(rb"\xd0\xcf\x11\xe0", "an old or locked Office file", "Save it as .xlsx or .csv."),
    Binary(
        rb"PK.{28}[^\0]*data\.pkl",
        "a PyTorch file",
        'Export a graph with numpy.savez("graph.npz", edge_index=data.edge_index, x=data.x).',
    ),
    Binary(rb"PK.{28}[\w. ]+\.npy", "NumPy's arrays", _RENAME.format(".npz"), (".npz",)),
    Binary(rb"PK.{28}mimetype", "an OpenDocument file", "Save it as .xlsx or .csv."),
    Binary(
        rb"PK.{28}(\[Content_Types|_rels/|docProps/|xl/)",
        "an Office file",
        "If it is a workbook, give its name the ending .xlsx.",
        (".xlsx", ".xlsm"),
    ),
    Binary(rb"PK\x03\x04", "a zip archive", _UNPACK, _ZIPPED),
    Binary(rb".{257}ustar", "a tar archive", _UNPACK),
    Binary(rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a", "an archive", _UNPACK),
    Binary(rb"%PDF-", "a PDF document", _EXPORT),
    Binary(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "a picture", "Give the data that it shows."),
]
_UNKNOWN = Binary(b"", "a binary file, not text", _EXPORT)


def refuse_table(source: Source, notes: list[str]) -> NoReturn:
    """Refuse a file whose ending is that of a table which no library here opens."""
    raise source.error(f"{source.suffix} is not read. Save it as .csv or .xlsx.")


def refuse_graphviz(file: GraphFile) -> NoReturn:
    raise GcntraceError(
        f"{file.source.name} is a Graphviz (.dot) file, {_USE_GEPHI}, or write one edge on each "
        "line."
    )


def refuse_ucinet(file: GraphFile) -> NoReturn:
    raise GcntraceError(
        f"{file.source.name} is a UCINET DL file, {_USE_GEPHI}, or keep only the edges or the "
        'matrix, which follow the line "data:".'
    )


def refuse_ogb_collection(file: GraphFile) -> NoReturn:
    raise GcntraceError(
        f"{file.source.name} holds {count_ogb_graphs(file.source):,} graphs of an OGB folder, each "
        "with nodes numbered from 0. Copy one graph's rows to a file of their own. The file "
        "num-edge-list says how many rows each graph has."
    )


def not_text_error(source: Source, line: int) -> GcntraceError:
    """Return the error for a file that could not be decoded at this line."""
    binary = _identify(source)
    if binary is None:
        return source.error(
            f"this is not {source.encoding} text. Name the file's encoding with --encoding (such "
            "as cp1252, gbk or utf-16), or save it as UTF-8.",
            line,
        )
    if source.suffix in binary.suffixes:
        return GcntraceError(
            f"{source.name} looks like {binary.name}, but a table is needed here. Export the data "
            "as .csv."
        )
    return GcntraceError(binary.message(source.name))


def wrong_ending_message(source: Source) -> str:
    """Return what to say if the file is in a known format other than its ending's, or else ""."""
    binary = _identify(source)
    if binary is None or binary is _UNKNOWN or source.suffix in binary.suffixes:
        return ""
    return binary.message(source.name)


def _identify(source: Source) -> Binary | None:
    """Return what the first bytes show a file to be, or None if they could be text."""
    head = source.bytes(_HEAD).getvalue()
    for binary in BINARIES:
        if re.match(binary.start, head, re.DOTALL):
            return binary
    for encoding in ("latin-1", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        text = head.decode(encoding, errors="replace")
        has_controls = re.search(r"[\0-\x08\x0e-\x19]", text)
        # Nearly any bytes decode as wide characters, so those must also be cut like a table.
        is_cut = encoding == "latin-1" or len(re.findall(r"[\n\r\t,; ]", text)) > len(text) // 50
        if is_cut and not has_controls:
            return None
    return _UNKNOWN
