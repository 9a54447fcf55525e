"""The formats that are known but not read, and what to tell someone who gives one."""

from __future__ import annotations

import re
from typing import NamedTuple, NoReturn

from gcntrace.data.graphs import GraphFile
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


class Text(NamedTuple):
    """A format of graph that is known by its ending, or by a pattern in its first rows."""

    endings: tuple[str, ...]
    pattern: str
    name: str
    fix: str  # besides exporting it from Gephi
    is_table: bool = False  # in part, so that --columns or --matrix may read it after all


TEXTS = [
    Text(
        (".dot", ".gv"),
        r"""(.*\n){0,19}\s*(strict\s+)?(di)?graph(\s+[\w.]+|\s*"[^"]*")?\s*\{""",
        "a Graphviz (.dot) file",
        "write one edge on each line",
    ),
    Text(
        (".dl",),
        r"\s*dl[\s,]+(n[rcm]?\s*=|n\s+\d+\s|format\s*=)",
        "a UCINET DL file",
        "keep only the edges or the matrix below its line data:",
        is_table=True,
    ),
]


def refuse_table(source: Source, notes: list[str]) -> NoReturn:
    """Refuse a file whose ending is that of a table which no library here opens."""
    raise source.error(f"{source.suffix} is not read. Save it as .csv or .xlsx.")


def refuse_graph(file: GraphFile) -> NoReturn:
    raise GcntraceError(f"{file.source.name} {graph_refusal(file)}")


def graph_refusal(file: GraphFile) -> str:
    """Return why a graph's file is not read, or "" if it may be."""
    may_guess = not file.has_layout_option
    for text in TEXTS:
        has_ending = file.source.suffix in text.endings and (may_guess or not text.is_table)
        if has_ending or (may_guess and re.match(text.pattern, "\n".join(file.rows), re.I)):
            return (
                f"is {text.name}, which is not read. Open it in Gephi and export it as .graphml, "
                f"or {text.fix}."
            )
    if may_guess and (graphs := _ogb_graphs(file.source)) > 1:
        return (
            f"holds {graphs:,} graphs of an OGB folder, each with nodes numbered from 0. Save one "
            "graph's rows elsewhere; num-edge-list counts them."
        )
    return ""


def _ogb_graphs(source: Source) -> int:
    """Return how many graphs an OGB folder has: a file beside the edges has a line for each."""
    if source.path.name not in ("edge.csv", "edge.csv.gz"):
        return 1
    for name in ("num-edge-list", "num-node-list"):
        for ending in (".csv.gz", ".csv"):
            if (path := source.path.with_name(name + ending)).is_file():
                return len(Source(path).text().split())
    return 1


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
