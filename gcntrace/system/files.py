"""Writing files so that a failure or Ctrl-C leaves the old ones whole, and wording OS errors."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, NamedTuple

from gcntrace.errors import GcntraceError

PathLike = str | os.PathLike[str]

_STREAMS = ("standard input", "standard output", "standard error")  # by descriptor


class _Draft(NamedTuple):
    name: PathLike  # as the user gave it
    temporary: Path
    target: Path


_drafts: ContextVar[list[_Draft]] = ContextVar("drafts")


@contextmanager
def os_errors(verb: str, path: PathLike | None = None) -> Iterator[None]:
    """Raise an OSError as "cannot VERB PATH: why", by default with the path that it names."""
    try:
        yield
    except OSError as error:
        name = path or error.filename or "a file"
        raise GcntraceError(f"cannot {verb} {name}: {error.strerror or error}.") from error


def require_writable(path: PathLike, inputs: Iterable[Path] = ()) -> None:
    """Raise unless the path is a new or regular file, and neither an input nor a stream."""
    if "\0" in str(path):
        raise GcntraceError(f"cannot write {str(path)!r}: a file's name cannot hold a NUL.")
    target = Path(path)
    with os_errors("write", path):
        if not target.absolute().parent.is_dir():
            raise GcntraceError(f"cannot write {path}: there is no folder {target.parent}.")
        try:
            found = target.stat()
        except FileNotFoundError:
            return
        if not stat.S_ISREG(found.st_mode) or _names_a_descriptor(target):
            raise GcntraceError(f"cannot write {path}: it is not a regular file. Name a file.")
        if any(os.path.exists(source) and target.samefile(source) for source in inputs):
            raise GcntraceError(f"will not overwrite {path}: it is an input. Choose another name.")
    if stream := _find_stream(found):
        raise GcntraceError(f"will not overwrite {path}: it is {stream}. Choose another name.")


def _names_a_descriptor(path: Path) -> bool:
    """Say whether the path leads to /dev/fd, where `3>> log` looks like a link to the log."""
    if os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
        return True
    return path.is_symlink() and _names_a_descriptor(path.parent / path.readlink())


def _find_stream(file: os.stat_result) -> str | None:
    for descriptor, name in enumerate(_STREAMS):
        with suppress(OSError):  # it is closed
            if os.path.samestat(file, os.fstat(descriptor)):
                return name
    return None


@contextmanager
def all_or_none() -> Iterator[list[_Draft]]:
    """Put the files from `replacing` in their places only if the outermost block ends well."""
    if (outer := _drafts.get(None)) is not None:
        yield outer
        return
    drafts: list[_Draft] = []
    token = _drafts.set(drafts)
    try:
        yield drafts
        for draft in drafts:
            with os_errors("write", draft.name):
                draft.temporary.replace(draft.target)
    finally:
        _drafts.reset(token)
        for draft in drafts:
            with suppress(OSError):  # it took its place, or was never made
                draft.temporary.unlink()


@contextmanager
def replacing(path: PathLike, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete."""
    require_writable(path, inputs)
    with all_or_none() as drafts, os_errors("write", path):
        target = Path(path).resolve()
        temporary = target.with_name(f".gcntrace-{os.urandom(6).hex()}.part")
        drafts.append(_Draft(path, temporary, target))
        with temporary.open("xb") as file:
            yield file
        if target.exists():
            temporary.chmod(target.stat().st_mode)
