"""The public functions. Each takes a Graph, a path or nothing (a sample), and prints nothing.

Each imports what only it needs when it is called, so that a plain trace starts quickly.
"""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar, Unpack

from gcntrace.data.dataset import Dataset
from gcntrace.data.loading import read_dataset
from gcntrace.data.pyg import graph_of, is_data, is_module
from gcntrace.data.reading import Columns
from gcntrace.errors import GcntraceError
from gcntrace.graph.graph import Graph
from gcntrace.models.inputs import feature_notes, values_for
from gcntrace.models.options import ModelOptions
from gcntrace.models.presets import GCN
from gcntrace.system import Progress, command_line, silent
from gcntrace.system.files import PathLike, os_errors, require_writable
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import Showing, View
from gcntrace.weights.building import expected_by, forward_model, open_early

if TYPE_CHECKING:
    from gcntrace.checking.result import Check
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


class WithModel(Common, total=False):
    """The options of every function that runs a model."""

    layers: str | Sequence[str] | None
    formula: str | None
    let: str | Sequence[str] | Mapping[str, Any] | None
    repeat: int | None
    dims: str | int | Sequence[int] | None
    init: str | float | None
    weights: Any
    activation: str | None
    last_activation: str | None
    convention: str | None


_MODEL_OPTIONS = [name for name in WithModel.__annotations__ if name not in Common.__annotations__]
Function = TypeVar("Function", bound=Callable[..., Any])


def _lists_model_options(function: Function) -> Function:
    """Name the model's options in the signature, where `help` and notebooks look for them."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    added = [rest.replace(name=x, kind=rest.KEYWORD_ONLY, default=None) for x in _MODEL_OPTIONS]
    added = [x.replace(annotation=x.empty) for x in added]
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *added, rest])
    return function


@_lists_model_options
@os_errors("read")
def forward(
    graph: Graph | PathLike | Any = None,
    *,
    inputs: Any = None,
    exact: bool | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Unpack[WithModel],
) -> Trace:
    """Trace H⁽ˡ⁺¹⁾ = σ(Â H⁽ˡ⁾ W⁽ˡ⁾ + b⁽ˡ⁾): by default one ReLU layer of width 3, all weights 0.5.

    A PyTorch module as `weights`, or a method of one, is run and traced as it ran. `inputs` are
    its arguments, if it takes neither (x, edge_index) nor a Data.

    >>> forward(dims=[4, 2], init="glorot")["H2"].shape
    (3, 2)
    """
    dataset, view, settings = _forward_inputs(graph, options, seed, progress)
    if _is_live(settings.weights, inputs):
        from gcntrace.recording.tracing import trace_live

        return trace_live(graph, dataset, settings, inputs, exact=exact, view=view)
    dataset, model, weights = forward_model(dataset, settings, seed)
    steps = model.formula(dataset.node_axis)
    values = values_for(dataset, steps, weights.arrays)
    notes = [*feature_notes(dataset), *weights.notes, *model.notes(dataset)]
    is_assumed = weights.notes and not options.get("last_activation")
    if is_assumed and model.preset is GCN and model.ending != "none":
        notes.append("Most libraries' models end without an activation: --last-activation none.")
    is_random = options.get("init") == "glorot"
    trace = Trace(
        dataset, model, steps, values, notes=notes, is_random=is_random, exact=exact, view=view
    )
    trace.inputs += [*weights.files, *settings.let_files]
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
    """Trace L = D - A and x⁽ᵏ⁾ = L x⁽ᵏ⁻¹⁾, from x⁽⁰⁾ = X up to K: by default N, at most 10.

    `filter` is the h of S = Σ hₖ x⁽ᵏ⁾. `spectrum` adds L's eigenpairs, and the filter's response.

    >>> laplacian(k=1)["X1"].values[0].tolist()
    [-145.0, 202.0, -170.0]
    """
    from gcntrace.classifiers.spectrum import require_spectrum
    from gcntrace.tracing.laplacian import trace_powers, with_spectrum

    dataset, view = _inputs(graph, "colors", options, seed, progress)
    if spectrum:
        require_spectrum(dataset)
    trace = trace_powers(dataset, k=k, normalized=normalized, filter=filter, exact=exact, view=view)
    return with_spectrum(trace) if spectrum else trace


@_lists_model_options
@os_errors("read")
def fit(
    graph: Graph | PathLike | Any = None,
    *,
    labels: Any = None,
    model: str = "auto",
    epochs: int | None = None,
    lr: float | None = None,
    scale: str = "auto",
    save: PathLike | None = None,
    on_read: Callable[[Graph], None] | None = None,
    backward: bool = False,
    balanced: bool = False,
    k: int | None = None,
    normalized: bool = False,
    spectrum: bool = False,
    exact: bool | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Unpack[WithModel],
) -> Fit:
    """Train on the labelled nodes and fill in the rest.

    `labels` is a file, a column's name, a label for each node, or a mapping from node to label.
    `on_read` is called with the graph before the training, which it may stop by raising.

    >>> [row.label for row in fit().labels if not row.given]
    ['0', '1']
    """
    from gcntrace.classifiers.spectrum import require_spectrum
    from gcntrace.tracing.laplacian import with_spectrum
    from gcntrace.training import candidates, fitting

    if graph is None and isinstance(labels, str | os.PathLike):
        name = command_line([str(labels)])
        raise GcntraceError(
            f"--labels took {labels} as its value, so there is no graph. Put the graph first: "
            f"gcntrace fit {name} --labels, or gcntrace fit GRAPH --labels {name}"
        )
    model_options, others = _split(options)
    settings = candidates.Options(
        **model_options,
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
    labels = True if labels is None else labels
    dataset, view = _inputs(
        graph,
        "colors",
        others,
        seed,
        progress,
        labels=labels,
        weights=settings.weights,
        seeks_values=settings.may_solve and not spectrum,
    )
    settings = settings.with_lets(dataset, options.get("encoding"))
    notes: list[str] = []
    if spectrum:
        require_spectrum(dataset)
        settings, notes = settings.for_spectrum()
    if on_read:
        on_read(dataset)
    result = fitting.fit(
        dataset, settings, backward=backward, exact=exact, view=view, progress=progress
    )
    if spectrum:
        result.trace = with_spectrum(result.trace)
        result.trace.opening_notes += notes
    if save is not None:
        _require_showable(result.trace, view)
        result.save_model(save)
    return result


@_lists_model_options
@os_errors("read")
def check(
    graph: Graph | PathLike | Any = None,
    *,
    against: Any = None,
    inputs: Any = None,
    exact: bool | None = None,
    seed: int = 0,
    progress: Progress = silent,
    **options: Unpack[WithModel],
) -> Check:
    """Compare a GCN's output, or its intermediates by key, with `forward`'s, and name the cause.

    A live model as `weights` needs no `against`: it is run, and held to `layers` or `formula`.

    >>> check(against="[[.2833 .2833 .2833] [.275 .275 .275] [.225 .225 .225]]").causes
    [['convention-pygcn'], ['row-normalized']]
    """
    from gcntrace.checking.diagnosis import diagnose
    from gcntrace.recording.cases import Case, cases_to_check

    dataset, view, settings = _forward_inputs(graph, options, seed, progress)
    cases, theirs = [Case(dataset, settings)], None
    if _is_live(settings.weights, inputs):
        has_output = against is not None
        cases, run = cases_to_check(graph, dataset, settings, inputs, has_output=has_output)
        if run and against is None:
            against, theirs = run.recording.output.as_tensor(), run.steps
    if against is None:
        raise GcntraceError("check needs your numbers as against=, or a live model as weights=.")
    return diagnose(
        cases,
        against,
        recorded=theirs,
        seed=seed,
        exact=exact,
        view=view,
        progress=progress,
    )


def _split(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the model's options, with any saved model opened, and the other options."""
    others = dict(options)
    model = {name: others.pop(name, None) for name in _MODEL_OPTIONS}
    return model | {"weights": open_early(model["weights"])}, others


