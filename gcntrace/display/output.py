"""Choosing a format and sending a result to the terminal, a file or a notebook."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from gcntrace.display import notation
from gcntrace.display.document import Block
from gcntrace.display.formats.terminal import Line, Terminal
from gcntrace.display.reports import result as report
from gcntrace.display.reports.windows import Windows
from gcntrace.errors import GcntraceError, require_choice
from gcntrace.graph.graph import Graph
from gcntrace.system.files import PathLike, replacing
from gcntrace.tracing.view import Shown, View

FORMATS = ("text", "ascii", "json", "markdown", "latex", "html", "csv")
_BY_EXTENSION = {
    ".txt": "text", ".json": "json", ".md": "markdown", ".markdown": "markdown", ".tex": "latex",
    ".html": "html", ".htm": "html", ".csv": "csv", ".npz": "npz", ".xlsx": "xlsx", ".gexf": "gexf",
    ".svg": "svg",
}  # fmt: skip
_FILE_WIDTH = 100


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which means that `check` found a difference


def format_for(path: PathLike, asked: str | None) -> str:
    """The extension's format, or the one asked for if the extension does not contradict it."""
    form = _named_format(path, asked)
    if form == "xlsx" and find_spec("openpyxl") is None:
        raise GcntraceError(
            f"writing {path} needs openpyxl, from the formats extra. Run "
            'pip install ".[formats]" in gcntrace\'s folder, or pip install openpyxl.'
        )
    return form


def require_room_for_fit(graph: Graph) -> None:
    """Raise before the training if its table could not fit in a workbook."""
    from gcntrace.display.formats import workbook

    workbook.require_room_for_fit(graph)


def _named_format(path: PathLike, asked: str | None) -> str:
    implied = _BY_EXTENSION.get(Path(path).suffix.lower())
    if asked:
        require_choice("--format", asked, (*FORMATS, "npz", "xlsx", "gexf", "svg"))
        if implied not in (None, asked, "text"):
            raise GcntraceError(
                f"--format {asked} does not fit the name {path}. Change one of them."
            )
        return asked
    if implied is None:
        raise GcntraceError(
            f"cannot tell the format of {path}. End it in .txt, .json, .md, .tex, .html, .csv, "
            ".svg, .xlsx, .gexf or .npz, or add --format."
        )
    return implied


def _blocks(result: Shown, view: View, width: int) -> Iterator[Block]:
    return report.blocks(result, Windows(result.trace, view, width))


def _lines(result: Shown, view: View, terminal: Terminal) -> list[Line]:
    return list(terminal.lines(_blocks(result, view, terminal.width)))


def _joined(lines: Iterable[Line]) -> Iterator[str]:
    return ("".join(text for text, _ in line) + "\n" for line in lines)


def _segments(lines: Iterable[Line]) -> Iterator[Segment]:
    for line in lines:
        yield from (Segment(text, Style.parse(style) if style else None) for text, style in line)
        yield Segment.line()


def pieces(result: Shown, form: str, view: View) -> Iterable[str]:
    """The result in a format that is text. Each format is imported only when it is used."""
    if form in ("text", "ascii"):
        return _joined(_lines(result, view, Terminal(_FILE_WIDTH, in_ascii=form == "ascii")))
    if form in ("json", "csv"):
        from gcntrace.display.formats import data

        return (data.as_json if form == "json" else data.as_csv)(result, view)
    if form == "gexf":
        from gcntrace.display.formats import gexf

        return gexf.document(result, view)
    if form == "svg":
        from gcntrace.display.formats.page import svg

        return [svg.document(result, view)]
    if form == "html":
        from gcntrace.display.formats.page import html

        return [html.page(result, view)]
    from gcntrace.display.formats import latex, markdown

    writer = latex if form == "latex" else markdown
    return [writer.document(report.title(result), _blocks(result, view, writer.WIDTH))]


def save(result: Shown, path: PathLike, asked: str | None, view: View) -> None:
    form = format_for(path, asked)
    with replacing(path, result.trace.inputs) as file:
        if form == "npz":
            from gcntrace.display.formats import data

            data.write_npz(result, view, file)
        elif form == "xlsx":
            from gcntrace.display.formats import workbook

            workbook.write(result, view, file)
        else:
            file.writelines(piece.encode() for piece in pieces(result, form, view))


def show(result: Shown, form: str, view: View) -> None:
    """Write to standard output. Files' formats are UTF-8 whatever the terminal's encoding is."""
    if form not in ("text", "ascii"):
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        sys.stdout.writelines(pieces(result, form, view))
        return
    console = _Console()
    terminal = Terminal(console.width, console.encoding, in_ascii=form == "ascii")
    blocks = chain(_blocks(result, view, terminal.width), report.next_step(result, view))
    lines = list(terminal.lines(blocks))
    if console.is_terminal and not console.no_color:
        console.print(Segments(_segments(lines)), crop=False, end="")
    else:
        sys.stdout.writelines(_joined(lines))


def message(text: str) -> None:
    """One line on standard error."""
    terminal = Terminal(0, sys.stderr.encoding or "ascii")
    print(terminal.say(notation.message(text)), file=sys.stderr, flush=True)


def plain_text(result: Shown) -> str:
    return "".join(pieces(result, "text", result.view)).rstrip("\n")


def segments(result: Shown, width: int, encoding: str) -> Iterator[Segment]:
    return _segments(_lines(result, result.view, Terminal(width, encoding)))


def html_fragment(result: Shown) -> str:
    from gcntrace.display.formats.page import html

    return html.fragment(result, result.view)
