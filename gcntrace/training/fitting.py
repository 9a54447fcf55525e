"""`fit` from end to end: labels to a task, candidates to a winner, the winner to a trace."""

from __future__ import annotations

import shlex
from dataclasses import replace
from typing import Any

import numpy as np

from gcntrace.algebra import storage
from gcntrace.binding import bind, default_k, feature_notes, with_features_of
from gcntrace.errors import GcntraceError, counted, listed
from gcntrace.graph import Graph
from gcntrace.models.loss import loss
from gcntrace.progress import Progress
from gcntrace.readers import labels as label_files
from gcntrace.readers.labels import Labels
from gcntrace.readers.weights import Weights
from gcntrace.trace import Trace
from gcntrace.training import candidates, task, tracing, trust
from gcntrace.training.basis import too_deep
from gcntrace.training.candidates import FEATURES_ALONE, Candidate, Options
from gcntrace.training.choosing import choose
from gcntrace.training.loop import loss_inputs
from gcntrace.training.result import Fit
from gcntrace.training.task import Fold, Task
from gcntrace.view import View

_ALL_FOLDS_UP_TO = 400_000  # numbers that an epoch reads


def fit(
    graph: Graph,
    given: Any,
    options: Options,
    *,
    backward: bool,
    exact: bool | None,
    view: View,
    progress: Progress,
) -> Fit:
    graph, labels = label_files.read(graph, given)
    weights = options.read_weights(graph)
    stored = weights.model if weights else None
    if weights and stored:
        graph = with_features_of(stored, graph, weights.name)
    if labels is None and not (stored and options.epochs == 0):
        raise GcntraceError(
            "there are no labels. Name a node,label file or a column of the features with --labels"
            + (", or apply the saved model as it is with --epochs 0." if stored else ".")
        )
    labels = labels or Labels([""] * len(graph.nodes))
    problem = task.of_labels(labels, stored.classes if stored else ())
    notes = [
        *feature_notes(graph),
        *_label_notes(labels, problem),
        *(weights.notes if weights else ()),
    ]
    if not len(problem.train) and (options.epochs != 0 or backward):
        raise GcntraceError(
            f"no label to learn from is one of the model's classes, {listed(problem.classes)}. Give "
            "some with --labels, or only apply the model: --epochs 0, without --backward."
        )

    most = task.FOLDS if candidates.size(graph) <= _ALL_FOLDS_UP_TO else 1
    folds = task.folds(problem, most, options.seed)
    if weights and not (len(problem.val) and len(problem.train)):
        folds = []  # the weights may have learned from any of these labels
    field = _field(graph, problem, options, weights, folds, notes)
    baselines = []
    if graph.has_features and all(x.name != FEATURES_ALONE for x in field):
        baselines = [candidates.features_alone(graph, problem.classes, Options(seed=options.seed))]
    winner, trained, judged, graph_alone = choose(
        graph,
        problem,
        field,
        baselines,
        folds,
        seed=options.seed,
        start=weights.arrays if weights else None,
        progress=progress,
    )

    model = winner.model
    if model.kind == "laplacian" and model.k and options.k is None and not weights:
        notes += default_k(graph, whole_powers=False)[1]
    formula, reordered = tracing.prediction(graph, model)
    y, inputs = formula[-1], dict(trained.weights)
    if len(problem.train):
        formula.append(loss(y, len(problem.train)))
        inputs |= loss_inputs(y, problem.targets(problem.train))
    if backward:
        formula += tracing.backward(formula[-1], trained.weights, winner.recipe.rate)
    values = bind(graph, formula, inputs)
    if backward:
        reordered.append(tracing.effect_of_step(formula, values, winner.recipe.rate))
    trace = Trace(graph, model, formula, values, notes=notes + reordered, exact=exact, view=view)
    trace.inputs += [*(weights.files if weights else ()), *filter(None, [labels.file])]
    has_labels = bool(len(problem.train))
    result = Fit(
        trace,
        y,
        problem,
        labels.names,
        trained.weights,
        trained.losses,
        trained.epoch,
        judged,
        trust.rule(judged) if has_labels else trust.NOTHING_PASSES,
        graph_alone,
        storage.reachable(graph.adjacency, problem.train)
        if has_labels
        else np.ones(len(graph.nodes), bool),
        _command(graph, given, options, winner) if len(field) > 1 else None,
    )
    if model.kind == "laplacian":
        drift = float(np.abs(result.scores - trained.scores).max())
        if drift > 0.01 * max(1, float(np.abs(trained.scores).max()) / 100):
            raise too_deep(model.k)
        if drift > 1e-6:
            trace.opening_notes.append(
                f"Precision is lost at K = {model.k}: the terms of S cancel, so Z is only within "
                f"{drift:.0e} of the trained model's."
            )
        digits = tracing.significant_digits(trace.steps, values, view.digits)
        trace.significant = dict.fromkeys(("h", "W", "b", "h_next", "W_next", "b_next"), digits)
    return result


def _field(
    graph: Graph,
    problem: Task,
    options: Options,
    weights: Weights | None,
    folds: list[Fold],
    notes: list[str],
) -> list[Candidate]:
    """The models to try, with a note if that is not what `--model` said."""
    kind = options.kind(weights)
    if kind is None and folds:
        field = candidates.field(graph, problem.classes, options)
        if field[-1].name != "appnp":
            names = listed([x.name for x in field])
            notes.append(f"On a graph this large, auto tries only: {names}.")
        return field
    if kind is None:
        notes.append(
            f"{counted(len(problem.train), 'label')} are too few to hold any out and compare "
            "models, so auto uses the tutorial's Laplacian model."
        )
    elif options.model == "auto" and not weights:
        notes.append(f"The options given belong to --model {kind}, so no other was tried.")
    kind = kind or "laplacian"
    return [candidates.build(graph, problem.classes, replace(options, model=kind), kind, weights)]


def _label_notes(labels: Labels, problem: Task) -> list[str]:
    if not labels.origin:
        return []
    classes = f"{len(problem.classes)} classes ({listed(problem.classes, 8)})"
    known = int(np.count_nonzero(problem.truth != task.NONE))
    share = f"{known} of {len(problem.truth)} nodes"
    if labels.splits:
        train, val, test = map(len, (problem.train, problem.val, problem.test))
        share = f"{train} train, {val} val, {test} test"
        if idle := known - train - val - test:
            share += f", {idle} more kept but not learned from"
    notes = [f"Labels from {labels.origin}: {share}; {classes}.", *labels.notes]
    others = problem.given & (problem.truth == task.OTHER)
    if others.any():
        names = sorted({labels.names[i] for i in np.flatnonzero(others)})
        notes.append(f"The model has no class {listed(names)}, so it can never answer that.")
    return notes


def _command(graph: Graph, given: Any, options: Options, winner: Candidate) -> str:
    words = ["gcntrace", "fit", *graph.origin.arguments]
    given = graph.origin.labels if given is None else given
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        words += ["--labels", str(given)]
    words += winner.flags.split()
    for name in ("epochs", "lr", "scale", "seed"):
        if getattr(options, name) != getattr(Options, name):
            words += [f"--{name}", str(getattr(options, name))]
    return shlex.join(words)
