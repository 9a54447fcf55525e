"""The labels that `fit` gave, as blocks: their statuses, their rows, and the reasons for one."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.operations.activations import Sigmoid
from gcntrace.algebra.storage import Array
from gcntrace.display import notation
from gcntrace.display.document import Block, Heading, Table, Text
from gcntrace.display.notation import fence, join_names
from gcntrace.display.reports.cell import NO_SHARES, tabulate_shares, tabulate_sum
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
_CUT_OFF = "not connected to any training label"


def report_labels(fit: Fit, windows: Windows, *, is_page: bool) -> Iterator[Block]:
    counts = {x: int((fit.statuses == x).sum()) for x in (GIVEN, AGREED, REVIEW, NO_PATH)}
    yield Heading(f"Labels: {len(fit.predicted) - counts[GIVEN]} filled in, {counts[GIVEN]} given")
    if _is_tested(fit) or is_page:
        yield from _tabulate_statuses(fit, counts)
    yield from _report_rows(fit, windows, is_page=is_page)
    if windows.node is not None:
        yield from explain_label(fit, windows.node, windows)


def _is_tested(fit: Fit) -> bool:
    """Say whether held-out labels, now or when it was saved, give the statuses a meaning."""
    return bool(fit.trust) or fit.rule != NOTHING_PASSES


def _describe_rule(fit: Fit) -> tuple[str, str]:
    """Return in words what passes the rule and what fails it."""
    rule = fit.rule
    above = f"score above {_format_bar(rule.threshold)}"
    if rule == NOTHING_PASSES:
        return above, _explain_empty_rule(fit.trust)
    if not rule.by_graph:
        return above, "a lower score"
    if rule.threshold > 0:
        return f"labels nearby agree, and {above}", "labels nearby differ or tie, or a low score"
    return "the labels around it point the same way", "the labels around it differ from it, or tie"


def _format_bar(score: float) -> str:
    """Return it with as many digits as tell it from 1."""
    return next((f"{score:.{k}f}" for k in range(3, 17) if round(score, k) < 1), "1")


def _explain_empty_rule(trust: Trust | None) -> str:
    if trust is None:
        return "the model could not be tested"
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
        NO_PATH: (_CUT_OFF, None),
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


def _by_urgency(fit: Fit) -> Array:
    """Return the nodes with those most worth review first."""
    kinds = [
        fit.statuses == REVIEW,
        fit.statuses == NO_PATH,
        _disputed(fit),
        fit.statuses == AGREED,
    ]
    # An untested model is sure of everything, so its score alone would say little.
    is_backed = (fit.graph_alone == fit.predicted) & (not _is_tested(fit))
    return np.lexsort((fit.confidence, is_backed, np.select(kinds, range(4), 4)))


def _disputed(fit: Fit) -> Array:
    return np.asarray(fit.task.given & (fit.predicted != fit.task.truth))


def _report_rows(fit: Fit, windows: Windows, *, is_page: bool) -> Iterator[Block]:
    """Yield the table of labels. A terminal gets only the news: what is filled in or disputed."""
    nodes = _by_urgency(fit)
    if not is_page:
        nodes = nodes[(~fit.task.given | _disputed(fit))[nodes]]
    if not len(nodes):
        return
    shown, said = np.sort(nodes), _describe_number(fit)
    if len(nodes) > _ALL_ROWS_UP_TO and not windows.view.full:
        shown = nodes[: _ROWS_ON_A_PAGE if is_page else _ROWS_TO_REVIEW]
        said += " The least sure come first:"
    yield Text(said)
    table = _tabulate_labels(fit, shown.tolist(), windows, has_statuses=is_page or _is_tested(fit))
    yield table._replace(nodes=shown.tolist()) if is_page else table
    if len(shown) < len(nodes):
        yield Text(f"… and {len(nodes) - len(shown)} more rows; -o labels.csv writes all.", "quiet")


def _describe_number(fit: Fit) -> str:
    if _is_tested(fit):
        return "A score is not the chance of being right."
    if isinstance(fit.y.operation, Sigmoid):
        low, high = map(fence, fit.classes)
        return f"The model's guess is {high} where y is above 0.5, and otherwise {low}."
    return "The model's guess is the class with the largest y."


def _tabulate_labels(fit: Fit, nodes: list[int], windows: Windows, *, has_statuses: bool) -> Table:
    rows = list(zip(nodes, fit.rows(nodes), strict=True))
    columns = {
        "node": [fence(row.node) for _, row in rows],
        "label": [fence(row.label) for _, row in rows],
    }
    if _is_tested(fit):
        columns["score"] = ["" if row.given else f"{row.score:.2f}" for _, row in rows]
    else:
        y = fit.probabilities[:, 1] if isinstance(fit.y.operation, Sigmoid) else fit.confidence
        columns["y"] = [f"{y[i]:.{windows.view.digits}f}" for i in nodes]
    if has_statuses:
        columns["status"] = [row.status for _, row in rows]
    if fit.rule.by_graph:
        columns["labels nearby"] = [_describe_nearby(fit, i) for i in nodes]
    columns["labelled neighbours"] = [
        _describe_dissent(row) if row.given else _list_neighbours(fit, i) for i, row in rows
    ]
    cells = list(zip(*columns.values(), strict=True))
    return Table(list(columns), cells, "llr".ljust(len(columns), "l"))


def _describe_nearby(fit: Fit, node: int) -> str:
    spread = fit.graph_alone[node]
    if fit.task.given[node]:
        return ""
    return fence(fit.classes[spread]) if spread >= 0 else "(a tie)" if spread == TIE else "(none)"


def _describe_dissent(row: Label) -> str:
    return (
        "" if row.predicted == row.label else f"(given, but the model says {fence(row.predicted)})"
    )


def _list_neighbours(fit: Fit, i: int) -> str:
    graph = fit.trace.graph
    known = [j for j in storage.columns_in_row(graph.adjacency, i) if fit.task.given[j]]
    if not known and fit.statuses[i] == NO_PATH:
        return "(no path to a training label)"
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
        why = _CUT_OFF
    elif status == AGREED or rule == NOTHING_PASSES:
        why = _describe_rule(fit)[status != AGREED]
    elif rule.by_graph and spread >= 0 and spread != fit.predicted[node]:
        why = f"the labels around it point to {fence(fit.classes[spread])}"
    elif rule.by_graph and spread < 0:
        why = "the labels around it tie" if spread == TIE else "no label is near it"
    elif fit.confidence[node] <= rule.threshold:
        why = f"its score is not above {_format_bar(rule.threshold)}"
    else:
        why = "two classes tie"
    return f"Status: {status} ({why})."


def _tabulate_reasons(margin: Margin, windows: Windows) -> Table:
    shown = margin.reasons if windows.view.full else margin.reasons[:_MOST_REASONS]
    rows = [(fence(x.name) + ("" if x.is_own else ", of other nodes"), x.adds) for x in shown]
    if rest := margin.reasons[len(shown) :]:
        rows.append((counted(len(rest), "other"), sum(x.adds for x in rest)))
    is_bias = margin.shares and math.isclose(margin.baseline, margin.shares.bias, abs_tol=1e-9)
    rows.append(("biases" if is_bias else "biases, and columns at their means", margin.baseline))
    names, amounts = [[name] for name, _ in rows], [adds for _, adds in rows]
    return tabulate_sum(["evidence"], names, amounts, margin.size, windows)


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
