"""Handing a file to a library: importing it, and making one plain message of its failure."""

from __future__ import annotations

import importlib
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from gcntrace.data import refused
from gcntrace.data.source import Source
from gcntrace.errors import GcntraceError, clipped
from gcntrace.system import limits

_INTERNAL = LookupError, TypeError, AttributeError, UnicodeError  # their texts speak of Python
_REPR = re.compile(r"<class|dtype|\bb['\"]|[{\[]|\([^)]*,[^)]*\)|\w\(|literal|None")


def import_library(module: str, source: Source, extra: str = "formats") -> Any:
    """Return an optional library, or raise with how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.split(".")[0]
        raise GcntraceError(
            f"reading {source.name} needs {package}, from the {extra} extra. Run "
            f'pip install ".[{extra}]" in gcntrace\'s folder, or pip install {package}.'
        ) from None


@contextmanager
def parsing(source: Source, kind: str) -> Iterator[None]:
    """Turn any of the many ways in which a library fails on a damaged file into one message."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (GcntraceError, MemoryError):
        raise
    except Exception as error:
        raise GcntraceError(_describe_failure(source, kind, error)) from error


def _describe_failure(source: Source, kind: str, error: Exception) -> str:
    if message := refused.wrong_ending_message(source):
        return message
    cause = " ".join(str(error).split())
    if "Object arrays" in cause:
        return (
            f"{source.name} holds Python objects, and gcntrace never unpickles. Save plain arrays "
            "of numbers."
        )
    if "multi-byte encodings" in cause:
        return f"{source.name} is not in UTF-8. Name its encoding with --encoding, such as gbk."
    is_plain = cause and not isinstance(error, _INTERNAL) and not _REPR.search(cause)
    detail = f" ({clipped(cause, 120)})" if is_plain and "pickle" not in cause else ""
    return f"{source.name} is damaged or is not {kind}{detail}. Export it again."


def open_archive(source: Source) -> IO[bytes]:
    """Return a zip file, unless it unpacks to more than the limit."""
    file = source.bytes()
    size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
    limits.require(f"unpacked bytes in {source.name}", size, limits.UNPACKED, limits.SMALLER)
    file.seek(0)
    return file
