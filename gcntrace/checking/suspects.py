"""Which sets of mistakes and conventions are tried, from the smallest up."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

from gcntrace.algebra.roles import Role
from gcntrace.checking.mistakes import WEIGHTS_IGNORED
from gcntrace.layers.mistake import Mistake


class Suspect(NamedTuple):
    """Departures from the model as it was asked for: a convention, and up to two mistakes."""

    convention: str | None = None
    mistakes: tuple[Mistake, ...] = ()

    @property
    def ids(self) -> list[str]:
        convention = [f"convention-{self.convention}"] if self.convention else []
        return convention + [mistake.id for mistake in self.mistakes]

    def ways(self) -> list[tuple[int, ...]]:
        """Each choice of a way for every mistake."""
        ways = [mistake.ways for mistake in self.mistakes]
        if len(ways) == 2 and all(x.changes and x.role is Role.MIXER for x in self.mistakes):
            # A second rewrite of a mixer from its factors would only undo the first.
            if not self.mistakes[1].builds_on:
                return []
            ways[1] = range(1)
        return list(product(*ways))

    def parts(self) -> list[Suspect]:
        convention = [Suspect(self.convention)] if self.convention else []
        return convention + [Suspect(None, (mistake,)) for mistake in self.mistakes]


def singles(conventions: Sequence[str], mistakes: Sequence[Mistake]) -> list[Suspect]:
    return [Suspect(name) for name in conventions] + [Suspect(None, (x,)) for x in mistakes]


def pairs(conventions: Sequence[str], mistakes: Sequence[Mistake]) -> list[Suspect]:
    found = [Suspect(name, (mistake,)) for name, mistake in product(conventions, mistakes)]
    for both in combinations(mistakes, 2):
        if WEIGHTS_IGNORED in both or not any(mistake.stands_alone for mistake in both):
            found.append(Suspect(None, both))
    return [suspect for suspect in found if suspect.ways()]


def triples(conventions: Sequence[str], mistakes: Sequence[Mistake]) -> list[Suspect]:
    """A library's usual call, model(x, edge_index), is two departures before any mistake."""
    unweighted = [both for both in combinations(mistakes, 2) if WEIGHTS_IGNORED in both]
    return [Suspect(name, both) for name, both in product(conventions, unweighted)]
