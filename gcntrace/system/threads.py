"""Using a second core. It helps only where the work is in NumPy or SciPy, which free the GIL."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def mapped(
    work: Callable[[Item], Result], items: Iterable[Item], most: int = 8
) -> Iterator[Result]:
    """`map` on up to `most` threads, in order, and only a few items ahead."""
    from concurrent.futures import Future, ThreadPoolExecutor

    workers = min(os.cpu_count() or 1, most)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def meanwhile(work: Callable[[], Result]) -> Callable[[], Result]:
    """Start the work, and return a function that waits for it."""
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future.result
