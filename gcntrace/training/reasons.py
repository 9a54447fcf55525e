"""The columns, and the kinds of evidence, that gave one node its label."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.shares import Linear, by_column
from gcntrace.algebra.steps import Step, walk, with_role
from gcntrace.data.reading import category_columns
from gcntrace.tracing.trace import Trace

_ROUNDING = 1e-12


class Reason(NamedTuple):
    name: str  # of a column, or of a part of the model that has no named columns
    adds: float
    is_own: bool = True  # whether it is in the node's own row, and not in those of other nodes


def find_reasons(linear: Linear, row: int, trace: Trace) -> list[Reason]:
    """Return what adds to a value, the strongest first. A column counts from its mean.

    The columns of one category's values are one reason, and so are the bells over one number.
    """
    graph = trace.graph
    column_of = category_columns(graph.feature_names, graph.table.header)
    parts = with_role(walk([linear.split]), Role.PART)
    adds: dict[tuple[str, bool], float] = defaultdict(float)
    for use in linear.uses:
        if names := _column_names(use.source, trace):
            own, others = by_column(use, row, trace.numbers)
            for is_own, shares in ((True, own), (False, others)):
                for name, share in zip(names, shares.tolist(), strict=True):
                    adds[column_of.get(name, name), is_own] += share
        elif part := next((x for x in parts if use.source in walk([x])), None):
            adds[part.title, True] += float(storage.multiply(use.gradient, use.entry).sum())
        else:
            return []
    floor = _ROUNDING * max(1, *map(abs, adds.values())) if adds else 0
    found = [Reason(name, x, is_own) for (name, is_own), x in adds.items() if abs(x) > floor]
    return sorted(found, key=lambda reason: -abs(reason.adds))


def _column_names(source: Step, trace: Trace) -> list[str]:
    """Return the name behind each column, or none where the columns are nodes or only numbered."""
    if source.role is Role.FEATURES and trace.graph.has_features:
        return list(source.columns.labels)
    return list(source.columns.origins)
