"""Services that know nothing of graphs: progress, late imports, threads and shells' quirks."""

from __future__ import annotations

import errno
import os
import re
import shlex
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import Any, TypeVar

Progress = Callable[[str, int, int], None]
"""It is called with a task's description, the amount done and the amount in all."""

Item = TypeVar("Item")
Result = TypeVar("Result")


def silent(task: str, done: int, total: int) -> None:
    """Report nothing, as is the default."""


class Notice(str):
    """It stands in a task's place, as a warning to show before the long work and not after it."""


def imported(name: str) -> Any:
    """Return a member of a module, such as "data.parquet.read_table", importing it if need be.

    Registries name their members in this way, so that a command loads only what it runs.
    """
    module, _, member = name.rpartition(".")
    return getattr(import_module(f"gcntrace.{module}"), member)


def map_in_threads(
    work: Callable[[Item], Result], items: Iterable[Item], most: int = 8
) -> Iterator[Result]:
    """Yield the results of `map` in order, from up to `most` threads, a few items ahead.

    Threads help only where the work is in NumPy or SciPy, which free the GIL.
    """
    from concurrent.futures import Future, ThreadPoolExecutor

    workers = min(os.cpu_count() or 1, most)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def start_in_thread(work: Callable[[], Result]) -> Callable[[], Result]:
    """Start the work, and return a function that waits for its result."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future.result


def command_line(words: Iterable[str]) -> str:
    """Quote the words so that they come back unchanged when pasted into this platform's shell."""
    return " ".join(map(_quote_for_cmd if sys.platform == "win32" else shlex.quote, words))


def _quote_for_cmd(word: str) -> str:
    """Quote a word for cmd.exe. `subprocess.list2cmdline` would leave & | < > and ^ to act."""
    if re.fullmatch(r"[\w./:\\-]+", word):
        return word
    # Backslashes are escapes only before a quote. Unlike \", "" keeps cmd.exe inside the quotes.
    word = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""')
    # %NAME% is expanded even inside quotes, but %"NAME"% names no variable.
    return '"' + re.sub(r"(?<=%)\w+(?=[%:(])", r'"\g<0>"', word) + '"'


def is_closed_pipe(error: OSError) -> bool:
    """Say whether a write failed because its reader left, which Windows reports as EINVAL."""
    is_windows_way = sys.platform == "win32" and error.errno == errno.EINVAL
    return isinstance(error, BrokenPipeError) or is_windows_way
