"""Writing a file so that a failure or Ctrl-C leaves the old one whole."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gcntrace.errors import GcntraceError

PathLike = str | os.PathLike[str]


def require_writable(path: PathLike, inputs: Iterable[Path] = ()) -> None:
    target = Path(path)
    if not target.absolute().parent.is_dir():
        raise GcntraceError(f"cannot write {path}: there is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise GcntraceError(f"cannot write {path}: it is not a regular file. Name a file.")
    if target.exists() and any(source.exists() and target.samefile(source) for source in inputs):
        raise GcntraceError(f"will not overwrite {path}: it is an input. Choose another name.")


@contextmanager
def replacing(path: PathLike, inputs: Iterable[Path] = ()) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete."""
    require_writable(path, inputs)
    target = Path(path).resolve()
    draft = target.with_name(f".gcntrace-{os.urandom(6).hex()}.part")
    try:
        with draft.open("xb") as file:
            yield file
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise GcntraceError(f"cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)
