"""The commands: each calls the API, then shows and writes the result."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

import click

import gcntrace
from gcntrace.cli import options
from gcntrace.cli.program import DIFFERENT, Program, printing, report_outcome
from gcntrace.data import samples
from gcntrace.display import output
from gcntrace.errors import GcntraceError
from gcntrace.system import command_line, imported
from gcntrace.system.files import all_or_none, os_errors, require_writable
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import Shown

_OTHER_FILES = "features", "weights", "labels", "against", "save"
_STANDARD_OUTPUT = ("-", "/dev/stdout")


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(gcntrace.__version__, prog_name="gcntrace")
def main() -> None:
    """See every matrix of a graph neural network, on your own graph.

    \b
    Examples:
      gcntrace forward
      gcntrace fit edges.csv --features nodes.csv --labels segment -o labels.csv
    """


def _graph_command(*own: click.Parameter) -> Callable[[Callable[..., None]], click.Command]:
    """Return a decorator for a command that reads a graph and shows a result."""
    graph = click.Argument(["graph"], required=False, type=options.FILE)
    return main.command(params=[graph, *own, *options.reading, *options.showing])


@_graph_command(*options.layers)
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


@_graph_command(*options.powers, *options.filtering)
def laplacian(**given: Any) -> None:
    """Trace L = D - A and its powers applied to the features.

    Without GRAPH it runs the sample "colors".

    \b
    Examples:
      gcntrace laplacian colors.csv -k 2 --explain X1:x1,R
      gcntrace laplacian --spectrum --filter 1,-0.2
    """
    _run(gcntrace.laplacian, **given)


@_graph_command(*options.training, *options.powers, *options.layers)
def fit(labels: str | None, **given: Any) -> None:
    """Train on the labelled nodes and fill in the rest.

    Without GRAPH it runs the sample "colors". For appnp, -k counts its steps.

    \b
    Examples:
      gcntrace fit karate.csv --labels
      gcntrace fit edges.csv --features nodes.csv --labels segment -o labels.csv
    """
    save, path = given["save"], given["output"]
    with os_errors("write", path):
        if save and path and os.path.realpath(save) == os.path.realpath(path):
            raise GcntraceError("--save and -o name the same file. Give each its own.")
    result = _run(gcntrace.fit, labels=labels or None, **given)
    if save:
        report_outcome(_describe_saved_model(result.trace, save))


def _describe_saved_model(trace: Trace, path: str) -> str:
    graph, said = trace.graph, f"Saved the model to {path}."
    if trace.model.node_names and graph.has_features:
        said += " It fits only these nodes; one from --model gcn takes new nodes too."
    if graph.provenance.is_sample:
        return said
    words = ["gcntrace", "fit", *graph.arguments(), "--weights", path, "--epochs", "0"]
    return f"{said} To apply it: {command_line(words)}"


@_graph_command(*options.checking, *options.layers)
def check(**given: Any) -> None:
    """Say why your own model's numbers differ from the formula's.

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
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="Which exercise. Default: 0.")
def sample(name: str | None, seed: int | None) -> None:
    """List the samples, or write one's files here.

    \b
    Examples:
      gcntrace sample karate
      gcntrace sample exercise --seed 7
    """
    if name is None and seed is not None:
        raise GcntraceError(
            f"--seed picks an exercise. Run: gcntrace sample exercise --seed {seed}"
        )
    if name is None:
        with printing():
            click.echo("\n".join(f"{name:10}{about}" for name, about in samples.SAMPLES.items()))
        return
    name = name.removesuffix(".csv")
    with all_or_none(), printing():
        click.echo(f"Wrote {', '.join(samples.write(name, seed))}.")
        click.echo(f"Next: gcntrace {samples.COMMANDS[name]}")


def _run(
    function: Callable[..., Shown], graph: str | None, form: str | None, **given: Any
) -> Shown:
    """Call a function of the API, and print its result or write it to the file of -o."""
    path = given.pop("output")
    if path in _STANDARD_OUTPUT:
        path = None
    if path is not None:  # before the work, not after it
        form = output.choose_format(path, form)
        require_writable(path)
    if form == "xlsx" and function is gcntrace.fit:
        given["on_read"] = imported("display.formats.tables.require_room_for_fit")
    # Someone who names or writes any other file means their own graph, not a sample.
    is_alone = path is None and not any(given.get(option) for option in _OTHER_FILES)
    stand_in = samples.stand_in(graph) if graph and is_alone else None
    chosen = {name: value for name, value in given.items() if value not in (None, ())}
    with all_or_none():
        with closing(output.ProgressBar()) as bar:
            result = function(stand_in or graph, progress=bar, **chosen)
        view = result.view
        if path is not None:  # the terminal then gets only a summary
            output.save(result, path, form, view)
            form, view = (
                "ascii" if form == "ascii" else None,
                replace(view, show="none", full=False),
            )
        elif form == "csv":  # a table has no room for the decisions taken in reading
            for note in result.trace.opening_notes:
                output.print_message(note)
        with printing():
            output.show(result, form or "text", view)
    if path is not None:
        report_outcome(f"Wrote {path}.")
    return result
