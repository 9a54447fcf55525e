"""What to show of a result, and the ways in which every result shows itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, TypedDict, Unpack

from gcntrace.errors import GcntraceError
from gcntrace.system.files import PathLike

if TYPE_CHECKING:
    from gcntrace.tracing.trace import Trace


class Showing(TypedDict, total=False):
    show: str | Sequence[str] | None
    explain: str | None
    node: str | int | None
    digits: int
    full: bool


@dataclass(frozen=True, eq=False)
class View:
    """The options that say what to show of a result."""

    show: str | Sequence[str] | None = None
    explain: str | None = None
    node: str | int | None = None
    digits: int = 4
    full: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.digits <= 15:
            raise GcntraceError(f"--digits must be from 0 to 15, not {self.digits}.")


class Shown:
    """Displays itself in a notebook and under `rich.print`. The display is imported when used."""

    kind: ClassVar[str]
    trace: Trace
    view: View

    def __str__(self) -> str:
        from gcntrace.display import output

        return output.plain_text(self)

    def __rich_console__(self, console: Any, options: Any) -> Iterator[Any]:
        from gcntrace.display import output

        return output.segments(self, options.max_width, options.encoding)

    def _repr_html_(self) -> str:
        from gcntrace.display import output

        return output.html_fragment(self)

    def save(
        self, path: PathLike, *, format: str | None = None, **showing: Unpack[Showing]
    ) -> None:
        """Write as `-o` does: .txt, .json, .md, .tex, .html, .svg, .csv, .xlsx, .gexf or .npz."""
        from gcntrace.display import output

        output.save(self, path, format, replace(self.view, **showing))
