"""How a model's training data was read, so that it reads other data in the same way."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from gcntrace.graph.edges import DUPLICATES

MISSING_RULES = ("error", "zero", "mean")


@dataclass(frozen=True, kw_only=True)
class SavedReading:
    """Its fields are stored in the model's file. Those that are options mean what they do."""

    directed: bool | None = None
    duplicates: str | None = None
    missing: str | None = None
    unlabelled: Sequence[str] = ()
    blank: Sequence[str] | None = None
    means: Mapping[str, float] = field(default_factory=dict)  # which fill a column's blanks
    # These name columns, so they hold only for a table that has those columns.
    labels: str | None = None
    id: str | None = None
    edge_header: Sequence[str] = ()
    columns: Sequence[str] = ()
    matrix: bool = False
    two_mode: bool | None = None
    predates_format_3: bool = False  # its edges are read as they were when it was trained

    def __post_init__(self) -> None:
        lists = self.unlabelled, self.blank or (), self.edge_header, self.columns
        names = [self.labels or "", self.id or "", *self.means, *(x for y in lists for x in y)]
        flags = self.directed, self.matrix, self.two_mode, self.predates_format_3
        is_sound = (
            all(isinstance(name, str) for name in names)
            and all(isinstance(flag, bool | None) for flag in flags)
            and all(map(math.isfinite, self.means.values()))
            and self.duplicates in (None, *DUPLICATES)
            and self.missing in (None, *MISSING_RULES)
        )
        if not is_sound:
            raise ValueError("it does not say how its data was read")
