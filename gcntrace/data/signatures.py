"""What a binary file is, by its first bytes, and what to do with it."""

from __future__ import annotations

import re
from typing import NamedTuple

HEAD = 512  # bytes: enough for every signature


class Signature(NamedTuple):
    start: bytes  # a regular expression
    name: str
    fix: str
    suffixes: tuple[str, ...] = ()  # under which such a file is read

    def message(self, file: str) -> str:
        return f"{file} looks like {self.name}. {self.fix}"


_UNPACK = "Unpack it, and name the file inside."
_EXPORT = "Export the data as .csv."
_RENAME = "Give its name the ending {}."
_ZIPPED = ".npz", ".xlsx", ".xlsm"

# The first that fits is the one, so the kinds of zip archive come before the archive itself.
_SIGNATURES = [
    Signature(rb"\x1f\x8b", "a gzip file", "Add .gz to its name, or unpack it."),
    Signature(rb"\x93NUMPY", "a NumPy array", _RENAME.format(".npy"), (".npy",)),
    Signature(
        rb"PAR1[\0-\x1f]", "a Parquet table", _RENAME.format(".parquet"), (".parquet", ".pq")
    ),
    Signature(rb"MATLAB 7\.3", "a MATLAB 7.3 file, which is HDF5", "Save it with save -v7."),
    Signature(rb"MATLAB 5", "a MATLAB file", _RENAME.format(".mat"), (".mat",)),
    Signature(rb"# Created by Octave", "Octave's own text", "Save it with save -v7."),
    Signature(rb"\x89HDF", "an HDF5 file", "Export its arrays with numpy.savez."),
    Signature(rb"ARROW1|FEA1", "an Arrow or Feather table", "Save it as .parquet or .csv."),
    Signature(rb"SQLite format", "a SQLite database", _EXPORT),
    Signature(rb"RD[XAB][23]\n|X\n\0\0\0", "R's saved data", "Export it with write.csv."),
    Signature(rb"\x80[\x02-\x05]", "a Python pickle, which gcntrace never unpickles", _EXPORT),
    Signature(rb"\xd0\xcf\x11\xe0", "an old or locked Office file", "Save it as .xlsx or .csv."),
    Signature(
        rb"PK.{28}[^\0]*data\.pkl",
        "a PyTorch file",
        'Export a graph with numpy.savez("graph.npz", edge_index=data.edge_index, x=data.x).',
    ),
    Signature(rb"PK.{28}[\w. ]+\.npy", "NumPy's arrays", _RENAME.format(".npz"), (".npz",)),
    Signature(rb"PK.{28}mimetype", "an OpenDocument file", "Save it as .xlsx or .csv."),
    Signature(
        rb"PK.{28}(\[Content_Types|_rels/|docProps/|xl/)",
        "an Office file",
        "If it is a workbook, give its name the ending .xlsx.",
        (".xlsx", ".xlsm"),
    ),
    Signature(rb"PK\x03\x04", "a zip archive", _UNPACK, _ZIPPED),
    Signature(rb".{257}ustar", "a tar archive", _UNPACK),
    Signature(rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a", "an archive", _UNPACK),
    Signature(rb"%PDF-", "a PDF document", _EXPORT),
    Signature(rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "a picture", "Give the data that it shows."),
]
UNKNOWN = Signature(b"", "a binary file, not text", _EXPORT)


def _known(head: bytes) -> Signature | None:
    return next((x for x in _SIGNATURES if re.match(x.start, head, re.DOTALL)), None)


def of_binary(head: bytes) -> Signature | None:
    """None if these bytes could be text in some encoding."""
    if signature := _known(head):
        return signature
    for encoding in ("latin-1", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        text = head.decode(encoding, errors="replace")
        has_controls = re.search(r"[\0-\x08\x0e-\x19]", text)
        # Nearly any bytes decode as wide characters, so those must also be cut like a table.
        is_cut = encoding == "latin-1" or len(re.findall(r"[\n\r\t,; ]", text)) > len(text) // 50
        if is_cut and not has_controls:
            return None
    return UNKNOWN
