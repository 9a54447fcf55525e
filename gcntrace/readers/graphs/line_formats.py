"""What the forms that are read line by line, not as tables, have in common."""

from __future__ import annotations

from collections.abc import Iterator

from gcntrace.readers.source import Source


def data_lines(source: Source) -> Iterator[tuple[int, str]]:
    for first, text in source.chunks():
        for number, line in enumerate(text.split("\n"), first):
            if line.strip() and not line.startswith(("# ", "% ")):
                yield number, line
