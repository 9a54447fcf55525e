"""Sizes past which gcntrace refuses at once instead of exhausting memory."""

from __future__ import annotations

from gcntrace.errors import GcntraceError

CELLS = 250_000_000  # stored numbers in one matrix: 2 GB
NODES = 20_000_000
WIDTH = 65_536  # columns of one layer
DEPTH = 1_000  # layers, or K
BLOCK = 2_000  # layers in one block, whose cost grows with their square
STEPS = 100_000  # of a whole model, shown or not: a few seconds on the smallest graph
FORMULA_LENGTH = 1_000  # characters
FORMULA_DEPTH = 30  # brackets, functions and powers inside each other
FORMULA_POWER = 100
FORMULA_STEPS = 300
FORMULA_TERMS = 100  # of one sum
INVERSE_ROWS = 2_000  # about a second
LETS = 100
LET_NUMBERS = 1_000_000  # in all of --let's matrices
LINE = 16_000_000  # characters
UNPACKED = 4 * 2**30  # bytes of one file
PRINTED_CELLS = 1_000_000  # under --full
JSON_CELLS = 100_000_000
WHOLE_UP_TO = 2**53  # float64 holds every integer below this
EXACT_NODES = 64
EXACT_CELLS = 50_000  # all steps together
EXACT_WORK = 1_000_000  # products of fractions under --exact: a few seconds
EXACT_WORK_UNASKED = 10_000

SMALLER = "Use a part of the data."  # the fix for a file that is past a limit


class TooLarge(GcntraceError):
    """It keeps what went past its limit, so that a caller who knows a better fix can give that."""

    excess = ""


def require(what: str, size: int, limit: int, fix: str) -> None:
    """Raise TooLarge if the size is past the limit."""
    if size > limit:
        excess = f"{what}: {size:,} is past the limit of {limit:,}."
        error = TooLarge(f"{excess} {fix}")
        error.excess = excess
        raise error
