"""What needs Rich's console: colour, and the progress bar. Plain text is written without it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from gcntrace.display.formats.terminal import Line

if TYPE_CHECKING:
    from rich.progress import Progress


class Screen(Console):
    """Standard output, where it may take colour."""

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which means that `check` found a difference

    def print_lines(self, lines: Iterable[Line]) -> None:
        self.print(Segments(to_segments(lines)), crop=False, end="")


def to_segments(lines: Iterable[Line]) -> Iterator[Segment]:
    for line in lines:
        yield from (Segment(text, Style.parse(style) if style else None) for text, style in line)
        yield Segment.line()


def start_bar() -> Progress:
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    bar.add_task("")
    bar.start()
    return bar
