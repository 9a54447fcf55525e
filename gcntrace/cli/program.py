"""The one place where errors become exit codes, also those of the standard streams."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

import click

from gcntrace.cli import options
from gcntrace.display import output
from gcntrace.errors import GcntraceError, quoted
from gcntrace.system import is_closed_pipe

DIFFERENT, BAD_INPUT, INTERRUPTED = 1, 2, 130

_FOR_LESS_MEMORY = {
    "dims": "lower --dims",
    "layers": "fewer or narrower --layers",
    "formula": "a --formula with smaller products",
    "repeat": "a lower --repeat",
    "k": "a lower -k",
    "filter": "a shorter --filter",
    "weights": "smaller --weights",
    "categorical": "fewer --categorical columns",
    "spectrum": "no --spectrum",
    "backward": "no --backward",
    "exact": "no --exact",
    "full": "no --full",
}


class _Command(options.Command):
    """It reports a lack of memory with the options that would need less."""

    def invoke(self, ctx: click.Context) -> Any:
        with suppress(MemoryError):  # leaving the block frees what the command held
            return super().invoke(ctx)
        fixes = [fix for name, fix in _FOR_LESS_MEMORY.items() if ctx.params.get(name)]
        raise GcntraceError(
            f"out of memory. Try {', '.join([*fixes, 'a smaller graph'])} or fewer features."
        )


class Program(click.Group):
    """It guards both of Click's stages too, which exit with 1 on a broken pipe or Ctrl-C."""

    command_class = _Command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def main(self, *arguments: Any, **settings: Any) -> Any:
        _stand_in_for_closed_streams()
        settings["windows_expand_args"] = False  # or --show "H*" would become the files it matches
        try:
            with _exit_on_errors():
                return super().main(*arguments, **settings)
        finally:
            _drop_unwritten_output()

    def make_context(self, *arguments: Any, **settings: Any) -> click.Context:
        with _exit_on_errors():
            return super().make_context(*arguments, **settings)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_on_errors():
            try:
                return super().invoke(ctx)
            except click.UsageError as error:
                _stop(
                    f"Error: {self._describe(error)} See: {(error.ctx or ctx).command_path} --help"
                )

    def _describe(self, error: click.UsageError) -> str:
        """Return the message with our suggestion. Click's counts dashes: --id for --hidden."""
        if not isinstance(error, click.NoSuchOption) or error.ctx is None:
            return error.format_message()
        from difflib import get_close_matches

        flag, command = error.option_name, error.ctx.command
        if owners := [name for name, x in self.commands.items() if flag in _list_flags(x)]:
            return f"{command.name} has no {flag}. It is an option of: {', '.join(owners)}."
        flags = {x.lstrip("-"): x for x in ("--help", *_list_flags(command))}
        close = get_close_matches(flag.lstrip("-"), flags, n=1, cutoff=0.75)
        hint = f" Did you mean {flags[close[0]]}?" if close else ""
        return f"{command.name} has no option {quoted(flag)}.{hint}"


def _list_flags(command: click.Command) -> list[str]:
    return [flag for x in command.params for flag in (*x.opts, *x.secondary_opts)]


@contextmanager
def printing() -> Iterator[None]:
    """Flush the output when the block ends. A reader that left, as `head` does, is no error."""
    try:
        yield
        sys.stdout.flush()
    except OSError as error:
        if not is_closed_pipe(error):
            raise


def report_outcome(text: str) -> None:
    """Print a message about an outcome that stands, even if standard error cannot take it."""
    with suppress(OSError):
        output.print_message(text)


@contextmanager
def _exit_on_errors() -> Iterator[None]:
    try:
        yield
    except GcntraceError as error:
        _stop(f"Error: {error}")
    except OSError as error:  # files are worded where they are used, which leaves the streams
        action = f"use {error.filename}" if error.filename else "write the output"
        _stop(f"Error: cannot {action}: {error.strerror or error}.")
    except KeyboardInterrupt:
        _stop("Interrupted.", INTERRUPTED)


def _stop(text: str, code: int = BAD_INPUT) -> NoReturn:
    report_outcome(text)
    sys.exit(code)


def _stand_in_for_closed_streams() -> None:
    """Replace each closed stream, which Python sets to None, by one that raises OSError."""
    for name, mode, wrong_way in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_RDONLY),
    ):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, wrong_way)
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8", closefd=False))


def _drop_unwritten_output() -> None:
    """Discard what cannot be written, or Python would retry at exit and end with 120."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
