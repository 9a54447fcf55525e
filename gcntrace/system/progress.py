"""How long work reports to whoever is watching."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a task's description, the amount done and the amount in all."""


def silent(task: str, done: int, total: int) -> None:
    """The default: nobody is watching."""


class Notice(str):
    """In a task's place: a warning that should be seen before the long work, not after it."""
