"""What `check` returns."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gcntrace.algebra import storage
from gcntrace.algebra.roles import Role
from gcntrace.checking.targets import Theirs
from gcntrace.errors import counted
from gcntrace.tracing.trace import Trace
from gcntrace.tracing.view import Shown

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


class Finding(NamedTuple):
    id: str
    step: str  # where it enters
    what: str
    fix: str


@dataclass(repr=False, eq=False)
class Check(Shown):
    """True if the numbers agree. Its repr is the diagnosis, so `assert check(…)` says why."""

    kind = "check"

    trace: Trace
    theirs: Theirs
    difference: Mismatch | None
    findings: list[list[Finding]]  # every smallest set that gives their numbers
    hidden: list[str]  # on a pass, the mistakes that would have passed too
    last_activation: str

    def __post_init__(self) -> None:
        self.view = self.trace.view
        self.agrees = self.difference is None
        self.first_difference = self.difference.key if self.difference else None
        self.causes = [[finding.id for finding in cause] for cause in self.findings]

    def __bool__(self) -> bool:
        return self.agrees

    def __repr__(self) -> str:
        return "\n".join([self.headline(), *self.diagnosis()])

    def headline(self) -> str:
        if self.difference is None:
            return f"{self.theirs.name} agrees with {', '.join(self.theirs.targets)}"
        key, cells, *_ = self.difference
        total = counted(math.prod(self.trace[key].shape), "cell")
        return f"{self.theirs.name} differs from {key} in {cells} of {total}"

    def diagnosis(self) -> list[str]:
        """Sentences. Those that belong to the one before start with spaces."""
        key = self.first_difference or list(self.theirs.targets)[-1]
        target, step = self.theirs.targets[key], self.trace.steps[key]
        lines = [
            f"Tolerance: {np.max(target.tolerance):.1e}, for {target.precision}. Convention: "
            f"{self.trace.model.convention}. Last activation: {self.last_activation}."
        ]
        if self.difference is None:
            if not self.hidden:
                return [*lines, "This input would have revealed each of the known mistakes."]
            if not storage.largest(target.values):
                lines.append(f"Warning: {key} is all zeros on both sides, which shows very little.")
            return [
                *lines,
                f"This input could not have revealed: {', '.join(self.hidden)}.",
                "The sample probe, with its weights, tells them apart: gcntrace sample probe",
            ]
        _, _, i, j, theirs, ours = self.difference
        place = f"{key}[{step.rows.labels[i]},{step.columns.labels[j]}]"
        lines.insert(0, f"Worst cell: {place} is {theirs:.6g} in yours and should be {ours:.6g}.")
        if not math.isfinite(theirs):
            lines.append("A NaN or an infinity often comes from the inverse root of a degree of 0.")
        return lines + (self._causes() if self.findings else self._advice(key))

    def _causes(self) -> list[str]:
        kind = "one known cause" if len(self.findings[0]) == 1 else "two known causes together"
        if len(self.findings) > 1:
            kind += f", in {len(self.findings)} ways that this input cannot tell apart"
        lines = [f"Your numbers are reproduced by {kind}:"]
        for number, cause in enumerate(self.findings):
            for place, finding in enumerate(cause):
                joint = "and " if place else "or " if number else ""
                lines.append(f"  {joint}{finding.id}, entering at {finding.step}: {finding.what}.")
                lines.append(f"    Fix: {finding.fix}")
        return lines

    def _advice(self, key: str) -> list[str]:
        lines = [
            "No known mistake or convention, alone or in a pair, reproduces your numbers.",
            "Is dropout off (model.eval()), --activation yours, and are the edge weights the same?",
        ]
        keys = list(self.trace)
        agreed = [k for k in self.theirs.targets if keys.index(k) < keys.index(key)]
        between = keys[keys.index(agreed[-1]) + 1 if agreed else 0 : keys.index(key)]
        wanted = [k for k in between if self.trace.steps[k].role in _WORTH_EXPORTING][:8]
        if not wanted:
            return [*lines, f"Look at how you compute {self.trace[key].formula}."]
        example = ", ".join(f"{k}=..." for k in (*wanted[:2], key))
        return [
            *lines,
            f"To narrow it down, export the intermediates {', '.join(wanted)} and check those:",
            f'  np.savez("steps.npz", {example})',
        ]
