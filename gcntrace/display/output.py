"""Sending a result to the terminal, a file or a notebook, and messages to standard error."""

from __future__ import annotations

import io
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from gcntrace.data.tables import fast
from gcntrace.display import notation
from gcntrace.display.formats.terminal import Line, Terminal
from gcntrace.display.reports.result import report_result, suggest_next
from gcntrace.display.reports.windows import Windows
from gcntrace.errors import GcntraceError, require_choice
from gcntrace.system import Notice, imported
from gcntrace.system.files import PathLike, replacing
from gcntrace.tracing.view import Shown, View

if TYPE_CHECKING:
    from rich.progress import Progress
    from rich.segment import Segment

FORMATS = ("text", "ascii", "json", "markdown", "latex", "html", "csv")
_BY_EXTENSION = {
    ".txt": "text", ".json": "json", ".md": "markdown", ".markdown": "markdown", ".tex": "latex",
    ".html": "html", ".htm": "html", ".csv": "csv", ".npz": "npz", ".xlsx": "xlsx", ".gexf": "gexf",
    ".svg": "svg",
}  # fmt: skip
# The functions in formats/, each of which is imported when it is used.
_RENDERERS = {
    "json": "data.render_json",
    "csv": "data.render_csv",
    "markdown": "markdown.render_markdown",
    "latex": "latex.render_latex",
    "html": "page.html.render_page",
    "svg": "page.svg.render_svg",
    "gexf": "tables.render_gexf",
}
_BINARY_WRITERS = {"npz": "data.write_npz", "xlsx": "tables.write_xlsx"}
_FILE_WIDTH = 100
_PATIENCE = 0.5  # seconds
_LONG_READ = 2**26  # bytes
_FASTER = (
    "Large tables are read faster with the large extra. Run "
    'pip install ".[large]" in gcntrace\'s folder, or pip install polars.'
)


def choose_format(path: PathLike, asked: str | None) -> str:
    """Return the format that was asked for, if the extension allows it, or else the extension's."""
    implied = _BY_EXTENSION.get(Path(path).suffix.lower())
    if asked:
        require_choice("--format", asked, (*FORMATS, "npz", "xlsx", "gexf", "svg"))
    form = asked or implied
    if form is None:
        raise GcntraceError(
            f"cannot tell the format of {path}. End it in .txt, .json, .md, .tex, .html, .csv, "
            ".svg, .xlsx, .gexf or .npz, or add --format."
        )
    if implied not in (None, form, "text"):
        raise GcntraceError(f"--format {form} does not fit the name {path}. Change one of them.")
    if form == "xlsx" and find_spec("openpyxl") is None:
        raise GcntraceError(
            f"writing {path} needs openpyxl, from the formats extra. Run "
            'pip install ".[formats]" in gcntrace\'s folder, or pip install openpyxl.'
        )
    return form


def _render(result: Shown, form: str, view: View) -> Iterable[str]:
    """Return the result in pieces, in any format that is text."""
    if form not in _RENDERERS:
        return _to_text(_draw(result, view, Terminal(_FILE_WIDTH, in_ascii=form == "ascii")))
    pieces: Iterable[str] = imported(f"display.formats.{_RENDERERS[form]}")(result, view)
    return pieces


def _draw(result: Shown, view: View, terminal: Terminal) -> list[Line]:
    """Return all the lines at once, so that an error comes before any is printed."""
    return list(terminal.draw(report_result(result, Windows(result.trace, view, terminal.width))))


def _to_text(lines: Iterable[Line]) -> Iterator[str]:
    return ("".join(text for text, _ in line) + "\n" for line in lines)


def save(result: Shown, path: PathLike, asked: str | None, view: View) -> None:
    """Write the result to a file, in the format that was asked for or that its name implies."""
    form = choose_format(path, asked)
    with replacing(path, result.trace.inputs) as file:
        if form in _BINARY_WRITERS:
            imported(f"display.formats.{_BINARY_WRITERS[form]}")(result, view, file)
        else:
            file.writelines(piece.encode() for piece in _render(result, form, view))


def show(result: Shown, form: str, view: View) -> None:
    """Write to standard output. Files' formats are UTF-8 whatever the terminal's encoding is."""
    if form in _RENDERERS:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        sys.stdout.writelines(_render(result, form, view))
        return
    screen = None
    # Importing Rich's console is a tenth of a small run, and only colour needs it.
    if sys.stdout.isatty() or os.environ.keys() & {"FORCE_COLOR", "TTY_COMPATIBLE"}:
        screen = imported("display.console.Screen")()
    width = screen.width if screen else _find_width_behind_pipe()
    terminal = Terminal(width, sys.stdout.encoding or "utf-8", in_ascii=form == "ascii")
    lines = [*_draw(result, view, terminal), *terminal.draw(suggest_next(result, view))]
    if screen and screen.is_terminal and not screen.no_color:
        screen.print_lines(lines)
    else:
        sys.stdout.writelines(_to_text(lines))


def _find_width_behind_pipe() -> int:
    """Return the terminal's width, so that `| less` fills it. shutil asks only standard output."""
    if (columns := os.environ.get("COLUMNS", "")).isdecimal():
        return int(columns) or 80
    for descriptor in (0, 2):
        with suppress(OSError):
            return os.get_terminal_size(descriptor).columns or 80
    return 80


def print_message(text: str) -> None:
    """Print one line on standard error."""
    terminal = Terminal(0, sys.stderr.encoding or "ascii")
    print(terminal.spell(notation.fence_message(text)), file=sys.stderr, flush=True)


def plain_text(result: Shown) -> str:
    return "".join(_render(result, "text", result.view)).rstrip("\n")


def segments(result: Shown, width: int, encoding: str) -> Iterator[Segment]:
    from gcntrace.display.console import to_segments

    return to_segments(_draw(result, result.view, Terminal(width, encoding)))


def html_fragment(result: Shown) -> str:
    from gcntrace.display.formats.page import html

    return html.render_fragment(result, result.view)


class ProgressBar:
    """It draws on standard error, and only once the work has proved slow."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _PATIENCE
        self._is_watched = sys.stderr.isatty()
        self._bar: Progress | None = None
        self._notices: list[str] = []  # the result repeats them, so a quick run prints none
        self._read_long = False

    def __call__(self, task: str, done: int, total: int) -> None:
        if isinstance(task, Notice):
            self._notices.append(task)
            return
        self._read_long |= task.startswith("Reading") and done > _LONG_READ
        if time.monotonic() < self._due:
            return
        while self._notices:
            print_message(self._notices.pop(0))
        if self._is_watched:
            self._bar = self._bar or imported("display.console.start_bar")()
            (row,) = self._bar.task_ids
            self._bar.update(row, description=notation.visible(task), completed=done, total=total)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        # After an error, that error stays the only line.
        if self._read_long and sys.exception() is None and not fast.is_installed():
            print_message(_FASTER)
