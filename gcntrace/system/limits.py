"""Sizes past which gcntrace refuses at once instead of exhausting memory."""

from __future__ import annotations

from gcntrace.errors import GcntraceError

CELLS = 250_000_000  # stored numbers in one matrix: 2 GB
NODES = 20_000_000
WIDTH = 65_536  # columns of one layer
DEPTH = 1_000  # layers, or K
LINE = 16_000_000  # characters
UNPACKED = 4 * 2**30  # bytes of one file
PRINTED_CELLS = 1_000_000  # under --full
JSON_CELLS = 100_000_000
WHOLE_UP_TO = 2**53  # float64 holds every integer below this
EXACT_NODES = 64
EXACT_CELLS = 50_000  # all steps together
EXACT_WORK = 1_000_000  # products of fractions under --exact: a few seconds
EXACT_WORK_UNASKED = 10_000


def require(what: str, size: int, limit: int, fix: str) -> None:
    if size > limit:
        raise GcntraceError(f"{what}: {size:,} is past the limit of {limit:,}. {fix}")
