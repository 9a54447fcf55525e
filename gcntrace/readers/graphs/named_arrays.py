"""The arrays of a bundle, found by their usual names."""

from __future__ import annotations

import re

from gcntrace.algebra.storage import Array, Value
from gcntrace.errors import GcntraceError
from gcntrace.readers.source import Source
from gcntrace.readers.tables import headings


class Bundle:
    """Hands out each array once, and keeps a record of what it was taken for."""

    def __init__(self, source: Source, arrays: dict[str, Value | None]) -> None:
        self.source = source
        self.pickled = [name for name, array in arrays.items() if array is None]
        self.rest = {name: array for name, array in arrays.items() if array is not None}
        self.roles: list[str] = []
        self.notes: list[str] = []

    def find(self, role: tuple[str, ...]) -> str | None:
        names = (x for usual in role for x in self.rest if re.fullmatch(usual, headings.plain(x)))
        return next(names, None)

    def take(self, name: str, role: str) -> Value:
        self.roles.append(f"{role} from {name}")
        return self.rest.pop(name)

    def note(self, text: str) -> None:
        self.notes.append(f"{self.source.name}: {text}")

    def error(self, text: str) -> GcntraceError:
        return GcntraceError(f"{self.source.name}: {text}")

    def first_number(self, numbers: Array, size: int) -> int:
        """Whether nodes count from 0 or 1. Where the numbers allow both, as the language does."""
        if numbers.min() == 0:
            return 0
        return 1 if numbers.max() == size or self.source.suffix == ".mat" else 0
