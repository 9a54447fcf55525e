"""What `fit` adds to a trace, as blocks: the loss, how far to trust it, and the labels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.steps import with_role
from gcntrace.display import notation
from gcntrace.display.document import Block, Curve, Heading, Table, Text
from gcntrace.display.notation import fence, join_names
from gcntrace.display.reports.cell import NO_SHARES, tabulate_shares
from gcntrace.display.reports.windows import Windows
from gcntrace.errors import counted
from gcntrace.training.result import Fit, Label, Margin
from gcntrace.training.task import TIE
from gcntrace.training.trust import (
    AGREED,
    GIVEN,
    NO_PATH,
    NOTHING_PASSES,
    REVIEW,
    RareClass,
    Score,
    Trust,
)
from gcntrace.training.verdicts import expectation, title

_ALL_ROWS_UP_TO = 50
_ROWS_TO_REVIEW = 10
_MOST_REASONS = 8
_MOST_RARE = 3


def report_fit(
    fit: Fit,
    windows: Windows,
    inputs: Iterable[Block],
    steps: Iterable[Block],
    drawn: list[int] | None,
) -> Iterator[Block]:
    """Return a fit's sections, in the order that suits a terminal or a page.

    A terminal is read from its end, and a page from its top. A page gives the nodes that it has
    `drawn`, and lists the label of each.
    """
    training, trust = _report_training(fit, windows), _report_trust(fit)
    labels = _report_labels(fit, windows, drawn)
    if drawn is None:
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
        said += " The curve and the first figure include dropout; the last is the traced Loss."
    yield Heading("Training")
    yield Curve(fit.losses)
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
        learned = Score.of(fit.predicted[task.train] == task.truth[task.train])
        yield Text(f"It matches {learned} of the labels {which}.")
    yield from (Text(verdict, "note") for verdict in verdicts)
    if fit.test:
        percent = 100 * fit.test.correct / fit.test.total
        share = f" ({percent:.1f}%)" if fit.test.total >= 100 else ""
        yield Text(f"Test accuracy: {fit.test}{share}, on labels that decided nothing.", "strong")
    if fit.command:
        yield Text("To run the chosen model again:")
        yield Text(fence(fit.command), "code")


def _compare_methods(fit: Fit, trust: Trust) -> Iterator[Block]:
    """Yield each method's right answers, with the model's first."""
    rivals = [x for x in trust.trials if x != trust.model]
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
    yield Text(f"The model by class: {join_names(classes, 10)}.")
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


def _report_labels(fit: Fit, windows: Windows, drawn: list[int] | None) -> Iterator[Block]:
    counts = {x: int((fit.statuses == x).sum()) for x in (GIVEN, AGREED, REVIEW, NO_PATH)}
    yield Heading(f"Labels: {len(fit.predicted) - counts[GIVEN]} filled in, {counts[GIVEN]} given")
    yield from _tabulate_statuses(fit, counts)
    yield from _report_rows(fit, windows)
    if drawn is not None and not _lists_all(fit, windows):
        yield Text("The nodes in the drawing:")
        yield _tabulate_labels(fit, sorted(drawn))
    if windows.node is not None:
        yield from _explain_label(fit, windows.node, windows)


def _describe_rule(fit: Fit) -> tuple[str, str]:
    """Return in words what passes the rule and what fails it."""
    rule = fit.rule
    above = f"score above {rule.threshold:.3f}"
    if rule == NOTHING_PASSES:
        return above, _explain_empty_rule(fit.trust)
    if not rule.by_graph:
        return above, "a lower score"
    if rule.threshold > 0:
        return f"labels nearby agree, and {above}", "labels nearby differ or tie, or a low score"
    return "the labels around it point the same way", "the labels around it differ from it, or tie"


def _explain_empty_rule(trust: Trust | None) -> str:
    if trust is None:
        return "no held-out label vouches for the model"
    if not trust.beats_commonest:
        return "the model does not beat the commonest class"
    if not trust.beats_chance:
        return "the model's right answers could be luck"
    return "nothing tells the right ones from the wrong"


def _tabulate_statuses(fit: Fit, counts: dict[str, int]) -> Iterator[Block]:
    rule, (passes, fails) = fit.rule, _describe_rule(fit)
    meanings = {
        AGREED: (passes, rule.agreed),
        REVIEW: (fails, rule.review),
        NO_PATH: ("not connected to a label that was learned", None),
    }
    summary = [
        [str(counts[status]), status, meaning, str(score or "")]
        for status, (meaning, score) in meanings.items()
        if counts[status]
    ]
    if summary:
        width = 4 if rule.agreed else 3
        headers = ["nodes", "status", "meaning", "held out"][:width]
        yield Table(headers, [row[:width] for row in summary], "rllr"[:width])
        yield Text("")


def _lists_all(fit: Fit, windows: Windows) -> bool:
    return len(fit.predicted) <= _ALL_ROWS_UP_TO or windows.view.full


def _report_rows(fit: Fit, windows: Windows) -> Iterator[Block]:
    size = len(fit.predicted)
    positions = list(range(size))
    if not _lists_all(fit, windows):
        disputed = fit.task.given & (fit.predicted != fit.task.truth)
        kinds = [fit.statuses == REVIEW, fit.statuses == NO_PATH, disputed, fit.statuses == AGREED]
        urgency = np.select(kinds, range(4), 4)
        is_backed = (fit.graph_alone == fit.predicted) & (not _shows_scores(fit))
        positions = np.lexsort((fit.confidence, is_backed, urgency))[:_ROWS_TO_REVIEW].tolist()
        yield Text("The rows most worth review:")
    yield _tabulate_labels(fit, positions)
    remarks = []
    if len(positions) < size:
        remarks.append(f"… and {size - len(positions)} more rows; a .csv from -o has all.")
    if _shows_scores(fit):
        remarks.append("A score is not the chance of being right.")
    if remarks:
        yield Text(" ".join(remarks), "quiet")


def _shows_scores(fit: Fit) -> bool:
    """Say whether scores are shown. An untested model is sure of everything, which misleads."""
    return bool(fit.trust) or not len(fit.task.train)


def _tabulate_labels(fit: Fit, positions: list[int]) -> Table:
    rows = [_format_row(fit, i, row) for i, row in zip(positions, fit.rows(positions), strict=True)]
    headers = ["node", "label", "score", "status", "graph_alone", "labelled neighbours"]
    if _shows_scores(fit):
        return Table(headers, rows, "llrlll")
    headers, *rows = ([*row[:2], *row[3:]] for row in (headers, *rows))
    return Table(headers, rows, "lllll")


def _format_row(fit: Fit, i: int, row: Label) -> list[str]:
    names = [fence(row.node), fence(row.label)]
    if row.given:
        return [*names, "", row.status, "", _describe_dissent(row)]
    alone = fence(row.graph_alone) if row.graph_alone else "cannot say"
    alone = "they tie" if fit.graph_alone[i] == TIE else alone
    return [*names, f"{row.score:.2f}", row.status, alone, _list_neighbours(fit, i)]


def _describe_dissent(row: Label) -> str:
    return "" if row.predicted == row.label else f"(the model says {fence(row.predicted)})"


def _list_neighbours(fit: Fit, i: int) -> str:
    graph = fit.trace.graph
    known = np.flatnonzero((storage.row(graph.adjacency, i) != 0) & fit.task.given)
    return join_names([f"{graph.nodes[j]}={fit.names[j]}" for j in known], 4)


def _explain_label(fit: Fit, node: int, windows: Windows) -> Iterator[Block]:
    (row,) = fit.rows([node])
    margin = fit.margin(row.node)
    size = notation.format_decimal(margin.size, windows.view.digits)
    winner, runner_up = fence(margin.winner), fence(margin.runner_up)
    verdict = f"beats {runner_up} by {size}" if margin.size else f"ties with {runner_up}"
    yield Heading(f"Node {fence(row.node)}: {winner} {verdict}")
    if margin.size:
        yield from _split_margin(fit, node, margin, windows)
    status = f"Status: {row.status}."
    if row.given:
        status = f"Its label was given: {fence(row.label)}."
    alone = f"says {fence(row.graph_alone)}" if row.graph_alone else "cannot say"
    alone += ": the labels around it tie" if fit.graph_alone[node] == TIE else ""
    yield Text(f"{status} Spreading the labels {alone}.")


def _tabulate_reasons(margin: Margin, windows: Windows) -> Table:
    shown = margin.reasons if windows.view.full else margin.reasons[:_MOST_REASONS]
    rows = [(fence(x.name) + ("" if x.is_own else ", of other nodes"), x.adds) for x in shown]
    if rest := margin.reasons[len(shown) :]:
        rows.append((counted(len(rest), "other"), sum(x.adds for x in rest)))
    rows.append(("baseline", margin.baseline))
    amounts = [adds for _, adds in rows]
    write = notation.choose_formatter([*amounts, margin.size], windows.view.digits)
    cells = [[name, write(adds)] for name, adds in [*rows, ("total", margin.size)]]
    top = max(map(abs, amounts)) or 1
    return Table(["evidence", "adds"], cells, "lr", [x / top for x in amounts])


def _split_margin(fit: Fit, node: int, margin: Margin, windows: Windows) -> Iterator[Block]:
    shares = margin.shares
    if shares is None or shares.split is shares.source:
        yield Text(NO_SHARES, "note")
        return
    if margin.reasons:
        yield Text("What gave that lead. A column counts by how far it is from its mean:")
        yield _tabulate_reasons(margin, windows)
        if not np.delete(shares.by_node, node).any():
            return
    yield Text("The lead, by the node that it came from:")
    given = {"given label": lambda j: fence(fit.names[j]) if fit.task.given[j] else "-"}
    yield from tabulate_shares(shares, node, windows, given)
