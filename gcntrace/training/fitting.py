"""`fit` from end to end: labels to a task, candidates to a winner, the winner to a trace."""

from __future__ import annotations

import numpy as np

from gcntrace.data.dataset import Dataset
from gcntrace.data.labels import Labels
from gcntrace.errors import GcntraceError, counted, listed
from gcntrace.graph.names import natural
from gcntrace.models.inputs import feature_notes
from gcntrace.models.presets import FORMULA, LIST
from gcntrace.system import Notice, Progress, command_line
from gcntrace.tracing.view import View
from gcntrace.training import candidates, task, tracing
from gcntrace.training.candidates import LAPLACIAN, Candidate, Options
from gcntrace.training.ordering import ById
from gcntrace.training.result import Fit
from gcntrace.training.selection import ModelSelection, Outcome
from gcntrace.training.suspicions import selection_bias, suspicions
from gcntrace.training.task import Fold, Task
from gcntrace.training.trust import Rule, earned_rule
from gcntrace.weights.binding import Weights
from gcntrace.weights.building import in_node_order, read_weights

_ALL_FOLDS_UP_TO = 400_000  # numbers that an epoch reads


def fit(
    graph: Dataset,
    options: Options,
    *,
    backward: bool,
    exact: bool | None,
    view: View,
    progress: Progress,
) -> Fit:
    weights = read_weights(options, graph)
    only_applies = options.epochs == 0 and not backward
    labels = graph.labels
    assert labels is not None
    problem = _task(labels, weights, only_applies=only_applies)
    problem = problem._replace(is_balanced=options.balanced)
    graph = _with_evidence(graph, problem, options, weights)
    weights = in_node_order(weights, graph) if weights else None

    warnings = suspicions(graph, problem)
    for warning in warnings:
        progress(Notice(warning), 0, 1)
    notes = [*_label_notes(labels, problem), *warnings, *(weights.notes if weights else ())]

    by_id = ById(graph, problem)
    folds = _folds(graph, by_id.task, options, weights)
    tried = _candidates(graph, problem, options, weights=weights, folds=folds, notes=notes)
    if options.let:
        tried = [x._replace(recipe=by_id.sorted_recipe(x.model, x.recipe)) for x in tried]
    start = by_id.sorted_weights(tried[0].model, weights.arrays) if weights else None
    selection = ModelSelection(
        by_id.graph, by_id.task, tried, folds, seed=options.seed, start=start, progress=progress
    )
    outcome = by_id.restored(selection.run())

    notes = _with_model_notes(notes, graph, outcome)
    trace = tracing.trace(
        graph, problem, outcome, notes, backward=backward, lr=options.lr, exact=exact, view=view
    )
    if weights:
        trace.inputs += weights.files
    trace.inputs += options.let_files
    command = _command(graph, options, outcome.winner) if len(tried) > 1 else None
    rule, bias = _rule(outcome, problem, weights), selection_bias(by_id.graph, by_id.task)
    return Fit(trace, problem, labels.names, outcome, rule, command, bias)


def _rule(outcome: Outcome, problem: Task, weights: Weights | None) -> Rule:
    """Return what earns the status `agreed`. A saved model that is only applied keeps its own."""
    saved = weights.model if weights and not outcome.trained.losses else None
    if saved and saved.rule and saved.layers == outcome.winner.model.layers:
        rule = Rule(*saved.rule)
        if len(problem.train) or not rule.by_graph:  # which needs labels to spread
            return rule
    return earned_rule(outcome.trust)


def _with_evidence(
    graph: Dataset, problem: Task, options: Options, weights: Weights | None
) -> Dataset:
    """Return the graph with all that its files say, for `auto` and `ridge`."""
    if weights:
        return graph
    preset = options.preset(None)
    # With nothing to compare on, categories must not take the place of X = I unchecked.
    is_safe = graph.has_features or bool(task.folds(problem, 1, options.seed))
    takes_it = is_safe if preset is None else preset.takes_all_evidence
    return graph.with_all_evidence() if takes_it else graph


def _folds(graph: Dataset, problem: Task, options: Options, weights: Weights | None) -> list[Fold]:
    if weights and not (len(problem.val) and len(problem.train)):
        return []  # the weights may have learned from any of these labels
    most = task.FOLDS if candidates.size(graph) <= _ALL_FOLDS_UP_TO else 1
    return task.folds(problem, most, options.seed)


def _with_model_notes(notes: list[str], graph: Dataset, outcome: Outcome) -> list[str]:
    model = outcome.trained.model
    notes = [*(feature_notes(graph) if model.features else ()), *notes, *outcome.winner.notes]
    if model.node_names:
        notes.append(
            "This model has weights for each node, so once saved it fits only these nodes."
        )
    return notes


def _task(labels: Labels, weights: Weights | None, *, only_applies: bool) -> Task:
    """Return the task. A saved model brings its classes, and needs no labels to be applied."""
    classes = weights.model.classes if weights and weights.model else ()
    if not (labels.origin or classes):
        raise GcntraceError(
            "there are no labels. Name a node,label file or a column of the features with --labels."
        )
    problem = task.of_labels(labels, classes)
    if not (len(problem.train) or only_applies):
        raise GcntraceError(
            f"there are no labels of the model's classes, {listed(classes)}, to learn from. Give "
            "some with --labels, or only apply the model: --epochs 0, without --backward."
        )
    return problem


def _candidates(
    graph: Dataset,
    problem: Task,
    options: Options,
    *,
    weights: Weights | None,
    folds: list[Fold],
    notes: list[str],
) -> list[Candidate]:
    """Return the models to try, with a note if that is not what `--model` said."""
    preset = options.preset(weights)
    if preset is None and folds:
        found = candidates.automatic(graph, problem.classes, options, len(folds))
        if not all(x.obstacle for x in found):
            return found
        preset = LAPLACIAN
        notes.append("Of the trained models, only the plain Laplacian one takes negative weights.")
    elif preset is None:
        preset = LAPLACIAN
        notes.append(
            f"{counted(len(problem.train), 'label')} are too few to compare models on, so fit "
            "uses the plain Laplacian model."
        )
    elif options.model == "auto" and not weights and preset not in (LIST, FORMULA):
        notes.append(f"The options given belong to --model {preset.name}, so no other was tried.")
    return [candidates.build(graph, problem.classes, options, preset, weights)]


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
    others = np.flatnonzero(problem.truth == task.OTHER)
    given = {labels.names[i] for i in others if problem.given[i]}
    if given:
        names = listed(sorted(given, key=natural))
        notes.append(f"The model has no class {names}, so it can never answer that.")
    if tested := {labels.names[i] for i in others} - given:
        names = listed(sorted(tested, key=natural), 12)
        notes.append(f"Only test rows have the class {names}, so the model cannot predict that.")
    return notes


def _command(graph: Dataset, options: Options, winner: Candidate) -> str:
    words = ["gcntrace", "fit", *graph.arguments()]
    words += winner.model.preset.flags(winner.model).split()
    if winner.model.convention != "paper":
        words += ["--convention", winner.model.convention]
    if not winner.model.preset.takes_all_evidence:
        words += graph.unasked_flags()
    for name in ("epochs", "lr", "scale", "seed"):
        if getattr(options, name) != getattr(Options, name):
            words += [f"--{name}", str(getattr(options, name))]
    if options.balanced:
        words.append("--balanced")
    return command_line(words)