def _forward_inputs(
    graph: Any, options: WithModel, seed: int, progress: Progress
) -> tuple[Dataset, View, ModelOptions]:
    model, others = _split(options)
    if is_data(graph) and is_module(model["weights"]):
        graph = graph_of(graph, with_features=False)  # those come from its run, even with a NaN
    elif is_data(graph):
        model["convention"] = model["convention"] or "pyg"
    dataset, view = _inputs(graph, "graph", others, seed, progress, weights=model["weights"])
    return dataset, view, ModelOptions(**model).with_lets(dataset, options.get("encoding"))


def _is_live(weights: Any, inputs: Any) -> bool:
    if inputs is not None and not is_module(weights):
        raise GcntraceError("inputs= gives a live model's arguments. Pass that model as weights=.")
    return is_module(weights)


def _require_showable(trace: Trace, view: View) -> None:
    """Raise now what a wrong `show` or `explain` would raise when the result is shown."""
    trace.selected(view)
    if view.explain:
        trace.explain(view.explain)


def _inputs(
    graph: Any,
    sample: str,
    options: Mapping[str, Any],
    seed: int,
    progress: Progress,
    *,
    labels: Any = None,
    weights: Any = None,
    seeks_values: bool = False,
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
        reading | {"labels": labels, "seeks_values": seeks_values},
        sample=sample,
        model=expected_by(weights),
        with_labels=labels is not None,
        progress=progress,
    )
    if view.node is not None:
        dataset.row_of(view.node)
    return dataset, view
