"""What `check` returns."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.axes import Role
from gcntrace.algebra.storage import Value
from gcntrace.checking.targets import Theirs
from gcntrace.errors import counted, listed
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import Shown

_HOW_MANY = {1: "one known cause", 2: "two known causes together", 3: "three known causes together"}
_MOST_EDGES = 12
_WORTH_EXPORTING = (
    Role.LINKS,
    Role.DEGREES,
    Role.MIXER,
    Role.FEATURES,
    Role.MIXED,
    Role.SCORE,
    Role.HIDDEN,
)


class Mismatch(NamedTuple):
    key: str
    cells: int
    row: int  # of the worst cell
    column: int
    theirs: float
    ours: float


class Departure(NamedTuple):
    key: str
    sentence: str


class Finding(NamedTuple):
    id: str
    step: str  # the first that it changes
    what: str
    fix: str
    layers: tuple[int, ...] = ()  # in which it is made, counted from 1; by default all


class OtherMixer(NamedTuple):
    """A live model mixes the nodes by `theirs`, in the place of the step with this key."""

    key: str
    theirs: Value
    missing: list[tuple[int, int, str]]  # each edge's cell and its name
    extra: list[tuple[int, int, str]]
    reweighted: list[tuple[int, int, str]]


class Line(NamedTuple):
    """It is one line of a diagnosis."""

    text: str
    kind: Literal["sentence", "finding", "code", "theirs"] = "sentence"  # theirs holds their text


@dataclass(repr=False, eq=False)
class Check(Shown):
    """It is true if the numbers agree. Its repr is the diagnosis, so `assert check(…)` says why."""

    kind = "check"

    trace: Trace
    theirs: Theirs
    difference: Mismatch | None
    findings: list[list[Finding]]  # every smallest set that gives their numbers
    hidden: list[str]  # on a pass, the mistakes that would have passed too
    last_activation: str
    departure: Departure | None = None  # known only of a live model
    mixer: OtherMixer | None = None

    def __post_init__(self) -> None:
        self.view = self.trace.view
        self.agrees = self.difference is None
        first = self.departure or self.difference
        self.first_difference = first.key if first else None
        ids = (tuple(finding.id for finding in cause) for cause in self.findings)
        self.causes = [list(cause) for cause in dict.fromkeys(ids)]

    def __bool__(self) -> bool:
        return self.agrees

    def __repr__(self) -> str:
        return "\n".join([self.headline(), *(line.text for line in self.lines())])

    def headline(self) -> str:
        if self.difference is None:
            return f"{self.theirs.name} agrees with {', '.join(self.theirs.targets)}"
        key, cells, *_ = self.difference
        total = counted(math.prod(self.trace[key].shape), "cell")
        return f"{self.theirs.name} differs from {key} in {cells} of {total}"

    def lines(self) -> list[Line]:
        """Return the diagnosis. Where the numbers differ, it opens with the worst cell."""
        if self.difference is None:
            last = list(self.theirs.targets)[-1]
            return [self._describe_settings(last), *self._list_blind_spots(last)]
        key, _, i, j, theirs, ours = self.difference
        step = self.trace.steps[key]
        place = f"{key}[{step.rows.labels[i]},{step.columns.labels[j]}]"
        lines = [
            Line(f"Worst cell: {place} is {theirs:.6g} in yours and should be {ours:.6g}."),
            self._describe_settings(key),
        ]
        if self.departure:
            lines.append(Line(self.departure.sentence, "theirs"))
        if not math.isfinite(theirs):
            hint = "A NaN or an infinity often comes from the inverse root of a degree of 0."
            lines.append(Line(hint))
        return lines + (self._list_causes() if self.findings else self._advise(key))

    def _describe_settings(self, key: str) -> Line:
        target = self.theirs.targets[key]
        return Line(
            f"Tolerance: {np.max(target.tolerance):.1e}, for {target.precision}. Convention: "
            f"{self.trace.model.convention}. Last activation: {self.last_activation}."
        )

    def _list_blind_spots(self, key: str) -> list[Line]:
        """Return what a pass does not show."""
        if not self.hidden:
            return [Line("This input would have revealed each of the known mistakes.")]
        lines = []
        if not storage.largest(self.theirs.targets[key].values):
            warning = f"Warning: {key} is all zeros on both sides, which shows very little."
            lines.append(Line(warning))
        return [
            *lines,
            Line(f"This input could not have revealed: {', '.join(self.hidden)}."),
            Line("For an input made to reveal a GCN's mistakes, run: gcntrace sample probe"),
        ]

    def _list_causes(self) -> list[Line]:
        count = len(self.findings[0])
        kind = _HOW_MANY.get(count, f"{count} known causes together")
        if len(self.findings) > 1:
            kind += f", in {len(self.findings)} ways that this input cannot tell apart"
        lines = [Line(f"Your numbers are reproduced by {kind}:")]
        for number, cause in enumerate(self.findings):
            joint = "or " if number else ""
            for finding in cause:
                layers = listed([str(x) for x in finding.layers])
                where = f" in layer{'s' * (len(finding.layers) > 1)} {layers}" if layers else ""
                what = f"{finding.id}{where}, which first changes {finding.step}: {finding.what}."
                lines.append(Line(f"  {joint}{what}", "finding"))
                lines.append(Line(f"    Fix: {finding.fix}", "finding"))
                joint = "and "
        return lines

    def _advise(self, key: str) -> list[Line]:
        lines = [
            Line("No known mistake or convention, alone or in a pair, reproduces your numbers.")
        ]
        if self.mixer:
            return [*lines, *self._list_edges(self.mixer)]
        if self.departure:
            return lines
        lines.append(
            Line(
                "Make sure that dropout is off (model.eval()), and that gcntrace was given your "
                "model's activation and edge weights."
            )
        )
        wanted = self._list_unchecked(key)[:8]
        if not wanted:
            return [*lines, Line(f"Look at how you compute {self.trace[key].formula}.")]
        example = ", ".join(f"{k}=..." for k in (*wanted[:2], key))
        return [
            *lines,
            Line(
                f"To narrow it down, export the intermediates {', '.join(wanted)} and check those:"
            ),
            Line(f'  np.savez("steps.npz", {example})', "code"),
        ]

    def _list_edges(self, mixer: OtherMixer) -> list[Line]:
        lines = [Line(f"That layer is right except for the matrix {mixer.key}. Yours has:")]
        kinds = {
            "missing": mixer.missing,
            "extra": mixer.extra,
            "differently weighted": mixer.reweighted,
        }
        for kind, edges in kinds.items():
            if edges:
                names = listed([name for *_, name in edges], _MOST_EDGES)
                lines.append(Line(f"  {counted(len(edges), f'{kind} edge')}: {names}", "theirs"))
        return lines

    def _list_unchecked(self, key: str) -> list[str]:
        """Return the steps worth exporting between their last that agrees and this one."""
        keys: list[str] = []
        for step in self.trace.steps.values():
            if step.key == key:
                break
            if step.key in self.theirs.targets:
                keys = []
            elif step.role in _WORTH_EXPORTING:
                keys.append(step.key)
        return keys
