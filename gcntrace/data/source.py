"""A file, plain or gzipped, as bytes or as chunks of whole lines."""

from __future__ import annotations

import csv
import gzip
import io
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from gcntrace.errors import GcntraceError
from gcntrace.system import Progress, limits, silent
from gcntrace.system.files import PathLike

CHUNK = 2**20  # characters
_BEST_COMPRESSION = 1032  # of gzip


def _read_to_limit(stream: IO[bytes]) -> bytes:
    """Return the bytes up to just past the limit. One large `read` would reserve all of that."""
    buffer = io.BytesIO()
    while buffer.tell() <= limits.UNPACKED and (piece := stream.read(CHUNK)):
        buffer.write(piece)
    return buffer.getvalue()


def _find_not_text(text: str) -> int:
    """Return the position of the first NUL or byte that would not decode, or -1."""
    nul = text.find("\0")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        return error.start if nul < 0 else min(nul, error.start)
    return nul


class Source:
    """A path, "-" for standard input, or text made here. It can be read more than once."""

    def __init__(
        self, path: PathLike, encoding: str | None = None, progress: Progress = silent
    ) -> None:
        self.path = Path(path)
        self.name = "standard input" if str(path) == "-" else str(path)
        self.encoding = encoding or "utf-8"
        self.progress = progress
        self.is_gzipped = self.path.suffix.lower() == ".gz"
        self.suffix = (Path(self.path.stem) if self.is_gzipped else self.path).suffix.lower()
        self.has_lines = True
        self.has_header = False  # for certain, as a table from Parquet has
        self.is_typed = False  # in the place of a file's name, so that its path means nothing
        self.size = 0  # bytes as stored, once it has been opened
        self._buffer: bytes | None = None
        self._measured = False

    @staticmethod
    def of_text(name: str, text: str, *, has_lines: bool = True) -> Source:
        source = Source("text")
        source.name, source.has_lines = name, has_lines
        source._buffer = text.encode(errors="replace")
        return source

    @staticmethod
    def of_rows(name: str, rows: Iterable[Sequence[Any]], *, has_lines: bool = True) -> Source:
        """Return another format's rows as CSV, so that every table is read by the same rules."""
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(
            ["" if cell is None else " ".join(str(cell).splitlines()) for cell in row]
            for row in rows
        )
        return Source.of_text(name, text.getvalue(), has_lines=has_lines)

    @staticmethod
    def of_typed(name: str, text: str) -> Source:
        source = Source.of_text(name, text, has_lines=False)
        source.is_typed = True
        return source

    @property
    def files(self) -> list[Path]:
        """Return the files that must not be overwritten."""
        return [] if self.is_typed else [self.path]

    @property
    def is_array(self) -> bool:
        """Say whether its ending is that of one matrix, which has no ids or header."""
        return self.suffix in (".npy", ".npz", ".mtx")

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}" if self.has_lines else self.name

    def error(self, problem: str, line: int | None = None) -> GcntraceError:
        """Return an error that starts with the file's name, and the line if there is one."""
        return GcntraceError(f"{self.name if line is None else self.place(line)}: {problem}")

    def empty_error(self, lacks: str = "rows of data") -> GcntraceError:
        return GcntraceError(f"{self.name} is empty: it has no {lacks}.")

    def _open_raw(self) -> IO[bytes]:
        if self._buffer is None and str(self.path) == "-":
            self._buffer = _read_to_limit(sys.stdin.buffer)
        elif self._buffer is None and not self.path.is_file():  # a pipe gives its bytes only once
            with self.path.open("rb") as pipe:
                self._buffer = _read_to_limit(pipe)
        return self.path.open("rb") if self._buffer is None else io.BytesIO(self._buffer)

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, IO[bytes], int]]:
        """Yield the unpacked bytes, the bytes as stored, and how many of those there are."""
        try:
            with self._open_raw() as raw:
                size = self.size = raw.seek(0, io.SEEK_END)
                raw.seek(0)
                limits.require(f"bytes in {self.name}", size, limits.UNPACKED, limits.SMALLER)
                file = gzip.open(raw) if self.is_gzipped else raw  # noqa: SIM115
                if self.is_gzipped and size * _BEST_COMPRESSION > limits.UNPACKED:
                    self._measure_once(file)
                yield file, raw, size
        except FileNotFoundError:
            raise GcntraceError(f"{self.name}: no such file.") from None
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise GcntraceError(
                f"{self.name} is not a whole gzip file. Copy it again, or if it is unpacked "
                "already, drop .gz from its name."
            ) from error
        except OSError as error:
            raise GcntraceError(f"cannot read {self.name}: {error.strerror or error}.") from error

    def _measure_once(self, file: Any) -> None:
        """Refuse a gzip file that unpacks to more than the limit."""
        if not self._measured:
            unpacked = file.seek(limits.UNPACKED + 1)
            limits.require(
                f"unpacked bytes in {self.name}", unpacked, limits.UNPACKED, limits.SMALLER
            )
            file.seek(0)
            self._measured = True

    def bytes(self, most: int = -1) -> io.BytesIO:
        """Return the unpacked bytes, or only the first of them."""
        with self._open() as (file, _, _):
            return io.BytesIO(file.read(most))

    def first_lines(self) -> str:
        """Return enough of the text to show how it starts."""
        return next(self.chunks(4096), (0, ""))[1]

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line with its number."""
        for first, text in self.chunks():
            yield from enumerate(text.split("\n")[:-1], first)

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line that is not blank with its number, passing quickly over long gaps."""
        for first, text in self.chunks():
            if not text.isspace():
                yield from (x for x in enumerate(text.split("\n"), first) if x[1].strip())

    def chunks_from(self, line: int, length: int | None = None) -> Iterator[tuple[int, str]]:
        """Yield the chunks without the lines above this one."""
        for first, text in self.chunks(length):
            if first < line:
                first, text = line, text.split("\n", line - first)[-1]
            if text:
                yield first, text

    def text(self) -> str:
        return "".join(text for _, text in self.chunks())

    def chunks(self, length: int | None = None) -> Iterator[tuple[int, str]]:
        """Yield the number of each chunk's first line, and its text, which ends in a newline."""
        line = 1
        with self._open() as (file, raw, size):
            try:
                reader = io.TextIOWrapper(file, self.encoding, errors="surrogateescape")
            except LookupError:
                raise GcntraceError(
                    f"--encoding {self.encoding} is unknown. Try utf-8, utf-16, cp1252 or gbk."
                ) from None
            while text := self._read_chunk(reader, line, length or CHUNK):
                yield line, text.removeprefix("\ufeff") if line == 1 else text
                line += text.count("\n")
                self.progress(f"Reading {self.path.name}", raw.tell(), size)

    def _read_chunk(self, reader: IO[str], line: int, length: int) -> str:
        try:
            text = reader.read(length) + reader.readline(limits.LINE)
            for _ in range(100):  # a quoted cell may hold line breaks: do not end inside it
                if '"' not in text or text.count('"') % 2 == 0:
                    break
                text += reader.readline(limits.LINE)
        except UnicodeError:
            raise self._not_text_error(line) from None
        if (bad := _find_not_text(text)) >= 0:
            raise self._not_text_error(line + text.count("\n", 0, bad))
        if len(text) > limits.LINE:
            lengths = [len(part) for part in text.split("\n")]
            place = self.place(line + lengths.index(max(lengths)))
            limits.require(
                f"{place}: line length",
                max(lengths),
                limits.LINE,
                "Check that the file is a table.",
            )
        return text + "\n" if text and not text.endswith("\n") else text

    def _not_text_error(self, line: int) -> GcntraceError:
        from gcntrace.data import refused

        return refused.not_text_error(self, line)
