"""A progress bar on standard error, which appears only once the work has proved slow."""

from __future__ import annotations

import sys
import time
from typing import Any

from gcntrace.data.tables import large
from gcntrace.display import notation, output
from gcntrace.system.progress import Notice

_PATIENCE = 0.5  # seconds
_LONG_READ = 2**26  # bytes
_FASTER = (
    "Large tables are read faster with the large extra. Run "
    'pip install ".[large]" in gcntrace\'s folder, or pip install polars.'
)


class ProgressBar:
    def __init__(self) -> None:
        self._due = time.monotonic() + _PATIENCE if sys.stderr.isatty() else float("inf")
        self._bar: Any = None
        self._started = time.monotonic()
        self._notices: list[str] = []
        self._read_long = False

    def __call__(self, task: str, done: int, total: int) -> None:
        if isinstance(task, Notice):
            self._notices.append(task)
            return
        if self._notices and time.monotonic() > self._started + _PATIENCE:
            self._give_notices()
        if task.startswith("Reading") and done > _LONG_READ:
            self._read_long = True
        if self._bar is None and time.monotonic() < self._due:
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            columns = (
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TaskProgressColumn(),
            )
            self._bar = Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.add_task("")
            self._bar.start()
        self._bar.update(0, description=notation.visible(task), completed=done, total=total)

    def _give_notices(self) -> None:
        """The result repeats them, so a quick run needs none."""
        for notice in self._notices:
            output.message(notice)
        self._notices.clear()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
        self._bar, self._due = None, float("inf")
        # After an error, that error stays the only line.
        if self._read_long and sys.exception() is None and not large.is_installed():
            output.message(_FASTER)
        self._read_long = False
