"""The labels that `fit` gave, as blocks: their statuses, their rows, and the reasons for one."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gcntrace.algebra import storage
from gcntrace.display import notation
from gcntrace.display.document import Block, Heading, Table, Text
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
    Trust,
)

_ALL_ROWS_UP_TO = 50
_ROWS_TO_REVIEW = 10
_MOST_REASONS = 8
_ROWS_ON_A_PAGE = 10_000


def report_labels(fit: Fit, windows: Windows, *, is_page: bool) -> Iterator[Block]:
    counts = {x: int((fit.statuses == x).sum()) for x in (GIVEN, AGREED, REVIEW, NO_PATH)}
    yield Heading(f"Labels: {len(fit.predicted) - counts[GIVEN]} filled in, {counts[GIVEN]} given")
    yield from _tabulate_statuses(fit, counts)
    yield from _report_rows(fit, windows, is_page=is_page)
    if windows.node is not None:
        yield from explain_label(fit, windows.node, windows)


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


def _by_urgency(fit: Fit) -> list[int]:
    """Return the nodes with those most worth review first."""
    disputed = fit.task.given & (fit.predicted != fit.task.truth)
    kinds = [fit.statuses == REVIEW, fit.statuses == NO_PATH, disputed, fit.statuses == AGREED]
    urgency = np.select(kinds, range(4), 4)
    is_backed = (fit.graph_alone == fit.predicted) & (not _shows_scores(fit))
    return list(np.lexsort((fit.confidence, is_backed, urgency)).tolist())


def _report_rows(fit: Fit, windows: Windows, *, is_page: bool) -> Iterator[Block]:
    size = len(fit.predicted)
    positions = list(range(size))
    if size > _ALL_ROWS_UP_TO and not windows.view.full:
        positions = _by_urgency(fit)[: _ROWS_ON_A_PAGE if is_page else _ROWS_TO_REVIEW]
        is_all = len(positions) == size
        yield Text("All rows, the least sure first:" if is_all else "The rows most worth review:")
    table = _tabulate_labels(fit, positions)
    yield table._replace(nodes=positions) if is_page else table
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
    known = [j for j in storage.columns_in_row(graph.adjacency, i) if fit.task.given[j]]
    return join_names([f"{graph.nodes[j]}={fit.names[j]}" for j in known], 4)


def explain_label(fit: Fit, node: int, windows: Windows) -> Iterator[Block]:
    (row,) = fit.rows([node])
    margin = fit.margin(row.node)
    size = notation.format_decimal(margin.size, windows.view.digits)
    winner, runner_up = fence(margin.winner), fence(margin.runner_up)
    verdict = f"beats {runner_up} by {size}" if margin.size else f"ties with {runner_up}"
    yield Heading(f"Node {fence(row.node)}: {winner} {verdict}")
    yield Text(explain_status(fit, node))
    if margin.size:
        yield from _split_margin(fit, node, margin, windows)


def explain_status(fit: Fit, node: int) -> str:
    """Return a sentence on which test the node's label passed or failed."""
    status, rule, spread = fit.statuses[node], fit.rule, fit.graph_alone[node]
    if status == GIVEN:
        return f"Its label was given: {fence(fit.names[node])}."
    if status == NO_PATH:
        why = "it is connected to no label that was learned from"
    elif status == AGREED or rule == NOTHING_PASSES:
        why = _describe_rule(fit)[status != AGREED]
    elif rule.by_graph and spread >= 0 and spread != fit.predicted[node]:
        why = f"the labels around it point to {fence(fit.classes[spread])}"
    elif rule.by_graph and spread < 0:
        why = "the labels around it tie" if spread == TIE else "no label is near it"
    elif fit.confidence[node] <= rule.threshold:
        why = f"its score is not above {rule.threshold:.3f}"
    else:
        why = "two classes tie"
    return f"Status: {status} ({why})."


def _tabulate_reasons(margin: Margin, windows: Windows) -> Table:
    shown = margin.reasons if windows.view.full else margin.reasons[:_MOST_REASONS]
    rows = [(fence(x.name) + ("" if x.is_own else ", of other nodes"), x.adds) for x in shown]
    if rest := margin.reasons[len(shown) :]:
        rows.append((counted(len(rest), "other"), sum(x.adds for x in rest)))
    rows.append(("biases, and columns at their means", margin.baseline))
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
        yield Text("What gave that lead:")
        yield _tabulate_reasons(margin, windows)
        if not np.delete(shares.by_node, node).any():
            return
    yield Text("The lead, by the node that it came from:")
    given = {"given label": lambda j: fence(fit.names[j]) if fit.task.given[j] else "-"}
    yield from tabulate_shares(shares, node, windows, given)
