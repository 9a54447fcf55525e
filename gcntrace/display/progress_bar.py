"""A progress bar on standard error, which appears only once the work has proved slow."""

from __future__ import annotations

import sys
import time
from typing import Any

from gcntrace.display import notation

_PATIENCE = 0.5  # seconds


class ProgressBar:
    def __init__(self) -> None:
        self._due = time.monotonic() + _PATIENCE if sys.stderr.isatty() else float("inf")
        self._bar: Any = None

    def __call__(self, task: str, done: int, total: int) -> None:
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

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
        self._bar, self._due = None, float("inf")
