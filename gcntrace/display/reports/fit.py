"""What `fit` adds to a trace, as blocks: the loss, how far to trust it, and the labels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

from gcntrace.algebra.axes import Role
from gcntrace.algebra.steps import with_role
from gcntrace.display import notation
from gcntrace.display.document import Block, Curve, Heading, Table, Text
from gcntrace.display.notation import fence, join_names
from gcntrace.display.reports.labels import report_labels
from gcntrace.display.reports.windows import Windows
from gcntrace.errors import counted
from gcntrace.training.result import Fit
from gcntrace.training.trust import (
    RareClass,
    Score,
    Trust,
)
from gcntrace.training.verdicts import expectation, title

_MOST_RARE = 3


def report_fit(
    fit: Fit,
    windows: Windows,
    inputs: Iterable[Block],
    steps: Iterable[Block],
    *,
    is_page: bool,
) -> Iterator[Block]:
    """Return a fit's sections, in the order that suits a terminal or a page.

    A terminal is read from its end, and a page from its top.
    """
    training, trust = _report_training(fit, windows), _report_trust(fit)
    labels = report_labels(fit, windows, is_page=is_page)
    if not is_page:
        return chain(inputs, training, steps, trust, labels)
    return chain(labels, trust, training, inputs, steps)


def _report_training(fit: Fit, windows: Windows) -> Iterator[Block]:
    if not fit.losses:
        return
    (Loss,) = with_role(fit.trace.order, Role.LOSS)
    traced = float(fit.trace.value(Loss)[0, 0])
    first, last = (notation.format_decimal(x, windows.view.digits) for x in (fit.losses[0], traced))
    said = f"The loss went from {first} to {last} in {counted(len(fit.losses), 'epoch')}."
    if len(fit.task.val):
        said += f" Kept epoch {fit.epoch}, the best on the val labels."
    if fit.has_dropout:
        said += " The curve and the first figure include dropout, and the last does not."
    yield Heading("Training")
    yield Curve(fit.losses, fit.epoch if len(fit.task.val) else None)
    yield Text(said)


def _report_trust(fit: Fit) -> Iterator[Block]:
    task, trust = fit.task, fit.trust
    verdicts = [notation.fence_note(verdict) for verdict in fit.verdicts()]
    yield Heading("How far to trust it")
    if trust:
        if trust.graph_alone_is_better:
            yield Text(verdicts.pop(0), "strong")
        yield from _compare_methods(fit, trust)
    else:
        yield from (Text(notation.fence_note(warning), "strong") for warning in fit.warnings)
    if len(task.train):
        which = "given, which it may have learned from before"
        if fit.losses or fit.is_solved:
            which = "that it learned from"
        elif fit.is_untrained:
            which = "given, before any training"
        learned = Score.of(fit.predicted[task.train] == task.truth[task.train])
        yield Text(f"It matches {learned} of the labels {which}.")
    yield from (Text(verdict, "note") for verdict in verdicts)
    if fit.test:
        percent = 100 * fit.test.correct / fit.test.total
        share = f" ({percent:.1f}%)" if fit.test.total >= 100 else ""
        yield Text(f"Test accuracy: {fit.test}{share}, on labels that it never saw.", "strong")
    if fit.command:
        yield Text("To run the chosen model again:")
        yield Text(fence(fit.command), "code")


def _compare_methods(fit: Fit, trust: Trust) -> Iterator[Block]:
    """Yield each method's right answers, with the model's first."""
    answered = (x for x, trial in trust.trials.items() if (trial.answers >= 0).any())
    rivals = [x for x in answered if x != trust.model]
    names = [trust.model, *sorted(rivals, key=lambda x: -trust.accuracy(x))]
    rows = [[title(x), str(trust.score(x))] for x in names]
    rows[0][0] += " (chosen)" if fit.command else " (this model)"
    bars = [trust.accuracy(x) for x in names]
    headers = ["method", "right"]
    if trust.is_balanced:
        headers.append("balanced")
        rows = [[*row, f"{100 * share:.0f}%"] for row, share in zip(rows, bars, strict=True)]
    classes = [f"{name}: {score}" for name, score in trust.by_class(fit.classes).items()]
    yield Text(f"Right answers on {trust.method}:")
    yield Table(headers, rows, "l".ljust(len(headers), "r"), bars)
    yield Text(expectation(trust))
    yield from (Text(notation.fence_note(warning), "strong") for warning in fit.warnings)
    yield Text(f"Right answers by class: {join_names(classes, 10)}.")
    for name, rare in list(trust.rare_classes(fit.classes).items())[:_MOST_RARE]:
        yield Text(_describe_rare(fence(name), rare))


def _describe_rare(name: str, rare: RareClass) -> str:
    recall, precision, top = rare
    found = f"The class {name} is rare. The model finds {recall} (recall {_percent(recall)})"
    if precision.total:
        found += f", and is right in {precision} of its calls (precision {_percent(precision)})"
    return f"{found}. Of the {top.total} top-scored nodes for it, {top.correct} belong to it."


def _percent(score: Score) -> str:
    return f"{score.correct / score.total:.0%}"
