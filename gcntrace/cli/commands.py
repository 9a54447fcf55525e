"""The commands, and the one place where errors become exit codes."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import gcntrace
from gcntrace.cli import options
from gcntrace.display import output
from gcntrace.display.progress_bar import ProgressBar
from gcntrace.errors import GcntraceError
from gcntrace.files import require_writable
from gcntrace.readers import samples
from gcntrace.view import Shown

DIFFERENT, BAD_INPUT, INTERRUPTED = 1, 2, 130


class Program(click.Group):
    command_class = options.Command

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            command = (error.ctx or ctx).command_path
            output.message(f"Error: {error.format_message()} See: {command} --help")
        except GcntraceError as error:
            output.message(f"Error: {error}")
        except MemoryError:
            output.message(
                "Error: out of memory. Use a smaller graph, fewer features or a lower K."
            )
        except KeyboardInterrupt:
            output.message("Interrupted.")
            ctx.exit(INTERRUPTED)
        raise click.exceptions.Exit(BAD_INPUT)


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(gcntrace.__version__, prog_name="gcntrace")
def main() -> None:
    """See every matrix of a graph neural network, on your own graph.

    \b
    Examples:
      gcntrace forward
      gcntrace fit edges.csv --features nodes.csv --labels segment -o labels.csv
    """


_graph = click.argument("graph", required=False, type=options.FILE)


@main.command()
@_graph
@options.layers
@options.reading
@options.showing
def forward(**given: Any) -> None:
    """Trace the GCN forward pass, from A to the last H.

    Without GRAPH it runs the sample "graph". The default layer can be checked by hand: --dims 3
    --init 0.5.

    \b
    Examples:
      gcntrace forward --explain H1:0,0
      gcntrace forward graph.csv --dims 4,2 --init glorot -o trace.html
    """
    _run(gcntrace.forward, **given)


@main.command()
@_graph
@options.powers
@options.reading
@options.showing
def laplacian(**given: Any) -> None:
    """Trace L = D - A and its powers applied to the features.

    Without GRAPH it runs the sample "colors".

    \b
    Example:
      gcntrace laplacian colors.csv -k 2 --explain X1:x1,R
    """
    _run(gcntrace.laplacian, **given)


@main.command()
@_graph
@options.training
@options.powers
@options.layers
@options.reading
@options.showing
def fit(labels: str | None, **given: Any) -> None:
    """Train on the labelled nodes and fill in the rest.

    Without GRAPH it runs the sample "colors". For appnp, -k is the number of PageRank steps.

    \b
    Examples:
      gcntrace fit karate.csv --labels
      gcntrace fit edges.csv --features nodes.csv --labels segment -o labels.csv
    """
    if (
        given["save"]
        and given["output"]
        and Path(given["save"]).resolve() == Path(given["output"]).resolve()
    ):
        raise GcntraceError("--save and -o name the same file. Give each its own.")
    _run(gcntrace.fit, labels=labels or None, **given)
    if given["save"]:
        output.message(f"Saved the model to {given['save']}.")


@main.command()
@_graph
@options.checking
@options.layers
@options.reading
@options.showing
def check(**given: Any) -> None:
    """Say why your own GCN's numbers differ from the formula's.

    Exits with 0 if they agree and 1 if they differ.

    \b
    Example:
      gcntrace check graph.csv --weights weights.npz --against out.npy
    """
    if not _run(gcntrace.check, **given):
        sys.exit(DIFFERENT)


@main.command()
@click.argument(
    "name",
    required=False,
    shell_complete=lambda _, __, start: [x for x in samples.SAMPLES if x.startswith(start)],
)
def sample(name: str | None) -> None:
    """List the samples, or write one's files here.

    \b
    Example:
      gcntrace sample karate
    """
    if name is None:
        click.echo("\n".join(f"{name:8}{about}" for name, about in samples.SAMPLES.items()))
        return
    name = name.removesuffix(".csv")
    click.echo(f"Wrote {', '.join(samples.write(name))}.")
    click.echo(f"Next: gcntrace {samples.COMMANDS[name]}")


def _run(
    function: Callable[..., Shown], graph: str | None, form: str | None, **given: Any
) -> Shown:
    path = given.pop("output")
    path = None if path == "-" else path
    if path is not None:  # before the work, not after it
        form = output.format_for(path, form)
        require_writable(path)
    bar = ProgressBar()
    try:
        result = function(
            graph, progress=bar, **{k: v for k, v in given.items() if v not in (None, ())}
        )
    finally:
        bar.close()

    view = result.view
    if path is not None:
        output.save(result, path, form, view)
        form, view = "ascii" if form == "ascii" else "text", replace(view, show="none", full=False)
    elif form == "csv":  # a table has no room for the decisions taken in reading
        for note in result.trace.opening_notes:
            output.message(note)
    try:
        output.show(result, form or "text", view)
        sys.stdout.flush()
    except BrokenPipeError:  # as under `| head`: stop the flush at exit from complaining too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if path is not None:
        output.message(f"Wrote {path}.")
    return result
