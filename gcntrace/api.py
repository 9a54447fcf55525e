"""The public functions. Each takes a Graph, a path or nothing (a sample), and prints nothing.

Training and checking are imported when called, so that a plain trace starts quickly.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from gcntrace.classifiers.powers import Filter, Powers, coefficients, default_k
from gcntrace.classifiers.spectrum import require_spectrum
from gcntrace.data.dataset import Dataset
from gcntrace.data.loading import read_dataset
from gcntrace.data.pyg import is_data, is_module
from gcntrace.data.reading import Columns
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.models.inputs import feature_notes, values_for
from gcntrace.models.model import Model
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import GCN, preset_named
from gcntrace.system.files import PathLike, os_errors, require_writable
from gcntrace.system.progress import Progress, silent
from gcntrace.system.shell import command_line
from gcntrace.tracing.spectrum import not_a_filter, with_spectrum
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import Showing, View
from gcntrace.weights.building import forward_model, saved_model

if TYPE_CHECKING:
    from gcntrace.checking.result import Check
    from gcntrace.training.candidates import Options
    from gcntrace.training.result import Fit


class Common(Showing, total=False):
    """The options of every function: those of `load`, and what a result shows of itself."""

    features: Any
    columns: str | Sequence[str | int] | None
    matrix: bool
    directed: bool | None
    two_mode: bool | None
    duplicates: str | None
    missing: str | None
    encoding: str | None
    categorical: Columns
    ignore: Columns
    id: str | int | None
    unlabelled: Any
    blank: Any


@os_errors("read")
def forward(
    graph: Graph | PathLike | Any = None,
    *,
    layers: str | Sequence[str] | None = None,
    formula: str | None = None,
    repeat: int | None = None,
    dims: str | int | Sequence[int] | None = None,
    init: str | float | None = None,
    weights: Any = None,
    inputs: Any = None,
    activation: str | None = None,
    last_activation: str | None = None,
    convention: str | None = None,
    exact: bool | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Unpack[Common],
) -> Trace:
    """H⁽ˡ⁺¹⁾ = σ(Â H⁽ˡ⁾ W⁽ˡ⁾ + b⁽ˡ⁾): by default one ReLU layer of width 3, all weights 0.5.

    A module as `weights` is run, and the trace ends in its output or is refused. `inputs` are the
    model's arguments, if it takes neither (x, edge_index) nor a Data.

    >>> forward(dims=[4, 2], init="glorot")["H2"].shape
    (3, 2)
    """
    given = graph
    graph, view = _inputs(graph, "graph", options, seed, progress, weights=weights)
    settings = ModelOptions(
        layers=layers,
        formula=formula,
        repeat=repeat,
        dims=dims,
        init=init,
        weights=weights,
        activation=activation,
        last_activation=last_activation,
        convention=convention or _own_convention(given),
    )
    if _is_live(weights, inputs):
        from gcntrace.weights.live.cases import traced

        graph, settings = traced(given, graph, settings, inputs)
    graph, model, found = forward_model(graph, settings, seed)
    steps = model.formula(graph.node_axis)
    values = values_for(graph, steps, found.arrays)
    notes = [*feature_notes(graph), *found.notes, *model.notes(graph)]
    is_assumed = found.notes and not (last_activation or is_module(weights))
    if is_assumed and model.preset is GCN and model.ending != "none":
        notes.append("Most libraries' models end without an activation: --last-activation none.")
    trace = Trace(
        graph,
        model,
        steps,
        values,
        notes=notes,
        is_random=init == "glorot",
        exact=exact,
        view=view,
    )
    trace.inputs += found.files
    return trace


@os_errors("read")
def laplacian(
    graph: Graph | PathLike | Any = None,
    *,
    k: int | None = None,
    normalized: bool = False,
    filter: str | Sequence[float] | None = None,
    spectrum: bool = False,
    exact: bool | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Unpack[Common],
) -> Trace:
    """L = D - A and x⁽ᵏ⁾ = L x⁽ᵏ⁻¹⁾, from x⁽⁰⁾ = X up to K: by default N, at most 10.

    `filter` is the h of S = Σ hₖ x⁽ᵏ⁾. `spectrum` adds L's eigenpairs, and the filter's response.

    >>> laplacian(k=1)["X1"].values[0].tolist()
    [-145.0, 202.0, -170.0]
    """
    graph, view = _inputs(graph, "colors", options, seed, progress)
    if spectrum:
        require_spectrum(graph)
    if filter is None:
        K, notes = default_k(graph, whole_powers=True) if k is None else (k, [])
        layer, weights = Powers(K, normalized), {}
    else:
        h, notes = coefficients(filter, k), []
        layer, weights = Filter(len(h) - 1, normalized), {"h": np.array([h])}
    model = Model(preset=preset_named("laplacian"), features=graph.feature_names, layers=(layer,))
    formula = model.formula(graph.node_axis)
    notes = [*feature_notes(graph), *notes]
    trace = Trace(
        graph,
        model,
        formula,
        values_for(graph, formula, weights),
        notes=notes,
        exact=exact,
        view=view,
    )
    return with_spectrum(trace) if spectrum else trace


@os_errors("read")
def fit(
    graph: Graph | PathLike | Any = None,
    *,
    labels: Any = None,
    model: str = "auto",
    epochs: int | None = None,
    lr: float | None = None,
    scale: str = "auto",
    weights: Any = None,
    save: PathLike | None = None,
    on_read: Callable[[Graph], None] | None = None,
    backward: bool = False,
    balanced: bool = False,
    k: int | None = None,
    normalized: bool = False,
    spectrum: bool = False,
    layers: str | Sequence[str] | None = None,
    formula: str | None = None,
    repeat: int | None = None,
    dims: str | int | Sequence[int] | None = None,
    init: str | float | None = None,
    activation: str | None = None,
    last_activation: str | None = None,
    convention: str | None = None,
    exact: bool | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Unpack[Common],
) -> Fit:
    """Train on the labelled nodes and fill in the rest.

    `labels` is a file, a column's name, a label for each node, or a mapping from node to label.
    `on_read` is called with the graph before the training, which it may stop by raising.

    >>> [row.label for row in fit().labels if not row.given]
    ['0', '1']
    """
    from gcntrace.training import candidates, fitting

    labels = None if labels is True else labels
    if graph is None and isinstance(labels, str | os.PathLike):
        name = command_line([str(labels)])
        raise GcntraceError(
            f"--labels took {labels} as its value, so there is no graph. Put the graph first: "
            f"gcntrace fit {name} --labels, or gcntrace fit GRAPH --labels {name}"
        )
    settings = candidates.Options(
        layers=layers,
        formula=formula,
        repeat=repeat,
        dims=dims,
        init=init,
        weights=weights,
        activation=activation,
        last_activation=last_activation,
        convention=convention,
        k=k,
        normalized=normalized or None,
        model=model,
        epochs=epochs,
        lr=lr,
        scale=scale,
        balanced=balanced,
        seed=seed,
    )
    if save is not None:
        require_writable(save)
        if not str(save).lower().endswith(".npz"):
            raise GcntraceError(f"--save writes an .npz file, so name it like one, not {save}.")
    graph, view = _inputs(
        graph,
        "colors",
        options,
        seed,
        progress,
        labels=True if labels is None else labels,
        weights=weights,
    )
    notes: list[str] = []
    if spectrum:
        require_spectrum(graph)
        settings, notes = _for_spectrum(settings)
    if on_read:
        on_read(graph)
    result = fitting.fit(
        graph, settings, backward=backward, exact=exact, view=view, progress=progress
    )
    if spectrum:
        result.trace = with_spectrum(result.trace)
        result.trace.opening_notes += notes
    if save is not None:
        _require_showable(result.trace, view)
        result.save_model(save)
    return result


@os_errors("read")
def check(
    graph: Graph | PathLike | Any = None,
    *,
    against: Any = None,
    layers: str | Sequence[str] | None = None,
    formula: str | None = None,
    repeat: int | None = None,
    dims: str | int | Sequence[int] | None = None,
    init: str | float | None = None,
    weights: Any = None,
    inputs: Any = None,
    activation: str | None = None,
    last_activation: str | None = None,
    convention: str | None = None,
    exact: bool | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Unpack[Common],
) -> Check:
    """Compare a GCN's output, or its intermediates by key, with `forward`'s, and name the cause.

    A live model as `weights` needs no `against`: it is run, and held to `layers` or `formula`.

    >>> check(against="[[.2833 .2833 .2833] [.275 .275 .275] [.225 .225 .225]]").causes
    [['convention-pygcn'], ['row-normalized']]
    """
    from gcntrace.checking.diagnosis import diagnose
    from gcntrace.weights.live.cases import Case, meant

    given = graph
    graph, view = _inputs(graph, "graph", options, seed, progress, weights=weights)
    settings = ModelOptions(
        layers=layers,
        formula=formula,
        repeat=repeat,
        dims=dims,
        init=init,
        weights=weights,
        activation=activation,
        last_activation=last_activation,
        convention=convention or _own_convention(given),
    )
    cases, recording = [Case(graph, settings)], None
    if _is_live(weights, inputs):
        cases, run = meant(given, graph, settings, inputs, has_output=against is not None)
        if run and against is None:
            against, recording = run.output, run
    if against is None:
        raise GcntraceError("check needs your numbers as against=, or a live model as weights=.")
    return diagnose(
        cases,
        against,
        recording=recording,
        seed=seed,
        exact=exact,
        view=view,
        progress=progress,
    )


def _for_spectrum(settings: Options) -> tuple[Options, list[str]]:
    """Settle the model before the training. Only saved weights can still bring another."""
    preset = settings.preset(None)
    if preset and preset.name != "laplacian":
        raise not_a_filter(preset.name)
    if preset or settings.weights is not None:
        return settings, []
    note = "--spectrum belongs to --model laplacian, so no other was tried."
    return replace(settings, model="laplacian"), [note]


def _is_live(weights: Any, inputs: Any) -> bool:
    if inputs is not None and not is_module(weights):
        raise GcntraceError("inputs= gives a live model's arguments. Pass that model as weights=.")
    return is_module(weights)


def _own_convention(graph: Any) -> str | None:
    return "pyg" if is_data(graph) else None


def _require_showable(trace: Trace, view: View) -> None:
    """Raise now what a wrong `show` or `explain` would raise when the result is shown."""
    trace.selected(view)
    if view.explain:
        trace.explain(view.explain)


def _inputs(
    graph: Any,
    sample: str,
    options: Common,
    seed: int,
    progress: Progress,
    *,
    labels: Any = None,
    weights: Any = None,
) -> tuple[Dataset, View]:
    """Read the graph. `labels` is True for those that the input itself holds."""
    if unknown := options.keys() - Common.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if seed < 0:
        raise GcntraceError(f"--seed must be 0 or more, not {seed}.")
    reading: dict[str, Any] = dict(options)
    view = View(**{x.name: reading.pop(x.name) for x in fields(View) if x.name in reading})
    dataset = read_dataset(
        graph,
        reading | {"labels": labels},
        sample=sample,
        model=saved_model(weights),
        with_labels=labels is not None,
        progress=progress,
    )
    if view.node is not None:
        dataset.row_of(view.node)
    return dataset, view
