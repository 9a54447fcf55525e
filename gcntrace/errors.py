"""The one exception that users meet, and the phrases that messages share."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import islice


class GcntraceError(Exception):
    """The input or the usage is wrong. The message names the cause and the fix, in one line."""


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return the number with its noun.

    >>> counted(1, "node"), counted(3, "class", "classes")
    ('1 node', '3 classes')
    """
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Collection[str], most: int = 6, *, clip: bool = True) -> str:
    """Return the first few names, and how many more there are.

    >>> listed("abcde", most=3)
    'a, b, c and 2 more'
    """
    shown = ", ".join(clipped(name) if clip else name for name in islice(names, most))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def by(shape: Sequence[int]) -> str:
    """Return a shape as it is printed.

    >>> by((3, 2))
    '3×2'
    """
    return "×".join(map(str, shape))


def clipped(text: str, most: int = 40) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def quoted(text: str) -> str:
    return f'"{clipped(text)}"'


def nearest(word: str, valid: Sequence[str]) -> str:
    """Return a sentence that suggests the valid names most like a wrong one."""
    from difflib import get_close_matches

    # Matching is slow, and among this many names an early close one serves as well as the best.
    folded = {name.casefold(): name for name in islice(valid, 20_000)}
    close = [folded[match] for match in get_close_matches(word.casefold(), folded, cutoff=0.5)]
    if close:
        return f"Nearest: {listed(close)}."
    return f"Choose from: {listed(valid, 16)}."


def require_choice(option: str, value: str, valid: Collection[str]) -> None:
    if value not in valid:
        raise GcntraceError(f"{option} cannot be {value!r}. Choose from: {', '.join(valid)}.")
